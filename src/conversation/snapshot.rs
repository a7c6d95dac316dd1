//! A conversation or a lock, written down.
//!
//! A conversation's prompt and tools are stored as they were sent, not planned again: a later
//! release of this crate, or an edited config, mustn't change its prefix. Only bodies are left out,
//! since their digests bring them back. Nothing in it depends on the size of the catalog.

use std::collections::HashSet;
use std::sync::Arc;

use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;

use super::format_1;
use crate::delivery::{Kind, Tool};
use crate::error::{Error, ErrorCode, Result};
use crate::session::{Lock, Pinned};
use crate::skill::Digest;
use crate::tool::ToolSpec;

const FORMAT: u64 = 2;

/// A conversation from [`Toolkit::snapshot`](crate::Toolkit::snapshot), to
/// [`resume`](crate::ToolkitBuilder::resume), or the releases from
/// [`Toolkit::lock`](crate::Toolkit::lock), to start [`locked`](crate::ToolkitBuilder::locked)
/// conversations on. It holds no credentials, skill bodies or messages.
///
/// It is JSON, or part of a value of yours through serde, in any self-describing format.
#[derive(Clone, Debug)]
pub struct Snapshot {
    pub(crate) stored: Arc<Stored>,
    /// Of the lock, so that sessions reopened on the same one share a catalog.
    pub(crate) lock_key: Digest,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Stored {
    #[serde(flatten)]
    pub lock: Option<Arc<Lock>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub conversation: Option<Written>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Written {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub scope: Option<Arc<str>>,
    /// Whether it began under a lock, which its other skills must still come from.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub locked: bool,
    pub prompt: Vec<Piece>,
    pub prompt_digest: Digest,
    pub stable_bytes: usize,
    pub tools: Vec<(Tool, ToolSpec)>,
    pub takes_notes: bool,
    pub has_notes: bool,
    /// How many skills the prompt tells of, if the model may have no others.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub listed: Option<usize>,
    /// The latest last.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub loaded: Vec<Pinned>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub read: Vec<Pinned>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub superseded: Vec<Arc<str>>,
    /// The skills that were told of in each way, with a space between their names.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub appended: Vec<(Kind, String)>,
    /// The same for updates alone.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub updated: Vec<(Kind, String)>,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(untagged)]
pub(crate) enum Piece {
    Text(String),
    /// The instructions of this skill.
    Body(Pinned),
    /// The same with their invisible characters, as format 1's prompts had them.
    Saved {
        saved: Pinned,
    },
    /// No text: this skill's instructions are in the `Text`, since they were filled in.
    Filled {
        filled: Pinned,
    },
}

impl Snapshot {
    pub(crate) fn new(stored: Stored) -> Self {
        let lock_key = Digest::of(serde_json::to_vec(&stored.lock).unwrap_or_default());
        Self { stored: Arc::new(stored), lock_key }
    }

    pub(crate) fn pins(&self) -> Result<Arc<Lock>> {
        self.stored.lock.clone().ok_or_else(|| {
            ErrorCode::ConfigurationInvalid.error(
                "this snapshot is of a conversation, and pins only the skills that it used; make a \
                 lock with `Toolkit::lock` or `skillbelt lock`",
            )
        })
    }

    /// The snapshot as JSON, in a format that every later release reads.
    pub fn to_json(&self) -> String {
        serde_json::to_string(self).unwrap_or_default()
    }

    /// Reads what [`to_json`](Self::to_json) wrote, in this release or an earlier one.
    pub fn from_json(json: &str) -> Result<Self> {
        let json = json.trim_start_matches('\u{feff}');
        Self::from_value(serde_json::from_str(json).map_err(damaged)?)
    }

    fn from_value(value: Value) -> Result<Self> {
        let stored = match value["skillbelt_snapshot"].as_u64() {
            Some(1) => format_1::read(value)?,
            // A flattened option would take a damaged lock for none.
            Some(FORMAT) if value.get("conversation").is_none() => {
                let lock = Lock::deserialize(value).map_err(damaged)?;
                Stored { lock: Some(Arc::new(lock)), conversation: None }
            }
            Some(FORMAT) => Stored::deserialize(value).map_err(damaged)?,
            Some(later) => {
                let message =
                    format!("the snapshot has format {later}; this release reads up to {FORMAT}");
                return Err(ErrorCode::UnsupportedSchema.error(message));
            }
            None => return Err(damaged("it has no whole number under `skillbelt_snapshot`")),
        };
        // As when a merge keeps both sides.
        let (mut pins, mut ids) = (stored.lock.iter().flat_map(|it| &it.skills), HashSet::new());
        if let Some(again) = pins.find(|pin| !ids.insert(pin.id())) {
            return Err(damaged(format_args!("it pins `{}` twice", again.id())));
        }
        Ok(Self::new(stored))
    }
}

impl Serialize for Snapshot {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct Marked<'a> {
            skillbelt_snapshot: u64,
            #[serde(flatten)]
            stored: &'a Stored,
        }
        Marked { skillbelt_snapshot: FORMAT, stored: &self.stored }.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Snapshot {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::from_value(Value::deserialize(deserializer)?).map_err(D::Error::custom)
    }
}

pub(super) fn damaged(why: impl std::fmt::Display) -> Error {
    ErrorCode::ConfigurationInvalid.error(format_args!("this is not a whole snapshot: {why}"))
}
