//! Writing a skill's files to a folder: staged beside it, then renamed, and never over other data.

use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::path::Path;

use tempfile::TempDir;

use crate::error::{Error, ErrorCode, Result};
use crate::skill::Files;

pub(super) fn write(files: &Files, folder: &Path) -> Result<()> {
    if holds(files, folder) {
        return Ok(());
    }
    if fs::read_dir(folder).is_ok_and(|mut entries| entries.next().is_some()) {
        let message = "the folder holds other files; name an empty or new one";
        return Err(ErrorCode::Io.error(message).at(folder.display()));
    }
    let published = stage(files, folder).and_then(|staged| {
        // Windows doesn't rename over an empty folder.
        fs::remove_dir(folder).ok();
        fs::rename(staged.path().join("skill"), folder)
    });
    // Another session may have exported the same skill meanwhile.
    published
        .or_else(|error| if holds(files, folder) { Ok(()) } else { Err(Error::io(folder, error)) })
}

/// Like [`write`], but a copy that somebody has changed is first moved aside.
pub(super) fn replace(files: &Files, folder: &Path) -> Result<()> {
    if fs::symlink_metadata(folder).is_ok() && !holds(files, folder) {
        sibling(folder, "changed-")
            .and_then(|aside| fs::rename(folder, aside.keep().join("skill")))
            .map_err(|error| Error::io(folder, error))?;
    }
    write(files, folder)
}

fn holds(files: &Files, folder: &Path) -> bool {
    files.iter().all(|(path, file)| {
        let path = folder.join(path.as_str());
        let size = file.bytes.len() as u64;
        fs::symlink_metadata(&path).is_ok_and(|found| found.is_file() && found.len() == size)
            && fs::read(path).is_ok_and(|bytes| bytes == file.bytes)
    })
}

fn sibling(folder: &Path, prefix: &str) -> io::Result<TempDir> {
    let folder = std::path::absolute(folder)?;
    let parent = folder.parent().unwrap_or(&folder);
    fs::create_dir_all(parent)?;
    tempfile::Builder::new().prefix(prefix).tempdir_in(parent)
}

fn stage(files: &Files, folder: &Path) -> io::Result<TempDir> {
    let staged = sibling(folder, ".export-")?;
    for (path, file) in files {
        let path = staged.path().join("skill").join(path.as_str());
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        let mut options = OpenOptions::new();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(
            &mut options,
            if file.executable { 0o777 } else { 0o666 },
        );
        options.write(true).create_new(true).open(path)?.write_all(&file.bytes)?;
    }
    Ok(staged)
}
