//! Changing a library. Each change is a function of the latest index, tried again whenever another
//! writer gets in first, so racing writers lose nothing.

use std::collections::HashSet;
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::Bytes;
use futures_util::{TryStreamExt, stream};
use serde::Serialize;

use super::index::{self, Index, Millis, Row};
use super::upload::Packed;
use super::{BlobId, CONCURRENCY, Draft, Library, Revision, Status, Upload};
use crate::error::{ErrorCode, Result};
use crate::skill::{Digest, SkillName};
use crate::sync::blocking;

/// How many races one write may lose. The pauses between them add up to minutes.
const MAX_ATTEMPTS: u32 = 200;
const MAX_PAUSE: Duration = Duration::from_secs(2);

/// What a write did to one skill.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Published {
    /// Its current revision after the write.
    #[serde(flatten)]
    pub revision: Revision,
    /// How that came about.
    pub outcome: Outcome,
}

/// How a write changed a skill.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Outcome {
    /// It wasn't on offer before.
    Added,
    /// It has a new current revision.
    Updated,
    /// It already had these files.
    Unchanged,
}

/// The index that a write is making, and the blobs that must be stored before it.
pub(super) struct Change {
    pub index: Index,
    blobs: Vec<Blob>,
}

struct Blob {
    id: BlobId,
    bytes: Bytes,
    /// The index already names it, so it is stored only if the store has lost or damaged it.
    is_known: bool,
}

impl Library {
    /// Publishes every skill of `upload` in one write, or none if it has an error. Each becomes the
    /// current revision of its name, and earlier versions stay available to version ranges.
    pub async fn publish(&self, upload: &Upload) -> Result<Vec<Published>> {
        upload.check()?;
        let upload = upload.clone();
        self.commit(move |change| {
            upload.skills.iter().map(|(name, packed)| change.publish(name, packed)).collect()
        })
        .await
    }

    /// Publishes an edited skill. If the revision that it was read from is no longer the current
    /// one, that is a [`Conflict`](ErrorCode::Conflict) and nothing changes.
    pub async fn edit(&self, draft: &Draft) -> Result<Published> {
        let upload = Upload::draft(draft).await?;
        upload.check()?;
        let (name, base) = (draft.name.clone(), draft.base);
        self.commit(move |change| {
            let packed = &upload.skills[&name];
            let what = match change.current(&name) {
                Some(now) if now.digest == base || now.content == packed.row.content => {
                    return change.publish(&name, packed);
                }
                Some(_) => "changed",
                None => "removed",
            };
            let message = format!("`{name}` was {what} after this edit began; read it again");
            Err(ErrorCode::Conflict.error(message))
        })
        .await
    }

    /// Withdraws `NAME`, or only `NAME@VERSION`, and returns the revisions concerned. They stay in
    /// the history, and within reach of sessions that name them, until they are collected.
    pub async fn remove(&self, skill: &str) -> Result<Vec<Revision>> {
        let (name, version) = skill.split_once('@').map_or((skill, None), |(n, v)| (n, Some(v)));
        let (name, version) = (name.to_owned(), version.map(|version| version.trim().to_owned()));
        self.commit(move |change| change.remove(&name, version.as_deref())).await
    }

    /// Makes an earlier revision the current one again. A removed skill comes back with the earlier
    /// versions that were removed with it. Higher versions stay available to version ranges.
    pub async fn rollback(&self, name: &str, digest: Digest) -> Result<Published> {
        let name = name.to_owned();
        self.commit(move |change| {
            let (name, rows) = change.index.find(&name)?;
            let row = index::revision(name, rows, digest)?;
            let companions = index::removed_with(rows, row);
            let (name, row) = (name.clone(), row.clone());
            let outcome = (!companions.is_empty()).then_some(Outcome::Added);
            companions.into_iter().for_each(|earlier| change.index.add(&name, earlier));
            let published = change.make_current(&name, row)?;
            Ok(Published { outcome: outcome.unwrap_or(published.outcome), ..published })
        })
        .await
    }

    pub(super) async fn commit<T: Send + 'static>(
        &self,
        apply: impl Fn(&mut Change) -> Result<T> + Send + Sync + 'static,
    ) -> Result<T> {
        // Reading first means that when the store is down, no writer waits for the others to fail.
        self.load().await?;
        let _turn = self.turn.lock().await;
        let (apply, mut stored) = (Arc::new(apply), HashSet::new());
        let mut seen = self.load().await?;
        for attempt in 1..=MAX_ATTEMPTS {
            let (apply, before) = (apply.clone(), seen.index.clone());
            let (mut cost, expected) = (Instant::now(), self.expected.clone());
            let (answer, change, encoded) = blocking(move || {
                let mut change = Change::to(&before);
                change.expect(&expected)?;
                let answer = apply(&mut change)?;
                let encoded = (change.index != *before).then(|| change.index.encode());
                Ok((answer, change, encoded.transpose()?))
            })
            .await?;

            let Change { index, mut blobs } = change;
            blobs.retain(|blob| stored.insert(blob.id));
            let storing = Instant::now();
            stream::iter(blobs.into_iter().map(Ok))
                .try_for_each_concurrent(CONCURRENCY, |blob| self.store_blob(blob))
                .await?;
            cost += storing.elapsed();
            let Some(encoded) = encoded else { return Ok(answer) };
            if self.ask(self.store.swap_index(seen.tag.as_deref(), encoded)).await? {
                return Ok(answer);
            }

            // A random pause, in proportion to what an attempt costs, spreads the writers out.
            let share = RandomState::new().hash_one(attempt) as f64 / u64::MAX as f64;
            let longest = (cost.elapsed() * 2 * attempt).clamp(Duration::from_millis(5), MAX_PAUSE);
            tokio::time::sleep(longest.mul_f64(share)).await;
            seen = self.load().await?;
            // A swap whose answer was lost is refused when it is sent again, though it took effect.
            if *seen.index == index {
                return Ok(answer);
            }
        }
        let message = "other writers kept changing the library, so this write was not made";
        Err(ErrorCode::Conflict.error(message).at(self.store.location()))
    }

    async fn store_blob(&self, Blob { id, bytes, is_known }: Blob) -> Result<()> {
        if is_known && self.ask(self.store.get_blob(id)).await?.as_ref() == Some(&bytes) {
            return Ok(());
        }
        self.ask(self.store.put_blob(id, bytes)).await
    }
}

impl Change {
    pub(super) fn to(index: &Index) -> Self {
        Self { index: index.clone(), blobs: Vec::new() }
    }

    pub(super) fn current(&self, name: &SkillName) -> Option<&Row> {
        index::offered(self.index.skills.get(name)?).next()
    }

    /// Files that the history already has keep their artifact, and so their digest.
    pub(super) fn publish(&mut self, name: &SkillName, packed: &Packed) -> Result<Published> {
        let mut history = self.index.skills.get(name).into_iter().flatten();
        let known = history.rfind(|row| row.content == packed.row.content).cloned();
        let is_known = known.is_some();
        let row = known
            .unwrap_or_else(|| Row { generation: self.index.generation, ..packed.row.clone() });
        if row.digest == packed.row.digest {
            self.blobs.push(Blob { id: row.blob(), bytes: packed.artifact.clone(), is_known });
        }
        self.make_current(name, row)
    }

    fn make_current(&mut self, name: &SkillName, row: Row) -> Result<Published> {
        let outcome = match self.current(name) {
            None => Outcome::Added,
            Some(current) if current.digest == row.digest => Outcome::Unchanged,
            Some(_) => Outcome::Updated,
        };
        if outcome != Outcome::Unchanged {
            self.index.add(name, row);
        }
        let current = index::current(name, &self.index.skills[name])?;
        Ok(Published { revision: Revision::new(name, current, Status::Current), outcome })
    }

    fn remove(&mut self, name: &str, version: Option<&str>) -> Result<Vec<Revision>> {
        let (name, rows) = self.index.find(name)?;
        index::current(name, rows)?;
        let is_meant = |row: &Row| version.is_none_or(|version| row.has_version(version));
        if !index::offered(rows).any(is_meant) {
            let versions: Vec<_> =
                index::offered(rows).flat_map(|r| r.version.as_deref()).collect();
            let has = if versions.is_empty() { "no version".into() } else { versions.join(", ") };
            let version = version.unwrap_or_default();
            let message = format!("`{name}` has no version `{version:.80}`; it has {has}");
            return Err(ErrorCode::VersionUnavailable.error(message));
        }
        let (name, now) = (name.clone(), Millis::now());
        let rows = self.index.skills.get_mut(&name).into_iter().flatten().rev();
        let withdraw = |row: &mut Row| {
            row.withdrawn = Some(now);
            Revision::new(&name, row, Status::Withdrawn)
        };
        Ok(rows.filter(|row| row.is_offered() && is_meant(row)).map(withdraw).collect())
    }
}
