//! Which skills there are, in which releases, and how a name finds one. Nothing here does I/O.

mod entry;
pub(crate) mod index;
mod reference;
pub(crate) mod version;

use std::sync::Arc;

pub(crate) use entry::Inventory;
pub use entry::{Entry, Release};
pub(crate) use reference::Reference;
pub(crate) use version::{Range, parse as parse_version};

use crate::error::{Diagnostic, ErrorCode, Result};
use crate::skill::SkillName;
use crate::suggest;
use crate::sync::Memo;

/// The skills that a session can activate: an immutable snapshot of its sources, merged.
#[derive(Debug)]
pub struct Catalog {
    /// By name, and in order of precedence among equal names.
    entries: Vec<Arc<Entry>>,
    warnings: Vec<Diagnostic>,
    /// Plans and indexes, shared by every session on this revision.
    pub(crate) memo: Memo,
}

impl Catalog {
    /// The first entry of each name wins it; the others get a longer id.
    pub(crate) fn merge<'a>(sources: impl IntoIterator<Item = (&'a str, &'a Inventory)>) -> Self {
        let (mut entries, mut warnings) = (Vec::new(), Vec::new());
        for (source, inventory) in sources {
            let source = Arc::<str>::from(source);
            let stamp = |entry: &Entry| Entry { source: source.clone(), ..entry.clone() };
            entries.extend(inventory.entries.iter().map(stamp));
            warnings.extend_from_slice(&inventory.warnings);
        }
        entries.sort_by(|a, b| a.name.cmp(&b.name));
        for namesakes in entries.chunk_by_mut(|a, b| a.name == b.name) {
            for at in 1..namesakes.len() {
                let (winner, entry) = (&namesakes[0], &namesakes[at]);
                let id = if entry.source == namesakes[at - 1].source {
                    format!("{}/{}", entry.source, entry.release.place())
                } else {
                    format!("{}/{}", entry.source, entry.name)
                };
                let message = format!(
                    "`{}` is taken by an earlier skill in source `{}`; this one is `{id}`",
                    entry.name, winner.source
                );
                let warning = Diagnostic::warning("skill_shadowed", message);
                warnings.push(Diagnostic { file: entry.file.clone(), ..warning });
                namesakes[at].qualified = Some(id);
            }
        }
        Self::new(entries, warnings)
    }

    /// `entries` already have their sources and ids, and are in order.
    pub(crate) fn new(entries: Vec<Entry>, warnings: Vec<Diagnostic>) -> Self {
        Self {
            entries: entries.into_iter().map(Arc::new).collect(),
            warnings,
            memo: Memo::default(),
        }
    }

    /// One skill for each name, in name order.
    pub fn entries(&self) -> impl Iterator<Item = &Entry> {
        self.winners().map(|entry| &**entry)
    }

    /// The skills whose name an earlier one took. Each stays reachable by its [`Entry::id`].
    pub fn shadowed(&self) -> impl Iterator<Item = &Entry> {
        self.entries.iter().filter(|entry| entry.qualified.is_some()).map(|entry| &**entry)
    }

    /// Looks up `name` or `source/name`.
    pub fn get(&self, name: &str) -> Option<&Entry> {
        self.lookup(name).map(|entry| &**entry)
    }

    /// Why skills were skipped or shadowed, and where they depart from the specification.
    pub fn warnings(&self) -> &[Diagnostic] {
        &self.warnings
    }

    pub(crate) fn all(&self) -> &[Arc<Entry>] {
        &self.entries
    }

    pub(crate) fn winners(&self) -> impl Iterator<Item = &Arc<Entry>> {
        self.entries.iter().filter(|entry| entry.qualified.is_none())
    }

    pub(crate) fn find(&self, id: &str) -> Result<&Arc<Entry>> {
        self.lookup(id).ok_or_else(|| {
            let name = id.rsplit('/').next().unwrap_or(id);
            let listed = format!("#{name}");
            let skipped = self.warnings.iter().find(|warning| {
                let file = warning.file.as_deref().unwrap_or_default();
                let mut last_two = file.rsplit(['/', '\\']).take(2);
                warning.severity == crate::Severity::Error
                    && (last_two.any(|part| part == name) || file.ends_with(&listed))
            });
            let why = match skipped {
                Some(warning) => format!("; this was skipped: {warning}"),
                None if self.entries.is_empty() => match self.warnings.first() {
                    Some(warning) => format!("; the catalog is empty: {warning}"),
                    None => "; the catalog is empty".to_owned(),
                },
                None => suggest::hint(id, self.entries.iter().map(|entry| entry.id())),
            };
            ErrorCode::SkillNotFound.error(format_args!("there is no skill `{id:.200}`{why}"))
        })
    }

    pub(crate) fn lookup(&self, id: &str) -> Option<&Arc<Entry>> {
        let Some((source, rest)) = id.split_once('/') else {
            return self.named(id).iter().find(|entry| entry.qualified.is_none());
        };
        let named = if rest.contains('/') { &[] } else { self.named(rest) };
        let by_place = |entry: &&Arc<Entry>| entry.qualified.as_deref() == Some(id);
        (named.iter().find(|entry| entry.source() == source))
            .or_else(|| self.entries.iter().find(by_place))
    }

    /// A name may be given as its author typed it, before it was normalised.
    pub(crate) fn named(&self, name: &str) -> &[Arc<Entry>] {
        let Some(name) = SkillName::normalise(name) else { return &[] };
        let from = &self.entries[self.entries.partition_point(|entry| entry.name < name)..];
        &from[..from.partition_point(|entry| entry.name == name)]
    }
}
