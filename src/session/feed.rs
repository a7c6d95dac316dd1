//! One source's catalog over time: reused while fresh, confirmed when not, and served stale only
//! in an outage, within the age that the operator allows.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant, SystemTime};

use lru::LruCache;

use super::loader::Loader;
use super::record::{self, Known};
use crate::cache::Key;
use crate::catalog::Inventory;
use crate::error::{Diagnostic, Error, Result};
use crate::skill::Digest;
use crate::source::{Query, Retention, Source};
use crate::sync::{blocking, lock, lru};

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
    /// Held for a check. Has when the latest one began, and what came of it.
    checked: tokio::sync::Mutex<Option<(Instant, Result<Current>)>>,
}

#[derive(Clone)]
pub(super) struct Current {
    pub inventory: Arc<Inventory>,
    pub stale: bool,
    pub warning: Option<Diagnostic>,
}

impl Current {
    fn of(known: &Known) -> Self {
        Self { inventory: known.inventory.clone(), stale: false, warning: None }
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
        if only_scoped { Ok(()) } else { self.current(loader, &None, true).await.map(drop) }
    }

    pub(super) fn last_offered(&self, scope: &Scope) -> Option<Arc<Inventory>> {
        lock(&lock(&self.state).scopes.peek(scope)?.last).clone()
    }

    pub(super) async fn current(
        &self,
        loader: &Loader,
        scope: &Scope,
        refresh: bool,
    ) -> Result<Current> {
        let fresh = |slot: &Slot, refreshed| {
            let known = lock(&slot.known);
            known.as_deref().filter(|known| !refresh && known.is_fresh(refreshed)).map(Current::of)
        };
        let (slot, refreshed) = {
            let State { scopes, refreshed } = &mut *lock(&self.state);
            if let Some(current) = scopes.get(scope).and_then(|slot| fresh(slot, *refreshed)) {
                return Ok(current);
            }
            (scopes.get_or_insert(scope.clone(), Arc::default).clone(), *refreshed)
        };
        let arrived = Instant::now();
        // Boxed, so that the sessions that never get here don't carry its state.
        Box::pin(async {
            let mut checked = slot.checked.lock().await;
            let is_first = checked.is_none() && lock(&slot.known).is_none();
            if let Some(cache) = loader.cache_for(self).filter(|_| is_first) {
                let stored = record::load(cache, self.key(scope)).await;
                *lock(&slot.last) = stored.as_ref().map(|known| known.inventory.clone());
                *lock(&slot.known) = stored.map(Arc::new);
            }
            match (fresh(&slot, refreshed), &*checked) {
                (Some(current), _) => return Ok(current),
                // A check that began after we arrived is as good as our own, so a crowd shares one.
                (_, Some((began, outcome))) if !refresh && *began > arrived => {
                    return outcome.clone();
                }
                _ => {}
            }

            let (mut began, before) = (Instant::now(), lock(&slot.known).clone());
            let bypass = refresh || before.as_ref().is_some_and(|known| known.checked < refreshed);
            let outcome = match self.check(loader, scope, &slot, bypass).await {
                Err(error) if error.is_outage() => {
                    // Whoever waited for it shares it, instead of waiting out a second timeout.
                    began = Instant::now();
                    self.fall_back(before.as_deref().filter(|_| !refresh), error)
                }
                outcome => outcome,
            };
            let outcome = outcome.map_err(|e| e.at(format_args!("source `{}`", self.name)));
            *checked = Some((began, outcome.clone()));
            outcome
        })
        .await
    }

    /// Asks the source, and keeps the answer in `slot` and in the cache.
    async fn check(
        &self,
        loader: &Loader,
        scope: &Scope,
        slot: &Slot,
        refresh: bool,
    ) -> Result<Current> {
        let (before, now) = (lock(&slot.known).clone(), SystemTime::now());
        let known = before.as_ref().map(|known| known.revision.as_str());
        let query = Query { known, scope: scope.as_deref(), refresh, limits: loader.limits };
        let mut listed = self.source.list(query).await;

        let cache = loader.cache_for(self);
        if let (Some(cache), Ok(listing)) = (cache, &mut listed) {
            for (digest, bytes) in listing.artifacts.drain(..) {
                cache.put(Key::Artifact(digest), bytes).await.ok();
            }
        }
        if let Ok(listing) = &mut listed
            && let Some(mut inventory) = listing.inventory.take()
        {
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
        let stored_in = cache.filter(|_| before.as_ref().is_some_and(|k| k.stored.is_some()));
        let forget = async || match stored_in {
            Some(cache) => record::forget(cache, self.key(scope)).await,
            None => Ok(()),
        };
        match listed.and_then(|listing| Known::after(before.as_deref(), listing, now)) {
            Ok(mut known) => {
                let saved = match cache.filter(|_| known.retention == Retention::Cache) {
                    Some(cache) => record::save(cache, self.key(scope), &mut known).await,
                    None => forget().await,
                };
                *lock(&slot.last) = Some(known.inventory.clone());
                let warning = saved.err().map(Loader::cache_warning);
                Ok(Current { warning, ..Current::of(lock(&slot.known).insert(known.into())) })
            }
            Err(error) if error.is_outage() => Err(error),
            Err(error) => {
                // A source that has refused us must not be remembered as it was before.
                *lock(&slot.known) = None;
                forget().await.ok();
                Err(error)
            }
        }
    }

    fn key(&self, scope: &Scope) -> Digest {
        Digest::of_parts([self.identity.to_hex(), format!("{scope:?}")])
    }

    fn fall_back(&self, known: Option<&Known>, error: Error) -> Result<Current> {
        let known = known.filter(|known| known.retention != Retention::Never);
        let (Some(known), Some(max_age)) = (known, self.stale) else { return Err(error) };
        let age = known.age();
        let shown = humantime::format_duration(Duration::from_secs(age.as_secs()));
        if age > max_age {
            return Err(error.and(format_args!("; its last catalog, {shown} old, is past `stale`")));
        }
        let message =
            format!("source `{}`: {error}; using its catalog from {shown} ago", self.name);
        let warning = Some(Diagnostic::warning("catalog_stale", message));
        Ok(Current { stale: true, warning, ..Current::of(known) })
    }
}
