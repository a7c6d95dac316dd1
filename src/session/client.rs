//! The client: named sources, and everything that sessions share.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use super::feed::Feed;
use super::loader::Loader;
use super::open::{SessionBuilder, Views};
use crate::cache::{Cache, Disk, Pin};
use crate::catalog::Release;
use crate::error::{ErrorCode, Result};
use crate::search::{Embedder, Embeddings};
use crate::skill::Limits;
use crate::source::Source;
use crate::suggest;

/// Opens sessions on named sources. Make one per process; clones share its catalogs and skills.
///
/// ```
/// use skillbelt::{Client, source::Folder};
///
/// # #[tokio::main] async fn main() -> skillbelt::Result<()> {
/// let client = Client::builder().source("team", Folder::new("examples/skills")).build()?;
/// let session = client.session("team").await?;
/// let skill = session.activate("refund-policy@^2").await?;
/// println!("{}", skill.instructions());
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct Client(pub(super) Arc<Inner>);

pub(super) struct Inner {
    pub feeds: Vec<Arc<Feed>>,
    pub loader: Arc<Loader>,
    pub views: Views,
    embeddings: Option<Embeddings>,
}

impl Client {
    /// Starts a client with no sources.
    pub fn builder() -> ClientBuilder {
        ClientBuilder::default()
    }

    /// Opens a session on `source` when awaited. This downloads no skill.
    pub fn session(&self, source: &str) -> SessionBuilder {
        SessionBuilder::new(self.clone()).source(source)
    }

    /// Asks `source` for its catalog now, however fresh the known one is, and has every scope ask
    /// again. Only sessions that open later see the difference.
    pub async fn refresh(&self, source: &str) -> Result<()> {
        self.feed(source)?.refresh(&self.0.loader).await
    }

    /// Each source's name and the source itself, in the order given.
    pub fn sources(&self) -> impl Iterator<Item = (&str, &dyn Source)> {
        self.0.feeds.iter().map(|feed| (&*feed.name, &*feed.source))
    }

    /// The cache backend, unless the client keeps skills in memory only.
    pub fn cache(&self) -> Option<&dyn Cache> {
        self.0.loader.cache.as_deref()
    }

    pub(crate) fn embeddings(&self) -> Option<&Embeddings> {
        self.0.embeddings.as_ref()
    }

    pub(super) async fn load(&self, source: &str, release: &Release) -> Result<Arc<Pin>> {
        self.0.loader.load(self.feed(source)?, &None, release).await
    }

    pub(super) fn feed(&self, name: &str) -> Result<&Arc<Feed>> {
        Ok(&self.0.feeds[self.position(name)?])
    }

    pub(super) fn position(&self, name: &str) -> Result<usize> {
        self.0.feeds.iter().position(|feed| *feed.name == *name).ok_or_else(|| {
            let hint = suggest::hint(name, self.sources().map(|(name, _)| name));
            ErrorCode::ConfigurationInvalid.error(format_args!("there is no source `{name}`{hint}"))
        })
    }
}

impl fmt::Debug for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self.sources().map(|(name, s)| (name, s.location()))).finish()
    }
}

/// Sets up a [`Client`].
#[must_use]
pub struct ClientBuilder {
    sources: Vec<(String, Arc<dyn Source>)>,
    stale: Vec<(String, Duration)>,
    cache: Option<Arc<dyn Cache>>,
    memory_bytes: usize,
    limits: Limits,
    embeddings: Option<Embeddings>,
}

impl Default for ClientBuilder {
    fn default() -> Self {
        Self {
            sources: Vec::new(),
            stale: Vec::new(),
            cache: Disk::default_folder().map(|folder| Arc::new(Disk::new(folder)) as _),
            memory_bytes: 256 << 20,
            limits: Limits::default(),
            embeddings: None,
        }
    }
}

impl ClientBuilder {
    /// Adds a source, or replaces the one of that name.
    pub fn source(mut self, name: impl Into<String>, source: impl Source) -> Self {
        let (name, source) = (name.into(), Arc::new(source));
        match self.sources.iter_mut().find(|(taken, _)| *taken == name) {
            Some((_, earlier)) => *earlier = source,
            None => self.sources.push((name, source)),
        }
        self
    }

    /// While `source` is down, lets sessions open on its last catalog if that was confirmed within
    /// `max_age`. They may then select a release that has since been withdrawn.
    pub fn stale(mut self, source: impl Into<String>, max_age: Duration) -> Self {
        self.stale.push((source.into(), max_age));
        self
    }

    /// Keeps downloads in `cache`, instead of in [`Disk::default_folder`].
    pub fn cache(mut self, cache: impl Cache) -> Self {
        self.cache = Some(Arc::new(cache));
        self
    }

    /// Keeps downloads nowhere but in this process's memory.
    pub fn memory_only(mut self) -> Self {
        self.cache = None;
        self
    }

    /// How much memory unpacked skills may take: 256 MiB by default. Pinned ones stay regardless.
    pub fn memory_bytes(mut self, bytes: usize) -> Self {
        self.memory_bytes = bytes;
        self
    }

    /// Has search rank by meaning as well as by words. Queries and tasks are sent to `embedder`.
    pub fn embedder(mut self, embedder: impl Embedder) -> Self {
        self.embeddings = Some(Embeddings::new(embedder));
        self
    }

    /// Replaces the default limits.
    pub fn limits(mut self, limits: Limits) -> Self {
        self.limits = limits;
        self
    }

    /// Checks the settings. No source is contacted.
    pub fn build(self) -> Result<Client> {
        let feed = |(name, source): (String, _)| {
            if name.is_empty() || !name.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c)) {
                let message = format!("source `{name}`: use letters, digits, `-`, `_` and `.`");
                return Err(ErrorCode::ConfigurationInvalid.error(message));
            }
            let stale = self.stale.iter().rfind(|(source, _)| *source == name);
            Ok(Arc::new(Feed::new(name, source, stale.map(|(_, max_age)| *max_age))))
        };
        let client = Client(Arc::new(Inner {
            feeds: self.sources.into_iter().map(feed).collect::<Result<_>>()?,
            loader: Loader::new(self.cache, self.memory_bytes, self.limits),
            views: Views::default(),
            embeddings: self.embeddings,
        }));
        self.stale.iter().try_for_each(|(source, _)| client.feed(source).map(drop))?;
        Ok(client)
    }
}

impl fmt::Debug for ClientBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sources: Vec<_> = self.sources.iter().map(|(name, _)| name).collect();
        f.debug_struct("ClientBuilder").field("sources", &sources).finish_non_exhaustive()
    }
}
