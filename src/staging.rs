//! Writing to a folder that other processes write to as well, and may have been killed in.

use std::fs::{self, File};
use std::io;
use std::path::Path;

use crate::error::if_present;

/// Waits for the other writers of `folder`, and keeps them waiting until the file is dropped or
/// the process ends. It adds nothing to the folder.
pub(crate) fn take_turn(folder: &Path) -> io::Result<File> {
    let lock = if cfg!(unix) {
        File::open(folder)?
    } else {
        // Only Unix can lock a folder itself.
        let name = crc32fast::hash(folder.canonicalize()?.as_os_str().as_encoded_bytes());
        let path = std::env::temp_dir().join(format!("skillbelt-{name:08x}.lock"));
        File::options().read(true).append(true).create(true).open(path)?
    };
    lock.lock()?;
    Ok(lock)
}

/// Deletes what `tempfile` named with `prefix` in `folder`. To the writer whose
/// [turn](take_turn) it is, those are a killed one's.
pub(crate) fn remove_leftovers(folder: &Path, prefix: &str) -> io::Result<()> {
    let is_random = |rest: &str| rest.len() == 6 && rest.bytes().all(|b| b.is_ascii_alphanumeric());
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        if entry.file_name().to_string_lossy().strip_prefix(prefix).is_some_and(is_random) {
            if_present(match entry.file_type()?.is_dir() {
                true => fs::remove_dir_all(entry.path()),
                false => fs::remove_file(entry.path()),
            })?;
        }
    }
    Ok(())
}
