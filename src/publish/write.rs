//! Writing a site so that a server reading the folder never sees an index without its artifacts.

use std::collections::HashSet;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::Site;
use super::history::Prior;
use crate::catalog::index;
use crate::error::{Diagnostic, Error, Result};
use crate::skill::Digest;
use crate::sync::blocking;

impl Site {
    /// Writes `.well-known/agent-skills` under `root`, and deletes the artifacts there that the new
    /// index doesn't name. Gives a warning for each skill that this withdraws releases of.
    pub async fn write(&self, root: impl Into<PathBuf>) -> Result<Vec<Diagnostic>> {
        let (site, root) = (self.clone(), root.into());
        blocking(move || {
            let withdrawn = Prior::read(&root).map(|old| site.withdrawn(&old)).unwrap_or_default();
            let folder = root.join(index::FOLDER);
            site.write_files(&folder).map_err(|error| Error::io(&folder, error))?;
            Ok(withdrawn)
        })
        .await
    }

    fn write_files(&self, folder: &Path) -> io::Result<()> {
        let artifacts = folder.join("artifacts");
        fs::create_dir_all(&artifacts)?;
        let mut names = HashSet::new();
        for packed in self.artifacts() {
            replace(&artifacts, &packed.file_name(), &packed.bytes)?;
            names.insert(packed.file_name());
        }
        replace(folder, "index.json", self.index().as_bytes())?;

        // What was withdrawn may have held something that shouldn't have been published.
        for entry in fs::read_dir(&artifacts)? {
            let name = entry?.file_name().to_string_lossy().into_owned();
            let stem = name.split('.').next().filter(|stem| stem.starts_with("sha256-"));
            if stem.is_some_and(|stem| stem.parse::<Digest>().is_ok()) && !names.contains(&name) {
                fs::remove_file(artifacts.join(name))?;
            }
        }
        Ok(())
    }

    fn withdrawn(&self, old: &Prior) -> Vec<Diagnostic> {
        let warn = |entry: &crate::Entry| {
            let Some(now) = self.skills.get(&entry.name) else {
                let message = format!("`{}` is no longer published", entry.name);
                return Some(Diagnostic::warning("release_withdrawn", message));
            };
            let kept: HashSet<_> = now.releases().filter_map(|r| r.version.as_deref()).collect();
            let versions = entry.releases().filter_map(|release| release.version.as_deref());
            let gone: Vec<_> = versions.filter(|version| !kept.contains(version)).collect();
            let message = format!("`{}` {} is no longer published", entry.name, gone.join(", "));
            (!gone.is_empty()).then(|| Diagnostic::warning("release_withdrawn", message))
        };
        old.inventory.entries.iter().filter_map(warn).collect()
    }
}

/// An unchanged file keeps its time, and so its ETag.
fn replace(folder: &Path, name: &str, bytes: &[u8]) -> io::Result<()> {
    let target = folder.join(name);
    if fs::read(&target).is_ok_and(|old| old == bytes) {
        return Ok(());
    }
    // Made like any other file, since a temporary one would be closed to the web server.
    let mut staged = tempfile::Builder::new().make_in(folder, |path| fs::File::create_new(path))?;
    staged.write_all(bytes)?;
    staged.persist(target).map(drop).map_err(Into::into)
}
