//! Artifacts to files and back. The format is told from the bytes, never from a label, and
//! unpacking happens in memory under a quota, so a refused archive leaves nothing behind.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::io::{self, Cursor, Read, Write};

use bytes::Bytes;
use flate2::Compression;
use flate2::bufread::MultiGzDecoder;
use flate2::write::GzEncoder;
use tar::EntryType;

use super::{File, Files, Limits, Quota, ResourcePath, is_manifest, too_large};
use crate::error::{Error, ErrorCode, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Format {
    Markdown,
    Tar,
    TarGz,
    Zip,
}

impl Format {
    pub(crate) fn of(artifact: &[u8]) -> Self {
        match artifact {
            [0x1f, 0x8b, ..] => Self::TarGz,
            [b'P', b'K', 3, 4, ..] | [b'P', b'K', 5, 6, ..] => Self::Zip,
            _ if matches!(artifact.get(257..263), Some(b"ustar\0" | b"ustar "))
                && artifact[..512.min(artifact.len())].contains(&0) =>
            {
                Self::Tar
            }
            _ => Self::Markdown,
        }
    }
}

/// The files of one skill, without a wrapper folder or private files.
pub(crate) fn unpack(artifact: Bytes, limits: &Limits) -> Result<Files> {
    let mut files = unpack_all(artifact, limits)?;
    let first = files.keys().next().and_then(|path| path.as_str().split_once('/'));
    if let Some(wrapper) = first.map(|(folder, _)| folder.to_owned())
        && files.keys().all(|path| path.within(&wrapper).is_some())
    {
        let unwrap = |(path, file): (ResourcePath, File)| Some((path.within(&wrapper)?, file));
        files = files.into_iter().filter_map(unwrap).collect();
    }
    let manifest = files.keys().find(|path| is_manifest(path.as_str())).cloned();
    if let Some(file) = manifest.and_then(|path| files.remove(&path)) {
        files.insert(ResourcePath::manifest(), file);
    }
    Ok(files)
}

/// Every file of an artifact that isn't private, as laid out in it.
pub(crate) fn unpack_all(artifact: Bytes, limits: &Limits) -> Result<Files> {
    let mut tree = Tree { files: Files::new(), links: BTreeMap::new(), quota: Quota::new(limits) };
    match Format::of(&artifact) {
        Format::Markdown => {
            refuse_web_page(&artifact)?;
            tree.files.insert(ResourcePath::manifest(), File::new(artifact, false));
        }
        Format::Tar => tree.read_tar(&*artifact, limits)?,
        Format::TarGz => tree.read_tar(MultiGzDecoder::new(&*artifact), limits)?,
        Format::Zip => tree.read_zip(&artifact)?,
    }
    tree.finish()
}

/// A ustar archive that depends only on the paths, the bytes and the executable bits.
pub(crate) fn tar(files: &Files) -> Result<Vec<u8>> {
    let size: usize = files.values().map(|file| file.bytes.len() + 1024).sum();
    let mut archive = tar::Builder::new(Vec::with_capacity(size + 1024));
    for (path, file) in files {
        let mut header = tar::Header::new_ustar();
        header.set_size(file.bytes.len() as u64);
        header.set_mode(if file.executable { 0o755 } else { 0o644 });
        header.set_mtime(0);
        header.set_uid(0);
        header.set_gid(0);
        header.set_entry_type(EntryType::Regular);
        archive.append_data(&mut header, path.as_str(), &*file.bytes).map_err(damaged)?;
    }
    archive.into_inner().map_err(damaged)
}

/// What we publish. The compressed bytes can differ between releases of this crate, so compare
/// files, not digests, to tell whether a skill has changed.
pub(crate) fn tar_gz(files: &Files) -> Result<Vec<u8>> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(&tar(files)?).and_then(|()| encoder.finish()).map_err(damaged)
}

/// Many sites answer any address with a page and a 200.
pub(crate) fn refuse_web_page(artifact: &[u8]) -> Result<()> {
    let start = encoding_rs::UTF_8.decode(&artifact[..artifact.len().min(1024)]).0.to_lowercase();
    let tags = ["<!doctype", "<html", "<head", "<body", "<?xml"];
    if start.trim_start().starts_with('<') && tags.iter().any(|tag| start.contains(tag)) {
        return Err(ErrorCode::ArtifactUnsupported.error("it is a web page, not a skill"));
    }
    Ok(())
}

fn damaged(error: impl Display) -> Error {
    ErrorCode::ArtifactUnsupported.error(format_args!("the archive can't be read: {error}"))
}

fn refused(why: impl Display) -> Error {
    ErrorCode::ArchiveUnsafe.error(why)
}

/// An archive's contents so far.
struct Tree {
    files: Files,
    /// Each link, and the path that it leads to.
    links: BTreeMap<ResourcePath, ResourcePath>,
    quota: Quota,
}

impl Tree {
    fn read_tar(&mut self, stream: impl Read, limits: &Limits) -> Result<()> {
        // The quota sees only files, while headers and long names can be made to expand too.
        let cap = limits.unpacked_bytes.saturating_add((limits.files as u64).saturating_mul(4096));
        let mut archive = tar::Archive::new(stream.take(cap));
        let outcome = archive.entries().map_err(damaged)?.try_for_each(|entry| {
            let entry = entry.map_err(damaged)?;
            let name = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
            let target =
                String::from_utf8_lossy(&entry.link_name_bytes().unwrap_or_default()).into_owned();
            match entry.header().entry_type() {
                EntryType::XGlobalHeader => Ok(()),
                EntryType::Directory => check_folder(&name),
                EntryType::Regular | EntryType::Continuous => {
                    let mode = entry.header().mode().unwrap_or(0);
                    self.add_file(&name, entry.size(), mode, entry)
                }
                EntryType::Symlink => self.add_link(&name, |link| link.resolve(&target)),
                EntryType::Link => self.add_link(&name, |_| ResourcePath::parse(&target).ok()),
                _ => Err(refused(format_args!("{name:.200?} is a special file"))),
            }
        });
        if archive.into_inner().limit() == 0 {
            return Err(too_large("the unpacked archive", limits.unpacked_bytes));
        }
        outcome
    }

    fn read_zip(&mut self, artifact: &[u8]) -> Result<()> {
        const FILE_TYPE: u32 = 0o170_000;
        const REGULAR: u32 = 0o100_000;
        let mut archive = zip::ZipArchive::new(Cursor::new(artifact)).map_err(damaged)?;
        if archive.has_duplicate_names() {
            return Err(refused("a path is in the archive twice"));
        }
        for index in 0..archive.len() {
            let entry = archive.by_index(index).map_err(damaged)?;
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
                return Err(refused(format_args!("{name:.200?} is a special file")));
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
        self.files.insert(path, File::new(bytes, mode & 0o100 != 0));
        Ok(())
    }

    fn add_link(
        &mut self,
        name: &str,
        resolve: impl FnOnce(&ResourcePath) -> Option<ResourcePath>,
    ) -> Result<()> {
        let path = self.new_path(name)?;
        self.quota.admit(0)?;
        let leaves = || refused(format_args!("the link `{path}` leaves the skill"));
        let target = resolve(&path).ok_or_else(leaves)?;
        self.links.insert(path, target);
        Ok(())
    }

    fn new_path(&self, name: &str) -> Result<ResourcePath> {
        let path = ResourcePath::parse(name).map_err(refused)?;
        if self.files.contains_key(&path) || self.links.contains_key(&path) {
            return Err(refused(format_args!("`{path}` is in the archive twice")));
        }
        Ok(path)
    }

    /// Drops private files, and turns each link into a copy of the file or folder it leads to.
    fn finish(mut self) -> Result<Files> {
        self.files.retain(|path, _| !path.is_private());
        let mut copies = Vec::new();
        for (link, target) in self.links.iter().filter(|(link, _)| !link.is_private()) {
            let chain = std::iter::successors(Some(target), |hop| self.links.get(hop));
            let target = chain.take(8).last().unwrap_or(target);
            let near = self.files.range(target..);
            for (path, file) in near.take_while(|(p, _)| p.as_str().starts_with(target.as_str())) {
                let rest = &path.as_str()[target.as_str().len()..];
                if rest.is_empty() || rest.starts_with('/') {
                    self.quota.admit(file.bytes.len() as u64)?;
                    copies.push((format!("{link}{rest}"), file.clone()));
                }
            }
        }
        self.links.clear();
        for (name, file) in copies {
            self.files.insert(self.new_path(&name)?, file);
        }
        Ok(self.files)
    }
}

/// A folder's entry adds nothing, but one that points outside shows what the archive is.
fn check_folder(name: &str) -> Result<()> {
    match name.trim_end_matches('/') {
        "." => Ok(()),
        _ => ResourcePath::parse(name).map(drop).map_err(refused),
    }
}
