//! Conversations that last: loading twice, compaction, resuming, locking, exporting and events.

mod cancel;
mod events;
mod export;
mod histories;
mod loading;
mod lock;
mod resume;
mod update;

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use bytes::Bytes;
use serde_json::json;
use skillbelt::source::{Artifact, Listing, Query, Source};
use skillbelt::{
    Client, ClientBuilder, Digest, Entry, Error, ErrorCode, Limits, Release, Result, Snapshot,
    ToolResult, Toolkit,
};

use crate::middleware::LOAD;
use crate::support::{call, manifest};

const HIDDEN: &str =
    "---\nname: erase\ndescription: Erase.\ndisable-model-invocation: true\n---\nErase it all.";

/// A remote source that names digests and, until told to forget, keeps its old releases.
#[derive(Default)]
struct Shelf {
    current: Mutex<Vec<(String, Digest)>>,
    blobs: Mutex<HashMap<Digest, Bytes>>,
}

impl Shelf {
    fn of(names: &[&str]) -> Arc<Self> {
        let shelf = Self::default();
        names.iter().for_each(|name| shelf.publish(name, &format!("First {name}.")));
        Arc::new(shelf)
    }

    fn publish(&self, name: &str, body: &str) {
        let bytes = Bytes::from(manifest(name, &format!("About {name}."), body));
        self.withdraw(name);
        self.current.lock().unwrap().push((name.into(), Digest::of(&bytes)));
        self.blobs.lock().unwrap().insert(Digest::of(&bytes), bytes);
    }

    fn withdraw(&self, name: &str) {
        self.current.lock().unwrap().retain(|(other, _)| other != name);
    }

    fn forget_old_releases(&self) {
        let current = self.current.lock().unwrap();
        self.blobs.lock().unwrap().retain(|old, _| current.iter().any(|(_, now)| now == old));
    }

    /// A client as another process would have, sharing nothing with the earlier ones.
    fn client(self: &Arc<Self>) -> ClientBuilder {
        Client::builder().source("shelf", self.clone()).memory_only()
    }

    fn toolkit(self: &Arc<Self>) -> skillbelt::ToolkitBuilder {
        Toolkit::builder(self.client().build().unwrap().session("shelf"))
    }
}

#[async_trait]
impl Source for Shelf {
    fn location(&self) -> String {
        "shelf".into()
    }

    async fn list(&self, _: Query<'_>) -> Result<Listing> {
        tokio::task::yield_now().await;
        let current = self.current.lock().unwrap();
        let entry = |(name, digest): &(String, Digest)| {
            let location = format!("https://user:secret@shelf.test/{name}?signature=secret");
            Entry::new(
                name.parse().unwrap(),
                &format!("About {name}."),
                Release::new(location, Some(*digest)),
            )
        };
        Ok(Listing::new(format!("{current:?}"), current.iter().map(entry).collect(), Vec::new()))
    }

    async fn fetch(&self, release: &Release, _: &Limits) -> Result<Artifact> {
        tokio::task::yield_now().await;
        let bytes = self.blobs.lock().unwrap().get(&release.digest.unwrap()).cloned();
        bytes.map(Artifact::new).ok_or(Error::new(ErrorCode::SkillNotFound, "gone"))
    }
}

async fn load(toolkit: &Toolkit, name: &str) -> ToolResult {
    call(toolkit, LOAD, json!({"name": name})).await
}

/// A snapshot as another process would read it.
async fn stored(toolkit: &Toolkit) -> Snapshot {
    Snapshot::from_json(&toolkit.snapshot().await.unwrap().to_json()).unwrap()
}
