//! Remote sources, against real servers on loopback.

mod access;
mod catalogs;
mod faults;
mod git;
mod habits;
mod host;
mod interop;
mod pinning;
mod publishing;
mod rebuilding;
mod sessions;
mod versions;

pub use host::{Host, Page};
use host::{INDEX, archive, entry};
use skillbelt::source::Source;
use skillbelt::{Client, ClientBuilder, ErrorCode, Result, Session};

/// A client of one source, `team`, that keeps nothing on disk unless it is given a cache.
pub fn client(source: impl Source) -> ClientBuilder {
    Client::builder().source("team", source).memory_only()
}

pub async fn open(client: &Client) -> Session {
    client.session("team").await.unwrap()
}

/// The instructions of `reference` in a new session.
pub async fn task(client: &Client, reference: &str) -> Result<String> {
    Ok(client.session("team").await?.activate(reference).await?.instructions().to_owned())
}

#[track_caller]
pub fn code<T: std::fmt::Debug>(outcome: Result<T>) -> ErrorCode {
    outcome.unwrap_err().code()
}

fn names(session: &Session) -> Vec<&str> {
    session.catalog().entries().map(|entry| entry.name.as_str()).collect()
}
