//! A whole response as the stream that its provider would have sent, with text and arguments in
//! small fragments.

use bytes::Bytes;
use serde_json::{Value, json};

use super::rules::each;
use crate::provider::Api;
use crate::provider::stream::{Encoding, Frame};

pub(super) fn encode(api: Api, request: &Value, response: &Value) -> Vec<Bytes> {
    let events = match api {
        Api::OpenAiChat => chat(response, request["stream_options"]["include_usage"] == true),
        Api::OpenAiResponses => responses(response),
        Api::Anthropic => anthropic(response),
        Api::BedrockConverse => converse(response),
        Api::Gemini => gemini(response),
    };
    let is_invoke_model = request.get("anthropic_version").is_some() && request["stream"] != true;
    let encoding = match api {
        Api::BedrockConverse => Encoding::Aws,
        _ if is_invoke_model => Encoding::AwsChunks,
        _ => Encoding::Sse,
    };
    let write = |data: Value| {
        let (name, mut bytes) = (data["type"].as_str().unwrap_or_default().into(), Vec::new());
        match api {
            Api::Gemini => bytes.extend(format!("data: {data}\r\n\r\n").bytes()),
            _ => encoding.write(&Frame { name, data, end: 0 }, &mut bytes),
        }
        Bytes::from(bytes)
    };
    events.into_iter().map(write).collect()
}

/// A string's text, or any other value's JSON, a few characters at a time.
fn fragments(value: &Value) -> Vec<String> {
    let whole: Vec<char> = match value {
        Value::Null => Vec::new(),
        Value::String(text) => text.chars().collect(),
        json => json.to_string().chars().collect(),
    };
    whole.chunks(12).map(String::from_iter).collect()
}

/// `base` with some fields replaced.
fn with(base: &Value, changes: Value) -> Value {
    let fields = [base, &changes].into_iter().filter_map(Value::as_object).flatten();
    fields.map(|(key, value)| (key, value.clone())).collect()
}

fn chat(response: &Value, include_usage: bool) -> Vec<Value> {
    let choice = &response["choices"][0];
    let base =
        with(response, json!({"object": "chat.completion.chunk", "choices": [], "usage": null}));
    let mut deltas = vec![json!({"role": "assistant", "content": null})];
    deltas.extend(
        fragments(&choice["message"]["content"]).iter().map(|text| json!({"content": text})),
    );
    for (index, call) in each(&choice["message"]["tool_calls"]).enumerate() {
        let function = with(&call["function"], json!({"arguments": ""}));
        deltas.push(
            json!({"tool_calls": [with(call, json!({"index": index, "function": function}))]}),
        );
        let more =
            |json| json!({"tool_calls": [{"index": index, "function": {"arguments": json}}]});
        deltas.extend(fragments(&call["function"]["arguments"]).into_iter().map(more));
    }
    let chunk = |delta: &Value, finish: &Value| {
        with(&base, json!({"choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}))
    };
    let mut events: Vec<_> = deltas.iter().map(|delta| chunk(delta, &Value::Null)).collect();
    events.push(chunk(&json!({}), &choice["finish_reason"]));
    events.extend(include_usage.then(|| with(&base, json!({"usage": response["usage"]}))));
    events.push("[DONE]".into());
    events
}

fn responses(response: &Value) -> Vec<Value> {
    let created = with(response, json!({"status": "in_progress", "output": [], "usage": null}));
    let mut events = vec![("created", json!({"response": created}))];
    for (index, item) in each(&response["output"]).enumerate() {
        let at = json!({"output_index": index, "item_id": item["id"]});
        let part = &item["content"][0];
        let (blank, name, whole, at) = match item["type"].as_str() {
            Some("message") => {
                let at = with(&at, json!({"content_index": 0, "logprobs": []}));
                (json!({"content": []}), "output_text.delta", &part["text"], at)
            }
            Some("function_call") => {
                (json!({"arguments": ""}), "function_call_arguments.delta", &item["arguments"], at)
            }
            _ => (json!({"encrypted_content": null}), "", &Value::Null, at),
        };
        events
            .push(("output_item.added", json!({"output_index": index, "item": with(item, blank)})));
        if !part.is_null() {
            events.push((
                "content_part.added",
                with(&at, json!({"part": with(part, json!({"text": ""}))})),
            ));
        }
        events.extend(
            fragments(whole).iter().map(|delta| (name, with(&at, json!({"delta": delta})))),
        );
        events.push(("output_item.done", json!({"output_index": index, "item": item})));
    }
    events.push((response["status"].as_str().unwrap_or_default(), json!({"response": response})));
    let label = |(number, (name, event))| {
        with(&json!({"type": format!("response.{name}"), "sequence_number": number}), event)
    };
    events.into_iter().enumerate().map(label).collect()
}

fn anthropic(response: &Value) -> Vec<Value> {
    let usage = with(&response["usage"], json!({"output_tokens": 0}));
    let start = with(response, json!({"content": [], "stop_reason": null, "usage": usage}));
    let mut events =
        vec![json!({"type": "message_start", "message": start}), json!({"type": "ping"})];
    for (index, block) in each(&response["content"]).enumerate() {
        let (blank, kind, key, whole) = match block["type"].as_str() {
            Some("tool_use") => (json!({"input": {}}), "input_json_delta", "partial_json", "input"),
            Some("text") => (json!({"text": ""}), "text_delta", "text", "text"),
            _ => {
                (json!({"thinking": "", "signature": ""}), "thinking_delta", "thinking", "thinking")
            }
        };
        let deltas =
            fragments(&block[whole]).into_iter().map(|more| json!({"type": kind, key: more}));
        let signature =
            block.get("signature").map(|it| json!({"type": "signature_delta", "signature": it}));
        events.push(json!({"type": "content_block_start", "index": index, "content_block": with(block, blank)}));
        let event = |delta| json!({"type": "content_block_delta", "index": index, "delta": delta});
        events.extend(deltas.chain(signature).map(event));
        events.push(json!({"type": "content_block_stop", "index": index}));
    }
    events.push(json!({
        "type": "message_delta",
        "delta": {"stop_reason": response["stop_reason"], "stop_sequence": null},
        "usage": {"output_tokens": response["usage"]["output_tokens"]},
    }));
    events.push(json!({"type": "message_stop"}));
    events
}

fn converse(response: &Value) -> Vec<Value> {
    let mut events = vec![json!({"messageStart": {"role": "assistant"}})];
    for (index, block) in each(&response["output"]["message"]["content"]).enumerate() {
        let (call, reasoning) = (&block["toolUse"], &block["reasoningContent"]["reasoningText"]);
        if !call.is_null() {
            let start = json!({"toolUse": {"toolUseId": call["toolUseId"], "name": call["name"]}});
            events.push(json!({"contentBlockStart": {"contentBlockIndex": index, "start": start}}));
        }
        let mut deltas: Vec<_> =
            fragments(&block["text"]).iter().map(|text| json!({"text": text})).collect();
        deltas.extend(
            fragments(&call["input"]).iter().map(|json| json!({"toolUse": {"input": json}})),
        );
        for (key, whole) in reasoning.as_object().into_iter().flatten() {
            deltas.extend(
                fragments(whole).iter().map(|more| json!({"reasoningContent": {key: more}})),
            );
        }
        let event =
            |delta| json!({"contentBlockDelta": {"contentBlockIndex": index, "delta": delta}});
        events.extend(deltas.into_iter().map(event));
        events.push(json!({"contentBlockStop": {"contentBlockIndex": index}}));
    }
    events.push(json!({"messageStop": {"stopReason": response["stopReason"], "p": "abcdef"}}));
    events.push(json!({"metadata": {"usage": response["usage"], "metrics": response["metrics"]}}));
    events
}

fn gemini(response: &Value) -> Vec<Value> {
    let candidate = &response["candidates"][0];
    let content = |part: Value| json!({"content": {"role": "model", "parts": [part]}});
    let parts = each(&candidate["content"]["parts"]).flat_map(|part| match part.get("text") {
        Some(text) => {
            fragments(text).iter().map(|text| with(part, json!({"text": text}))).collect()
        }
        None => vec![part.clone()],
    });
    let last =
        with(response, json!({"candidates": [with(candidate, content(json!({"text": ""})))]}));
    parts.map(|part| json!({"candidates": [content(part)]})).chain([last]).collect()
}
