//! Which skills there are, in which releases, and how a name finds one. Nothing here does I/O.

mod entry;
pub(crate) mod index;
mod inventory;
mod merge;
mod naming;
mod profiles;
mod reference;
pub(crate) mod version;

use std::sync::{Arc, OnceLock};

pub use entry::{Entry, Release};
pub use inventory::Withdrawn;
pub(crate) use inventory::{Failed, Inventory};
use merge::Gaps;
pub(crate) use merge::{Part, Silence};
pub(crate) use profiles::Profiles;
pub(crate) use reference::Reference;
pub(crate) use version::{Range, parse as parse_version};

use crate::error::{Diagnostic, Error, ErrorCode, Result};
use crate::skill::SkillName;
use crate::suggest;
use crate::sync::Memo;

/// The skills that a session can activate: an immutable snapshot of its sources, merged.
#[derive(Debug)]
pub struct Catalog {
    /// By name, and in order of precedence among equal names.
    entries: Vec<Arc<Entry>>,
    /// Those that an agent gets without naming any: at most one of each name.
    winners: Vec<Arc<Entry>>,
    warnings: Vec<Diagnostic>,
    gaps: Gaps,
    aliases: OnceLock<naming::Aliases>,
    /// By source.
    pub(crate) profiles: Vec<(Arc<str>, Profiles)>,
    /// Plans and indexes, shared by every session on this revision.
    pub(crate) memo: Memo,
}

impl Catalog {
    /// Other `entries` of the same sources. They already have their ids, and are in order.
    pub(crate) fn with_entries(&self, entries: Vec<Entry>, warnings: Vec<Diagnostic>) -> Self {
        let ranked = entries.into_iter().map(|entry| {
            let wins = entry.qualified.is_none();
            (entry, wins)
        });
        Self {
            profiles: self.profiles.clone(),
            ..Self::of(ranked.collect(), warnings, Gaps::default())
        }
    }

    fn of(ranked: Vec<(Entry, bool)>, warnings: Vec<Diagnostic>, gaps: Gaps) -> Self {
        let (mut entries, mut winners) = (Vec::new(), Vec::new());
        for (entry, wins) in ranked {
            let entry = Arc::new(entry);
            if wins {
                winners.push(entry.clone());
            }
            entries.push(entry);
        }
        let (aliases, profiles, memo) = Default::default();
        Self { entries, winners, warnings, gaps, aliases, profiles, memo }
    }

    /// One skill for each name, in name order.
    pub fn entries(&self) -> impl Iterator<Item = &Entry> {
        self.winners().map(|entry| &**entry)
    }

    /// The skills whose name an earlier one took. Each stays reachable by its [`Entry::id`].
    pub fn shadowed(&self) -> impl Iterator<Item = &Entry> {
        let has_won = |entry: &Arc<Entry>| {
            let at = self.winners.binary_search_by(|winner| winner.name.cmp(&entry.name));
            at.is_ok_and(|at| Arc::ptr_eq(&self.winners[at], entry))
        };
        self.entries.iter().filter(move |entry| !has_won(entry)).map(|entry| &**entry)
    }

    /// Looks up `name`, `source/name`, `category/name` or `plugin:name`.
    pub fn get(&self, name: &str) -> Option<&Entry> {
        self.lookup(name).map(|entry| &**entry)
    }

    /// The SKILL.md on this machine that has `name` before any other skill, even if it doesn't load.
    #[doc(hidden)] // For the command.
    pub fn local_file(&self, name: &str) -> Option<&str> {
        if let Some(entry) = self.get(name) {
            return entry.file.as_deref();
        }
        self.gaps.failed.get(&SkillName::normalise(name)?)?.1.why.file.as_deref()
    }

    /// The skills that are there, but can't be loaded.
    pub(crate) fn failed(&self) -> impl Iterator<Item = &Failed> {
        self.gaps.failed.values().map(|(_, failed)| failed)
    }

    /// Why there is no skill `id`, if it is among those.
    pub(crate) fn failure_of(&self, id: &str) -> Option<&Diagnostic> {
        let (source, name) = split(id);
        let (holder, failed) = self.gaps.failed.get(&name?)?;
        source.is_none_or(|source| *source == **holder).then_some(&failed.why)
    }

    /// Why skills were skipped or shadowed, and where they depart from the specification.
    pub fn warnings(&self) -> &[Diagnostic] {
        &self.warnings
    }

    pub(crate) fn all(&self) -> &[Arc<Entry>] {
        &self.entries
    }

    pub(crate) fn winners(&self) -> impl Iterator<Item = &Arc<Entry>> {
        self.winners.iter()
    }

    pub(crate) fn find(&self, id: &str) -> Result<&Arc<Entry>> {
        self.lookup(id).ok_or_else(|| self.missing(id))
    }

    /// Whether `reference` selects nothing because its skill, or the last version in its range, was
    /// withdrawn: the source says so, or the client has seen it offered. A typo is not that, and
    /// neither is a source or a file that can't be read.
    pub(crate) fn is_withdrawn(&self, Reference { id, range }: &Reference<'_>) -> bool {
        let (source, Some(name)) = split(id) else { return false };
        let gone = self.gaps.withdrawn.get(&name).into_iter().flatten();
        let mut gone = gone.filter(|(other, _)| source.is_none_or(|source| *source == **other));
        match (self.lookup(id), range) {
            (Some(_), None) => false,
            (Some(entry), Some(range)) => {
                entry.select(Some(range)).is_err()
                    && gone.any(|(_, old)| range.admits(old.version.as_deref()))
            }
            (None, _) => gone.next().is_some() && !self.is_in_doubt(id),
        }
    }

    /// Whether a skill that isn't here may still be in a source, or a file, that couldn't be read.
    pub(crate) fn is_in_doubt(&self, id: &str) -> bool {
        let (source, Some(name)) = split(id) else { return false };
        let Gaps { failed, silent, unknown, .. } = &self.gaps;
        let unreadable = failed.get(&name).filter(|(_, failed)| failed.is_unreadable());
        let doubts = unreadable.map(|(at, _)| at).into_iter();
        let mut doubts = doubts.chain(silent.get(&name).into_iter().flatten()).chain(unknown);
        doubts.any(|other| source.is_none_or(|source| *source == **other))
    }

    fn missing(&self, id: &str) -> Error {
        let (source, name) = split(id);
        let failed = name.as_ref().and_then(|name| self.gaps.failed.get(name));
        let failed = failed.filter(|(other, _)| source.is_none_or(|source| *source == **other));
        let namesake = name.as_ref().and_then(|name| self.named(name.as_str()).first());
        let (mut code, reference) = (ErrorCode::SkillNotFound, Reference { id, range: None });
        let why = match (failed, namesake) {
            (Some((_, failed)), _) => {
                if failed.is_unreadable() {
                    code = ErrorCode::Io;
                }
                format!("; this was skipped: {}", failed.why)
            }
            (None, Some(other)) if source.is_none() => {
                format!("; `{}` doesn't stand in for it", other.id())
            }
            _ if self.is_withdrawn(&reference) => "; it has been withdrawn".to_owned(),
            _ if self.entries.is_empty() => match self.warnings.first() {
                Some(warning) => format!("; the catalog is empty: {warning}"),
                None => "; the catalog is empty".to_owned(),
            },
            _ => suggest::hint(id, self.entries.iter().map(|entry| entry.id())),
        };
        code.error(format_args!("there is no skill `{id:.200}`{why}"))
    }

    pub(crate) fn lookup(&self, id: &str) -> Option<&Arc<Entry>> {
        match self.by_declared_name(id) {
            // Taken for one name, `git:commit` would be `git-commit`.
            None if id.contains(':') => self.by_alias(id).or_else(|| self.by_id(id)),
            None => self.by_id(id).or_else(|| self.by_alias(id)),
            declared => declared,
        }
    }

    fn by_id(&self, id: &str) -> Option<&Arc<Entry>> {
        let Some((source, rest)) = id.split_once('/') else {
            return self.named(id).iter().find(|entry| entry.qualified.is_none());
        };
        let named = if rest.contains('/') { &[] } else { self.named(rest) };
        // The skill that `source/name` means may have failed, and left only a copy behind.
        let is_first = |entry: &&Arc<Entry>| {
            let failed = self.gaps.failed.get(&entry.name);
            entry.source() == source && failed.is_none_or(|(other, _)| **other != *source)
        };
        let by_place = |entry: &&Arc<Entry>| entry.qualified.as_deref() == Some(id);
        named.iter().find(is_first).or_else(|| self.entries.iter().find(by_place))
    }

    /// A name may be given as its author typed it, before it was normalised.
    pub(crate) fn named(&self, name: &str) -> &[Arc<Entry>] {
        let Some(name) = SkillName::normalise(name) else { return &[] };
        let from = &self.entries[self.entries.partition_point(|entry| entry.name < name)..];
        &from[..from.partition_point(|entry| entry.name == name)]
    }
}

/// The source and the name in `[source/]name`.
fn split(id: &str) -> (Option<&str>, Option<SkillName>) {
    let name = id.rsplit('/').next().unwrap_or(id);
    (id.split_once('/').map(|(source, _)| source), SkillName::normalise(name))
}
