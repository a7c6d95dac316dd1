//! Writing a site so that a server reading the folder never sees an index without its artifacts.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::Site;
use super::history::Base;
use super::prior::Prior;
use super::search::SearchPack;
use crate::catalog::index;
use crate::error::{Diagnostic, Error, Result};
use crate::skill::Digest;
use crate::staging::remove_leftovers;
use crate::sync::blocking;

const STAGED: &str = ".tmp";

impl Site {
    /// Writes `.well-known/agent-skills` under `root`, and deletes the artifacts there that the new
    /// index doesn't name. Gives a warning for each skill that this withdraws releases of.
    ///
    /// It keeps the releases of the site that is there, unless it is [`after`](Self::after) another
    /// or [`fresh`](Self::fresh). Writers of one folder take turns.
    pub async fn write(&self, root: impl Into<PathBuf>) -> Result<Vec<Diagnostic>> {
        let (mut site, root) = (self.clone(), root.into());
        blocking(move || {
            let folder = root.join(index::FOLDER);
            fs::create_dir_all(&folder).map_err(|error| Error::io(&folder, error))?;
            let _turn = Prior::take_turn(&root)?;
            let mut warnings = Vec::new();
            match Prior::read(&root) {
                Ok(old) => {
                    let known = site.warnings.len();
                    site = site.over(&old)?;
                    let new = site.warnings.iter().skip(known);
                    warnings.extend(new.cloned().chain(site.withdrawn(&old)));
                }
                Err(error)
                    if matches!(site.base, Base::Replaced) && Prior::index_file(&root).exists() =>
                {
                    return Err(error);
                }
                Err(_) => {}
            }
            let packs = site.search_packs(&[])?;
            site.write_files(&folder, &packs).map_err(|error| Error::io(&folder, error))?;
            warnings.extend(keep_from_jekyll(&root).map_err(|error| Error::io(&root, error))?);
            Ok(warnings)
        })
        .await
    }

    fn write_files(&self, folder: &Path, packs: &[SearchPack]) -> io::Result<()> {
        let artifacts = self.artifacts().map(|packed| (packed.file_name(), &packed.bytes));
        let search = packs.iter().map(|pack| (pack.file_name(), &pack.bytes));
        let subfolders: [(_, HashMap<_, _>); 2] = [
            (folder.join("artifacts"), artifacts.collect()),
            (folder.join(index::PACKS), search.collect()),
        ];
        remove_leftovers(folder, STAGED)?;
        for (subfolder, files) in &subfolders {
            fs::create_dir_all(subfolder)?;
            remove_leftovers(subfolder, STAGED)?;
            files.iter().try_for_each(|(name, bytes)| replace(subfolder, name, bytes))?;
        }
        replace(folder, "index.json", self.index(packs).as_bytes())?;

        // What was withdrawn may have held something that shouldn't have been published.
        for (subfolder, files) in &subfolders {
            for entry in fs::read_dir(subfolder)? {
                let name = entry?.file_name().to_string_lossy().into_owned();
                let stem = name.split('.').next().filter(|stem| stem.starts_with("sha256-"));
                let is_ours = stem.is_some_and(|stem| stem.parse::<Digest>().is_ok());
                if is_ours && !files.contains_key(&name) {
                    fs::remove_file(subfolder.join(name))?;
                }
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

/// GitHub Pages runs Jekyll on a branch without `.nojekyll`, and Jekyll drops `.well-known`. A site
/// that has pages for Jekyll needs it to run, so that one gets a warning instead.
fn keep_from_jekyll(root: &Path) -> io::Result<Option<Diagnostic>> {
    let marker = root.join(".nojekyll");
    if marker.exists() {
        return Ok(None);
    }
    if ["_config.yml", "index.md"].iter().any(|name| root.join(name).exists()) {
        let message = "this looks like a Jekyll site, so GitHub Pages won't serve the skills; \
                       add `.nojekyll`, or build into Jekyll's output";
        return Ok(Some(Diagnostic::warning("jekyll_site", message).in_file(root.display())));
    }
    fs::write(marker, "").map(|()| None)
}

/// An unchanged file keeps its time, and so its ETag.
fn replace(folder: &Path, name: &str, bytes: &[u8]) -> io::Result<()> {
    let target = folder.join(name);
    if fs::read(&target).is_ok_and(|old| old == bytes) {
        return Ok(());
    }
    // Made like any other file, since a temporary one would be closed to the web server.
    let mut staged = tempfile::Builder::new()
        .prefix(STAGED)
        .make_in(folder, |path| fs::File::create_new(path))?;
    staged.write_all(bytes)?;
    staged.persist(target).map(drop).map_err(Into::into)
}
