//! Skills in a local folder, seen afresh by every session at the cost of a `stat` per file.

mod contents;
mod discover;
mod entries;
mod failed;
mod rules;
mod stamp;

use std::collections::HashMap;
use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use contents::Contents;
use discover::Found;
use stamp::Stamp;

use super::{Artifact, Listing, Query, Source, describe};
use crate::catalog::{Entry, Inventory, Release};
use crate::error::{Diagnostic, Error, ErrorCode, Result};
use crate::skill::{Digest, Limits, Manifest, SkillName, archive, is_manifest};
use crate::sync::{blocking, lock};

/// A folder that holds skills at any depth down to 16, or that is one skill itself.
///
/// Links to skills are followed. A link inside a skill is served only if it stays inside.
#[derive(Clone, Debug)]
pub struct Folder {
    root: Arc<Path>,
    optional: bool,
    last: Arc<Mutex<Scan>>,
}

/// The outcome of the latest listing.
#[derive(Debug, Default)]
struct Scan {
    revision: u64,
    skills: HashMap<String, Parsed>,
    warnings: Vec<Diagnostic>,
}

#[derive(Debug)]
struct Parsed {
    stamp: Option<Stamp>,
    /// `None` if the skill can't be loaded.
    entry: Option<Entry>,
    warnings: Vec<Diagnostic>,
}

impl Folder {
    /// The path of a SKILL.md stands for its folder. Nothing is read until a session opens.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        let mut path: PathBuf = path.into();
        if path.file_name().is_some_and(|name| is_manifest(&name.to_string_lossy())) {
            path.pop();
        }
        let root = if path.as_os_str().is_empty() { Path::new(".") } else { &path };
        Self { root: root.into(), optional: false, last: Arc::default() }
    }

    /// Treats a folder that doesn't exist as empty, instead of as a mistake.
    pub fn optional(self) -> Self {
        Self { optional: true, ..self }
    }

    fn scan(&self, known: Option<&str>) -> Result<Listing> {
        let mut last = lock(&self.last);
        let (found, warnings) = match discover::skills(&self.root) {
            Err(_) if self.optional && !self.root.exists() => Default::default(),
            outcome => outcome?,
        };

        let mut changed = found.len() != last.skills.len() || warnings != last.warnings;
        let mut skills = HashMap::with_capacity(found.len());
        for skill in &found {
            let parsed = match last.skills.remove(&skill.location) {
                Some(old) if old.stamp.is_some() && old.stamp == skill.stamp => old,
                old => {
                    let new = self.parse(skill);
                    changed |=
                        old.is_none_or(|o| o.entry != new.entry || o.warnings != new.warnings);
                    new
                }
            };
            skills.insert(skill.location.clone(), parsed);
        }
        *last = Scan { revision: last.revision + u64::from(changed), skills, warnings };

        let revision = last.revision.to_string();
        if known == Some(&revision) {
            return Ok(Listing::unchanged(revision));
        }
        let parsed = || found.iter().filter_map(|skill| last.skills.get(&skill.location));
        let mut entries: Vec<_> = parsed().filter_map(|skill| skill.entry.clone()).collect();
        entries.sort_by_cached_key(|entry| precedence(&entry.name, &entry.release.location));
        let warnings = last.warnings.iter().chain(parsed().flat_map(|skill| &skill.warnings));
        let warnings: Vec<_> = warnings.cloned().collect();
        let failed = failed::among(&warnings, &entries, &self.root);
        let inventory = Inventory { entries, warnings, failed, ..Inventory::default() };
        Ok(Listing { inventory: Some(inventory), ..Listing::unchanged(revision) })
    }

    fn parse(&self, skill: &Found) -> Parsed {
        let file = skill.shown.display().to_string();
        let outcome = (|| {
            let mut bytes = Vec::with_capacity(skill.size.min(Manifest::MAX_BYTES) as usize + 1);
            fs::File::open(&skill.shown)
                .and_then(|file| file.take(Manifest::MAX_BYTES + 1).read_to_end(&mut bytes))
                .map_err(|error| ErrorCode::Io.error(error))?;
            let (entry, warnings) = describe(&bytes, &skill.location, Some(&skill.folder))?;
            Ok((Some(Entry { file: Some(file.clone()), ..entry }), warnings))
        })();
        let (entry, mut warnings) = outcome.unwrap_or_else(|problem| (None, vec![problem]));
        if !skill.shown.ends_with(crate::skill::MANIFEST) {
            warnings
                .push(Diagnostic::warning("manifest_case", "the file should be named SKILL.md"));
        }
        // A failure to read may pass without the file changing.
        let was_read = warnings.iter().all(|warning| warning.code != ErrorCode::Io.as_str());
        let warnings = warnings.into_iter().map(|warning| warning.in_file(&file)).collect();
        Parsed { stamp: skill.stamp.filter(|_| was_read), entry, warnings }
    }

    /// Runs `read` on the list of a skill's files, off the async threads.
    async fn with_contents<T: Send + 'static>(
        &self,
        release: &Release,
        limits: &Limits,
        read: fn(Contents) -> Result<T>,
    ) -> Result<T> {
        let (root, location, limits) = (self.root.clone(), release.location.clone(), *limits);
        blocking(move || read(Contents::walk(&root, &location, &limits)?)).await
    }
}

/// Among namesakes, the original beats the copies that repositories keep for other tools, in other
/// languages and as templates.
fn precedence(name: &SkillName, location: &str) -> (bool, bool, usize) {
    let mut parts = location.split('/');
    let depth = parts.clone().count();
    let in_dot_folder = parts.clone().any(|part| part.starts_with('.') && part != ".");
    (in_dot_folder, parts.next_back().is_none_or(|last| last != "." && *name != last), depth)
}

#[async_trait]
impl Source for Folder {
    fn location(&self) -> String {
        self.root.display().to_string()
    }

    fn kind(&self) -> &'static str {
        "folder"
    }

    fn is_local(&self) -> bool {
        true
    }

    fn has_scopes(&self) -> bool {
        false
    }

    async fn list(&self, query: Query<'_>) -> Result<Listing> {
        let (folder, known) = (self.clone(), query.known.map(str::to_owned));
        blocking(move || folder.scan(known.as_deref())).await
    }

    async fn fetch(&self, release: &Release, limits: &Limits) -> Result<Artifact> {
        let pack = |contents: Contents| {
            let bytes = archive::tar(&contents.read()?)?.into();
            Ok::<_, Error>(Artifact { bytes, warnings: contents.omissions })
        };
        self.with_contents(release, limits, pack).await
    }

    async fn fingerprint(&self, release: &Release, limits: &Limits) -> Option<Digest> {
        self.with_contents(release, limits, |contents| Ok(contents.fingerprint())).await.ok()?
    }
}
