//! OpenAI Chat Completions.

use serde_json::{Map, Value, json};

use super::dialect::{Blocks, Dialect, Reading, Stop, Usage};
use super::families::CacheMarker;
use super::hints::{Hints, Traits};
use super::json::{
    append, field, flagged_text, items, list, list_or_string, mentions, object, overlay, place,
    place_in_text, remove, take, text, texts,
};
use super::markers::{breakpoints, set_breakpoint};
use super::request::forced_by_openai;
use super::stream::{Assembler, set_flag};
use crate::error::Result;
use crate::tool::{ToolCall, ToolResult, ToolSpec};

pub(super) struct Chat;

impl Dialect for Chat {
    /// Joins the host's system message, since many chat templates take only one.
    fn add_prompt(&self, request: &mut Value, blocks: Blocks, model: &Traits) -> Result<()> {
        let taken = model.takes(CacheMarker::Breakpoint).then(|| breakpoints(request, "messages"));
        let messages = list(request, "messages")?;
        let leading = leading_instructions(messages);
        if leading == 0 {
            messages.insert(0, json!({"role": "system", "content": ""}));
        }
        let at = holder(&messages[..leading], blocks).unwrap_or(leading.saturating_sub(1));
        let message = &mut messages[at];
        if let (None, Value::String(prompt)) = (taken, field(message, "content")?) {
            place_in_text(prompt, blocks);
            return Ok(());
        }
        let make = |text: String| object([("type", "text".into()), ("text", text.into())]);
        let parts = list_or_string(message, "content", make)?;
        let stable = place(parts, blocks, make);
        if let Some(taken) = taken {
            set_breakpoint(&mut parts[stable], taken);
        }
        Ok(())
    }

    fn declare(&self, tool: &ToolSpec) -> Value {
        object([("type", "function".into()), ("function", tool.to_json("parameters"))])
    }

    fn refuses_tools(&self, request: &Value, _: &Traits) -> Option<&'static str> {
        if request["n"].as_u64() > Some(1) {
            Some("`n` asks for several choices, and a conversation can follow only one")
        } else if !request["functions"].is_null() {
            Some("it uses the deprecated `functions`; declare them as `tools`")
        } else {
            None
        }
    }

    fn forced<'a>(&self, request: &'a Value) -> Option<Vec<&'a str>> {
        forced_by_openai(request)
    }

    fn set_streaming(&self, request: &mut Value, streaming: bool) {
        set_flag(request, streaming);
        if streaming && request.get("stream_options").is_none() {
            request["stream_options"] = json!({"include_usage": true});
        }
    }

    fn assembler(&self) -> Box<dyn Assembler> {
        Box::<Chunks>::default()
    }

    fn read(&self, response: &Value) -> Option<Reading> {
        let choice = &response["choices"][0];
        let message = choice.get("message").filter(|message| message.is_object())?;
        let usage = &response["usage"];
        let cache = &usage["prompt_tokens_details"];
        Some(Reading {
            text: said(message),
            calls: items(&message["tool_calls"]).iter().map(call).collect::<Option<_>>()?,
            stop: match text(&choice["finish_reason"]) {
                "length" | "content_filter" => Stop::CutOff,
                // A gateway's word for a provider that failed midway.
                "error" => return None,
                _ if !text(&message["refusal"]).is_empty() => Stop::CutOff,
                _ => Stop::Finished,
            },
            usage: Usage::inclusive([
                &usage["prompt_tokens"],
                &cache["cached_tokens"],
                &cache["cache_write_tokens"],
                &usage["completion_tokens"],
            ]),
        })
    }

    fn extend(
        &self,
        request: &mut Value,
        mut response: Value,
        results: &[&ToolResult],
        _: &Hints,
    ) -> Result<()> {
        let messages = list(request, "messages")?;
        let message = take(&mut response["choices"][0], "message");
        // A message with nothing in it is refused when it comes back.
        if !results.is_empty()
            || ["content", "refusal", "audio"].iter().any(|key| !message[key].is_null())
        {
            messages.push(message);
        }
        messages.extend(results.iter().map(|result| {
            let id = result.call_id.as_str().into();
            object([
                ("role", "tool".into()),
                ("tool_call_id", id),
                ("content", flagged_text(result)),
            ])
        }));
        Ok(())
    }
}

/// How many system or developer messages a conversation starts with.
pub(super) fn leading_instructions(messages: &[Value]) -> usize {
    let instructs = |message: &&Value| matches!(text(&message["role"]), "system" | "developer");
    messages.iter().take_while(instructs).count()
}

/// The message that already has our prompt.
pub(super) fn holder(messages: &[Value], blocks: Blocks) -> Option<usize> {
    let block = blocks.iter().next()?;
    messages.iter().position(|message| mentions(&message["content"], block))
}

fn said(message: &Value) -> String {
    texts(&message["content"]).chain(message["refusal"].as_str()).collect()
}

fn call(call: &Value) -> Option<ToolCall> {
    let id = text(&call["id"]);
    Some(match call.get("function").filter(|function| function.is_object()) {
        Some(function) => {
            ToolCall::new(id, function["name"].as_str()?, function["arguments"].clone())
        }
        None => ToolCall::freeform(id, call["custom"]["name"].as_str()?, &call["custom"]["input"]),
    })
}

#[derive(Default)]
struct Chunks {
    response: Map<String, Value>,
    choice: Map<String, Value>,
    message: Value,
    is_done: bool,
}

impl Assembler for Chunks {
    fn push(&mut self, chunk: &Value) -> Result<String> {
        self.is_done |= chunk == "[DONE]";
        let Some(choices) = chunk.get("choices") else { return Ok(String::new()) };
        overlay(&mut self.response, chunk, &["choices", "object", "obfuscation"]);
        let is_first = |choice: &&Value| choice["index"].as_u64().unwrap_or(0) == 0;
        let Some(choice) = items(choices).iter().find(is_first) else { return Ok(String::new()) };
        self.is_done |= !text(&choice["finish_reason"]).is_empty();
        overlay(&mut self.choice, choice, &["delta", "logprobs"]);
        if let Some(logprobs) = choice.get("logprobs") {
            merge(self.choice.entry("logprobs").or_insert(Value::Null), logprobs);
        }
        if choice["delta"].is_object() {
            merge(&mut self.message, &choice["delta"]);
        }
        Ok(said(&choice["delta"]))
    }

    fn finish(mut self: Box<Self>) -> Option<Value> {
        self.message["role"] = "assistant".into();
        if let Some(Value::Array(calls)) = self.message.get_mut("tool_calls") {
            calls.iter_mut().for_each(|call| drop(remove(call, "index")));
        }
        self.choice.insert("message".into(), self.message);
        self.response.insert("object".into(), "chat.completion".into());
        self.response.insert("choices".into(), vec![Value::Object(self.choice)].into());
        self.is_done.then_some(Value::Object(self.response))
    }
}

/// Merges by shape and not by name, so that a compatible server's own fields, such as its
/// reasoning and signatures, are whole when they go back to it.
fn merge(whole: &mut Value, delta: &Value) {
    match (whole, delta) {
        (_, Value::Null) => {}
        (whole, Value::String(fragment)) => append(whole, fragment),
        (Value::Object(fields), Value::Object(deltas)) => {
            for (key, delta) in deltas {
                let slot = fields.entry(key).or_insert(Value::Null);
                // Some servers repeat these in every chunk.
                let is_label = matches!(key.as_str(), "role" | "id" | "type" | "name" | "format");
                if !(is_label && slot == delta) {
                    merge(slot, delta);
                }
            }
        }
        (Value::Array(elements), Value::Array(deltas)) => {
            for delta in deltas {
                match continued(elements, delta) {
                    Some(element) => merge(element, delta),
                    None => elements.push(delta.clone()),
                }
            }
        }
        (whole, delta) => *whole = delta.clone(),
    }
}

/// The element that `delta` goes on with. Some servers give every call the index 0, or none, so a
/// new id or type starts a new element.
fn continued<'a>(elements: &'a mut [Value], delta: &Value) -> Option<&'a mut Value> {
    let index = delta.get("index");
    index.or(delta.get("function"))?;
    let element = elements.iter_mut().rfind(|element| element.get("index") == index)?;
    let differs = |key| {
        let (old, new) = (text(&element[key]), text(&delta[key]));
        !old.is_empty() && !new.is_empty() && old != new
    };
    (!differs("id") && !differs("type")).then_some(element)
}
