//! Opening a session: asking each source, and merging their catalogs once per revision.

use std::fmt;
use std::sync::{Arc, Mutex};

use futures_util::future::{BoxFuture, join_all};
use lru::LruCache;
use tokio::sync::OnceCell;
use tracing::field::Empty;

use super::feed::{Current, Need, Scope};
use super::{Client, Lock, Session};
use crate::catalog::{Catalog, Part, Silence};
use crate::error::{Diagnostic, Error, ErrorCode, Result};
use crate::sync::{blocking, lock, lru, traced};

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
    pub lock: Option<Arc<Lock>>,
    /// Whether the host gave that as a lock, and not as a conversation of format 1.
    pub is_locked: bool,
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
    /// The session opens if any source answers, and [`Session::failures`] names the rest. No
    /// later source takes over a name that a failed one has or, if nothing is known of it, may have.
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

    /// Asks for one tenant's skills. Catalogs of different scopes are never shared. It is an error
    /// if none of the sources [has scopes](crate::source::Source::has_scopes).
    pub fn scope(self, scope: &str) -> Self {
        Self { scope: Some(scope.into()), ..self }
    }

    /// Asks each source even if its known catalog is fresh, and takes no stale one instead.
    pub fn refresh(self) -> Self {
        Self { refresh: true, ..self }
    }

    pub(super) async fn open(self) -> Result<(Client, Opened)> {
        let span = tracing::info_span!(
            "open_session",
            skillbelt.skills = Empty,
            skillbelt.stale = Empty,
            skillbelt.failures = Empty,
            "error.type" = Empty,
        );
        let (client, opened) = traced(span.clone(), self.gather()).await?;
        span.record("skillbelt.skills", opened.catalog.all().len());
        span.record("skillbelt.stale", opened.stale);
        span.record("skillbelt.failures", opened.failures.len());
        Ok((client, opened))
    }

    async fn gather(self) -> Result<(Client, Opened)> {
        let Self { client, feeds, scope, refresh } = self;
        let feeds = feeds?;
        let chosen = || feeds.iter().map(|at| &client.0.feeds[*at]);
        if scope.is_some() && !feeds.is_empty() && !chosen().any(|feed| feed.source.has_scopes()) {
            let names: Vec<_> = chosen().map(|feed| format!("`{}`", feed.name)).collect();
            return Err(ErrorCode::ConfigurationInvalid.error(format_args!(
                "a scope was given, but every tenant gets the same skills from {}; \
                 leave the scope out, or use a source that has scopes, such as an origin",
                names.join(" and ")
            )));
        }
        let need = match feeds.len() {
            _ if refresh => Need::Refresh,
            1 => Need::Required,
            _ => Need::Optional,
        };
        let parts =
            join_all(chosen().map(|feed| feed.current(&client.0.loader, &scope, need))).await;

        let (mut failures, mut warnings) = (Vec::new(), Vec::new());
        for (feed, current) in chosen().zip(&parts) {
            warnings.extend(current.warning.clone());
            if let Some(failure) = &current.failure {
                warnings.push(failure.error.clone().into());
                failures.push((feed.name.clone(), failure.error.clone()));
            }
        }
        // An empty source, such as a `./skills` that isn't there, is no substitute for a failed one.
        let mut listed = parts.iter().filter_map(|part| part.listed.as_ref());
        if !failures.is_empty() && listed.all(|inventory| inventory.entries.is_empty()) {
            return Err(failures.swap_remove(0).1);
        }
        for warning in &warnings {
            tracing::warn!(code = warning.code, "{warning}");
        }
        let stale = parts.iter().any(|part| part.stale);
        let catalog = client.0.views.merged(&client, &feeds, parts, &scope).await?;
        Ok((
            client,
            Opened {
                catalog,
                feeds,
                scope,
                stale,
                failures,
                warnings,
                lock: None,
                is_locked: false,
            },
        ))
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

impl Current {
    /// Whether the two merge to the same catalog.
    fn is_like(&self, other: &Self) -> bool {
        let key = |current: &Self| {
            let last =
                current.failure.as_ref().map(|failure| failure.last.as_ref().map(Arc::as_ptr));
            (current.listed.as_ref().map(Arc::as_ptr), last)
        };
        key(self) == key(other)
    }

    fn part<'a>(&'a self, source: &'a str) -> Part<'a> {
        let last = self.failure.as_ref().map(|failure| failure.last.as_deref());
        let silence = last.map(|last| last.map_or(Silence::Unknown, Silence::LastOffered));
        Part { source, listed: self.listed.as_deref(), silence }
    }
}

struct View {
    parts: Vec<Current>,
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
        parts: Vec<Current>,
        scope: &Scope,
    ) -> Result<Arc<Catalog>> {
        let key = (feeds.clone(), scope.clone());
        let is_current =
            |view: &&Arc<View>| view.parts.iter().zip(&parts).all(|(old, new)| old.is_like(new));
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
                let parts = view.parts.iter().zip(names).map(|(current, name)| current.part(name));
                let catalog = Catalog::merge(parts);
                for loss in catalog.warnings().iter().filter(|warning| warning.is_loss()) {
                    tracing::warn!(code = loss.code, "{loss}");
                }
                Ok(Arc::new(catalog))
            })
        };
        view.catalog.get_or_try_init(merge).await.cloned()
    }
}
