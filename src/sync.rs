//! Sharing work between tasks: locks that can't panic, the blocking pool, and memoised results.

use std::any::{Any, TypeId};
use std::hash::Hash;
use std::num::NonZeroUsize;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;

use lru::LruCache;
use tokio::sync::OnceCell;
use tracing::{Instrument, Span};

use crate::error::{ErrorCode, Result};

/// Every lock here guards a cache or a map that is valid between any two statements,
/// so a panic elsewhere is no reason to stop using it.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Runs file I/O or heavy computation off the async threads.
pub(crate) async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    tokio::task::spawn_blocking(work)
        .await
        .map_err(|error| ErrorCode::Io.error(&error).with_source(error))?
}

/// Maps `items` in order, on all cores if there are enough of them.
pub(crate) fn on_all_cores<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    /// Fewer skills aren't worth a thread of their own.
    const LEAST_SHARE: usize = 128;
    let work_on = |share: &[T]| share.iter().map(&work).collect::<Vec<_>>();
    if items.len() <= LEAST_SHARE {
        return work_on(items);
    }
    let cores = thread::available_parallelism().map_or(1, usize::from);
    thread::scope(|scope| {
        let start =
            |share| (share, thread::Builder::new().spawn_scoped(scope, move || work_on(share)));
        let shares = items.chunks(items.len().div_ceil(cores).max(LEAST_SHARE));
        let mut results = Vec::with_capacity(items.len());
        for (share, worker) in Vec::from_iter(shares.map(start)) {
            // What no thread could do is done here.
            let outcome = worker.ok().and_then(|worker| worker.join().ok());
            results.extend(outcome.unwrap_or_else(|| work_on(share)));
        }
        results
    })
}

/// Runs `work` in `span`, whose field `error.type` gets the code of a failure, but not its message.
pub(crate) async fn traced<T>(span: Span, work: impl Future<Output = Result<T>>) -> Result<T> {
    let outcome = work.instrument(span.clone()).await;
    if let Err(error) = &outcome {
        span.record("error.type", error.code().as_str());
    }
    outcome
}

/// An LRU map that allocates as it fills.
pub(crate) fn lru<K: Hash + Eq, V>(capacity: usize) -> LruCache<K, V> {
    LruCache::sparse(NonZeroUsize::new(capacity).unwrap_or(NonZeroUsize::MIN))
}

/// Results derived from an immutable value, kept as long as that value and computed once
/// however many tasks ask. A key is a type plus a hash of the other inputs.
#[derive(Debug)]
pub(crate) struct Memo(Mutex<LruCache<(TypeId, [u8; 32]), Slot>>);

type Slot = Arc<OnceCell<Arc<dyn Any + Send + Sync>>>;

impl Default for Memo {
    fn default() -> Self {
        Self(Mutex::new(lru(512)))
    }
}

impl Memo {
    /// Failures aren't remembered.
    pub(crate) async fn get<T: Send + Sync + 'static>(
        &self,
        key: impl Into<[u8; 32]>,
        compute: impl Future<Output = Result<T>>,
    ) -> Result<Arc<T>> {
        let key = (TypeId::of::<T>(), key.into());
        let slot = lock(&self.0).get_or_insert(key, Slot::default).clone();
        let value = slot.get_or_try_init(|| async { Ok(Arc::new(compute.await?) as _) }).await?;
        value.clone().downcast().map_err(|_| unreachable!("the key includes the type"))
    }
}
