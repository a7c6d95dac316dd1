//! Chat Completions' deltas, put together into the message that the server would have sent whole.
//! They are merged by shape, so that a compatible server's own fields, such as its reasoning and
//! signatures, are whole when they go back to it.

use std::mem;

use serde_json::{Map, Value};

use super::{said, text_part};
use crate::error::Result;
use crate::provider::json::{append, is_json, items, overlay, remove, text};
use crate::provider::stream::Assembler;

/// Fields that describe a delta and not the message. Groq refuses its `channel` when it comes back.
const ABOUT_THE_DELTA: [&str; 3] = ["channel", "index", "token_id"];

/// Fields that are known to come in fragments. Any other may be a label, repeated in every delta.
const FRAGMENTED: [&str; 10] = [
    "content",
    "arguments",
    "reasoning",
    "reasoning_content",
    "thinking",
    "text",
    "summary",
    "refusal",
    "input",
    "data",
];

#[derive(Default)]
pub(super) struct Chunks {
    response: Map<String, Value>,
    choice: Map<String, Value>,
    message: Value,
    is_done: bool,
}

impl Assembler for Chunks {
    fn push(&mut self, chunk: &Value) -> Result<String> {
        self.is_done |= chunk == "[DONE]";
        let choices = chunk.get("choices");
        if choices.is_none() && chunk.get("usage").is_none() {
            return Ok(String::new());
        }
        overlay(&mut self.response, chunk, &["choices", "object", "obfuscation"]);
        let is_first = |choice: &&Value| choice["index"].as_u64().unwrap_or(0) == 0;
        let choice = choices.and_then(|choices| items(choices).iter().find(is_first));
        let Some(choice) = choice else { return Ok(String::new()) };
        let has_reason = !text(&choice["finish_reason"]).is_empty();
        // A chunk after the last one, with the usage, must not blank the reason.
        let skip = ["delta", "logprobs", "finish_reason"];
        overlay(
            &mut self.choice,
            choice,
            if self.is_done && !has_reason { &skip } else { &skip[..2] },
        );
        self.is_done |= has_reason;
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
        for key in ABOUT_THE_DELTA {
            remove(&mut self.message, key);
        }
        if let Some(Value::Array(calls)) = self.message.get_mut("tool_calls") {
            calls.iter_mut().for_each(|call| drop(remove(call, "index")));
        }
        // Kimi streams the usage inside the choice, and Groq in a field of its own.
        let groqs = || self.response.get("x_groq")?.get("usage").cloned();
        if self.response.get("usage").is_none_or(Value::is_null)
            && let Some(usage) = self.choice.shift_remove("usage").or_else(groqs)
        {
            self.response.insert("usage".into(), usage);
        }
        self.choice.entry("finish_reason").or_insert(Value::Null);
        self.choice.insert("message".into(), self.message);
        self.response.insert("object".into(), "chat.completion".into());
        self.response.insert("choices".into(), vec![Value::Object(self.choice)].into());
        self.is_done.then_some(Value::Object(self.response))
    }
}

/// Mistral switches between a string and a list of parts within one message's content, where a
/// string is short for a text part.
fn merge(whole: &mut Value, delta: &Value) {
    match (&mut *whole, delta) {
        (_, Value::Null) => {}
        (Value::Array(parts), Value::String(fragment)) => {
            if !fragment.is_empty() {
                merge_element(parts, &text_part(fragment.clone()));
            }
        }
        (_, Value::String(fragment)) => append(whole, fragment),
        (Value::Object(fields), Value::Object(deltas)) => {
            for (key, delta) in deltas {
                let slot = fields.entry(key).or_insert(Value::Null);
                if !delta.is_string() || FRAGMENTED.contains(&key.as_str()) || slot != delta {
                    merge(slot, delta);
                }
            }
        }
        (Value::Array(elements), Value::Array(deltas)) => {
            deltas.iter().for_each(|delta| merge_element(elements, delta));
        }
        (Value::String(start), Value::Array(_)) if !start.is_empty() => {
            *whole = vec![text_part(mem::take(start))].into();
            merge(whole, delta);
        }
        _ => *whole = delta.clone(),
    }
}

fn merge_element(elements: &mut Vec<Value>, delta: &Value) {
    let index = delta.get("index");
    let open = if index.is_some() || delta.get("function").is_some() {
        elements.iter_mut().rfind(|element| element.get("index") == index)
    } else if matches!(text(&delta["type"]), "text" | "thinking" | "reasoning.text") {
        elements.last_mut()
    } else {
        None
    };
    match open.filter(|element| !starts_another(element, delta)) {
        Some(element) => merge(element, delta),
        None => elements.push(delta.clone()),
    }
}

/// Some servers give every call the index 0, or none, and some give it no id either.
fn starts_another(element: &Value, delta: &Value) -> bool {
    let differs =
        |old: &Value, new: &Value| !text(old).is_empty() && !text(new).is_empty() && old != new;
    if differs(&element["id"], &delta["id"]) || differs(&element["type"], &delta["type"]) {
        return true;
    }
    // Each of OpenRouter's is whole, and two joined can't be decrypted.
    if delta["type"] == "reasoning.encrypted" {
        return true;
    }
    let (old, new) = (&element["function"], &delta["function"]);
    let is_named = |function: &Value| !text(&function["name"]).is_empty();
    let is_whole = || is_json(text(&old["arguments"]));
    text(&element["id"]).is_empty()
        && is_named(old)
        && is_named(new)
        && (delta.get("index").is_none() || differs(&old["name"], &new["name"]) || is_whole())
}
