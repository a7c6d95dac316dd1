//! Finding the SKILL.md files under a folder, in the same order on every machine, without
//! opening any of them.

use std::collections::{HashSet, VecDeque};
use std::fs::{self, DirEntry};
use std::io;
use std::path::{Path, PathBuf};

use super::entries::{Entries, is_folder, manifest_target};
use super::rules::Rules;
use super::stamp::Stamp;
use crate::error::{Diagnostic, Error, ErrorCode, Result};
use crate::skill::MANIFEST;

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
    rules: Rules,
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
    if !real_root.is_dir() {
        let message = format!("`{}` is a file; name a folder of skills", root.display());
        return Err(ErrorCode::ConfigurationInvalid.error(message));
    }
    let (real, rules) = (real_root.clone(), Rules::above(root, &real_root)?);
    let top = Place { location: ".".into(), real, depth: 0, in_skill: false, rules };
    let (links, seen, found, warnings) = Default::default();
    let mut walk = Walk { root, real_root, links, seen, found, warnings };
    walk.visit(top).map_err(|error| error.at(root.display()))?;
    while let Some(link) = walk.links.pop_front() {
        walk.descend(link);
    }
    if walk.seen.len() > MAX_FOLDERS {
        let message = "it holds over 1,000,000 folders; name the one with the skills";
        return Err(ErrorCode::LimitExceeded.error(message).at(root.display()));
    }
    Ok((walk.found, walk.warnings))
}

impl Walk<'_> {
    /// A subfolder that can't be read costs only its own skills.
    fn descend(&mut self, place: Place) {
        let location = Path::new(&place.location);
        let shown = self.root.join(location);
        // A list of what to keep, `*` and then `!SKILL.md`, matches every folder too.
        if place.rules.ignore(location, true) && place.rules.ignore(&location.join(MANIFEST), false)
        {
            return;
        }
        let problem = if place.depth > MAX_DEPTH {
            Diagnostic::warning("folder_too_deep", "not searched: over 16 levels down")
        } else if let Err(error) = self.visit(place) {
            error.into()
        } else {
            return;
        };
        self.warnings.push(problem.in_file(shown.display()));
    }

    fn visit(&mut self, mut place: Place) -> Result<()> {
        if self.seen.len() > MAX_FOLDERS || !self.seen.insert(place.real.clone()) {
            return Ok(());
        }
        let failed = |error: io::Error| ErrorCode::Io.error(error);
        let mut entries = Entries::of(&place.real).map_err(failed)?;
        if entries.has_rules {
            let folder = if place.depth == 0 { "" } else { &place.location };
            place.rules.read(self.root, Path::new(folder))?;
        }
        let manifest = entries.take_manifest();
        let is_marker = |(name, _): &(String, _)| name == "CACHEDIR.TAG" || name == "pyvenv.cfg";
        if let Some((name, entry)) = &manifest {
            self.add(&place, name, entry).map_err(failed)?;
        } else if entries.children.iter().any(is_marker) {
            // Build output and virtual environments: large, and any skill in them is a copy.
            return Ok(());
        }

        let in_skill = place.in_skill || manifest.is_some();
        for (name, entry) in &entries.children {
            let below = |real| {
                let location = match place.depth {
                    0 => name.clone(),
                    _ => format!("{}/{name}", place.location),
                };
                Place {
                    location,
                    real,
                    depth: place.depth + 1,
                    in_skill,
                    rules: place.rules.clone(),
                }
            };
            if is_folder(entry) {
                self.descend(below(entry.path()));
            } else if !in_skill && entry.file_type().map_err(failed)?.is_symlink() {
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
            _ if place.location.contains(char::REPLACEMENT_CHARACTER) && !shown.exists() => {
                Err("its folder's name is not UTF-8")
            }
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
