//! The files of one skill's folder: none from outside its source, and none that is private or ignored.

use std::fs::{self, DirEntry, Metadata};
use std::io::Read;
use std::path::{Component, Path, PathBuf};

use super::entries::{Entries, NOT_A_SKILL, manifest_target};
use super::gitignore::{self, GitRules};
use super::rules::Rules;
use super::stamp::Stamp;
use super::{Folder, disk};
use crate::catalog::index;
use crate::error::{Diagnostic, Error, ErrorCode, Result};
use crate::skill::{
    Digest, File, Files, Limits, Quota, ResourcePath, cases, is_manifest, is_private,
};

pub(super) struct Contents {
    files: Vec<(ResourcePath, PathBuf, Metadata)>,
    /// What was left out, by its path in the skill.
    pub omissions: Vec<Diagnostic>,
}

struct Walk<'a> {
    source: &'a Folder,
    real_root: PathBuf,
    /// The skill's folder, from the root.
    location: &'a Path,
    contents: Contents,
    quota: Quota,
    /// Where links may lead besides the source: the skill's folder and, if its SKILL.md is a link to
    /// another skill's, that skill's folder.
    homes: Vec<PathBuf>,
    /// Its SKILL.md, in the first of those.
    manifest: PathBuf,
    /// The folders being read, to notice a link that loops.
    ancestors: Vec<PathBuf>,
}

/// A folder being read.
#[derive(Clone)]
struct Place {
    /// Its path in the skill: empty, or with a `/` at its end.
    prefix: String,
    rules: Rules,
    git: GitRules,
    /// Whether a link led here, so that its files have rules to meet where they really are too.
    is_linked: bool,
}

enum Verdict {
    Serve(ResourcePath, PathBuf, Metadata),
    Ignore,
    Omit(Diagnostic),
}

impl Contents {
    pub(super) fn walk(source: &Folder, location: &str, limits: &Limits) -> Result<Self> {
        let root = &*source.root;
        // A location can come from a snapshot, so it is no more trusted than any other path.
        let location = Path::new(if location == "." { "" } else { location });
        if !location.components().all(|part| matches!(part, Component::Normal(_))) {
            return Err(ErrorCode::PathInvalid.error("the skill's location leaves the folder"));
        }
        let shown = root.join(location);
        let gone =
            || ErrorCode::SkillNotFound.error("the skill is no longer there").at(shown.display());
        let home = disk::follow(&shown)?.ok_or_else(gone)?;
        let mut top = Entries::of(&home).map_err(|error| Error::io(&shown, error))?;
        let manifest = top.take_manifest().ok_or_else(gone)?.1.path();
        let real_root = root.canonicalize().map_err(|error| Error::io(root, error))?;
        let rules = Rules::above(root, &real_root)?.down_to(root, location)?;

        let mut homes = vec![home.clone()];
        let (real, metadata) = if manifest.is_symlink() {
            let refused = || ErrorCode::SkillInvalid.error(NOT_A_SKILL).at(manifest.display());
            let (real, metadata) = manifest_target(&manifest, &real_root)?.ok_or_else(refused)?;
            if real.file_name().is_some_and(|name| is_manifest(&name.to_string_lossy())) {
                homes.extend(real.parent().map(Path::to_owned));
            }
            (real, metadata)
        } else {
            (manifest.clone(), disk::file(&manifest)?.ok_or_else(gone)?)
        };
        let mut quota = Quota::new(limits);
        quota.admit(metadata.len())?;
        let files = vec![(ResourcePath::manifest(), real, metadata)];
        let (contents, ancestors) = (Self { files, omissions: Vec::new() }, vec![home.clone()]);
        let mut walk =
            Walk { source, real_root, location, contents, quota, homes, manifest, ancestors };
        let git = walk.git_rules(&home)?;
        let place = Place { prefix: String::new(), rules, git, is_linked: false };
        walk.visit(place, top).map_err(|error| error.at(shown.display()))?;
        Ok(walk.contents)
    }

    pub(super) fn only_cases(mut self) -> Self {
        self.files.retain(|(path, _, metadata)| {
            cases::is_case_file(path.as_str()) && metadata.len() <= cases::MAX_BYTES
        });
        self
    }

    /// Where each file really is.
    pub(super) fn places(&self) -> impl Iterator<Item = (&Path, &Metadata)> {
        self.files.iter().map(|(_, real, metadata)| (&**real, metadata))
    }

    pub(super) fn fingerprint(&self) -> Option<Digest> {
        let mut parts = Vec::with_capacity(self.files.len() * 2);
        for (path, _, metadata) in &self.files {
            parts.extend([path.as_str().into(), Stamp::of(metadata)?.to_bytes()]);
        }
        parts.extend(self.omissions.iter().map(|omission| omission.to_string().into()));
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
    fn visit(&mut self, mut place: Place, entries: Entries) -> Result<()> {
        if entries.has_rules {
            place.rules.read(&self.source.root, &self.location.join(&place.prefix))?;
        }
        for (name, entry) in entries.children {
            let shown = format!("{}{name}", place.prefix);
            match self.judge(&shown, &entry, &place)? {
                Verdict::Ignore => {}
                Verdict::Serve(_, real, metadata) if metadata.is_dir() => {
                    let mut below = Place { prefix: format!("{shown}/"), ..place.clone() };
                    let entries = Entries::of(&real).map_err(|error| Error::io(&real, error))?;
                    if real != entry.path() {
                        // Links between folders can multiply without adding a file.
                        self.quota.admit(0)?;
                        (below.git, below.is_linked) = (self.git_rules(&real)?, true);
                    } else if entries.has_git_rules && !self.source.is_commit {
                        below.git.enter(&real)?;
                    }
                    self.ancestors.push(real);
                    self.visit(below, entries)?;
                    self.ancestors.pop();
                }
                Verdict::Serve(path, real, metadata) => {
                    self.quota.admit(metadata.len())?;
                    self.contents.files.push((path, real, metadata));
                }
                Verdict::Omit(warning) => {
                    self.quota.admit(0)?;
                    self.contents.omissions.push(warning.in_file(shown.escape_debug()));
                }
            }
        }
        Ok(())
    }

    fn judge(&self, shown: &str, entry: &DirEntry, place: &Place) -> Result<Verdict> {
        let omit = |why: &str| {
            Ok(Verdict::Omit(Diagnostic::warning("file_omitted", format!("not served: {why}"))))
        };
        let mut real = entry.path();
        let Some(mut metadata) = disk::reachable(&real, entry.metadata())? else {
            return omit("it can't be read");
        };
        let verdict = place.rules.verdict(&self.location.join(shown), metadata.is_dir());
        // A site that was built here would hold the skill's earlier self.
        let is_site = (metadata.is_dir() && Path::new(shown).ends_with(index::FOLDER))
            || (real.ends_with(".nojekyll") && real.with_file_name(index::FOLDER).is_dir());
        if is_site || verdict == Some(true) {
            return Ok(Verdict::Ignore);
        }
        let is_wanted = match (metadata.is_dir(), real.parent()) {
            (true, _) => place.rules.has_exceptions(),
            // A `!` for its folder, such as `!*/`, undoes only what git says of that folder.
            (false, Some(folder)) if verdict == Some(false) => {
                place.rules.brings_back(&self.location.join(shown))
                    || place.git.ignore(folder, true)?
            }
            _ => false,
        };
        if !is_wanted && place.git.ignore(&real, metadata.is_dir())? {
            return Ok(Verdict::Omit(gitignore::finding()));
        }
        let is_link = metadata.is_symlink();
        if is_link {
            let target = disk::follow(&real)?;
            let Some(target) = target.filter(|target| self.inside(target).is_some()) else {
                return omit("it is a link to nothing in the source");
            };
            metadata = fs::metadata(&target).map_err(|error| Error::io(&target, error))?;
            real = target;
        }
        if self.ancestors.iter().any(|folder| folder.starts_with(&real)) {
            return omit("it is a link to a folder that holds it");
        }
        if (is_link || place.is_linked) && self.is_private(&real, metadata.is_dir(), place)? {
            return omit("it is a link to a private file");
        }
        if !metadata.is_file() && !metadata.is_dir() {
            return omit("it is not a regular file");
        }
        match ResourcePath::parse(shown) {
            Ok(path) if path.as_str() == shown && entry.file_name().to_str().is_some() => {
                Ok(Verdict::Serve(path, real, metadata))
            }
            // Under another name it could replace a file, or pass for one that isn't private.
            Ok(_) => omit("its name has a backslash, or is not UTF-8"),
            Err(error) => omit(&error.to_string()),
        }
    }

    /// The folder that `real` is in, as a path from the root, and the rest of it, if a link may lead there.
    fn inside<'p>(&self, real: &'p Path) -> Option<(&Path, &'p Path)> {
        let in_home = self.homes.iter().find_map(|home| real.strip_prefix(home).ok());
        let in_source = || Some((Path::new(""), real.strip_prefix(&self.real_root).ok()?));
        in_home.map(|rest| (self.location, rest)).or_else(in_source)
    }

    /// Whether what a link leads to is held back where it really is.
    fn is_private(&self, real: &Path, is_folder: bool, place: &Place) -> Result<bool> {
        let (Some((start, rest)), Some(folder)) = (self.inside(real), real.parent()) else {
            return Ok(true);
        };
        // A Kubernetes volume links each file into a `..` folder, which is otherwise skipped.
        let mut parts = rest.iter().map(|part| part.to_string_lossy());
        if parts.any(|part| is_private(&part) && !part.starts_with("..")) {
            return Ok(true);
        }
        let path = start.join(rest);
        match place.rules.down_to(&self.source.root, &path)?.verdict(&path, is_folder) {
            Some(is_ignored) => Ok(is_ignored),
            None => self.git_rules(folder)?.ignore(real, is_folder),
        }
    }

    /// A skill that git ignores whole is served whole.
    fn git_rules(&self, folder: &Path) -> Result<GitRules> {
        match self.source.is_commit {
            true => Ok(GitRules::default()),
            false => GitRules::at(folder)?.sparing(&self.manifest),
        }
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
