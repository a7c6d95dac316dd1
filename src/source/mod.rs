//! Where skills come from. A source only lists and fetches: verifying, caching and pinning are
//! done for it, the same way for all.

pub(crate) mod folder;
mod git;
mod memory;
#[cfg(feature = "http")]
mod origin;

use std::any::Any;
use std::sync::Arc;
use std::time::{Duration, Instant};

use async_trait::async_trait;
use bytes::Bytes;
pub use folder::Folder;
pub use git::Git;
pub use memory::InMemory;
#[cfg(feature = "http")]
pub use origin::{Origin, OriginBuilder};

pub use crate::catalog::Withdrawn;
use crate::catalog::{Entry, Failed, Inventory, Profiles, Release};
use crate::error::{Diagnostic, Error, ErrorCode, Result};
use crate::skill::{Digest, Limits, Manifest, SkillName};

/// A place that offers skills.
///
/// Report an outage as [`OriginUnavailable`](crate::ErrorCode::OriginUnavailable) or
/// [`RequestTimeout`](crate::ErrorCode::RequestTimeout): only those two fall back to a stale catalog.
#[async_trait]
pub trait Source: Any + Send + Sync {
    /// Where it is, for people to read. It must hold no secret.
    fn location(&self) -> String;

    /// One word for what it is, such as `folder` or `redis`.
    fn kind(&self) -> &'static str {
        "custom"
    }

    /// The key of its catalog in a cache. It must cover everything that decides what the source
    /// shows, credentials included.
    fn identity(&self) -> Digest {
        Digest::of(self.location())
    }

    /// Whether reading it is as cheap as reading a cache, which is then bypassed.
    fn is_local(&self) -> bool {
        false
    }

    /// Whether [`Query::scope`] decides what it lists. Say `false` if it doesn't: a session with a
    /// scope is refused unless one of its sources has them, so that it can't pass for a tenant's.
    fn has_scopes(&self) -> bool {
        true
    }

    /// Lists the skills, or answers that the known revision still stands.
    async fn list(&self, query: Query<'_>) -> Result<Listing>;

    /// Gets a release's artifact, refusing to read more than `limits` allow. Its location must say
    /// which tenant's it is, where that matters.
    async fn fetch(&self, release: &Release, limits: &Limits) -> Result<Artifact>;

    /// For a release without a digest: a value that is cheaper to get than the artifact and that
    /// changes whenever the artifact does. It is compared only with earlier ones of the same
    /// location and scope, so a row's version number will do. Without one, each session fetches anew.
    async fn fingerprint(&self, _release: &Release, _limits: &Limits) -> Option<Digest> {
        None
    }

    /// A time since which no artifact that was fetched or fingerprinted has changed, if that is known
    /// without looking at each. A server of many skills then needn't ask for all their fingerprints.
    async fn quiet_since(&self) -> Option<Instant> {
        None
    }
}

#[async_trait]
impl<S: Source + ?Sized> Source for Arc<S> {
    fn location(&self) -> String {
        (**self).location()
    }

    fn kind(&self) -> &'static str {
        (**self).kind()
    }

    fn identity(&self) -> Digest {
        (**self).identity()
    }

    fn is_local(&self) -> bool {
        (**self).is_local()
    }

    fn has_scopes(&self) -> bool {
        (**self).has_scopes()
    }

    async fn list(&self, query: Query<'_>) -> Result<Listing> {
        (**self).list(query).await
    }

    async fn fetch(&self, release: &Release, limits: &Limits) -> Result<Artifact> {
        (**self).fetch(release, limits).await
    }

    async fn fingerprint(&self, release: &Release, limits: &Limits) -> Option<Digest> {
        (**self).fingerprint(release, limits).await
    }

    async fn quiet_since(&self) -> Option<Instant> {
        (**self).quiet_since().await
    }
}

/// What a [`Source`] is asked to list.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Query<'a> {
    /// The revision that the caller already holds.
    pub known: Option<&'a str>,
    /// The tenant that the session is for. See [`Source::has_scopes`].
    pub scope: Option<&'a str>,
    /// Whether the operator asked for a refresh, so that no cache on the way should answer.
    pub refresh: bool,
    /// How much may be read.
    pub limits: Limits,
}

/// A [`Source`]'s answer to a [`Query`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Listing {
    pub(crate) inventory: Option<Inventory>,
    /// Artifacts that had to be downloaded to make the listing, for the cache to keep.
    pub(crate) artifacts: Vec<(Digest, Bytes)>,
    /// Why `inventory` is only a part of what the source offers.
    pub(crate) failure: Option<Error>,
    /// Comes back as [`Query::known`]. It may be cached, so it must hold no secret.
    pub revision: String,
    /// How long sessions may use the catalog without asking again. Zero by default.
    pub fresh_for: Duration,
    /// How old the answer already was on arrival.
    pub age: Duration,
    /// Where the catalog may be kept. In this process, by default.
    pub retention: Retention,
    /// What the source no longer offers, so that an agent that names it goes on without it.
    pub withdrawn: Vec<Withdrawn>,
}

impl Listing {
    /// A whole catalog. Where names repeat, the first entry wins.
    pub fn new(
        revision: impl Into<String>,
        entries: Vec<Entry>,
        warnings: Vec<Diagnostic>,
    ) -> Self {
        let inventory = Inventory { entries, warnings, ..Inventory::default() };
        Self { inventory: Some(inventory), ..Self::unchanged(revision) }
    }

    /// Reports a skill that is there but can't be loaded, so that no namesake takes its place.
    pub fn fail(&mut self, name: SkillName, why: Diagnostic) {
        if let Some(inventory) = &mut self.inventory {
            inventory.warnings.push(why.clone());
            inventory.failed.push(Failed { name, why });
        }
    }

    pub(crate) fn with_profiles(mut self, profiles: Profiles) -> Self {
        if let Some(inventory) = &mut self.inventory {
            inventory.profiles = profiles;
        }
        self
    }

    /// The catalog is as it was at [`Query::known`].
    pub fn unchanged(revision: impl Into<String>) -> Self {
        Self {
            inventory: None,
            artifacts: Vec::new(),
            failure: None,
            revision: revision.into(),
            fresh_for: Duration::ZERO,
            age: Duration::ZERO,
            retention: Retention::Process,
            withdrawn: Vec::new(),
        }
    }
}

/// Where a catalog may be kept between sessions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Retention {
    /// Nowhere: it is never reused without asking, not even in an outage.
    Never,
    /// In memory.
    Process,
    /// In the cache too, where other processes find it.
    Cache,
}

/// A release as its source holds it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Artifact {
    /// A SKILL.md, or a tar, tar.gz or zip archive that holds one.
    pub bytes: Bytes,
    /// What the source had to leave out.
    pub warnings: Vec<Diagnostic>,
}

impl Artifact {
    /// An artifact from which nothing was left out.
    pub fn new(bytes: impl Into<Bytes>) -> Self {
        Self { bytes: bytes.into(), warnings: Vec::new() }
    }
}

/// The entry for the SKILL.md at `location`, and what its author should know.
fn describe(
    manifest: &[u8],
    location: &str,
    folder: Option<&str>,
) -> Result<(Entry, Vec<Diagnostic>), Diagnostic> {
    let manifest = Manifest::parse(manifest, folder)?;
    let unnamed = "neither the frontmatter nor the folder gives it a name";
    let name = manifest.name.ok_or_else(|| ErrorCode::SkillInvalid.error(unnamed))?;
    let release = Release { version: manifest.version, ..Release::new(location, None) };
    let entry = Entry {
        description: manifest.description,
        hidden: manifest.hidden,
        declared: manifest.declared,
        body: Some(manifest.body),
        keywords: manifest.keywords,
        ..Entry::new(name, "", release)
    };
    Ok((entry, manifest.warnings))
}
