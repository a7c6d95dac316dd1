//! Many skills' profiles in one file, as a library or an origin keeps them: gzipped JSON, format 1.

use std::collections::BTreeMap;
use std::io::{Read, Write};
use std::sync::Arc;

use bytes::Bytes;
use flate2::Compression;
use flate2::bufread::GzDecoder;
use flate2::write::GzEncoder;
use serde::{Deserialize, Serialize};

use super::Profile;
use crate::error::{Error, ErrorCode, Result};
use crate::skill::{Digest, too_large};

const FORMAT: u32 = 1;

/// Several times what a full pack of the largest profiles takes.
const MAX_JSON_BYTES: u64 = 64 << 20;

/// By the digest of the skill's artifact.
#[derive(Clone, Debug, Default)]
pub(crate) struct Pack(pub BTreeMap<Digest, Arc<Profile>>);

#[derive(Serialize, Deserialize)]
struct Stored<T> {
    format: u32,
    profiles: T,
}

impl Pack {
    /// How many skills a writer aims to put in one: about a megabyte.
    pub(crate) const SKILLS: usize = 512;

    /// The same profiles always give the same bytes.
    pub(crate) fn encode(&self) -> Result<Bytes> {
        let stored = Stored { format: FORMAT, profiles: &self.0 };
        let json = serde_json::to_vec(&stored).map_err(damaged)?;
        let mut encoder = GzEncoder::new(Vec::new(), Compression::new(4));
        Ok(encoder.write_all(&json).and_then(|()| encoder.finish()).map_err(damaged)?.into())
    }

    /// Checks `bytes` against the digest that their catalog gave, and only then opens them.
    pub(crate) fn open(bytes: &[u8], expected: Digest) -> Result<Self> {
        let digest = Digest::of(bytes);
        if digest != expected {
            let message = format!("the catalog names {expected}, but the bytes are {digest}");
            return Err(ErrorCode::DigestMismatch.error(message));
        }
        let mut json = Vec::new();
        let mut reader = GzDecoder::new(bytes).take(MAX_JSON_BYTES + 1);
        if reader.read_to_end(&mut json).map_err(damaged)? as u64 > MAX_JSON_BYTES {
            return Err(too_large("a search pack", MAX_JSON_BYTES));
        }
        match serde_json::from_slice(&json).map_err(damaged)? {
            Stored { format: FORMAT, profiles } => Ok(Self(profiles)),
            Stored { format, .. } => Err(ErrorCode::UnsupportedSchema.error(format_args!(
                "a search pack is in format {format}, and this release reads {FORMAT}"
            ))),
        }
    }
}

fn damaged(why: impl ToString) -> Error {
    let message = format!("a search pack can't be read: {:.200}", why.to_string());
    ErrorCode::CatalogInvalid.error(message)
}
