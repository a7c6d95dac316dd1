//! What git ignores: the files that its rules match and that it doesn't track.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{Arc, LazyLock, Mutex};

use ignore::gitignore::{Gitignore, GitignoreBuilder, gitconfig_excludes_path};
use lru::LruCache;

use super::stamp::Stamp;
use super::{disk, watch};
use crate::error::{Diagnostic, Error, Result, if_present};
use crate::skill::Digest;
use crate::sync::{lock, lru};

pub(crate) const FILE: &str = ".gitignore";

/// The rules that hold in one folder. All paths have their links resolved.
#[derive(Clone, Default)]
pub(crate) struct GitRules {
    /// Outermost first, each with the folder that its patterns start from.
    layers: Vec<(Arc<Path>, Arc<Gitignore>)>,
    /// The repository's list of tracked files.
    index: Option<Arc<Path>>,
    /// The repository's `core.ignoreCase`, which git sets on macOS and Windows.
    ignores_case: bool,
}

impl GitRules {
    /// Those in `folder` and above it, up to its repository's root.
    pub(super) fn at(folder: &Path) -> Result<Self> {
        let mut folders = Vec::new();
        for folder in folder.ancestors() {
            folders.push(folder);
            if git_folder(folder)?.is_some() {
                break;
            }
        }
        let mut rules = Self::default();
        folders.into_iter().rev().try_for_each(|folder| rules.enter(folder))?;
        Ok(rules)
    }

    /// Adds those of a subfolder. A repository of its own starts afresh.
    pub(super) fn enter(&mut self, folder: &Path) -> Result<()> {
        static USERS: LazyLock<Option<PathBuf>> = LazyLock::new(gitconfig_excludes_path);
        let mut files = Vec::new();
        if let Some(git) = git_folder(folder)? {
            let index = git.join("index");
            // Reading a skill asks what git tracks, though listing it may not.
            watch::path(&index);
            let shared = pointer(&git.join("commondir"), "")?.unwrap_or(git);
            let config = disk::settings(&shared.join("config"))?.unwrap_or_default();
            let config = String::from_utf8_lossy(&config);
            let ignores_case = setting(&config, "ignorecase") == Some("true");
            *self = Self { layers: Vec::new(), index: Some(index.into()), ignores_case };
            let own = setting(&config, "excludesfile").map(|path| match path.strip_prefix("~/") {
                Some(path) => dirs::home_dir().unwrap_or_default().join(path),
                None => folder.join(path),
            });
            files.extend(
                own.or_else(|| USERS.clone()).into_iter().chain([shared.join("info/exclude")]),
            );
        }
        for file in files.into_iter().chain([folder.join(FILE)]) {
            if let Some(bytes) = disk::settings(&file)? {
                self.add(folder, &bytes);
            }
        }
        Ok(())
    }

    /// Adds a file of rules for `folder`, which must be inside those of the earlier ones.
    pub(crate) fn add(&mut self, folder: &Path, file: &[u8]) {
        self.layers.push((folder.into(), compile(file, self.ignores_case)));
    }

    /// Those of several folders together, outermost first.
    pub(crate) fn nested<'a>(folders: impl Iterator<Item = &'a Self>) -> Self {
        Self { layers: folders.flat_map(|rules| rules.layers.clone()).collect(), ..Self::default() }
    }

    /// Without the rules that ignore `path`, and those above them. Git says nothing of which files
    /// are private in a folder that it ignores whole.
    pub(crate) fn sparing(mut self, path: &Path) -> Result<Self> {
        while let Some(layer) = self.culprit(path, false) {
            if self.tracks(path)? {
                break;
            }
            self.layers.drain(..=layer);
        }
        Ok(self)
    }

    /// A folder is ignored only if all in it is.
    pub(crate) fn ignore(&self, path: &Path, is_folder: bool) -> Result<bool> {
        Ok(self.culprit(path, is_folder).is_some() && !self.tracks(path)?)
    }

    /// The layer that ignores `path`, or the outermost folder around it that any ignores.
    fn culprit(&self, path: &Path, is_folder: bool) -> Option<usize> {
        let (top, _) = self.layers.first()?;
        let inside: Vec<_> = path.ancestors().take_while(|part| *part != &**top).collect();
        inside.into_iter().rev().find_map(|part| {
            let mut verdicts = self.layers.iter().enumerate().rev().filter_map(|(at, layer)| {
                let rest =
                    part.strip_prefix(&layer.0).ok().filter(|rest| *rest != Path::new(""))?;
                Some((at, layer.1.matched(rest, is_folder || part != path)))
            });
            let (at, verdict) = verdicts.find(|(_, verdict)| !verdict.is_none())?;
            verdict.is_ignore().then_some(at)
        })
    }

    /// Whether git tracks `path`, or anything in it. It is asked once for each folder and index.
    fn tracks(&self, path: &Path) -> Result<bool> {
        type Known = (Stamp, Arc<BTreeSet<PathBuf>>);
        static KNOWN: LazyLock<Mutex<LruCache<PathBuf, Known>>> =
            LazyLock::new(|| lru(4096).into());
        let (Some(index), Some(folder), Some(name)) =
            (&self.index, path.parent(), path.file_name())
        else {
            return Ok(false);
        };
        let Some(metadata) = disk::file(index)? else { return Ok(false) };
        let stamp = Stamp::of(&metadata);
        let known = lock(&KNOWN).get(folder).filter(|known| Some(known.0) == stamp).cloned();
        let names = match known {
            Some((_, names)) => names,
            None => Arc::new(tracked_in(folder)?),
        };
        if let Some(stamp) = stamp {
            lock(&KNOWN).put(folder.to_owned(), (stamp, names.clone()));
        }
        Ok(names.contains(Path::new(name)))
    }
}

pub(crate) fn finding() -> Diagnostic {
    let message = "left out, since git ignores it; `!` and its name in .skillignore brings it back";
    Diagnostic::warning("git_ignored", message)
}

/// The names in `folder` that git tracks, or tracks something in. Without git, there are none.
fn tracked_in(folder: &Path) -> Result<BTreeSet<PathBuf>> {
    let mut command = Command::new("git");
    // A git hook that runs us has these set to its own repository.
    for variable in ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"] {
        command.env_remove(variable);
    }
    command.args(["-c", "core.fsmonitor=false", "ls-files", "-z"]).current_dir(folder);
    let output = if_present(command.stdin(Stdio::null()).output());
    let listed = output.map_err(|error| Error::io(folder, error))?.map(|output| output.stdout);
    let listed = String::from_utf8_lossy(listed.as_deref().unwrap_or_default());
    Ok(listed.split('\0').filter_map(|path| path.split('/').next()).map(PathBuf::from).collect())
}

/// Where git keeps the data of the repository whose root is `folder`, if it is one's.
fn git_folder(folder: &Path) -> Result<Option<PathBuf>> {
    let git = folder.join(".git");
    watch::path(&git);
    match disk::reachable(&git, git.metadata())? {
        Some(metadata) if metadata.is_dir() => Ok(Some(git)),
        Some(_) => pointer(&git, "gitdir:"),
        None => Ok(None),
    }
}

/// The path that a file of git's holds after `label`.
fn pointer(file: &Path, label: &str) -> Result<Option<PathBuf>> {
    let text = String::from_utf8(disk::settings(file)?.unwrap_or_default()).unwrap_or_default();
    let path = text.strip_prefix(label).map(str::trim).filter(|path| !path.is_empty());
    Ok(path.and_then(|path| Some(file.parent()?.join(path))))
}

/// The last value of `key`, in whichever section of a git config.
fn setting<'a>(config: &'a str, key: &str) -> Option<&'a str> {
    let mut settings = config.lines().filter_map(|line| line.split_once('='));
    let (_, value) = settings.rfind(|(typed, _)| typed.trim().eq_ignore_ascii_case(key))?;
    Some(value.trim().trim_matches('"'))
}

/// Every session meets the same few files, and compiling one takes longer than listing a folder.
fn compile(file: &[u8], ignores_case: bool) -> Arc<Gitignore> {
    type Known = LruCache<(Digest, bool), Arc<Gitignore>>;
    static KNOWN: LazyLock<Mutex<Known>> = LazyLock::new(|| lru(256).into());
    let compiled = || {
        let mut rules = GitignoreBuilder::new("");
        rules.case_insensitive(ignores_case).ok();
        for line in encoding_rs::UTF_8.decode(file).0.split(['\r', '\n']) {
            // To git, a pattern that is not well formed matches nothing.
            rules.add_line(None, line).ok();
        }
        Arc::new(rules.build().unwrap_or_else(|_| Gitignore::empty()))
    };
    lock(&KNOWN).get_or_insert((Digest::of(file), ignores_case), compiled).clone()
}

/// Whether the empty `folder` is where a submodule would be.
pub(super) fn is_submodule(folder: &Path) -> Result<bool> {
    for root in folder.ancestors().skip(1) {
        if let Some(modules) = disk::settings(&root.join(".gitmodules"))? {
            let modules = String::from_utf8_lossy(&modules);
            let mut settings = modules.lines().filter_map(|line| line.split_once('='));
            return Ok(settings
                .any(|(key, path)| key.trim() == "path" && root.join(path.trim()) == folder));
        }
    }
    Ok(false)
}
