//! Format 1, in which every snapshot was a lock and a conversation at once. It opens as both.

use std::sync::Arc;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;

use super::snapshot::damaged;
use super::{Piece, Stored, Written};
use crate::delivery::Tool;
use crate::error::Result;
use crate::session::{Lock, Pinned};
use crate::skill::Digest;
use crate::tool::ToolSpec;

#[derive(Deserialize)]
struct File {
    #[serde(flatten)]
    lock: Lock,
    plan: Plan,
}

#[derive(Deserialize)]
struct Plan {
    /// For each pinned skill, what the model calls it.
    members: Vec<(Arc<str>, IgnoredAny)>,
    prompt: Vec<Part>,
    prompt_digest: Digest,
    stable_bytes: usize,
    tools: Vec<(Tool, ToolSpec)>,
    has_task: bool,
    /// Indexes into `members`.
    loaded: Vec<usize>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Part {
    Text(String),
    Body(usize),
}

pub(super) fn read(value: Value) -> Result<Stored> {
    let File { lock, plan } = File::deserialize(value).map_err(damaged)?;
    let pin = |at: usize| -> Result<Pinned> {
        match (lock.skills.get(at), plan.members.get(at)) {
            (Some(pin), Some((name, _))) => Ok(pin.clone().called(name)),
            _ => Err(damaged("its plan doesn't match its skills")),
        }
    };
    let piece = |part: Part| match part {
        Part::Text(text) => Ok(Piece::Text(text)),
        Part::Body(at) => pin(at).map(|saved| Piece::Saved { saved }),
    };
    let conversation = Written {
        scope: lock.scope.clone(),
        prompt: plan.prompt.into_iter().map(piece).collect::<Result<_>>()?,
        prompt_digest: plan.prompt_digest,
        stable_bytes: plan.stable_bytes,
        tools: plan.tools,
        // Its messages so far had no notes, and a host that keeps only those couldn't tell which.
        takes_notes: !plan.has_task,
        loaded: plan.loaded.into_iter().map(pin).collect::<Result<_>>()?,
        locked: false,
        has_notes: false,
        listed: None,
        read: Vec::new(),
        superseded: Vec::new(),
        appended: Vec::new(),
        updated: Vec::new(),
    };
    Ok(Stored { lock: Some(Arc::new(lock)), conversation: Some(conversation) })
}
