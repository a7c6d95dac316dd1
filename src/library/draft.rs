//! One revision's files, to look at or to change.

use std::fmt;

use bytes::Bytes;

use crate::error::{ErrorCode, Result};
use crate::skill::{Digest, File, Files, Resource, ResourcePath, SkillName, is_manifest, visible};

/// A copy of one revision's files. Changes stay in the copy until it is given to
/// [`Library::edit`](super::Library::edit).
#[derive(Clone)]
pub struct Draft {
    pub(super) name: SkillName,
    /// What its SKILL.md called it, which differs for one that was told apart from a namesake.
    pub(super) stated: Option<SkillName>,
    pub(super) base: Digest,
    pub(super) files: Files,
}

impl Draft {
    /// The skill's name.
    pub fn name(&self) -> &SkillName {
        &self.name
    }

    #[cfg(feature = "server")]
    pub(crate) fn is_executable(&self, path: &str) -> bool {
        let file = ResourcePath::parse(path).ok().and_then(|path| self.files.get(&path));
        file.is_some_and(|file| file.executable)
    }

    /// The digest of the revision that it was read from.
    pub fn base(&self) -> Digest {
        self.base
    }

    /// Its files in path order, SKILL.md included.
    pub fn files(&self) -> impl Iterator<Item = Resource<'_>> {
        self.files.iter().map(|(path, file)| Resource {
            path: path.as_str(),
            size: file.bytes.len(),
            media_type: path.media_type(),
        })
    }

    /// A file as text, if it is text.
    pub fn read(&self, path: &str) -> Result<&str> {
        let binary = || ErrorCode::ResourceNotText.error(format_args!("`{path}` is binary"));
        self.file(path)?.text().ok_or_else(binary)
    }

    /// A file's exact bytes.
    pub fn read_bytes(&self, path: &str) -> Result<Bytes> {
        Ok(self.file(path)?.bytes.clone())
    }

    /// Adds or replaces a file. One that was executable stays so.
    pub fn write(&mut self, path: &str, bytes: impl Into<Bytes>) -> Result<()> {
        let path = writable(path)?;
        let executable = self.files.get(&path).is_some_and(|file| file.executable);
        self.files.insert(path, File::new(bytes, executable));
        Ok(())
    }

    /// The path at which [`write`](Self::write) keeps a file, such as `a/b.md` for `./a//b.md`.
    pub fn path(typed: &str) -> Result<String> {
        Ok(writable(typed)?.to_string())
    }

    /// Deletes a file.
    pub fn delete(&mut self, path: &str) -> Result<()> {
        self.file(path)?;
        self.files.remove(&parse(path)?);
        Ok(())
    }

    fn file(&self, path: &str) -> Result<&File> {
        self.files.get(&parse(path)?).ok_or_else(|| {
            ErrorCode::ResourceNotFound.error(format_args!("`{}` has no file `{path}`", self.name))
        })
    }
}

pub(super) fn writable(typed: &str) -> Result<ResourcePath> {
    let path = parse(typed)?;
    let why = if matches!(typed.rsplit(['/', '\\']).next(), Some("" | ".")) {
        "is a folder; give the path of a file in it"
    } else if path.is_private() {
        "is a private file, which is never part of a skill"
    } else if visible(typed) != typed {
        "has invisible characters"
    } else {
        return Ok(path);
    };
    Err(ErrorCode::PathInvalid.error(format_args!("`{typed}` {why}")))
}

fn parse(path: &str) -> Result<ResourcePath> {
    let path = ResourcePath::parse(path)?;
    Ok(if is_manifest(path.as_str()) { ResourcePath::manifest() } else { path })
}

impl fmt::Debug for Draft {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Draft({} {})", self.name, self.base)
    }
}
