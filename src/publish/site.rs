//! A whole origin in memory. The same skills always give the same index and artifacts.

use std::collections::BTreeMap;
use std::sync::Arc;

use futures_util::{StreamExt, stream};
use serde_json::{Value, json};

use super::history::Base;
use super::pack::{Packed, Packer};
use super::search::SearchPack;
use crate::catalog::{Entry, index, parse_version};
use crate::error::{Diagnostic, ErrorCode, Result};
use crate::session::{CONCURRENCY, Session};
use crate::skill::SkillName;

/// The most that the protocol lets one skill list.
const MAX_RELEASES: usize = 100;

/// An index and its artifacts, ready to be written out.
#[derive(Clone, Debug)]
pub struct Site {
    pub(super) skills: BTreeMap<SkillName, Listed>,
    pub(super) warnings: Vec<Diagnostic>,
    pub(super) session: Session,
    pub(super) base: Base,
    /// What [`without`](Self::without) was given.
    pub(super) dropped: Vec<String>,
}

#[derive(Clone, Debug)]
pub(super) struct Listed {
    pub current: Arc<Packed>,
    /// The other versions, newest first.
    pub history: Vec<Arc<Packed>>,
}

impl Site {
    /// Packs every skill of `session`, telling `progress` how many of how many are done.
    ///
    /// A skill that can't be loaded is left out with a warning. A source that is down or can't be
    /// read is an error, because publishing without its skills would withdraw them.
    pub async fn build(session: &Session, progress: impl FnMut(usize, usize)) -> Result<Self> {
        if let Some(stale) = session.warnings().find(|warning| warning.code == "catalog_stale") {
            let message = format!("an old catalog can't be published: {stale}");
            return Err(ErrorCode::OriginUnavailable.error(message));
        }
        Self::build_with(&Packer::default(), session, progress).await
    }

    pub(crate) async fn build_with(
        packer: &Packer,
        session: &Session,
        mut progress: impl FnMut(usize, usize),
    ) -> Result<Self> {
        if let Some((_, failure)) = session.failures().next() {
            return Err(failure.clone());
        }
        let warnings = session.warnings().filter(|warning| warning.is_loss()).cloned().collect();
        let (skills, base, dropped) = Default::default();
        let mut site = Self { skills, warnings, session: session.clone(), base, dropped };

        let entries: Vec<_> = session.catalog().winners().collect();
        let pack = |at: usize| Listed::pack(packer, session, entries[at]);
        let mut packed = stream::iter(0..entries.len()).map(pack).buffered(CONCURRENCY).enumerate();
        while let Some((at, outcome)) = packed.next().await {
            let name = &entries[at].name;
            match outcome.map_err(|error| error.at(format_args!("skill `{name}`"))) {
                Ok(listed) => {
                    site.warnings.extend_from_slice(&listed.current.warnings);
                    site.skills.insert(name.clone(), listed);
                }
                Err(error) if error.is_outage() || error.code() == ErrorCode::Io => {
                    return Err(error);
                }
                Err(error) => site.warnings.push(error.into()),
            }
            progress(at + 1, entries.len());
        }
        packer.finish();
        site.tidy_history();
        Ok(site)
    }

    /// Each skill's name, and how many releases it has.
    pub fn skills(&self) -> impl Iterator<Item = (&SkillName, usize)> {
        self.skills.iter().map(|(name, listed)| (name, listed.releases().count()))
    }

    /// What was left out, and what stricter clients than ours would refuse.
    pub fn warnings(&self) -> &[Diagnostic] {
        &self.warnings
    }

    pub(crate) fn artifacts(&self) -> impl Iterator<Item = &Arc<Packed>> {
        self.skills.values().flat_map(Listed::releases)
    }

    pub(crate) fn index(&self, packs: &[SearchPack]) -> String {
        let skills: Value = self.skills.iter().map(|(name, listed)| listed.entry(name)).collect();
        let mut index = json!({ "$schema": index::SCHEMA });
        index["skills"] = skills;
        index[index::SEARCH] = packs.iter().map(|pack| json!(pack.digest)).collect();
        format!("{index:#}\n")
    }

    /// Puts each history in order, and leaves out what the protocol can't list.
    pub(super) fn tidy_history(&mut self) {
        for (name, Listed { current, history }) in &mut self.skills {
            history.retain(|old| old.version.is_some() && old.version != current.version);
            history.sort_by_cached_key(|release| newest_first(release));
            history.dedup_by(|a, b| a.version == b.version);
            let (room, why) = match current.version {
                Some(_) => (MAX_RELEASES - 1, "an origin lists at most 100"),
                None => (0, "the current one has no version"),
            };
            if history.len() > room {
                let lost = history.drain(room..).count();
                let message = format!("`{name}` loses {lost} of its earlier releases: {why}");
                self.warnings.push(Diagnostic::warning("history_dropped", message));
            }
        }
    }
}

impl Listed {
    async fn pack(packer: &Packer, session: &Session, entry: &Arc<Entry>) -> Result<Self> {
        let (source, limits) = session.origin_of(entry)?;
        let current = packer.pack(source, entry, &entry.release, limits).await?;
        let mut history = Vec::new();
        for release in &entry.history {
            history.push(packer.pack(source, entry, release, limits).await?);
        }
        Ok(Self { current, history })
    }

    pub(super) fn releases(&self) -> impl Iterator<Item = &Arc<Packed>> {
        std::iter::once(&self.current).chain(&self.history)
    }

    fn entry(&self, name: &SkillName) -> Value {
        let current = &self.current;
        let mut entry =
            current.describe(json!({ "name": name, "description": current.description }));
        for (key, value) in &current.labels {
            entry[key] = value.clone();
        }
        if let Some(version) = &current.version {
            let mut releases: Vec<_> = self.releases().collect();
            releases.sort_by_cached_key(|release| newest_first(release));
            let describe = |r: &Arc<Packed>| r.describe(json!({ "version": r.version }));
            let releases: Value = releases.into_iter().map(describe).collect();
            entry[index::HISTORY] = json!({ "version": version, "releases": releases });
        }
        entry
    }
}

/// Versions that differ only in their build go in lexical order.
fn newest_first(release: &Packed) -> impl Ord + use<> {
    let version = release.version.as_deref().and_then(parse_version);
    (std::cmp::Reverse(version), release.version.clone())
}
