//! The disk cache: one file per entry, published by rename, shared by every process.
//!
//! ```text
//! skillbelt-v1/artifacts/<sha256>   records/<key>   tmp/   written   swept
//! ```
//!
//! A file's modification time is its last use plus the credit that its uses have earned. That one
//! number orders eviction and sets expiry, so there is no index to keep in step. Nothing is synced:
//! what a power cut damages fails verification, and is fetched again.

mod pins;
mod prune;

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, SystemTime};

use async_trait::async_trait;
use bytes::Bytes;
use pins::Pins;

use super::{Cache, Key, Lease, Usage};
use crate::error::{Error, Result, if_present};
use crate::skill::Digest;
use crate::sync::blocking;

/// Another format gets another folder.
const FORMAT: &str = "skillbelt-v1";
const ARTIFACTS: &str = "artifacts";
const RECORDS: &str = "records";
const STAGING: &str = "tmp";

/// A [`Cache`] in a folder, safe to share between processes. It keeps to its limits by itself.
///
/// An entry lasts for one lifetime after its last use. Each use adds a quarter, up to eight
/// lifetimes, and when space runs out the entries nearest their end go first. So a scan of cold
/// skills doesn't flush the hot ones.
#[derive(Clone, Debug)]
pub struct Disk {
    root: Arc<Path>,
    max_bytes: u64,
    lifetime: Duration,
    pins: Arc<Pins>,
    /// Whether this process has yet looked if a sweep is due.
    checked: Arc<AtomicBool>,
}

impl Disk {
    /// A cache in its own subfolder of `folder`, which the first write creates.
    pub fn new(folder: impl Into<PathBuf>) -> Self {
        Self {
            root: folder.into().join(FORMAT).into(),
            max_bytes: 512 << 20,
            lifetime: Duration::from_secs(30 * 24 * 3600),
            pins: Arc::default(),
            checked: Arc::default(),
        }
    }

    /// `SKILLBELT_CACHE_DIR`, or `skillbelt` in the user's cache directory if there is one.
    pub fn default_folder() -> Option<PathBuf> {
        let chosen = std::env::var_os("SKILLBELT_CACHE_DIR").filter(|folder| !folder.is_empty());
        chosen.map(PathBuf::from).or_else(|| Some(dirs::cache_dir()?.join("skillbelt")))
    }

    /// How much it may hold, pinned artifacts aside: 512 MiB by default.
    pub fn max_bytes(self, max_bytes: u64) -> Self {
        Self { max_bytes, ..self }
    }

    /// How long an entry that was used once is kept: 30 days by default.
    pub fn lifetime(self, lifetime: Duration) -> Self {
        // Eight lifetimes from now must still be a time that file systems can store.
        Self { lifetime: lifetime.min(Duration::from_secs(20 * 365 * 24 * 3600)), ..self }
    }

    fn path(&self, key: Key) -> PathBuf {
        match key {
            Key::Artifact(digest) => self.root.join(ARTIFACTS).join(digest.to_hex()),
            Key::Record(digest) => self.root.join(RECORDS).join(digest.to_hex()),
        }
    }

    fn use_credit(&self) -> Duration {
        self.lifetime / 4
    }

    /// Records a use. A cache that can't be written to can still be read.
    fn credit(&self, file: &File) {
        let now = SystemTime::now();
        let standing = file.metadata().and_then(|metadata| metadata.modified()).unwrap_or(now);
        let earned = (standing.max(now) + self.use_credit()).min(now + self.lifetime * 7);
        file.set_modified(earned).ok();
    }

    fn read(&self, key: Key) -> io::Result<Bytes> {
        let (mut file, mut bytes) = (open(&self.path(key))?, Vec::new());
        file.read_to_end(&mut bytes)?;
        match key {
            Key::Artifact(digest) => self.pins.opened(digest, file, |file| self.credit(file)),
            Key::Record(_) => self.credit(&file),
        }
        if !self.checked.swap(true, Ordering::Relaxed) {
            self.keep_to_limits(key, 0).ok();
        }
        Ok(bytes.into())
    }

    /// A record lasts for `life`, if it isn't used.
    fn write(&self, key: Key, bytes: &[u8], life: Duration) -> io::Result<()> {
        let (path, staging) = (self.path(key), self.root.join(STAGING));
        let mut staged = tempfile::NamedTempFile::new_in(&staging).or_else(|_| {
            self.create_folders()?;
            tempfile::NamedTempFile::new_in(&staging)
        })?;
        // Tells a sweep that this is no leftover. Windows would refuse the write under the lock.
        #[cfg(unix)]
        staged.as_file().lock_shared()?;
        staged.write_all(bytes)?;
        let replaced = fs::metadata(&path).map_or(0, |old| old.len());

        match key {
            Key::Record(_) => {
                let file = staged.persist(&path)?;
                file.set_modified(SystemTime::now() + life - self.lifetime)?;
            }
            // Replacing an intact artifact would undo the pins that other processes hold on it.
            Key::Artifact(digest) => {
                let file = match staged.persist_noclobber(&path) {
                    Ok(file) => file,
                    Err(_) if fs::read(&path).is_ok_and(|old| old == bytes) => open(&path)?,
                    Err(taken) => taken.file.persist(&path)?,
                };
                self.pins.opened(digest, file, |_| {});
            }
        }
        self.keep_to_limits(
            key,
            prune::units(bytes.len() as u64).saturating_sub(prune::units(replaced)),
        )
    }

    fn create_folders(&self) -> io::Result<()> {
        let mut builder = fs::DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        let folders = [ARTIFACTS, RECORDS, STAGING];
        folders.iter().try_for_each(|name| builder.recursive(true).create(self.root.join(name)))
    }

    async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Self) -> io::Result<T> + Send + 'static,
    ) -> Result<T> {
        let disk = self.clone();
        blocking(move || work(&disk).map_err(|error| Error::io(&disk.root, error))).await
    }
}

/// Opens an entry to read it and to set its time.
fn open(path: &Path) -> io::Result<File> {
    File::options().read(true).write(cfg!(windows)).open(path)
}

#[async_trait]
impl Cache for Disk {
    fn location(&self) -> String {
        self.root.display().to_string()
    }

    async fn get(&self, key: Key) -> Result<Option<Bytes>> {
        self.run(move |disk| if_present(disk.read(key))).await
    }

    async fn put(&self, key: Key, bytes: Bytes) -> Result<()> {
        // Without its catalog no artifact can be found, so a record starts with some credit.
        self.run(move |disk| disk.write(key, &bytes, disk.lifetime * 2)).await
    }

    async fn put_for(&self, record: Digest, bytes: Bytes, lifetime: Duration) -> Result<()> {
        self.run(move |disk| disk.write(Key::Record(record), &bytes, lifetime)).await
    }

    async fn peek(&self, record: Digest) -> Result<Option<Bytes>> {
        self.run(move |disk| if_present(fs::read(disk.path(Key::Record(record))).map(Bytes::from)))
            .await
    }

    fn pin(&self, artifact: Digest) -> Lease {
        let reopen = || open(&self.path(Key::Artifact(artifact))).ok();
        self.pins.pin(artifact, reopen, |file| self.credit(file))
    }

    async fn prune(&self, max_bytes: Option<u64>) -> Result<Usage> {
        self.run(move |disk| disk.sweep(max_bytes.unwrap_or(disk.max_bytes), None)).await
    }

    async fn usage(&self) -> Result<Usage> {
        self.run(Self::measure).await
    }
}
