//! A pin is a shared OS lock on the artifact's own file, so a crash releases it. Files that were
//! pinned lately stay open, which leaves a warm task nothing to do but lock and unlock.

use std::collections::HashMap;
use std::fs::{File, TryLockError};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use lru::LruCache;

use crate::cache::Lease;
use crate::skill::Digest;
use crate::sync::{lock, lru};

/// The host needs its file descriptors. A pin past this many holds within the process only.
const MAX_LOCKED: usize = 256;
const MAX_IDLE: usize = 16;
/// Uses closer together than this count as one.
const ONE_USE: Duration = Duration::from_millis(100);

#[derive(Debug)]
pub(super) struct Pins(Mutex<State>);

#[derive(Debug)]
struct State {
    /// How many leases each artifact has, and its locked file.
    held: HashMap<Digest, (usize, Option<Handle>)>,
    idle: LruCache<Digest, Handle>,
}

#[derive(Debug)]
struct Handle {
    file: File,
    credited: Instant,
}

struct Held(Arc<Pins>, Digest);

impl Default for Pins {
    fn default() -> Self {
        Self(Mutex::new(State { held: HashMap::new(), idle: lru(MAX_IDLE) }))
    }
}

impl Pins {
    /// Takes over a file that was just read or written, for the pin that usually follows. It may
    /// wait, so it isn't for the async threads.
    pub(super) fn opened(&self, digest: Digest, file: File, credit: impl FnOnce(&File)) {
        credit(&file);
        let is_locked = self.holds(digest) && wait_to_share(&file);
        let mut state = lock(&self.0);
        let has_room = state.held.len() <= MAX_LOCKED;
        let handle = Handle { file, credited: Instant::now() };
        match state.held.get_mut(&digest) {
            Some((_, held)) if has_room && is_locked => *held = Some(handle),
            Some(_) => {}
            None if handle.file.unlock().is_ok() => drop(state.idle.put(digest, handle)),
            None => {}
        }
    }

    /// Never waits: if another process has the file to itself just now, a thread does.
    pub(super) fn pin(
        self: &Arc<Self>,
        digest: Digest,
        open: impl FnOnce() -> Option<File>,
        credit: impl FnOnce(&File),
    ) -> Lease {
        let mut state = lock(&self.0);
        let State { held, idle } = &mut *state;
        let has_room = held.len() < MAX_LOCKED;
        let (leases, slot) = held.entry(digest).or_default();
        *leases += 1;
        if *leases == 1 && has_room {
            let is_usable =
                |old: &Handle| old.file.try_lock_shared().is_ok() && is_linked(&old.file);
            let now = Instant::now();
            if let Some(mut handle) = idle.pop(&digest).filter(is_usable) {
                if now > handle.credited + ONE_USE {
                    credit(&handle.file);
                    handle.credited = now;
                }
                *slot = Some(handle);
            } else if let Some(file) = open() {
                credit(&file);
                match file.try_lock_shared() {
                    Ok(()) => *slot = Some(Handle { file, credited: now }),
                    Err(TryLockError::WouldBlock) => {
                        let pins = self.clone();
                        let wait = move || pins.opened(digest, file, |_| {});
                        std::thread::Builder::new().spawn(wait).ok();
                    }
                    Err(TryLockError::Error(_)) => {}
                }
            }
        }
        Lease::new(Held(self.clone(), digest))
    }

    pub(super) fn holds(&self, digest: Digest) -> bool {
        lock(&self.0).held.contains_key(&digest)
    }

    /// An open file keeps its space even when deleted.
    pub(super) fn close_idle(&self) {
        lock(&self.0).idle.clear();
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        let mut state = lock(&self.0.0);
        let Some((leases, _)) = state.held.get_mut(&self.1) else { return };
        *leases -= 1;
        if *leases == 0
            && let Some((_, Some(handle))) = state.held.remove(&self.1)
            && handle.file.unlock().is_ok()
        {
            state.idle.put(self.1, handle);
        }
    }
}

/// Takes a shared lock. Whoever counts pins or prunes has the file to itself for microseconds, which
/// mustn't cost the pin; but a process that was stopped just then mustn't hold this one up.
fn wait_to_share(file: &File) -> bool {
    for _ in 0..500 {
        match file.try_lock_shared() {
            Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(1)),
            outcome => return outcome.is_ok(),
        }
    }
    false
}

/// Whether the file still has its name, or was pruned while it lay open.
#[cfg(unix)]
fn is_linked(file: &File) -> bool {
    file.metadata().is_ok_and(|metadata| std::os::unix::fs::MetadataExt::nlink(&metadata) > 0)
}

/// Where that can't be told, the file is opened again.
#[cfg(not(unix))]
fn is_linked(_: &File) -> bool {
    false
}
