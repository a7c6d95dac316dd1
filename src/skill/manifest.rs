//! A parsed SKILL.md. Whatever can be understood loads, with a warning for each departure from
//! the Agent Skills specification.

use std::sync::Arc;

use pulldown_cmark::{Event, Parser, Tag, TagEnd};
use serde_json::{Map, Value};

use super::files::{IN_LFS, LFS_POINTER, decode};
use super::frontmatter::{Frontmatter, fold};
use super::standing::{self, HIDDEN};
use super::{SkillName, too_large, visible};
use crate::error::{Diagnostic, ErrorCode};

const MAX_DESCRIPTION: usize = 1024;
const MAX_COMPATIBILITY: usize = 500;
const WHEN: &str = "when-to-use";
const USER_INVOCABLE: &str = "user-invocable";
const ARGUMENT_HINT: &str = "argument-hint";
/// Outside the specification, but they do here what their authors want.
const HONOURED: [&str; 4] = [HIDDEN, "when_to_use", USER_INVOCABLE, ARGUMENT_HINT];
/// Keys of other hosts' that ask for something that is not done here.
const IGNORED: [&str; 8] =
    ["agent", "arguments", "context", "effort", "hooks", "model", "paths", "shell"];

#[derive(Debug)]
pub(crate) struct Manifest {
    /// `None` if neither the frontmatter nor the folder gives one.
    pub name: Option<SkillName>,
    /// The `name` as it was typed, if that is not the same.
    pub declared: Option<String>,
    /// On one line, with `when_to_use` after it.
    pub description: String,
    pub when_to_use: Option<String>,
    /// Its tags, keywords and triggers, one to a line.
    pub keywords: String,
    pub user_invocable: bool,
    pub argument_hint: Option<String>,
    pub version: Option<String>,
    pub hidden: bool,
    pub allowed_tools: Vec<String>,
    pub frontmatter: Map<String, Value>,
    pub body: Arc<str>,
    /// The body with its invisible characters, if it has any.
    pub saved_body: Option<Arc<str>>,
    /// With lines, but no file.
    pub warnings: Vec<Diagnostic>,
}

impl Manifest {
    pub(crate) const MAX_BYTES: u64 = 4 << 20;

    /// The keys that the specification defines.
    pub(crate) const KEYS: [&str; 6] =
        ["name", "description", "license", "compatibility", "metadata", "allowed-tools"];

    /// `folder` is the name of the folder that holds the file, where there is one.
    pub(crate) fn parse(bytes: &[u8], folder: Option<&str>) -> Result<Self, Diagnostic> {
        if bytes.len() as u64 > Self::MAX_BYTES {
            return Err(too_large("the file", Self::MAX_BYTES).into());
        }
        let mut text = decode(bytes).ok_or_else(|| not_text(bytes))?;
        if text.starts_with(LFS_POINTER) {
            return Err(invalid(IN_LFS, 1));
        }
        if text.contains('\r') {
            text = text.replace("\r\n", "\n").replace('\r', "\n").into();
        }
        // Tools that join files leave a byte-order mark after another.
        let text = text.trim_start_matches('\u{feff}');
        let mut warnings = Vec::from_iter(visible::finding(text));
        let (mut saved_body, mut shown) = (None, text.into());
        if !warnings.is_empty() {
            shown = visible(text);
            saved_body =
                Frontmatter::split(text, &mut Vec::new()).ok().map(|(_, body)| trimmed(body));
        }
        let (front, body) = Frontmatter::split(&shown, &mut warnings)?;
        let front = front.unwrap_or_else(|| {
            let message = "there is no frontmatter between `---` lines";
            warnings.push(Diagnostic::warning("frontmatter_missing", message).at_line(1));
            Frontmatter::default()
        });
        let mut warn = |code: &str, key: &str, message: String| {
            warnings.push(Diagnostic::warning(code, message).at_line(front.line(key)));
        };

        let name = name(&front, folder, &mut warn);
        let declared =
            front.text("name").filter(|typed| name.as_ref().is_none_or(|name| *name != &**typed));
        let when_to_use = front.text(WHEN).map(|text| one_line(&text));
        let description = describe(&description(&front, body, &mut warn)?, when_to_use.as_deref());
        let keywords = keywords(&front);
        let allowed_tools = allowed_tools(&front, &mut warn);
        check_other_keys(&front, &mut warn);

        let (version, hidden) = (front.version(), standing::is_hidden(&front));
        if !hidden {
            warnings.extend(standing::retirement(&front));
        }
        let user_invocable = standing::stated(&front, USER_INVOCABLE).all(standing::is_yes);
        let argument_hint = front.text(ARGUMENT_HINT).map(|text| one_line(&text));
        let mut frontmatter = front.values;
        let metadata = frontmatter.get_mut("metadata").and_then(|m| m.get_mut("version"));
        if let (Some(version), Some(parsed)) = (&version, metadata) {
            *parsed = version.as_str().into();
        }
        let body = trimmed(body);
        Ok(Self {
            name,
            declared,
            description,
            when_to_use,
            keywords,
            user_invocable,
            argument_hint,
            version,
            hidden,
            allowed_tools,
            frontmatter,
            body,
            saved_body,
            warnings,
        })
    }
}

/// Without the blank lines around it. The first line keeps its indent.
fn trimmed(body: &str) -> Arc<str> {
    let blank_lines = body[..body.len() - body.trim_start().len()].rfind('\n');
    body[blank_lines.map_or(0, |at| at + 1)..].trim_end().into()
}

/// What a catalog says of a skill: its description, then when to use it unless that is said already.
pub(crate) fn describe(description: &str, when_to_use: Option<&str>) -> String {
    match when_to_use.filter(|when| !description.contains(when)) {
        Some(when) => one_line(&format!("{description} {when}")),
        None => one_line(description),
    }
}

/// Joins lines and drops control and invisible characters, so that a description can't pose as a
/// second entry, or say more than it shows.
pub(crate) fn one_line(text: &str) -> String {
    // Most descriptions need nothing, and a scan that never stops early is vectorised.
    let is_plain = text.bytes().fold(true, |plain, byte| plain & (b' '..=b'~').contains(&byte));
    if is_plain && !text.contains("  ") {
        return text.trim().to_owned();
    }
    let words = text.split(|c: char| c.is_whitespace() || c.is_control()).map(visible);
    words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
}

fn not_text(bytes: &[u8]) -> Diagnostic {
    let text = encoding_rs::UTF_8.decode(bytes).0;
    let before = text.split(['\u{fffd}', '\0']).next().unwrap_or_default();
    let fault = if text.contains('\u{fffd}') { "is not UTF-8 text" } else { "has many NUL bytes" };
    invalid(&format!("the file {fault}; save it as UTF-8 text"), before.matches('\n').count() + 1)
}

fn invalid(message: &str, line: usize) -> Diagnostic {
    Diagnostic::from(ErrorCode::SkillInvalid.error(message)).at_line(line)
}

/// Takes a code, the key concerned and a message.
trait Warn: FnMut(&str, &str, String) {}
impl<F: FnMut(&str, &str, String)> Warn for F {}

fn name(front: &Frontmatter<'_>, folder: Option<&str>, warn: &mut impl Warn) -> Option<SkillName> {
    let from_folder = || SkillName::normalise(folder?);
    let Some(typed) = front.text("name") else {
        warn("name_missing", "name", "`name` is missing; the folder's name is used".into());
        return from_folder();
    };
    // A name wholly in another script says more as its folder than as a transliteration.
    let in_other_script = !typed.contains(|c: char| c.is_ascii_alphabetic());
    let names_it = |folder: &SkillName| {
        in_other_script || SkillName::transliterate(&typed).as_ref() == Some(folder)
    };
    let name = (typed.parse().ok())
        .or_else(|| folder?.parse().ok().filter(names_it))
        .or_else(|| SkillName::normalise(&typed))
        .or_else(from_folder)?;
    if name != typed.as_str() {
        let message = format!("`{typed:.80}` is not a valid name; it is loaded as `{name}`");
        warn("name_normalised", "name", message);
    } else if let Some(folder) = folder.filter(|folder| name != *folder) {
        warn("name_mismatch", "name", format!("name `{name}` differs from its folder `{folder}`"));
    }
    Some(name)
}

fn description(
    front: &Frontmatter<'_>,
    body: &str,
    warn: &mut impl Warn,
) -> Result<String, Diagnostic> {
    const KEY: &str = "description";
    if let Some(description) = front.text(KEY).filter(|text| !one_line(text).is_empty()) {
        let length = description.chars().count();
        if length > MAX_DESCRIPTION {
            let message = format!("`{KEY}` has {length} characters; the limit is 1,024");
            warn("description_too_long", KEY, message);
        }
        return Ok(one_line(&description));
    }
    let message = "`description` is missing or empty";
    warn("description_missing", KEY, format!("{message}; the first paragraph is used"));
    let opening = first_paragraph(body)
        .map(one_line)
        .filter(|opening| !opening.is_empty())
        .ok_or_else(|| invalid(&format!("{message}, and so is the body"), front.line(KEY)))?;
    Ok(opening.chars().take(MAX_DESCRIPTION).collect())
}

/// The first paragraph outside lists, or else the first line that says anything.
fn first_paragraph(body: &str) -> Option<&str> {
    let mut lists = 0;
    let paragraph = Parser::new(body).into_offset_iter().find_map(|(event, span)| {
        match event {
            Event::Start(Tag::Paragraph) if lists == 0 => return Some(&body[span]),
            Event::Start(Tag::List(_)) => lists += 1,
            Event::End(TagEnd::List(_)) => lists -= 1,
            _ => {}
        }
        None
    });
    let mut lines = body.lines().map(|line| line.trim_start_matches(['#', ' ']).trim());
    paragraph.or_else(|| lines.find(|line| !line.is_empty()))
}

/// Hosts differ in what they call them and where they put them.
fn keywords(front: &Frontmatter<'_>) -> String {
    let metadata = front.get("metadata");
    let places = |key| [front.get(key), metadata.and_then(|metadata| metadata.get(key))];
    let mut words = Vec::new();
    for value in ["tags", "keywords", "triggers"].into_iter().flat_map(places).flatten() {
        let items = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
        words.extend(items.iter().filter_map(Value::as_str));
    }
    words.join("\n")
}

fn allowed_tools(front: &Frontmatter<'_>, warn: &mut impl Warn) -> Vec<String> {
    const KEY: &str = "allowed-tools";
    let (tools, as_specified): (Vec<&str>, _) = match front.get(KEY) {
        Some(Value::Array(tools)) => (tools.iter().filter_map(Value::as_str).collect(), false),
        Some(Value::String(text)) => {
            // `Bash(git add:*)` is one tool.
            let (mut depth, mut has_comma) = (0, false);
            let tools = text.split(|c: char| {
                depth += i32::from(c == '(') - i32::from(c == ')');
                has_comma |= depth <= 0 && c == ',';
                depth <= 0 && (c == ',' || c.is_whitespace())
            });
            (tools.filter(|tool| !tool.is_empty()).collect(), !has_comma)
        }
        other => (Vec::new(), other.is_none_or(Value::is_null)),
    };
    if !as_specified {
        warn("allowed_tools_format", KEY, format!("`{KEY}` should be one space-separated string"));
    }
    tools.into_iter().map(str::to_owned).collect()
}

fn check_other_keys(front: &Frontmatter<'_>, warn: &mut impl Warn) {
    let known = || Manifest::KEYS.iter().chain(&HONOURED);
    for key in front.values.keys().filter(|key| !known().any(|known| known == key)) {
        match known().find(|known| fold(known) == fold(key)) {
            Some(meant) => {
                warn("key_spelling", key, format!("`{key}` should be written `{meant}`"))
            }
            None if IGNORED.contains(&key.as_str()) => {
                warn(
                    "unknown_key",
                    key,
                    format!("`{key}` is another host's key; it is not acted on"),
                );
            }
            None => {
                warn("unknown_key", key, format!("`{key:.80}` is not a key in the specification"))
            }
        }
    }
    let is_flat = |map: &Map<_, Value>| map.values().all(|v| !v.is_object() && !v.is_array());
    if front.get("metadata").is_some_and(|m| !m.is_null() && !m.as_object().is_some_and(is_flat)) {
        warn("metadata_format", "metadata", "`metadata` should map keys to strings".into());
    }
    if front.text("compatibility").is_some_and(|text| text.chars().count() > MAX_COMPATIBILITY) {
        let message = "`compatibility` is over 500 characters long".into();
        warn("compatibility_too_long", "compatibility", message);
    }
}
