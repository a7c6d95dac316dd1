//! Reading files and following links so that a passing fault, such as running out of descriptors,
//! is never taken for a file that isn't there.

use std::fs;
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};

use super::watch;
use crate::error::{Error, Result};

/// Whether an error is about the file itself, and so says nothing of the others.
pub(super) fn is_lasting(error: &io::Error) -> bool {
    const ELOOP: i32 = if cfg!(target_os = "linux") { 40 } else { 62 };
    is_absent(error)
        || matches!(error.kind(), ErrorKind::PermissionDenied | ErrorKind::InvalidFilename)
        || error.raw_os_error() == Some(ELOOP)
}

fn is_absent(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory)
}

/// Gives `None` where the fault is the file's own.
pub(super) fn reachable<T>(path: &Path, outcome: io::Result<T>) -> Result<Option<T>> {
    match outcome {
        Ok(value) => Ok(Some(value)),
        Err(error) if is_lasting(&error) => Ok(None),
        Err(error) => Err(Error::io(path, error)),
    }
}

/// Where `path` leads, if anywhere.
pub(in crate::source) fn follow(path: &Path) -> Result<Option<PathBuf>> {
    watch::path(path);
    reachable(path, path.canonicalize())
}

/// The metadata of a regular file at `path`, if there is one.
pub(super) fn file(path: &Path) -> Result<Option<fs::Metadata>> {
    watch::path(path);
    Ok(reachable(path, fs::metadata(path))?.filter(fs::Metadata::is_file))
}

/// Up to `limit` bytes of a file.
pub(super) fn read(path: &Path, limit: u64) -> io::Result<Vec<u8>> {
    // With room for most files, it takes one read and not ten.
    let mut bytes = Vec::with_capacity(32 << 10);
    fs::File::open(path)?.take(limit).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// A file of settings, if there is one that can be read.
pub(super) fn settings(path: &Path) -> Result<Option<Vec<u8>>> {
    match file(path)? {
        Some(_) => reachable(path, read(path, 4 << 20)),
        None => Ok(None),
    }
}
