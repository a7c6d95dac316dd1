//! The source that needs no config: a folder, followed by the hosted library.

use std::hash::{BuildHasher, RandomState};
use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use async_trait::async_trait;
use futures_util::future::join;

use super::backend;
use crate::catalog::{Inventory, Release};
use crate::error::{ErrorCode, Result};
use crate::library::{Directory, Library};
use crate::session::Backoff;
use crate::skill::{Digest, Limits};
use crate::source::{Artifact, Folder, Listing, Query, Source};

const URL_VARIABLE: &str = "SKILLBELT_LIBRARY_URL";

/// Marks the locations of the library's releases. A folder source never looks in one of this name.
const HOSTED: &str = ".skillbelt/";

pub(super) struct DefaultSource {
    folder: Folder,
    pub library: Library,
    /// Whether the operator chose the library, and so may have misspelt it.
    is_chosen: bool,
    /// A folder's revisions mean something only to the `Folder` that gave them.
    instance: u64,
    backoff: Backoff,
}

impl DefaultSource {
    pub(super) fn from_environment(base: &Path) -> Result<Arc<dyn Source>> {
        let folder = match backend::variable("SKILLBELT_SKILLS_DIR") {
            Some(folder) => Folder::new(base.join(folder)),
            None => Folder::new(base.join("skills")).optional(),
        };
        let chosen = backend::variable(URL_VARIABLE);
        let library = match &chosen {
            Some(spec) => backend::library(spec.trim(), base).and_then(|library| {
                let expected = "expected `library:DIR`, or a Redis, S3, Postgres or MongoDB URL";
                library.ok_or_else(|| ErrorCode::ConfigurationInvalid.error(expected))
            }),
            None => Ok(Library::new(Directory::new(base.join(".skillbelt/library")))),
        };
        let library = library.map_err(|error| error.at(URL_VARIABLE))?;
        let (is_chosen, instance) = (chosen.is_some(), RandomState::new().hash_one(()));
        Ok(Arc::new(Self { folder, library, is_chosen, instance, backoff: Backoff::default() }))
    }

    /// Both parts' own revisions, out of one of ours.
    fn known<'a>(&self, revision: Option<&'a str>) -> Option<(&'a str, &'a str)> {
        revision?.strip_prefix(&format!("{} ", self.instance))?.split_once(' ')
    }

    /// Both parts' listings. A library that hangs holds the folder up only once.
    async fn list_both(
        &self,
        known: Option<(&str, &str)>,
        query: Query<'_>,
    ) -> (Result<Listing>, Result<Listing>) {
        let (folder, hosted) = known.unzip();
        let (library, hosted) = (self.library.clone(), hosted.map(str::to_owned));
        let Query { refresh, limits, .. } = query;
        let request = async move {
            library.list(Query { known: hosted.as_deref(), scope: None, refresh, limits }).await
        };
        let library = async {
            if refresh { self.backoff.wait(request).await } else { self.backoff.ask(request).await }
        };
        join(self.folder.list(Query { known: folder, ..query }), library).await
    }
}

#[async_trait]
impl Source for DefaultSource {
    fn location(&self) -> String {
        format!("{}, then {}", self.folder.location(), self.library.location())
    }

    fn kind(&self) -> &'static str {
        "default"
    }

    fn identity(&self) -> Digest {
        let folder = std::path::absolute(self.folder.location()).unwrap_or_default();
        Digest::of_parts([folder.display().to_string(), self.library.identity().to_hex()])
    }

    fn is_local(&self) -> bool {
        self.library.is_local()
    }

    fn has_scopes(&self) -> bool {
        false
    }

    async fn list(&self, query: Query<'_>) -> Result<Listing> {
        let mut known = self.known(query.known);
        let (folder, mut library) = loop {
            match self.list_both(known, query).await {
                (Err(error), _) => return Err(error),
                (Ok(folder), Err(error)) => {
                    let folder = match folder.inventory {
                        Some(_) => folder,
                        None => self.folder.list(Query { known: None, ..query }).await?,
                    };
                    return Ok(Listing { failure: Some(error), ..folder });
                }
                // One has changed, so the other's skills are needed again too.
                (Ok(folder), Ok(library))
                    if known.is_some()
                        && folder.inventory.is_some() != library.inventory.is_some() =>
                {
                    known = None;
                }
                (Ok(folder), Ok(library)) => break (folder, library),
            }
        };
        let revision = format!("{} {} {}", self.instance, folder.revision, library.revision);
        let mut hosted = library.inventory.take();
        if let Some(hosted) = hosted.as_mut().filter(|_| !self.is_chosen) {
            hosted.warnings.clear();
        }
        let inventory = folder.inventory.zip(hosted).map(concatenate);
        Ok(Listing { inventory, revision, ..library })
    }

    async fn fetch(&self, release: &Release, limits: &Limits) -> Result<Artifact> {
        match release.location.strip_prefix(HOSTED) {
            Some(name) => self.library.fetch(&Release::new(name, release.digest), limits).await,
            None => self.folder.fetch(release, limits).await,
        }
    }

    async fn fingerprint(&self, release: &Release, limits: &Limits) -> Option<Digest> {
        self.folder.fingerprint(release, limits).await
    }

    async fn quiet_since(&self) -> Option<Instant> {
        self.folder.quiet_since().await
    }
}

fn concatenate((mut folder, library): (Inventory, Inventory)) -> Inventory {
    for mut entry in library.entries {
        for release in entry.history.iter_mut().chain([&mut entry.release]) {
            release.location.insert_str(0, HOSTED);
        }
        folder.entries.push(entry);
    }
    folder.warnings.extend(library.warnings);
    folder
}
