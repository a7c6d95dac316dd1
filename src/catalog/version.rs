//! Versions and ranges, by npm's rules.

use std::fmt;

use nodejs_semver::Version;

use super::Release;
use crate::error::{ErrorCode, Result};

#[derive(Clone, Debug)]
pub(crate) struct Range {
    text: String,
    range: nodejs_semver::Range,
}

impl Range {
    /// Gives `None` for a range that restricts nothing, which an unversioned skill meets too.
    pub(crate) fn parse(text: &str) -> Result<Option<Self>> {
        let text = text.trim();
        if matches!(text, "" | "*" | "x" | "latest") {
            return Ok(None);
        }
        // The parser skips words that it doesn't know, which would widen a mistyped range.
        let is_known = |word: &str| {
            word.chars().all(|c| "<>=~^-".contains(c)) || nodejs_semver::Range::parse(word).is_ok()
        };
        let all_known = text.split([' ', '|']).all(is_known);
        match nodejs_semver::Range::parse(text) {
            Ok(range) if all_known => Ok(Some(Self { text: text.to_owned(), range })),
            _ => Err(ErrorCode::ConfigurationInvalid.error(format_args!(
                "`{text:.80}` is not a version range such as `1.4.2`, `^1.4` or `>=1 <3`"
            ))),
        }
    }

    pub(crate) fn admits(&self, version: Option<&str>) -> bool {
        version.and_then(parse).is_some_and(|version| self.range.satisfies(&version))
    }

    /// The highest match; among equals, the first.
    pub(super) fn best<'a>(
        &self,
        releases: impl Iterator<Item = &'a Release>,
    ) -> Option<&'a Release> {
        let matches = releases.filter(|release| self.admits(release.version.as_deref()));
        matches.min_by_key(|release| std::cmp::Reverse(release.version.as_deref().and_then(parse)))
    }
}

impl fmt::Display for Range {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

/// Authors write `1` and `1.2` as often as `1.2.0`, and so `1.2-beta` too. A date such as
/// `2026-01-15` is no version.
pub(crate) fn parse(version: &str) -> Option<Version> {
    let (numbers, tag) = version.split_at(version.find(['-', '+']).unwrap_or(version.len()));
    let missing = match (numbers.matches('.').count(), tag) {
        (0, tag) if !tag.get(1..).is_some_and(|it| it.starts_with(char::is_numeric)) => ".0.0",
        (1, _) => ".0",
        _ => "",
    };
    Version::parse(format!("{numbers}{missing}{tag}")).ok()
}

/// Whether it is a version such as `2.0.0-canary.1`, which is had only by asking for it.
pub(crate) fn is_prerelease(version: Option<&str>) -> bool {
    version.and_then(parse).is_some_and(|version| version.is_prerelease())
}
