//! Finding case files, and the skill that each is about.

use std::collections::{HashMap, HashSet};
use std::ffi::OsStr;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::{fs, io};

use super::{Case, Suite};
use crate::error::{Diagnostic, Error, ErrorCode, Result};
use crate::offer::Named;
use crate::skill::cases::{self, CaseFile, MAX_BYTES, NO_CASES};

/// Folders whose name says what is in them, and not whose it is.
const SHELVES: [&str; 4] = ["evals", "eval", "tests", "cases"];

/// The skill that a name means.
enum Subject {
    /// One of the agent's, by the name that its model knows.
    Offered(String),
    /// One that only other agents have.
    Withheld,
}

impl Suite {
    pub(super) fn add_own(&mut self, Named { name, skill }: &Named) {
        for (path, file) in &skill.bundle().files {
            if cases::is_case_file(path.as_str()) {
                let owner = |_: &Self, _: &CaseFile| Some(Subject::Offered(name.to_string()));
                self.add(&skill.place(path.as_str()), &file.bytes, false, owner);
            }
        }
    }

    pub(super) fn add_paths(&mut self, paths: &[PathBuf]) -> Result<()> {
        let (homes, mut seen) = (self.homes(), HashSet::new());
        for given in paths {
            for path in self.walk(given)? {
                let real = path.canonicalize().unwrap_or_else(|_| path.clone());
                if !seen.insert(real.clone()) {
                    continue;
                }
                let owner = |suite: &Self, file: &CaseFile| suite.owner(&real, file, &homes);
                match read(&path) {
                    Ok(bytes) => {
                        self.add(&path.display().to_string(), &bytes, path == *given, owner);
                    }
                    Err(error) => self.problems.push(Error::io(&path, error).into()),
                }
            }
        }
        Ok(())
    }

    /// `given` itself, or the files under it that look like case files.
    fn walk(&mut self, given: &Path) -> Result<Vec<PathBuf>> {
        if !fs::metadata(given).map_err(|error| Error::io(given, error))?.is_dir() {
            return Ok(vec![given.to_owned()]);
        }
        let mut walk = ignore::WalkBuilder::new(given);
        walk.hidden(false).parents(false).follow_links(true).sort_by_file_name(Ord::cmp);
        walk.filter_entry(|it| it.file_name() != ".git" && it.file_name() != "node_modules");
        let mut found = Vec::new();
        for entry in walk.build() {
            let (path, depth) = match entry {
                Ok(entry) => (entry.path().to_owned(), entry.depth()),
                Err(error) => {
                    self.problems.push(Diagnostic::warning("not_searched", error.to_string()));
                    continue;
                }
            };
            let (name, folder) = (name_of(&path), path.parent().map_or("", name_of));
            let is_placed = depth == 1 || matches!(folder, "evals" | "eval" | "cases");
            if !cases::is_data(name) || !(is_placed || promises_cases(&path)) || path.is_dir() {
                continue;
            }
            if depth > 1 && folder.starts_with('_') {
                let why = "a folder whose name begins with `_` holds templates";
                self.problems.push(Diagnostic::warning(NO_CASES, why).in_file(path.display()));
            } else {
                found.push(path);
            }
        }
        Ok(found)
    }

    /// The id of each skill on this machine, by its folder.
    fn homes(&self) -> HashMap<PathBuf, String> {
        let entries = self.toolkit.session().catalog().all().iter().filter(|it| it.is_on_disk);
        let homes = entries.filter_map(|entry| {
            let folder = Path::new(entry.file.as_deref()?).parent()?.canonicalize().ok()?;
            Some((folder, entry.id().to_owned()))
        });
        homes.collect()
    }

    /// The skill whose folder a file is in, or that the file, its name or its folder's name says.
    fn owner(
        &self,
        path: &Path,
        file: &CaseFile,
        homes: &HashMap<PathBuf, String>,
    ) -> Option<Subject> {
        let mut folder = path.parent()?;
        if SHELVES.contains(&name_of(folder)) && !homes.contains_key(folder) {
            folder = folder.parent()?;
        }
        let stem = name_of(path).split('.').next().filter(|stem| !SHELVES.contains(stem));
        let home = homes.get(folder).map(String::as_str);
        let names = [home, file.skill.as_deref(), stem, Some(name_of(folder))];
        names.into_iter().flatten().find_map(|name| self.subject(name))
    }

    fn subject(&self, name: &str) -> Option<Subject> {
        let offer = &self.toolkit.offer;
        match offer.position(name) {
            Some(id) => Some(Subject::Offered(offer.selection[id].name.to_string())),
            None => offer.session.catalog().lookup(name).map(|_| Subject::Withheld),
        }
    }

    /// Takes all of a file's cases, or none. One that merely lies among case files need have none.
    fn add(
        &mut self,
        path: &str,
        bytes: &[u8],
        is_given: bool,
        owner: impl FnOnce(&Self, &CaseFile) -> Option<Subject>,
    ) {
        let outcome = CaseFile::parse(bytes).and_then(|file| {
            let owner = owner(self, &file);
            Ok((file.cases.len(), self.assign(path, file, owner.as_ref())?))
        });
        match outcome {
            Ok((all, cases)) => {
                if cases.len() < all {
                    let left = all - cases.len();
                    let why =
                        format!("skipped {left} of its cases, for skills that this agent lacks");
                    self.problems.push(Diagnostic::warning("cases_skipped", why).in_file(path));
                }
                self.files += 1;
                self.cases.extend(cases);
            }
            Err(fault) if fault.code == NO_CASES && !is_given && !promises_cases(path.as_ref()) => {
                self.problems.push(Diagnostic::warning(NO_CASES, fault.message).in_file(path));
            }
            Err(fault) => self.problems.push(fault.in_file(path)),
        }
    }

    /// Gives each case its skill. One that names no known skill is kept, and will fail.
    fn assign(
        &self,
        path: &str,
        file: CaseFile,
        owner: Option<&Subject>,
    ) -> Result<Vec<Case>, Diagnostic> {
        let mut assigned = Vec::new();
        for (case, number) in file.cases.into_iter().zip(1..) {
            let named = case.skill.as_ref().and_then(|name| self.subject(name));
            let subject = if case.skill.is_some() { named.as_ref() } else { owner };
            let skill = match subject {
                Some(Subject::Offered(name)) => Some(name.clone()),
                Some(Subject::Withheld) => continue,
                None => case.skill.or_else(|| file.skill.clone()),
            };
            if skill.is_none() && case.fires {
                let why = "it doesn't say which skill it is for; name the file or its folder for \
                           one, or add `skill` or `expected_skill`";
                return Err(ErrorCode::SkillNotFound.error(why).into());
            }
            let turns = case.earlier.into_iter().chain([case.prompt]).collect();
            let (file, should_trigger) = (path.to_owned(), case.fires);
            assigned.push(Case { file, number, turns, skill, should_trigger });
        }
        Ok(assigned)
    }
}

fn name_of(path: &Path) -> &str {
    path.file_name().and_then(OsStr::to_str).unwrap_or_default()
}

fn promises_cases(path: &Path) -> bool {
    let mut words = name_of(path).split(['.', '-', '_']);
    words.any(|word| matches!(word, "eval" | "evals" | "cases") || word.starts_with("trigger"))
}

/// One byte over the limit is enough for the parser to refuse it.
fn read(path: &Path) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    fs::File::open(path)?.take(MAX_BYTES + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}
