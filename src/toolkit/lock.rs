//! Making a lock, and bringing one up to date.

use std::sync::Arc;

use super::Toolkit;
use crate::conversation::{Snapshot, Stored};
use crate::error::Result;
use crate::session::{Drift, Lock};

/// A lock that has been brought up to date. See [`Toolkit::relock`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Relocked {
    /// The new lock.
    pub lock: Snapshot,
    /// The skills that it pins otherwise than the earlier one, by name.
    pub drifts: Vec<Drift>,
    /// Whether it differs at all: in a skill, in its scope, or in whether new skills may join it.
    pub is_changed: bool,
}

impl Toolkit {
    /// Writes down the release of each of this agent's skills, for
    /// [`locked`](crate::ToolkitBuilder::locked). Those that have no digest yet, such as a
    /// folder's, are read now to get one.
    pub async fn lock(&self) -> Result<Snapshot> {
        Ok(snapshot(self.pins().await?))
    }

    /// As [`lock`](Self::lock), but a skill that hasn't changed since `earlier` keeps its pin to the
    /// letter. If `only` names any skills, so do all the others.
    ///
    /// The cache keeps what is pinned from a folder, for a later [`Drift::before`].
    pub async fn relock(&self, earlier: Option<&Snapshot>, only: &[&str]) -> Result<Relocked> {
        let earlier = earlier.map(Snapshot::pins).transpose()?;
        if let Some(earlier) = &earlier
            && !only.is_empty()
        {
            self.session().check_scope(&earlier.scope)?;
        }
        let now = self.pins().await?;
        let (lock, drifts) = self.session().relock(earlier.as_deref(), now, only).await?;
        self.session().keep_active().await;
        let is_same = |it: Arc<Lock>| (&it.scope, it.complete) == (&lock.scope, lock.complete);
        let is_changed = !drifts.is_empty() || !earlier.is_some_and(is_same);
        Ok(Relocked { lock: snapshot(lock), drifts, is_changed })
    }

    async fn pins(&self) -> Result<Lock> {
        let selection = &self.offer.selection;
        let members = selection.members().map(|(_, it)| (it.entry.clone(), it.range.clone()));
        self.session().lock(members.collect(), selection.is_open_ended()).await
    }
}

fn snapshot(lock: Lock) -> Snapshot {
    Snapshot::new(Stored { lock: Some(Arc::new(lock)), conversation: None })
}
