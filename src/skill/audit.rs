//! What a reviewer should see of a skill before a model does.

use std::collections::BTreeSet;

use pulldown_cmark::{Event, Parser};
use serde::Serialize;

use super::visible::invisible;
use super::{File, Files, ResourcePath};

const SCRIPTS: [&str; 16] = [
    "bash", "bat", "cjs", "cmd", "exe", "fish", "js", "mjs", "php", "pl", "ps1", "py", "rb", "sh",
    "ts", "zsh",
];
/// A script's `#!`, ELF and Mach-O.
const PROGRAMS: [&[u8]; 4] = [b"#!", b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe"];

/// What in a skill is worth a second look. See [`Skill::audit`](crate::Skill::audit).
///
/// It finds what is there plainly, and is no proof that a skill is safe.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Audit {
    /// The files that are marked executable, or are scripts or programs by name or first bytes.
    pub executables: Vec<String>,
    /// The host of each URL in any of its text, in order.
    pub hosts: Vec<String>,
    /// Text that someone who reads the rendered files wouldn't see.
    pub hidden_text: Vec<HiddenText>,
}

/// One piece of text that a person wouldn't see.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct HiddenText {
    /// Its file in the skill.
    pub file: String,
    /// Where it starts, from 1.
    pub line: usize,
    /// Markdown comments reach the model. Invisible characters don't.
    pub reaches_model: bool,
    /// The comment, or the line's invisible characters: spelt out if they are tags, else as `U+200B`.
    pub text: String,
}

impl Audit {
    pub(crate) fn of(files: &Files) -> Self {
        let (mut audit, mut hosts) = (Self::default(), BTreeSet::new());
        for (path, file) in files {
            if is_executable(path, file) {
                audit.executables.push(path.to_string());
            }
            let any_text = file.shown().map_or(String::from_utf8_lossy(&file.bytes), Into::into);
            // JSON may escape its slashes.
            hosts.extend(hosts_in(&any_text.replace("\\/", "/")));
            let Some(text) = file.text() else { continue };
            let mut found = if path.is_markdown() { comments(text) } else { Vec::new() };
            found.extend(unseen(text));
            found.sort();
            let (mut line, mut counted) = (1, 0);
            for (at, reaches_model, hidden) in found {
                line += text[std::mem::replace(&mut counted, at)..at].matches('\n').count();
                let file = path.to_string();
                audit.hidden_text.push(HiddenText { file, line, reaches_model, text: hidden });
            }
        }
        Self { hosts: hosts.into_iter().collect(), ..audit }
    }
}

fn is_executable(path: &ResourcePath, file: &File) -> bool {
    let ending = path.as_str().rsplit_once('.').map(|(_, ending)| ending.to_ascii_lowercase());
    file.executable
        || ending.is_some_and(|ending| SCRIPTS.contains(&&*ending))
        || PROGRAMS.iter().any(|start| file.bytes.starts_with(start))
}

/// Each as a client would read it: after any user's name, and in punycode.
fn hosts_in(text: &str) -> impl Iterator<Item = String> {
    text.split("://").skip(1).filter_map(|rest| {
        let is_end = |c: char| !(c.is_alphanumeric() || ".-_:@%[]$!&+=~{}".contains(c));
        let authority = rest.split(is_end).next()?.rsplit('@').next()?;
        let host = match authority.split_once(']') {
            Some((address, _)) if address.starts_with('[') => &authority[..=address.len()],
            _ => {
                authority.split([':', '[', ']', '!', '&', '}']).next()?.trim_end_matches(['.', '_'])
            }
        };
        let host = url::Host::parse(host).ok()?.to_string();
        (host.contains(['.', ':']) && !host.contains(['$', '{']) || host == "localhost")
            .then_some(host)
    })
}

/// Where a piece of hidden text starts, whether it reaches the model, and the text.
type Found = (usize, bool, String);

/// HTML comments, elements that are styled away, and link definitions that serve as comments.
fn comments(text: &str) -> Vec<Found> {
    let (mut found, mut done) = (definitions(text), 0);
    for (event, span) in Parser::new(text).into_offset_iter() {
        if !matches!(event, Event::Html(_) | Event::InlineHtml(_)) || span.end <= done {
            continue;
        }
        done = done.max(span.start);
        // A block's tag may go on in its next line.
        let next_line = text[span.end..].split_inclusive(['>', '<']).next().unwrap_or_default();
        let is_open = text[done..span.end].rfind('<') > text[done..span.end].rfind('>');
        if hides(&text[done..span.end + if is_open { next_line.len() } else { 0 }]) {
            let end = text[done..].find("</").map_or(text.len(), |at| done + at).max(span.end);
            found.push((done, true, text[done..end].trim().to_owned()));
            done = end;
        }
        while let Some(start) = text.get(done..span.end).and_then(|html| html.find("<!--")) {
            let start = done + start;
            done = text[start..].find("-->").map_or(text.len(), |at| start + at + 3);
            found.push((start, true, text[start..done].to_owned()));
        }
    }
    found
}

/// Link definitions such as `[//]: # (text)`. The parser keeps only one of each label, so they are
/// looked for between the things that it shows.
fn definitions(text: &str) -> Vec<Found> {
    let is_shown = |event: &Event| !matches!(event, Event::Start(_) | Event::End(_));
    let shown = Parser::new(text).into_offset_iter().filter(|(event, _)| is_shown(event));
    let (mut found, mut from) = (Vec::new(), 0);
    for span in shown.map(|(_, span)| span).chain(std::iter::once(text.len()..text.len())) {
        for definition in text.get(from..span.start).unwrap_or_default().split_inclusive("\n[") {
            let at = definition.as_ptr().addr() - text.as_ptr().addr();
            let target = definition.split_once("]:").map_or("", |(_, target)| target.trim_start());
            let title = target.strip_prefix("# ").or_else(|| target.strip_prefix("<>"));
            if let Some(end) = title.and_then(|_| definition.rfind([')', '"', '\''])) {
                let start =
                    text[..at + definition.find("]:").unwrap_or(0)].rfind('[').unwrap_or(at);
                found.push((start, true, text[start..=at + end].to_owned()));
            }
        }
        from = from.max(span.end);
    }
    found
}

/// Whether `html` opens an element that a browser doesn't show.
fn hides(html: &str) -> bool {
    const STYLES: [&str; 5] =
        ["display:none", "visibility:hidden", "font-size:0;", "font-size:0px", "opacity:0;"];
    let html = html.to_ascii_lowercase().replace('\'', "\"");
    let tags = html.split('<').skip(1).filter_map(|rest| rest.split('>').next());
    tags.filter(|tag| !tag.starts_with('!')).any(|tag| {
        let mut names = tag.split('"').step_by(2).flat_map(str::split_whitespace);
        let styles = tag.replace(char::is_whitespace, "").replace('"', ";");
        names.any(|name| name.split('=').next() == Some("hidden"))
            || STYLES.iter().any(|style| styles.contains(style))
    })
}

/// Each line's invisible characters.
fn unseen(text: &str) -> Vec<Found> {
    let (mut found, mut last) = (Vec::<Found>::new(), 0);
    for (at, c) in invisible(text) {
        let spelt = match c {
            '\u{e0020}'..='\u{e007e}' => char::from(c as u8).to_string(),
            _ => format!("U+{:04X} ", u32::from(c)),
        };
        match found.last_mut() {
            Some((.., line)) if !text[last..at].contains('\n') => *line += &spelt,
            _ => found.push((at, false, spelt)),
        }
        last = at;
    }
    found.iter_mut().for_each(|(.., line)| line.truncate(line.trim_end().len()));
    found
}
