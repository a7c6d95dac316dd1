//! The YAML block at the top of a SKILL.md, read as its author meant it even where it isn't YAML.

use std::collections::HashMap;

use serde::Deserialize;
use serde_json::{Map, Value};

use super::{one_line, too_large, visible};
use crate::error::{Diagnostic, Error, ErrorCode};
use crate::yaml;

const MAX_BYTES: usize = 64 << 10;
/// Bounds the depth, and so the parser's time, even where quotes hide which brackets close.
const MAX_BRACKETS: usize = 1000;

#[derive(Default)]
pub(super) struct Frontmatter<'a> {
    pub values: Map<String, Value>,
    /// By folded key.
    fields: HashMap<String, Field<'a>>,
}

/// A top-level key as it was typed, with the lines that belong to it.
struct Field<'a> {
    key: &'a str,
    line: usize,
    source: &'a str,
}

impl<'a> Frontmatter<'a> {
    /// Splits `text`, whose lines end in `\n`, into its frontmatter and its body.
    pub(super) fn split(
        text: &'a str,
        warnings: &mut Vec<Diagnostic>,
    ) -> Result<(Option<Self>, &'a str), Diagnostic> {
        let is_fence = |line: &str| line.trim_end() == "---";
        let start = unwrapped(text);
        let opening = start.split_inclusive('\n').next().unwrap_or_default();
        if !is_fence(opening) {
            return Ok((None, text));
        }
        let skipped = &text[..start.as_ptr().addr() - text.as_ptr().addr()];
        let fence_line = skipped.matches('\n').count() + 1;
        if start.len() < text.len() {
            let message = "the file should begin with the frontmatter's `---`";
            warnings.push(Diagnostic::warning("frontmatter_misplaced", message).at_line(1));
        }

        let rest = &start[opening.len()..];
        let inside = rest.split_inclusive('\n').take_while(|line| !is_fence(line));
        let (block, rest) = rest.split_at(inside.map(str::len).sum());
        let refuse = |error| Diagnostic::from(error).at_line(fence_line);
        let unclosed =
            || refuse(ErrorCode::SkillInvalid.error("the frontmatter has no closing `---` line"));
        if rest.is_empty() {
            return Err(unclosed());
        }
        let mapping = mapping(block).map_err(refuse)?;
        if mapping.is_none() && has_section(block) {
            return Err(unclosed());
        }
        let fields = fields(block, fence_line + 1);
        let mut values = mapping.unwrap_or_else(|| salvage(&fields, warnings));
        keep_hashes(&fields, &mut values, warnings);
        if block.contains('\\') && make_visible(&mut values) {
            let message =
                "an escape stands for an invisible character, which is kept from the model";
            warnings.push(Diagnostic::warning("invisible_text", message).at_line(fence_line));
        }
        let fields = fields.into_iter().map(|field| (fold(field.key), field)).collect();
        let body = rest.split_once('\n').map_or("", |(_, body)| body);
        Ok((Some(Self { values, fields }), body))
    }

    /// The value of a key that we act on, however its case and hyphens were typed.
    pub(super) fn get(&self, key: &str) -> Option<&Value> {
        let loosely = || Some(self.values.iter().find(|(typed, _)| fold(typed) == key)?.1);
        self.values.get(key).or_else(loosely)
    }

    /// A value that should be text. What YAML took for a number or a list is read as typed.
    pub(super) fn text(&self, key: &str) -> Option<String> {
        let text = match self.get(key)? {
            Value::Null => return None,
            Value::String(text) => text.trim().to_owned(),
            other => self.field(key).map_or_else(|| other.to_string(), Field::literal),
        };
        (!text.is_empty()).then_some(text)
    }

    /// `metadata.version`, as typed: `1.10` is not `1.1`.
    pub(super) fn version(&self) -> Option<String> {
        #[derive(Deserialize)]
        struct Metadata {
            version: String,
        }
        match self.get("metadata")?.get("version")? {
            Value::String(version) => Some(version.trim().to_owned()),
            Value::Number(number) => {
                let typed = self.field("metadata").and_then(|field| {
                    let source = field.source.replace('\t', "  ");
                    let document: HashMap<String, Metadata> = yaml_serde::from_str(&source).ok()?;
                    Some(document.into_values().next()?.version)
                });
                let salvaged = || {
                    let inner = self.field("metadata")?.inner();
                    let typed = inner.iter().rfind(|field| field.key == "version")?.literal();
                    typed.split(' ').next().map(str::to_owned)
                };
                Some(typed.or_else(salvaged).unwrap_or_else(|| number.to_string()))
            }
            _ => None,
        }
    }

    pub(super) fn line(&self, key: &str) -> usize {
        self.field(key).map_or(1, |field| field.line)
    }

    fn field(&self, key: &str) -> Option<&Field<'a>> {
        self.fields.get(&fold(key))
    }
}

impl<'a> Field<'a> {
    /// The keys on the lines below it.
    fn inner(&self) -> Vec<Field<'a>> {
        fields(self.source.split_once('\n').map_or("", |(_, below)| below), self.line + 1)
    }

    /// Everything after the colon, as plain text.
    fn literal(&self) -> String {
        let value = self.source.split_once(':').map_or("", |(_, value)| value).trim();
        let is_block_header = |line: &str| line.trim_end().chars().all(|c| "|>+-".contains(c));
        let value = match value.split_once('\n') {
            Some((header, block)) if is_block_header(header) => block,
            _ => value,
        };
        let unquoted = ['"', '\''].iter().find_map(|q| value.strip_prefix(*q)?.strip_suffix(*q));
        one_line(unquoted.unwrap_or(value))
    }
}

/// A key as the specification would spell it.
pub(super) fn fold(key: &str) -> String {
    key.to_ascii_lowercase().replace('_', "-")
}

/// The text from where its frontmatter would begin. Pasted from a chat, all of it is a code block.
fn unwrapped(text: &str) -> &str {
    let text = skip_preamble(text);
    let block = text.trim_end().strip_prefix("```").and_then(|block| block.strip_suffix("```"));
    block.and_then(|block| Some(block.split_once('\n')?.1.trim_end_matches('`'))).unwrap_or(text)
}

/// Passes blank lines, stray byte-order marks and comments, such as a licence header.
fn skip_preamble(mut text: &str) -> &str {
    loop {
        text = text.trim_start_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
        match text.strip_prefix("<!--").and_then(|comment| comment.split_once("-->")) {
            Some((_, rest)) => text = rest,
            None => return text,
        }
    }
}

/// Whether there is a heading with text under it. What closed the block was then a rule in the body.
fn has_section(block: &str) -> bool {
    let is_prose = |line: &str| line.starts_with(|c| !" \t#".contains(c)) && !line.contains(':');
    block.split_once("\n\n#").is_some_and(|(_, below)| below.lines().skip(1).any(is_prose))
}

/// Gives `None` for text that is not a YAML mapping.
fn mapping(text: &str) -> Result<Option<Map<String, Value>>, Error> {
    let refuse = |why: &str| Err(ErrorCode::LimitExceeded.error(why).at("the frontmatter"));
    if text.len() > MAX_BYTES {
        return Err(too_large("the frontmatter", MAX_BYTES as u64));
    }
    if text.matches(['[', '{']).count() > MAX_BRACKETS {
        return refuse("it has over 1,000 brackets");
    }
    match yaml::parse(text, 0) {
        Ok(Value::Object(values)) => Ok(Some(values)),
        Err(fault) if fault.is_limit => refuse(&fault.message),
        _ => Ok(None),
    }
}

/// Removes the invisible characters that escapes stood for, and says whether there were any.
fn make_visible(values: &mut Map<String, Value>) -> bool {
    let json = serde_json::to_string(values).unwrap_or_default();
    let cleaned = visible(&json);
    if cleaned.len() < json.len() {
        *values = serde_json::from_str(&cleaned).unwrap_or_default();
    }
    cleaned.len() < json.len()
}

/// To YAML, `description: Fixes bug #12` ends at `bug`. A real comment has a space after `#`.
fn keep_hashes(
    fields: &[Field<'_>],
    values: &mut Map<String, Value>,
    warnings: &mut Vec<Diagnostic>,
) {
    let Some(field) = fields.iter().rfind(|field| fold(field.key) == "description") else { return };
    let Some(value) = values.get_mut(field.key) else { return };
    // An unindented `#` begins a comment, such as a key that was turned off.
    let source = field.source.split("\n#").next().unwrap_or_default();
    let typed = one_line(source.split_once(':').map_or("", |(_, value)| value));
    let lost =
        typed.strip_prefix(&one_line(value.as_str().unwrap_or_default())).map(str::trim_start);
    let after_hash = lost.and_then(|lost| lost.strip_prefix('#'));
    if after_hash.is_some_and(|text| text.starts_with(char::is_alphanumeric)) {
        *value = typed.into();
        let message = "YAML takes the `#` in `description` for a comment; quote the value";
        warnings.push(Diagnostic::warning("frontmatter_invalid", message).at_line(field.line));
    }
}

/// Cuts the block at each top-level `key:`.
fn fields(block: &str, first_line: usize) -> Vec<Field<'_>> {
    let mut fields: Vec<Field<'_>> = Vec::new();
    let (mut start, mut end) = (0, 0);
    // The whole block may be indented.
    let first = block.lines().find(|line| !line.trim().is_empty()).unwrap_or_default();
    let margin = &first[..first.len() - first.trim_start().len()];
    for (index, line) in block.split_inclusive('\n').enumerate() {
        let key = line.strip_prefix(margin).unwrap_or(line).split_once(':');
        let key = key.map(|(key, _)| key.trim_end().trim_matches(['"', '\'']));
        let key = key.filter(|key| {
            key.starts_with(char::is_alphanumeric)
                && key.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c))
        });
        if let Some(key) = key {
            start = end;
            fields.push(Field { key, line: first_line + index, source: "" });
        }
        end += line.len();
        if let Some(field) = fields.last_mut() {
            field.source = &block[start..end];
        }
    }
    fields
}

/// Reads each field on its own, so that a fault in one costs only that one's YAML syntax.
fn salvage(fields: &[Field<'_>], warnings: &mut Vec<Diagnostic>) -> Map<String, Value> {
    let mut values = Map::new();
    let before = warnings.len();
    let invalid =
        |line, message: String| Diagnostic::warning("frontmatter_invalid", message).at_line(line);
    for field @ Field { key, line, source } in fields {
        let parse = |source: &str| mapping(source).ok().flatten();
        let read = parse(source).unwrap_or_else(|| match parse(&source.replace('\t', "  ")) {
            Some(read) => {
                warnings.push(invalid(
                    *line,
                    format!("`{key:.80}` is indented with tabs, which YAML forbids"),
                ));
                read
            }
            // One odd value must not cost the version.
            None if source.starts_with("metadata:") && !field.inner().is_empty() => {
                Map::from_iter([((*key).to_owned(), salvage(&field.inner(), warnings).into())])
            }
            None => {
                let message =
                    format!("`{key:.80}` is not valid YAML and was read as text; quote it");
                warnings.push(invalid(*line, message));
                // A stray line below the name shouldn't rename the skill.
                let first = source.lines().next().filter(|_| fold(key) == "name");
                let field = Field { source: first.unwrap_or(source), ..*field };
                Map::from_iter([((*key).to_owned(), field.literal().into())])
            }
        });
        for (key, value) in read {
            if values.insert(key.clone(), value).is_some() {
                warnings.push(invalid(
                    *line,
                    format!("`{key:.80}` is given twice; the last one is used"),
                ));
            }
        }
    }
    if warnings.len() == before {
        let message = "the frontmatter is not a YAML mapping; only its `key: value` lines are used";
        warnings.push(Diagnostic::warning("frontmatter_invalid", message).at_line(1));
    }
    values
}
