//! What a session makes of sources that fail, and of those that a host brings itself.

mod namesakes;
mod outages;
mod own;
mod servers;
mod settings;
mod spans;

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use async_trait::async_trait;
use skillbelt::source::{Artifact, Folder, Listing, Query, Source};
use skillbelt::{Client, Error, ErrorCode, Limits, Release, Result, Session};

use crate::origin::code;
use crate::support::Tree;

/// A folder that can go down, or hang.
struct Remote {
    folder: Folder,
    down: AtomicBool,
    /// How many listings it has been asked for.
    asked: AtomicUsize,
    /// Makes an outage last until the test lets it end.
    hang: tokio::sync::Mutex<Duration>,
}

impl Remote {
    fn new(tree: &Tree, folder: &str) -> std::sync::Arc<Self> {
        let (down, asked, hang) = Default::default();
        Self { folder: Folder::new(tree.path(folder)), down, asked, hang }.into()
    }
}

#[async_trait]
impl Source for Remote {
    fn location(&self) -> String {
        self.folder.location()
    }

    async fn list(&self, query: Query<'_>) -> Result<Listing> {
        self.asked.fetch_add(1, SeqCst);
        if self.down.load(SeqCst) {
            tokio::time::sleep(*self.hang.lock().await).await;
            return Err(Error::new(ErrorCode::RequestTimeout, "no answer"));
        }
        self.folder.list(query).await
    }

    async fn fetch(&self, release: &Release, limits: &Limits) -> Result<Artifact> {
        self.folder.fetch(release, limits).await
    }
}

/// Both `team` and `community` have a `refund`.
fn two_shelves() -> Tree {
    let tree = Tree::new();
    tree.skill("team/refund", "Ours.").skill("team/pricing", "Prices.");
    tree.skill("community/refund", "Theirs.").skill("community/poems", "Roses.");
    tree
}

fn client(tree: &Tree, team: impl Source) -> Client {
    let community = Folder::new(tree.path("community"));
    let client = Client::builder().source("team", team).source("community", community);
    client.memory_only().build().unwrap()
}

async fn both(client: &Client) -> Session {
    client.session("team").source("community").await.unwrap()
}

async fn text(session: &Session, reference: &str) -> Result<String> {
    Ok(session.activate(reference).await?.instructions().trim().to_owned())
}

fn ids(session: &Session) -> Vec<&str> {
    session.catalog().entries().map(|entry| entry.id()).collect()
}
