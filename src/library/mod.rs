//! A writable library of skills that every replica shares.
//!
//! The rules are written once, in [`Library`], over a small [`Store`]. A write stores its blobs
//! first and then swaps one index, so a reader sees all of it or none, and no lock is held that a
//! crash could leave behind.

mod collect;
mod draft;
mod history;
mod index;
mod packs;
mod read;
mod review;
mod store;
mod upload;
mod write;

use std::fmt;
use std::sync::{Arc, Mutex};
use std::time::Duration;

pub use collect::{Collected, Retain};
pub use draft::Draft;
pub use read::{Revision, Status};
#[cfg(feature = "mongodb")]
pub use store::MongoDb;
#[cfg(feature = "postgres")]
pub use store::Postgres;
#[cfg(feature = "redis")]
pub use store::Redis;
#[cfg(feature = "s3")]
pub use store::S3;
pub use store::{BlobId, Directory, IndexRead, Store};
pub use upload::Upload;
pub use write::{Outcome, Published};

use crate::error::{Diagnostic, ErrorCode, Result};
use crate::skill::{Digest, SkillName};

/// Skills in a [`Store`], with their history. It is a [`Source`](crate::source::Source), and a
/// write shows in the next session on every replica. Clones are cheap.
///
/// ```
/// use skillbelt::Client;
/// use skillbelt::library::{Directory, Library, Upload};
///
/// # #[tokio::main] async fn main() -> skillbelt::Result<()> {
/// # let folder = tempfile::tempdir().unwrap();
/// let library = Library::new(Directory::new(folder.path()));
/// library.publish(&Upload::path("examples/skills").await?).await?;
///
/// let client = Client::builder().source("team", library.clone()).build()?;
/// let skill = client.session("team").await?.activate("refund-policy@^2").await?;
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct Library {
    store: Arc<dyn Store>,
    timeout: Duration,
    /// The index as it was last read, so that asking again costs one small round trip.
    seen: Arc<Mutex<read::Seen>>,
    /// Writers in one process take turns instead of racing.
    turn: Arc<tokio::sync::Mutex<()>>,
    /// The current revisions that a write depends on.
    expected: Arc<[(SkillName, Option<Digest>)]>,
    /// Why the latest write may not outlast a crash of the server.
    risk: Arc<Mutex<Option<Diagnostic>>>,
}

/// How many blobs are on their way to or from a store at once.
const CONCURRENCY: usize = 16;

impl Library {
    /// The store isn't contacted until it is needed.
    pub fn new(store: impl Store) -> Self {
        let (seen, turn, expected, risk) = Default::default();
        Self {
            store: Arc::new(store),
            timeout: Duration::from_secs(30),
            seen,
            turn,
            expected,
            risk,
        }
    }

    /// How long the store has to answer each request before it counts as down: 30 seconds by default.
    #[must_use]
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// Holds a request to the timeout, and says which store a failure is about.
    async fn ask<T>(&self, request: impl Future<Output = Result<T>>) -> Result<T> {
        let answer = tokio::time::timeout(self.timeout, request).await.unwrap_or_else(|_| {
            let limit = humantime::format_duration(self.timeout);
            Err(ErrorCode::OriginUnavailable.error(format_args!("no answer within {limit}")))
        });
        answer.map_err(|error| error.at(self.store.location()))
    }
}

impl fmt::Debug for Library {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Library").field(&self.store.location()).finish()
    }
}
