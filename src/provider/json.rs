//! Edits to JSON that someone else wrote. A value of the wrong type is an error, never a panic.

use std::mem;

use base64::prelude::{BASE64_STANDARD, Engine};
use memchr::memmem;
use serde::de::IgnoredAny;
use serde_json::{Map, Value};

use super::Blocks;
use crate::error::{Error, ErrorCode, Result};
use crate::tool::{Media, ToolResult};

/// The elements of a list. A lone object is a list of one, as Google's APIs allow.
pub(super) fn items(value: &Value) -> &[Value] {
    match value {
        Value::Array(items) => items,
        Value::Object(_) => std::slice::from_ref(value),
        _ => &[],
    }
}

pub(super) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// An object that takes its values over, where `json!` would copy them.
pub(super) fn object<const N: usize>(fields: [(&str, Value); N]) -> Value {
    fields.into_iter().collect()
}

pub(super) fn take(parent: &mut Value, key: &str) -> Value {
    parent.get_mut(key).map(Value::take).unwrap_or_default()
}

pub(super) fn remove(parent: &mut Value, key: &str) -> Option<Value> {
    parent.as_object_mut()?.shift_remove(key)
}

/// The field `key`, made if it is missing.
pub(super) fn field<'a>(parent: &'a mut Value, key: &str) -> Result<&'a mut Value> {
    match parent {
        Value::Null | Value::Object(_) => Ok(&mut parent[key]),
        _ => Err(invalid(format!("expected a JSON object to hold `{key}`"))),
    }
}

/// The list in the field `key`, made if it is missing.
pub(super) fn list<'a>(parent: &'a mut Value, key: &str) -> Result<&'a mut Vec<Value>> {
    let slot = field(parent, key)?;
    match slot {
        Value::Null => *slot = Value::Array(Vec::new()),
        Value::Object(_) => *slot = Value::Array(vec![slot.take()]),
        _ => {}
    }
    slot.as_array_mut().ok_or_else(|| invalid(format!("`{key}` must be a list")))
}

/// As [`list`], for a field where a string is short for one element, which `make` spells out.
pub(super) fn list_or_string<'a>(
    parent: &'a mut Value,
    key: &str,
    make: impl Fn(String) -> Value,
) -> Result<&'a mut Vec<Value>> {
    if let Some(slot) = parent.get_mut(key)
        && let Value::String(short) = slot
    {
        // A blank string is accepted where a blank text block isn't.
        let short = Some(mem::take(short)).filter(|short| !short.trim().is_empty());
        *slot = short.into_iter().map(make).collect();
    }
    list(parent, key)
}

/// Appends the blocks that `parts` lacks. Returns the index of the part with the stable one.
pub(super) fn place(
    parts: &mut Vec<Value>,
    blocks: Blocks,
    make: impl Fn(String) -> Value,
) -> usize {
    let mut first = None;
    for block in blocks.iter() {
        let found = parts.iter().position(|part| contains(text(&part["text"]), block));
        first = first.or(found).or(Some(parts.len()));
        if found.is_none() {
            parts.push(make(block.to_owned()));
        }
    }
    first.unwrap_or_default()
}

/// Appends the blocks that `prompt` lacks, each as a paragraph.
pub(super) fn place_in_text(prompt: &mut String, blocks: Blocks) {
    for block in blocks.iter() {
        if !contains(prompt, block) {
            prompt.push_str(if prompt.is_empty() { "" } else { "\n\n" });
            prompt.push_str(block);
        }
    }
}

/// Preparing to search for a whole prompt or skill costs more than serialising a short request,
/// so its opening is tried first.
fn contains(text: &str, part: &str) -> bool {
    let (text, part) = (text.as_bytes(), part.as_bytes());
    let follows = |at| text[at..].starts_with(part) || memmem::find(&text[at..], part).is_some();
    text.len() >= part.len() && memmem::find(text, &part[..part.len().min(32)]).is_some_and(follows)
}

/// Whether any string within `value` holds `block`.
pub(super) fn mentions(value: &Value, block: &str) -> bool {
    match value {
        Value::String(text) => contains(text, block),
        Value::Array(items) => items.iter().any(|item| mentions(item, block)),
        Value::Object(fields) => fields.values().any(|field| mentions(field, block)),
        _ => false,
    }
}

/// The text of a message's content, be it a string or a list of parts.
pub(super) fn texts(content: &Value) -> impl Iterator<Item = &str> {
    let parts = items(content).iter().filter_map(|part| part["text"].as_str());
    content.as_str().into_iter().chain(parts)
}

/// A turn's content, without what Anthropic and Converse refuse even where the model wrote it:
/// arguments that aren't an object, and blank text. That stays beside reasoning, whose blocks must
/// not move.
pub(super) fn replayable(content: Value) -> Vec<Value> {
    let Value::Array(mut blocks) = content else { return Vec::new() };
    for block in &mut blocks {
        let call = if block["type"] == "tool_use" { Some(block) } else { block.get_mut("toolUse") };
        if let Some(input) =
            call.and_then(|call| call.get_mut("input")).filter(|it| !it.is_object())
        {
            *input = not_an_object(input.take());
        }
    }
    let reasons = |block: &Value| {
        text(&block["type"]).ends_with("thinking") || block.get("reasoningContent").is_some()
    };
    let is_blank = |block: &Value| block["text"].as_str().is_some_and(|it| it.trim().is_empty());
    if blocks.iter().any(is_blank) && !blocks.iter().any(reasons) {
        blocks.retain(|block| !is_blank(block));
    }
    blocks
}

/// Makes the `arguments` of one of OpenAI's calls the JSON of an object, since Ollama and vLLM
/// parse them when they come back.
pub(super) fn repair_arguments(call: &mut Value) {
    let Value::Object(call) = call else { return };
    let arguments = call.entry("arguments").or_insert(Value::Null);
    let json = text(arguments).trim();
    if arguments.is_object() || json.starts_with('{') && is_json(json) {
        return;
    }
    *arguments = match json {
        "" => "{}".into(),
        _ => not_an_object(arguments.take()).to_string().into(),
    };
}

pub(super) fn is_json(text: &str) -> bool {
    serde_json::from_str::<IgnoredAny>(text).is_ok()
}

fn not_an_object(arguments: Value) -> Value {
    object([("invalid_json", arguments)])
}

/// Copies the fields of `from` over `into`, but for `skip`. A null never replaces a value.
pub(super) fn overlay(into: &mut Map<String, Value>, from: &Value, skip: &[&str]) {
    for (key, value) in from.as_object().into_iter().flatten() {
        let is_news = into.get(key).is_none_or(|old| !value.is_null() && old != value);
        if is_news && !skip.contains(&key.as_str()) {
            into.insert(key.clone(), value.clone());
        }
    }
}

/// Adds a streamed fragment to the string in `slot`.
pub(super) fn append(slot: &mut Value, fragment: &str) {
    match slot {
        Value::String(text) => text.push_str(fragment),
        _ => *slot = fragment.into(),
    }
}

/// A result's text for an API that has no other way to say that a call failed.
pub(super) fn flagged_text(result: &ToolResult) -> Value {
    match result.is_error {
        true => format!("Error: {}", result.text).into(),
        false => result.text.as_str().into(),
    }
}

pub(super) fn base64(media: &Media, prefix: &str) -> Value {
    let mut encoded = prefix.to_owned();
    BASE64_STANDARD.encode_string(&media.bytes, &mut encoded);
    encoded.into()
}

pub(super) fn is_pdf(media: &Media) -> bool {
    media.media_type == "application/pdf"
}

pub(super) fn invalid(message: impl std::fmt::Display) -> Error {
    ErrorCode::RequestInvalid.error(message)
}

/// The start of something that a server sent, for an error message.
pub(crate) fn excerpt(text: &str) -> String {
    let shown = text.trim().chars().take(500);
    shown.map(|c| if c.is_control() { ' ' } else { c }).collect()
}

/// Fails with the provider's own words if a response or an event reports an error.
pub(super) fn check_error(value: &Value) -> Result<()> {
    match &value["error"] {
        Value::Null => Ok(()),
        error => Err(reported(error)),
    }
}

pub(super) fn reported(error: &Value) -> Error {
    let error = excerpt(&error.to_string());
    ErrorCode::ResponseInvalid.error(format!("the provider reported an error: {error}"))
}
