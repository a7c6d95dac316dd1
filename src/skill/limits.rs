//! Caps on what one skill or catalog may cost, set well above real ones.

use std::fmt;

use bytesize::ByteSize;

use crate::error::{Error, ErrorCode};

/// Input past one of these is refused with `limit_exceeded` while it is being read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Limits {
    /// One download. 64 MiB by default.
    pub artifact_bytes: u64,
    /// One skill's files together. 128 MiB by default.
    pub unpacked_bytes: u64,
    /// The number of files in one skill. 10,000 by default.
    pub files: usize,
    /// One source's index. 128 MiB by default.
    pub catalog_bytes: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            artifact_bytes: 64 << 20,
            unpacked_bytes: 128 << 20,
            files: 10_000,
            catalog_bytes: 128 << 20,
        }
    }
}

pub(crate) fn too_large(what: impl fmt::Display, limit: u64) -> Error {
    ErrorCode::LimitExceeded.error(format_args!("{what} is over the limit of {}", ByteSize(limit)))
}
