//! The source that needs no config: a folder, followed by the hosted library.

use std::hash::{BuildHasher, RandomState};
use std::path::Path;
use std::sync::Arc;

use async_trait::async_trait;
use futures_util::future::try_join;

use super::backend;
use crate::catalog::{Inventory, Release};
use crate::error::{ErrorCode, Result};
use crate::library::{Directory, Library};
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
}

impl DefaultSource {
    pub(super) fn from_environment() -> Result<Arc<dyn Source>> {
        let folder = match backend::variable("SKILLBELT_SKILLS_DIR") {
            Some(folder) => Folder::new(folder),
            None => Folder::new("skills").optional(),
        };
        let chosen = backend::variable(URL_VARIABLE);
        let library = match &chosen {
            Some(spec) => backend::library(spec.trim(), Path::new("")).and_then(|library| {
                let expected = "expected `library:DIR`, or a Redis, S3, Postgres or MongoDB URL";
                library.ok_or_else(|| ErrorCode::ConfigurationInvalid.error(expected))
            }),
            None => Ok(Library::new(Directory::new(".skillbelt/library"))),
        };
        let library = library.map_err(|error| error.at(URL_VARIABLE))?;
        let (is_chosen, instance) = (chosen.is_some(), RandomState::new().hash_one(()));
        Ok(Arc::new(Self { folder, library, is_chosen, instance }))
    }

    /// Both parts' own revisions, out of one of ours.
    fn known<'a>(&self, revision: Option<&'a str>) -> Option<(&'a str, &'a str)> {
        revision?.strip_prefix(&format!("{} ", self.instance))?.split_once(' ')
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

    async fn list(&self, query: Query<'_>) -> Result<Listing> {
        let list = |known: Option<_>| {
            let (folder, library) = known.unzip();
            try_join(
                self.folder.list(Query { known: folder, ..query }),
                self.library.list(Query { known: library, ..query }),
            )
        };
        let (mut folder, mut library) = list(self.known(query.known)).await?;
        if folder.inventory.is_some() != library.inventory.is_some() {
            (folder, library) = list(None).await?;
        }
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
