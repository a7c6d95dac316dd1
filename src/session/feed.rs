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
use crate::sync::{lock, lru};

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
    scopes: LruCache<Scope, Arc<tokio::sync::Mutex<Slot>>>,
    /// No catalog confirmed before this is fresh.
    refreshed: SystemTime,
}

#[derive(Default)]
struct Slot {
    known: Option<Known>,
    /// When the latest check began, and what came of it.
    checked: Option<(Instant, Result<Current>)>,
}

#[derive(Clone)]
pub(super) struct Current {
    pub inventory: Arc<Inventory>,
    pub stale: bool,
    pub warning: Option<Diagnostic>,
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

    pub(super) async fn current(
        &self,
        loader: &Loader,
        scope: &Scope,
        refresh: bool,
    ) -> Result<Current> {
        let arrived = Instant::now();
        let (slot, refreshed) = {
            let mut state = lock(&self.state);
            (state.scopes.get_or_insert(scope.clone(), Arc::default).clone(), state.refreshed)
        };
        let mut slot = slot.lock().await;
        let key = || Digest::of_parts([self.identity.to_hex(), format!("{scope:?}")]);
        let cache = loader.cache_for(self);
        if let (Some(cache), None, None) = (cache, &slot.known, &slot.checked) {
            slot.known = record::load(cache, key()).await;
        }

        if !refresh {
            if let Some(known) = slot.known.as_ref().filter(|known| known.is_fresh(refreshed)) {
                return Ok(Current {
                    inventory: known.inventory.clone(),
                    stale: false,
                    warning: None,
                });
            }
            // A check that began after we arrived is as good as our own, so a crowd shares one.
            if let Some((_, outcome)) = slot.checked.as_ref().filter(|(began, _)| *began > arrived)
            {
                return outcome.clone();
            }
        }

        let (began, now) = (Instant::now(), SystemTime::now());
        let bypass = refresh || slot.known.as_ref().is_some_and(|known| known.checked < refreshed);
        let query = Query {
            known: slot.known.as_ref().map(|known| known.revision.as_str()),
            scope: scope.as_deref(),
            refresh: bypass,
            limits: loader.limits,
        };
        let mut listed = self.source.list(query).await;
        // Whoever waited for an outage shares it, instead of waiting out a second timeout.
        let began =
            if listed.as_ref().is_err_and(Error::is_outage) { Instant::now() } else { began };
        if let (Some(cache), Ok(listing)) = (cache, &mut listed) {
            for (digest, bytes) in listing.artifacts.drain(..) {
                cache.put(Key::Artifact(digest), bytes).await.ok();
            }
        }
        let was_stored = slot.known.as_ref().is_some_and(|known| known.stored.is_some());
        let outcome =
            match listed.and_then(|listing| Known::after(slot.known.as_ref(), listing, now)) {
                Ok(mut known) => {
                    let saved = match cache {
                        Some(cache) if known.retention == Retention::Cache => {
                            record::save(cache, key(), &mut known).await
                        }
                        Some(cache) if was_stored => record::forget(cache, key()).await,
                        _ => Ok(()),
                    };
                    let inventory = slot.known.insert(known).inventory.clone();
                    Ok(Current {
                        inventory,
                        stale: false,
                        warning: saved.err().map(Loader::cache_warning),
                    })
                }
                Err(error) if error.is_outage() => {
                    self.fall_back(slot.known.as_ref().filter(|_| !refresh), error)
                }
                Err(error) => {
                    // A source that has refused us must not be remembered as it was before.
                    slot.known = None;
                    if let Some(cache) = cache.filter(|_| was_stored) {
                        record::forget(cache, key()).await.ok();
                    }
                    Err(error)
                }
            };
        let outcome = outcome.map_err(|error| error.at(format_args!("source `{}`", self.name)));
        slot.checked = Some((began, outcome.clone()));
        outcome
    }

    fn fall_back(&self, known: Option<&Known>, error: Error) -> Result<Current> {
        let known = known.filter(|known| known.retention != Retention::Never);
        let (Some(known), Some(max_age)) = (known, self.stale) else { return Err(error) };
        let age = known.age();
        let shown = humantime::format_duration(Duration::from_secs(age.as_secs()));
        if age > max_age {
            let message = format!("{error}; its last catalog, {shown} old, is past `stale`");
            return Err(error.code().error(message));
        }
        let message =
            format!("source `{}`: {error}; using its catalog from {shown} ago", self.name);
        let warning = Some(Diagnostic::warning("catalog_stale", message));
        Ok(Current { inventory: known.inventory.clone(), stale: true, warning })
    }
}
