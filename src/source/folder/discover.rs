//! Finding the SKILL.md files under a folder, in the same order on every machine, without
//! opening any of them. A fault that may pass fails the search, rather than shortening it.

use std::collections::{HashSet, VecDeque};
use std::fs::DirEntry;
use std::io;
use std::path::{Path, PathBuf};

use super::entries::{Entries, NOT_A_SKILL, is_folder, manifest_target};
use super::gitignore::{self, GitRules};
use super::namesakes::{self, PLUGIN_FOLDERS};
use super::rules::Rules;
use super::stamp::Stamp;
use super::{Folder, disk, watch};
use crate::error::{Diagnostic, Error, ErrorCode, Result};
use crate::skill::standing::{self, HOST_SETTINGS};
use crate::skill::{MANIFEST, SkillName};

const MAX_DEPTH: usize = 16;
const MAX_FOLDERS: usize = 1_000_000;

pub(super) struct Found {
    /// The skill's folder from the root, or `.`.
    pub location: String,
    /// That folder's own name.
    pub folder: String,
    /// The SKILL.md, by way of the root as the user gave it.
    pub shown: PathBuf,
    pub stamp: Option<Stamp>,
    pub setting: Setting,
}

/// What the files around a SKILL.md say of it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Setting {
    pub plugin: Option<SkillName>,
    pub hidden: bool,
}

struct Place {
    /// The path from the root, as the user sees it.
    location: String,
    /// The same folder with links resolved.
    real: PathBuf,
    depth: usize,
    /// The depth of the innermost skill around it.
    in_skill: Option<usize>,
    plugin: Option<SkillName>,
    rules: Rules,
    /// `None` until they are read, for the root and for where a link leads.
    git: Option<GitRules>,
}

struct Walk<'a> {
    root: &'a Path,
    is_commit: bool,
    real_root: PathBuf,
    /// Links wait until the real folders are done, so a skill is found under its own path.
    links: VecDeque<Place>,
    seen: HashSet<PathBuf>,
    found: Vec<Found>,
    warnings: Vec<Diagnostic>,
}

pub(super) fn skills(folder: &Folder) -> Result<(Vec<Found>, Vec<Diagnostic>)> {
    let (root, is_commit) = (&*folder.root, folder.is_commit);
    watch::path(root);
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
    let top = Place {
        location: ".".into(),
        real,
        depth: 0,
        in_skill: None,
        plugin: None,
        rules,
        git: None,
    };
    let (links, seen, found, warnings) = Default::default();
    let mut walk = Walk { root, is_commit, real_root, links, seen, found, warnings };
    watch::folder(&top.real, root);
    let entries = Entries::of(&top.real).map_err(|error| Error::io(root, error))?;
    walk.seen.insert(top.real.clone());
    walk.visit(top, entries)?;
    while let Some(link) = walk.links.pop_front() {
        walk.descend(link)?;
    }
    if walk.seen.len() > MAX_FOLDERS {
        let message = "it holds over 1,000,000 folders; name the one with the skills";
        return Err(ErrorCode::LimitExceeded.error(message).at(root.display()));
    }
    Ok((walk.found, walk.warnings))
}

impl Walk<'_> {
    /// A subfolder that is itself at fault costs only its own skills.
    fn descend(&mut self, place: Place) -> Result<()> {
        let location = Path::new(&place.location);
        let shown = self.root.join(location);
        // A list of what to keep, `*` and then `!SKILL.md`, matches every folder too.
        if place.rules.ignore(location, true) && place.rules.ignore(&location.join(MANIFEST), false)
        {
            return Ok(());
        }
        if place.depth > MAX_DEPTH {
            self.warn(
                Diagnostic::warning("folder_too_deep", "not searched: over 16 levels down"),
                &shown,
            );
            return Ok(());
        }
        if self.seen.len() > MAX_FOLDERS || !self.seen.insert(place.real.clone()) {
            return Ok(());
        }
        watch::folder(&place.real, &shown);
        match Entries::of(&place.real) {
            Ok(entries) => match self.visit(place, entries) {
                Err(error) if error.code() != ErrorCode::Io => self.warn(error.into(), &shown),
                outcome => outcome?,
            },
            Err(error) if disk::is_lasting(&error) => {
                self.warn(ErrorCode::Io.error(error).into(), &shown)
            }
            Err(error) => return Err(Error::io(&shown, error)),
        }
        Ok(())
    }

    fn visit(&mut self, mut place: Place, mut entries: Entries) -> Result<()> {
        self.enter(&mut place, &entries)?;
        if entries.children.is_empty() && gitignore::is_submodule(&place.real)? {
            let message = "it is a git submodule that wasn't fetched, so nothing in it is served";
            self.warn(
                Diagnostic::warning("submodule_missing", message),
                &self.root.join(&place.location),
            );
        }
        if let Some((name, entry)) = entries.take_manifest() {
            if self.add(&place, &name, &entry, &entries)? {
                place.in_skill = Some(place.depth);
            }
        } else if entries.has("CACHEDIR.TAG") || entries.has("pyvenv.cfg") {
            // Build output and virtual environments: large, and any skill in them is a copy.
            return Ok(());
        }

        for (name, entry) in &entries.children {
            if is_folder(entry) {
                self.descend(place.below(name, entry.path()))?;
            } else if place.in_skill.is_none()
                && entry.file_type().is_ok_and(|kind| kind.is_symlink())
            {
                match disk::follow(&entry.path())? {
                    // A link upwards would pull in everything beside the source.
                    Some(real) if self.real_root.starts_with(&real) || real.is_file() => {}
                    Some(real) => {
                        self.links.push_back(Place { git: None, ..place.below(name, real) })
                    }
                    None => {
                        let shown = self.root.join(place.below(name, PathBuf::new()).location);
                        self.warn(
                            Diagnostic::warning("link_dangling", "a link to nothing"),
                            &shown,
                        );
                    }
                }
            }
        }
        Ok(())
    }

    /// Takes in what a folder's own files say of all below it.
    fn enter(&self, place: &mut Place, entries: &Entries) -> Result<()> {
        if entries.has_rules {
            let folder = if place.depth == 0 { "" } else { &place.location };
            place.rules.read(self.root, Path::new(folder))?;
        }
        match &mut place.git {
            _ if self.is_commit => {}
            Some(git) if entries.has_git_rules => git.enter(&place.real)?,
            Some(_) => {}
            // Someone named this folder, so it loads even if git would ignore any skill in it.
            None => {
                let any_skill = place.real.join("any-skill").join(MANIFEST);
                place.git = Some(GitRules::at(&place.real)?.sparing(&any_skill)?);
            }
        }
        for folder in PLUGIN_FOLDERS.into_iter().filter(|folder| entries.has(folder)) {
            if let Some(plugin) = namesakes::plugin(&place.real.join(folder))? {
                place.plugin = Some(plugin);
                break;
            }
        }
        Ok(())
    }

    /// Gives `false` for a SKILL.md that is only a file of the skill around it.
    fn add(
        &mut self,
        place: &Place,
        name: &str,
        entry: &DirEntry,
        beside: &Entries,
    ) -> Result<bool> {
        let (shown, folder) = match place.depth {
            0 => {
                (self.root.join(name), place.real.file_name().unwrap_or_default().to_string_lossy())
            }
            _ => {
                let folder = place.location.rsplit('/').next().unwrap_or_default();
                (self.root.join(&place.location).join(name), folder.into())
            }
        };
        let inside = place.in_skill.and_then(|depth| place.location.splitn(depth + 1, '/').last());
        if inside.is_some_and(standing::is_fixture) {
            self.warn(standing::fixture_finding(), &shown);
            return Ok(false);
        }
        if let Some(git) = place.git.as_ref().filter(|_| place.depth > 0)
            && git.ignore(&entry.path(), false)?
            && place.rules.verdict(&Path::new(&place.location).join(name), false) != Some(false)
        {
            self.warn(gitignore::finding(), &shown);
            return Ok(true);
        }
        watch::path(&entry.path());
        let metadata = match disk::reachable(&shown, entry.metadata())? {
            _ if place.location.contains(char::REPLACEMENT_CHARACTER) && !shown.exists() => {
                Err("its folder's name is not UTF-8")
            }
            Some(link) if link.is_symlink() => {
                let target = manifest_target(&entry.path(), &self.real_root)?;
                target.map(|(_, metadata)| metadata).ok_or(NOT_A_SKILL)
            }
            Some(file) if file.is_file() => Ok(file),
            _ => Err("it is not a regular file that can be read"),
        };
        let settings = match beside.has("agents") {
            true => disk::settings(&place.real.join(HOST_SETTINGS))?,
            false => None,
        };
        let hidden = settings.is_some_and(|settings| standing::settings_hide(&settings));
        match metadata {
            Ok(metadata) => self.found.push(Found {
                location: place.location.clone(),
                folder: folder.into_owned(),
                shown,
                stamp: Stamp::of(&metadata),
                setting: Setting { plugin: place.plugin.clone(), hidden },
            }),
            Err(why) => self.warn(ErrorCode::SkillInvalid.error(why).into(), &shown),
        }
        Ok(true)
    }

    fn warn(&mut self, warning: Diagnostic, file: &Path) {
        self.warnings.push(warning.in_file(file.display()));
    }
}

impl Place {
    fn below(&self, name: &str, real: PathBuf) -> Self {
        let location = match self.depth {
            0 => name.to_owned(),
            _ => format!("{}/{name}", self.location),
        };
        // A marketplace's own file may describe its plugins, which then have none.
        let plugin = match self.real.file_name() {
            Some(folder) if folder == "plugins" => SkillName::normalise(name),
            _ => self.plugin.clone(),
        };
        let (rules, git) = (self.rules.clone(), self.git.clone());
        Self { location, real, depth: self.depth + 1, in_skill: self.in_skill, plugin, rules, git }
    }
}
