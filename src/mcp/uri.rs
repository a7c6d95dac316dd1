//! `skill://[v.TAG/][SOURCE~NAME/]NAME[/PATH]`. A name has neither `.` nor `~`, so the optional
//! parts are never mistaken for one.

use std::fmt;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

const RESERVED: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~').remove(b'/');

/// A skill's folder. `Display` gives its URI.
pub(super) struct Root {
    /// The version, where a server may hand out several.
    pub tag: Option<String>,
    /// What the model calls the skill: its name or, for a namesake, `source/name`.
    pub id: String,
    pub name: String,
}

impl Root {
    /// Splits a URI into a skill's folder and a path inside, which is empty for the folder itself.
    pub(super) fn parse(uri: &str) -> Option<(Self, String)> {
        let decoded = percent_decode_str(uri.strip_prefix("skill://")?).decode_utf8().ok()?;
        let mut parts = decoded.split('/').peekable();
        let tag = parts.next_if(|part| part.starts_with("v.") && !part.contains('~'));
        let qualified = parts.next_if(|part| part.contains('~'));
        let name = parts.next()?.to_owned();
        let id = qualified.map_or_else(|| name.clone(), |id| id.replace('~', "/"));
        let root = Self { tag: tag.map(|tag| tag[2..].to_owned()), id, name };
        Some((root, parts.collect::<Vec<_>>().join("/")))
    }

    pub(super) fn join(&self, path: &str) -> String {
        format!("{self}/{}", utf8_percent_encode(path, RESERVED))
    }
}

impl fmt::Display for Root {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("skill://")?;
        if let Some(tag) = &self.tag {
            write!(f, "v.{tag}/")?;
        }
        if self.id != self.name {
            write!(f, "{}/", utf8_percent_encode(&self.id.replace('/', "~"), RESERVED))?;
        }
        f.write_str(&self.name)
    }
}
