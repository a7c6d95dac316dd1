//! One commit's skills, found as in any folder and packed, so that each release has a digest.

use std::collections::HashMap;
use std::path::Path;

use bytes::Bytes;

use super::command::Scratch;
use crate::catalog::{Entry, Failed, Inventory, Profiles, Release};
use crate::error::{Diagnostic, Error, ErrorCode, Result};
use crate::skill::{Digest, Limits, too_large};
use crate::source::folder::disk;
use crate::source::{Folder, Query, Source};
use crate::sync::blocking;

/// All of a commit's skills together, which are held in memory.
const MAX_BYTES: u64 = 1 << 30;

pub(super) struct Checkout {
    pub commit: String,
    pub inventory: Inventory,
    pub artifacts: HashMap<Digest, Bytes>,
}

impl Checkout {
    /// Fetches `wanted`, a ref or a commit, without history. The tree is put in a folder called
    /// `name`, which a repository that is itself one skill may need as that skill's name.
    pub(super) async fn fetch(
        scratch: Scratch<'_>,
        wanted: &str,
        (name, subfolder): (&str, &str),
        limits: Limits,
    ) -> Result<Self> {
        scratch.git(&["fetch", "--quiet", "--depth=1", "--no-tags", "origin", wanted]).await?;
        let commit = scratch.git(&["rev-parse", "FETCH_HEAD^{commit}"]).await?.trim().to_owned();
        let prefix = format!("--prefix={name}/");
        scratch.git(&["--work-tree=.", "read-tree", "-u", &prefix, &commit]).await?;

        let tree = scratch.path().join(name);
        let root = tree.join(subfolder);
        blocking(move || break_escaping_links(&tree)).await?;
        let mut checkout =
            Self { commit, inventory: Inventory::default(), artifacts: HashMap::new() };
        if !root.is_dir() {
            let message = format!("commit {} has no folder `{subfolder}`", checkout.commit);
            return Err(ErrorCode::ConfigurationInvalid.error(message));
        }
        checkout.pack(&Folder::of_commit(root), limits).await?;

        // Diagnostics name files by their place in the repository.
        let shown = format!("{}{}", scratch.path().display(), std::path::MAIN_SEPARATOR);
        let Inventory { entries, warnings, failed, .. } = &mut checkout.inventory;
        for file in entries.iter_mut().filter_map(|entry| entry.file.as_mut()) {
            *file = file.replace(&shown, "");
        }
        for warning in warnings.iter_mut().chain(failed.iter_mut().map(|failed| &mut failed.why)) {
            warning.file = warning.file.take().map(|file| file.replace(&shown, ""));
            warning.message = warning.message.replace(&shown, "");
        }
        let folder = scratch.into_folder();
        blocking(move || Ok(folder.close().is_ok())).await.map(|_| checkout)
    }

    async fn pack(&mut self, folder: &Folder, limits: Limits) -> Result<()> {
        let found = folder.list(Query { limits, ..Query::default() }).await?.inventory;
        let Inventory { entries, warnings, failed, .. } = found.unwrap_or_default();
        self.inventory.failed = failed;
        self.inventory.profiles = Profiles::InArtifacts;
        self.inventory.warnings.extend(warnings);
        let mut bytes = 0;
        for entry in entries {
            let artifact = match folder.fetch(&entry.release, &limits).await {
                Ok(artifact) => artifact,
                // The catalog is kept for as long as the commit is, so it must be whole.
                Err(error) if error.code() == ErrorCode::Io => return Err(error),
                Err(error) => {
                    let why = Diagnostic { file: entry.file, ..error.into() };
                    self.inventory.warnings.push(why.clone());
                    if self.inventory.entries.iter().all(|earlier| earlier.name != entry.name) {
                        self.inventory.failed.push(Failed { name: entry.name, why });
                    }
                    continue;
                }
            };
            let manifest = Path::new(entry.file.as_deref().unwrap_or_default());
            self.inventory.warnings.extend(artifact.warnings.into_iter().map(|warning| {
                let file = manifest.with_file_name(warning.file.as_deref().unwrap_or_default());
                warning.in_file(file.display())
            }));
            bytes += artifact.bytes.len() as u64;
            if bytes > MAX_BYTES {
                return Err(too_large("the size of its skills", MAX_BYTES));
            }
            let packed = artifact.bytes.clone();
            let digest = blocking(move || Ok(Digest::of(packed))).await?;
            self.artifacts.insert(digest, artifact.bytes);

            let location = format!("{}\n{}", entry.release.location, self.commit);
            let release = Release { digest: Some(digest), location, ..entry.release };
            // A catalog out of the cache has no bodies, and must rank and plan like this one.
            self.inventory.entries.push(Entry { release, is_on_disk: false, body: None, ..entry });
        }
        Ok(())
    }
}

/// A folder source follows links to skills, but a repository's must not reach this machine's files.
/// Such a link is made to lead nowhere, and is then reported as in any folder.
fn break_escaping_links(tree: &Path) -> Result<()> {
    let failed = |error| Error::io(tree, error);
    std::fs::create_dir_all(tree).map_err(failed)?;
    let inside = tree.canonicalize().map_err(failed)?;
    for entry in ignore::WalkBuilder::new(tree).standard_filters(false).build() {
        let entry = entry.map_err(|error| ErrorCode::Io.error(error))?;
        let link = entry.path();
        if entry.path_is_symlink() && !disk::follow(link)?.is_some_and(|to| to.starts_with(&inside))
        {
            std::fs::remove_file(link).map_err(failed)?;
            #[cfg(unix)]
            std::os::unix::fs::symlink(entry.file_name(), link).map_err(failed)?;
        }
    }
    Ok(())
}
