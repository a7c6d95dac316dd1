//! The files of one skill's folder: only those inside it, and none that is private or ignored.

use std::fs::{self, DirEntry, Metadata};
use std::io::Read;
use std::path::{Path, PathBuf};

use ignore::gitignore::Gitignore;

use super::discover::{children, manifest_target};
use super::stamp::Stamp;
use crate::error::{Diagnostic, Error, ErrorCode, Result};
use crate::skill::{
    Digest, File, Files, Limits, Quota, ResourcePath, ignore_rules, is_manifest, is_private,
};

pub(super) struct Contents {
    files: Vec<(ResourcePath, PathBuf, Metadata)>,
    /// What was left out, by its path in the skill.
    pub omissions: Vec<Diagnostic>,
}

struct Walk {
    contents: Contents,
    quota: Quota,
    /// Where links may lead: the skill's folder and, if its SKILL.md is a link to another skill's,
    /// that skill's folder.
    homes: Vec<PathBuf>,
    /// The `.skillignore` files from the skill's folder up to the root, nearest first, each with
    /// the path from its own folder to the skill's.
    ignores: Vec<(Gitignore, PathBuf)>,
    /// The folders being read, to notice a link that loops.
    ancestors: Vec<PathBuf>,
}

impl Contents {
    pub(super) fn walk(root: &Path, location: &str, limits: &Limits) -> Result<Self> {
        // A location can come from a snapshot, so it is no more trusted than any other path.
        let relative = match location {
            "." => PathBuf::new(),
            _ => ResourcePath::parse(location)?.as_str().into(),
        };
        let shown = root.join(&relative);
        let gone =
            || ErrorCode::SkillNotFound.error("the skill is no longer there").at(shown.display());
        let home = shown.canonicalize().map_err(|_| gone())?;
        let mut top = children(&home).map_err(|error| Error::io(&shown, error))?;
        let manifest = top.iter().position(|(name, _)| is_manifest(name)).ok_or_else(gone)?;
        let mut manifest = top.remove(manifest).1.path();

        let mut walk = Walk {
            contents: Self { files: Vec::new(), omissions: Vec::new() },
            quota: Quota::new(limits),
            homes: vec![home.clone()],
            ignores: ignores(root, &relative)?,
            ancestors: vec![home],
        };
        if manifest.is_symlink() {
            let real_root = root.canonicalize().map_err(|error| Error::io(root, error))?;
            manifest = manifest_target(&manifest, &real_root)
                .map_err(|why| ErrorCode::SkillInvalid.error(why).at(manifest.display()))?;
            if manifest.file_name().is_some_and(|name| is_manifest(&name.to_string_lossy())) {
                walk.homes.extend(manifest.parent().map(Path::to_owned));
            }
        }
        let metadata = fs::metadata(&manifest).ok().filter(Metadata::is_file).ok_or_else(gone)?;
        walk.quota.admit(metadata.len())?;
        walk.contents.files.push((ResourcePath::manifest(), manifest, metadata));
        walk.visit("", top).map_err(|error| error.at(shown.display()))?;
        Ok(walk.contents)
    }

    pub(super) fn fingerprint(&self) -> Option<Digest> {
        let mut parts = Vec::with_capacity(self.files.len() * 2);
        for (path, _, metadata) in &self.files {
            parts.extend([path.as_str().into(), Stamp::of(metadata)?.to_bytes()]);
        }
        Some(Digest::of_parts(parts))
    }

    pub(super) fn read(&self) -> Result<Files> {
        let read = |(path, real, metadata): &(ResourcePath, PathBuf, Metadata)| {
            let mut bytes = Vec::with_capacity(metadata.len() as usize + 1);
            // Room for a file that is being edited, but not for one that never ends.
            fs::File::open(real)
                .and_then(|file| file.take(metadata.len() + (1 << 20)).read_to_end(&mut bytes))
                .map_err(|error| Error::io(real, error))?;
            Ok((path.clone(), File::new(bytes, is_executable(metadata))))
        };
        self.files.iter().map(read).collect()
    }
}

impl Walk {
    fn visit(&mut self, prefix: &str, entries: Vec<(String, DirEntry)>) -> Result<()> {
        for (name, entry) in entries {
            let shown = format!("{prefix}{name}");
            match self.resolve(&shown, &entry) {
                Ok(None) => {}
                Ok(Some((_, real, metadata))) if metadata.is_dir() => {
                    // Links between folders can multiply without adding a file.
                    if entry.file_type().is_ok_and(|kind| kind.is_symlink()) {
                        self.quota.admit(0)?;
                    }
                    let entries = children(&real).map_err(|error| Error::io(&real, error))?;
                    self.ancestors.push(real);
                    self.visit(&format!("{shown}/"), entries)?;
                    self.ancestors.pop();
                }
                Ok(Some(file)) => {
                    self.quota.admit(file.2.len())?;
                    self.contents.files.push(file);
                }
                Err(why) => {
                    let warning = Diagnostic::warning("file_omitted", format!("not served: {why}"));
                    self.contents.omissions.push(warning.in_file(shown.escape_debug()));
                }
            }
        }
        Ok(())
    }

    /// Gives `None` for an ignored file, and the reason for one that can't be served.
    fn resolve(
        &self,
        shown: &str,
        entry: &DirEntry,
    ) -> Result<Option<(ResourcePath, PathBuf, Metadata)>, String> {
        let (mut real, mut metadata) = (entry.path(), entry.metadata().map_err(|e| e.to_string())?);
        if self.is_ignored(Path::new(shown), metadata.is_dir()) {
            return Ok(None);
        }
        if metadata.is_symlink() {
            real = real.canonicalize().map_err(|_| "it is a link to nothing")?;
            metadata = fs::metadata(&real).map_err(|error| error.to_string())?;
            let inside = self.homes.iter().find_map(|home| real.strip_prefix(home).ok());
            let inside = inside.ok_or("it is a link that leaves the skill")?;
            // A Kubernetes volume links each file into a `..` folder, which is otherwise skipped.
            let mut parts = inside.iter().map(|part| part.to_string_lossy());
            if parts.any(|part| is_private(&part) && !part.starts_with(".."))
                || self.is_ignored(inside, metadata.is_dir())
            {
                return Err("it is a link to a private file".into());
            }
        }
        if self.ancestors.contains(&real) {
            return Err("it is a link to a folder that holds it".into());
        }
        if !metadata.is_file() && !metadata.is_dir() {
            return Err("it is not a regular file".into());
        }
        let path = ResourcePath::parse(shown).map_err(|error| error.to_string())?;
        Ok(Some((path, real, metadata)))
    }

    fn is_ignored(&self, path: &Path, is_dir: bool) -> bool {
        let mut verdicts = self.ignores.iter().map(|(rules, to_skill)| {
            rules.matched_path_or_any_parents(to_skill.join(path), is_dir)
        });
        verdicts.find(|verdict| !verdict.is_none()).is_some_and(|v| v.is_ignore())
    }
}

fn ignores(root: &Path, skill: &Path) -> Result<Vec<(Gitignore, PathBuf)>> {
    let mut found = Vec::new();
    for folder in skill.ancestors() {
        let file = root.join(folder).join(".skillignore");
        if !file.is_file() {
            continue;
        }
        let bytes = fs::read(&file).map_err(|error| Error::io(&file, error))?;
        let rules = ignore_rules(&bytes).map_err(|error| error.at(file.display()))?;
        let to_skill = skill.strip_prefix(folder).unwrap_or(skill).to_owned();
        found.push((rules, to_skill));
    }
    Ok(found)
}

#[cfg(unix)]
fn is_executable(metadata: &Metadata) -> bool {
    std::os::unix::fs::PermissionsExt::mode(&metadata.permissions()) & 0o100 != 0
}

#[cfg(not(unix))]
fn is_executable(_: &Metadata) -> bool {
    false
}
