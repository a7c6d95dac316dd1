//! Finding the SKILL.md files under a folder, in the same order on every machine, without
//! opening any file.

use std::collections::{HashSet, VecDeque};
use std::fs::{self, DirEntry};
use std::io;
use std::path::{Path, PathBuf};

use super::stamp::Stamp;
use crate::error::{Diagnostic, Error, ErrorCode, Result};
use crate::skill::{is_manifest, is_private};

const MAX_DEPTH: usize = 16;
const MAX_FOLDERS: usize = 1_000_000;

pub(super) struct Found {
    /// The skill's folder from the root, or `.`.
    pub location: String,
    /// That folder's own name.
    pub folder: String,
    /// The SKILL.md, by way of the root as the user gave it.
    pub shown: PathBuf,
    pub size: u64,
    pub stamp: Option<Stamp>,
}

struct Place {
    /// The path from the root, as the user sees it.
    location: String,
    /// The same folder with links resolved.
    real: PathBuf,
    depth: usize,
    in_skill: bool,
}

struct Walk<'a> {
    root: &'a Path,
    real_root: PathBuf,
    /// Links wait until the real folders are done, so a skill is found under its own path.
    links: VecDeque<Place>,
    seen: HashSet<PathBuf>,
    found: Vec<Found>,
    warnings: Vec<Diagnostic>,
}

pub(super) fn skills(root: &Path) -> Result<(Vec<Found>, Vec<Diagnostic>)> {
    let real_root = root.canonicalize().map_err(|error| match error.kind() {
        io::ErrorKind::NotFound => ErrorCode::ConfigurationInvalid
            .error(format_args!("the folder `{}` doesn't exist", root.display())),
        _ => Error::io(root, error),
    })?;
    let top = Place { location: ".".into(), real: real_root.clone(), depth: 0, in_skill: false };
    let (links, seen, found, warnings) = Default::default();
    let mut walk = Walk { root, real_root, links, seen, found, warnings };
    walk.visit(top).map_err(|error| Error::io(root, error))?;
    while let Some(link) = walk.links.pop_front() {
        walk.descend(link);
    }
    if walk.seen.len() > MAX_FOLDERS {
        let message = "it holds over 1,000,000 folders; name the one with the skills";
        return Err(ErrorCode::LimitExceeded.error(message).at(root.display()));
    }
    Ok((walk.found, walk.warnings))
}

/// A folder's entries in name order, without the private ones.
pub(super) fn children(folder: &Path) -> io::Result<Vec<(String, DirEntry)>> {
    let mut children = Vec::new();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().into_owned();
        if !is_private(&name) {
            children.push((name, entry));
        }
    }
    children.sort_unstable_by(|a, b| a.0.cmp(&b.0));
    Ok(children)
}

/// Where a SKILL.md that is a link leads, if that is another skill's SKILL.md or a Markdown file
/// under `root`. Anything else could put a private file in front of a model.
pub(super) fn manifest_target(link: &Path, real_root: &Path) -> Result<PathBuf, &'static str> {
    let target = link.canonicalize().map_err(|_| "it is a link to nothing")?;
    let name = target.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let allowed = is_manifest(&name) || (name.ends_with(".md") && target.starts_with(real_root));
    if allowed && target.is_file() {
        Ok(target)
    } else {
        Err("it is a link to something else than a skill")
    }
}

impl Walk<'_> {
    /// A subfolder that can't be read costs only its own skills.
    fn descend(&mut self, place: Place) {
        let shown = self.root.join(&place.location);
        if place.depth > MAX_DEPTH {
            let warning =
                Diagnostic::warning("folder_too_deep", "not searched: over 16 levels down");
            self.warnings.push(warning.in_file(shown.display()));
        } else if let Err(error) = self.visit(place) {
            self.warnings
                .push(Diagnostic::from(ErrorCode::Io.error(error)).in_file(shown.display()));
        }
    }

    fn visit(&mut self, place: Place) -> io::Result<()> {
        if self.seen.len() > MAX_FOLDERS || !self.seen.insert(place.real.clone()) {
            return Ok(());
        }
        let children = children(&place.real)?;
        let is_folder = |entry: &DirEntry| entry.file_type().is_ok_and(|kind| kind.is_dir());
        let manifest = children.iter().find(|(name, entry)| is_manifest(name) && !is_folder(entry));
        if let Some((name, entry)) = manifest {
            self.add(&place, name, entry)?;
        } else if children.iter().any(|(name, _)| name == "CACHEDIR.TAG" || name == "pyvenv.cfg") {
            // Build output and virtual environments: large, and any skill in them is a copy.
            return Ok(());
        }

        let in_skill = place.in_skill || manifest.is_some();
        for (name, entry) in &children {
            let below = |real| {
                let location = match place.depth {
                    0 => name.clone(),
                    _ => format!("{}/{name}", place.location),
                };
                Place { location, real, depth: place.depth + 1, in_skill }
            };
            if is_folder(entry) {
                self.descend(below(entry.path()));
            } else if !in_skill && entry.file_type()?.is_symlink() {
                match entry.path().canonicalize() {
                    // A link upwards would pull in everything beside the source.
                    Ok(real) if self.real_root.starts_with(&real) || !real.is_dir() => {}
                    Ok(real) => self.links.push_back(below(real)),
                    Err(_) => {
                        let shown = self.root.join(below(PathBuf::new()).location);
                        let warning = Diagnostic::warning("link_dangling", "a link to nothing");
                        self.warnings.push(warning.in_file(shown.display()));
                    }
                }
            }
        }
        Ok(())
    }

    fn add(&mut self, place: &Place, name: &str, entry: &DirEntry) -> io::Result<()> {
        let (shown, folder) = match place.depth {
            0 => {
                (self.root.join(name), place.real.file_name().unwrap_or_default().to_string_lossy())
            }
            _ => {
                let folder = place.location.rsplit('/').next().unwrap_or_default();
                (self.root.join(&place.location).join(name), folder.into())
            }
        };
        let metadata = match entry.metadata()? {
            link if link.is_symlink() => match manifest_target(&entry.path(), &self.real_root) {
                Ok(target) => Ok(fs::metadata(target)?),
                Err(why) => Err(why),
            },
            file if file.is_file() => Ok(file),
            _ => Err("it is not a regular file"),
        };
        match metadata {
            Ok(metadata) => self.found.push(Found {
                location: place.location.clone(),
                folder: folder.into_owned(),
                shown,
                size: metadata.len(),
                stamp: Stamp::of(&metadata),
            }),
            Err(why) => {
                let problem = Diagnostic::from(ErrorCode::SkillInvalid.error(why));
                self.warnings.push(problem.in_file(shown.display()));
            }
        }
        Ok(())
    }
}
