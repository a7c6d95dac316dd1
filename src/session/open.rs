//! Opening a session: asking each source, and merging their catalogs once per revision.

use std::fmt;
use std::sync::{Arc, Mutex};

use futures_util::future::{BoxFuture, join_all};
use lru::LruCache;
use tokio::sync::OnceCell;

use super::feed::Scope;
use super::{Client, Pins, Session};
use crate::catalog::{Catalog, Inventory, Part, Silence};
use crate::error::{Diagnostic, Error, Result};
use crate::sync::{blocking, lock, lru};

/// Opens a [`Session`] when awaited. See [`Client::session`].
#[derive(Clone)]
#[must_use = "a session opens only when this is awaited"]
pub struct SessionBuilder {
    client: Client,
    feeds: Result<Feeds>,
    scope: Scope,
    refresh: bool,
}

/// Some of a client's feeds, by position.
type Feeds = Vec<usize>;

/// What a session was opened on, and how that went.
pub(super) struct Opened {
    pub catalog: Arc<Catalog>,
    pub feeds: Feeds,
    pub scope: Scope,
    pub stale: bool,
    pub failures: Vec<(Arc<str>, Error)>,
    pub warnings: Vec<Diagnostic>,
    /// What it was reopened on, if it was.
    pub pins: Option<Arc<Pins>>,
}

impl SessionBuilder {
    pub(crate) fn new(client: Client) -> Self {
        Self { client, feeds: Ok(Vec::new()), scope: None, refresh: false }
    }

    pub(super) fn like(client: Client, opened: &Opened) -> Self {
        Self { feeds: Ok(opened.feeds.clone()), scope: opened.scope.clone(), ..Self::new(client) }
    }

    /// Adds a source after the others: where names repeat, the earlier source wins.
    ///
    /// The session opens if any source answers, and [`Session::failures`] names the rest.
    pub fn source(mut self, name: &str) -> Self {
        self.feeds = self.feeds.and_then(|mut feeds| {
            let at = self.client.position(name)?;
            if !feeds.contains(&at) {
                feeds.push(at);
            }
            Ok(feeds)
        });
        self
    }

    /// Asks for one tenant's skills. Catalogs of different scopes are never shared.
    pub fn scope(self, scope: &str) -> Self {
        Self { scope: Some(scope.into()), ..self }
    }

    /// Asks each source even if its known catalog is fresh, and takes no stale one instead.
    pub fn refresh(self) -> Self {
        Self { refresh: true, ..self }
    }

    pub(super) async fn open(self) -> Result<(Client, Opened)> {
        let Self { client, feeds, scope, refresh } = self;
        let (feeds, all) = (feeds?, &client.0.feeds);
        let checks = feeds.iter().map(|at| all[*at].current(&client.0.loader, &scope, refresh));
        let (mut parts, mut failures, mut warnings) = (Vec::new(), Vec::new(), Vec::new());
        let mut stale = false;
        for (&at, outcome) in feeds.iter().zip(join_all(checks).await) {
            match outcome {
                Ok(current) => {
                    stale |= current.stale;
                    warnings.extend(current.warning);
                    parts.push(Answer::Listed(current.inventory));
                }
                Err(error) => {
                    warnings.push(error.clone().into());
                    parts.push(Answer::Failed { last: all[at].last_offered(&scope) });
                    failures.push((all[at].name.clone(), error));
                }
            }
        }
        // An empty source, such as a `./skills` that isn't there, is no substitute for a failed one.
        if !failures.is_empty() && parts.iter().all(Answer::is_empty) {
            return Err(failures.swap_remove(0).1);
        }
        warnings.iter().for_each(|warning| tracing::warn!(code = warning.code, "{warning}"));
        let catalog = client.0.views.merged(&client, &feeds, parts, &scope).await?;
        Ok((client, Opened { catalog, feeds, scope, stale, failures, warnings, pins: None }))
    }
}

impl IntoFuture for SessionBuilder {
    type Output = Result<Session>;
    type IntoFuture = BoxFuture<'static, Result<Session>>;

    fn into_future(self) -> Self::IntoFuture {
        Box::pin(async { self.open().await.map(|(client, opened)| Session::new(client, opened)) })
    }
}

impl fmt::Debug for SessionBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SessionBuilder").field("scope", &self.scope).finish_non_exhaustive()
    }
}

/// The latest merged catalog for each list of sources and scope.
pub(super) struct Views(Mutex<LruCache<(Feeds, Scope), Arc<View>>>);

/// What one feed gave a session.
#[derive(Clone)]
enum Answer {
    Listed(Arc<Inventory>),
    Failed { last: Option<Arc<Inventory>> },
}

impl Answer {
    fn is_empty(&self) -> bool {
        !matches!(self, Self::Listed(inventory) if !inventory.entries.is_empty())
    }

    fn is(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Listed(a), Self::Listed(b)) => Arc::ptr_eq(a, b),
            (Self::Failed { last: a }, Self::Failed { last: b }) => {
                a.as_ref().map(Arc::as_ptr) == b.as_ref().map(Arc::as_ptr)
            }
            _ => false,
        }
    }

    fn part<'a>(&'a self, source: &'a str) -> Part<'a> {
        match self {
            Self::Listed(inventory) => Part { source, listed: Some(inventory), silence: None },
            Self::Failed { last } => {
                let silence = last.as_deref().map_or(Silence::Unknown, Silence::LastOffered);
                Part { source, listed: None, silence: Some(silence) }
            }
        }
    }
}

struct View {
    parts: Vec<Answer>,
    catalog: OnceCell<Arc<Catalog>>,
}

impl Default for Views {
    fn default() -> Self {
        Self(Mutex::new(lru(super::feed::MAX_SCOPES)))
    }
}

impl Views {
    async fn merged(
        &self,
        client: &Client,
        feeds: &Feeds,
        parts: Vec<Answer>,
        scope: &Scope,
    ) -> Result<Arc<Catalog>> {
        let key = (feeds.clone(), scope.clone());
        let is_current =
            |view: &&Arc<View>| view.parts.iter().zip(&parts).all(|(old, new)| old.is(new));
        let view = {
            let mut views = lock(&self.0);
            let view = views.get(&key).filter(is_current);
            if let Some(catalog) = view.and_then(|view| view.catalog.get()) {
                return Ok(catalog.clone());
            }
            view.cloned().unwrap_or_else(|| {
                let view = Arc::new(View { parts: parts.clone(), catalog: OnceCell::new() });
                views.put(key, view.clone());
                view
            })
        };
        let merge = || {
            let (client, feeds, view) = (client.clone(), feeds.clone(), view.clone());
            blocking(move || {
                let names = feeds.iter().map(|at| &*client.0.feeds[*at].name);
                let parts = view.parts.iter().zip(names).map(|(answer, name)| answer.part(name));
                Ok(Arc::new(Catalog::merge(parts)))
            })
        };
        view.catalog.get_or_try_init(merge).await.cloned()
    }
}
