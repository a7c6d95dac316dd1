//! `.skillignore` files: gitignore patterns, each for the folder that holds it and all below.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use ignore::gitignore::Gitignore;

use crate::error::{Error, Result};
use crate::skill::{IGNORE_FILE, ignore_rules, ignore_verdict};

/// The files that apply in one folder.
#[derive(Clone)]
pub(super) struct Rules {
    /// Outermost first, each with its folder's path from the root.
    within: Vec<Arc<(PathBuf, Gitignore)>>,
    /// Innermost first, each with the root's path from its folder.
    above: Arc<[(PathBuf, Gitignore)]>,
}

impl Rules {
    /// Those of the folders that hold the root, such as a repository's for its `skills`.
    pub(super) fn above(real_root: &Path) -> Result<Self> {
        let folders = real_root.ancestors().skip(1).filter(|it| it.join(IGNORE_FILE).is_file());
        let above = folders.map(|folder| {
            Ok((real_root.strip_prefix(folder).unwrap_or(real_root).into(), read(folder)?))
        });
        Ok(Self { within: Vec::new(), above: above.collect::<Result<_>>()? })
    }

    /// Adds the file in `folder`, which is a path from `root`.
    pub(super) fn read(&mut self, root: &Path, folder: &Path) -> Result<()> {
        self.within.push(Arc::new((folder.to_owned(), read(&root.join(folder))?)));
        Ok(())
    }

    /// `path` is from the root. Someone named the root, so no rule above it hides it whole.
    pub(super) fn ignore(&self, path: &Path, is_folder: bool) -> bool {
        let within = self.within.iter().rev().map(|layer| (&*layer.0, &layer.1));
        let above = |(root, rules): &(PathBuf, Gitignore)| {
            let parts = path.ancestors().filter(|part| !part.as_os_str().is_empty());
            let mut verdicts =
                parts.map(|part| rules.matched(root.join(part), is_folder || part != path));
            verdicts.find(|verdict| !verdict.is_none()).map(|verdict| verdict.is_ignore())
        };
        let verdict = ignore_verdict(within, path, is_folder);
        verdict.or_else(|| self.above.iter().find_map(above)) == Some(true)
    }
}

fn read(folder: &Path) -> Result<Gitignore> {
    let file = folder.join(IGNORE_FILE);
    let bytes = std::fs::read(&file).map_err(|error| Error::io(&file, error))?;
    ignore_rules(&bytes).map_err(|error| error.at(file.display()))
}
