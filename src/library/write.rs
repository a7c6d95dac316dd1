//! Changing a library. Each change is a function of the latest index, tried again whenever another
//! writer gets in first, so racing writers lose nothing.

use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::Bytes;
use futures_util::{TryStreamExt, stream};
use serde::Serialize;

use super::index::{Index, Row};
use super::packs::Known;
use super::upload::Packed;
use super::{BlobId, CONCURRENCY, Draft, Library, Revision, Status, Upload, history};
use crate::error::{Diagnostic, ErrorCode, Result};
use crate::skill::{Digest, SkillName};
use crate::sync::{blocking, lock};

/// How many races one write may lose. The pauses between them add up to minutes.
const MAX_ATTEMPTS: u32 = 200;
const MAX_PAUSE: Duration = Duration::from_secs(2);

/// What a write did to one skill.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Published {
    /// The revision that was written. It is the current one, unless it is a prerelease.
    #[serde(flatten)]
    pub revision: Revision,
    /// How that came about.
    pub outcome: Outcome,
    /// The later revisions that a rollback withdrew.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub withdrawn: Vec<Revision>,
}

/// How a write changed a skill.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Outcome {
    /// It wasn't on offer before.
    Added,
    /// It has a new revision, or offers others than before.
    Updated,
    /// It already had these files.
    Unchanged,
}

/// The index that a write is making, and the blobs that must be stored before it.
pub(super) struct Change {
    pub index: Index,
    /// Whether it also checks the search packs, and clears them of forgotten revisions.
    pub is_collection: bool,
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
    /// current revision of its name, and earlier versions stay available to version ranges. A
    /// prerelease is only available, unless the skill has nothing else on offer.
    pub async fn publish(&self, upload: &Upload) -> Result<Vec<Published>> {
        upload.check()?;
        let upload = upload.clone();
        self.commit(move |change| {
            upload.skills.iter().map(|(name, packed)| change.publish(name, packed)).collect()
        })
        .await
    }

    /// Publishes an edited skill. If the revision that it was read from is no longer the current
    /// one or a prerelease on offer, that is a [`Conflict`](ErrorCode::Conflict) and nothing changes.
    /// It replaces no prerelease but the one that it was read from.
    pub async fn edit(&self, draft: &Draft) -> Result<Published> {
        let upload = Upload::draft(draft).await?;
        upload.check()?;
        let (name, base) = (draft.name.clone(), draft.base);
        self.commit(move |change| {
            let packed = &upload.skills[&name];
            let rows = change.rows(&name);
            let prereleases = history::offered(rows).filter(|row| row.is_prerelease());
            let is_base = |row: &Row| row.digest == base || row.content == packed.row.content;
            let version = packed.row.version.as_deref().unwrap_or_default();
            if prereleases.clone().any(|row| row.has_version(version) && !is_base(row)) {
                let message =
                    format!("`{name}` has a {version} already; give this another version");
                return Err(ErrorCode::SkillInvalid.error(message));
            }
            if history::current(rows).into_iter().chain(prereleases).any(is_base) {
                return change.publish(&name, packed);
            }
            let what = if history::current(rows).is_some() { "changed" } else { "removed" };
            let message = format!("`{name}` was {what} after this edit began; read it again");
            Err(ErrorCode::Conflict.error(message))
        })
        .await
    }

    /// Withdraws `NAME`, or only `NAME@VERSION`, and returns the revisions concerned. They stay in
    /// the history, and within reach of sessions that name them, until they are collected.
    ///
    /// It refuses to leave only prereleases, one of which would then be current.
    pub async fn remove(&self, skill: &str) -> Result<Vec<Revision>> {
        let (name, version) = skill.split_once('@').map_or((skill, None), |(n, v)| (n, Some(v)));
        let (name, version) = (name.to_owned(), version.map(|version| version.trim().to_owned()));
        self.commit(move |change| change.remove(&name, version.as_deref())).await
    }

    /// Makes an earlier revision the current one again, and withdraws those that came after it, so
    /// that no version range selects them either. A removed skill comes back with the earlier
    /// versions that were removed with it. A prerelease replaces only later prereleases.
    pub async fn rollback(&self, name: &str, digest: Digest) -> Result<Published> {
        let name = name.to_owned();
        self.commit(move |change| change.rollback(&name, digest)).await
    }

    /// Why the latest write through this library may not outlast a crash of its server, if there
    /// is a reason. It is logged too.
    pub fn durability_warning(&self) -> Option<Diagnostic> {
        lock(&self.risk).clone()
    }

    pub(super) async fn commit<T: Send + 'static>(
        &self,
        apply: impl Fn(&mut Change) -> Result<T> + Send + Sync + 'static,
    ) -> Result<T> {
        self.commit_index(apply).await.map(|(answer, _)| answer)
    }

    /// Gives the index that was written too.
    pub(super) async fn commit_index<T: Send + 'static>(
        &self,
        apply: impl Fn(&mut Change) -> Result<T> + Send + Sync + 'static,
    ) -> Result<(T, Index)> {
        // Reading first means that when the store is down, no writer waits for the others to fail.
        self.load().await?;
        let _turn = self.turn.lock().await;
        let (apply, mut stored, mut profiles) = (Arc::new(apply), HashSet::new(), Known::new());
        let mut seen = self.load().await?;
        for attempt in 1..=MAX_ATTEMPTS {
            let (apply, before) = (apply.clone(), seen.index.clone());
            let (mut cost, expected) = (Instant::now(), self.expected.clone());
            let (answer, mut change) = blocking(move || {
                let mut change = Change::to(&before);
                change.expect(&expected)?;
                Ok((apply(&mut change)?, change))
            })
            .await?;
            let packing = Instant::now();
            self.repack(&mut change, &mut profiles).await?;
            cost += packing.elapsed();
            let before = seen.index.clone();
            let (change, encoded) = blocking(move || {
                let encoded = (change.index != *before).then(|| change.index.encode());
                Ok((change, encoded.transpose()?))
            })
            .await?;

            let Change { index, mut blobs, .. } = change;
            blobs.retain(|blob| stored.insert(blob.id));
            let storing = Instant::now();
            stream::iter(blobs.into_iter().map(Ok))
                .try_for_each_concurrent(CONCURRENCY, |blob| self.store_blob(blob))
                .await?;
            cost += storing.elapsed();
            let Some(encoded) = encoded else { return Ok((answer, index)) };
            if self.ask(self.store.swap_index(seen.tag.as_deref(), encoded)).await? {
                self.flush().await;
                return Ok((answer, index));
            }

            // A random pause, in proportion to what an attempt costs, spreads the writers out.
            let share = RandomState::new().hash_one(attempt) as f64 / u64::MAX as f64;
            let longest = (cost.elapsed() * 2 * attempt).clamp(Duration::from_millis(5), MAX_PAUSE);
            tokio::time::sleep(longest.mul_f64(share)).await;
            seen = self.load().await?;
            // A swap whose answer was lost is refused when it is sent again, though it took effect.
            if *seen.index == index {
                self.flush().await;
                return Ok((answer, index));
            }
        }
        let message = "other writers kept changing the library, so this write was not made";
        Err(ErrorCode::Conflict.error(message).at(self.store.location()))
    }

    /// The write has been made and readers see it, so a failure here is only a warning.
    async fn flush(&self) {
        let risk = self.ask(self.store.flush()).await.err().map(|error| {
            let message = format!("a crash of the server could lose this write: {error}");
            tracing::warn!(code = "write_not_durable", "{message}");
            Diagnostic::warning("write_not_durable", message)
        });
        *lock(&self.risk) = risk;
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
        Self { index: index.clone(), is_collection: false, blobs: Vec::new() }
    }

    pub(super) fn store(&mut self, id: BlobId, bytes: Bytes) {
        self.blobs.push(Blob { id, bytes, is_known: false });
    }

    /// Those that it is about to store.
    pub(super) fn artifacts(&self) -> HashMap<BlobId, Bytes> {
        self.blobs.iter().map(|blob| (blob.id, blob.bytes.clone())).collect()
    }

    pub(super) fn current(&self, name: &SkillName) -> Option<&Row> {
        history::current(self.rows(name))
    }

    fn rows(&self, name: &SkillName) -> &[Row] {
        self.index.skills.get(name).map_or(&[], Vec::as_slice)
    }

    fn rows_mut(&mut self, name: &SkillName) -> &mut Vec<Row> {
        self.index.skills.entry(name.clone()).or_default()
    }

    /// Files that the history already has keep their artifact, and so their digest.
    pub(super) fn publish(&mut self, name: &SkillName, packed: &Packed) -> Result<Published> {
        let known = self.rows(name).iter().rfind(|row| row.content == packed.row.content).cloned();
        let is_known = known.is_some();
        let row = match known {
            // An earlier release may have read the same files differently.
            Some(known) => Row {
                description: packed.row.description.clone(),
                hidden: packed.row.hidden,
                ..known
            },
            None => Row { generation: self.index.generation, ..packed.row.clone() },
        };
        if row.digest == packed.row.digest {
            self.blobs.push(Blob { id: row.blob(), bytes: packed.artifact.clone(), is_known });
        }
        let (rows, digest) = (self.rows_mut(name), row.digest);
        let was_offered = history::current(rows).is_some();
        let outcome = Outcome::of(was_offered, history::offer(rows, row));
        Published::new(name, rows, digest, outcome)
    }

    fn rollback(&mut self, name: &str, digest: Digest) -> Result<Published> {
        let (name, rows) = self.index.find(name)?;
        let (name, target) = (name.clone(), history::revision(name, rows, digest)?.clone());
        let rows = self.rows_mut(&name);
        let was_offered = history::current(rows).is_some();
        history::restore(rows);
        let is_new = history::offer(rows, target.clone());
        let withdrawn = history::withdraw_after(rows, &target);
        let outcome = Outcome::of(was_offered, is_new || !withdrawn.is_empty());
        let published = Published::new(&name, rows, digest, outcome)?;
        Ok(Published { withdrawn: as_withdrawn(&name, &withdrawn), ..published })
    }

    fn remove(&mut self, name: &str, version: Option<&str>) -> Result<Vec<Revision>> {
        let (name, rows) = self.index.find(name)?;
        let (name, current) = (name.clone(), history::live(name, rows)?);
        let is_meant = |row: &Row| version.is_none_or(|version| row.has_version(version));
        let (gone, left): (Vec<_>, Vec<_>) = history::offered(rows).partition(|row| is_meant(row));
        let versions: Vec<_> = left.iter().filter_map(|row| row.version.as_deref()).collect();
        let has = if versions.is_empty() { "no version".into() } else { versions.join(", ") };
        if gone.is_empty() {
            let version = version.unwrap_or_default();
            let message = format!("`{name}` has no version `{version:.80}`; it has {has}");
            return Err(ErrorCode::VersionUnavailable.error(message));
        }
        let only_prereleases = !left.is_empty() && left.iter().all(|row| row.is_prerelease());
        if only_prereleases && !current.is_prerelease() {
            return Err(ErrorCode::Conflict.error(format_args!(
                "every agent would then get a prerelease of `{name}`; \
                 first remove {has}, or remove the whole skill"
            )));
        }
        Ok(as_withdrawn(&name, &history::withdraw(self.rows_mut(&name), is_meant)))
    }
}

impl Published {
    fn new(name: &SkillName, rows: &[Row], digest: Digest, outcome: Outcome) -> Result<Self> {
        let is_current = history::live(name, rows)?.digest == digest;
        let status = if is_current { Status::Current } else { Status::Available };
        let revision = Revision::new(name, history::revision(name, rows, digest)?, status);
        Ok(Self { revision, outcome, withdrawn: Vec::new() })
    }
}

impl Outcome {
    fn of(was_offered: bool, has_changed: bool) -> Self {
        match (was_offered, has_changed) {
            (false, _) => Self::Added,
            (true, true) => Self::Updated,
            (true, false) => Self::Unchanged,
        }
    }
}

fn as_withdrawn(name: &SkillName, rows: &[Row]) -> Vec<Revision> {
    rows.iter().map(|row| Revision::new(name, row, Status::Withdrawn)).collect()
}
