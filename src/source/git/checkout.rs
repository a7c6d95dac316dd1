//! One commit's skills, found as in any folder and packed, so that each release has a digest.

use std::collections::HashMap;
use std::path::Path;

use bytes::Bytes;

use super::command::Scratch;
use crate::catalog::{Entry, Failed, Inventory, Release};
use crate::error::{Diagnostic, Error, ErrorCode, Result};
use crate::skill::{Digest, Limits, too_large};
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
        let removed = blocking({
            let tree = tree.clone();
            move || remove_escaping_links(&tree).map_err(|error| Error::io(&tree, error))
        });
        let mut checkout =
            Self { commit, inventory: Inventory::default(), artifacts: HashMap::new() };
        checkout.inventory.warnings = removed.await?;
        if !root.is_dir() {
            let message = format!("commit {} has no folder `{subfolder}`", checkout.commit);
            return Err(ErrorCode::ConfigurationInvalid.error(message));
        }
        checkout.pack(&Folder::new(root), limits).await?;

        // Diagnostics name files by their place in the repository.
        let shown = format!("{}{}", scratch.path().display(), std::path::MAIN_SEPARATOR);
        let Inventory { warnings, failed, .. } = &mut checkout.inventory;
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
        self.inventory.warnings.extend(warnings);
        let mut bytes = 0;
        for entry in entries {
            let artifact = match folder.fetch(&entry.release, &limits).await {
                Ok(artifact) => artifact,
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
            self.inventory.entries.push(Entry { release, file: None, body: None, ..entry });
        }
        Ok(())
    }
}

/// A folder source follows links to skills, but a repository's must not reach this machine's files.
fn remove_escaping_links(tree: &Path) -> std::io::Result<Vec<Diagnostic>> {
    std::fs::create_dir_all(tree)?;
    let (inside, mut removed) = (tree.canonicalize()?, Vec::new());
    let mut walk = ignore::WalkBuilder::new(tree);
    let entries = walk.standard_filters(false).sort_by_file_name(Ord::cmp).build().flatten();
    for link in entries.filter(ignore::DirEntry::path_is_symlink) {
        if !link.path().canonicalize().is_ok_and(|target| target.starts_with(&inside)) {
            let why = "not served: it is a link to nothing in the repository";
            removed.push(Diagnostic::warning("file_omitted", why).in_file(link.path().display()));
            std::fs::remove_file(link.path())?;
        }
    }
    Ok(removed)
}
