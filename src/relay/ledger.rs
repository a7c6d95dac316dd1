//! Where the ledger's records are kept: the latest in memory, and all in the cache, each for a time.
//!
//! A stored record is its content, its expiry in Unix milliseconds, and the digest of those two.

use std::fmt;
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use bytes::Bytes;
use tokio::sync::Semaphore;

use crate::recent::Recent;
use crate::session::Client;
use crate::skill::Digest;
use crate::sync::lock;

const MEMORY_BYTES: usize = 64 << 20;

/// Writes that may be under way with nobody waiting for them. More have to wait.
const BACKLOG: u32 = 256;

/// The notes and skill rounds that clients never see, and the version of the skills that each
/// conversation is on. **It holds conversations' text**, and may be lost. Clones share it.
#[derive(Clone)]
pub struct Ledger {
    client: Option<Client>,
    lifetime: Duration,
    memory: Arc<Mutex<Recent<Digest, Record>>>,
    backlog: Arc<Semaphore>,
}

#[derive(Clone)]
pub(super) struct Record {
    pub content: Bytes,
    expires: SystemTime,
}

impl Ledger {
    /// A ledger in the cache of `client`, which outlasts the process and which replicas can share.
    pub fn new(client: &Client) -> Self {
        Self { client: client.cache().map(|_| client.clone()), ..Self::memory_only() }
    }

    /// A ledger of the latest 64 MiB, which is never written anywhere.
    pub fn memory_only() -> Self {
        Self {
            client: None,
            lifetime: Duration::from_secs(24 * 3600),
            memory: Arc::new(Mutex::new(Recent::new(MEMORY_BYTES))),
            backlog: Arc::new(Semaphore::new(BACKLOG as usize)),
        }
    }

    /// How long a conversation is remembered after its last request: a day by default, and a year
    /// at most. What it has in the ledger is gone a quarter of that later.
    #[must_use]
    pub fn lifetime(self, lifetime: Duration) -> Self {
        Self { lifetime: lifetime.min(Duration::from_secs(365 * 24 * 3600)), ..self }
    }

    /// Waits until the cache has everything, as before the process ends.
    pub async fn flush(&self) {
        drop(self.backlog.acquire_many(BACKLOG).await);
    }

    /// For a record that is as good as any other under its key.
    pub(super) async fn get(&self, key: Digest) -> Option<Record> {
        match self.remembered(key) {
            Some(record) => Some(record),
            None => self.stored(key).await,
        }
    }

    /// For a record that another process may have replaced.
    pub(super) async fn get_latest(&self, key: Digest) -> Option<Record> {
        self.stored(key).await.or_else(|| self.remembered(key))
    }

    /// Whether a record will be gone before a conversation that uses it now is forgotten.
    pub(super) fn is_fading(&self, record: &Record) -> bool {
        record.expires < SystemTime::now() + self.lifetime
    }

    /// Keeps `records`, in order. Unless `waits`, it returns once memory has them.
    pub(super) async fn put(&self, records: Vec<(Digest, Bytes)>, waits: bool) {
        self.put_for(records, self.life(), waits).await;
    }

    pub(super) async fn put_for(&self, records: Vec<(Digest, Bytes)>, life: Duration, waits: bool) {
        let expires = SystemTime::now() + life;
        for (key, content) in &records {
            self.remember(*key, Record { content: content.clone(), expires });
        }
        let Some(client) = self.client.clone() else { return };
        let room = self.backlog.clone().acquire_owned().await;
        let write = async move {
            let (Some(cache), _room) = (client.cache(), room) else { return };
            for (key, content) in records {
                if let Err(error) = cache.put_for(key, seal(&content, expires), life).await {
                    return tracing::warn!(code = "ledger_unwritten", "{error}");
                }
            }
        };
        if waits { write.await } else { drop(tokio::spawn(write)) }
    }

    /// Whether this record was put within the last second.
    pub(super) fn has_just_put(&self, key: Digest) -> bool {
        let soonest = SystemTime::now() + self.life() - Duration::from_secs(1);
        self.remembered(key).is_some_and(|record| record.expires > soonest)
    }

    /// A record's. The extra time spares renewing it with each use.
    fn life(&self) -> Duration {
        self.lifetime + self.lifetime / 4
    }

    /// Asks only this process's memory.
    pub(super) fn remembered(&self, key: Digest) -> Option<Record> {
        let record = lock(&self.memory).touch(&key)?.clone();
        (record.expires > SystemTime::now()).then_some(record)
    }

    fn remember(&self, key: Digest, record: Record) {
        let bytes = record.content.len();
        lock(&self.memory).put(key, record, bytes);
    }

    async fn stored(&self, key: Digest) -> Option<Record> {
        let bytes = self.client.as_ref()?.cache()?.peek(key).await.ok()??;
        let record = unseal(bytes).filter(|record| record.expires > SystemTime::now())?;
        self.remember(key, record.clone());
        Some(record)
    }
}

fn seal(content: &[u8], expires: SystemTime) -> Bytes {
    let expires = expires.duration_since(UNIX_EPOCH).unwrap_or_default().as_millis() as u64;
    let mut bytes = [content, &expires.to_be_bytes()].concat();
    bytes.extend(<[u8; 32]>::from(Digest::of(&bytes)));
    bytes.into()
}

/// Damage is a miss.
fn unseal(bytes: Bytes) -> Option<Record> {
    let (sealed, digest) = bytes.split_last_chunk::<32>()?;
    let (content, expires) = sealed.split_last_chunk()?;
    let expires = UNIX_EPOCH.checked_add(Duration::from_millis(u64::from_be_bytes(*expires)))?;
    let is_whole = *digest == <[u8; 32]>::from(Digest::of(sealed));
    is_whole.then(|| Record { content: bytes.slice_ref(content), expires })
}

impl fmt::Debug for Ledger {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Ledger").field("lifetime", &self.lifetime).finish_non_exhaustive()
    }
}
