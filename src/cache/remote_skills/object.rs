//! An artifact as an object in the Remote Skills SDKs' cache, if it is one that they would have
//! unpacked to the same files themselves.

use std::collections::HashSet;
use std::io::{Cursor, Read};
use std::time::SystemTime;

use bytes::Bytes;
use serde_json::json;

use crate::skill::archive::{self, Format};
use crate::skill::{Digest, Files, Limits, Manifest, ResourcePath};

const LIMITS: Limits =
    Limits { artifact_bytes: 50 << 20, unpacked_bytes: 100 << 20, files: 1000, catalog_bytes: 0 };
const MAX_FILE_BYTES: usize = 10 << 20;

/// Each file of the object, by its path in the object's folder.
pub(super) fn files(digest: Digest, artifact: Bytes) -> Option<Vec<(String, Bytes)>> {
    if artifact.len() as u64 > LIMITS.artifact_bytes || Digest::of(&artifact) != digest {
        return None;
    }
    let files = archive::unpack_all(artifact.clone(), &LIMITS).ok()?;
    Manifest::of(&files, None).ok()?;
    let (kind, format, mut names) = match Format::of(&artifact) {
        Format::Markdown => ("skill-md", None, vec![ResourcePath::manifest().to_string()]),
        Format::TarGz => ("archive", Some("tar.gz"), plain_tar(&artifact)?),
        Format::Zip => ("archive", Some("zip"), plain_zip(&artifact)?),
        Format::Tar => return None,
    };
    names.sort();
    // We tidy paths and drop private files; they don't.
    if !names.iter().eq(files.keys().map(ResourcePath::as_str)) || !is_portable(&files) {
        return None;
    }

    let now = humantime::format_rfc3339_millis(SystemTime::now()).to_string();
    let table = files.iter().map(|(path, file)| {
        json!({ "path": path.as_str(), "size": file.bytes.len(), "media_type": path.media_type() })
    });
    let metadata = json!({
        "schema": "remote-skills-object-metadata-v1",
        "digest": digest,
        "artifact_type": kind,
        "archive_format": format,
        "artifact_bytes": artifact.len(),
        "extracted_bytes": files.values().map(|file| file.bytes.len()).sum::<usize>(),
        "files": table.collect::<Vec<_>>(),
        "verified_at": now,
        "accessed_at": now,
    });
    let unpacked = files.into_iter().map(|(path, file)| (format!("root/{path}"), file.bytes));
    let own = [("artifact".into(), artifact), ("object.json".into(), metadata.to_string().into())];
    Some(unpacked.chain(own).collect())
}

/// The names in a tar.gz that holds regular files alone, under plain headers.
fn plain_tar(artifact: &[u8]) -> Option<Vec<String>> {
    let mut raw = Vec::new();
    let decoder = flate2::bufread::MultiGzDecoder::new(artifact);
    decoder.take(LIMITS.unpacked_bytes * 2).read_to_end(&mut raw).ok()?;
    let (mut names, mut content) = (Vec::new(), 0);
    for entry in tar::Archive::new(&*raw).entries().ok()?.raw(true) {
        let header = entry.ok()?.header().clone();
        let (ustar, size) = (header.as_ustar()?, header.size().ok()?);
        let is_padded = ustar.name.iter().skip_while(|byte| **byte != 0).all(|byte| *byte == 0);
        if !header.entry_type().is_file() || !is_padded || !ustar.size.is_ascii() {
            return None;
        }
        names.push(String::from_utf8(header.path_bytes().into()).ok()?);
        content += size as usize;
    }
    // On a cached object they allow this much for headers and padding, and no more.
    let room = content + (names.len() + 32) * 512 + 10_240;
    (raw.len() % 512 == 0 && raw.len() <= room).then_some(names)
}

/// The names in a zip that holds regular files alone, with nothing around it.
fn plain_zip(artifact: &[u8]) -> Option<Vec<String>> {
    const END: usize = 22;
    let end = artifact.get(artifact.len().checked_sub(END)?..)?;
    let number = |at: usize| end[at..at + 4].try_into().map(u32::from_le_bytes).ok();
    let directory_end = number(12)? as usize + number(16)? as usize;
    if !end.starts_with(b"PK\x05\x06") || directory_end != artifact.len() - END {
        return None;
    }
    let mut zip = zip::ZipArchive::new(Cursor::new(artifact)).ok()?;
    let name = |index| {
        let entry = zip.by_index_raw(index).ok()?;
        let is_regular = entry.unix_mode()? & 0o170_000 == 0o100_000;
        String::from_utf8(entry.name_raw().into()).ok().filter(|_| is_regular)
    };
    let count = usize::from(u16::from_le_bytes([end[10], end[11]]));
    (0..count).map(name).collect()
}

fn is_portable(files: &Files) -> bool {
    let is_plain = |part: &str| {
        let stem = part.split('.').next().unwrap_or(part).trim_end();
        let is_device = ["con", "prn", "aux", "nul", "conin$", "conout$", "clock$"].contains(&stem)
            || matches!(stem.as_bytes(), [b'c', b'o', b'm', _] | [b'l', b'p', b't', _]);
        let is_safe = |byte: u8| (b' '..=b'~').contains(&byte) && !br#"<>:"\|?*"#.contains(&byte);
        part.bytes().all(is_safe) && !part.ends_with(['.', ' ']) && part.len() <= 255 && !is_device
    };
    // Every file and folder, which must stay distinct where letter case doesn't count.
    let paths = files.keys().map(ResourcePath::as_str);
    let folders = paths.clone().flat_map(|p| p.match_indices('/').map(|(at, _)| &p[..at]));
    let all: Vec<_> = folders.collect::<HashSet<_>>().into_iter().chain(paths).collect();
    let folded: HashSet<_> = all.iter().map(|path| path.to_ascii_lowercase()).collect();
    files.values().all(|file| file.bytes.len() <= MAX_FILE_BYTES)
        && folded.len() == all.len()
        && folded.iter().all(|path| path.split('/').all(is_plain))
}
