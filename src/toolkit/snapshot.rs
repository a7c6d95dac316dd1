//! A toolkit written down, so that another process sends the same bytes and serves the same skills.
//!
//! The prompt and the tools are stored as they were sent, not planned again: a later release of
//! this crate, or an edited config, mustn't change a conversation's prefix. Only eager bodies are
//! left out, since their digests bring them back.

use std::sync::{Arc, Mutex};

use futures_util::{StreamExt, stream};
use serde::{Deserialize, Serialize};

use super::{Hooks, Offer, Toolkit, Trigger};
use crate::delivery::{Layout, Member, Policy, Reason, Selection, Tool};
use crate::error::{Error, ErrorCode, Result};
use crate::session::{CONCURRENCY, Pinned, Pins, Session, SessionBuilder};
use crate::skill::Digest;
use crate::sync::lock;
use crate::tool::ToolSpec;

const VERSION: u64 = 1;

/// A conversation's releases and plan, without credentials or skill bodies.
///
/// Give it to [`resume`](crate::ToolkitBuilder::resume) to carry the conversation on, or to
/// [`locked`](crate::ToolkitBuilder::locked) to start new ones on the same releases.
#[derive(Clone, Debug)]
pub struct Snapshot {
    stored: Arc<Stored>,
    /// Of the pins, so that sessions reopened on the same ones share a catalog.
    key: Digest,
}

#[derive(Debug, Serialize, Deserialize)]
struct Stored {
    skillbelt_snapshot: u64,
    #[serde(flatten)]
    pins: Arc<Pins>,
    plan: Frozen,
}

#[derive(Debug, Serialize, Deserialize)]
struct Frozen {
    /// For each pinned skill, what the model calls it and why it is delivered as it is.
    members: Vec<(String, Reason)>,
    prompt: Vec<Piece>,
    prompt_digest: Digest,
    stable_bytes: usize,
    tools: Vec<(Tool, ToolSpec)>,
    has_task: bool,
    /// Indexes into `members`, the latest last.
    loaded: Vec<usize>,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(untagged)]
enum Piece {
    Text(String),
    /// The instructions of this member.
    Body(usize),
}

impl Toolkit {
    /// Writes down this conversation's skills and plan. Skills that have no digest yet, such as a
    /// folder's, are read now to get one.
    pub async fn snapshot(&self) -> Result<Snapshot> {
        let Offer { session, selection, loaded, .. } = &*self.agent;
        let pins = stream::iter(0..selection.members.len()).map(|at| {
            let Member { entry, range, .. } = &selection.members[at];
            session.pin(entry, range.as_ref())
        });
        let pins: Vec<_> = pins.buffered(CONCURRENCY).collect().await;

        // A skill that could never be loaded is left out, rather than make every snapshot fail.
        let (mut skills, mut members, mut kept) = (Vec::new(), Vec::new(), Vec::new());
        for (at, pin) in pins.into_iter().enumerate() {
            match pin {
                Ok(pin) => {
                    skills.push(pin);
                    members
                        .push((selection.members[at].id.clone(), self.layout.reasons[at].clone()));
                    kept.push(at);
                }
                Err(error) if is_lasting(&error) => tracing::warn!("not in the snapshot: {error}"),
                Err(error) => return Err(error),
            }
        }
        let renumber = |member: &usize| kept.binary_search(member).ok();

        let (mut prompt, mut rest) = (Vec::new(), self.system_prompt());
        for (member, _) in &self.layout.inlined {
            let body = self.agent.instructions(*member).await?;
            if let (Some((before, after)), Some(member)) =
                (rest.split_once(&body), renumber(member))
            {
                prompt.extend([Piece::Text(before.to_owned()), Piece::Body(member)]);
                rest = after;
            }
        }
        prompt.push(Piece::Text(rest.to_owned()));

        let complete = selection.settings.names.is_none();
        Ok(Snapshot::new(Stored {
            skillbelt_snapshot: VERSION,
            pins: Arc::new(Pins { scope: session.scope(), complete, skills }),
            plan: Frozen {
                members,
                prompt,
                prompt_digest: Digest::of(self.system_prompt()),
                stable_bytes: self.layout.stable,
                tools: self.layout.offered.iter().copied().zip(self.tools().to_vec()).collect(),
                has_task: self.has_task,
                loaded: lock(loaded).iter().filter_map(renumber).collect(),
            },
        }))
    }
}

fn is_lasting(error: &Error) -> bool {
    use ErrorCode::*;
    matches!(
        error.code(),
        ArchiveUnsafe | ArtifactUnsupported | LimitExceeded | SkillInvalid | SkillNotFound
    )
}

impl Offer {
    /// A member's instructions as they stand in a prompt.
    async fn instructions(&self, member: usize) -> Result<String> {
        let skill = self.activate(member).await?;
        Ok(self.selection.renderer.escape(skill.instructions()).into_owned())
    }
}

impl Snapshot {
    fn new(stored: Stored) -> Self {
        let key = Digest::of(serde_json::to_vec(&stored.pins).unwrap_or_default());
        Self { stored: Arc::new(stored), key }
    }

    /// The snapshot as JSON, in a format that every later release reads.
    pub fn to_json(&self) -> String {
        serde_json::to_string(&self.stored).unwrap_or_default()
    }

    /// Reads what [`to_json`](Self::to_json) wrote.
    pub fn from_json(json: &str) -> Result<Self> {
        #[derive(Deserialize)]
        struct Header {
            skillbelt_snapshot: u64,
        }
        let json = json.trim_start_matches('\u{feff}');
        let Header { skillbelt_snapshot: version } = serde_json::from_str(json).map_err(damaged)?;
        if version != VERSION {
            let message =
                format!("the snapshot has format {version}; this release reads {VERSION}");
            return Err(ErrorCode::UnsupportedSchema.error(message));
        }
        let stored: Stored = serde_json::from_str(json).map_err(damaged)?;
        let (plan, count) = (&stored.plan, stored.pins.skills.len());
        if plan.members.len() != count || plan.bodies().chain(&plan.loaded).any(|at| *at >= count) {
            return Err(damaged("its plan doesn't match its skills"));
        }
        Ok(Self::new(stored))
    }

    pub(super) async fn open(&self, session: SessionBuilder, strict: bool) -> Result<Session> {
        session.reopen(self.stored.pins.clone(), self.key, strict).await
    }

    pub(super) async fn thaw(
        &self,
        session: Session,
        policy: &Policy,
        hooks: Hooks,
    ) -> Result<Toolkit> {
        let Stored { pins, plan, .. } = &*self.stored;
        let member = |(pin, (id, _)): (&Pinned, &(String, _))| {
            Ok(Member {
                id: id.clone(),
                entry: session.catalog().find(pin.id())?.clone(),
                range: None,
            })
        };
        let members = pins.skills.iter().zip(&plan.members).map(member).collect::<Result<_>>()?;
        let selection = Arc::new(Selection::of(members, policy.settings().clone())?);
        let agent = Offer { session, selection, hooks, loaded: Mutex::new(plan.loaded.clone()) };

        let (mut prompt, mut inlined) = (String::new(), Vec::new());
        for piece in &plan.prompt {
            match *piece {
                Piece::Text(ref text) => prompt.push_str(text),
                Piece::Body(member) => {
                    let admitted = agent.admit(member, Trigger::Eager).await?;
                    inlined.push((member, agent.frame(&admitted).into()));
                    prompt.push_str(&agent.instructions(member).await?);
                }
            }
        }
        if Digest::of(&prompt) != plan.prompt_digest || !prompt.is_char_boundary(plan.stable_bytes)
        {
            let message = "the snapshot's prompt can't be made again byte for byte";
            return Err(ErrorCode::DigestMismatch.error(message));
        }
        // The conversation relies on these, so it is better to fail now than in the middle of it.
        for member in &plan.loaded {
            agent.export(&agent.activate(*member).await?).await?;
        }

        let (offered, tools) = plan.tools.iter().cloned().unzip();
        let reasons = plan.members.iter().map(|(_, reason)| reason.clone()).collect();
        let (stable, warnings) = (plan.stable_bytes, Vec::new());
        let layout =
            Arc::new(Layout { prompt, stable, offered, tools, reasons, inlined, warnings });
        Ok(Toolkit { agent: Arc::new(agent), layout, has_task: plan.has_task })
    }
}

impl Frozen {
    fn bodies(&self) -> impl Iterator<Item = &usize> {
        self.prompt.iter().filter_map(|piece| match piece {
            Piece::Body(member) => Some(member),
            Piece::Text(_) => None,
        })
    }
}

fn damaged(why: impl std::fmt::Display) -> Error {
    ErrorCode::ConfigurationInvalid.error(format_args!("this is not a whole snapshot: {why}"))
}
