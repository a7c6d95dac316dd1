//! Skills in a local folder, which every session sees as it is then.

mod contents;
mod discover;
pub(super) mod disk;
mod entries;
mod failed;
pub(crate) mod gitignore;
mod namesakes;
mod rules;
mod stamp;
mod watch;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError, RwLock};
use std::time::Instant;

use async_trait::async_trait;
use contents::Contents;
use discover::{Found, Setting};
use stamp::Stamp;
use watch::Watch;

use super::{Artifact, Listing, Query, Source, describe};
use crate::catalog::{Entry, Inventory, Profiles, Release};
use crate::error::{Diagnostic, Error, ErrorCode, Result};
use crate::skill::{Digest, Files, Limits, Manifest, archive, cases, is_manifest, standing};
use crate::sync::{blocking, lock, on_all_cores};

/// A folder that holds skills at any depth down to 16, or that is one skill itself.
///
/// Links to skills are followed. A link inside a skill is served only if it stays in this folder.
/// What git ignores is left out.
#[derive(Clone, Debug)]
pub struct Folder {
    root: Arc<Path>,
    optional: bool,
    /// Whether git tracks all that is in it, whatever its rules say.
    is_commit: bool,
    last: Arc<Mutex<Scan>>,
    watch: Arc<RwLock<Watch>>,
    /// When a skill was last read that could change without the watch hearing of it.
    doubted: Arc<Mutex<Option<Instant>>>,
}

/// The outcome of the latest listing.
#[derive(Debug, Default)]
struct Scan {
    revision: u64,
    skills: HashMap<String, Arc<Parsed>>,
    warnings: Vec<Diagnostic>,
}

#[derive(Debug)]
struct Parsed {
    stamp: Option<Stamp>,
    setting: Setting,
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
        let (last, watch, doubted) = Default::default();
        Self { root: root.into(), optional: false, is_commit: false, last, watch, doubted }
    }

    /// Treats a folder that doesn't exist as empty, instead of as a mistake.
    pub fn optional(self) -> Self {
        Self { optional: true, ..self }
    }

    /// The files of a commit.
    pub(super) fn of_commit(path: PathBuf) -> Self {
        Self { is_commit: true, ..Self::new(path) }
    }

    /// The answer to a caller that knows the last listing, if that still holds.
    fn unchanged(&self, watch: &Watch, known: Option<&str>) -> Option<Listing> {
        let revision = lock(&self.last).revision.to_string();
        let holds = known == Some(&revision) && watch.quiet_since().is_some();
        holds.then(|| Listing::unchanged(revision))
    }

    fn scan_if_changed(&self, known: Option<&str>, refresh: bool) -> Result<Listing> {
        let mut watch = self.watch.write().unwrap_or_else(PoisonError::into_inner);
        if !refresh && let Some(listing) = self.unchanged(&watch, known) {
            return Ok(listing);
        }
        let skills = lock(&self.last).skills.len();
        watch.during(skills, || self.scan(known))
    }

    /// Costs a `stat` for each skill, and a read for each that has changed.
    fn scan(&self, known: Option<&str>) -> Result<Listing> {
        let mut last = lock(&self.last);
        let (found, warnings) = match discover::skills(self) {
            Err(_) if self.optional && matches!(self.root.try_exists(), Ok(false)) => {
                Default::default()
            }
            outcome => outcome?,
        };

        let mut changed = found.len() != last.skills.len() || warnings != last.warnings;
        let mut skills = HashMap::with_capacity(found.len());
        let mut unread = Vec::new();
        for skill in &found {
            match last.skills.get(&skill.location) {
                Some(old)
                    if old.stamp.is_some()
                        && (old.stamp, &old.setting) == (skill.stamp, &skill.setting) =>
                {
                    skills.insert(skill.location.clone(), old.clone());
                }
                _ => unread.push(skill),
            }
        }
        for (skill, new) in unread.iter().zip(on_all_cores(&unread, |skill| parse(skill))) {
            let (new, old) = (new?, last.skills.get(&skill.location));
            changed |= old.is_none_or(|old| old.entry != new.entry || old.warnings != new.warnings);
            skills.insert(skill.location.clone(), Arc::new(new));
        }
        *last = Scan { revision: last.revision + u64::from(changed), skills, warnings };

        let revision = last.revision.to_string();
        if known == Some(&revision) {
            return Ok(Listing::unchanged(revision));
        }
        let parsed = || found.iter().filter_map(|skill| last.skills.get(&skill.location));
        let mut entries: Vec<_> = parsed().filter_map(|skill| skill.entry.clone()).collect();
        entries.sort_by_cached_key(namesakes::rank);
        let warnings = last.warnings.iter().chain(parsed().flat_map(|skill| &skill.warnings));
        let warnings: Vec<_> =
            warnings.cloned().chain(namesakes::distinguish(&mut entries)).collect();
        let failed = failed::among(&warnings, &entries, &self.root);
        let profiles = Profiles::InFolder(self.root.clone());
        let inventory = Inventory { entries, warnings, failed, profiles, ..Inventory::default() };
        Ok(Listing { inventory: Some(inventory), ..Listing::unchanged(revision) })
    }

    /// Those of a skill's files that hold its cases. A skill that can't be read has none.
    pub(crate) fn case_files(&self, release: &Release, limits: &Limits) -> Files {
        let mut top = self.root.join(&release.location).read_dir().into_iter().flatten().flatten();
        if !top.any(|entry| cases::may_have_cases(&entry.file_name().to_string_lossy())) {
            return Files::new();
        }
        let contents = Contents::walk(self, &release.location, limits);
        contents.and_then(|contents| contents.only_cases().read()).unwrap_or_default()
    }

    /// Runs `read` on the list of a skill's files, off the async threads.
    async fn with_contents<T: Send + 'static>(
        &self,
        release: &Release,
        limits: &Limits,
        read: fn(Contents) -> Result<T>,
    ) -> Result<T> {
        let (folder, location, limits) = (self.clone(), release.location.clone(), *limits);
        blocking(move || {
            let contents = Contents::walk(&folder, &location, &limits)?;
            // Reading a skill doesn't wait for a listing.
            let hears_all = |watch: &Watch| contents.places().all(|(at, it)| watch.hears(at, it));
            if !folder.watch.try_read().is_ok_and(|watch| hears_all(&watch)) {
                *lock(&folder.doubted) = Some(Instant::now());
            }
            read(contents)
        })
        .await
    }
}

/// Fails only for a fault that may pass, which mustn't look like a skill that is gone.
fn parse(skill: &Found) -> Result<Parsed> {
    let file = skill.shown.display().to_string();
    let (outcome, stamp) = match disk::read(&skill.shown, Manifest::MAX_BYTES + 1) {
        Ok(bytes) => (entry(skill, &bytes), skill.stamp),
        Err(error) if disk::is_lasting(&error) => (Err(ErrorCode::Io.error(error).into()), None),
        Err(error) => return Err(Error::io(&skill.shown, error)),
    };
    let (entry, mut warnings) = match outcome {
        Ok((entry, warnings)) => (Some(entry), warnings),
        Err(problem) => (None, vec![problem]),
    };
    if !skill.shown.ends_with(crate::skill::MANIFEST) {
        warnings.push(Diagnostic::warning("manifest_case", "the file should be named SKILL.md"));
    }
    if entry.as_ref().is_some_and(|entry| !entry.hidden) {
        warnings.extend(standing::retirement_by_place(&skill.location));
    }
    let warnings = warnings.into_iter().map(|warning| warning.in_file(&file)).collect();
    Ok(Parsed { stamp, setting: skill.setting.clone(), entry, warnings })
}

fn entry(skill: &Found, bytes: &[u8]) -> Result<(Entry, Vec<Diagnostic>), Diagnostic> {
    let (entry, warnings) = describe(bytes, &skill.location, Some(&skill.folder))?;
    let entry = Entry {
        hidden: entry.hidden || skill.setting.hidden,
        plugin: skill.setting.plugin.clone(),
        is_on_disk: true,
        file: Some(skill.shown.display().to_string()),
        ..entry
    };
    Ok((entry, warnings))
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
        if !query.refresh
            && let Ok(watch) = self.watch.try_read()
            && watch.is_quick_to_ask()
            && let Some(listing) = self.unchanged(&watch, query.known)
        {
            return Ok(listing);
        }
        let (folder, known) = (self.clone(), query.known.map(str::to_owned));
        blocking(move || folder.scan_if_changed(known.as_deref(), query.refresh)).await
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

    async fn quiet_since(&self) -> Option<Instant> {
        let watch = self.watch.clone();
        let watched = blocking(move || Ok(watch.try_read().ok().and_then(|it| it.quiet_since())));
        Some(watched.await.ok()??).max(*lock(&self.doubted))
    }
}
