//! Keeping the search profile of every revision on offer in a few blobs, so that a search need not
//! download the skills.
//!
//! A write adds a pack for what has none, and takes into it the last packs that are no larger. So
//! there are few packs, and a small write seldom rewrites a large one. What lacks a pack may be
//! from a release that wrote none: the next write of any kind makes up for that.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use bytes::Bytes;
use futures_util::{StreamExt, TryStreamExt, stream};

use super::index::{Index, PackId, Row};
use super::write::Change;
use super::{BlobId, CONCURRENCY, Library};
use crate::error::Result;
use crate::search::{Pack, Profile};
use crate::skill::{Bundle, Digest, Limits, SkillName};
use crate::sync::blocking;

/// The profiles that a write has come by, which it keeps between its attempts.
pub(super) type Known = HashMap<Digest, Arc<Profile>>;

impl Library {
    pub(super) async fn repack(&self, change: &mut Change, known: &mut Known) -> Result<()> {
        let mut kept = change.index.packs_to_keep();
        if change.is_collection {
            kept = self.sound_packs(&change.index, kept).await?;
        }
        let rows = change.index.skills.iter();
        let rows = rows.flat_map(|(name, rows)| rows.iter().map(move |row| (name, row)));
        let loose: BTreeMap<_, _> = rows
            .filter(|(_, row)| row.is_loose(kept))
            .map(|(name, row)| (row.digest, (name.clone(), row.blob())))
            .collect();
        if loose.is_empty() && kept == change.index.packs.len() {
            return Ok(());
        }

        let replaced = change.index.packs.split_off(kept);
        if !change.is_collection {
            change.index.replaced_packs += replaced.len();
        }
        for id in replaced {
            known.extend(self.read_pack(id).await?.unwrap_or_default().0);
        }
        let at_hand = change.artifacts();
        let unknown = loose.values().filter(|(_, id)| !known.contains_key(&id.digest));
        let unknown: Vec<_> = unknown.map(|(name, id)| (name.clone(), *id)).collect();
        let made: Vec<_> = stream::iter(unknown)
            .map(|(name, id)| self.profile(name, id, at_hand.get(&id).cloned()))
            .buffer_unordered(CONCURRENCY)
            .try_collect()
            .await?;
        known.extend(made.into_iter().flatten());

        let profile = |digest: Digest| Some((digest, known.get(&digest)?.clone()));
        let profiles: Vec<_> = loose.into_keys().filter_map(profile).collect();
        let mut places = HashMap::new();
        for profiles in profiles.chunks(Pack::SKILLS) {
            places.extend(profiles.iter().map(|(digest, _)| (*digest, change.index.packs.len())));
            let pack = Pack(profiles.iter().cloned().collect());
            let bytes = blocking(move || pack.encode()).await?;
            let id = PackId { digest: Digest::of(&bytes), generation: change.index.generation };
            change.index.packs.push(id);
            change.store(id.blob(), bytes);
        }
        for row in change.index.skills.values_mut().flatten().filter(|row| row.is_loose(kept)) {
            row.pack = places.get(&row.digest).copied();
        }
        Ok(())
    }

    /// How many of the first `count` packs are whole, and hold nothing of a forgotten revision.
    async fn sound_packs(&self, index: &Index, count: usize) -> Result<usize> {
        for (at, expected) in index.pack_contents().iter().enumerate().take(count) {
            let pack = self.read_pack(index.packs[at]).await?;
            if !pack.is_some_and(|pack| pack.0.keys().eq(expected)) {
                return Ok(at);
            }
        }
        Ok(count)
    }

    /// Gives `None` for one that is lost or damaged.
    async fn read_pack(&self, id: PackId) -> Result<Option<Pack>> {
        let Some(bytes) = self.ask(self.store.get_blob(id.blob())).await? else { return Ok(None) };
        blocking(move || Ok(Pack::open(&bytes, id.digest).ok())).await
    }

    /// A revision that is lost or damaged has no profile, and doesn't hold up the write.
    async fn profile(
        &self,
        name: SkillName,
        id: BlobId,
        mut artifact: Option<Bytes>,
    ) -> Result<Option<(Digest, Arc<Profile>)>> {
        if artifact.is_none() {
            artifact = self.ask(self.store.get_blob(id)).await?;
        }
        let open = move |bytes| Bundle::open(bytes, Some(id.digest), &Limits::default()).ok();
        let profile = move |bundle| (id.digest, Arc::new(Profile::of(&name, &bundle)));
        blocking(move || Ok(artifact.and_then(open).map(profile))).await
    }
}

impl Index {
    /// By pack, the revisions that it should hold.
    fn pack_contents(&self) -> Vec<BTreeSet<Digest>> {
        let mut contents = vec![BTreeSet::new(); self.packs.len()];
        for row in self.skills.values().flatten() {
            if let Some(digests) = row.pack.and_then(|at| contents.get_mut(at)) {
                digests.insert(row.digest);
            }
        }
        contents
    }

    /// How many packs come before those that the next one takes in.
    fn packs_to_keep(&self) -> usize {
        let mut kept = self.packs.len();
        let mut size = self.skills.values().flatten().filter(|row| row.is_loose(kept)).count();
        for last in self.pack_contents().iter().rev().map(BTreeSet::len) {
            if last > size || last >= Pack::SKILLS {
                break;
            }
            (kept, size) = (kept - 1, size + last);
        }
        kept
    }
}

impl Row {
    /// Whether it needs a new pack when only the first `kept` stay. No search finds a hidden skill.
    fn is_loose(&self, kept: usize) -> bool {
        match self.pack {
            Some(at) => at >= kept,
            None => self.is_offered() && !self.hidden,
        }
    }
}
