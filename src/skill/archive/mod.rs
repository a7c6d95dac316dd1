//! Artifacts to files and back. The format is told from the bytes, never from a label, and
//! unpacking happens in memory under a quota, so a refused archive leaves nothing behind.

mod tree;

use std::cell::Cell;
use std::fmt::Display;
use std::io::Write;

use bytes::Bytes;
use flate2::Compression;
use flate2::bufread::MultiGzDecoder;
use flate2::write::DeflateEncoder;
use tar::EntryType;
use tree::Tree;

use super::{File, Files, Limits, ResourcePath, is_manifest};
use crate::error::{Diagnostic, Error, ErrorCode, Result};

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
    Ok(open(artifact, limits)?.0)
}

/// As [`unpack`], with a warning for each link that gave no file.
pub(super) fn open(artifact: Bytes, limits: &Limits) -> Result<(Files, Vec<Diagnostic>)> {
    let mut tree = read(artifact, limits)?;
    tree.unwrap_folder()?;
    let (mut files, warnings) = tree.finish()?;
    let manifest = ResourcePath::manifest();
    if !files.contains_key(&manifest)
        && let Some(other_case) = files.keys().find(|path| is_manifest(path.as_str())).cloned()
    {
        let file = files.remove(&other_case);
        files.extend(file.map(|file| (manifest, file)));
    }
    Ok((files, warnings))
}

/// Every file of an artifact that isn't private, and each `.skillignore`, as laid out in it.
pub(crate) fn unpack_all(artifact: Bytes, limits: &Limits) -> Result<Files> {
    let mut tree = read(artifact, limits)?;
    let mut files = std::mem::take(&mut tree.ignore_files);
    files.append(&mut tree.finish()?.0);
    Ok(files)
}

fn read(artifact: Bytes, limits: &Limits) -> Result<Tree> {
    let mut tree = Tree::new(limits);
    match Format::of(&artifact) {
        Format::Markdown => {
            refuse_other_archive(&artifact)?;
            refuse_web_page(&artifact)?;
            tree.add_manifest(File::new(artifact, false))?;
        }
        Format::Tar => tree.read_tar(&*artifact, limits)?,
        Format::TarGz => tree.read_tar(MultiGzDecoder::new(&*artifact), limits)?,
        Format::Zip => tree.read_zip(&artifact)?,
    }
    Ok(tree)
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
    // A compressor for each skill fragments glibc's heap by some 100 KiB a skill, so each thread
    // keeps one. A gzip encoder can't be reset, hence the frame by hand (RFC 1952).
    thread_local!(static IDLE: Cell<Option<DeflateEncoder<Vec<u8>>>> = const { Cell::new(None) });
    const HEADER: &[u8] = &[0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 255];

    let tar = tar(files)?;
    let new = || DeflateEncoder::new(Vec::new(), Compression::default());
    let mut encoder = IDLE.take().unwrap_or_else(new);
    let body = encoder.write_all(&tar).and_then(|()| encoder.reset(Vec::new())).map_err(damaged)?;
    IDLE.set(Some(encoder));
    let (checksum, size) = (crc32fast::hash(&tar), tar.len() as u32);
    Ok([HEADER, &body, &checksum.to_le_bytes(), &size.to_le_bytes()].concat())
}

/// Names what would otherwise be reported as a SKILL.md that isn't text.
fn refuse_other_archive(artifact: &[u8]) -> Result<()> {
    let format = match artifact {
        [b'B', b'Z', b'h', _, 0x31, 0x41, 0x59, ..] => "bzip2",
        [0xfd, b'7', b'z', b'X', b'Z', ..] => "xz",
        [0x28, 0xb5, 0x2f, 0xfd, ..] => "zstd",
        [b'7', b'z', 0xbc, 0xaf, ..] => "7z",
        [b'R', b'a', b'r', b'!', 0x1a, ..] => "RAR",
        _ => return Ok(()),
    };
    let message = format!("it is packed with {format}; use tar.gz or zip");
    Err(ErrorCode::ArtifactUnsupported.error(message))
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
