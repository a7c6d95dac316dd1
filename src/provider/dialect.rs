//! What differs from one API to the next. Everything that doesn't is in `request.rs`.

use std::iter::Sum;

use serde::Serialize;
use serde_json::Value;

use super::hints::{Hints, Traits};
use super::json::{items, list, object, text};
use super::stream::Assembler;
use crate::error::Result;
use crate::tool::{ToolCall, ToolResult, ToolSpec};

/// Stands for the model's turn, where a user can't speak right after a tool's result.
pub(super) const ACKNOWLEDGEMENT: &str = "OK.";

/// The defaults are what most of the APIs do.
pub(super) trait Dialect: Sync {
    /// The field that holds the conversation.
    fn history(&self) -> &'static str {
        "messages"
    }

    /// The fields beside the conversation that may hold the system prompt.
    fn prompt_fields(&self) -> &'static [&'static str] {
        &["system"]
    }

    /// Puts each block in the system prompt unless it is there, and marks the stable one for
    /// the cache where the model takes a marker.
    fn add_prompt(&self, request: &mut Value, blocks: Blocks, model: &Traits) -> Result<()>;

    fn add_user_text(&self, request: &mut Value, text: &str, _: &Traits) -> Result<()> {
        let message = serde_json::json!({"role": "user", "content": text});
        list(request, self.history())?.push(message);
        Ok(())
    }

    fn declare(&self, tool: &ToolSpec) -> Value;

    /// Turns declarations into entries of the `tools` list.
    fn group(&self, declarations: Vec<Value>) -> Vec<Value> {
        declarations
    }

    fn declared<'a>(&self, request: &'a Value) -> Vec<&'a Value> {
        items(&request["tools"]).iter().collect()
    }

    fn declarations<'a>(&self, request: &'a mut Value) -> Result<&'a mut Vec<Value>> {
        list(request, "tools")
    }

    /// Whatever else a request needs before it gets our tools.
    fn prepare_for_tools(&self, _request: &mut Value, _model: &Traits) -> Result<()> {
        Ok(())
    }

    /// Why this request would fail, or never finish, if it had tools.
    fn refuses_tools(&self, _request: &Value, _model: &Traits) -> Option<&'static str> {
        None
    }

    /// The tools of which the model must call one, if it must. None listed means any.
    fn forced<'a>(&self, request: &'a Value) -> Option<Vec<&'a str>>;

    /// Lets the model choose whether to call a tool.
    fn unforce(&self, request: &mut Value) {
        request["tool_choice"] = "auto".into();
    }

    /// Asks for a streamed or a whole response, where that is said in the body.
    fn set_streaming(&self, _request: &mut Value, _streaming: bool) {}

    fn assembler(&self) -> Box<dyn Assembler>;

    /// `None` if this isn't a response of this API.
    fn read(&self, response: &Value) -> Option<Reading>;

    /// Appends a response with its `reading`, and its results in the order of its calls.
    fn extend(
        &self,
        request: &mut Value,
        response: Value,
        reading: &Reading,
        results: &[&ToolResult],
        hints: &Hints,
    ) -> Result<()>;
}

/// The text for the system prompt: what conversations share, then what depends on the task.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Blocks<'a> {
    pub stable: &'a str,
    pub task: &'a str,
}

impl<'a> Blocks<'a> {
    pub(crate) fn iter(self) -> impl Iterator<Item = &'a str> {
        [self.stable, self.task].into_iter().filter(|block| !block.is_empty())
    }
}

/// What one response says and asks for.
#[derive(Clone, Debug, Default)]
pub(crate) struct Reading {
    pub text: String,
    pub calls: Vec<ToolCall>,
    pub stop: Stop,
    pub usage: Usage,
}

/// Why the model stopped, as far as it decides what happens next.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Stop {
    /// It finished its answer or its calls.
    #[default]
    Finished,
    /// The provider paused while running its own tools, and goes on when it gets the turn back.
    Paused,
    /// It awaits something that only the host can give, such as an approval or a screenshot.
    ForHost,
    /// The token limit or a filter ended its text.
    CutOff,
    /// The same, in a turn with calls. They may be incomplete, so none is run or replayed.
    CutOffInCall,
}

impl Stop {
    /// Servers have many words for an answer that was cut off, and add more, so only one known to
    /// mean the opposite counts as finished. Gateways pass on the words of other APIs.
    pub(super) fn after(reason: &Value) -> Self {
        const FINISHED: [&str; 11] = [
            "stop",
            "end_turn",
            "stop_sequence",
            "completed",
            "complete",
            "eos",
            "eos_token",
            "tool_use",
            "tool_calls",
            "tool_call",
            "function_call",
        ];
        let is_finished = FINISHED.iter().any(|known| known.eq_ignore_ascii_case(text(reason)));
        if is_finished { Self::Finished } else { Self::CutOff }
    }
}

/// The tokens of a model request, in the same terms for every provider. The three input counts
/// don't overlap. What a provider doesn't report is 0.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Usage {
    /// Input that was neither read from the prompt cache nor written to it.
    pub uncached: u64,
    /// Input read from the prompt cache.
    pub cache_read: u64,
    /// Input written to the prompt cache.
    pub cache_write: u64,
    /// Output, reasoning included.
    pub output: u64,
}

impl Usage {
    /// All input, cached or not.
    pub fn input(&self) -> u64 {
        self.uncached.saturating_add(self.cache_read).saturating_add(self.cache_write)
    }

    /// From a provider whose input count leaves the cache out.
    pub(super) fn apart(counts: [&Value; 4]) -> Self {
        let [uncached, cache_read, cache_write, output] =
            counts.map(|count| count.as_u64().unwrap_or(0));
        Self { uncached, cache_read, cache_write, output }
    }

    /// From a provider whose input count includes the cache.
    pub(super) fn inclusive(counts: [&Value; 4]) -> Self {
        let usage = Self::apart(counts);
        let cached = usage.cache_read.saturating_add(usage.cache_write);
        Self { uncached: usage.uncached.saturating_sub(cached), ..usage }
    }

    /// Adds what only the `total` shows: Mistral leaves `audio` out of its input, and xAI and
    /// Gemini's Chat endpoint leave reasoning out of their output.
    pub(super) fn made_up_to(self, total: &Value, audio: &Value) -> Self {
        let counted = self.input().saturating_add(self.output);
        let rest = total.as_u64().unwrap_or(0).saturating_sub(counted);
        let heard = rest.min(audio.as_u64().unwrap_or(0));
        Self { uncached: self.uncached + heard, output: self.output + (rest - heard), ..self }
    }
}

impl Sum for Usage {
    fn sum<I: Iterator<Item = Self>>(rounds: I) -> Self {
        rounds.fold(Self::default(), |sum, round| Self {
            uncached: sum.uncached.saturating_add(round.uncached),
            cache_read: sum.cache_read.saturating_add(round.cache_read),
            cache_write: sum.cache_write.saturating_add(round.cache_write),
            output: sum.output.saturating_add(round.output),
        })
    }
}

impl ToolSpec {
    /// The declaration that every API starts from, with the schema under its name for it.
    pub(super) fn to_json(&self, schema: &str) -> Value {
        object([
            ("name", self.name.as_str().into()),
            ("description", self.description.as_str().into()),
            (schema, self.parameters.clone()),
        ])
    }
}

impl ToolCall {
    /// A call of one of OpenAI's custom tools, whose input stays text even if it looks like JSON.
    pub(super) fn freeform(id: &str, name: impl Into<String>, input: &Value) -> Self {
        Self { id: id.into(), name: name.into(), arguments: input.clone() }
    }
}
