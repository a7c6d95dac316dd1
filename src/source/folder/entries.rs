//! One folder's entries, as both listing and reading a skill see them.

use std::fs::{self, DirEntry};
use std::io;
use std::path::{Path, PathBuf};

use crate::skill::{IGNORE_FILE, MANIFEST, is_manifest, is_private};

pub(super) struct Entries {
    /// In name order, without the private ones.
    pub children: Vec<(String, DirEntry)>,
    /// Whether there is a `.skillignore`.
    pub has_rules: bool,
}

impl Entries {
    pub(super) fn of(folder: &Path) -> io::Result<Self> {
        let (mut children, mut has_rules) = (Vec::new(), false);
        for entry in fs::read_dir(folder)? {
            let entry = entry?;
            let name = entry.file_name().to_string_lossy().into_owned();
            has_rules |= name == IGNORE_FILE && entry.path().is_file();
            if !is_private(&name) {
                children.push((name, entry));
            }
        }
        children.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        Ok(Self { children, has_rules })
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
pub(super) fn manifest_target(link: &Path, real_root: &Path) -> Result<PathBuf, &'static str> {
    let target = link.canonicalize().map_err(|_| "it is a link to nothing")?;
    let name = target.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let allowed = is_manifest(&name) || (name.ends_with(".md") && target.starts_with(real_root));
    if allowed && target.is_file() {
        Ok(target)
    } else {
        Err("it is a link to something else than a skill")
    }
}
