//! Skill names, which are safe to put in a prompt, a path or a URL as they are.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use icu_normalizer::ComposingNormalizerBorrowed;
use icu_properties::CodePointMapData;
use icu_properties::props::Script;
use serde::{Deserialize, Serialize};

use super::{Digest, visible};
use crate::error::{Error, ErrorCode};

const MAX_LEN: usize = 64;

/// One to 64 of `a-z`, `0-9` and `-`, with no hyphen at an end or doubled.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct SkillName(Arc<str>);

impl SkillName {
    /// The valid name nearest to `text`: `Café Menu` gives `cafe-menu`, and `C#` gives `c-sharp`.
    /// Many words of another script share one Latin spelling, so theirs ends in six digits that tell
    /// them apart. Gives `None` if `text` has no letter or digit.
    pub fn normalise(text: &str) -> Option<Self> {
        if Self::is_valid(text) {
            return Some(Self(text.into()));
        }
        let name = Self::transliterate(&spell_signs(text))?;
        let is_foreign = |c: char| {
            let script = CodePointMapData::<Script>::new().get(c);
            c.is_alphabetic()
                && ![Script::Latin, Script::Common, Script::Inherited].contains(&script)
        };
        Some(if text.contains(is_foreign) { name.marked(text) } else { name })
    }

    /// This name with six digits after it that stand for `declared`, however that is spaced or cased.
    pub(crate) fn marked(&self, declared: &str) -> Self {
        let start = self.0[..self.0.len().min(MAX_LEN - 7)].trim_end_matches('-');
        Self(format!("{start}-{:.6}", Digest::of(essence(declared)).to_hex()).into())
    }

    /// The Latin letters and digits for `text`, which other texts may have too.
    pub(crate) fn transliterate(text: &str) -> Option<Self> {
        if Self::is_valid(text) {
            return Some(Self(text.into()));
        }
        let ascii = deunicode::deunicode(text).to_ascii_lowercase();
        let words = ascii.split(|c: char| !c.is_ascii_alphanumeric()).filter(|w| !w.is_empty());
        let name = words.collect::<Vec<_>>().join("-");
        let name = name[..name.len().min(MAX_LEN)].trim_end_matches('-');
        (!name.is_empty()).then(|| Self(name.into()))
    }

    pub(crate) fn is_valid(text: &str) -> bool {
        let is_word = |word: &str| {
            !word.is_empty() && word.bytes().all(|b| b.is_ascii_lowercase() || b.is_ascii_digit())
        };
        text.len() <= MAX_LEN && text.split('-').all(is_word)
    }

    /// The name.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

/// What is left of a name without its letter case, its spacing and the way that its accents are encoded.
pub(crate) fn essence(name: &str) -> String {
    let name =
        visible(name).to_lowercase().replace(|c: char| c.is_whitespace() || "-_".contains(c), "");
    ComposingNormalizerBorrowed::new_nfkc().normalize(&name).into_owned()
}

/// Spells out a `#` or `+` that ends a word.
fn spell_signs(text: &str) -> String {
    let mut spelt = String::new();
    for (at, c) in text.char_indices() {
        let is_sign = matches!(c, '#' | '+');
        let ends_word = is_sign
            && spelt.ends_with(|c: char| c.is_ascii_alphanumeric())
            && !text[at + 1..].starts_with(char::is_alphabetic);
        match c {
            '#' if ends_word => spelt += " sharp",
            '+' if ends_word => spelt += " plus",
            _ => spelt.push(c),
        }
    }
    spelt
}

impl FromStr for SkillName {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        if Self::is_valid(text) {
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
