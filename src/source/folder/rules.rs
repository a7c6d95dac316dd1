//! `.skillignore` files: gitignore patterns, each for the folder that holds it and all below.

use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use ignore::gitignore::Gitignore;

use super::disk;
use crate::error::{Error, ErrorCode, Result};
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
    /// Those of the folders that hold the root, up to its repository's. If the root is reached
    /// through a link, that is on both sides of the link.
    pub(super) fn above(root: &Path, real_root: &Path) -> Result<Self> {
        let goes_up = |path: &PathBuf| path.components().any(|part| part == Component::ParentDir);
        let typed = std::path::absolute(root).ok().filter(|it| it != real_root && !goes_up(it));
        let mut above = Vec::new();
        for root in typed.as_deref().into_iter().chain([real_root]) {
            let below_top = root.ancestors().take_while(|folder| !folder.join(".git").exists());
            for folder in below_top.filter_map(Path::parent) {
                if let Some(rules) = read(folder)? {
                    above.push((root.strip_prefix(folder).unwrap_or(root).into(), rules));
                }
            }
        }
        Ok(Self { within: Vec::new(), above: above.into() })
    }

    /// Adds the file in `folder`, which is a path from `root`.
    pub(super) fn read(&mut self, root: &Path, folder: &Path) -> Result<()> {
        let rules = read(&root.join(folder))?;
        self.within.extend(rules.map(|rules| Arc::new((folder.to_owned(), rules))));
        Ok(())
    }

    /// These, with the files on the way from the root to `path` in place of those below the root.
    pub(super) fn down_to(&self, root: &Path, path: &Path) -> Result<Self> {
        let mut rules = Self { within: Vec::new(), above: self.above.clone() };
        for folder in Vec::from_iter(path.ancestors().skip(1)).into_iter().rev() {
            rules.read(root, folder)?;
        }
        Ok(rules)
    }

    /// Whether any `!` rule could bring back something from a folder that git ignores.
    pub(super) fn has_exceptions(&self) -> bool {
        let mut all =
            self.within.iter().map(|layer| &layer.1).chain(self.above.iter().map(|layer| &layer.1));
        all.any(|rules| rules.num_whitelists() > 0)
    }

    /// Whether a `!` rule matches `file` itself.
    pub(super) fn brings_back(&self, file: &Path) -> bool {
        let within = self
            .within
            .iter()
            .filter_map(|layer| Some(layer.1.matched(file.strip_prefix(&layer.0).ok()?, false)));
        let above = self.above.iter().map(|(root, rules)| rules.matched(root.join(file), false));
        within.chain(above).any(|verdict| verdict.is_whitelist())
    }

    pub(super) fn ignore(&self, path: &Path, is_folder: bool) -> bool {
        self.verdict(path, is_folder) == Some(true)
    }

    /// Whether `path`, from the root, is ignored or brought back. Someone named the root, so no rule
    /// above it hides it whole.
    pub(super) fn verdict(&self, path: &Path, is_folder: bool) -> Option<bool> {
        let within = self.within.iter().rev().map(|layer| (&*layer.0, &layer.1));
        let above = |(root, rules): &(PathBuf, Gitignore)| {
            let parts = path.ancestors().filter(|part| !part.as_os_str().is_empty());
            let mut verdicts =
                parts.map(|part| rules.matched(root.join(part), is_folder || part != path));
            verdicts.find(|verdict| !verdict.is_none()).map(|verdict| verdict.is_ignore())
        };
        let verdict = ignore_verdict(within, path, is_folder);
        verdict.or_else(|| self.above.iter().find_map(above))
    }
}

fn read(folder: &Path) -> Result<Option<Gitignore>> {
    let file = folder.join(IGNORE_FILE);
    if disk::file(&file)?.is_none() {
        return Ok(None);
    }
    let bytes = std::fs::read(&file).map_err(|error| match disk::is_lasting(&error) {
        true => ErrorCode::ConfigurationInvalid.error(error).at(file.display()),
        false => Error::io(&file, error),
    })?;
    ignore_rules(&bytes).map(Some).map_err(|error| error.at(file.display()))
}
