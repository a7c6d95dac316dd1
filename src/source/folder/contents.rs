//! The files of one skill's folder: only those inside it, and none that is private or ignored.

use std::fs::{self, DirEntry, Metadata};
use std::io::Read;
use std::path::{Component, Path, PathBuf};

use super::entries::{Entries, manifest_target};
use super::rules::Rules;
use super::stamp::Stamp;
use crate::catalog::index;
use crate::error::{Diagnostic, Error, ErrorCode, Result};
use crate::skill::{
    Digest, File, Files, IGNORE_FILE, Limits, Quota, ResourcePath, is_manifest, is_private,
};

pub(super) struct Contents {
    files: Vec<(ResourcePath, PathBuf, Metadata)>,
    /// What was left out, by its path in the skill.
    pub omissions: Vec<Diagnostic>,
}

struct Walk<'a> {
    root: &'a Path,
    /// The skill's folder, from the root.
    location: &'a Path,
    contents: Contents,
    quota: Quota,
    /// Where links may lead: the skill's folder and, if its SKILL.md is a link to another skill's,
    /// that skill's folder.
    homes: Vec<PathBuf>,
    /// The folders being read, to notice a link that loops.
    ancestors: Vec<PathBuf>,
}

impl Contents {
    pub(super) fn walk(root: &Path, location: &str, limits: &Limits) -> Result<Self> {
        // A location can come from a snapshot, so it is no more trusted than any other path.
        let location = Path::new(if location == "." { "" } else { location });
        if !location.components().all(|part| matches!(part, Component::Normal(_))) {
            return Err(ErrorCode::PathInvalid.error("the skill's location leaves the folder"));
        }
        let shown = root.join(location);
        let gone =
            || ErrorCode::SkillNotFound.error("the skill is no longer there").at(shown.display());
        let home = shown.canonicalize().map_err(|_| gone())?;
        let mut top = Entries::of(&home).map_err(|error| Error::io(&shown, error))?;
        let mut manifest = top.take_manifest().ok_or_else(gone)?.1.path();
        let real_root = root.canonicalize().map_err(|error| Error::io(root, error))?;
        let mut rules = Rules::above(root, &real_root)?;
        for folder in Vec::from_iter(location.ancestors().skip(1)).into_iter().rev() {
            if root.join(folder).join(IGNORE_FILE).is_file() {
                rules.read(root, folder)?;
            }
        }

        let mut walk = Walk {
            root,
            location,
            contents: Self { files: Vec::new(), omissions: Vec::new() },
            quota: Quota::new(limits),
            homes: vec![home.clone()],
            ancestors: vec![home],
        };
        if manifest.is_symlink() {
            manifest = manifest_target(&manifest, &real_root)
                .map_err(|why| ErrorCode::SkillInvalid.error(why).at(manifest.display()))?;
            if manifest.file_name().is_some_and(|name| is_manifest(&name.to_string_lossy())) {
                walk.homes.extend(manifest.parent().map(Path::to_owned));
            }
        }
        let metadata = fs::metadata(&manifest).ok().filter(Metadata::is_file).ok_or_else(gone)?;
        walk.quota.admit(metadata.len())?;
        walk.contents.files.push((ResourcePath::manifest(), manifest, metadata));
        walk.visit("", top, rules).map_err(|error| error.at(shown.display()))?;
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
            let room = metadata.len() + (1 << 20);
            let read =
                fs::File::open(real).and_then(|file| file.take(room).read_to_end(&mut bytes));
            if read.map_err(|error| Error::io(real, error))? as u64 == room {
                return Err(ErrorCode::Io.error("it grew while it was read").at(real.display()));
            }
            Ok((path.clone(), File::new(bytes, is_executable(metadata))))
        };
        self.files.iter().map(read).collect()
    }
}

impl Walk<'_> {
    fn visit(&mut self, prefix: &str, entries: Entries, mut rules: Rules) -> Result<()> {
        if entries.has_rules {
            rules.read(self.root, &self.location.join(prefix))?;
        }
        for (name, entry) in entries.children {
            let shown = format!("{prefix}{name}");
            match self.resolve(&shown, &entry, &rules) {
                Ok(None) => {}
                Ok(Some((_, real, metadata))) if metadata.is_dir() => {
                    // Links between folders can multiply without adding a file.
                    if entry.file_type().is_ok_and(|kind| kind.is_symlink()) {
                        self.quota.admit(0)?;
                    }
                    let entries = Entries::of(&real).map_err(|error| Error::io(&real, error))?;
                    self.ancestors.push(real);
                    self.visit(&format!("{shown}/"), entries, rules.clone())?;
                    self.ancestors.pop();
                }
                Ok(Some(file)) => {
                    self.quota.admit(file.2.len())?;
                    self.contents.files.push(file);
                }
                Err(why) => {
                    self.quota.admit(0)?;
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
        rules: &Rules,
    ) -> Result<Option<(ResourcePath, PathBuf, Metadata)>, String> {
        let (mut real, mut metadata) = (entry.path(), entry.metadata().map_err(|e| e.to_string())?);
        // A site that was built here would hold the skill's earlier self.
        let is_site = (metadata.is_dir() && Path::new(shown).ends_with(index::FOLDER))
            || (real.ends_with(".nojekyll") && real.with_file_name(index::FOLDER).is_dir());
        if is_site || self.is_ignored(rules, Path::new(shown), metadata.is_dir()) {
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
                || self.is_ignored(rules, inside, metadata.is_dir())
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
        // Under another name it could replace a file, or pass for one that isn't private.
        if path.as_str() != shown || entry.file_name().to_str().is_none() {
            return Err("its name has a backslash, or is not UTF-8".into());
        }
        Ok(Some((path, real, metadata)))
    }

    /// `path` is from the skill's folder.
    fn is_ignored(&self, rules: &Rules, path: &Path, is_folder: bool) -> bool {
        rules.ignore(&self.location.join(path), is_folder)
    }
}

#[cfg(unix)]
fn is_executable(metadata: &Metadata) -> bool {
    std::os::unix::fs::PermissionsExt::mode(&metadata.permissions()) & 0o100 != 0
}

#[cfg(not(unix))]
fn is_executable(_: &Metadata) -> bool {
    false
}
