//! The YAML block at the top of a SKILL.md, read as its author meant it even where it isn't YAML.

use serde::Deserialize;
use serde_json::{Map, Value};

use super::{one_line, too_large};
use crate::error::{Diagnostic, ErrorCode};
use crate::yaml;

const MAX_BYTES: usize = 64 << 10;

#[derive(Default)]
pub(super) struct Frontmatter<'a> {
    pub values: Map<String, Value>,
    fields: Vec<Field<'a>>,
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
        let start = text.trim_start();
        let opening = start.split_inclusive('\n').next().unwrap_or_default();
        if !is_fence(opening) {
            return Ok((None, text));
        }
        let fence_line = text[..text.len() - start.len()].matches('\n').count() + 1;
        if fence_line > 1 {
            let message = "blank lines come before the frontmatter";
            warnings.push(Diagnostic::warning("frontmatter_misplaced", message).at_line(1));
        }

        let rest = &start[opening.len()..];
        let inside = rest.split_inclusive('\n').take_while(|line| !is_fence(line));
        let (block, rest) = rest.split_at(inside.map(str::len).sum());
        if rest.is_empty() {
            let error = ErrorCode::SkillInvalid.error("the frontmatter has no closing `---` line");
            return Err(Diagnostic::from(error).at_line(fence_line));
        }
        if block.len() > MAX_BYTES {
            let error = too_large("the frontmatter", MAX_BYTES as u64);
            return Err(Diagnostic::from(error).at_line(fence_line));
        }

        let fields = fields(block, fence_line + 1);
        let values = match yaml::parse(block) {
            Ok(Value::Object(values)) => values,
            _ => salvage(&fields, warnings),
        };
        let body = rest.split_once('\n').map_or("", |(_, body)| body);
        Ok((Some(Self { values, fields }), body))
    }

    /// The value of a key that we act on, however its case and hyphens were typed.
    pub(super) fn get(&self, key: &str) -> Option<&Value> {
        self.values.iter().find(|(typed, _)| same_key(typed, key)).map(|(_, value)| value)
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
        struct Document {
            metadata: Metadata,
        }
        #[derive(Deserialize)]
        struct Metadata {
            version: String,
        }
        match self.get("metadata")?.get("version")? {
            Value::String(version) => Some(version.trim().to_owned()),
            Value::Number(number) => {
                let typed = yaml_serde::from_str::<Document>(self.field("metadata")?.source);
                Some(typed.map_or_else(|_| number.to_string(), |typed| typed.metadata.version))
            }
            _ => None,
        }
    }

    pub(super) fn line(&self, key: &str) -> usize {
        self.field(key).map_or(1, |field| field.line)
    }

    fn field(&self, key: &str) -> Option<&Field<'a>> {
        self.fields.iter().rfind(|field| same_key(field.key, key))
    }
}

impl Field<'_> {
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

fn same_key(typed: &str, key: &str) -> bool {
    let fold = |byte: u8| if byte == b'_' { b'-' } else { byte.to_ascii_lowercase() };
    typed.bytes().map(fold).eq(key.bytes().map(fold))
}

/// Cuts the block at each unindented `key:`.
fn fields(block: &str, first_line: usize) -> Vec<Field<'_>> {
    let mut fields: Vec<Field<'_>> = Vec::new();
    let (mut start, mut end) = (0, 0);
    for (index, line) in block.split_inclusive('\n').enumerate() {
        let key = line.split_once(':').map(|(key, _)| key.trim_end()).filter(|key| {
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
    let mut warn = |line, message: String| {
        warnings.push(Diagnostic::warning("frontmatter_invalid", message).at_line(line));
    };
    for field @ Field { key, line, source } in fields {
        let parse = |source: &str| yaml::parse(source).ok()?.get_mut(key).map(Value::take);
        let value = parse(source).unwrap_or_else(|| match parse(&source.replace('\t', "  ")) {
            Some(value) => {
                warn(*line, format!("`{key}` is indented with tabs, which YAML forbids"));
                value
            }
            None => {
                warn(*line, format!("`{key}` is not valid YAML and was read as text; quote it"));
                field.literal().into()
            }
        });
        if values.insert((*key).to_owned(), value).is_some() {
            warn(*line, format!("`{key}` is given twice; the last one is used"));
        }
    }
    if warnings.len() == before {
        let message = "the frontmatter is not a YAML mapping; only its `key: value` lines are used";
        warnings.push(Diagnostic::warning("frontmatter_invalid", message).at_line(1));
    }
    values
}
