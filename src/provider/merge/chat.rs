//! Chat Completions: the text of every round in one message.

use serde_json::{Value, json};

use super::{BREAK, Cursor, Fate, Hidden, Merge, hide_in, prepend, update};
use crate::provider::json::{items, remove, text};

const DELTA: &str = "/choices/0/delta";

/// Where servers stream their usage: OpenAI, Kimi and Groq.
const USAGE: [&str; 3] = ["/usage", "/choices/0/usage", "/x_groq/usage"];

pub(super) struct Chat;

impl Merge for Chat {
    fn turn(&self) -> &'static str {
        "/choices/0/message"
    }

    fn hide(&self, response: &mut Value, hidden: &Hidden) -> bool {
        let Some(message) = response.pointer_mut(self.turn()) else { return false };
        let has_hidden =
            hide_in(message, "/tool_calls", |call| hidden.has(&call["function"]["name"]));
        if has_hidden && items(&message["tool_calls"]).is_empty() {
            remove(message, "tool_calls");
            // A last round has no calls but ours only if it was cut off, which gateways may not say.
            let reason = &mut response["choices"][0]["finish_reason"];
            if reason.is_null() || reason == "tool_calls" {
                *reason = "length".into();
            }
        }
        has_hidden
    }

    fn join(&self, mut earlier: Value, message: &mut Value) {
        for key in ["content", "reasoning", "reasoning_content", "reasoning_details"] {
            let Some(earlier) = earlier.get_mut(key).map(Value::take) else { continue };
            let parts = |content: Value| match content {
                Value::String(said) => json!([{"type": "text", "text": said}]),
                parts => parts,
            };
            match (earlier, &mut message[key]) {
                (earlier, _) if is_blank(&earlier) => {}
                (earlier, later) if is_blank(later) => *later = earlier,
                (Value::String(earlier), Value::String(later)) => {
                    later.insert_str(0, &(earlier + BREAK))
                }
                (earlier, later) => {
                    *later = parts(later.take());
                    prepend(parts(earlier), later);
                }
            }
        }
    }

    fn pass(&self, chunk: &mut Value, cursor: &mut Cursor, hidden: &Hidden) -> Fate {
        if chunk.get("choices").is_none() {
            return if *chunk == "[DONE]" { Fate::Held } else { Fate::Kept };
        }
        // Azure's first chunk has a blank id.
        for key in ["id", "created"] {
            if !cursor.is_later_round && !text(&chunk["id"]).is_empty() {
                cursor.carried.entry(key).or_insert_with(|| chunk[key].clone());
            } else if let Some(first) = cursor.carried.get(key).filter(|_| cursor.is_later_round) {
                chunk[key] = first.clone();
            }
        }
        let mut is_edited = cursor.is_later_round;
        if let Some(delta) = chunk.pointer_mut(DELTA) {
            // The SDKs would join a second role to the first.
            if cursor.is_later_round {
                remove(delta, "role");
            }
            cursor.set_apart(delta.get_mut("content"));
            is_edited |= place_calls(delta, cursor, hidden);
        }
        if !text(&chunk["choices"][0]["finish_reason"]).is_empty() {
            Fate::Held
        } else if is_edited && !says_anything(chunk) {
            Fate::Dropped
        } else {
            Fate::edited_if(is_edited)
        }
    }

    fn interrupt(&self, chunk: &mut Value) -> bool {
        for pointer in USAGE.iter().chain(&["/choices/0/finish_reason"]) {
            chunk.pointer_mut(pointer).map(Value::take);
        }
        says_anything(chunk)
    }

    fn conclude(&self, chunk: &mut Value, whole: &Value, _: &mut Cursor) {
        USAGE.iter().for_each(|pointer| update(chunk, pointer, &whole["usage"]));
        update(chunk, "/choices/0/finish_reason", &whole["choices"][0]["finish_reason"]);
    }

    fn error(&self, error: Value, _: &mut Cursor) -> Value {
        json!({"error": error})
    }
}

/// Returns whether that changed `delta`. Only a call's first fragment has its name.
fn place_calls(delta: &mut Value, cursor: &mut Cursor, hidden: &Hidden) -> bool {
    let Some(Value::Array(calls)) = delta.get_mut("tool_calls") else { return false };
    let mut is_edited = false;
    calls.retain_mut(|call| {
        let name = &call["function"]["name"];
        if !text(name).is_empty() || call.get("custom").is_some() {
            cursor.start_block(&call["index"], hidden.has(name));
        }
        let fate = cursor.place(call, "index");
        is_edited |= fate != Fate::Kept;
        fate != Fate::Dropped
    });
    if is_edited && calls.is_empty() {
        remove(delta, "tool_calls");
    }
    is_edited
}

fn is_blank(value: &Value) -> bool {
    value.is_null() || value == "" || value.as_array().is_some_and(Vec::is_empty)
}

fn says_anything(chunk: &Value) -> bool {
    let delta = chunk.pointer(DELTA).and_then(Value::as_object);
    delta.is_some_and(|delta| !delta.values().all(is_blank)) || chunk["usage"].is_object()
}
