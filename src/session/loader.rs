//! From a release to a pinned skill: out of memory, the cache or the source, in that order,
//! and once however many sessions ask at the same time.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, WeakShared};
use lru::LruCache;

use super::feed::Feed;
use crate::cache::{Cache, Key, Lease, Memory, Pin};
use crate::catalog::Release;
use crate::error::{Diagnostic, Error, ErrorCode, Result};
use crate::skill::{Bundle, Digest, Limits};
use crate::source::Artifact;
use crate::sync::{blocking, lock, lru};

pub(super) struct Loader {
    pub cache: Option<Arc<dyn Cache>>,
    pub limits: Limits,
    memory: Arc<Memory>,
    /// The digest that each fingerprint turned out to have.
    fingerprints: Mutex<LruCache<Id, Digest>>,
    /// Weak, so that a download stops when the last caller that wants it is cancelled.
    flights: Mutex<HashMap<Id, WeakShared<Flight>>>,
}

/// A source's identity, and a digest or fingerprint within it.
type Id = (Digest, Digest);
type Flight = BoxFuture<'static, Result<Arc<Pin>>>;

impl Loader {
    pub(super) fn new(
        cache: Option<Arc<dyn Cache>>,
        memory_bytes: usize,
        limits: Limits,
    ) -> Arc<Self> {
        let (memory, fingerprints) = (Memory::new(memory_bytes), Mutex::new(lru(1 << 17)));
        Arc::new(Self { cache, limits, memory, fingerprints, flights: Mutex::default() })
    }

    pub(super) fn cache_for(&self, feed: &Feed) -> Option<&dyn Cache> {
        self.cache.as_deref().filter(|_| !feed.source.is_local())
    }

    pub(super) fn cache_warning(error: Error) -> Diagnostic {
        Diagnostic::warning("cache_unavailable", format!("nothing was cached: {error}"))
    }

    pub(super) async fn load(
        self: &Arc<Self>,
        feed: &Arc<Feed>,
        release: &Release,
    ) -> Result<Arc<Pin>> {
        let id = match release.digest {
            Some(digest) => (feed.identity, digest),
            None => match feed.source.fingerprint(release, &self.limits).await {
                Some(fingerprint) => (feed.identity, fingerprint),
                None => return Box::pin(self.obtain(feed, release)).await,
            },
        };
        let resident = move |loader: &Self, feed: &Feed, digest: Option<Digest>| {
            let digest = digest.or_else(|| lock(&loader.fingerprints).get(&id).copied())?;
            loader.memory.get(digest, || loader.lease(feed, digest))
        };
        if let Some(pin) = resident(self, feed, release.digest) {
            return Ok(pin);
        }
        let flight = {
            let mut flights = lock(&self.flights);
            flights.get(&id).and_then(WeakShared::upgrade).unwrap_or_else(|| {
                let (loader, feed, release) = (self.clone(), feed.clone(), release.clone());
                let flight = async move {
                    // An earlier flight may have landed since we looked.
                    let outcome = match resident(&loader, &feed, release.digest) {
                        Some(pin) => Ok(pin),
                        None => loader.obtain(&feed, &release).await,
                    };
                    if let (Ok(pin), None) = (&outcome, release.digest) {
                        lock(&loader.fingerprints).put(id, pin.bundle.digest);
                    }
                    lock(&loader.flights).remove(&id);
                    outcome
                };
                let flight = flight.boxed().shared();
                flights.extend(flight.downgrade().map(|weak| (id, weak)));
                flight
            })
        };
        flight.await
    }

    async fn obtain(&self, feed: &Feed, release: &Release) -> Result<Arc<Pin>> {
        let (cache, expected, limits) = (self.cache_for(feed), release.digest, self.limits);
        let open = |bytes| blocking(move || Bundle::open(bytes, expected, &limits));
        let keep = |bundle: Bundle| {
            let digest = bundle.digest;
            self.memory.insert(bundle, || self.lease(feed, digest))
        };

        if let (Some(cache), Some(digest)) = (cache, expected)
            && let Ok(Some(bytes)) = cache.get(Key::Artifact(digest)).await
        {
            match open(bytes).await {
                Err(error) if error.code() == ErrorCode::DigestMismatch => {
                    tracing::warn!(%digest, "a cached artifact is damaged; fetching it again");
                }
                outcome => return outcome.map(keep),
            }
        }

        let Artifact { bytes, warnings } = feed.source.fetch(release, &limits).await?;
        let mut bundle = open(bytes.clone()).await?;
        bundle.warnings.extend(warnings);
        if let Some(cache) = cache
            && let Err(error) = cache.put(Key::Artifact(bundle.digest), bytes).await
        {
            let warning = Self::cache_warning(error);
            tracing::warn!(code = warning.code, "{warning}");
            bundle.warnings.push(warning);
        }
        Ok(keep(bundle))
    }

    fn lease(&self, feed: &Feed, digest: Digest) -> Lease {
        self.cache_for(feed).map(|cache| cache.pin(digest)).unwrap_or_default()
    }
}
