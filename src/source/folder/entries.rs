//! One folder's entries, as both listing and reading a skill see them.

use std::fs::{self, DirEntry};
use std::io;
use std::path::{Path, PathBuf};

use super::{disk, gitignore};
use crate::error::Result;
use crate::skill::{IGNORE_FILE, MANIFEST, is_manifest, is_private};

pub(super) struct Entries {
    /// In name order, without the private ones.
    pub children: Vec<(String, DirEntry)>,
    /// Whether there is a `.skillignore`.
    pub has_rules: bool,
    /// Whether there is a `.gitignore`, or a repository begins here.
    pub has_git_rules: bool,
}

impl Entries {
    pub(super) fn of(folder: &Path) -> io::Result<Self> {
        let (mut children, mut has_rules, mut has_git_rules) = (Vec::new(), false, false);
        for entry in fs::read_dir(folder)? {
            let entry = entry?;
            let name = entry.file_name().to_string_lossy().into_owned();
            // Some file systems give the type only when asked, and may fail then.
            entry
                .file_type()
                .map(drop)
                .or_else(|e| if disk::is_lasting(&e) { Ok(()) } else { Err(e) })?;
            has_rules |= name == IGNORE_FILE;
            has_git_rules |= name == gitignore::FILE || name == ".git";
            if !is_private(&name) {
                children.push((name, entry));
            }
        }
        children.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        Ok(Self { children, has_rules, has_git_rules })
    }

    pub(super) fn has(&self, name: &str) -> bool {
        self.children.binary_search_by(|(child, _)| child.as_str().cmp(name)).is_ok()
    }

    /// Takes out the SKILL.md, or else one in another letter case.
    pub(super) fn take_manifest(&mut self) -> Option<(String, DirEntry)> {
        let children = self.children.iter().enumerate();
        let manifests =
            children.filter(|(_, (name, entry))| is_manifest(name) && !is_folder(entry));
        let (at, _) = manifests.min_by_key(|(_, (name, _))| name != MANIFEST)?;
        Some(self.children.remove(at))
    }
}

/// Links aren't followed.
pub(super) fn is_folder(entry: &DirEntry) -> bool {
    entry.file_type().is_ok_and(|kind| kind.is_dir())
}

/// Where a SKILL.md that is a link leads, if that is another skill's SKILL.md or a Markdown file
/// under `root`. Anything else could put a private file in front of a model.
pub(super) fn manifest_target(
    link: &Path,
    real_root: &Path,
) -> Result<Option<(PathBuf, fs::Metadata)>> {
    let Some(target) = disk::follow(link)? else { return Ok(None) };
    let name = target.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let is_shared = name.ends_with(".md") && target.starts_with(real_root);
    if !is_manifest(&name) && !is_shared {
        return Ok(None);
    }
    Ok(disk::file(&target)?.map(|metadata| (target, metadata)))
}

pub(super) const NOT_A_SKILL: &str = "it is a link to nothing, or to something else than a skill";
