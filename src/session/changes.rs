//! What the sources have done since a session opened.

use std::collections::HashMap;
use std::sync::Arc;

use serde::Serialize;

use super::{Session, SessionBuilder};
use crate::catalog::{Entry, Range};
use crate::error::{ErrorCode, Result};

/// How a new session's skills would differ from this one's. Each list holds ids, in name order.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Changes {
    /// Skills that this session doesn't have.
    pub added: Vec<String>,
    /// Skills that a new session would get other bytes of.
    pub changed: Vec<String>,
    /// Skills that a new session wouldn't have.
    pub withdrawn: Vec<String>,
    /// The sources that failed to answer, by name. Their skills are in none of the other lists.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unchecked: Vec<String>,
}

impl Changes {
    /// Whether starting afresh would change nothing, as far as the sources answered.
    pub fn is_empty(&self) -> bool {
        self.added.is_empty() && self.changed.is_empty() && self.withdrawn.is_empty()
    }

    pub(crate) fn extend(&mut self, more: Self) {
        let lists = [&mut self.added, &mut self.changed, &mut self.withdrawn];
        for (list, more) in lists.into_iter().zip([more.added, more.changed, more.withdrawn]) {
            list.extend(more);
            list.sort();
            list.dedup();
        }
    }
}

impl Session {
    /// Asks the sources what has been added, changed or withdrawn since this session opened, so
    /// that the host can decide to start a new one. This session stays as it is.
    pub async fn changes(&self) -> Result<Changes> {
        let pins = self.0.opened.lock.iter().flat_map(|pins| &pins.skills);
        let ranges: HashMap<_, _> =
            pins.filter_map(|pin| Some((pin.id(), pin.range.as_deref()?))).collect();
        let mut wanted = Vec::new();
        for entry in self.catalog().all() {
            wanted.push((entry, ranges.get(entry.id()).map_or(Ok(None), |it| Range::parse(it))?));
        }
        self.changes_of(wanted, |_| true).await
    }

    /// The changes to `wanted`, and the new skills that are wanted too.
    pub(crate) async fn changes_of(
        &self,
        mut wanted: Vec<(&Arc<Entry>, Option<Range>)>,
        is_wanted: impl Fn(&Entry) -> bool,
    ) -> Result<Changes> {
        let opened = &self.0.opened;
        let now = SessionBuilder::like(self.0.client.clone(), opened).refresh().await?;
        let unchecked = now.failures().map(|(source, _)| source.to_owned()).collect();
        let mut changes = Changes { unchecked, ..Changes::default() };
        wanted.sort_by_key(|(entry, _)| &entry.name);
        for (old, range) in wanted {
            let new = now.catalog().lookup(old.id());
            if new.is_none() && now.catalog().is_in_doubt(old.id()) {
                continue;
            }
            match new.filter(|new| new.select(range.as_ref()).is_ok()) {
                None => changes.withdrawn.push(old.id().to_owned()),
                Some(new) if self.differs(old, &now, new, range.as_ref()).await? => {
                    changes.changed.push(old.id().to_owned());
                }
                Some(_) => {}
            }
        }
        if opened.lock.as_ref().is_none_or(|pins| pins.complete) {
            let new = now
                .catalog()
                .entries()
                .filter(|new| self.catalog().get(new.id()).is_none() && is_wanted(new));
            changes.added = new.map(|entry| entry.id().to_owned()).collect();
        }
        Ok(changes)
    }

    async fn differs(
        &self,
        old: &Entry,
        now: &Self,
        new: &Arc<Entry>,
        range: Option<&Range>,
    ) -> Result<bool> {
        let active = self.active(old).map(|skill| skill.digest());
        // A folder's skill that was never read has only its SKILL.md to compare.
        let listed = old.select(range).unwrap_or(&old.release).digest;
        let Some(digest) = listed.or(active) else { return Ok(*old != **new) };
        match new.select(range)?.digest {
            Some(offered) => {
                let is_offered =
                    |digest| new.releases().any(|release| release.digest == Some(digest));
                Ok(offered != digest || !active.is_none_or(is_offered))
            }
            None => match now.activate_entry(new, range).await {
                Ok(skill) => Ok(skill.digest() != digest),
                Err(error) if error.code() == ErrorCode::SkillInvalid => Ok(true),
                Err(error) => Err(error),
            },
        }
    }
}
