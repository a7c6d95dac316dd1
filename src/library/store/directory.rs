//! The embedded store. Each file is synced and then renamed into place, so a crash leaves the old
//! state or the new one. Readers take no lock.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;

use super::{BlobId, IndexRead, Store, tag_of};
use crate::error::{ErrorCode, Result, if_present};
use crate::skill::Digest;
use crate::sync::blocking;

/// A library in a local folder, which the first write creates. Any number of processes may share it.
#[derive(Clone, Debug)]
pub struct Directory(Arc<Path>);

/// The tag, a line end, then the index.
const INDEX: &str = "index";
const TAG_LINE: usize = 65;
const BLOBS: &str = "blobs";
const LOCK: &str = "lock";
/// Unfinished files are named with this prefix, and are abandoned once they are this old.
const STAGED: (&str, Duration) = (".skillbelt-", Duration::from_secs(60 * 60));

impl Directory {
    /// Nothing is read or created yet.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self(path.into().into())
    }

    async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Path) -> io::Result<T> + Send + 'static,
    ) -> Result<T> {
        let root = self.0.clone();
        blocking(move || work(&root).map_err(|error| ErrorCode::Io.error(error))).await
    }
}

#[async_trait]
impl Store for Directory {
    fn location(&self) -> String {
        format!("library:{}", self.0.display())
    }

    fn kind(&self) -> &'static str {
        "embedded"
    }

    fn identity(&self) -> Digest {
        let path = std::path::absolute(&self.0).unwrap_or_default();
        Digest::of_parts([b"library", path.as_os_str().as_encoded_bytes()])
    }

    fn is_local(&self) -> bool {
        true
    }

    async fn read_index(&self, known: Option<&str>) -> Result<IndexRead> {
        let known = known.map(str::to_owned);
        self.run(move |root| match open_index(root)? {
            None => Ok(IndexRead::Missing),
            Some((tag, _)) if known.as_ref() == Some(&tag) => Ok(IndexRead::Unchanged),
            Some((tag, mut file)) => {
                let mut bytes = Vec::new();
                file.read_to_end(&mut bytes)?;
                Ok(IndexRead::Found { tag, bytes: bytes.into() })
            }
        })
        .await
    }

    async fn swap_index(&self, expected: Option<&str>, index: Bytes) -> Result<bool> {
        let expected = expected.map(str::to_owned);
        self.run(move |root| {
            let blobs = root.join(BLOBS);
            fs::create_dir_all(&blobs)?;
            let lock = File::options().append(true).create(true).open(root.join(LOCK))?;
            lock.lock()?;
            if open_index(root)?.map(|(tag, _)| tag) != expected {
                return Ok(false);
            }
            // The blobs' names must be on the disk before an index that needs them.
            sync_folder(&blobs)?;
            replace(root, &root.join(INDEX), &[tag_of(&index).as_bytes(), b"\n", &index])?;
            sync_folder(root).map(|()| true)
        })
        .await
    }

    async fn get_blob(&self, id: BlobId) -> Result<Option<Bytes>> {
        self.run(move |root| Ok(if_present(fs::read(blob(root, id)))?.map(Bytes::from))).await
    }

    async fn put_blob(&self, id: BlobId, bytes: Bytes) -> Result<()> {
        self.run(move |root| {
            fs::create_dir_all(root.join(BLOBS))?;
            replace(root, &blob(root, id), &[&bytes])
        })
        .await
    }

    async fn delete_blob(&self, id: BlobId) -> Result<()> {
        self.run(move |root| if_present(fs::remove_file(blob(root, id))).map(drop)).await
    }

    /// Only a collection asks this, so it is also when files that a killed writer left are removed.
    async fn list_blobs(&self) -> Result<Vec<BlobId>> {
        self.run(|root| {
            let (prefix, max_age) = STAGED;
            for name in names(root)?.iter().filter(|name| name.starts_with(prefix)) {
                let written = if_present(root.join(name).metadata().and_then(|m| m.modified()))?;
                if written.is_some_and(|time| time.elapsed().is_ok_and(|age| age > max_age)) {
                    if_present(fs::remove_file(root.join(name)))?;
                }
            }
            Ok(names(&root.join(BLOBS))?.iter().filter_map(|name| name.parse().ok()).collect())
        })
        .await
    }
}

fn blob(root: &Path, id: BlobId) -> PathBuf {
    root.join(BLOBS).join(id.to_string())
}

/// The index's tag, and the file with the rest still to read.
fn open_index(root: &Path) -> io::Result<Option<(String, File)>> {
    let Some(file) = if_present(File::open(root.join(INDEX)))? else { return Ok(None) };
    let mut line = Vec::with_capacity(TAG_LINE);
    (&file).take(TAG_LINE as u64).read_to_end(&mut line)?;
    Ok(Some((String::from_utf8_lossy(line.trim_ascii_end()).into_owned(), file)))
}

fn replace(root: &Path, path: &Path, parts: &[&[u8]]) -> io::Result<()> {
    // Made as any other file is, so that the umask decides who may read the library.
    let mut staged =
        tempfile::Builder::new().prefix(STAGED.0).make_in(root, |path| File::create_new(path))?;
    parts.iter().try_for_each(|part| staged.write_all(part))?;
    staged.as_file().sync_data()?;
    staged.persist(path).map(drop).map_err(io::Error::from)
}

fn names(folder: &Path) -> io::Result<Vec<String>> {
    let entries = if_present(fs::read_dir(folder))?.into_iter().flatten();
    entries.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned())).collect()
}

/// Only Unix can open a folder to sync it.
fn sync_folder(folder: &Path) -> io::Result<()> {
    if cfg!(unix) { File::open(folder)?.sync_all() } else { Ok(()) }
}
