//! What one source offers, and what is known of the skills that it doesn't.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::{Entry, Profiles};
use crate::error::{Diagnostic, ErrorCode};
use crate::skill::SkillName;

/// How many withdrawals are remembered for a source, beside those that it reports itself.
const MAX_REMEMBERED: usize = 10_000;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Inventory {
    /// In order of precedence.
    pub entries: Vec<Entry>,
    pub warnings: Vec<Diagnostic>,
    pub failed: Vec<Failed>,
    pub withdrawn: Vec<Withdrawn>,
    pub profiles: Profiles,
}

/// A skill that is there but can't be loaded. It keeps its name from every namesake.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Failed {
    pub name: SkillName,
    pub why: Diagnostic,
}

impl Failed {
    /// Whether the fault is this machine's, which says nothing about the skill.
    pub(crate) fn is_unreadable(&self) -> bool {
        self.why.code == ErrorCode::Io.as_str()
    }
}

/// A skill, or one version of it, that a source once offered.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Withdrawn {
    pub(super) name: SkillName,
    pub(super) version: Option<String>,
}

impl Withdrawn {
    /// With a version, a range that admits it counts as withdrawn too.
    pub fn new(name: SkillName, version: Option<String>) -> Self {
        Self { name, version }
    }
}

impl Inventory {
    /// Notes what `before` offered and this doesn't, and keeps the latest of its withdrawals.
    pub(crate) fn remember(&mut self, before: &Self) {
        self.hold_names(before);
        let mut offered = HashMap::<_, HashSet<_>>::new();
        for entry in &self.entries {
            let versions = entry.releases().map(|release| &release.version);
            offered.entry(&entry.name).or_default().extend(versions);
        }
        let is_gone = |old: &Withdrawn| match offered.get(&old.name) {
            Some(versions) => old.version.is_some() && !versions.contains(&old.version),
            None => true,
        };
        let releases = before.entries.iter().flat_map(|entry| {
            entry.releases().map(|old| Withdrawn::new(entry.name.clone(), old.version.clone()))
        });
        let mut noted: HashSet<_> = self.withdrawn.iter().cloned().collect();
        let gone = releases.chain(before.withdrawn.iter().cloned()).filter(is_gone);
        self.withdrawn.extend(gone.filter(|old| noted.insert(old.clone())).take(MAX_REMEMBERED));
    }

    /// A file or folder that has failed may hide the names that were in it.
    fn hold_names(&mut self, before: &Self) {
        let places: HashMap<_, _> = (self.failed.iter())
            .filter_map(|Failed { why, .. }| Some((Path::new(why.file.as_deref()?), why)))
            .collect();
        if places.is_empty() {
            return;
        }
        let mut names: HashSet<_> = self.names().collect();
        let offered = before.entries.iter().map(|entry| (&entry.name, &entry.file));
        let failed = before.failed.iter().map(|failed| (&failed.name, &failed.why.file));
        let mut hidden = Vec::new();
        for (name, file) in offered.chain(failed) {
            let mut holders = Path::new(file.as_deref().unwrap_or_default()).ancestors();
            if let Some(&why) = holders.find_map(|place| places.get(place))
                && names.insert(name)
            {
                hidden.push(Failed { name: name.clone(), why: why.clone() });
            }
        }
        self.failed.extend(hidden);
    }

    /// The names that it has, whether or not their skills load.
    pub(super) fn names(&self) -> impl Iterator<Item = &SkillName> {
        let failed = self.failed.iter().map(|failed| &failed.name);
        self.entries.iter().map(|entry| &entry.name).chain(failed)
    }
}
