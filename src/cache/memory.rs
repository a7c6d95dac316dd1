//! Unpacked skills in memory: one copy per digest, bounded by bytes, never evicted while pinned.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock, Weak};

use lru::LruCache;

use super::Lease;
use crate::skill::{Bundle, Digest};
use crate::sync::lock;

#[derive(Debug)]
pub(crate) struct Memory {
    capacity: usize,
    state: Mutex<State>,
}

#[derive(Debug)]
struct State {
    residents: HashMap<Digest, Resident>,
    /// Those without a pin, so that making room never has to pass over the others.
    idle: LruCache<Digest, ()>,
    bytes: usize,
}

#[derive(Debug)]
struct Resident {
    bundle: Arc<Bundle>,
    size: usize,
    pin: Weak<Pin>,
}

/// Keeps a skill in memory and in the cache backend. All of its users share one.
#[derive(Debug)]
pub(crate) struct Pin {
    pub bundle: Arc<Bundle>,
    memory: Arc<Memory>,
    /// Taken outside the memory's lock, since a backend may touch the disk for it.
    lease: OnceLock<Lease>,
}

impl Memory {
    pub(crate) fn new(capacity: usize) -> Arc<Self> {
        let state = State { residents: HashMap::new(), idle: LruCache::unbounded(), bytes: 0 };
        Arc::new(Self { capacity, state: Mutex::new(state) })
    }

    pub(crate) fn get(
        self: &Arc<Self>,
        digest: Digest,
        lease: impl FnOnce() -> Lease,
    ) -> Option<Arc<Pin>> {
        let mut state = lock(&self.state);
        let State { residents, idle, .. } = &mut *state;
        let pin = self.pin(residents.get_mut(&digest)?, idle);
        drop(state);
        pin.lease.get_or_init(lease);
        Some(pin)
    }

    pub(crate) fn insert(
        self: &Arc<Self>,
        bundle: Bundle,
        lease: impl FnOnce() -> Lease,
    ) -> Arc<Pin> {
        let size = bundle.size();
        let mut state = lock(&self.state);
        let State { residents, idle, bytes } = &mut *state;
        let resident = residents.entry(bundle.digest).or_insert_with(|| {
            *bytes += size;
            Resident { bundle: Arc::new(bundle), size, pin: Weak::new() }
        });
        let pin = self.pin(resident, idle);
        state.shrink_to(self.capacity);
        drop(state);
        pin.lease.get_or_init(lease);
        pin
    }

    fn pin(self: &Arc<Self>, resident: &mut Resident, idle: &mut LruCache<Digest, ()>) -> Arc<Pin> {
        resident.pin.upgrade().unwrap_or_else(|| {
            let bundle = resident.bundle.clone();
            idle.pop(&bundle.digest);
            let pin = Arc::new(Pin { bundle, memory: self.clone(), lease: OnceLock::new() });
            resident.pin = Arc::downgrade(&pin);
            pin
        })
    }
}

impl State {
    fn shrink_to(&mut self, capacity: usize) {
        while self.bytes > capacity
            && let Some((digest, ())) = self.idle.pop_lru()
        {
            self.bytes -= self.residents.remove(&digest).map_or(0, |resident| resident.size);
        }
    }
}

impl Drop for Pin {
    fn drop(&mut self) {
        let (mut state, digest) = (lock(&self.memory.state), self.bundle.digest);
        // Another task may have pinned it anew while this one waited for the lock.
        if state.residents.get(&digest).is_some_and(|resident| resident.pin.strong_count() == 0) {
            state.idle.put(digest, ());
            state.shrink_to(self.memory.capacity);
        }
    }
}
