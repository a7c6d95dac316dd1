//! What a source says about a skill before anything is downloaded.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Range;
use crate::error::{Diagnostic, ErrorCode, Result};
use crate::skill::{Bundle, Digest, MANIFEST, SkillName, describe, one_line};

/// One skill in a catalog.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Entry {
    /// Its name.
    pub name: SkillName,
    /// What it does and when to use it.
    pub description: String,
    /// Whether its author hid it, as with `disable-model-invocation`: only the host sees it.
    pub hidden: bool,
    /// The release that a name without a version range selects.
    pub release: Release,
    /// Other releases, which a version range can select.
    pub history: Vec<Release>,
    /// Its `name` as its author typed it, where that is known and is not the same.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) declared: Option<String>,
    /// The plugin that it is part of.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) plugin: Option<SkillName>,
    /// Its SKILL.md in a folder or a repository, for diagnostics.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) file: Option<String>,
    /// Whether `file` is on this machine.
    #[serde(skip)]
    pub(crate) is_on_disk: bool,
    /// The instructions, where listing the source meant reading them anyway.
    #[serde(skip)]
    pub(crate) body: Option<Arc<str>>,
    /// Its tags, keywords and triggers, where it has a `body`.
    #[serde(skip)]
    pub(crate) keywords: String,
    #[serde(skip)]
    pub(crate) source: Arc<str>,
    /// The id of an entry whose name another one took.
    #[serde(skip)]
    pub(crate) qualified: Option<String>,
}

/// One version of a skill, and where its source keeps it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Release {
    /// The skill's `metadata.version`, if it has one.
    pub version: Option<String>,
    /// What the artifact must hash to. Without one, a session pins the bytes that it reads first.
    pub digest: Option<Digest>,
    /// A URL, path or key that means something to the source.
    pub location: String,
}

impl Release {
    /// A release with no version.
    pub fn new(location: impl Into<String>, digest: Option<Digest>) -> Self {
        Self { version: None, digest, location: location.into() }
    }

    /// The first line of the location. A second may say when it was there, as a git commit does.
    pub(crate) fn place(&self) -> &str {
        self.location.lines().next().unwrap_or_default()
    }
}

impl Entry {
    /// A skill with one release.
    pub fn new(name: SkillName, description: &str, release: Release) -> Self {
        Self {
            name,
            description: one_line(description),
            hidden: false,
            release,
            history: Vec::new(),
            declared: None,
            plugin: None,
            file: None,
            is_on_disk: false,
            body: None,
            keywords: String::new(),
            source: Arc::default(),
            qualified: None,
        }
    }

    /// What to activate it by: its name or, if an earlier skill took that, `source/name`.
    /// A namesake within one folder source is `source/path/of/its/folder`.
    pub fn id(&self) -> &str {
        self.qualified.as_deref().unwrap_or(self.name.as_str())
    }

    /// The name of the source that offers it.
    pub fn source(&self) -> &str {
        &self.source
    }

    /// About how many tokens its instructions are, where listing its source meant reading them, as
    /// in a folder. [`Toolkit::load_tokens`](crate::Toolkit::load_tokens) is exact, for any source.
    pub fn estimated_tokens(&self) -> Option<usize> {
        self.body.as_deref().map(crate::tokens::estimate)
    }

    pub(crate) fn releases(&self) -> impl Iterator<Item = &Release> {
        std::iter::once(&self.release).chain(&self.history)
    }

    /// Where the current release's SKILL.md doesn't bear out this entry. The entry stands.
    pub(crate) fn disagreement(&self, bundle: &Bundle) -> Option<Diagnostic> {
        let manifest = &bundle.manifest;
        let is_renamed = self.declared.as_deref().and_then(SkillName::normalise) == manifest.name;
        let is_spelt = manifest.declared.as_deref().and_then(SkillName::transliterate).as_ref()
            == Some(&self.name);
        let (code, message) = if self.release.digest != Some(bundle.digest) {
            return None;
        } else if manifest.frontmatter.is_empty() {
            ("frontmatter_missing", "it has no frontmatter; the catalog describes it")
        } else if manifest.name.as_ref().is_some_and(|name| *name != self.name)
            && !is_renamed
            && !is_spelt
        {
            ("name_differs", "its name differs from the catalog's, which is used")
        } else if manifest.description
            != describe(&self.description, manifest.when_to_use.as_deref())
        {
            ("description_differs", "its description differs from the catalog's")
        } else {
            return None;
        };
        Some(Diagnostic::warning(code, message).in_file(MANIFEST))
    }

    /// The highest release in `range`, or the current one.
    pub(crate) fn select(&self, range: Option<&Range>) -> Result<&Release> {
        let Some(range) = range else { return Ok(&self.release) };
        range.best(self.releases()).ok_or_else(|| {
            let versions: Vec<_> = self.releases().filter_map(|r| r.version.as_deref()).collect();
            let offered = match versions.as_slice() {
                [] => "it has no `metadata.version`".to_owned(),
                versions => format!("it has {}", versions.join(", ")),
            };
            let message = format!("no release of `{}` matches `{range}`; {offered}", self.id());
            ErrorCode::VersionUnavailable.error(message)
        })
    }
}
