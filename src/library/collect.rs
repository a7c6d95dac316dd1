//! Forgetting old revisions and deleting the blobs that nothing names, safely beside any writer.
//!
//! A collection first swaps in an index of the next generation. Every write that commits later has
//! read that index, so it names only blobs that the index names or blobs of the new generation.
//! All others can go at any time, however long either side stalls, and no clock is involved.

use std::collections::HashSet;
use std::time::{Duration, SystemTime};

use futures_util::{TryStreamExt, stream};
use serde::Serialize;

use super::index::{Index, PackId};
use super::{CONCURRENCY, Library, history};
use crate::error::Result;

/// What [`Library::collect`] spares. Revisions that are still on offer are always spared.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct Retain {
    grace: Duration,
    revisions: usize,
}

impl Default for Retain {
    fn default() -> Self {
        Self { grace: Duration::from_secs(30 * 24 * 60 * 60), revisions: 10 }
    }
}

impl Retain {
    /// Spares what was replaced or removed less than `grace` ago: 30 days by default. It should
    /// outlast any session, snapshot or lock file that is still to be used.
    pub fn grace(self, grace: Duration) -> Self {
        Self { grace, ..self }
    }

    /// Spares this many withdrawn revisions of each skill however old, unless the skill itself was
    /// removed: 10 by default.
    pub fn revisions(self, revisions: usize) -> Self {
        Self { revisions, ..self }
    }

    /// Returns how many revisions it dropped.
    fn trim(&self, index: &mut Index) -> usize {
        let mut dropped = 0;
        index.skills.retain(|_, rows| {
            let spared = if history::current(rows).is_some() { self.revisions } else { 0 };
            let withdrawn = rows.iter().filter(|row| !row.is_offered()).count();
            let (mut surplus, before) = (withdrawn.saturating_sub(spared), rows.len());
            rows.retain(|row| {
                let Some(since) = row.withdrawn.filter(|_| surplus > 0) else { return true };
                surplus -= 1;
                SystemTime::from(since).elapsed().unwrap_or_default() < self.grace
            });
            dropped += before - rows.len();
            !rows.is_empty()
        });
        dropped
    }
}

/// What a collection removed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Collected {
    /// Revisions dropped from histories.
    pub revisions: usize,
    /// Blobs deleted: those revisions', and any that an unfinished write left. Search packs that
    /// were replaced go too, and aren't counted.
    pub blobs: usize,
}

impl Library {
    /// Forgets the withdrawn revisions that `retain` doesn't spare, and deletes every blob that the
    /// library doesn't name. Nothing else ever deletes anything.
    pub async fn collect(&self, retain: Retain) -> Result<Collected> {
        // Blobs without an index may be all that is left to restore a library from.
        if self.load().await?.tag.is_none() {
            return Ok(Collected::default());
        }
        let ((revisions, packs, replaced_packs), index) = self
            .commit_index(move |change| {
                change.is_collection = true;
                let index = &mut change.index;
                index.generation += 1;
                let packs: HashSet<_> = index.packs.iter().map(PackId::blob).collect();
                Ok((retain.trim(index), packs, std::mem::take(&mut index.replaced_packs)))
            })
            .await?;
        let named: HashSet<_> = index.blobs().collect();
        let mut unnamed = self.ask(self.store.list_blobs()).await?;
        unnamed.retain(|id| id.generation < index.generation && !named.contains(id));
        let blobs = unnamed.iter().filter(|id| !packs.contains(id)).count();
        let blobs = blobs.saturating_sub(replaced_packs);
        stream::iter(unnamed.into_iter().map(Ok))
            .try_for_each_concurrent(CONCURRENCY, |id| self.ask(self.store.delete_blob(id)))
            .await?;
        Ok(Collected { revisions, blobs })
    }
}
