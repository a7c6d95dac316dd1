//! A user's own store: the embedded one, with its requests recorded and faults on demand.

use std::path::Path;
use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use bytes::Bytes;
use skillbelt::library::{BlobId, Directory, IndexRead, Store};
use skillbelt::{Error, ErrorCode, Result};
use tokio::sync::Notify;

#[derive(Clone, Copy, PartialEq)]
pub enum Fault {
    Down,
    /// The next request of this name waits for `resume`.
    PauseAt(&'static str),
    /// A swap takes effect but is reported as refused, as when it is sent twice.
    LostAnswer,
}

#[derive(Clone)]
pub struct Watched {
    store: Directory,
    requests: Arc<Mutex<Vec<&'static str>>>,
    fault: Arc<Mutex<Option<Fault>>>,
    pub paused: Arc<Notify>,
    pub resume: Arc<Notify>,
}

impl Watched {
    pub fn new(folder: &Path) -> Self {
        let (requests, fault, paused, resume) = Default::default();
        Self { store: Directory::new(folder), requests, fault, paused, resume }
    }

    pub fn set(&self, fault: Option<Fault>) {
        *self.fault.lock().unwrap() = fault;
    }

    /// The requests since this was last asked.
    pub fn requests(&self) -> Vec<&'static str> {
        std::mem::take(&mut self.requests.lock().unwrap())
    }

    fn strikes(&self, fault: Fault) -> bool {
        self.fault.lock().unwrap().take_if(|set| *set == fault).is_some()
    }

    async fn enter(&self, request: &'static str) -> Result<()> {
        self.requests.lock().unwrap().push(request);
        if self.strikes(Fault::PauseAt(request)) {
            self.paused.notify_one();
            self.resume.notified().await;
        }
        match *self.fault.lock().unwrap() {
            Some(Fault::Down) => Err(Error::new(ErrorCode::OriginUnavailable, "down")),
            _ => Ok(()),
        }
    }
}

#[async_trait]
impl Store for Watched {
    fn location(&self) -> String {
        self.store.location()
    }

    async fn read_index(&self, known: Option<&str>) -> Result<IndexRead> {
        self.enter("read").await?;
        let read = self.store.read_index(known).await?;
        if matches!(read, IndexRead::Found { .. }) {
            self.requests.lock().unwrap().push("(whole index)");
        }
        Ok(read)
    }

    async fn swap_index(&self, expected: Option<&str>, index: Bytes) -> Result<bool> {
        self.enter("swap").await?;
        Ok(self.store.swap_index(expected, index).await? && !self.strikes(Fault::LostAnswer))
    }

    async fn get_blob(&self, id: BlobId) -> Result<Option<Bytes>> {
        self.enter("get").await?;
        self.store.get_blob(id).await
    }

    async fn put_blob(&self, id: BlobId, bytes: Bytes) -> Result<()> {
        self.enter("put").await?;
        self.store.put_blob(id, bytes).await
    }

    async fn delete_blob(&self, id: BlobId) -> Result<()> {
        self.enter("delete").await?;
        self.store.delete_blob(id).await
    }

    async fn list_blobs(&self) -> Result<Vec<BlobId>> {
        self.enter("list").await?;
        self.store.list_blobs().await
    }
}
