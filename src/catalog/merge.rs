//! Merging sources: the first to have a name keeps it, even while it can't deliver the skill.

use std::collections::HashMap;
use std::sync::Arc;

use super::{Catalog, Entry, Failed, Inventory, Withdrawn};
use crate::error::Diagnostic;
use crate::skill::SkillName;

/// What a session has of one source.
#[derive(Clone, Copy)]
pub(crate) struct Part<'a> {
    pub source: &'a str,
    /// Its skills, as far as it answered.
    pub listed: Option<&'a Inventory>,
    pub silence: Option<Silence<'a>>,
}

/// What is known of the skills of a source that failed to answer, or to answer in full.
#[derive(Clone, Copy)]
pub(crate) enum Silence<'a> {
    LastOffered(&'a Inventory),
    Unknown,
}

/// What is known of the names that a catalog lacks.
#[derive(Debug, Default)]
pub(super) struct Gaps {
    /// The earliest skill of each name that can't be loaded.
    pub failed: HashMap<SkillName, (Arc<str>, Failed)>,
    pub withdrawn: HashMap<SkillName, Vec<(Arc<str>, Withdrawn)>>,
    /// The names that silent sources last offered.
    pub silent: HashMap<SkillName, Vec<Arc<str>>>,
    /// The silent sources of which nothing is known, and which may have any name.
    pub unknown: Vec<Arc<str>>,
}

impl Catalog {
    /// The first skill of each name wins it; the others get a longer id.
    pub(crate) fn merge<'a>(parts: impl IntoIterator<Item = Part<'a>>) -> Self {
        let (mut entries, mut warnings, mut gaps) = (Vec::new(), Vec::new(), Gaps::default());
        // The first and the latest source to have each name.
        let mut holders = HashMap::<&SkillName, (&str, &str)>::new();
        let mut profiles = Vec::new();
        for Part { source, listed, silence } in parts {
            let shared = Arc::<str>::from(source);
            if let Some(inventory) = listed {
                warnings.extend_from_slice(&inventory.warnings);
                profiles.push((shared.clone(), inventory.profiles.clone()));
                gaps.note(&shared, inventory);
                for Failed { name, .. } in &inventory.failed {
                    holders.entry(name).or_insert((source, source)).1 = source;
                }
                for entry in &inventory.entries {
                    let mut merged = Entry { source: shared.clone(), ..entry.clone() };
                    let holder = holders.get(&entry.name).copied();
                    if let Some((first, latest)) = holder {
                        warnings.push(shadow(&mut merged, first, latest));
                    } else if !gaps.unknown.is_empty() {
                        merged.qualified = Some(format!("{source}/{}", entry.name));
                    }
                    holders.entry(&entry.name).or_insert((source, source)).1 = source;
                    // Under its longer id it stands in for nothing, so it can stay on offer.
                    entries.push((merged, holder.is_none()));
                }
            }
            match silence {
                Some(Silence::LastOffered(last)) => {
                    for name in last.names() {
                        holders.entry(name).or_insert((source, source));
                        gaps.silent.entry(name.clone()).or_default().push(shared.clone());
                    }
                }
                Some(Silence::Unknown) => gaps.unknown.push(shared),
                None => {}
            }
        }
        entries.sort_by(|(a, _), (b, _)| a.name.cmp(&b.name));
        Self { profiles, ..Self::of(entries, warnings, gaps) }
    }
}

/// Gives `entry` an id beside the name that `first` has, and says so.
fn shadow(entry: &mut Entry, first: &str, latest: &str) -> Diagnostic {
    let rest = if latest == entry.source() { entry.release.place() } else { entry.name.as_str() };
    let id = format!("{}/{rest}", entry.source);
    let message = format!(
        "`{}` is taken by an earlier skill in source `{first}`; this one is `{id}`",
        entry.name
    );
    entry.qualified = Some(id);
    Diagnostic { file: entry.file.clone(), ..Diagnostic::warning("skill_shadowed", message) }
}

impl Gaps {
    fn note(&mut self, source: &Arc<str>, inventory: &Inventory) {
        for failed in &inventory.failed {
            self.failed.entry(failed.name.clone()).or_insert((source.clone(), failed.clone()));
        }
        for withdrawn in &inventory.withdrawn {
            let noted = self.withdrawn.entry(withdrawn.name.clone()).or_default();
            noted.push((source.clone(), withdrawn.clone()));
        }
    }
}
