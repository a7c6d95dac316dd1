//! A skill's files as the Skills extension serves them, each with its digest.
//!
//! A host parses the SKILL.md itself, strictly, and drops a skill whose frontmatter differs from
//! its entry. So a SKILL.md goes out byte for byte where every parser reads it alike, and
//! otherwise with its frontmatter written out again as we understood it.

use std::collections::BTreeMap;
use std::sync::Arc;

use bytes::Bytes;
use serde_json::{Map, Value};

use crate::error::Result;
use crate::session::Skill;
use crate::skill::{Digest, MANIFEST, visible};
use crate::sync::blocking;

const MAX_DESCRIPTION: usize = 1024;

pub(super) struct Manifest {
    /// Its `name` and `description` are valid.
    pub frontmatter: Map<String, Value>,
    pub files: BTreeMap<String, File>,
}

pub(super) struct File {
    pub bytes: Bytes,
    pub digest: Digest,
    pub media_type: &'static str,
}

impl Manifest {
    /// Hashes a version's files once for all requests.
    pub(super) async fn of(skill: &Skill) -> Result<Arc<Self>> {
        let key = Digest::of_parts([skill.name().as_str(), skill.description()]);
        let owned = skill.clone();
        skill.bundle().memo.get(key, blocking(move || Self::new(&owned))).await
    }

    fn new(skill: &Skill) -> Result<Self> {
        let saved = skill.bundle().file(MANIFEST)?.shown_bytes();
        let (frontmatter, manifest) = match strictly(&saved, skill.name().as_str()) {
            // An escape in it may stand for an invisible character.
            Some(frontmatter) if is_visible(&frontmatter) => (frontmatter, saved),
            _ => rewrite(skill),
        };
        let files = skill.bundle().files.iter().map(|(path, file)| {
            let bytes =
                if path.as_str() == MANIFEST { manifest.clone() } else { file.shown_bytes() };
            let (digest, media_type) = (Digest::of(&bytes), path.media_type());
            (path.to_string(), File { bytes, digest, media_type })
        });
        Ok(Self { frontmatter, files: files.collect() })
    }
}

fn is_visible(frontmatter: &Map<String, Value>) -> bool {
    let json = Value::from(frontmatter.clone()).to_string();
    visible(&json) == json
}

/// The frontmatter, if a host would accept it as it stands.
fn strictly(manifest: &[u8], name: &str) -> Option<Map<String, Value>> {
    let text = str::from_utf8(manifest).ok()?;
    let text = text.strip_prefix('\u{feff}').unwrap_or(text).replace("\r\n", "\n");
    let text = text.strip_prefix("---\n")?;
    // With its last line end, which a `|` or `>` value keeps.
    let block = &text[..=text.find("\n---\n")?];
    if block.contains(is_ambiguous) || block.lines().any(is_read_differently) {
        return None;
    }
    // Only YAML's own value type refuses a key that is given twice.
    let parsed = yaml_serde::from_str::<yaml_serde::Mapping>(block).ok()?;
    let frontmatter: Map<_, _> = serde_json::from_value(serde_json::to_value(parsed).ok()?).ok()?;
    let description = frontmatter.get("description")?.as_str()?.chars().count();
    let is_valid = frontmatter.get("name")? == name && (1..=MAX_DESCRIPTION).contains(&description);
    is_valid.then_some(frontmatter)
}

/// Characters that some parsers take for a line end, or refuse.
fn is_ambiguous(c: char) -> bool {
    (c.is_control() && !matches!(c, '\n' | '\t'))
        || matches!(c, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
}

/// Whether a value on this line may be an anchor, an alias, a tag, or a number that parsers
/// disagree on. Mistaking text for one costs only a rewrite.
fn is_read_differently(line: &str) -> bool {
    let starts = line.split([':', '[', '{', ',']).map(|value| value.trim_start_matches([' ', '-']));
    starts.into_iter().any(|value| match value.as_bytes() {
        [b'&' | b'*' | b'!', next, ..] => !matches!(next, b' ' | b'*'),
        [b'0', b'0'..=b'9' | b'b', ..] => value.bytes().all(|b| b.is_ascii_hexdigit()),
        _ => [".inf", ".nan"].iter().any(|special| value.eq_ignore_ascii_case(special)),
    })
}

/// Writes each value as JSON, which every YAML parser reads alike.
fn rewrite(skill: &Skill) -> (Map<String, Value>, Bytes) {
    let description: String = skill.description().chars().take(MAX_DESCRIPTION).collect();
    let mut frontmatter = skill.frontmatter().clone();
    frontmatter.insert("name".into(), skill.name().as_str().into());
    frontmatter.insert("description".into(), description.into());

    let mut text = String::from("---\n");
    for (key, value) in &frontmatter {
        for c in format!("{}: {value}\n", Value::from(key.as_str())).chars() {
            match is_ambiguous(c) {
                true => text += &format!("\\u{:04x}", u32::from(c)),
                false => text.push(c),
            }
        }
    }
    text.extend(["---\n\n", skill.instructions(), "\n"]);
    (frontmatter, text.into())
}
