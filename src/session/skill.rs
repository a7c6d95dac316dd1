//! An activated skill.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bytes::Bytes;
use serde_json::{Map, Value};

use super::export;
use crate::cache::Pin;
use crate::catalog::{Entry, Release};
use crate::error::{Diagnostic, ErrorCode, Result};
use crate::skill::{Audit, Bundle, Digest, MANIFEST, Resource, SkillName, essence, links, review};
use crate::sync::blocking;

/// A verified skill, whole and in memory: nothing that reads it waits or touches its source.
/// Clones are cheap, and each keeps it pinned.
#[derive(Clone)]
pub struct Skill(Arc<Inner>);

struct Inner {
    entry: Arc<Entry>,
    version: Option<String>,
    pin: Arc<Pin>,
}

impl Skill {
    pub(super) fn new(entry: Arc<Entry>, release: &Release, pin: Arc<Pin>) -> Self {
        // Without a digest, the bytes may be newer than what the catalog said of them.
        let listed = release.version.as_deref().filter(|_| release.digest.is_some());
        let version = listed.or(pin.bundle.manifest.version.as_deref()).map(str::to_owned);
        Self(Arc::new(Inner { entry, version, pin }))
    }

    pub(crate) fn entry(&self) -> &Entry {
        &self.0.entry
    }

    pub(crate) fn bundle(&self) -> &Arc<Bundle> {
        &self.0.pin.bundle
    }

    /// Its name in the catalog.
    pub fn name(&self) -> &SkillName {
        &self.0.entry.name
    }

    /// The name of the source that it came from.
    pub fn source(&self) -> &str {
        self.0.entry.source()
    }

    /// What it does and when to use it.
    pub fn description(&self) -> &str {
        let manifest = &self.bundle().manifest;
        let stated = manifest.frontmatter.contains_key("description");
        if stated { &manifest.description } else { &self.0.entry.description }
    }

    /// Its version, if it has one.
    pub fn version(&self) -> Option<&str> {
        self.0.version.as_deref()
    }

    /// The digest of its artifact.
    pub fn digest(&self) -> Digest {
        self.bundle().digest
    }

    /// The body of its SKILL.md, with `\n` line ends and no invisible characters.
    pub fn instructions(&self) -> &str {
        &self.bundle().manifest.body
    }

    /// Its whole frontmatter, keys outside the specification included.
    pub fn frontmatter(&self) -> &Map<String, Value> {
        &self.bundle().manifest.frontmatter
    }

    /// The tools that its author would like approved. Nothing here grants or enforces them.
    pub fn allowed_tools(&self) -> &[String] {
        &self.bundle().manifest.allowed_tools
    }

    /// Whether it belongs in a menu of the user's commands: all do but those with
    /// `user-invocable: false`.
    pub fn is_user_invocable(&self) -> bool {
        self.bundle().manifest.user_invocable
    }

    /// Its `argument-hint`, such as `[issue-number]`, to show beside its name in such a menu.
    pub fn argument_hint(&self) -> Option<&str> {
        self.bundle().manifest.argument_hint.as_deref()
    }

    /// Whether its author hid it from the model, as with `disable-model-invocation`.
    pub fn is_hidden(&self) -> bool {
        self.0.entry.hidden || self.bundle().manifest.hidden
    }

    /// Its files other than SKILL.md, in path order.
    pub fn resources(&self) -> impl Iterator<Item = Resource<'_>> {
        self.bundle().resources()
    }

    /// A file as text, without invisible characters.
    pub fn read(&self, path: &str) -> Result<&str> {
        let binary =
            || ErrorCode::ResourceNotText.error(format_args!("`{path}` is not UTF-8 text"));
        self.bundle().file(path)?.shown().ok_or_else(binary)
    }

    /// A file's exact bytes. SKILL.md can be read too.
    pub fn read_bytes(&self, path: &str) -> Result<Bytes> {
        Ok(self.bundle().file(path)?.bytes.clone())
    }

    /// What went wrong in fetching it, short of failing: files left out, a cache that took nothing,
    /// a catalog that says other things of it than it does itself.
    pub fn warnings(&self) -> impl Iterator<Item = Diagnostic> {
        let fetched = self.bundle().warnings.iter().cloned();
        fetched.chain(self.0.entry.disagreement(self.bundle())).map(|warning| self.locate(warning))
    }

    /// Everything that its author should fix: departures from the specification, files that
    /// aren't served or can't be read, and Markdown links that lead nowhere. Only
    /// [`Session::validate`](crate::Session::validate) follows a link into another skill.
    pub fn validate(&self) -> Vec<Diagnostic> {
        let findings = self.manifest_findings().chain(self.file_findings());
        findings.chain(links::broken(&self.bundle().files)).map(|w| self.locate(w)).collect()
    }

    /// What its reviewer should see beside [`allowed_tools`](Self::allowed_tools): executable files,
    /// hosts and hidden text. It reads every file.
    pub fn audit(&self) -> Audit {
        Audit::of(&self.bundle().files)
    }

    pub(super) fn manifest_findings(&self) -> impl Iterator<Item = Diagnostic> {
        self.bundle().manifest.warnings.iter().map(|warning| warning.clone().in_file(MANIFEST))
    }

    pub(super) fn file_findings(&self) -> impl Iterator<Item = Diagnostic> {
        let omitted = self.bundle().warnings.iter().filter(|warning| warning.file.is_some());
        omitted.cloned().chain(self.bundle().body_finding()).chain(review(&self.bundle().files))
    }

    /// Writes its files to `folder`, executable bits included, for a host that runs scripts.
    /// A new folder appears whole or not at all. One that holds anything else is left alone.
    pub async fn export(&self, folder: impl Into<PathBuf>) -> Result<()> {
        let (bundle, folder) = (self.bundle().clone(), folder.into());
        blocking(move || export::write(&bundle.files, &folder)).await
    }

    /// Exports it to a folder under `parent` that is named for its digest, and returns that.
    pub(crate) async fn export_under(&self, parent: &Path) -> Result<PathBuf> {
        let folder = parent.join(format!("{}-{}", self.name(), &self.digest().to_hex()[..12]));
        let bundle = self.bundle().clone();
        blocking(move || export::replace(&bundle.files, &folder).map(|()| folder)).await
    }

    /// Fails if it was found by `typed` only because two names share a Latin spelling.
    pub(crate) fn check_meant_by(&self, typed: &str) -> Result<()> {
        let typed = typed.rsplit('/').next().unwrap_or(typed);
        let (stored, distinct) = (SkillName::transliterate(typed), SkillName::normalise(typed));
        let declared = self.bundle().manifest.declared.as_deref().unwrap_or(self.name().as_str());
        if stored.as_ref() == Some(self.name())
            && stored != distinct
            && essence(declared) != essence(typed)
        {
            let message =
                format!("there is no skill `{typed:.200}`; `{}` is `{declared:.200}`", self.name());
            return Err(ErrorCode::SkillNotFound.error(message));
        }
        Ok(())
    }

    /// Turns a path within the skill into one that its author can open.
    pub(crate) fn place(&self, file: &str) -> String {
        match self.0.entry.file.as_deref() {
            Some(manifest) if file == MANIFEST => manifest.to_owned(),
            Some(manifest) => Path::new(manifest).with_file_name(file).display().to_string(),
            None => format!("{}/{}/{file}", self.source(), self.name()),
        }
    }

    pub(super) fn locate(&self, warning: Diagnostic) -> Diagnostic {
        Diagnostic { file: warning.file.as_deref().map(|file| self.place(file)), ..warning }
    }
}

impl fmt::Debug for Skill {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Skill({} {})", self.name(), self.digest())
    }
}
