//! Skill names, which are safe to put in a prompt, a path or a URL as they are.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::error::{Error, ErrorCode};

const MAX_LEN: usize = 64;

/// One to 64 of `a-z`, `0-9` and `-`, with no hyphen at an end or doubled.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct SkillName(Arc<str>);

impl SkillName {
    /// The valid name nearest to `text`: `Café Menu` gives `cafe-menu`. Gives `None` if `text`
    /// has no letter or digit.
    pub fn normalise(text: &str) -> Option<Self> {
        if is_valid(text) {
            return Some(Self(text.into()));
        }
        let ascii = deunicode::deunicode(text).to_ascii_lowercase();
        let words = ascii.split(|c: char| !c.is_ascii_alphanumeric()).filter(|w| !w.is_empty());
        let name = words.collect::<Vec<_>>().join("-");
        let name = name[..name.len().min(MAX_LEN)].trim_end_matches('-');
        (!name.is_empty()).then(|| Self(name.into()))
    }

    /// The name.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

fn is_valid(text: &str) -> bool {
    let is_word = |word: &str| {
        !word.is_empty() && word.bytes().all(|b| b.is_ascii_lowercase() || b.is_ascii_digit())
    };
    text.len() <= MAX_LEN && text.split('-').all(is_word)
}

impl FromStr for SkillName {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        if is_valid(text) {
            return Ok(Self(text.into()));
        }
        Err(ErrorCode::SkillInvalid.error(format_args!(
            "`{text:.80}` is not a skill name: use 1 to 64 of a-z, 0-9 and single inner hyphens"
        )))
    }
}

impl TryFrom<String> for SkillName {
    type Error = Error;

    fn try_from(text: String) -> Result<Self, Error> {
        text.parse()
    }
}

impl PartialEq<&str> for SkillName {
    fn eq(&self, other: &&str) -> bool {
        self.as_str() == *other
    }
}

impl fmt::Display for SkillName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

impl fmt::Debug for SkillName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
