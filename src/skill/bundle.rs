//! One verified artifact, unpacked and parsed: immutable, and shared by every session that uses it.

use bytes::Bytes;

use super::{Digest, File, Files, Limits, MANIFEST, Manifest, Resource, ResourcePath};
use super::{archive, links};
use crate::error::{Diagnostic, ErrorCode, Result};
use crate::suggest;
use crate::sync::Memo;

#[derive(Debug)]
pub(crate) struct Bundle {
    pub digest: Digest,
    pub manifest: Manifest,
    pub files: Files,
    /// What went wrong while it was fetched, short of failing.
    pub warnings: Vec<Diagnostic>,
    /// The artifact, if it passed by a cache that may yet be asked to keep it.
    pub uncached: Option<Bytes>,
    /// Page ends and token counts.
    pub memo: Memo,
}

impl Bundle {
    /// Checks `artifact` against the digest that its catalog gave, if any, and only then opens it.
    /// Every byte that is served has been through here.
    pub(crate) fn open(artifact: Bytes, expected: Option<Digest>, limits: &Limits) -> Result<Self> {
        let digest = Digest::of(&artifact);
        if let Some(expected) = expected.filter(|expected| *expected != digest) {
            let message = format!("the catalog names {expected}, but the bytes are {digest}");
            return Err(ErrorCode::DigestMismatch.error(message));
        }
        let (files, warnings) = archive::open(artifact, limits)?;
        let manifest = Manifest::of(&files, None)?;
        Ok(Self { digest, manifest, files, warnings, uncached: None, memo: Memo::default() })
    }

    /// Roughly the most memory that it holds: each file may be kept as bytes and as text.
    pub(crate) fn size(&self) -> usize {
        let files =
            self.files.iter().map(|(path, file)| path.as_str().len() + file.bytes.len() * 2);
        let artifact = self.uncached.as_ref().map_or(0, Bytes::len);
        files.map(|size| size + 256).sum::<usize>() + artifact + self.manifest.body.len() + 1024
    }

    pub(crate) fn resources(&self) -> impl Iterator<Item = Resource<'_>> {
        self.files.iter().filter(|(path, _)| path.as_str() != MANIFEST).map(|(path, file)| {
            Resource { path: path.as_str(), size: file.bytes.len(), media_type: path.media_type() }
        })
    }

    pub(crate) fn get(&self, path: &ResourcePath) -> Option<(&ResourcePath, &File)> {
        path.spellings().find_map(|path| self.files.get_key_value(&path))
    }

    pub(crate) fn file(&self, path: &str) -> Result<&File> {
        self.get(&ResourcePath::parse(path)?).map(|(_, file)| file).ok_or_else(|| {
            let hint = suggest::hint(path, self.resources().map(|resource| resource.path));
            ErrorCode::ResourceNotFound.error(format_args!("there is no file `{path}`{hint}"))
        })
    }

    pub(crate) fn broken_links(&self) -> Vec<Diagnostic> {
        links::broken(&self.files)
    }
}

impl Manifest {
    /// Parses the SKILL.md among `files`.
    pub(crate) fn of(files: &Files, folder: Option<&str>) -> Result<Self> {
        let missing = || ErrorCode::ArtifactUnsupported.error("there is no SKILL.md at its root");
        let file = files.get(&ResourcePath::manifest()).ok_or_else(missing)?;
        Self::parse(&file.bytes, folder).map_err(|problem| {
            let too_large = problem.code == ErrorCode::LimitExceeded.as_str();
            let code = if too_large { ErrorCode::LimitExceeded } else { ErrorCode::SkillInvalid };
            code.error(problem.in_file(MANIFEST))
        })
    }
}
