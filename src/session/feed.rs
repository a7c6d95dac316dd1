//! One source's catalog over time: reused while fresh, confirmed when not, and served stale only
//! in an outage, within the age that the operator allows.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant, SystemTime};

use lru::LruCache;

use super::Backoff;
use super::loader::Loader;
use super::record::{self, Known};
use crate::cache::Key;
use crate::catalog::Inventory;
use crate::error::{Diagnostic, Error, Result};
use crate::skill::{Digest, Limits};
use crate::source::{Listing, Query, Retention, Source};
use crate::sync::{blocking, lock, lru, traced};

/// How many tenants' catalogs stay in memory.
pub(super) const MAX_SCOPES: usize = 1024;

pub(super) type Scope = Option<Arc<str>>;

pub(super) struct Feed {
    pub name: Arc<str>,
    pub source: Arc<dyn Source>,
    pub identity: Digest,
    stale: Option<Duration>,
    state: Mutex<State>,
}

struct State {
    scopes: LruCache<Scope, Arc<Slot>>,
    /// No catalog confirmed before this is fresh.
    refreshed: SystemTime,
}

/// One scope's catalog.
#[derive(Default)]
struct Slot {
    known: Mutex<Option<Arc<Known>>>,
    /// What the source last offered. It outlasts a refusal, but only to tell which names it had.
    last: Mutex<Option<Arc<Inventory>>>,
    /// The latest answer that was only a part, by its revision.
    partial: Mutex<Option<(String, Arc<Inventory>)>>,
    backoff: Backoff,
    /// Held for a check. Has when the latest one began, and what came of it.
    checked: tokio::sync::Mutex<Option<(Instant, Current)>>,
}

/// How much a caller needs the source's own answer.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Need {
    /// It has other sources to go on with.
    Optional,
    Required,
    /// No catalog that is already known will do.
    Refresh,
}

/// What a source gives a session.
#[derive(Clone, Default)]
pub(super) struct Current {
    /// Its skills or, beside a failure, those that it could still list.
    pub listed: Option<Arc<Inventory>>,
    pub failure: Option<Failure>,
    pub stale: bool,
    pub warning: Option<Diagnostic>,
}

#[derive(Clone)]
pub(super) struct Failure {
    pub error: Error,
    /// What the source offered when it last answered in full.
    pub last: Option<Arc<Inventory>>,
}

impl Current {
    fn of(known: &Known) -> Self {
        Self { listed: Some(known.inventory.clone()), ..Self::default() }
    }
}

/// A check that failed, and what the source could list all the same.
struct Shortfall {
    error: Error,
    listed: Option<Arc<Inventory>>,
}

impl From<Error> for Shortfall {
    fn from(error: Error) -> Self {
        Self { error, listed: None }
    }
}

impl Feed {
    pub(super) fn new(name: String, source: Arc<dyn Source>, stale: Option<Duration>) -> Self {
        let scopes = lru(MAX_SCOPES);
        let state = Mutex::new(State { scopes, refreshed: SystemTime::UNIX_EPOCH });
        Self { name: name.into(), identity: source.identity(), source, stale, state }
    }

    pub(super) async fn refresh(&self, loader: &Loader) -> Result<()> {
        let only_scoped = {
            let mut state = lock(&self.state);
            state.refreshed = SystemTime::now();
            !state.scopes.is_empty() && !state.scopes.contains(&None)
        };
        // An origin that serves only tenants would refuse a request without a scope.
        if only_scoped {
            return Ok(());
        }
        let current = self.current(loader, &None, Need::Refresh).await;
        current.failure.map_or(Ok(()), |failure| Err(failure.error))
    }

    pub(super) async fn current(&self, loader: &Loader, scope: &Scope, need: Need) -> Current {
        let (slot, refreshed) = {
            let State { scopes, refreshed } = &mut *lock(&self.state);
            (scopes.get_or_insert_ref(scope, Arc::default).clone(), *refreshed)
        };
        match slot.fresh(need, refreshed) {
            Some(current) => current,
            // Boxed, so that the sessions that never get here don't carry its state.
            None => Box::pin(self.confirm(loader, scope, &slot, need, refreshed)).await,
        }
    }

    /// Has the source asked, by this caller or by one of a crowd.
    async fn confirm(
        &self,
        loader: &Loader,
        scope: &Scope,
        slot: &Slot,
        need: Need,
        refreshed: SystemTime,
    ) -> Current {
        let arrived = Instant::now();
        let mut checked = slot.checked.lock().await;
        if let Some(cache) = loader.cache_for(self)
            && checked.is_none()
            && lock(&slot.known).is_none()
            && let Some(stored) = record::load(cache, self.key(scope)).await
        {
            slot.adopt(stored);
        }
        if let Some(current) = slot.fresh(need, refreshed) {
            return current;
        }
        // A check that began after we arrived is as good as our own.
        if let Some((began, current)) = &*checked
            && need != Need::Refresh
            && *began > arrived
        {
            return current.clone();
        }

        let (mut began, before) = (Instant::now(), lock(&slot.known).clone());
        let is_outdated = before.as_ref().is_some_and(|known| known.checked < refreshed);
        let standby = || if need == Need::Refresh { None } else { self.standby(before.clone()) };
        let can_do_without = need == Need::Optional || matches!(standby(), Some(Ok(_)));
        let refresh = need == Need::Refresh || is_outdated;
        let listed = self.list(scope, slot, refresh, can_do_without, loader.limits).await;
        let current = match self.take_in(loader, scope, slot, listed).await {
            Ok(current) => current,
            Err(shortfall) if shortfall.error.is_outage() => {
                // Whoever waited for it shares it, instead of waiting out a second timeout.
                began = Instant::now();
                self.fall_back(slot, standby(), shortfall)
            }
            Err(shortfall) => {
                self.forget(loader, scope, slot).await;
                self.fall_back(slot, None, shortfall)
            }
        };
        checked.insert((began, current)).1.clone()
    }

    async fn list(
        &self,
        scope: &Scope,
        slot: &Slot,
        refresh: bool,
        can_do_without: bool,
        limits: Limits,
    ) -> Result<(Listing, SystemTime)> {
        let (source, scope, known) =
            (self.source.clone(), scope.clone(), lock(&slot.known).clone());
        let span = tracing::info_span!(
            "list_source",
            skillbelt.source.name = &*self.name,
            skillbelt.source.kind = source.kind(),
            "error.type" = tracing::field::Empty,
        );
        let request = async move {
            let (known, asked) = (known.as_ref().map(|known| &*known.revision), SystemTime::now());
            let query = Query { known, scope: scope.as_deref(), refresh, limits };
            Ok((traced(span, source.list(query)).await?, asked))
        };
        if can_do_without {
            slot.backoff.ask(request).await
        } else {
            slot.backoff.wait(request).await
        }
    }

    /// Keeps the source's answer in `slot` and in the cache.
    async fn take_in(
        &self,
        loader: &Loader,
        scope: &Scope,
        slot: &Slot,
        listed: Result<(Listing, SystemTime)>,
    ) -> Result<Current, Shortfall> {
        let ((mut listing, asked), cache) = (listed?, loader.cache_for(self));
        if let Some(error) = listing.failure.take() {
            return Err(Shortfall { error, listed: slot.part(listing) });
        }
        if let Some(cache) = cache {
            for (digest, bytes) in listing.artifacts.drain(..) {
                cache.put(Key::Artifact(digest), bytes).await.ok();
            }
        }
        if let Some(mut inventory) = listing.inventory.take() {
            inventory.withdrawn.append(&mut listing.withdrawn);
            let last = lock(&slot.last).clone();
            let remember = move || {
                if let Some(last) = last {
                    inventory.remember(&last);
                }
                Ok(inventory)
            };
            listing.inventory = Some(blocking(remember).await?);
        }

        let before = lock(&slot.known).clone();
        let mut known = Known::after(before.as_deref(), listing, asked)?;
        let saved = match cache {
            Some(cache) if known.retention == Retention::Cache => {
                record::save(cache, self.key(scope), &mut known).await
            }
            Some(cache) if before.is_some_and(|before| before.stored.is_some()) => {
                record::forget(cache, self.key(scope)).await
            }
            _ => Ok(()),
        };
        Ok(Current { warning: saved.err().map(Loader::cache_warning), ..slot.adopt(known) })
    }

    /// A source that has refused us must not be remembered as it was before.
    async fn forget(&self, loader: &Loader, scope: &Scope, slot: &Slot) {
        let was_stored = lock(&slot.known).take().is_some_and(|known| known.stored.is_some());
        if let Some(cache) = loader.cache_for(self)
            && was_stored
        {
            record::forget(cache, self.key(scope)).await.ok();
        }
    }

    fn key(&self, scope: &Scope) -> Digest {
        let identity = self.identity.to_hex();
        Digest::of_parts([identity.as_str()].into_iter().chain(scope.as_deref()))
    }

    /// The catalog that would stand in during an outage or, if it is too old for that, its age.
    fn standby(&self, known: Option<Arc<Known>>) -> Option<Result<Arc<Known>, Duration>> {
        let known = known.filter(|known| known.retention != Retention::Never)?;
        let age = known.age();
        Some(if age <= self.stale? { Ok(known) } else { Err(age) })
    }

    fn fall_back(
        &self,
        slot: &Slot,
        standby: Option<Result<Arc<Known>, Duration>>,
        Shortfall { error, listed }: Shortfall,
    ) -> Current {
        let shown = |age: Duration| humantime::format_duration(Duration::from_secs(age.as_secs()));
        let error = error.at(format_args!("source `{}`", self.name));
        let error = match standby {
            Some(Ok(known)) => {
                let message = format!("{error}; using its catalog from {} ago", shown(known.age()));
                let warning = Some(Diagnostic::warning("catalog_stale", message));
                return Current { stale: true, warning, ..Current::of(&known) };
            }
            Some(Err(age)) => {
                error.and(format_args!("; its last catalog, {} old, is past `stale`", shown(age)))
            }
            None => error,
        };
        let failure = Some(Failure { error, last: lock(&slot.last).clone() });
        Current { listed, failure, ..Current::default() }
    }
}

impl Slot {
    fn fresh(&self, need: Need, refreshed: SystemTime) -> Option<Current> {
        match &*lock(&self.known) {
            Some(known) if need != Need::Refresh && known.is_fresh(refreshed) => {
                Some(Current::of(known))
            }
            _ => None,
        }
    }

    fn adopt(&self, known: Known) -> Current {
        *lock(&self.last) = Some(known.inventory.clone());
        Current::of(lock(&self.known).insert(known.into()))
    }

    /// One copy for each revision, so that what is memoised on its catalog lasts through the outage.
    fn part(&self, listing: Listing) -> Option<Arc<Inventory>> {
        let mut partial = lock(&self.partial);
        if partial.as_ref().is_none_or(|(revision, _)| *revision != listing.revision) {
            *partial = Some((listing.revision, Arc::new(listing.inventory?)));
        }
        partial.as_ref().map(|(_, inventory)| inventory.clone())
    }
}
