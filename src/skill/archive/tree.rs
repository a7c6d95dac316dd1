//! An archive's entries, each checked as it is read.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::fmt::Display;
use std::io::{self, Cursor, Read};
use std::mem::take;

use tar::EntryType;

use super::damaged;
use crate::error::{Diagnostic, Error, ErrorCode, Result};
use crate::skill::path::quoted;
use crate::skill::{
    File, Files, IGNORE_FILE, Limits, Quota, ResourcePath, check_layout, too_large,
};

/// What comes before one file in a tar archive, which its reader holds in memory whole.
const MAX_HEADER_BYTES: u64 = 1 << 20;

pub(super) struct Tree {
    files: Files,
    /// Each link, and the path that it leads to.
    links: BTreeMap<ResourcePath, ResourcePath>,
    pub ignore_files: Files,
    quota: Quota,
}

impl Tree {
    pub(super) fn new(limits: &Limits) -> Self {
        let (files, links, ignore_files) = Default::default();
        Self { files, links, ignore_files, quota: Quota::new(limits) }
    }

    pub(super) fn add_manifest(&mut self, file: File) -> Result<()> {
        self.quota.admit(file.bytes.len() as u64)?;
        self.files.insert(ResourcePath::manifest(), file);
        Ok(())
    }

    pub(super) fn read_tar(&mut self, stream: impl Read, limits: &Limits) -> Result<()> {
        // The quota sees only files, while headers and long names can be made to expand too.
        let cap = limits.unpacked_bytes.saturating_add((limits.files as u64).saturating_mul(4096));
        let allowance = Cell::new(MAX_HEADER_BYTES);
        let mut archive = tar::Archive::new(Metered(stream, &allowance).take(cap));
        let outcome = archive.entries().map_err(damaged)?.try_for_each(|entry| {
            let entry = entry.map_err(damaged)?;
            allowance.set(MAX_HEADER_BYTES.saturating_add(entry.size()));
            self.add_tar_entry(entry)
        });
        if archive.into_inner().limit() == 0 {
            Err(too_large("the unpacked archive", limits.unpacked_bytes))
        } else if allowance.get() == 0 {
            Err(too_large("a header in the archive", MAX_HEADER_BYTES))
        } else {
            outcome
        }
    }

    fn add_tar_entry(&mut self, mut entry: tar::Entry<'_, impl Read>) -> Result<()> {
        let name = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
        let target = entry.link_name_bytes().unwrap_or_default();
        let target = String::from_utf8_lossy(&target).into_owned();
        match entry.header().entry_type() {
            EntryType::XGlobalHeader => Ok(()),
            EntryType::Directory => check_folder(&name),
            // Tars older than POSIX have no type for a folder.
            EntryType::Regular if name.ends_with('/') => check_folder(&name),
            EntryType::Regular | EntryType::Continuous if !is_sparse(&mut entry) => {
                let mode = entry.header().mode().unwrap_or(0);
                self.add_file(&name, entry.size(), mode, entry)
            }
            EntryType::Regular | EntryType::Continuous | EntryType::GNUSparse => {
                Err(refused(format_args!("{} is stored as a sparse file", quoted(&name))))
            }
            EntryType::Symlink => self.add_link(&name, |link| link.resolve(&target)),
            EntryType::Link => self.add_link(&name, |_| ResourcePath::parse(&target).ok()),
            _ => Err(special_file(&name)),
        }
    }

    pub(super) fn read_zip(&mut self, artifact: &[u8]) -> Result<()> {
        const FILE_TYPE: u32 = 0o170_000;
        const REGULAR: u32 = 0o100_000;
        let mut archive = zip::ZipArchive::new(Cursor::new(artifact)).map_err(damaged)?;
        if archive.has_duplicate_names() {
            return Err(refused("a path is in the archive twice"));
        }
        let mut unread = artifact.len() as u64;
        for index in 0..archive.len() {
            let entry = archive.by_index(index).map_err(damaged)?;
            // Entries that share their bytes could each cost the time of the whole archive.
            let overlap = || refused("the archive's entries overlap");
            unread = unread.checked_sub(entry.compressed_size()).ok_or_else(overlap)?;
            let name = entry.name().map_err(damaged)?.into_owned();
            let mode = entry.unix_mode().unwrap_or(0);
            if entry.is_dir() {
                check_folder(&name)?;
            } else if entry.is_symlink() {
                let target = io::read_to_string(entry.take(4096)).map_err(damaged)?;
                self.add_link(&name, |link| link.resolve(&target))?;
            } else if matches!(mode & FILE_TYPE, 0 | REGULAR) {
                self.add_file(&name, entry.size(), mode, entry)?;
            } else {
                return Err(special_file(&name));
            }
        }
        Ok(())
    }

    fn add_file(&mut self, name: &str, size: u64, mode: u32, content: impl Read) -> Result<()> {
        let path = self.new_path(name)?;
        self.quota.admit(size)?;
        let mut bytes = Vec::with_capacity(size as usize);
        // Asking for one byte more reaches a zip entry's checksum, and shows an understated size.
        content.take(size + 1).read_to_end(&mut bytes).map_err(damaged)?;
        if bytes.len() as u64 != size {
            return Err(damaged(format_args!("`{path}` is not the size that its header gives")));
        }
        let file = File::new(bytes, mode & 0o100 != 0);
        if !path.is_private() {
            self.files.insert(path, file);
        } else if path.as_str().rsplit('/').next() == Some(IGNORE_FILE) {
            self.ignore_files.insert(path, file);
        }
        Ok(())
    }

    fn add_link(
        &mut self,
        name: &str,
        resolve: impl FnOnce(&ResourcePath) -> Option<ResourcePath>,
    ) -> Result<()> {
        let path = self.new_path(name)?;
        self.quota.admit(0)?;
        let target = resolve(&path).ok_or_else(|| leaves(&path))?;
        if !path.is_private() {
            self.links.insert(path, target);
        }
        Ok(())
    }

    fn new_path(&self, name: &str) -> Result<ResourcePath> {
        let path = ResourcePath::parse(name).map_err(refused)?;
        if self.files.contains_key(&path) || self.links.contains_key(&path) {
            return Err(refused(format_args!("`{path}` is in the archive twice")));
        }
        Ok(path)
    }

    /// If one folder holds everything, makes it the root.
    pub(super) fn unwrap_folder(&mut self) -> Result<()> {
        let paths = || self.files.keys().chain(self.links.keys());
        let first = paths().next().and_then(|path| path.as_str().split_once('/'));
        let Some(folder) = first.map(|(folder, _)| folder.to_owned()) else { return Ok(()) };
        if paths().any(|path| path.within(&folder).is_none()) {
            return Ok(());
        }
        let files = take(&mut self.files).into_iter();
        self.files = files.filter_map(|(path, file)| Some((path.within(&folder)?, file))).collect();
        for (link, target) in take(&mut self.links) {
            let inside = link.within(&folder).zip(target.within(&folder));
            self.links.extend([inside.ok_or_else(|| leaves(&link))?]);
        }
        Ok(())
    }

    /// Turns each link into a copy of the file or folder that it leads to, or into a warning.
    pub(super) fn finish(mut self) -> Result<(Files, Vec<Diagnostic>)> {
        let (links, mut copies, mut warnings) = (take(&mut self.links), Vec::new(), Vec::new());
        for (link, target) in &links {
            if link.contents(&self.files).next().is_some() {
                return Err(refused(format_args!("`{link}` is both a link and a folder")));
            }
            let chain = std::iter::successors(Some(target), |hop| links.get(hop));
            let target = chain.take(8).last().unwrap_or(target);
            let itself = self.files.get(target).map(|file| (link.to_string(), file));
            let inside = target.contents(&self.files);
            let inside = inside.map(|(rest, file)| (format!("{link}/{rest}"), file));
            let before = copies.len();
            for (name, file) in itself.into_iter().chain(inside) {
                self.quota.admit(file.bytes.len() as u64)?;
                copies.push((name, file.clone()));
            }
            if copies.len() == before {
                let message = "not served: it is a link to nothing, or to a private file";
                warnings.push(Diagnostic::warning("file_omitted", message).in_file(link));
            }
        }
        for (name, file) in copies {
            self.files.insert(self.new_path(&name)?, file);
        }
        check_layout(&self.files).map_err(refused)?;
        Ok((self.files, warnings))
    }
}

/// Reads no more than an allowance, which its owner can renew while it is lent out.
struct Metered<'a, R>(R, &'a Cell<u64>);

impl<R: Read> Read for Metered<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.0.by_ref().take(self.1.get()).read(buffer)?;
        self.1.set(self.1.get() - count as u64);
        Ok(count)
    }
}

/// The reader would give such a file a made-up name, and its map of holes as content.
fn is_sparse(entry: &mut tar::Entry<'_, impl Read>) -> bool {
    let mut records = entry.pax_extensions().into_iter().flatten().flatten().flatten();
    records.any(|record| record.key_bytes().starts_with(b"GNU.sparse."))
}

/// A folder's entry adds nothing, but one that points outside shows what the archive is.
fn check_folder(name: &str) -> Result<()> {
    match name.trim_end_matches(['/', '\\']) {
        "" | "." => Ok(()),
        _ => ResourcePath::parse(name).map(drop).map_err(refused),
    }
}

fn refused(why: impl Display) -> Error {
    ErrorCode::ArchiveUnsafe.error(why)
}

fn leaves(link: &ResourcePath) -> Error {
    refused(format_args!("the link `{link}` leaves the skill"))
}

fn special_file(name: &str) -> Error {
    refused(format_args!("{} is a special file", quoted(name)))
}
