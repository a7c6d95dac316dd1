//! The index, which is a library's whole state, and its stored form: gzipped JSON, format 1.
//! Nothing here does I/O.

use std::collections::BTreeMap;
use std::io::{Read, Write};
use std::time::{Duration, SystemTime};

use bytes::Bytes;
use flate2::Compression;
use flate2::bufread::GzDecoder;
use flate2::write::GzEncoder;
use serde::{Deserialize, Serialize};

use super::BlobId;
use crate::catalog::version;
use crate::error::{Error, ErrorCode, Result};
use crate::skill::{Digest, Limits, SkillName, too_large};
use crate::suggest;

const FORMAT: u32 = 1;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Index {
    /// How many collections there have been.
    pub generation: u64,
    /// Each skill's revisions, oldest first.
    pub skills: BTreeMap<SkillName, Vec<Row>>,
    /// The blobs that hold search profiles. A release that doesn't know them drops them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub packs: Vec<PackId>,
    /// How many packs writes have replaced since the last collection.
    #[serde(default)]
    pub replaced_packs: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct PackId {
    pub digest: Digest,
    pub generation: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Row {
    pub digest: Digest,
    pub generation: u64,
    /// The digest of the files, which doesn't depend on how they were compressed.
    pub content: Digest,
    pub size: u64,
    pub description: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub version: Option<String>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub hidden: bool,
    pub published: Millis,
    /// When catalogs stopped naming it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub withdrawn: Option<Millis>,
    /// Which of the index's packs has its search profile.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pack: Option<usize>,
}

/// Milliseconds since 1970.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Millis(u64);

#[derive(Serialize, Deserialize)]
struct Stored<T> {
    format: u32,
    library: T,
}

impl Index {
    pub(super) fn decode(bytes: &[u8], limits: &Limits) -> Result<Self> {
        let mut json = Vec::new();
        let mut reader = GzDecoder::new(bytes).take(limits.catalog_bytes.saturating_add(1));
        if reader.read_to_end(&mut json).map_err(damaged)? as u64 > limits.catalog_bytes {
            return Err(too_large("the library's index", limits.catalog_bytes));
        }
        #[derive(Deserialize)]
        struct Header {
            format: u32,
        }
        match serde_json::from_slice(&json).map_err(damaged)? {
            Header { format: FORMAT } => {
                Ok(serde_json::from_slice::<Stored<Self>>(&json).map_err(damaged)?.library)
            }
            Header { format } => Err(ErrorCode::UnsupportedSchema.error(format_args!(
                "the library is in format {format}, and this release reads {FORMAT}; upgrade skillbelt"
            ))),
        }
    }

    /// Refuses an index that readers would refuse.
    pub(super) fn encode(&self) -> Result<Bytes> {
        let json =
            serde_json::to_vec(&Stored { format: FORMAT, library: self }).map_err(damaged)?;
        let limit = Limits::default().catalog_bytes;
        if json.len() as u64 > limit {
            let error = too_large("the library's index", limit);
            return Err(error.code().error(format_args!("{error}; a collection shortens it")));
        }
        let mut encoder = GzEncoder::new(Vec::new(), Compression::new(2));
        Ok(encoder.write_all(&json).and_then(|()| encoder.finish()).map_err(damaged)?.into())
    }

    /// Every blob that it names.
    pub(super) fn blobs(&self) -> impl Iterator<Item = BlobId> {
        self.skills.values().flatten().map(Row::blob).chain(self.packs.iter().map(PackId::blob))
    }

    /// A skill's revisions, whether or not any is still on offer.
    pub(super) fn find(&self, name: &str) -> Result<(&SkillName, &[Row])> {
        let found = SkillName::normalise(name).and_then(|name| self.skills.get_key_value(&name));
        found.map(|(name, rows)| (name, rows.as_slice())).ok_or_else(|| {
            let hint = suggest::hint(name, self.skills.keys().map(SkillName::as_str));
            let message = format!("the library has no skill `{name:.200}`{hint}");
            ErrorCode::SkillNotFound.error(message)
        })
    }
}

impl PackId {
    pub(super) fn blob(&self) -> BlobId {
        BlobId { digest: self.digest, generation: self.generation }
    }
}

impl Row {
    pub(super) fn blob(&self) -> BlobId {
        BlobId { digest: self.digest, generation: self.generation }
    }

    pub(super) fn is_offered(&self) -> bool {
        self.withdrawn.is_none()
    }

    pub(super) fn is_prerelease(&self) -> bool {
        version::is_prerelease(self.version.as_deref())
    }

    /// Takes it off offer, and returns a copy.
    pub(super) fn withdraw(&mut self, time: Millis) -> Self {
        self.withdrawn = Some(time);
        self.clone()
    }

    /// `1.2` and `1.2.0` are one version.
    pub(super) fn has_version(&self, other: &str) -> bool {
        self.version.as_deref().is_some_and(|own| {
            own == other || version::parse(own).is_some_and(|v| Some(v) == version::parse(other))
        })
    }
}

impl Millis {
    pub(super) fn now() -> Self {
        Self(SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as u64)
    }

    pub(super) fn next(self) -> Self {
        Self(self.0.saturating_add(1))
    }
}

impl From<Millis> for SystemTime {
    fn from(time: Millis) -> Self {
        // The last second of the year 9999, which is as far as dates can be shown.
        Self::UNIX_EPOCH + Duration::from_millis(time.0.min(253_402_300_799_000))
    }
}

fn damaged(why: impl std::fmt::Display) -> Error {
    ErrorCode::CatalogInvalid.error(format_args!("the library's index is damaged: {why}"))
}
