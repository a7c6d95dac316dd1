//! Sharing artifacts with the Remote Skills SDKs. One malformed object there stops those SDKs
//! for every skill, so we add only what they are sure to accept, whole, and never delete theirs.

mod object;

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;

use super::{Cache, Key, Lease, Usage};
use crate::error::{Error, Result};
use crate::skill::Digest;
use crate::sync::blocking;

/// The SDKs' own default limit. Eviction is their job, so past it we add nothing.
const MAX_BYTES: u64 = 512 << 20;
const STAGING_PREFIX: &str = "skillbelt-";
const LEFTOVER_AGE: Duration = Duration::from_secs(3600);

/// A [`Cache`] that also reads from, and adds to, the cache of the Remote Skills SDKs.
#[derive(Debug)]
pub struct WithRemoteSkills<C> {
    own: C,
    root: Arc<Path>,
}

impl<C> WithRemoteSkills<C> {
    /// `folder` is the SDKs' cache root: `remote-skills` in the user's cache directory, by default.
    pub fn new(own: C, folder: impl Into<PathBuf>) -> Self {
        Self { own, root: folder.into().join("cache-v1").into() }
    }

    fn object(&self, digest: Digest) -> PathBuf {
        let hex = digest.to_hex();
        ["objects", "sha256", &hex[..2], &hex[2..]]
            .iter()
            .fold(self.root.to_path_buf(), |p, n| p.join(n))
    }

    async fn share(&self, digest: Digest, bytes: Bytes) {
        let (root, target) = (self.root.clone(), self.object(digest));
        let publish =
            move || publish(&root, &target, digest, bytes).map_err(|e| Error::io(&root, e));
        if let Err(error) = blocking(publish).await {
            tracing::warn!(code = "cache_unavailable", "nothing was shared: {error}");
        }
    }
}

#[async_trait]
impl<C: Cache> Cache for WithRemoteSkills<C> {
    fn location(&self) -> String {
        self.own.location()
    }

    async fn get(&self, key: Key) -> Result<Option<Bytes>> {
        let own = self.own.get(key).await;
        let Key::Artifact(digest) = key else { return own };
        if let Ok(Some(bytes)) = own {
            self.share(digest, bytes.clone()).await;
            return Ok(Some(bytes));
        }
        let theirs = self.object(digest).join("artifact");
        blocking(move || Ok(fs::read(theirs).ok().map(Bytes::from))).await
    }

    async fn put(&self, key: Key, bytes: Bytes) -> Result<()> {
        if let Key::Artifact(digest) = key {
            self.share(digest, bytes.clone()).await;
        }
        self.own.put(key, bytes).await
    }

    async fn put_for(&self, record: Digest, bytes: Bytes, lifetime: Duration) -> Result<()> {
        self.own.put_for(record, bytes, lifetime).await
    }

    async fn peek(&self, record: Digest) -> Result<Option<Bytes>> {
        self.own.peek(record).await
    }

    fn pin(&self, artifact: Digest) -> Lease {
        self.own.pin(artifact)
    }

    async fn prune(&self, max_bytes: Option<u64>) -> Result<Usage> {
        self.own.prune(max_bytes).await
    }

    async fn usage(&self) -> Result<Usage> {
        self.own.usage().await
    }
}

fn publish(root: &Path, target: &Path, digest: Digest, artifact: Bytes) -> io::Result<()> {
    if target.exists() {
        return Ok(());
    }
    let Some(files) = object::files(digest, artifact) else { return Ok(()) };
    if size_of(root) + files.iter().map(|(_, bytes)| bytes.len() as u64).sum::<u64>() > MAX_BYTES {
        return Ok(());
    }
    let staging = root.join("tmp");
    fs::create_dir_all(&staging)?;
    sweep(&staging)?;
    let staged = tempfile::Builder::new().prefix(STAGING_PREFIX).tempdir_in(&staging)?;
    for (path, bytes) in files {
        let path = staged.path().join(path);
        path.parent().map(fs::create_dir_all).transpose()?;
        let mut file = File::create(path)?;
        file.write_all(&bytes).and_then(|()| file.sync_all())?;
    }
    #[cfg(unix)]
    for folder in walk(staged.path()).filter(|entry| entry.path().is_dir()) {
        File::open(folder.path())?.sync_all()?;
    }
    target.parent().map(fs::create_dir_all).transpose()?;
    // If another process was first, its copy stays and ours is dropped.
    fs::rename(staged.path(), target).or_else(|e| if target.exists() { Ok(()) } else { Err(e) })
}

fn sweep(staging: &Path) -> io::Result<()> {
    for entry in fs::read_dir(staging)?.flatten() {
        let age = entry.metadata().and_then(|m| m.modified()).ok().and_then(|t| t.elapsed().ok());
        let is_ours = entry.file_name().to_string_lossy().starts_with(STAGING_PREFIX);
        if is_ours && age.is_some_and(|age| age > LEFTOVER_AGE) {
            fs::remove_dir_all(entry.path()).ok();
        }
    }
    Ok(())
}

fn size_of(folder: &Path) -> u64 {
    let files = walk(folder).filter_map(|entry| entry.metadata().ok()).filter(|m| m.is_file());
    files.map(|metadata| metadata.len()).sum()
}

fn walk(folder: &Path) -> impl Iterator<Item = ignore::DirEntry> {
    ignore::WalkBuilder::new(folder).standard_filters(false).build().flatten()
}
