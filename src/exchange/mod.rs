//! One request's way through the skill rounds, as a state machine that sends nothing itself.
//!
//! Between any two steps the request is one that the provider accepts, so a failure loses nothing.

mod failure;
mod history;
mod reply;
mod transcript;

use std::borrow::Cow;
use std::collections::VecDeque;
use std::fmt;
use std::sync::Arc;

pub use failure::{Cause, RunError};
pub use history::History;
use reply::Ending;
pub use reply::{Reply, Round, StreamEvent};
use serde_json::Value;
use tracing::{Instrument, Span};
pub(crate) use transcript::{Notes, Transcript, prepare};

use crate::delivery::Tool;
use crate::error::{ErrorCode, Result};
use crate::provider::stream::{Decoder, Frame};
use crate::provider::{Api, Hints, Stop};
use crate::tool::{ToolCall, ToolResult};
use crate::toolkit::Toolkit;

/// How a host speaks to its model.
#[derive(Clone, Debug)]
pub(crate) struct Wire {
    pub api: Api,
    pub hints: Arc<Hints>,
    pub max_rounds: usize,
    /// Whether a turn that the provider paused is sent back, or is the host's to go on with.
    pub resumes_pauses: bool,
}

/// A request on its way through the skill rounds, for a host that drives them itself: send
/// [`body`](Self::body), give back the response, and repeat until there is a reply.
///
/// ```
/// use serde_json::json;
/// use skillbelt::{Api, Middleware, Toolkit, testing::ScriptedModel};
///
/// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// let agent = Middleware::new(Toolkit::from_folder("examples/skills").await?, Api::OpenAiResponses);
/// let model = ScriptedModel::skill_reader(Api::OpenAiResponses);
///
/// let mut exchange = agent.exchange(json!({"input": "Can I get a refund?"})).await?;
/// let reply = loop {
///     let response = model.send(exchange.body()).await?;
///     if let Some(reply) = exchange.receive(response).await? {
///         break reply;
///     }
/// };
/// assert!(reply.text().contains("30 days"));
/// # Ok(()) }
/// ```
///
/// After an error, or a step that was cancelled, the same body can be sent again.
pub struct Exchange {
    wire: Wire,
    toolkit: Toolkit,
    request: Arc<Value>,
    rounds: Vec<Round>,
    /// What the model said before the provider paused its turn.
    paused: String,
    /// The new notes, to be recorded once the provider has taken them.
    unconfirmed: Notes,
    decoder: Option<Box<Decoder>>,
    events: VecDeque<StreamEvent>,
    /// Of the round that is under way.
    span: Span,
}

impl Exchange {
    /// `request` has been [prepared](prepare), and got these `notes`.
    pub(crate) fn new(wire: Wire, toolkit: Toolkit, request: Value, notes: Notes) -> Self {
        Self {
            span: round_span(&wire, &request, 1),
            wire,
            toolkit,
            request: request.into(),
            rounds: Vec::new(),
            paused: String::new(),
            unconfirmed: notes,
            decoder: None,
            events: VecDeque::new(),
        }
    }

    /// What to send next. Drop it once it is sent: while you hold it, the next round has to copy
    /// the conversation. Asking for it forgets any part of a streamed response.
    pub fn body(&mut self) -> Arc<Value> {
        self.decoder = None;
        self.request.clone()
    }

    /// Takes in the whole response to [`body`](Self::body), and answers its skill calls. `None`
    /// means that there is another body to send.
    pub async fn receive(&mut self, response: Value) -> Result<Option<Reply>> {
        let Wire { api, hints, max_rounds, resumes_pauses } = &self.wire;
        let mut reading = api.read(&response)?;
        std::mem::take(&mut self.unconfirmed).confirm(&self.toolkit);
        self.span.record("gen_ai.usage.input_tokens", reading.usage.input());
        self.span.record("gen_ai.usage.output_tokens", reading.usage.output);

        let (ours, host_calls): (Vec<_>, Vec<_>) =
            reading.calls.iter().cloned().partition(|call| self.as_ours(call).is_some());
        let answered = self.answer(ours).instrument(self.span.clone()).await;
        let round = Round { usage: reading.usage, answered };
        let has_answered = !round.answered.is_empty();
        let goes_on = host_calls.is_empty()
            && match reading.stop {
                Stop::Finished => has_answered,
                Stop::Paused => has_answered || *resumes_pauses,
                _ => false,
            };
        if !goes_on {
            self.span = Span::none();
            self.rounds.push(round);
            reading.text.insert_str(0, &self.paused);
            return Ok(Some(Reply {
                wire: self.wire.clone(),
                request: self.request.clone(),
                rounds: self.rounds.clone(),
                ending: Ending { response, reading, host_calls },
            }));
        }

        let request = Arc::make_mut(&mut self.request);
        api.extend(request, response, &reading, round.results().collect(), hints)?;
        self.rounds.push(round);
        if has_answered {
            api.unforce(request, |name| self.toolkit.handles(name));
            self.paused.clear();
        } else {
            self.paused.push_str(&reading.text);
        }
        let rounds = self.rounds.len();
        if rounds >= *max_rounds {
            self.span = Span::none();
            return Err(ErrorCode::RoundsExceeded.error(format!(
                "the model hadn't answered after {rounds} rounds of tool calls; raise `max_rounds` \
                 if the task needs more"
            )));
        }
        self.span = round_span(&self.wire, request, rounds + 1);
        Ok(None)
    }

    /// Takes in more of a streamed response's bytes, wherever they were split. The events that they
    /// complete come from [`next_event`](Self::next_event).
    pub fn push(&mut self, bytes: &[u8]) -> Result<()> {
        let decoder = self.decoder.get_or_insert_with(|| Decoder::new(self.wire.api).into());
        decoder.push(bytes, emit(&mut self.events))
    }

    /// As [`receive`](Self::receive), once a streamed response's bytes have ended.
    pub async fn end(&mut self) -> Result<Option<Reply>> {
        let decoder = self.decoder.take().unwrap_or_else(|| Decoder::new(self.wire.api).into());
        let (response, before) = (decoder.finish(emit(&mut self.events))?, self.rounds.len());
        let outcome = self.receive(response).await;
        self.events.extend(self.rounds[before..].iter().cloned().map(StreamEvent::Round));
        outcome
    }

    /// The next event that [`push`](Self::push) or [`end`](Self::end) has completed, even if it
    /// then failed. It is never [`Done`](StreamEvent::Done).
    pub fn next_event(&mut self) -> Option<StreamEvent> {
        self.events.pop_front()
    }

    /// The rounds that are complete, and paid for.
    pub fn rounds(&self) -> &[Round] {
        &self.rounds
    }

    /// The request with every completed skill round in it. Running that goes on from here.
    pub fn into_request(self) -> Value {
        Arc::unwrap_or_clone(self.request)
    }

    /// Whether a call of `tool` is answered here.
    pub(crate) fn answers(&self, tool: &str) -> bool {
        self.as_ours(&ToolCall::new("", tool, Value::Null)).is_some()
    }

    pub(crate) fn request_mut(&mut self) -> &mut Value {
        Arc::make_mut(&mut self.request)
    }

    pub(crate) fn fail<E>(self, cause: Cause<E>) -> RunError<E> {
        RunError::new(cause, self.request, self.rounds)
    }

    /// The call of a skill tool that `call` is, or that the model meant by a skill's name.
    fn as_ours<'c>(&self, call: &'c ToolCall) -> Option<Cow<'c, ToolCall>> {
        if self.toolkit.handles(&call.name) {
            Some(Cow::Borrowed(call))
        } else if self.wire.api.may_declare(&self.request, &call.name) {
            None
        } else {
            self.toolkit.load_meant_by(call).map(Cow::Owned)
        }
    }

    /// In order, so that a skill asked for twice in one turn is sent once.
    async fn answer(&self, calls: Vec<ToolCall>) -> Vec<(ToolCall, ToolResult)> {
        let (toolkit, mut held, mut noted) = (&self.toolkit, None, 0);
        let mut answered: Vec<(ToolCall, ToolResult)> = Vec::with_capacity(calls.len());
        for made in calls {
            let call = self.as_ours(&made).unwrap_or(Cow::Borrowed(&made));
            let result = if let Ok(Tool::Load) = toolkit.tool(&call.name) {
                let held = held.get_or_insert_with(|| {
                    Transcript::new(toolkit, self.wire.api, &self.request).surely_held()
                });
                let earlier = answered[noted..].iter().map(|(_, result)| &result.text);
                held.extend(earlier.flat_map(|text| toolkit.reader().bodies(text)));
                noted = answered.len();
                toolkit.answer(&call, held).await
            } else {
                toolkit.call(&call).await
            };
            let name = made.name.clone();
            answered.push((made, ToolResult { name, ..result }));
        }
        answered
    }
}

/// Not named `chat`, as the host's own client may be: its tokens would be counted twice.
fn round_span(wire: &Wire, request: &Value, round: usize) -> Span {
    tracing::info_span!(
        target: "skillbelt::round",
        "round",
        round,
        api = wire.api.as_str(),
        gen_ai.request.model = wire.hints.model_name(request),
        gen_ai.usage.input_tokens = tracing::field::Empty,
        gen_ai.usage.output_tokens = tracing::field::Empty,
    )
}

fn emit(events: &mut VecDeque<StreamEvent>) -> impl FnMut(Frame, String) {
    |Frame { name, data, .. }, text| {
        events.push_back(StreamEvent::Native { name, data });
        if !text.is_empty() {
            events.push_back(StreamEvent::Text(text));
        }
    }
}

/// Leaves out the conversation, which is the user's.
impl fmt::Debug for Exchange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Exchange").field("rounds", &self.rounds.len()).finish_non_exhaustive()
    }
}
