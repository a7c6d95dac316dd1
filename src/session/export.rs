//! Writing a skill's files to a folder: staged first, then renamed, and never over other data.

use std::fs::{self, Metadata, OpenOptions};
use std::io::{self, Write};
use std::path::Path;

use tempfile::TempDir;

use crate::error::{Error, ErrorCode, Result};
use crate::skill::{File, Files, MANIFEST};

pub(super) fn write(files: &Files, folder: &Path) -> Result<()> {
    let written = match fs::read_dir(folder).map(|mut entries| entries.next().is_none()) {
        Ok(true) => fill(files, folder).map_err(|error| Error::io(folder, error)),
        Ok(false) => Err(ErrorCode::Io
            .error("the folder holds other files; name an empty or new one")
            .at(folder.display())),
        Err(_) => create(files, folder).map_err(|error| Error::io(folder, error)),
    };
    // An earlier export, or another session's just now, may have written the same skill.
    let is_same = || holds(files, folder) && holds_no_more(files, folder);
    written.or_else(|error| if is_same() { Ok(()) } else { Err(error) })
}

/// Like [`write`], but a copy that somebody has changed is first moved aside. Files that were
/// added, as by the skill's own scripts, may stay.
pub(super) fn replace(files: &Files, folder: &Path) -> Result<()> {
    if fs::symlink_metadata(folder).is_ok() {
        if holds(files, folder) {
            return Ok(());
        }
        sibling(folder, "changed-")
            .and_then(|aside| fs::rename(folder, aside.keep().join("skill")))
            .map_err(|error| Error::io(folder, error))?;
    }
    write(files, folder)
}

fn create(files: &Files, folder: &Path) -> io::Result<()> {
    let staging = sibling(folder, ".export-")?;
    let staged = staging.path().join("skill");
    stage(files, &staged)?;
    fs::rename(staged, folder)
}

/// A folder that exists may be a mount point or somebody's working directory, so it isn't
/// replaced. SKILL.md comes last, since that is what makes it a skill.
fn fill(files: &Files, folder: &Path) -> io::Result<()> {
    let staged = tempfile::Builder::new().prefix(".export-").tempdir_in(folder)?;
    stage(files, staged.path())?;
    let mut entries = fs::read_dir(&staged)?.collect::<io::Result<Vec<_>>>()?;
    entries.sort_by_key(|entry| entry.file_name() == MANIFEST);
    entries.iter().try_for_each(|entry| fs::rename(entry.path(), folder.join(entry.file_name())))
}

fn holds(files: &Files, folder: &Path) -> bool {
    files.iter().all(|(path, file)| {
        let path = folder.join(path.as_str());
        fs::symlink_metadata(&path).is_ok_and(|found| resembles(&found, file))
            && fs::read(path).is_ok_and(|bytes| bytes == file.bytes)
    })
}

fn holds_no_more(files: &Files, folder: &Path) -> bool {
    let found = ignore::WalkBuilder::new(folder).standard_filters(false).build().flatten();
    let mut found = found.filter(|entry| entry.file_type().is_some_and(|kind| !kind.is_dir()));
    found.nth(files.len()).is_none()
}

fn resembles(found: &Metadata, file: &File) -> bool {
    #[cfg(unix)]
    if file.executable && std::os::unix::fs::MetadataExt::mode(found) & 0o100 == 0 {
        return false;
    }
    found.is_file() && found.len() == file.bytes.len() as u64
}

fn sibling(folder: &Path, prefix: &str) -> io::Result<TempDir> {
    let folder = std::path::absolute(folder)?;
    let parent = folder.parent().unwrap_or(&folder);
    fs::create_dir_all(parent)?;
    tempfile::Builder::new().prefix(prefix).tempdir_in(parent)
}

fn stage(files: &Files, folder: &Path) -> io::Result<()> {
    for (path, file) in files {
        let path = folder.join(path.as_str());
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        let mut options = OpenOptions::new();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(
            &mut options,
            if file.executable { 0o777 } else { 0o666 },
        );
        options.write(true).create_new(true).open(path)?.write_all(&file.bytes)?;
    }
    Ok(())
}
