//! SHA-256 digests, written `sha256:<64 hex digits>`.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use sha2::{Digest as _, Sha256};

use crate::error::{Error, ErrorCode};

/// The SHA-256 of an artifact's bytes: a release's identity, and its key in every cache.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Digest([u8; 32]);

impl Digest {
    /// Hashes `bytes`.
    pub fn of(bytes: impl AsRef<[u8]>) -> Self {
        Self(Sha256::digest(bytes).into())
    }

    /// Hashes a sequence so that moving a boundary between parts changes the result.
    pub(crate) fn of_parts(parts: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Self {
        let mut hasher = Sha256::new();
        for part in parts {
            hasher.update((part.as_ref().len() as u64).to_le_bytes());
            hasher.update(part);
        }
        Self(hasher.finalize().into())
    }

    /// The 64 hex digits, without `sha256:`.
    pub fn to_hex(self) -> String {
        let digit = |nibble: u8| b"0123456789abcdef"[usize::from(nibble)];
        let digits = self.0.map(|byte| [digit(byte >> 4), digit(byte & 15)]);
        String::from_utf8(digits.concat()).unwrap_or_default()
    }
}

/// Accepts either letter case, with or without `sha256:`.
impl FromStr for Digest {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let invalid = || {
            let message = format!("`{text:.80}` is not `sha256:` followed by 64 hex digits");
            ErrorCode::ConfigurationInvalid.error(message)
        };
        let hex = match text.split_once([':', '-']) {
            Some((algorithm, hex)) if algorithm.eq_ignore_ascii_case("sha256") => hex,
            _ => text,
        };
        if hex.len() != 64 {
            return Err(invalid());
        }
        let mut bytes = [0; 32];
        for (at, digit) in hex.chars().enumerate() {
            bytes[at / 2] = bytes[at / 2] << 4 | digit.to_digit(16).ok_or_else(invalid)? as u8;
        }
        Ok(Self(bytes))
    }
}

impl TryFrom<String> for Digest {
    type Error = Error;

    fn try_from(text: String) -> Result<Self, Error> {
        text.parse()
    }
}

impl From<Digest> for String {
    fn from(digest: Digest) -> Self {
        ["sha256:", &digest.to_hex()].concat()
    }
}

impl From<Digest> for [u8; 32] {
    fn from(digest: Digest) -> Self {
        digest.0
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "sha256:{}", self.to_hex())
    }
}

impl fmt::Debug for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
