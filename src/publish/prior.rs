//! Reading a site that was published before, from its folder.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use bytes::Bytes;
use url::Url;

use super::pack::Packed;
use crate::catalog::{Entry, Inventory, Release, index, parse_version};
use crate::error::{Diagnostic, Error, ErrorCode, Result};
use crate::skill::{Digest, Limits, ResourcePath};
use crate::source::Artifact;
use crate::staging;

/// Stands in for wherever a site is deployed, so that its URLs resolve.
const HOST: &str = "https://site.invalid/";

pub(super) struct Prior {
    /// With links resolved, so that two names for one folder are equal.
    pub root: PathBuf,
    /// The digest of its index.
    pub index: Digest,
    pub inventory: Inventory,
}

impl Prior {
    /// Keeps other builds out of the site in `root`.
    pub(super) fn take_turn(root: &Path) -> Result<File> {
        let folder = root.join(index::FOLDER);
        staging::take_turn(&folder).map_err(|error| Error::io(&folder, error))
    }

    pub(super) fn index_file(root: &Path) -> PathBuf {
        root.join(index::FOLDER).join("index.json")
    }

    pub(super) fn read(root: &Path) -> Result<Self> {
        let file = Self::index_file(root);
        let bytes = fs::read(&file).map_err(|error| Error::io(&file, error))?;
        let url = Url::parse(&format!("{HOST}{}/index.json", index::FOLDER));
        let url = url.map_err(|error| ErrorCode::CatalogInvalid.error(error))?;
        let inventory = index::parse(&bytes, &url, false).map_err(|e| e.at(file.display()))?;
        let root = root.canonicalize().map_err(|error| Error::io(root, error))?;
        Ok(Self { root, index: Digest::of(bytes), inventory })
    }

    /// The error for an entry of its index that had to be skipped.
    pub(super) fn damaged(&self, skipped: &Diagnostic) -> Error {
        let message = skipped.to_string().replace(HOST, "");
        ErrorCode::CatalogInvalid.error(message).at(self.root.display())
    }

    /// In the full form that [`Packed`] has.
    pub(super) fn version(release: &Release) -> Option<String> {
        release.version.as_deref().and_then(parse_version).map(|version| version.to_string())
    }

    /// An earlier release, for a history.
    pub(super) fn packed(&self, release: &Release) -> Result<Packed> {
        let path =
            Url::parse(&release.location).map(|url| url.path().to_owned()).unwrap_or_default();
        let path = percent_encoding::percent_decode_str(&path).decode_utf8_lossy();
        let file = self.root.join(ResourcePath::parse(path.trim_start_matches('/'))?.as_str());
        let bytes = Bytes::from(fs::read(&file).map_err(|error| Error::io(&file, error))?);
        let digest = Digest::of(&bytes);
        if release.digest != Some(digest) {
            let error =
                ErrorCode::DigestMismatch.error("these aren't the bytes that its index names");
            return Err(error.at(file.display()));
        }
        Ok(Packed::published(bytes, digest, Self::version(release)))
    }

    /// An earlier release with all that the index says of a current one.
    pub(super) fn described(&self, entry: &Entry, release: &Release) -> Result<Packed> {
        let artifact = Artifact::new(self.packed(release)?.bytes);
        Packed::new(artifact, entry, release, &Limits::default())
    }
}
