//! How a policy names skills: one by one, or by a glob.

use globset::{GlobBuilder, GlobMatcher};

use crate::catalog::{Entry, Range, Reference};
use crate::error::{ErrorCode, Result};

/// `[source/]name[@range]`, where the part before the range may have `*` and `?`.
#[derive(Debug)]
pub(super) struct Pattern {
    /// As it was written, without the range.
    pub id: String,
    pub range: Option<Range>,
    glob: Option<GlobMatcher>,
}

impl Pattern {
    pub(super) fn parse(text: &str) -> Result<Self> {
        let invalid = |why| ErrorCode::ConfigurationInvalid.error(format!("`{text:.200}`: {why}"));
        // Names are matched loosely, so the mark would be dropped and the skill granted.
        let is_mark = |c: char| !c.is_alphanumeric() && !"*?[{._".contains(c);
        if text.split('/').any(|part| part.trim_start().starts_with(is_mark)) {
            return Err(invalid("a name can't be negated; list it under `exclude`".to_owned()));
        }
        let Reference { id, range } = Reference::parse(text)?;
        let mut glob = None;
        if id.contains(['*', '?']) {
            let built = GlobBuilder::new(id).case_insensitive(true).build();
            glob =
                Some(built.map_err(|error| invalid(error.kind().to_string()))?.compile_matcher());
        }
        Ok(Self { id: id.to_owned(), range, glob })
    }

    pub(super) fn is_glob(&self) -> bool {
        self.glob.is_some()
    }

    /// A bare name matches a skill of that name in any source. Before a `/` is its source, its
    /// plugin or a folder that holds it.
    pub(super) fn matches(&self, entry: &Entry) -> bool {
        match (&self.glob, self.id.split_once('/')) {
            (Some(glob), None) => {
                glob.is_match(entry.name.as_str())
                    || entry.declared.as_ref().is_some_and(|name| glob.is_match(name))
            }
            (Some(glob), Some(_)) => {
                glob.is_match(format!("{}/{}", entry.source(), entry.name))
                    || entry.groups().any(|group| glob.is_match(format!("{group}/{}", entry.name)))
                    || entry.qualified.as_ref().is_some_and(|id| glob.is_match(id))
            }
            (None, _) if self.id == entry.id() => true,
            (None, _) => entry.answers_to(&self.id),
        }
    }
}
