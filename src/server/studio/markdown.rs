//! Markdown as steps for the page to build elements from. No HTML is made: a skill's own markup
//! is shown as the text that the model reads, and no image is loaded.

use pulldown_cmark::{Event, Options, Parser, Tag};
use serde_json::{Value, json};

/// A string is text, `{tag, href?, start?}` opens an element, and `null` closes one. The list is
/// flat so that deep nesting costs no stack.
pub(super) fn steps(markdown: &str) -> Vec<Value> {
    let options =
        Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
    let (mut steps, mut in_head) = (Vec::new(), false);
    for event in Parser::new_ext(markdown, options) {
        match event {
            Event::Start(tag) => {
                in_head = tag == Tag::TableHead || in_head && tag != Tag::TableRow;
                steps.push(open(&tag, in_head));
            }
            Event::End(_) => steps.push(Value::Null),
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => {
                steps.push(json!(*text));
            }
            Event::Code(text) => steps.extend([json!({"tag": "code"}), json!(*text), Value::Null]),
            Event::SoftBreak => steps.push("\n".into()),
            Event::HardBreak => steps.extend([json!({"tag": "br"}), Value::Null]),
            Event::Rule => steps.extend([json!({"tag": "hr"}), Value::Null]),
            Event::TaskListMarker(is_done) => steps.push(if is_done { "☑ " } else { "☐ " }.into()),
            _ => {}
        }
    }
    steps
}

fn open(tag: &Tag<'_>, in_head: bool) -> Value {
    let name = match tag {
        Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. } => {
            return json!({"tag": "a", "href": **dest_url});
        }
        Tag::List(Some(start)) => return json!({"tag": "ol", "start": start}),
        // The page's title is its only `h1`.
        Tag::Heading { level, .. } => ["h2", "h3", "h4"].get(*level as usize - 1).unwrap_or(&"h5"),
        Tag::Paragraph => "p",
        Tag::BlockQuote(_) => "blockquote",
        Tag::CodeBlock(_) | Tag::HtmlBlock => "pre",
        Tag::List(None) => "ul",
        Tag::Item => "li",
        Tag::Table(_) => "table",
        Tag::TableHead | Tag::TableRow => "tr",
        Tag::TableCell if in_head => "th",
        Tag::TableCell => "td",
        Tag::Emphasis => "em",
        Tag::Strong => "strong",
        Tag::Strikethrough => "s",
        _ => "span",
    };
    json!({ "tag": name })
}
