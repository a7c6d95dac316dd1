//! Amazon Bedrock Converse. One body serves many makers' models, and the model is named in the
//! URL, so whatever only some of them take waits until we know which it is.

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};

use super::dialect::{ACKNOWLEDGEMENT, Blocks, Dialect, Reading, Stop, Usage};
use super::families::CacheMarker;
use super::hints::{Hints, Traits};
use super::images::Images;
use super::json::{
    append, base64, field, flagged_text, is_pdf, items, list, object, overlay, place, remove,
    replayable, reported, take, text, texts,
};
use super::markers::{Markers, fit};
use super::stream::{Assembler, parse_arguments};
use crate::error::Result;
use crate::tool::{Media, ToolCall, ToolResult, ToolSpec};

const MARKER: &str = "cachePoint";

pub(super) struct Converse;

impl Dialect for Converse {
    fn add_prompt(&self, request: &mut Value, blocks: Blocks, model: &Traits) -> Result<()> {
        let at = place(list(request, "system")?, blocks, text_block) + 1;
        let (earlier, later) = items(&request["system"]).split_at(at);
        let current = later.first().map_or(&Value::Null, |block| &block[MARKER]);
        let end = at + usize::from(!current.is_null());
        let later = &later[end - at..];
        let tools = items(&request["toolConfig"]["tools"]);
        let before = Markers::among(MARKER, tools.iter().chain(earlier));
        let after = Markers::among(MARKER, later.iter().chain(items(&request["messages"])));
        // A marker of the host's own shows that the model takes them.
        let has_markers = end > at || before.count() + after.count() > 0;
        if model.hints.caching.unwrap_or(has_markers) || model.takes(CacheMarker::CachePoint) {
            let is_marked = later.first().is_some_and(|block| block.get(MARKER).is_some());
            let marker = fit("default", before, current, after).filter(|_| !is_marked);
            list(request, "system")?
                .splice(at..end, marker.map(|marker| object([(MARKER, marker)])));
        }
        Ok(())
    }

    fn add_user_text(&self, request: &mut Value, text: &str, model: &Traits) -> Result<()> {
        let last = items(&request["messages"]).last().map(|last| items(&last["content"]));
        if last.unwrap_or_default().iter().any(|block| block.get("toolResult").is_some())
            && !model.get(|row| row.text_after_results).unwrap_or(false)
        {
            add(request, "assistant", vec![text_block(ACKNOWLEDGEMENT.into())])?;
        }
        add(request, "user", vec![text_block(text.into())])
    }

    fn declare(&self, tool: &ToolSpec) -> Value {
        let mut spec = tool.to_json("inputSchema");
        // Nova doesn't take it, and it binds no model outside strict mode.
        if spec["inputSchema"]["additionalProperties"] == false {
            remove(&mut spec["inputSchema"], "additionalProperties");
        }
        spec["inputSchema"] = object([("json", spec["inputSchema"].take())]);
        object([("toolSpec", spec)])
    }

    fn declared<'a>(&self, request: &'a Value) -> Vec<&'a Value> {
        items(&request["toolConfig"]["tools"]).iter().collect()
    }

    fn declarations<'a>(&self, request: &'a mut Value) -> Result<&'a mut Vec<Value>> {
        list(field(request, "toolConfig")?, "tools")
    }

    fn refuses_tools(&self, request: &Value, model: &Traits) -> Option<&'static str> {
        (!request["promptVariables"].is_null() || model.name.contains(":prompt/"))
            .then_some("a managed prompt takes neither `system` nor `toolConfig`")
    }

    fn forced<'a>(&self, request: &'a Value) -> Option<Vec<&'a str>> {
        let choice = request["toolConfig"].get("toolChoice")?;
        choice
            .get("any")
            .map(|_| Vec::new())
            .or_else(|| Some(vec![choice["tool"]["name"].as_str()?]))
    }

    fn unforce(&self, request: &mut Value) {
        remove(&mut request["toolConfig"], "toolChoice");
    }

    fn assembler(&self) -> Box<dyn Assembler> {
        Box::<Events>::default()
    }

    fn read(&self, response: &Value) -> Option<Reading> {
        let (usage, mut reading) = (&response["usage"], Reading::default());
        for block in response["output"]["message"]["content"].as_array()? {
            match block.get("toolUse") {
                Some(call) if call["type"] == "server_tool_use" => {}
                Some(call) => {
                    let (id, name) = (call["toolUseId"].as_str()?, call["name"].as_str()?);
                    reading.calls.push(ToolCall::new(id, name, call["input"].clone()));
                }
                None => {
                    reading
                        .text
                        .extend(texts(block).chain(texts(&block["citationsContent"]["content"])));
                }
            }
        }
        reading.stop = Stop::after(&response["stopReason"]);
        reading.usage = Usage::apart([
            &usage["inputTokens"],
            &usage["cacheReadInputTokens"],
            &usage["cacheWriteInputTokens"],
            &usage["outputTokens"],
        ]);
        Some(reading)
    }

    fn extend(
        &self,
        request: &mut Value,
        mut response: Value,
        _: &Reading,
        results: &[&ToolResult],
        hints: &Hints,
    ) -> Result<()> {
        let model = &hints.traits(request);
        let mut images = Images::of(request, false);
        let results = results.iter().map(|result| {
            let media = result.media.as_ref().filter(|media| model.reads(media).unwrap_or(false));
            result_block(result, media.filter(|media| images.admit(media)), model)
        });
        let results = results.collect();
        let said = take(&mut response["output"]["message"], "content");
        add(request, "assistant", replayable(said))?;
        add(request, "user", results)
    }
}

/// Roles must alternate, so content joins a last message of the same role.
fn add(request: &mut Value, role: &str, content: Vec<Value>) -> Result<()> {
    let messages = list(request, "messages")?;
    match messages.last_mut() {
        _ if content.is_empty() => {}
        Some(last) if last["role"] == role => list(last, "content")?.extend(content),
        _ => messages.push(object([("role", role.into()), ("content", content.into())])),
    }
    Ok(())
}

fn text_block(text: String) -> Value {
    object([("text", text.into())])
}

fn result_block(result: &ToolResult, media: Option<&Media>, model: &Traits) -> Value {
    let has_status = result.is_error && model.get(|row| row.error_status).unwrap_or(false);
    let said = if has_status { result.text.as_str().into() } else { flagged_text(result) };
    let attachment = media.map(|media| {
        let format = media.media_type.rsplit('/').next().into();
        let mut file =
            object([("format", format), ("source", object([("bytes", base64(media, ""))]))]);
        if !is_pdf(media) {
            return object([("image", file)]);
        }
        // Each document needs a name of its own, without punctuation.
        let id = result.call_id.chars().filter(char::is_ascii_alphanumeric);
        file["name"] = "resource-".chars().chain(id).collect::<String>().into();
        object([("document", file)])
    });
    let content = [object([("text", said)])].into_iter().chain(attachment).collect();
    let mut block = object([("toolUseId", result.call_id.as_str().into()), ("content", content)]);
    if has_status {
        block["status"] = "error".into();
    }
    object([("toolResult", block)])
}

/// Takes each event as `{name: payload}`.
#[derive(Default)]
struct Events {
    response: Map<String, Value>,
    blocks: BTreeMap<u64, Block>,
}

#[derive(Default)]
struct Block {
    /// The start of a call, a result or an image: its kind, and its fields.
    start: Option<(String, Map<String, Value>)>,
    text: String,
    /// A call's arguments, or an image in base64.
    data: String,
    reasoning: Map<String, Value>,
    /// The citations of a text, or the content of a result.
    parts: Vec<Value>,
}

impl Assembler for Events {
    fn push(&mut self, event: &Value) -> Result<String> {
        let Some((name, payload)) = only_field(event) else { return Ok(String::new()) };
        let index = payload["contentBlockIndex"].as_u64().unwrap_or(0);
        match name.as_str() {
            "contentBlockStart" => {
                self.blocks.entry(index).or_default().start = only_field(&payload["start"])
                    .and_then(|(kind, fields)| Some((kind.clone(), fields.as_object()?.clone())));
            }
            "contentBlockDelta" => {
                self.blocks.entry(index).or_default().apply(&payload["delta"]);
                return Ok(text(&payload["delta"]["text"]).into());
            }
            // `p` is padding.
            "messageStop" | "metadata" => overlay(&mut self.response, payload, &["p"]),
            name if name.ends_with("Exception") => return Err(reported(event)),
            _ => {}
        }
        Ok(String::new())
    }

    fn finish(mut self: Box<Self>) -> Option<Value> {
        self.response.get("stopReason")?;
        let content = self.blocks.into_values().filter_map(Block::finish).collect();
        let message = object([("role", "assistant".into()), ("content", content)]);
        self.response.insert("output".into(), object([("message", message)]));
        Some(self.response.into())
    }
}

fn only_field(union: &Value) -> Option<(&String, &Value)> {
    union.as_object()?.iter().next()
}

impl Block {
    fn apply(&mut self, delta: &Value) {
        let Some((kind, delta)) = only_field(delta) else { return };
        match kind.as_str() {
            "text" => self.text.push_str(text(delta)),
            "toolUse" => self.data.push_str(text(&delta["input"])),
            "image" => self.data.push_str(text(&delta["source"]["bytes"])),
            "citation" | "toolResult" => self.parts.extend_from_slice(items(delta)),
            "reasoningContent" => {
                for (key, fragment) in delta.as_object().into_iter().flatten() {
                    append(self.reasoning.entry(key).or_insert(Value::Null), text(fragment));
                }
            }
            _ => {}
        }
    }

    fn finish(mut self) -> Option<Value> {
        if let Some((kind, mut fields)) = self.start {
            let (key, value) = match kind.as_str() {
                "toolUse" => ("input", parse_arguments(self.data)),
                "image" => ("source", object([("bytes", self.data.into())])),
                _ => ("content", self.parts.into()),
            };
            fields.insert(key.into(), value);
            Some(object([(&kind, fields.into())]))
        } else if self.reasoning.contains_key("redactedContent") {
            Some(object([("reasoningContent", self.reasoning.into())]))
        } else if !self.reasoning.is_empty() {
            self.reasoning.entry("text").or_insert("".into());
            Some(json!({"reasoningContent": {"reasoningText": self.reasoning}}))
        } else if !self.parts.is_empty() {
            Some(
                json!({"citationsContent": {"content": [{"text": self.text}], "citations": self.parts}}),
            )
        } else {
            (!self.text.is_empty()).then(|| text_block(self.text))
        }
    }
}
