//! From a release to a pinned skill: out of memory, the cache or the source, in that order,
//! and once however many sessions ask at the same time.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use bytes::Bytes;
use futures_util::FutureExt;
use futures_util::future::{BoxFuture, WeakShared};
use lru::LruCache;
use tokio::sync::Semaphore;

use super::feed::{Feed, Scope};
use crate::cache::{Cache, Key, Lease, Memory, Pin};
use crate::catalog::Release;
use crate::error::{Diagnostic, Error, ErrorCode, Result};
use crate::skill::{Bundle, Digest, Limits};
use crate::source::Artifact;
use crate::sync::{blocking, lock, lru};

/// How many local skills are read at once where callers can't share a read, as just after an edit.
/// Each read holds copies of its own until its digest is known.
const UNSHARED_READS: usize = 4;

pub(super) struct Loader {
    pub cache: Option<Arc<dyn Cache>>,
    pub limits: Limits,
    memory: Arc<Memory>,
    /// The digest that each fingerprint turned out to have.
    fingerprints: Mutex<LruCache<Id, Digest>>,
    /// Weak, so that a download stops when the last caller that wants it is cancelled.
    flights: Mutex<HashMap<Id, WeakShared<Flight>>>,
    unshared_reads: Semaphore,
}

/// A source's identity, and a digest or qualified fingerprint within it.
type Id = (Digest, Digest);
type Flight = BoxFuture<'static, Result<Arc<Pin>>>;

impl Loader {
    pub(super) fn new(
        cache: Option<Arc<dyn Cache>>,
        memory_bytes: usize,
        limits: Limits,
    ) -> Arc<Self> {
        let (memory, fingerprints) = (Memory::new(memory_bytes), Mutex::new(lru(1 << 17)));
        let (flights, unshared_reads) = (Mutex::default(), Semaphore::new(UNSHARED_READS));
        Arc::new(Self { cache, limits, memory, fingerprints, flights, unshared_reads })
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
        scope: &Scope,
        release: &Release,
    ) -> Result<Arc<Pin>> {
        let id = match release.digest {
            Some(digest) => (feed.identity, digest),
            None => match feed.source.fingerprint(release, &self.limits).await {
                Some(fingerprint) => (feed.identity, qualify(fingerprint, feed, scope, release)),
                None if feed.source.is_local() => {
                    let _turn = self.unshared_reads.acquire().await;
                    return Box::pin(self.obtain(feed, release)).await;
                }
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

    /// As [`load`](Self::load), but takes what was kept if a local source has moved on.
    pub(super) async fn recover(
        self: &Arc<Self>,
        feed: &Arc<Feed>,
        scope: &Scope,
        release: &Release,
    ) -> Result<Arc<Pin>> {
        match (self.load(feed, scope, release).await, release.digest) {
            (Err(error), Some(digest)) if feed.source.is_local() => {
                self.cached(feed, digest).await?.ok_or(error)
            }
            (outcome, _) => outcome,
        }
    }

    /// Puts an artifact that passed by the cache into it, once while it stays in memory.
    pub(super) async fn keep(&self, bundle: &Bundle) {
        struct Kept;
        let (Some(cache), Some(bytes)) = (&self.cache, &bundle.uncached) else { return };
        let put = async { cache.put(Key::Artifact(bundle.digest), bytes.clone()).await };
        let kept = bundle.memo.get(bundle.digest, async { put.await.map(|()| Kept) }).await;
        if let Err(warning) = kept.map_err(Self::cache_warning) {
            tracing::warn!(code = warning.code, "{warning}");
        }
    }

    async fn obtain(&self, feed: &Feed, release: &Release) -> Result<Arc<Pin>> {
        let cache = self.cache_for(feed);
        if let (Some(_), Some(digest)) = (cache, release.digest)
            && let Some(pin) = self.cached(feed, digest).await?
        {
            return Ok(pin);
        }

        let Artifact { bytes, warnings } = feed.source.fetch(release, &self.limits).await?;
        let mut bundle = self.open(bytes.clone(), release.digest).await?;
        bundle.warnings.extend(warnings);
        match cache {
            Some(cache) => {
                if let Err(error) = cache.put(Key::Artifact(bundle.digest), bytes).await {
                    let warning = Self::cache_warning(error);
                    tracing::warn!(code = warning.code, "{warning}");
                    bundle.warnings.push(warning);
                }
            }
            None if self.cache.is_some() => bundle.uncached = Some(bytes),
            None => {}
        }
        Ok(self.admit(feed, bundle))
    }

    /// What the cache holds under `digest`, unless that is damaged.
    async fn cached(&self, feed: &Feed, digest: Digest) -> Result<Option<Arc<Pin>>> {
        let Some(cache) = &self.cache else { return Ok(None) };
        let Ok(Some(bytes)) = cache.get(Key::Artifact(digest)).await else { return Ok(None) };
        match self.open(bytes, Some(digest)).await {
            Err(error) if error.code() == ErrorCode::DigestMismatch => {
                tracing::warn!(%digest, "a cached artifact is damaged, and counts as missing");
                Ok(None)
            }
            outcome => Ok(Some(self.admit(feed, outcome?))),
        }
    }

    async fn open(&self, bytes: Bytes, expected: Option<Digest>) -> Result<Bundle> {
        let limits = self.limits;
        blocking(move || Bundle::open(bytes, expected, &limits)).await
    }

    fn admit(&self, feed: &Feed, bundle: Bundle) -> Arc<Pin> {
        let digest = bundle.digest;
        self.memory.insert(bundle, || self.lease(feed, digest))
    }

    fn lease(&self, feed: &Feed, digest: Digest) -> Lease {
        self.cache_for(feed).map(|cache| cache.pin(digest)).unwrap_or_default()
    }
}

/// A fingerprint tells only whether one release has changed. It may be as little as a row's version
/// number, which other skills and other tenants have too.
fn qualify(fingerprint: Digest, feed: &Feed, scope: &Scope, release: &Release) -> Digest {
    let fingerprint = <[u8; 32]>::from(fingerprint);
    let parts = [&fingerprint, feed.name.as_bytes(), release.location.as_bytes()];
    Digest::of_parts(parts.into_iter().chain(scope.as_deref().map(str::as_bytes)))
}
