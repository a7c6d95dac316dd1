//! Filling the templates. A skill's text goes in as data: it is never read as a placeholder, and
//! can't open or close one of the tags that frame it.

use std::borrow::Cow;
use std::path::Path;

use super::{Envelope, Member, Prompt, Reader, Settings, Tool};
use crate::error::{ErrorCode, Result};
use crate::skill::{Bundle, one_line};
use crate::suggest;
use crate::tool::ToolSpec;

/// How much of a skill's file list comes with its instructions.
const MAX_LISTED_FILES: usize = 50;
const MAX_LISTED_BYTES: usize = 3000;

#[derive(Debug)]
pub(crate) struct Renderer {
    /// By [`Prompt`].
    templates: Vec<String>,
    /// By [`Tool`].
    tools: Vec<ToolSpec>,
    /// Every tag that a template closes, and those of the envelopes.
    tags: Vec<String>,
    pub reader: Reader,
}

impl Renderer {
    pub(crate) fn new(settings: &Settings) -> Result<Self> {
        let names = tool_names(settings).map_err(|error| settings.blame("tool_names", error))?;
        let mut templates =
            templates(settings).map_err(|error| settings.blame("prompts", error))?;
        for template in &mut templates {
            for (tool, name) in Tool::ALL.iter().zip(&names) {
                *template = template.replace(&format!("{{{}}}", tool.default_name()), name);
            }
        }
        let spec = |(tool, name): (&Tool, String)| {
            let description = templates[tool.description() as usize].clone();
            ToolSpec { name, description, parameters: tool.schema() }
        };
        let tools = Tool::ALL.iter().zip(names).map(spec).collect();
        let closers = templates.iter().flat_map(|template| template.split("</").skip(1));
        let tags = closers.filter_map(|rest| Some(rest.split_once('>')?.0));
        let tags = tags.chain(Envelope::ALL.map(Envelope::tag)).map(str::to_owned).collect();
        let reader = Reader::new(|prompt| &templates[prompt as usize]);
        Ok(Self { templates, tools, tags, reader })
    }

    pub(crate) fn spec(&self, tool: Tool) -> &ToolSpec {
        &self.tools[tool as usize]
    }

    /// Substitutes in one pass, so a value that looks like a placeholder stays as it is.
    pub(crate) fn fill(&self, prompt: Prompt, values: &[(&str, &str)]) -> String {
        let template = &self.templates[prompt as usize];
        let size: usize = values.iter().map(|(_, value)| value.len()).sum();
        let mut text = String::with_capacity(template.len() + size + 1);
        let mut pieces = template.split('{');
        text.extend(pieces.next());
        for piece in pieces {
            let known = piece.split_once('}').and_then(|(name, rest)| {
                Some([values.iter().find(|(key, _)| *key == name)?.1, rest])
            });
            text.extend(known.unwrap_or(["{", piece]));
        }
        text
    }

    /// The sections that have a value for their placeholder, a paragraph each.
    pub(super) fn sections<const N: usize>(
        &self,
        sections: [(Prompt, &str, Option<&str>); N],
    ) -> String {
        let fill =
            |(prompt, key, value): (_, _, Option<_>)| Some(self.fill(prompt, &[(key, value?)]));
        sections.into_iter().filter_map(fill).collect::<Vec<_>>().join("\n\n")
    }

    /// A skill's line in the listing, with its line end. A description over `bytes` ends in `…`.
    pub(super) fn entry(&self, member: &Member, bytes: usize) -> String {
        let whole = &member.entry.description;
        let description = if whole.len() > bytes {
            let start = &whole[..whole.floor_char_boundary(bytes - '…'.len_utf8())];
            let end = start.rfind(' ').filter(|at| *at > start.len() * 3 / 4);
            one_line(&start[..end.unwrap_or(start.len())]) + "…"
        } else {
            one_line(whole)
        };
        let values = [("name", &*member.name), ("description", &self.escape(&description))];
        self.fill(Prompt::Entry, &values) + "\n"
    }

    /// A skill's whole instructions and the start of its file list, in their frame.
    pub(crate) fn skill(
        &self,
        id: &str,
        body: &str,
        bundle: &Bundle,
        exported: Option<&Path>,
    ) -> String {
        let mut sections = vec![self.escape(body)];
        let mut paths: Vec<_> = bundle.listed_paths().collect();
        if !paths.is_empty() {
            let total = paths.len();
            paths.sort_by_cached_key(|path| path.matches('/').count());
            let mut size = 0;
            let shown = paths.iter().take(MAX_LISTED_FILES).take_while(|path| {
                size += path.len();
                size <= MAX_LISTED_BYTES
            });
            let shown: Vec<_> = shown.copied().collect();
            // Joined first, since a tag could begin in one path and go on in the next.
            let mut lines = self.escape(&shown.join("\n")).into_owned();
            if shown.len() < total {
                let count = (total - shown.len()).to_string();
                lines.extend(["\n", &self.fill(Prompt::MoreFiles, &[("count", &count)])]);
            }
            sections.push(self.fill(Prompt::Files, &[("paths", &lines)]).into());
        }
        if let Some(folder) = exported {
            sections
                .push(self.fill(Prompt::Exported, &[("folder", &folder.to_string_lossy())]).into());
        }
        self.fill(Prompt::Skill, &[("name", id), ("body", &sections.join("\n\n"))])
    }

    /// Writes `<` as `&lt;` where it begins one of our tags, and changes nothing else.
    pub(crate) fn escape<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let begins_tag = |at: &usize| {
            let rest = text[at + 1..].trim_start_matches(|c: char| c == '/' || is_blank(c));
            let starts = |tag: &String| {
                let mut seen = rest.chars().filter(|c| c.is_whitespace() || !is_blank(*c));
                tag.chars().all(|c| seen.next().is_some_and(|s| s.eq_ignore_ascii_case(&c)))
            };
            self.tags.iter().any(starts)
        };
        let (mut escaped, mut copied) = (String::new(), 0);
        for at in memchr::memchr_iter(b'<', text.as_bytes()).filter(begins_tag) {
            escaped.extend([&text[copied..at], "&lt;"]);
            copied = at + 1;
        }
        if copied == 0 { text.into() } else { (escaped + &text[copied..]).into() }
    }
}

/// White space, and what takes no space at all.
fn is_blank(c: char) -> bool {
    c.is_whitespace()
        || c.is_control()
        || matches!(c, '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{2060}'..='\u{2069}' | '\u{feff}')
}

fn tool_names(settings: &Settings) -> Result<Vec<String>> {
    let invalid = |message: String| Err(ErrorCode::ConfigurationInvalid.error(message));
    let defaults = Tool::ALL.map(Tool::default_name);
    let mut names = defaults.map(str::to_owned).to_vec();
    for (tool, name) in &settings.tool_names {
        let Some(at) = defaults.iter().position(|default| default == tool) else {
            return invalid(format!("there is no tool `{tool}`{}", suggest::hint(tool, defaults)));
        };
        let is_portable = name.len() <= 64
            && name.starts_with(|c: char| c.is_ascii_alphabetic())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
        if !is_portable {
            return invalid(format!("`{name}` must be a letter, then up to 63 of A-Z a-z 0-9 _ -"));
        }
        names[at].clone_from(name);
    }
    match (1..names.len()).find(|at| names[..*at].contains(&names[*at])) {
        Some(at) => invalid(format!("two tools are named `{}`", names[at])),
        None => Ok(names),
    }
}

fn templates(settings: &Settings) -> Result<Vec<String>> {
    let invalid = |message: String| Err(ErrorCode::ConfigurationInvalid.error(message));
    let mut templates: Vec<_> = Prompt::ALL.iter().map(|prompt| prompt.built_in()).collect();
    for (name, template) in &settings.prompts {
        let Some(prompt) = Prompt::ALL.iter().find(|prompt| prompt.name() == name) else {
            let hint = suggest::hint(name, Prompt::ALL.iter().map(|prompt| prompt.name()));
            return invalid(format!("there is no prompt `{name}`{hint}"));
        };
        if let Some(missing) = prompt.required().iter().find(|key| !template.contains(**key)) {
            return invalid(format!("prompt `{name}` must contain `{missing}`"));
        }
        templates[*prompt as usize] = template;
    }
    Ok(templates.iter().map(|template| template.trim_end().replace("\r\n", "\n")).collect())
}
