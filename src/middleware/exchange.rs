//! The loop as a state machine. A driver sends its body and brings back the response; between
//! any two steps the request is one that the provider accepts, so a failure loses nothing.

use std::sync::Arc;

use serde_json::Value;

use super::{Cause, Middleware, Reply, Round, RunError};
use crate::error::{ErrorCode, Result};
use crate::provider::{Api, Hints, Reading, Stop};
use crate::tool::{ToolCall, ToolResult};
use crate::toolkit::Toolkit;

pub(super) struct Exchange {
    api: Api,
    hints: Arc<Hints>,
    max_rounds: usize,
    toolkit: Toolkit,
    request: Arc<Value>,
    rounds: Vec<Round>,
    /// What the model said before the provider paused its turn.
    paused: String,
}

/// The response that goes to the host.
#[derive(Clone)]
pub(super) struct Ending {
    pub response: Value,
    pub turn: Reading,
    pub host_calls: Vec<ToolCall>,
}

impl Exchange {
    pub(super) async fn open<E>(
        agent: &Middleware,
        mut request: Value,
        streaming: bool,
    ) -> Result<Self, RunError<E>> {
        match agent.prepare(&mut request, streaming).await {
            Err(error) => Err(RunError::new(error.into(), request.into(), Vec::new())),
            Ok(toolkit) => Ok(Self {
                api: agent.api,
                hints: agent.hints.clone(),
                max_rounds: agent.max_rounds,
                toolkit,
                request: request.into(),
                rounds: Vec::new(),
                paused: String::new(),
            }),
        }
    }

    pub(super) fn body(&self) -> Arc<Value> {
        self.request.clone()
    }

    pub(super) fn rounds(&self) -> &[Round] {
        &self.rounds
    }

    /// Takes in the response to [`body`](Self::body). `None` means that there is another to send.
    pub(super) async fn advance(&mut self, response: Value) -> Result<Option<Ending>> {
        let mut turn = self.api.read(&response)?;
        let (ours, host_calls): (Vec<_>, Vec<_>) =
            turn.calls.iter().cloned().partition(|call| self.toolkit.handles(&call.name));
        let round = Round { usage: turn.usage, answered: self.answer(ours).await };
        let has_answered = !round.answered.is_empty();
        let goes_on = host_calls.is_empty()
            && (turn.stop == Stop::Paused || turn.stop == Stop::Finished && has_answered);
        if !goes_on {
            self.rounds.push(round);
            turn.text.insert_str(0, &self.paused);
            return Ok(Some(Ending { response, turn, host_calls }));
        }

        let request = Arc::make_mut(&mut self.request);
        self.api.extend(request, response, &turn, round.results().collect(), &self.hints)?;
        self.rounds.push(round);
        if has_answered {
            self.api.unforce(request, |name| self.toolkit.handles(name));
            self.paused.clear();
        } else {
            self.paused.push_str(&turn.text);
        }
        match self.rounds.len() {
            rounds if rounds < self.max_rounds => Ok(None),
            rounds => Err(ErrorCode::RoundsExceeded.error(format!(
                "the model hadn't answered after {rounds} rounds of tool calls; raise `max_rounds` \
                 if the task needs more"
            ))),
        }
    }

    /// In order, so that a skill asked for twice in one turn is sent once.
    async fn answer(&self, calls: Vec<ToolCall>) -> Vec<(ToolCall, ToolResult)> {
        let mut answered: Vec<(ToolCall, ToolResult)> = Vec::with_capacity(calls.len());
        for call in calls {
            let holds = |body: &str| {
                answered.iter().any(|(_, result)| result.text.contains(body))
                    || self.api.holds(&self.request, body)
            };
            let result = self.toolkit.answer(&call, &holds).await;
            answered.push((call, result));
        }
        answered
    }

    pub(super) fn reply(self, ending: Ending) -> Reply {
        let Self { api, hints, request, rounds, .. } = self;
        Reply { api, hints, request, rounds, ending }
    }

    pub(super) fn fail<E>(self, cause: Cause<E>) -> RunError<E> {
        RunError::new(cause, self.request, self.rounds)
    }
}
