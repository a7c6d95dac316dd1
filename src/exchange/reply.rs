//! What the host gets back. The skill rounds stay in the conversation that it carries on, since
//! taking them out would change a prefix that the model has seen.

use std::fmt;
use std::sync::Arc;

use serde_json::Value;

use super::Wire;
use crate::error::Result;
use crate::provider::{Reading, Stop, Usage};
use crate::tool::{ToolCall, ToolResult};

/// The model's answer, or its calls of your tools.
#[derive(Clone)]
pub struct Reply {
    pub(super) wire: Wire,
    pub(super) request: Arc<Value>,
    pub(super) rounds: Vec<Round>,
    pub(super) ending: Ending,
}

/// The response that goes to the host.
#[derive(Clone)]
pub(super) struct Ending {
    pub response: Value,
    pub reading: Reading,
    pub host_calls: Vec<ToolCall>,
}

impl Reply {
    /// What the model said in its last turn.
    pub fn text(&self) -> String {
        self.ending.reading.text.clone()
    }

    /// The calls that await a result from you. Skill calls in the same turn are already answered.
    pub fn calls(&self) -> &[ToolCall] {
        &self.ending.host_calls
    }

    /// Whether a limit, a filter, a refusal or any reason not known to mean finished stopped the
    /// model. Calls in such a turn may be incomplete, so none is run or listed, and
    /// [`into_request`](Self::into_request) leaves out a turn that has any.
    pub fn is_cut_off(&self) -> bool {
        matches!(self.ending.reading.stop, Stop::CutOff | Stop::CutOffInCall)
    }

    pub(crate) fn is_cut_off_in_call(&self) -> bool {
        self.ending.reading.stop == Stop::CutOffInCall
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
        let Ending { response, reading, .. } = self.ending;
        self.wire.api.extend(
            &mut request,
            response,
            &reading,
            ours.chain(&theirs).collect(),
            &self.wire.hints,
        )?;
        Ok(request)
    }
}

/// Leaves out the conversation, which is long and is the user's.
impl fmt::Debug for Reply {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Reply")
            .field("text", &self.ending.reading.text)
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

/// What [`Middleware::stream`](crate::Middleware::stream) yields.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum StreamEvent {
    /// More of what the model says, in whichever round. Reasoning isn't included.
    Text(String),
    /// Each of the provider's own events, known to us or not, ahead of any text taken from it.
    Native {
        /// The event's name on the wire, or `""` if it has none.
        name: String,
        /// Its JSON. On Converse that is `{name: payload}`; data that isn't JSON is a string.
        data: Value,
    },
    /// A model request is complete, and its skill calls are answered.
    Round(Round),
    /// The last event: the reply that [`Middleware::run`](crate::Middleware::run) would have returned.
    Done(Box<Reply>),
}
