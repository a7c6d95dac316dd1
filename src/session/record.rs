//! What is known of a source's catalog, and its form in a cache.
//!
//! It is stored as two records, so that confirming a large catalog rewrites only the small one.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use crate::cache::{self, Cache};
use crate::catalog::Inventory;
use crate::error::{ErrorCode, Result};
use crate::skill::Digest;
use crate::source::{Listing, Retention};
use crate::sync::blocking;

/// Part of every key, so that another format is simply not found.
const FORMAT: &str = "catalog-v2";

/// A library is confirmed by every session, which shouldn't cost a write each. A head that lags
/// only makes its catalog look that much older to another process.
const MAX_LAG: Duration = Duration::from_secs(1);

pub(super) struct Known {
    pub inventory: Arc<Inventory>,
    pub revision: String,
    /// When the source was last asked.
    pub checked: SystemTime,
    age_then: Duration,
    fresh_for: Duration,
    pub retention: Retention,
    /// The digest of the inventory as the cache holds it.
    pub stored: Option<Digest>,
    /// `checked` as the cache holds it, if nothing else has changed since and it is never fresh.
    saved: Option<SystemTime>,
}

#[derive(Serialize, Deserialize)]
struct Head {
    revision: String,
    checked: SystemTime,
    age_then: Duration,
    fresh_for: Duration,
    inventory: Digest,
}

impl Known {
    pub(super) fn after(
        before: Option<&Self>,
        listing: Listing,
        checked: SystemTime,
    ) -> Result<Self> {
        let Listing { inventory, revision, fresh_for, age, retention, .. } = listing;
        let (inventory, stored) = match (inventory, before) {
            (Some(inventory), _) => (Arc::new(inventory), None),
            (None, Some(before)) => (before.inventory.clone(), before.stored),
            (None, None) => {
                let message = "it answered `unchanged` to a first request";
                return Err(ErrorCode::CatalogInvalid.error(message));
            }
        };
        let stored = stored.filter(|_| retention == Retention::Cache);
        let is_same = |before: &&Self| stored.is_some() && before.revision == revision;
        let saved =
            before.filter(is_same).and_then(|before| before.saved).filter(|_| fresh_for.is_zero());
        Ok(Self {
            inventory,
            revision,
            checked,
            age_then: age,
            fresh_for,
            retention,
            stored,
            saved,
        })
    }

    pub(super) fn is_fresh(&self, refreshed: SystemTime) -> bool {
        self.retention != Retention::Never
            && self.checked >= refreshed
            && self.checked.elapsed().is_ok_and(|elapsed| elapsed < self.fresh_for)
    }

    /// A clock that went backwards makes it too old, never young.
    pub(super) fn age(&self) -> Duration {
        let unknown = Duration::from_secs(u32::MAX.into());
        self.checked.elapsed().unwrap_or(unknown).saturating_add(self.age_then)
    }
}

fn part(source: Digest, name: &str) -> Digest {
    Digest::of_parts([FORMAT, name, &source.to_hex()])
}

pub(super) async fn load(cache: &dyn Cache, source: Digest) -> Option<Known> {
    let (_, head) = cache::get_record(cache, part(source, "head")).await?;
    let Head { revision, checked, age_then, fresh_for, inventory } =
        serde_json::from_slice(&head).ok()?;
    let (digest, json) = cache::get_record(cache, part(source, "inventory")).await?;
    // Two processes that save at once can leave one's head beside the other's inventory.
    let stored = Some(Some(digest).filter(|digest| *digest == inventory)?);
    let inventory = blocking(move || Ok(serde_json::from_slice(&json).ok())).await.ok()??;
    let retention = Retention::Cache;
    Some(Known {
        inventory,
        revision,
        checked,
        age_then,
        fresh_for,
        retention,
        stored,
        saved: None,
    })
}

pub(super) async fn save(cache: &dyn Cache, source: Digest, known: &mut Known) -> Result<()> {
    let lag = known.saved.and_then(|saved| known.checked.duration_since(saved).ok());
    if lag.is_some_and(|lag| lag < MAX_LAG) {
        return Ok(());
    }
    let inventory = match known.stored {
        Some(digest) => digest,
        None => {
            let inventory = known.inventory.clone();
            let json = blocking(move || to_json(&inventory)).await?;
            *known.stored.insert(cache::put_record(cache, part(source, "inventory"), json).await?)
        }
    };
    let Known { checked, age_then, fresh_for, .. } = *known;
    let head = Head { revision: known.revision.clone(), checked, age_then, fresh_for, inventory };
    cache::put_record(cache, part(source, "head"), to_json(&head)?).await?;
    known.saved = fresh_for.is_zero().then_some(checked);
    Ok(())
}

pub(super) async fn forget(cache: &dyn Cache, source: Digest) -> Result<()> {
    cache::put_record(cache, part(source, "head"), Vec::new()).await?;
    cache::put_record(cache, part(source, "inventory"), Vec::new()).await.map(drop)
}

fn to_json(value: &impl Serialize) -> Result<Vec<u8>> {
    serde_json::to_vec(value).map_err(|error| ErrorCode::Io.error(error))
}
