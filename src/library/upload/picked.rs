//! What a person picked or dropped at once. Each item stands alone, so a bad one blocks no other.

use std::collections::BTreeMap;

use bytes::Bytes;

use super::Upload;
use crate::error::{Diagnostic, ErrorCode, Result};
use crate::skill::{Limits, MANIFEST, Manifest, ResourcePath, is_manifest, too_large};

/// Told by name, since a skill's own `.docx` is a zip too.
const ARCHIVES: &[&str] = &[".zip", ".tar", ".tar.gz", ".tgz", ".skill"];

impl Upload {
    /// The files of a picker or a drop, by their paths within it. Each folder, archive and loose
    /// file is read by itself, and one that can't be is an error among the diagnostics. A loose
    /// SKILL.md takes the files and folders beside it that hold no skill of their own.
    pub async fn picked(files: Vec<(String, Bytes)>) -> Result<Self> {
        let mut upload = Self::default();
        let mut items = BTreeMap::<_, Vec<_>>::new();
        for (path, bytes) in files {
            match ResourcePath::parse(&path) {
                Ok(parsed) if parsed.as_str() == path => {
                    let item = path.split('/').next().unwrap_or_default().to_owned();
                    items.entry(item).or_default().push((path, bytes));
                }
                parsed => upload.diagnostics.push(omitted(&path, parsed)),
            }
        }

        let has_manifest = items.keys().any(|name| is_manifest(name));
        let (mut beside, mut room) = (Vec::new(), Limits::default().unpacked_bytes);
        for (name, files) in items {
            let is_archive = ARCHIVES.iter().any(|end| name.to_lowercase().ends_with(end));
            let read = match &files[..] {
                [(path, bytes)]
                    if *path == name && (is_archive || !has_manifest || is_skill(path, bytes)) =>
                {
                    Self::bytes(path, bytes.clone()).await
                }
                _ if is_manifest(&name) => Err(super::no_skill()),
                _ => Self::files(files.clone()).await.map_err(|error| error.at(&name)),
            };
            match read {
                Ok(item) => {
                    // Archives expand, so a limit on the input doesn't bound what they add up to.
                    let left = room.checked_sub(item.skills().map(|skill| skill.size).sum());
                    let over = || too_large("the upload", Limits::default().unpacked_bytes);
                    room = left.ok_or_else(over)?;
                    upload.merge(item);
                }
                Err(error) if has_manifest && error.code() == ErrorCode::SkillInvalid => {
                    beside.extend(files);
                }
                Err(error) => upload.diagnostics.push(error.into()),
            }
        }
        if has_manifest {
            let loose = Self::files(beside).await;
            upload.merge(loose.unwrap_or_else(|error| Self::refused(error.into(), MANIFEST)));
        }
        Ok(upload)
    }
}

/// Whether a file beside a SKILL.md is another skill, as when a browser calls it `SKILL (1).md`.
fn is_skill(path: &str, bytes: &[u8]) -> bool {
    let is_whole = |it: Manifest| it.name.is_some() && it.frontmatter.contains_key("description");
    path.ends_with(".md") && !is_manifest(path) && Manifest::parse(bytes, None).is_ok_and(is_whole)
}

/// As in a folder source, a file whose name no skill can hold is left out and reported.
fn omitted(path: &str, parsed: Result<ResourcePath>) -> Diagnostic {
    let why =
        parsed.map_or_else(|error| error.to_string(), |other| format!("it reads as `{other}`"));
    Diagnostic::warning("file_omitted", format!("not published: {why}"))
        .in_file(path.escape_debug())
}
