//! Unpacked skills in memory: one copy per digest, bounded by bytes, never evicted while pinned.

use std::sync::{Arc, Mutex, Weak};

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
    residents: LruCache<Digest, Resident>,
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
    _lease: Lease,
}

impl Memory {
    pub(crate) fn new(capacity: usize) -> Arc<Self> {
        let state = State { residents: LruCache::unbounded(), bytes: 0 };
        Arc::new(Self { capacity, state: Mutex::new(state) })
    }

    pub(crate) fn get(
        self: &Arc<Self>,
        digest: Digest,
        lease: impl FnOnce() -> Lease,
    ) -> Option<Arc<Pin>> {
        Some(self.pin(lock(&self.state).residents.get_mut(&digest)?, lease))
    }

    pub(crate) fn insert(
        self: &Arc<Self>,
        bundle: Bundle,
        lease: impl FnOnce() -> Lease,
    ) -> Arc<Pin> {
        let size = bundle.size();
        let mut state = lock(&self.state);
        let State { residents, bytes } = &mut *state;
        let resident = residents.get_or_insert_mut(bundle.digest, || {
            *bytes += size;
            Resident { bundle: Arc::new(bundle), size, pin: Weak::new() }
        });
        let pin = self.pin(resident, lease);
        state.shrink_to(self.capacity);
        pin
    }

    fn pin(self: &Arc<Self>, resident: &mut Resident, lease: impl FnOnce() -> Lease) -> Arc<Pin> {
        resident.pin.upgrade().unwrap_or_else(|| {
            let bundle = resident.bundle.clone();
            let pin = Arc::new(Pin { bundle, memory: self.clone(), _lease: lease() });
            resident.pin = Arc::downgrade(&pin);
            pin
        })
    }
}

impl State {
    fn shrink_to(&mut self, capacity: usize) {
        for _ in 0..self.residents.len() {
            if self.bytes <= capacity {
                break;
            }
            match self.residents.pop_lru() {
                Some((digest, used)) if used.pin.strong_count() > 0 => {
                    self.residents.put(digest, used);
                }
                unused => self.bytes -= unused.map_or(0, |(_, resident)| resident.size),
            }
        }
    }
}

impl Drop for Pin {
    fn drop(&mut self) {
        lock(&self.memory.state).shrink_to(self.memory.capacity);
    }
}
