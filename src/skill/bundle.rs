//! One verified artifact, unpacked and parsed: immutable, and shared by every session that uses it.

use bytes::Bytes;

use super::{Digest, File, Files, Limits, MANIFEST, Manifest, Resource, ResourcePath};
use super::{archive, cases, standing, template, visible};
use crate::error::{Diagnostic, ErrorCode, Result};
use crate::sync::Memo;
use crate::{suggest, tokens};

/// Twice what the specification advises, and more than a note holds by default.
const LARGE_BODY_TOKENS: usize = 10_000;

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
        let (mut files, mut warnings) = archive::open(artifact, limits)?;
        warnings.extend(make_paths_visible(&mut files));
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

    /// The paths that a model is told of. Case files cost tokens, and are the answers to its tests.
    pub(crate) fn listed_paths(&self) -> impl Iterator<Item = &str> {
        self.resources().map(|resource| resource.path).filter(|path| !cases::is_case_file(path))
    }

    pub(crate) fn lists_files(&self) -> bool {
        self.listed_paths().next().is_some()
    }

    /// Why its instructions aren't worth a load, if they aren't.
    pub(crate) fn body_finding(&self) -> Option<Diagnostic> {
        let (code, message) = match tokens::estimate(&self.manifest.body) {
            _ if self.manifest.body.trim().is_empty() => {
                ("body_empty", "it has no instructions after its frontmatter".to_owned())
            }
            tokens if tokens > LARGE_BODY_TOKENS => {
                let advice = "move details to files that the model reads when it needs them";
                let tokens = tokens / 100 * 100;
                ("body_too_large", format!("each load costs about {tokens} tokens; {advice}"))
            }
            _ => return None,
        };
        Some(Diagnostic::warning(code, message).in_file(MANIFEST))
    }

    fn get(&self, path: &ResourcePath) -> Option<(&ResourcePath, &File)> {
        path.spellings().find_map(|path| self.files.get_key_value(&path))
    }

    pub(crate) fn file(&self, path: &str) -> Result<&File> {
        self.get(&ResourcePath::parse(path)?).map(|(_, file)| file).ok_or_else(|| {
            let hint = suggest::hint(path, self.resources().map(|resource| resource.path));
            ErrorCode::ResourceNotFound.error(format_args!("there is no file `{path}`{hint}"))
        })
    }
}

/// Gives each file the path that a person sees, or leaves it out if it can't have that.
fn make_paths_visible(files: &mut Files) -> Vec<Diagnostic> {
    let is_odd = |path: &ResourcePath, _: &mut File| visible(path.as_str()) != path.as_str();
    let mut warnings = Vec::new();
    for (path, file) in files.extract_if(.., is_odd).collect::<Vec<_>>() {
        let outcome = match ResourcePath::parse(&visible(path.as_str())) {
            Ok(seen) if !seen.is_private() && is_free(&seen, files) => {
                files.insert(seen, file);
                "it is served without them"
            }
            _ => "it is not served",
        };
        let message = format!("its path has invisible characters; {outcome}");
        let warning = Diagnostic::warning("invisible_text", message);
        warnings.push(warning.in_file(path.as_str().escape_debug()));
    }
    warnings
}

/// Whether no file has this path, lies inside it, or stands where one of its folders would.
fn is_free(path: &ResourcePath, files: &Files) -> bool {
    let text = path.as_str();
    let mut folders = text.match_indices('/').flat_map(|(at, _)| ResourcePath::parse(&text[..at]));
    !files.contains_key(path)
        && path.contents(files).next().is_none()
        && !folders.any(|folder| files.contains_key(&folder))
}

/// What an author should know of a skill's files, beyond its SKILL.md's form and its links.
pub(crate) fn review(files: &Files) -> Vec<Diagnostic> {
    let manifest = files.get(&ResourcePath::manifest()).and_then(File::text).unwrap_or_default();
    let resources = files.iter().filter(|(path, _)| path.as_str() != MANIFEST);
    let conventions = template::ignored(manifest).map(|warning| warning.in_file(MANIFEST));
    let faults = resources.filter_map(|(path, file)| {
        file.finding(path).or_else(|| cases::finding(path.as_str(), &file.bytes))
    });
    conventions.chain(faults).collect()
}

impl Manifest {
    /// Parses the SKILL.md among `files`, and what the others say of it.
    pub(crate) fn among(files: &Files, folder: Option<&str>) -> Result<Self, Diagnostic> {
        let missing = || ErrorCode::ArtifactUnsupported.error("there is no SKILL.md at its root");
        let file = files.get(&ResourcePath::manifest()).ok_or_else(missing)?;
        let mut manifest = Self::parse(&file.bytes, folder)?;
        manifest.hidden |= standing::files_hide(files);
        Ok(manifest)
    }

    /// The same, for a skill that is being loaded.
    pub(crate) fn of(files: &Files, folder: Option<&str>) -> Result<Self> {
        Self::among(files, folder).map_err(|problem| {
            match ErrorCode::parse(&problem.code).unwrap_or(ErrorCode::SkillInvalid) {
                code @ ErrorCode::ArtifactUnsupported => code.error(problem),
                code => code.error(problem.in_file(MANIFEST)),
            }
        })
    }
}
