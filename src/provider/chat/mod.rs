//! OpenAI Chat Completions, as OpenAI and the many servers that imitate it speak it.

mod chunks;

use serde_json::{Map, Value, json};

use self::chunks::Chunks;
use super::dialect::{ACKNOWLEDGEMENT, Blocks, Dialect, Reading, Stop, Usage};
use super::families::CacheMarker;
use super::hints::{Hints, Traits};
use super::json::{
    field, flagged_text, items, list, list_or_string, mentions, object, place, place_in_text,
    remove, repair_arguments, take, text, texts,
};
use super::markers::{breakpoints, set_breakpoint, set_cache_control};
use super::request::forced_by_openai;
use super::stream::{Assembler, set_flag};
use crate::error::Result;
use crate::tool::{ToolCall, ToolResult, ToolSpec};

pub(super) struct Chat;

impl Dialect for Chat {
    /// Joins the host's system message, since many chat templates take only one.
    fn add_prompt(&self, request: &mut Value, blocks: Blocks, model: &Traits) -> Result<()> {
        let markers = model.cache_markers();
        let is_claude = markers.contains(&CacheMarker::CacheControl);
        let is_taken = is_claude || markers.contains(&CacheMarker::Breakpoint);
        let is_marked = model.hints.caching.unwrap_or(is_taken);
        let messages = list(request, "messages")?;
        let leading = leading_instructions(messages);
        if leading == 0 {
            messages.insert(0, json!({"role": "system", "content": ""}));
        }
        let at = holder(&messages[..leading], blocks).unwrap_or(leading.saturating_sub(1));
        let message = &mut messages[at];
        if !is_marked && let Value::String(prompt) = field(message, "content")? {
            place_in_text(prompt, blocks);
            return Ok(());
        }
        let stable = place(list_or_string(message, "content", text_part)?, blocks, text_part);
        if is_marked && is_claude {
            set_cache_control(request, Some(at), stable);
        } else if is_marked {
            let taken = breakpoints(request, "messages");
            set_breakpoint(&mut request["messages"][at]["content"][stable], taken);
        }
        Ok(())
    }

    fn add_user_text(&self, request: &mut Value, text: &str, model: &Traits) -> Result<()> {
        let messages = list(request, "messages")?;
        if messages.last().is_some_and(|last| last["role"] == "tool")
            && !model.get(|row| row.text_after_results).unwrap_or(true)
        {
            messages.push(json!({"role": "assistant", "content": ACKNOWLEDGEMENT}));
        }
        messages.push(json!({"role": "user", "content": text}));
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
        // A gateway's word for a provider that failed midway.
        if choice["finish_reason"] == "error" {
            return None;
        }
        // OpenRouter calls a turn with calls finished, whatever the model's own reason.
        let native = &choice["native_finish_reason"];
        let is_cut_off = !text(&message["refusal"]).is_empty()
            || !text(native).is_empty() && Stop::after(native) == Stop::CutOff;
        let calls = items(&message["tool_calls"]).iter().map(call);
        let mut calls = calls.collect::<Option<Vec<_>>>()?;
        give_ids(&mut calls, response);
        Some(Reading {
            text: said(message),
            calls,
            stop: if is_cut_off { Stop::CutOff } else { Stop::after(&choice["finish_reason"]) },
            usage: tokens(either(&response["usage"], &choice["usage"])),
        })
    }

    fn extend(
        &self,
        request: &mut Value,
        mut response: Value,
        reading: &Reading,
        results: &[&ToolResult],
        _: &Hints,
    ) -> Result<()> {
        let messages = list(request, "messages")?;
        let mut message = take(&mut response["choices"][0], "message");
        match message.get_mut("tool_calls") {
            Some(Value::Array(calls)) if !calls.is_empty() => {
                calls.iter_mut().zip(&reading.calls).for_each(|(call, read)| repair(call, read));
            }
            // Some servers write an empty list, which others behind the same gateway refuse.
            Some(Value::Array(_)) => drop(remove(&mut message, "tool_calls")),
            _ => {}
        }
        // A message with nothing in it is refused when it comes back.
        let has = |key: &&str| !message[key].is_null() && message[key] != "";
        if !results.is_empty() || ["content", "refusal", "audio"].iter().any(has) {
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

fn text_part(text: String) -> Value {
    object([("type", "text".into()), ("text", text.into())])
}

fn either<'a>(first: &'a Value, second: &'a Value) -> &'a Value {
    if first.is_null() { second } else { first }
}

/// Kimi, and gateways to Claude, count the cache at the top level.
fn tokens(usage: &Value) -> Usage {
    let details = &usage["prompt_tokens_details"];
    let read = either(&usage["cached_tokens"], &usage["cache_read_input_tokens"]);
    let counted = Usage::inclusive([
        &usage["prompt_tokens"],
        either(&details["cached_tokens"], read),
        either(&details["cache_write_tokens"], &usage["cache_creation_input_tokens"]),
        &usage["completion_tokens"],
    ]);
    counted.made_up_to(&usage["total_tokens"], &details["audio_tokens"])
}

/// A result finds its call by the id, so one without gets an id that follows from the response.
fn give_ids(calls: &mut [ToolCall], response: &Value) {
    let mut sum = None;
    for (at, call) in calls.iter_mut().enumerate().filter(|(_, call)| call.id.is_empty()) {
        let sum = sum.get_or_insert_with(|| crc32fast::hash(response.to_string().as_bytes()));
        call.id = format!("call_{sum:08x}_{at}");
    }
}

/// Gives a call what a server requires when it comes back, even if that server left it out.
fn repair(call: &mut Value, read: &ToolCall) {
    if call["id"] != *read.id {
        call["id"] = read.id.as_str().into();
    }
    if call["function"].is_object() {
        repair_arguments(&mut call["function"]);
        if call["type"].is_null() {
            call["type"] = "function".into();
        }
    }
}

fn said(message: &Value) -> String {
    texts(&message["content"]).chain(message["refusal"].as_str()).collect()
}

fn call(call: &Value) -> Option<ToolCall> {
    let id = text(&call["id"]);
    Some(match call.get("function").filter(|function| function.is_object()) {
        Some(function) => {
            let arguments = match &function["arguments"] {
                Value::Null => Map::new().into(),
                arguments => arguments.clone(),
            };
            ToolCall::new(id, function["name"].as_str()?, arguments)
        }
        None => ToolCall::freeform(id, call["custom"]["name"].as_str()?, &call["custom"]["input"]),
    })
}
