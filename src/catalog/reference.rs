//! How people name a skill: `[source/]name[@range]`.

use super::Range;
use crate::error::Result;

#[derive(Debug)]
pub(crate) struct Reference<'a> {
    /// `name` or `source/name`.
    pub id: &'a str,
    pub range: Option<Range>,
}

impl<'a> Reference<'a> {
    pub(crate) fn parse(text: &'a str) -> Result<Self> {
        // An `@` before the last `/` is part of a folder's name.
        match text.rsplit_once('@').filter(|(_, range)| !range.contains('/')) {
            Some((id, range)) => Ok(Self { id: id.trim(), range: Range::parse(range)? }),
            None => Ok(Self { id: text.trim(), range: None }),
        }
    }
}
