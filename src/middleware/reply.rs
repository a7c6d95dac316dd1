//! What the host gets back. The skill rounds stay in the conversation that it carries on, since
//! taking them out would change a prefix that the model has seen.

use std::fmt;
use std::sync::Arc;

use serde_json::Value;

use super::exchange::Ending;
use crate::error::Result;
use crate::provider::{Api, Hints, Stop, Usage};
use crate::tool::{ToolCall, ToolResult};

/// The model's answer, or its calls of your tools.
#[derive(Clone)]
pub struct Reply {
    pub(super) api: Api,
    pub(super) hints: Arc<Hints>,
    pub(super) request: Arc<Value>,
    pub(super) rounds: Vec<Round>,
    pub(super) ending: Ending,
}

impl Reply {
    /// What the model said in its last turn.
    pub fn text(&self) -> String {
        self.ending.turn.text.clone()
    }

    /// The calls that await a result from you. Skill calls in the same turn are already answered.
    pub fn calls(&self) -> &[ToolCall] {
        &self.ending.host_calls
    }

    /// Whether the token limit, a filter or a refusal stopped the model. Calls in such a turn may
    /// be incomplete, so none is run or listed, and [`into_request`](Self::into_request) leaves
    /// out a turn that has any.
    pub fn is_cut_off(&self) -> bool {
        matches!(self.ending.turn.stop, Stop::CutOff | Stop::CutOffInCall)
    }

    /// The provider's last response, untouched.
    pub fn response(&self) -> &Value {
        &self.ending.response
    }

    /// Each model request that it took to get here, the last included.
    pub fn rounds(&self) -> &[Round] {
        &self.rounds
    }

    /// The tokens of all the rounds together.
    pub fn usage(&self) -> Usage {
        self.rounds.iter().map(|round| round.usage).sum()
    }

    /// The request that goes on from here: everything so far, the model's last turn, and
    /// `results`, which has one for each of [`calls`](Self::calls), in any order.
    pub fn into_request(self, results: impl IntoIterator<Item = ToolResult>) -> Result<Value> {
        let theirs: Vec<_> = results.into_iter().collect();
        let ours = self.rounds.last().into_iter().flat_map(Round::results);
        let mut request = Arc::unwrap_or_clone(self.request);
        let Ending { response, turn, .. } = self.ending;
        self.api.extend(
            &mut request,
            response,
            &turn,
            ours.chain(&theirs).collect(),
            &self.hints,
        )?;
        Ok(request)
    }
}

/// Leaves out the conversation, which is long and is the user's.
impl fmt::Debug for Reply {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Reply")
            .field("text", &self.ending.turn.text)
            .field("calls", &self.calls())
            .field("rounds", &self.rounds.len())
            .finish_non_exhaustive()
    }
}

/// One model request and what came of it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Round {
    /// What it cost.
    pub usage: Usage,
    /// The model's calls of the skill tools, each with its result.
    pub answered: Vec<(ToolCall, ToolResult)>,
}

impl Round {
    pub(super) fn results(&self) -> impl Iterator<Item = &ToolResult> {
        self.answered.iter().map(|(_, result)| result)
    }
}
