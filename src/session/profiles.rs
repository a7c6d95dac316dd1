//! Getting skills' search profiles, in whichever way their source has them.

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::Arc;

use bytes::Bytes;
use futures_util::{StreamExt, stream};

use super::{CONCURRENCY, Session, SessionBuilder};
use crate::cache::{get_record, put_record};
use crate::catalog::{Entry, Profiles, Release};
use crate::error::{Error, ErrorCode, Result};
use crate::search::{Pack, Profile};
use crate::skill::Digest;
use crate::source::Folder;
use crate::sync::{blocking, on_all_cores};

const PACKS_AT_ONCE: usize = 4;

/// What came of asking for some entries' profiles.
#[derive(Default)]
pub(crate) struct Gathered {
    /// By [`Entry::id`].
    pub profiles: HashMap<String, Profile>,
    /// Why a profile that its source has is missing, if one is.
    pub failure: Option<Error>,
}

impl Session {
    pub(crate) async fn profiles(&self, entries: &[Arc<Entry>]) -> Result<Gathered> {
        let (mut gathered, mut to_open) = (Gathered::default(), Vec::new());
        for (source, kept) in &self.catalog().profiles {
            let mut own: Vec<_> =
                entries.iter().filter(|e| e.source() == &**source).cloned().collect();
            match kept {
                Profiles::Nowhere => {}
                Profiles::InArtifacts => to_open.extend(own),
                // The folder may have changed since its skills were pinned.
                Profiles::InFolder(_) if self.0.opened.lock.is_some() => to_open.extend(own),
                Profiles::InFolder(root) => gathered.profiles.extend(self.read(root, own).await?),
                Profiles::InPacks(packs) => {
                    if let Err(error) = self.unpack(source, packs, &own, &mut gathered).await {
                        gathered.failure = Some(error.at(format_args!("source `{source}`")));
                    } else if self.0.opened.lock.is_some() {
                        // A pinned release may be older than any that the packs hold.
                        own.retain(|entry| !gathered.profiles.contains_key(entry.id()));
                        to_open.extend(own);
                    }
                }
            }
        }

        let opened = stream::iter(0..to_open.len()).map(|at| self.open(to_open[at].clone()));
        let mut opened = opened.buffered(CONCURRENCY).enumerate();
        while let Some((at, outcome)) = opened.next().await {
            let id = to_open[at].id();
            match outcome.map_err(|error| error.at(format_args!("skill `{id}`"))) {
                Ok(profile) => _ = gathered.profiles.insert(id.to_owned(), profile),
                // Each further skill would cost another timeout.
                Err(error) if error.is_outage() => {
                    gathered.failure = Some(error);
                    break;
                }
                // It can't be loaded at all, and says so when it is.
                Err(_) => {}
            }
        }
        Ok(gathered)
    }

    async fn read(&self, root: &Path, entries: Vec<Arc<Entry>>) -> Result<Vec<(String, Profile)>> {
        let (folder, limits) = (Folder::new(root), self.0.client.0.loader.limits);
        let read = move |entry: &Arc<Entry>| {
            let files = folder.case_files(&entry.release, &limits);
            let body = entry.body.as_deref().unwrap_or_default();
            (entry.id().to_owned(), Profile::new(&entry.name, &entry.keywords, body, &files))
        };
        blocking(move || Ok(on_all_cores(&entries, read))).await
    }

    async fn open(&self, entry: Arc<Entry>) -> Result<Profile> {
        let loaded = self.0.client.load(entry.source(), &entry.release).await?;
        blocking(move || Ok(Profile::of(&entry.name, &loaded.bundle))).await
    }

    /// Gathers those of `entries` that `packs` hold. A source may have replaced a pack since this
    /// session opened, and then the packs that it has now serve instead.
    async fn unpack(
        &self,
        source: &str,
        packs: &[Release],
        entries: &[Arc<Entry>],
        gathered: &mut Gathered,
    ) -> Result<()> {
        let wanted: HashSet<_> = entries.iter().filter_map(|entry| entry.release.digest).collect();
        if wanted.is_empty() {
            return Ok(());
        }
        let found = match self.packed(source, packs, &wanted).await {
            Err(error) if !error.is_outage() => {
                let now = SessionBuilder::like(self.0.client.clone(), &self.0.opened);
                let now = now.refresh().await?;
                let kept = now.catalog().profiles.iter().find(|(name, _)| **name == *source);
                match kept.map(|(_, kept)| kept) {
                    Some(Profiles::InPacks(newer)) if newer != packs => {
                        self.packed(source, newer, &wanted).await?
                    }
                    _ => return Err(error),
                }
            }
            outcome => outcome?,
        };
        for entry in entries {
            if let Some(profile) = entry.release.digest.and_then(|digest| found.get(&digest)) {
                gathered.profiles.insert(entry.id().to_owned(), Profile::clone(profile));
            }
        }
        Ok(())
    }

    async fn packed(
        &self,
        source: &str,
        packs: &[Release],
        wanted: &HashSet<Digest>,
    ) -> Result<HashMap<Digest, Arc<Profile>>> {
        let read = stream::iter(0..packs.len()).map(|at| self.pack(source, &packs[at]));
        let (mut read, mut found) = (read.buffered(PACKS_AT_ONCE), HashMap::new());
        while let Some(pack) = read.next().await {
            found.extend(pack?.0.into_iter().filter(|(digest, _)| wanted.contains(digest)));
        }
        Ok(found)
    }

    async fn pack(&self, source: &str, release: &Release) -> Result<Pack> {
        let (feed, loader) = (self.0.client.feed(source)?, &self.0.client.0.loader);
        let unnamed = || ErrorCode::CatalogInvalid.error("a search pack has no digest");
        let digest = release.digest.ok_or_else(unnamed)?;
        let key = Digest::of_parts(["search pack", &digest.to_hex()]);
        let open = |bytes: Bytes| blocking(move || Pack::open(&bytes, digest));

        let cache = loader.cache_for(feed);
        if let Some(cache) = cache
            && let Some((_, bytes)) = get_record(cache, key).await
            && let Ok(pack) = open(bytes).await
        {
            return Ok(pack);
        }
        let bytes = feed.source.fetch(release, &loader.limits).await?.bytes;
        let pack = open(bytes.clone()).await?;
        if let Some(cache) = cache
            && let Err(error) = put_record(cache, key, bytes.into()).await
        {
            tracing::warn!(code = "cache_unavailable", "a search pack was not cached: {error}");
        }
        Ok(pack)
    }
}
