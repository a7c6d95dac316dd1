//! Sessions: one catalog snapshot each, and one version of every skill that they activate.

mod backoff;
mod changes;
mod client;
mod drift;
mod export;
mod feed;
mod loader;
mod open;
mod pins;
mod profiles;
mod record;
mod skill;
mod validate;

use std::collections::HashMap;
use std::fmt;
use std::sync::{Arc, Mutex};

pub(crate) use backoff::Backoff;
pub use changes::Changes;
pub use client::{Client, ClientBuilder};
pub use drift::{Drift, DriftKind};
pub use open::SessionBuilder;
pub(crate) use pins::{Lock, Pinned};
pub use skill::Skill;
use tokio::sync::OnceCell;

use crate::catalog::{Catalog, Entry, Range, Reference, Release};
use crate::error::{Diagnostic, Error, ErrorCode, Result};
use crate::skill::Limits;
use crate::source::Source;
use crate::sync::{lock, traced};

/// How many skills are fetched at once.
pub(crate) const CONCURRENCY: usize = 16;

/// The skills of one task. Whatever happens to its sources, the cache or the network, its catalog
/// stays the same, and so does every skill that it has activated.
///
/// Clones share one session. Its pins are released when the last clone, and the last [`Skill`]
/// from it, is dropped.
#[derive(Clone)]
pub struct Session(Arc<Inner>);

struct Inner {
    client: Client,
    opened: open::Opened,
    /// By [`Entry::id`].
    active: Mutex<HashMap<String, Arc<OnceCell<Skill>>>>,
}

impl Session {
    fn new(client: Client, opened: open::Opened) -> Self {
        Self(Arc::new(Inner { client, opened, active: Mutex::default() }))
    }

    /// The skills on offer when the session opened.
    pub fn catalog(&self) -> &Catalog {
        &self.0.opened.catalog
    }

    /// Whether a source was down and its last known catalog stands in, as `stale` allows.
    pub fn is_stale(&self) -> bool {
        self.0.opened.stale
    }

    /// The sources that failed while others answered, each with its error.
    pub fn failures(&self) -> impl Iterator<Item = (&str, &Error)> {
        self.0.opened.failures.iter().map(|(source, error)| (&**source, error))
    }

    /// Everything that went less than well in opening it, the catalog's warnings included.
    pub fn warnings(&self) -> impl Iterator<Item = &Diagnostic> {
        self.source_warnings().iter().chain(self.catalog().warnings())
    }

    /// The warnings about the sources themselves and the cache, without the catalog's.
    pub fn source_warnings(&self) -> &[Diagnostic] {
        &self.0.opened.warnings
    }

    /// Fetches and verifies a skill, all its files included, and pins it for this session.
    ///
    /// `reference` is `name` or `source/name`, optionally with an npm range: `howdy@^1.4`.
    /// Activating a skill again gives the same bytes, or fails if they are outside the range.
    pub async fn activate(&self, reference: &str) -> Result<Skill> {
        let Reference { id, range } = Reference::parse(reference)?;
        let entry = self.catalog().find(id).map_err(|error| self.explain(error))?;
        let skill = self.activate_entry(entry, range.as_ref()).await?;
        skill.check_meant_by(id)?;
        Ok(skill)
    }

    /// Drops this handle. Pinned skills become eligible for eviction; nothing is deleted.
    pub fn close(self) {}

    pub(crate) async fn activate_entry(
        &self,
        entry: &Arc<Entry>,
        range: Option<&Range>,
    ) -> Result<Skill> {
        let cell = lock(&self.0.active).entry(entry.id().to_owned()).or_default().clone();
        let load = || async { self.fetch(entry, entry.select(range)?).await };
        let skill = cell.get_or_try_init(load).await?;
        match range {
            Some(range) if !range.admits(skill.version()) => {
                let (id, version) = (entry.id(), skill.version().unwrap_or("no version"));
                let message = format!("this session has pinned `{id}` at {version}, not `{range}`");
                Err(ErrorCode::VersionUnavailable.error(message))
            }
            _ => Ok(skill.clone()),
        }
    }

    /// Loads a release without making it this session's.
    pub(crate) async fn fetch(&self, entry: &Arc<Entry>, release: &Release) -> Result<Skill> {
        let (feed, loader) = (self.0.client.feed(entry.source())?, &self.0.client.0.loader);
        let scope = &self.0.opened.scope;
        let pin = traced(fetch_span(entry, release), loader.load(feed, scope, release)).await;
        if let Err(error) = &pin
            && matches!(error.code(), ErrorCode::DigestMismatch | ErrorCode::OriginUnavailable)
            && !error.is_outage()
        {
            // The publisher may have moved on. This session can't follow, but the next one should.
            Box::pin(feed.current(loader, scope, feed::Need::Refresh)).await;
        }
        let pin = pin.map_err(|error| error.at(format_args!("skill `{}`", entry.id())))?;
        Ok(Skill::new(entry.clone(), release, pin))
    }

    /// Makes sure that the cache holds the very bytes of `skill`, even if its source is local, so
    /// that [`recover`](Self::recover) finds them after an edit. A failure is logged.
    pub(crate) async fn keep(&self, skill: &Skill) {
        self.0.client.0.loader.keep(skill.bundle()).await;
    }

    /// Loads `entry.release`, which has a digest, from its source or else from what was
    /// [kept](Self::keep). The entry needn't be in the catalog, and doesn't become this session's.
    pub(crate) async fn recover(&self, entry: Entry) -> Result<Skill> {
        let (feed, entry) = (self.0.client.feed(entry.source())?, Arc::new(entry));
        let load = self.0.client.0.loader.recover(feed, &self.0.opened.scope, &entry.release);
        let pin = traced(fetch_span(&entry, &entry.release), load).await;
        let pin = pin.map_err(|error| error.at(format_args!("skill `{}`", entry.id())))?;
        Ok(Skill::new(entry.clone(), &entry.release, pin))
    }

    pub(crate) fn client(&self) -> &Client {
        &self.0.client
    }

    /// The source that offers `entry`, for work that must pass by the caches, and its limits.
    pub(crate) fn origin_of(&self, entry: &Entry) -> Result<(&dyn Source, Limits)> {
        Ok((&*self.0.client.feed(entry.source())?.source, self.0.client.0.loader.limits))
    }

    fn active(&self, entry: &Entry) -> Option<Skill> {
        lock(&self.0.active).get(entry.id())?.get().cloned()
    }

    /// A skill that can't be found may well be in a source that didn't answer.
    pub(crate) fn explain(&self, error: Error) -> Error {
        match self.failures().next() {
            Some((_, failure)) if error.code() == ErrorCode::SkillNotFound => {
                failure.clone().and(format_args!(" (so {error})"))
            }
            _ => error,
        }
    }
}

fn fetch_span(entry: &Entry, release: &Release) -> tracing::Span {
    tracing::info_span!(
        "fetch_skill",
        skillbelt.skill.name = entry.name.as_str(),
        skillbelt.skill.version = release.version.as_deref(),
        skillbelt.source.name = entry.source(),
        "error.type" = tracing::field::Empty,
    )
}

impl fmt::Debug for Session {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let skills = self.catalog().all().len();
        f.debug_struct("Session").field("skills", &skills).finish_non_exhaustive()
    }
}
