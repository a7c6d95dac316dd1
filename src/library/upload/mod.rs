//! Skills on their way into a library: found, checked and packed before any store is touched.

mod loose;
mod picked;

use std::collections::btree_map::Entry as Slot;
use std::collections::{BTreeMap, HashSet};
use std::fmt;
use std::io::Read;
use std::ops::Bound;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bytes::Bytes;
use futures_util::{StreamExt, stream};

use super::draft::writable;
use super::index::{Millis, Row};
use super::{CONCURRENCY, Draft, Revision, Status};
use crate::catalog::Entry;
use crate::error::{Diagnostic, Error, ErrorCode, Result, Severity};
use crate::skill::{
    Digest, File, Files, Limits, MANIFEST, Manifest, Quota, ResourcePath, SkillName, archive,
    check_layout, is_manifest, links, review, standing, too_large,
};
use crate::source::{Folder, Query, Source};
use crate::sync::blocking;

/// Any number of skills, ready for [`Library::publish`](super::Library::publish). Making one is
/// how to validate without publishing: see [`Upload::diagnostics`].
///
/// Making one fails only if the input can't be read at all, or holds no SKILL.md.
#[derive(Clone, Default)]
pub struct Upload {
    pub(super) skills: BTreeMap<SkillName, Packed>,
    diagnostics: Vec<Diagnostic>,
}

#[derive(Clone)]
pub(super) struct Packed {
    pub row: Row,
    pub artifact: Bytes,
    paths: Arc<[ResourcePath]>,
    /// Its SKILL.md, as the uploader knows it.
    file: String,
}

impl Upload {
    /// A folder of skills at any depth, one skill's folder, a SKILL.md or an archive. A SKILL.md in
    /// a folder that has its `name` stands for that folder.
    pub async fn path(path: impl Into<PathBuf>) -> Result<Self> {
        let path: PathBuf = path.into();
        let given = path.clone();
        match blocking(move || Input::read(&given).map_err(|e| Error::io(&given, e))).await? {
            Input::File(bytes) => Self::bytes(&path.to_string_lossy(), bytes).await,
            Input::Folder(folder) => Self::folder(&folder).await,
        }
    }

    /// A SKILL.md, or a zip, tar or tar.gz archive of one or more skills. The format is told from
    /// the bytes; `file_name` is for diagnostics.
    pub async fn bytes(file_name: &str, bytes: impl Into<Bytes>) -> Result<Self> {
        let (label, bytes) = (file_name.to_owned(), bytes.into());
        blocking(move || {
            let limits = Limits::default();
            if bytes.len() as u64 > limits.artifact_bytes {
                return Err(too_large("the file", limits.artifact_bytes).at(label));
            }
            let is_bare = archive::Format::of(&bytes) == archive::Format::Markdown;
            let files = archive::unpack_all(bytes, &limits).map_err(|error| error.at(&label))?;
            if !is_bare {
                let upload = Self::tree(files.into_iter().collect(), &format!("{label}/"));
                return upload.map_err(|error| error.at(label));
            }
            let mut parts = label.rsplit(['/', '\\']);
            let folder = parts.next().filter(|name| is_manifest(name)).and(parts.next());
            Ok(Self::skill(&files, folder.filter(|folder| *folder != "."), &label))
        })
        .await
    }

    /// Files by their relative paths, laid out as one skill or as a folder of skills. As in a
    /// folder, private files and those that a `.skillignore` or `.gitignore` names are left out.
    pub async fn files(
        files: impl IntoIterator<Item = (impl AsRef<str>, impl Into<Bytes>)>,
    ) -> Result<Self> {
        let parse = |(path, bytes): (_, _)| {
            Ok((ResourcePath::parse(AsRef::as_ref(&path))?, File::new(bytes, false)))
        };
        let files = files.into_iter().map(parse).collect::<Result<_>>()?;
        blocking(move || Self::tree(files, "")).await
    }

    /// One skill of exactly these files, under the rules of [`Draft::write`]. Nothing is left out,
    /// and a SKILL.md in a folder is a file like any other.
    pub async fn one(
        files: impl IntoIterator<Item = (impl AsRef<str>, impl Into<Bytes>)>,
    ) -> Result<Self> {
        let mut own = Files::new();
        for (path, bytes) in files {
            loose::insert(&mut own, writable(path.as_ref())?, File::new(bytes, false))?;
        }
        check_layout(&own)?;
        blocking(move || Ok(Self::skill(&own, None, MANIFEST))).await
    }

    /// An edited skill, as [`Library::edit`](super::Library::edit) would check it.
    pub async fn draft(draft: &Draft) -> Result<Self> {
        let Draft { name, stated, files, .. } = draft.clone();
        blocking(move || {
            let mut upload = Self::skill(&files, Some(name.as_str()), MANIFEST);
            if let Some(packed) = stated.and_then(|stated| upload.skills.remove(&stated)) {
                upload.skills.insert(name.clone(), packed);
            }
            if let Some(other) = upload.skills.keys().find(|other| **other != name) {
                let message =
                    format!("an edit can't rename `{name}`; upload `{other}` as a new skill");
                upload = Self::refused(ErrorCode::SkillInvalid.error(message).into(), MANIFEST);
            }
            Ok(upload)
        })
        .await
    }

    /// Adds the skills of `other`. Where names repeat, the first stays, with a warning.
    pub fn merge(&mut self, other: Self) {
        self.diagnostics.extend(other.diagnostics);
        for (name, packed) in other.skills {
            match self.skills.entry(name) {
                Slot::Vacant(slot) => drop(slot.insert(packed)),
                Slot::Occupied(first) => {
                    let (name, file) = (first.key(), &first.get().file);
                    let message = format!("not published: `{name}` is taken by {file}");
                    let warning = Diagnostic::warning("skill_shadowed", message);
                    self.diagnostics.push(warning.in_file(packed.file));
                }
            }
        }
    }

    /// The valid skills, in name order, as they would be published now.
    pub fn skills(&self) -> impl Iterator<Item = Revision> {
        self.skills.iter().map(|(name, packed)| Revision::new(name, &packed.row, Status::Current))
    }

    /// The paths of the files that the skill `name` would be published with, in order.
    pub fn paths(&self, name: &SkillName) -> impl Iterator<Item = &str> {
        let packed = self.skills.get(name).into_iter();
        packed.flat_map(|packed| packed.paths.iter().map(ResourcePath::as_str))
    }

    /// Everything that is wrong, with its file and line. One error has the whole upload refused.
    pub fn diagnostics(&self) -> &[Diagnostic] {
        &self.diagnostics
    }

    /// Lets the valid skills be published without the invalid ones, whose errors become warnings.
    pub fn skip_invalid(&mut self) {
        for error in self.diagnostics.iter_mut().filter(|d| d.severity == Severity::Error) {
            error.severity = Severity::Warning;
            error.message.insert_str(0, "not published: ");
        }
    }

    /// Fails as publishing would, with the first error.
    pub fn check(&self) -> Result<()> {
        let mut errors = self.diagnostics.iter().filter(|d| d.severity == Severity::Error);
        let Some(first) = errors.next() else { return Ok(()) };
        let is_large = first.code == ErrorCode::LimitExceeded.as_str();
        let code = if is_large { ErrorCode::LimitExceeded } else { ErrorCode::SkillInvalid };
        Err(match errors.count() {
            0 => code.error(first),
            more => code.error(format_args!("{first} (and {more} more)")),
        })
    }

    /// Reads a folder exactly as a session would, so that the same files are held back.
    async fn folder(path: &Path) -> Result<Self> {
        let folder = Folder::new(path);
        let inventory = folder.list(Query::default()).await?.inventory.unwrap_or_default();
        // The rest of what listing found is found again when each skill is packed.
        let is_skipped = |d: &Diagnostic| d.severity == Severity::Error || d.line.is_none();
        let diagnostics = inventory.warnings.into_iter().filter(is_skipped).collect();
        let mut upload = Self { diagnostics, ..Self::default() };
        if inventory.entries.is_empty() && upload.diagnostics.is_empty() {
            return Err(no_skill().at(path.display()));
        }
        let read = |entry| Self::entry(folder.clone(), path.to_owned(), entry);
        let mut skills = stream::iter(inventory.entries).map(read).buffered(CONCURRENCY);
        while let Some(skill) = skills.next().await {
            upload.merge(skill?);
        }
        Ok(upload)
    }

    async fn entry(folder: Folder, root: PathBuf, entry: Entry) -> Result<Self> {
        let limits = Limits::default();
        let fetched = folder.fetch(&entry.release, &limits).await;
        blocking(move || {
            let file = entry.file.unwrap_or_default();
            let home = match entry.release.location.as_str() {
                "." => root.canonicalize().unwrap_or(root),
                location => location.into(),
            };
            let read = fetched.and_then(|a| Ok((archive::unpack(a.bytes, &limits)?, a.warnings)));
            Ok(match read {
                Ok((files, omissions)) => {
                    let name = home.file_name().map(|name| name.to_string_lossy());
                    let mut upload = Self::skill(&files, name.as_deref(), &file);
                    // The folder knows its plugins and namesakes, and the files that it left out.
                    if let Some((_, mut packed)) = upload.skills.pop_first() {
                        packed.row.hidden |= entry.hidden;
                        upload.skills.insert(entry.name, packed);
                    }
                    upload.diagnostics.extend(omissions.into_iter().map(|d| beside(&file, d)));
                    upload
                }
                Err(error) => Self::refused(error.into(), &file),
            })
        })
        .await
    }

    /// Each SKILL.md makes a skill of its folder. Among namesakes, the shallowest wins.
    fn tree(given: Vec<(ResourcePath, File)>, prefix: &str) -> Result<Self> {
        let (files, diagnostics) = loose::gather(given)?;
        let manifests = files.keys().filter_map(|path| {
            let (folder, name) = path.as_str().rsplit_once('/').unwrap_or(("", path.as_str()));
            is_manifest(name).then_some((folder, path))
        });
        let mut manifests: Vec<_> = manifests.collect();
        if manifests.is_empty() {
            return Err(no_skill());
        }
        manifests.sort_by_key(|(folder, _)| (folder.starts_with('.'), folder.matches('/').count()));
        manifests.dedup_by_key(|(folder, _)| *folder);
        // A skill inside another is part of both, so nesting could multiply the input.
        let limits = Limits::default();
        let mut quota = Quota::new(&Limits {
            files: limits.files * 4,
            unpacked_bytes: limits.unpacked_bytes * 4,
            ..limits
        });
        let mut upload = Self { diagnostics, ..Self::default() };
        let folders: HashSet<_> = manifests.iter().map(|(folder, _)| *folder).collect();
        for (folder, manifest) in manifests {
            if standing::is_fixture_among(folder, |outer| folders.contains(outer)) {
                upload
                    .diagnostics
                    .push(standing::fixture_finding().in_file(format!("{prefix}{manifest}")));
                continue;
            }
            let mut own = Files::new();
            let start = ResourcePath::parse(folder).map_or(Bound::Unbounded, Bound::Included);
            let near = files.range((start, Bound::Unbounded));
            for (path, file) in near.take_while(|(path, _)| path.as_str().starts_with(folder)) {
                let within =
                    if folder.is_empty() { Some(path.clone()) } else { path.within(folder) };
                if let Some(within) = within.filter(|within| !is_manifest(within.as_str())) {
                    quota.admit(file.bytes.len() as u64)?;
                    own.insert(within, file.clone());
                }
            }
            own.insert(ResourcePath::manifest(), files[manifest].clone());
            let name = folder.rsplit('/').next().filter(|name| !name.is_empty());
            upload.merge(Self::skill(&own, name, &format!("{prefix}{manifest}")));
        }
        Ok(upload)
    }

    /// `file` is what diagnostics call its SKILL.md.
    fn skill(files: &Files, folder: Option<&str>, file: &str) -> Self {
        let pack = || {
            files.get(&ResourcePath::manifest()).ok_or_else(no_skill)?;
            let manifest = Manifest::among(files, folder)?;
            let unnamed = || ErrorCode::SkillInvalid.error("the frontmatter has no `name`");
            let name = manifest.name.ok_or_else(|| Diagnostic::from(unnamed()).at_line(1))?;
            let (content, artifact) = pack(files)?;
            let row = Row {
                digest: Digest::of(&artifact),
                generation: 0,
                content,
                size: artifact.len() as u64,
                description: manifest.description,
                version: manifest.version,
                hidden: manifest.hidden,
                published: Millis::now(),
                withdrawn: None,
                pack: None,
            };
            let paths = files.keys().cloned().collect();
            let warnings =
                manifest.warnings.into_iter().chain(review(files)).chain(links::broken(files));
            Ok(Self {
                skills: [(name, Packed { row, artifact, paths, file: file.to_owned() })].into(),
                diagnostics: warnings.map(|warning| beside(file, warning)).collect(),
            })
        };
        pack().unwrap_or_else(|problem| Self::refused(problem, file))
    }

    fn refused(problem: Diagnostic, file: &str) -> Self {
        Self { diagnostics: vec![problem.in_file(file)], ..Self::default() }
    }
}

/// The digest of the files, and an artifact that every reader will accept.
fn pack(files: &Files) -> Result<(Digest, Bytes)> {
    let limits = Limits::default();
    check_layout(files)?;
    let mut quota = Quota::new(&limits);
    files.values().try_for_each(|file| quota.admit(file.bytes.len() as u64))?;
    let artifact = archive::tar_gz(files)?;
    if artifact.len() as u64 > limits.artifact_bytes {
        return Err(too_large("the packed skill", limits.artifact_bytes));
    }
    let parts = files.iter().flat_map(|(path, file)| {
        [path.as_str().as_bytes(), if file.executable { b"x" } else { b"-" }, &file.bytes]
    });
    Ok((Digest::of_parts(parts), artifact.into()))
}

/// Turns a path within a skill into one beside its SKILL.md.
fn beside(manifest: &str, diagnostic: Diagnostic) -> Diagnostic {
    match diagnostic.file.clone().filter(|file| file != MANIFEST) {
        Some(file) => diagnostic.in_file(Path::new(manifest).with_file_name(file).display()),
        None => diagnostic.in_file(manifest),
    }
}

/// What a path stands for.
enum Input {
    File(Vec<u8>),
    Folder(PathBuf),
}

impl Input {
    fn read(path: &Path) -> std::io::Result<Self> {
        if path.metadata()?.is_dir() {
            return Ok(Self::Folder(path.to_owned()));
        }
        let mut bytes = Vec::new();
        let limit = Limits::default().artifact_bytes + 1;
        std::fs::File::open(path)?.take(limit).read_to_end(&mut bytes)?;
        Ok(match own_folder(path, &bytes) {
            Some(folder) => Self::Folder(folder.to_owned()),
            None => Self::File(bytes),
        })
    }
}

fn no_skill() -> Error {
    ErrorCode::SkillInvalid.error("there is no SKILL.md to publish")
}

impl fmt::Debug for Upload {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.skills.keys()).finish()
    }
}

/// The folder around a SKILL.md, unless that may be one of downloads, with files of no skill's.
fn own_folder<'a>(file: &'a Path, bytes: &[u8]) -> Option<&'a Path> {
    file.file_name()?.to_str().filter(|name| is_manifest(name))?;
    let folder = file.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."));
    let real = folder.canonicalize().ok()?;
    let name = SkillName::normalise(folder.file_name().or(real.file_name())?.to_str()?)?;
    (Manifest::parse(bytes, None).ok()?.name? == name).then_some(folder)
}
