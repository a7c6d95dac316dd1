//! Keeping downloads and catalogs between tasks and processes.
//!
//! A backend is never trusted: whatever it returns is verified, anything damaged counts as
//! missing, and its failures cost a warning instead of the task.

mod disk;
mod memory;
mod record;
#[cfg(feature = "redis")]
mod redis;
mod remote_skills;

use std::any::Any;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
pub use disk::Disk;
pub(crate) use memory::{Memory, Pin};
pub(crate) use record::{get_record, put_record};
#[cfg(feature = "redis")]
pub use redis::Redis;
pub use remote_skills::WithRemoteSkills;
use serde::Serialize;

use crate::error::Result;
use crate::skill::Digest;

/// Storage that may forget anything at any time.
#[async_trait]
pub trait Cache: Send + Sync + 'static {
    /// Where it is, for people to read. It must hold no secret.
    fn location(&self) -> String {
        std::any::type_name::<Self>().to_owned()
    }

    /// The bytes last put under `key`, if they are still there.
    async fn get(&self, key: Key) -> Result<Option<Bytes>>;

    /// Stores `bytes`, replacing what was there. Readers must never see a part of them.
    async fn put(&self, key: Key, bytes: Bytes) -> Result<()>;

    /// Stores a record that is to be removed after `lifetime`, since it holds users' text. The
    /// default keeps it as long as any other.
    async fn put_for(&self, record: Digest, bytes: Bytes, _lifetime: Duration) -> Result<()> {
        self.put(Key::Record(record), bytes).await
    }

    /// Reads a record without making it last any longer.
    async fn peek(&self, record: Digest) -> Result<Option<Bytes>> {
        self.get(Key::Record(record)).await
    }

    /// Spares an artifact from pruning until the lease is dropped. It is called on the async
    /// threads whenever a skill goes from unused to used, so it must not wait.
    fn pin(&self, _artifact: Digest) -> Lease {
        Lease::default()
    }

    /// Removes what has expired, then the least valuable entries that aren't pinned until at most
    /// `max_bytes` remain, or the backend's own limit. Returns what is left.
    async fn prune(&self, max_bytes: Option<u64>) -> Result<Usage>;

    /// What it holds.
    async fn usage(&self) -> Result<Usage>;
}

#[async_trait]
impl<C: Cache + ?Sized> Cache for Arc<C> {
    fn location(&self) -> String {
        (**self).location()
    }

    async fn get(&self, key: Key) -> Result<Option<Bytes>> {
        (**self).get(key).await
    }

    async fn put(&self, key: Key, bytes: Bytes) -> Result<()> {
        (**self).put(key, bytes).await
    }

    async fn put_for(&self, record: Digest, bytes: Bytes, lifetime: Duration) -> Result<()> {
        (**self).put_for(record, bytes, lifetime).await
    }

    async fn peek(&self, record: Digest) -> Result<Option<Bytes>> {
        (**self).peek(record).await
    }

    fn pin(&self, artifact: Digest) -> Lease {
        (**self).pin(artifact)
    }

    async fn prune(&self, max_bytes: Option<u64>) -> Result<Usage> {
        (**self).prune(max_bytes).await
    }

    async fn usage(&self) -> Result<Usage> {
        (**self).usage().await
    }
}

/// What a [`Cache`] stores something under.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Key {
    /// An artifact, by the digest of its bytes.
    Artifact(Digest),
    /// A catalog or another record that can be made again, by a hash of what it is about.
    Record(Digest),
}

/// Holds a pin in a [`Cache`] until it is dropped.
#[derive(Debug, Default)]
pub struct Lease {
    _guard: Option<Box<dyn Any + Send + Sync>>,
}

impl Lease {
    /// A lease that drops `guard` when it ends.
    pub fn new(guard: impl Any + Send + Sync) -> Self {
        Self { _guard: Some(Box::new(guard)) }
    }
}

/// How much a [`Cache`] holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Usage {
    /// The number of artifacts.
    pub artifacts: usize,
    /// How many of them a live session has pinned.
    pub pinned: usize,
    /// The size of artifacts and records together.
    pub bytes: u64,
}
