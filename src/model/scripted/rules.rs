//! The providers' rules for a request, checked without the code that builds requests.

use std::fmt::Display;

use serde_json::{Value, json};

use crate::error::{Error, ErrorCode, Result};
use crate::provider::Api;

const MARKERS: [&str; 3] = ["cache_control", "cachePoint", "prompt_cache_breakpoint"];

pub(super) fn reject(reason: impl Display) -> Error {
    ErrorCode::RequestInvalid.error(format!("the scripted model got a request that {reason}"))
}

pub(super) fn each(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

pub(super) fn history(api: Api, request: &Value) -> Result<Vec<Value>> {
    let key = match api {
        Api::OpenAiResponses => "input",
        Api::Gemini => "contents",
        _ => "messages",
    };
    match &request[key] {
        Value::Array(messages) => Ok(messages.clone()),
        Value::String(text) if key == "input" => Ok(vec![json!({"role": "user", "content": text})]),
        _ => Err(reject(format!("has no list `{key}`"))),
    }
}

/// A message's content as a list, whichever way it is written.
pub(super) fn blocks(content: &Value) -> &[Value] {
    match content {
        Value::Array(blocks) => blocks,
        Value::Null => &[],
        one => std::slice::from_ref(one),
    }
}

/// Four at most, and the one-hour ones first.
pub(super) fn check_markers(api: Api, request: &Value) -> Result<()> {
    let (key, tools) = match api {
        Api::Anthropic => (MARKERS[0], &request["tools"]),
        Api::BedrockConverse => (MARKERS[1], &request["toolConfig"]["tools"]),
        _ => return Ok(()),
    };
    let content = each(&request["messages"]).flat_map(|message| each(&message["content"]));
    let content = content.flat_map(|block| each(&block["content"]).chain([block]));
    let holders = each(tools).chain(each(&request["system"])).chain(content).chain([request]);
    let markers = holders.map(|holder| &holder[key]).filter(|marker| !marker.is_null());
    let are_short: Vec<_> = markers.map(|marker| marker["ttl"] != "1h").collect();
    if are_short.len() > 4 {
        Err(reject("has more than four cache markers"))
    } else if !are_short.is_sorted() {
        Err(reject("has a one-hour cache marker after a five-minute one"))
    } else {
        Ok(())
    }
}

/// A call's arguments are an object, even if the model streamed something else.
pub(super) fn check_inputs(messages: &[Value]) -> Result<()> {
    let content = messages.iter().flat_map(|message| each(&message["content"]));
    let mut calls = content.filter_map(|block| {
        block.get("toolUse").or((block["type"] == "tool_use").then_some(block))
    });
    let functions = messages.iter().flat_map(|message| each(&message["tool_calls"]));
    let functions = functions.map(|call| &call["function"]).chain(messages);
    let mut written = functions.filter_map(|function| function["arguments"].as_str());
    if calls.all(|call| call["input"].is_object()) && written.all(|it| as_object(it).is_some()) {
        Ok(())
    } else {
        Err(reject("has a call whose arguments are not an object"))
    }
}

fn as_object(json: &str) -> Option<Value> {
    serde_json::from_str(json).ok().filter(Value::is_object)
}

/// The request with the prompt and the tools of the message thread that it continues.
pub(super) fn in_thread(request: &Value, first: &Value) -> Result<Value> {
    let mut whole = request.clone();
    for key in ["system", "tools"] {
        if request.get(key).is_some() {
            return Err(reject(format!("continues a thread and has `{key}`")));
        }
        whole[key] = first[key].clone();
    }
    Ok(whole)
}

/// What a model has seen, less what providers don't count as a change: cache markers, a string in
/// place of one text block, and the repair of what they would refuse.
pub(super) struct Prefix {
    setup: Vec<(&'static str, Vec<Value>)>,
    messages: Vec<Value>,
    /// The model's own turn, which must come next.
    turn: Vec<Value>,
}

impl Prefix {
    pub(super) fn of(request: &Value, messages: &[Value]) -> Self {
        let setup = [
            ("system prompt", &request["system"]),
            ("system prompt", &request["systemInstruction"]),
            ("system prompt", &request["system_instruction"]),
            ("tools", &request["tools"]),
            ("tools", &request["toolConfig"]["tools"]),
        ];
        let setup =
            setup.map(|(name, value)| (name, blocks(value).iter().filter_map(bare).collect()));
        Self { setup: setup.into(), messages: flatten(messages), turn: Vec::new() }
    }

    pub(super) fn expect(&mut self, turn: &[Value]) {
        self.turn = flatten(turn);
    }

    /// The very same request again is a retry.
    pub(super) fn check_extends(&self, before: &Self) -> Result<()> {
        if let Some(((name, _), _)) =
            self.setup.iter().zip(&before.setup).find(|(now, then)| now != then)
        {
            return Err(reject(format!("changes the {name} of the one before")));
        }
        match self.messages.strip_prefix(before.messages.as_slice()) {
            None => Err(reject("changes the messages of the one before")),
            Some(new) if new.is_empty() || new.starts_with(&before.turn) => Ok(()),
            Some(_) => Err(reject("alters or leaves out the model's last turn")),
        }
    }
}

/// Each block of content, paired with the rest of its message.
fn flatten(messages: &[Value]) -> Vec<Value> {
    let mut flat = Vec::new();
    for message in messages {
        let mut message = message.clone();
        undo_repair(&mut message);
        let calls = message.get_mut("tool_calls").and_then(Value::as_array_mut).into_iter();
        calls.flatten().filter_map(|call| call.get_mut("function")).for_each(undo_repair);
        let mut envelope = message.as_object().cloned().unwrap_or_default();
        let content =
            envelope.remove("content").or_else(|| envelope.remove("parts")).unwrap_or_default();
        flat.extend(blocks(&content).iter().filter_map(bare).map(|block| json!([envelope, block])));
        if blocks(&content).is_empty() {
            flat.push(envelope.into());
        }
    }
    flat
}

/// Gives a call in one of OpenAI's APIs the arguments that the model wrote.
fn undo_repair(function: &mut Value) {
    let Some(Value::String(written)) = function.get_mut("arguments") else { return };
    if written.trim().is_empty() {
        *written = "{}".into();
    } else if let Some(original) =
        as_object(written).as_ref().and_then(|it| it["invalid_json"].as_str())
    {
        *written = original.into();
    }
}

fn bare(block: &Value) -> Option<Value> {
    let Value::Object(mut fields) = block.clone() else { return Some(block.clone()) };
    fields.retain(|key, _| !MARKERS.contains(&key.as_str()));
    if let Some(input) = fields.get_mut("input").filter(|input| input.get("invalid_json").is_some())
    {
        *input = input["invalid_json"].take();
    }
    if let Some(call) = fields.get_mut("toolUse") {
        *call = bare(call)?;
    }
    match fields.get("text") {
        Some(Value::String(text)) if text.trim().is_empty() && fields.len() <= 2 => None,
        Some(text) if fields.keys().all(|key| key == "text" || key == "type") => Some(text.clone()),
        _ => (!fields.is_empty()).then(|| fields.into()),
    }
}
