//! What a library needs of its storage: one index that can be swapped atomically, and blobs.

mod directory;
#[cfg(feature = "mongodb")]
mod mongo;
#[cfg(feature = "postgres")]
mod postgres;
#[cfg(feature = "redis")]
mod redis;
#[cfg(feature = "s3")]
mod s3;

use std::fmt;
use std::str::FromStr;

use async_trait::async_trait;
use bytes::Bytes;
pub use directory::Directory;
#[cfg(feature = "mongodb")]
pub use mongo::MongoDb;
#[cfg(feature = "postgres")]
pub use postgres::Postgres;
#[cfg(feature = "redis")]
pub use redis::Redis;
#[cfg(feature = "s3")]
pub use s3::S3;

use crate::error::{Error, ErrorCode, Result};
use crate::skill::Digest;

/// Durable storage for one [`Library`](super::Library).
///
/// A write that has returned is seen by every later read, from any process. Reading creates
/// nothing, and the first write creates whatever it needs. Report an outage as
/// [`OriginUnavailable`](ErrorCode::OriginUnavailable). The `testing` feature has a suite that
/// checks an implementation.
#[async_trait]
pub trait Store: Send + Sync + 'static {
    /// Where it is, for people to read. It must hold no secret.
    fn location(&self) -> String;

    /// One word for what it is, such as `redis`.
    fn kind(&self) -> &'static str {
        "custom"
    }

    /// The key of its catalog in a cache. It must cover everything that decides what the store
    /// shows, credentials included.
    fn identity(&self) -> Digest {
        Digest::of(self.location())
    }

    /// Whether reading it is as cheap as reading a cache, which is then bypassed.
    fn is_local(&self) -> bool {
        false
    }

    /// Reads the index, unless its tag is still `known`. Every session asks this, so that answer
    /// should take one small round trip.
    async fn read_index(&self, known: Option<&str>) -> Result<IndexRead>;

    /// Atomically replaces the index if its tag is `expected`, or creates it if there is none and
    /// `expected` is `None`. Returns whether it did.
    async fn swap_index(&self, expected: Option<&str>, index: Bytes) -> Result<bool>;

    /// Follows each swap, for a server that answers before a write is on its disk: waits until it
    /// is. An error says why it may not be. The write stands, with a warning.
    async fn flush(&self) -> Result<()> {
        Ok(())
    }

    /// A blob's bytes, if it is there.
    async fn get_blob(&self, id: BlobId) -> Result<Option<Bytes>>;

    /// Stores a blob, whole or not at all, in place of any that has its id.
    async fn put_blob(&self, id: BlobId, bytes: Bytes) -> Result<()>;

    /// Deletes a blob. One that isn't there is no error.
    async fn delete_blob(&self, id: BlobId) -> Result<()>;

    /// Every blob, in any order. It may include some that were never finished.
    async fn list_blobs(&self) -> Result<Vec<BlobId>>;
}

/// What [`Store::read_index`] found.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum IndexRead {
    /// Nothing has been written yet.
    Missing,
    /// The index has the tag that the caller knows.
    Unchanged,
    /// Any other index.
    Found {
        /// Differs whenever the bytes do: their digest, say, or an ETag.
        tag: String,
        /// What was last swapped in.
        bytes: Bytes,
    },
}

/// What a blob is stored under, written `<64 hex digits>.<generation>`.
///
/// A collection starts a new generation and deletes only from earlier ones. A skill that is
/// published again meanwhile therefore gets an id that the collection will never touch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct BlobId {
    /// The digest of the bytes.
    pub digest: Digest,
    /// How many collections the library had seen when they were stored.
    pub generation: u64,
}

impl fmt::Display for BlobId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.digest.to_hex(), self.generation)
    }
}

impl FromStr for BlobId {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let id = text.split_once('.').and_then(|(digest, generation)| {
            Some(Self { digest: digest.parse().ok()?, generation: generation.parse().ok()? })
        });
        id.ok_or_else(|| {
            ErrorCode::PathInvalid.error(format_args!("`{text:.80}` is not a blob id"))
        })
    }
}

/// The tag of an index, in a store that has none of its own.
fn tag_of(index: &[u8]) -> String {
    Digest::of(index).to_hex()
}
