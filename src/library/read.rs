//! Reading a library: as a source for sessions, and revision by revision for people.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::SystemTime;

use async_trait::async_trait;
use bytes::Bytes;
use serde::{Serialize, Serializer};

use super::index::{Index, Row};
use super::{BlobId, Draft, IndexRead, Library, history};
use crate::catalog::{Entry, Profiles, Release};
use crate::error::{Diagnostic, ErrorCode, Result};
use crate::skill::{Bundle, Digest, Limits, SkillName, too_large};
use crate::source::{Artifact, Listing, Query, Retention, Source, Withdrawn};
use crate::sync::{blocking, lock};

/// The revision of a library that has never been written to.
const EMPTY: &str = "empty";

/// An index and its tag, which is `None` before the first write.
#[derive(Clone, Debug, Default)]
pub(super) struct Seen {
    pub tag: Option<Arc<str>>,
    pub index: Arc<Index>,
}

/// A skill as one write left it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Revision {
    /// The skill's name.
    pub name: SkillName,
    /// Its description at the time.
    pub description: String,
    /// Its `metadata.version`, if it has one.
    pub version: Option<String>,
    /// The digest of its artifact, by which it is read and rolled back to.
    pub digest: Digest,
    /// The artifact's size in bytes.
    pub size: u64,
    /// Whether it has `disable-model-invocation`.
    pub hidden: bool,
    /// When it was written, by the writer's clock. It is serialised as RFC 3339.
    #[serde(serialize_with = "rfc3339")]
    pub published: SystemTime,
    /// Whether new sessions can select it.
    pub status: Status,
}

/// Whether new sessions can select a [`Revision`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Status {
    /// The skill's name alone selects it.
    Current,
    /// A version range can select it. It is an earlier version, or a prerelease.
    Available,
    /// It was replaced or removed. Sessions that already name it can still fetch it.
    Withdrawn,
}

impl Revision {
    pub(super) fn new(name: &SkillName, row: &Row, status: Status) -> Self {
        let Row { description, version, digest, size, hidden, published, .. } = row.clone();
        let (name, published) = (name.clone(), published.into());
        Self { name, description, version, digest, size, hidden, published, status }
    }
}

fn rfc3339<S: Serializer>(time: &SystemTime, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(&humantime::format_rfc3339_millis(*time))
}

impl Library {
    /// The current revision of each skill, in name order.
    pub async fn skills(&self) -> Result<Vec<Revision>> {
        self.latest(history::current, Status::Current).await
    }

    /// Each removed skill that a rollback can still bring back, as it was when it was removed.
    pub async fn removed(&self) -> Result<Vec<Revision>> {
        self.latest(history::last_current, Status::Withdrawn).await
    }

    /// A skill's revisions, newest first. A removed skill keeps them until it is collected.
    pub async fn history(&self, name: &str) -> Result<Vec<Revision>> {
        let seen = self.load().await?;
        let (name, rows) = seen.index.find(name)?;
        Ok(history::describe(name, rows).collect())
    }

    /// The verified files of a skill's current revision, or of the one with `digest`.
    pub async fn read(&self, name: &str, digest: Option<Digest>) -> Result<Draft> {
        let seen = self.load().await?;
        let (name, rows) = seen.index.find(name)?;
        let row = match digest {
            Some(digest) => history::revision(name, rows, digest)?,
            None => history::live(name, rows)?,
        };
        let (name, digest, limits) = (name.clone(), row.digest, Limits::default());
        let artifact = self.artifact(name.as_str(), digest, &limits).await?;
        let bundle = blocking(move || Bundle::open(artifact, Some(digest), &limits)).await?;
        Ok(Draft { name, stated: bundle.manifest.name, base: digest, files: bundle.files })
    }

    async fn latest(
        &self,
        pick: fn(&[Row]) -> Option<&Row>,
        status: Status,
    ) -> Result<Vec<Revision>> {
        let seen = self.load().await?;
        let skills = seen.index.skills.iter();
        let picked = skills.filter_map(|(name, rows)| Some((name, pick(rows)?)));
        Ok(picked.map(|(name, row)| Revision::new(name, row, status)).collect())
    }

    /// The index as the store has it now.
    pub(super) async fn load(&self) -> Result<Seen> {
        self.load_within(Limits::default()).await
    }

    async fn load_within(&self, limits: Limits) -> Result<Seen> {
        let seen = lock(&self.seen).clone();
        Ok(self.load_unless(seen.tag.as_deref(), limits).await?.unwrap_or(seen))
    }

    /// Gives `None` if the index still has the tag `known`.
    async fn load_unless(&self, known: Option<&str>, limits: Limits) -> Result<Option<Seen>> {
        let seen = match self.ask(self.store.read_index(known)).await? {
            IndexRead::Unchanged => return Ok(None),
            IndexRead::Missing => Seen::default(),
            IndexRead::Found { tag, bytes } => {
                let index = blocking(move || Index::decode(&bytes, &limits)).await;
                let index = index.map_err(|error| error.at(self.store.location()))?;
                Seen { tag: Some(tag.into()), index: Arc::new(index) }
            }
        };
        *lock(&self.seen) = seen.clone();
        Ok(Some(seen))
    }

    /// A store can't tell a library that awaits its first write from a misspelt address.
    fn unwritten(&self) -> Diagnostic {
        let place = self.store.location();
        let message =
            format!("there is no library at {place}; check it, or push a skill to create one");
        Diagnostic::warning("library_missing", message)
    }

    /// Any revision that hasn't been collected. The index in hand usually knows where it is.
    async fn artifact(&self, name: &str, digest: Digest, limits: &Limits) -> Result<Bytes> {
        let get = async |seen: Seen| {
            let found = seen.index.find(name);
            match found.and_then(|(name, rows)| history::revision(name, rows, digest)) {
                Ok(row) if row.size > limits.artifact_bytes => {
                    Err(too_large(format_args!("`{name}`"), limits.artifact_bytes))
                }
                Ok(row) => self.ask(self.store.get_blob(row.blob())).await,
                Err(_) => Ok(None),
            }
        };
        let in_hand = lock(&self.seen).clone();
        if let Some(artifact) = get(in_hand).await? {
            return Ok(artifact);
        }
        get(self.load_within(*limits).await?).await?.ok_or_else(|| {
            let message = format!("the library no longer holds revision {digest} of `{name:.200}`");
            ErrorCode::VersionUnavailable.error(message).at(self.store.location())
        })
    }
}

#[async_trait]
impl Source for Library {
    fn location(&self) -> String {
        self.store.location()
    }

    fn kind(&self) -> &'static str {
        self.store.kind()
    }

    fn identity(&self) -> Digest {
        self.store.identity()
    }

    fn is_local(&self) -> bool {
        self.store.is_local()
    }

    fn has_scopes(&self) -> bool {
        false
    }

    async fn list(&self, query: Query<'_>) -> Result<Listing> {
        let seen = match query.known.filter(|known| *known != EMPTY) {
            Some(known) => self.load_unless(Some(known), query.limits).await?,
            None => Some(self.load_within(query.limits).await?),
        };
        let had_index = query.known.is_some_and(|known| known != EMPTY);
        if had_index && seen.as_ref().is_some_and(|seen| seen.tag.is_none()) {
            // No write deletes an index, so this is a lost volume or a flushed server.
            let message = "the library is gone; restore it, or push a skill to start a new one";
            return Err(ErrorCode::OriginUnavailable.error(message).at(self.store.location()));
        }
        let revision = seen.as_ref().map_or(query.known, |seen| seen.tag.as_deref());
        let revision = revision.unwrap_or(EMPTY).to_owned();
        let listing = match seen.filter(|_| query.known != Some(&revision)) {
            Some(seen) => {
                let warnings = seen.tag.is_none().then(|| self.unwritten()).into_iter().collect();
                blocking(move || {
                    let skills = &seen.index.skills;
                    let entries = skills.iter().filter_map(entry).collect();
                    let withdrawn = skills.iter().flat_map(withdrawn).collect();
                    let packs = seen.index.packs.iter();
                    let packs =
                        packs.map(|id| Release::new(id.blob().to_string(), Some(id.digest)));
                    let listing =
                        Listing { withdrawn, ..Listing::new(revision, entries, warnings) };
                    Ok(listing.with_profiles(Profiles::in_packs(packs.collect())))
                })
                .await?
            }
            None => Listing::unchanged(revision),
        };
        // Never fresh, so that a write shows at once. It is kept for outages and for new processes.
        Ok(Listing { retention: Retention::Cache, ..listing })
    }

    async fn fetch(&self, release: &Release, limits: &Limits) -> Result<Artifact> {
        // A skill's location is its name, and a search pack's is its blob's id.
        if let Ok(id) = release.location.parse::<BlobId>() {
            let gone = || ErrorCode::VersionUnavailable.error("a search pack is missing");
            return self.ask(self.store.get_blob(id)).await?.map(Artifact::new).ok_or_else(gone);
        }
        let unnamed = || ErrorCode::VersionUnavailable.error("a library's releases have digests");
        let digest = release.digest.ok_or_else(unnamed)?;
        self.artifact(&release.location, digest, limits).await.map(Artifact::new)
    }
}

fn entry((name, rows): (&SkillName, &Vec<Row>)) -> Option<Entry> {
    let release = |row: &Row| Release {
        version: row.version.clone(),
        ..Release::new(name.as_str(), Some(row.digest))
    };
    let current = history::current(rows)?;
    let others = history::offered(rows).filter(|row| row.digest != current.digest);
    Some(Entry {
        hidden: current.hidden,
        history: others.map(release).collect(),
        ..Entry::new(name.clone(), &current.description, release(current))
    })
}

/// Each version that is no longer on offer, and the name itself if none is.
fn withdrawn((name, rows): (&SkillName, &Vec<Row>)) -> Vec<Withdrawn> {
    let mut seen: HashSet<_> = history::offered(rows).map(|row| &row.version).collect();
    let whole = seen.is_empty().then_some(None);
    let gone = rows.iter().filter(|row| row.version.is_some() && seen.insert(&row.version));
    let versions = whole.into_iter().chain(gone.map(|row| row.version.clone()));
    versions.map(|version| Withdrawn::new(name.clone(), version)).collect()
}
