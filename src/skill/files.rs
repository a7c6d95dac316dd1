//! A skill's files in memory, and the quota that bounds them while they are read.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use serde::Serialize;

use super::{Limits, ResourcePath, too_large};
use crate::error::{ErrorCode, Result};

/// Every file of a skill, its SKILL.md included.
pub(crate) type Files = BTreeMap<ResourcePath, File>;

/// Refuses files that no file system could hold together.
pub(crate) fn check_layout(files: &Files) -> Result<()> {
    match files.keys().find(|path| path.contents(files).next().is_some()) {
        Some(path) => {
            Err(ErrorCode::PathInvalid.error(format_args!("`{path}` is both a file and a folder")))
        }
        None => Ok(()),
    }
}

#[derive(Clone, Debug)]
pub(crate) struct File {
    pub bytes: Bytes,
    pub executable: bool,
    text: OnceLock<Option<Arc<str>>>,
}

impl File {
    pub(crate) fn new(bytes: impl Into<Bytes>, executable: bool) -> Self {
        Self { bytes: bytes.into(), executable, text: OnceLock::new() }
    }

    /// The file's text, or `None` if it is binary. It is decoded once, however many pages are read.
    pub(crate) fn text(&self) -> Option<&str> {
        let decode = || {
            // Most binary files show a zero at once, which spares decoding them.
            let has_bom = encoding_rs::Encoding::for_bom(&self.bytes).is_some();
            if !has_bom && memchr::memchr(0, &self.bytes).is_some() {
                return None;
            }
            let (text, _, malformed) = encoding_rs::UTF_8.decode(&self.bytes);
            (!malformed).then(|| text.into())
        };
        self.text.get_or_init(decode).as_deref()
    }
}

impl PartialEq for File {
    fn eq(&self, other: &Self) -> bool {
        self.bytes == other.bytes && self.executable == other.executable
    }
}

/// A file that comes with a skill.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Resource<'a> {
    /// Relative to the skill's folder, with `/` between parts.
    pub path: &'a str,
    /// In bytes.
    pub size: usize,
    /// By extension; `application/octet-stream` where that says nothing.
    pub media_type: &'static str,
}

/// What one skill has used of its [`Limits`].
pub(crate) struct Quota {
    limits: Limits,
    files: usize,
    bytes: u64,
}

impl Quota {
    pub(crate) fn new(limits: &Limits) -> Self {
        Self { limits: *limits, files: 0, bytes: 0 }
    }

    /// Admits one more file, before it is read.
    pub(crate) fn admit(&mut self, size: u64) -> Result<()> {
        self.files += 1;
        self.bytes = self.bytes.saturating_add(size);
        if self.files > self.limits.files {
            let message = format!("the skill is over the limit of {} files", self.limits.files);
            return Err(ErrorCode::LimitExceeded.error(message));
        }
        if self.bytes > self.limits.unpacked_bytes {
            return Err(too_large("the skill's size", self.limits.unpacked_bytes));
        }
        Ok(())
    }
}
