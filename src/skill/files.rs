//! A skill's files in memory, and the quota that bounds them while they are read.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use serde::Serialize;

use super::{Limits, ResourcePath, too_large, visible};
use crate::error::{Diagnostic, ErrorCode, Result};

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
    /// `None` where it would be the same as `text`.
    shown: OnceLock<Option<Arc<str>>>,
}

impl File {
    pub(crate) fn new(bytes: impl Into<Bytes>, executable: bool) -> Self {
        Self { bytes: bytes.into(), executable, text: OnceLock::new(), shown: OnceLock::new() }
    }

    /// The file's text, or `None` if it is binary. It is decoded once, however many pages are read.
    pub(crate) fn text(&self) -> Option<&str> {
        self.text.get_or_init(|| decode(&self.bytes).map(Arc::from)).as_deref()
    }

    /// Its text for a model, which is without what a person wouldn't see.
    pub(crate) fn shown(&self) -> Option<&str> {
        let text = self.text()?;
        let cleaned = || match visible(text) {
            Cow::Borrowed(_) => None,
            Cow::Owned(cleaned) => Some(cleaned.into()),
        };
        Some(self.shown.get_or_init(cleaned).as_deref().unwrap_or(text))
    }

    /// Its exact bytes, unless it is text that has invisible characters.
    #[cfg(feature = "mcp")]
    pub(crate) fn shown_bytes(&self) -> Bytes {
        match self.shown() {
            Some(shown) if Some(shown) != self.text() => shown.to_owned().into(),
            _ => self.bytes.clone(),
        }
    }

    /// Why a model wouldn't get from it what its author sees.
    pub(super) fn finding(&self, path: &ResourcePath) -> Option<Diagnostic> {
        let finding = match self.text() {
            Some(text) if text.starts_with(LFS_POINTER) => {
                Diagnostic::warning("lfs_pointer", IN_LFS)
            }
            Some(text) => super::visible::finding(text)?,
            None if path.promises_text() => {
                Diagnostic::warning("file_not_text", "a model can't read it; save it as UTF-8 text")
            }
            None => return None,
        };
        Some(finding.in_file(path))
    }
}

pub(super) const LFS_POINTER: &str = "version https://git-lfs.github.com/spec/";
pub(super) const IN_LFS: &str = "it is a pointer into Git LFS, not the file's content";

/// UTF-8, or UTF-16 with a byte-order mark. A stray NUL, or padding with them, leaves it text.
pub(super) fn decode(bytes: &[u8]) -> Option<Cow<'_, str>> {
    let (encoding, mark) = encoding_rs::Encoding::for_bom(bytes).unwrap_or((encoding_rs::UTF_8, 0));
    let text = encoding.decode_without_bom_handling_and_without_replacement(&bytes[mark..])?;
    let unpadded = text.trim_end_matches('\0');
    let zeros = memchr::memchr_iter(0, unpadded.as_bytes()).count();
    let is_binary = zeros * 16 > unpadded.len() || (unpadded.is_empty() && !text.is_empty());
    if is_binary { None } else { Some(text) }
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
