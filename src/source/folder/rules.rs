//! `.skillignore` files: gitignore patterns, each for the folder that holds it and all below.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use ignore::gitignore::Gitignore;

use crate::error::{Error, Result};
use crate::skill::{IGNORE_FILE, ignore_rules, is_ignored};

/// The files that apply in one folder, outermost first, each with its folder's path from the root.
#[derive(Clone, Default)]
pub(super) struct Rules(Vec<Arc<(PathBuf, Gitignore)>>);

impl Rules {
    /// Adds the file in `folder`, which is a path from `root`.
    pub(super) fn read(&mut self, root: &Path, folder: &Path) -> Result<()> {
        let file = root.join(folder).join(IGNORE_FILE);
        let bytes = std::fs::read(&file).map_err(|error| Error::io(&file, error))?;
        let rules = ignore_rules(&bytes).map_err(|error| error.at(file.display()))?;
        self.0.push(Arc::new((folder.to_owned(), rules)));
        Ok(())
    }

    /// `path` is from the root.
    pub(super) fn ignore(&self, path: &Path, is_folder: bool) -> bool {
        is_ignored(self.0.iter().rev().map(|layer| (&*layer.0, &layer.1)), path, is_folder)
    }
}
