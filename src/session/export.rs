//! Writing a skill's files to a folder: staged first, then renamed, and never over other data.
//! Whatever a killed export leaves is no skill, and the next one clears it away.

use std::fs::{self, Metadata, OpenOptions};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use crate::error::{Error, Result};
use crate::skill::{File, Files, MANIFEST};
use crate::staging::{remove_leftovers, take_turn};

/// A private name, so no folder source looks inside.
const STAGED: &str = "..export-";

pub(super) fn write(files: &Files, folder: &Path) -> Result<()> {
    let written = if folder.is_dir() { fill(files, folder) } else { create(files, folder) };
    // An earlier export, or another session's just now, may have written the same skill.
    let is_same = || holds(files, folder) && holds_at_most(files.len(), folder);
    match written {
        Err(error) if !is_same() => Err(Error::io(folder, error)),
        _ => Ok(()),
    }
}

/// Like [`write`], but a copy that somebody has changed is first moved aside. Files that were
/// added, as by the skill's own scripts, may stay.
pub(super) fn replace(files: &Files, folder: &Path) -> Result<()> {
    if fs::symlink_metadata(folder).is_ok() {
        if holds(files, folder) {
            return Ok(());
        }
        parent(folder)
            .and_then(|parent| tempfile::Builder::new().prefix("changed-").tempdir_in(parent))
            .and_then(|aside| fs::rename(folder, aside.keep().join("skill")))
            .map_err(|error| Error::io(folder, error))?;
    }
    write(files, folder)
}

fn create(files: &Files, folder: &Path) -> io::Result<()> {
    let parent = parent(folder)?;
    let _turn = take_turn(&parent)?;
    remove_leftovers(&parent, STAGED)?;
    let staging = tempfile::Builder::new().prefix(STAGED).tempdir_in(parent)?;
    let staged = staging.path().join("skill");
    stage(files, &staged)?;
    fs::rename(staged, folder)
}

/// A folder that exists may be a mount point or somebody's working directory, so it isn't
/// replaced. SKILL.md comes last, since that is what makes it a skill.
fn fill(files: &Files, folder: &Path) -> io::Result<()> {
    let _turn = take_turn(folder)?;
    remove_leftovers(folder, STAGED)?;
    // A killed export may have moved in some of the skill's files and folders, each of them whole.
    let (there, missing): (Files, Files) = files.clone().into_iter().partition(|(path, _)| {
        let top = path.as_str().split('/').next().unwrap_or_default();
        fs::symlink_metadata(folder.join(top)).is_ok()
    });
    if !holds(&there, folder) || !holds_at_most(there.len(), folder) {
        return Err(io::Error::other("the folder holds other files; name an empty or new one"));
    }
    let staged = tempfile::Builder::new().prefix(STAGED).tempdir_in(folder)?;
    stage(&missing, staged.path())?;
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

fn holds_at_most(count: usize, folder: &Path) -> bool {
    let found = ignore::WalkBuilder::new(folder).standard_filters(false).build().flatten();
    let mut found = found.filter(|entry| entry.file_type().is_some_and(|kind| !kind.is_dir()));
    found.nth(count).is_none()
}

fn resembles(found: &Metadata, file: &File) -> bool {
    #[cfg(unix)]
    if file.executable && std::os::unix::fs::MetadataExt::mode(found) & 0o100 == 0 {
        return false;
    }
    found.is_file() && found.len() == file.bytes.len() as u64
}

/// The folder that holds `folder`, which is created if need be.
fn parent(folder: &Path) -> io::Result<PathBuf> {
    let mut parent = std::path::absolute(folder)?;
    parent.pop();
    fs::create_dir_all(&parent)?;
    Ok(parent)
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
