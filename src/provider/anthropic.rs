//! Anthropic Messages. Vertex and Bedrock take the same body, with `anthropic_version` in place
//! of `model`, and only markers on blocks work on all three.

use std::collections::BTreeMap;

use serde_json::{Map, Value};

use super::dialect::{Blocks, Dialect, Reading, Stop, Usage};
use super::hints::{Hints, Traits};
use super::json::{
    append, base64, is_pdf, items, list, list_or_string, object, overlay, place, remove,
    replayable, take, text,
};
use super::markers::{Markers, fit};
use super::stream::{Assembler, parse_arguments, set_flag};
use crate::error::Result;
use crate::tool::{ToolCall, ToolResult, ToolSpec};

const MARKER: &str = "cache_control";

pub(super) struct Anthropic;

impl Dialect for Anthropic {
    fn add_prompt(&self, request: &mut Value, blocks: Blocks, model: &Traits) -> Result<()> {
        let at = place(list_or_string(request, "system", text_block)?, blocks, text_block);
        if !model.hints.caching.unwrap_or(true) {
            return Ok(());
        }
        let system = items(&request["system"]);
        let before = Markers::among(MARKER, items(&request["tools"]).iter().chain(&system[..at]));
        let later = system[at + 1..].iter().chain(items(&request["messages"]));
        let mut after = Markers::among(MARKER, later);
        after.add(&request[MARKER]);
        let block = &mut request["system"][at];
        match fit("ephemeral", before, &block[MARKER], after) {
            Some(marker) => block[MARKER] = marker,
            None => drop(remove(block, MARKER)),
        }
        Ok(())
    }

    fn declare(&self, tool: &ToolSpec) -> Value {
        tool.to_json("input_schema")
    }

    fn forced<'a>(&self, request: &'a Value) -> Option<Vec<&'a str>> {
        let choice = request.get("tool_choice")?;
        matches!(text(&choice["type"]), "any" | "tool")
            .then(|| choice["name"].as_str().into_iter().collect())
    }

    fn unforce(&self, request: &mut Value) {
        remove(&mut request["tool_choice"], "name");
        request["tool_choice"]["type"] = "auto".into();
    }

    /// Vertex needs the flag and Bedrock refuses it. Where the version doesn't tell them apart,
    /// the flag stays as the host set it.
    fn set_streaming(&self, request: &mut Value, streaming: bool) {
        let version = request["anthropic_version"].as_str();
        if !streaming || version.is_none_or(|version| version.starts_with("vertex")) {
            set_flag(request, streaming);
        }
    }

    fn assembler(&self) -> Box<dyn Assembler> {
        Box::<Events>::default()
    }

    fn read(&self, response: &Value) -> Option<Reading> {
        let (usage, mut reading) = (&response["usage"], Reading::default());
        for block in response["content"].as_array()? {
            match text(&block["type"]) {
                "text" => reading.text.push_str(text(&block["text"])),
                "tool_use" => {
                    let (id, name) = (block["id"].as_str()?, block["name"].as_str()?);
                    reading.calls.push(ToolCall::new(id, name, block["input"].clone()));
                }
                _ => {}
            }
        }
        reading.stop = match text(&response["stop_reason"]) {
            "end_turn" | "tool_use" | "stop_sequence" | "" => Stop::Finished,
            "pause_turn" => Stop::Paused,
            // The host asked to be handed the conversation after each summary.
            "compaction" => Stop::ForHost,
            _ => Stop::CutOff,
        };
        reading.usage = Usage::apart([
            &usage["input_tokens"],
            &usage["cache_read_input_tokens"],
            &usage["cache_creation_input_tokens"],
            &usage["output_tokens"],
        ]);
        Some(reading)
    }

    fn extend(
        &self,
        request: &mut Value,
        mut response: Value,
        results: &[&ToolResult],
        hints: &Hints,
    ) -> Result<()> {
        // A turn that ran code can only go on in the container where it started.
        if let Some(id) = response["container"]["id"].as_str()
            && request["container"].is_null()
        {
            request["container"] = id.into();
        }
        let results = results.iter().map(|result| result_block(result, hints)).collect();
        let said = replayable(take(&mut response, "content"));
        let turns = [("assistant", said.into()), ("user", results)];
        let turns = turns.into_iter().filter(|(_, content)| !items(content).is_empty());
        list(request, "messages")?.extend(
            turns.map(|(role, content)| object([("role", role.into()), ("content", content)])),
        );
        Ok(())
    }
}

fn text_block(text: String) -> Value {
    object([("type", "text".into()), ("text", text.into())])
}

fn result_block(result: &ToolResult, hints: &Hints) -> Value {
    let content = match result.media.as_ref().filter(|_| hints.media.unwrap_or(true)) {
        None => result.text.as_str().into(),
        Some(media) => {
            let source = object([
                ("type", "base64".into()),
                ("media_type", media.media_type.into()),
                ("data", base64(media, "")),
            ]);
            let kind = if is_pdf(media) { "document" } else { "image" };
            let caption = (!result.text.trim().is_empty()).then(|| text_block(result.text.clone()));
            caption
                .into_iter()
                .chain([object([("type", kind.into()), ("source", source)])])
                .collect()
        }
    };
    let id = result.call_id.as_str().into();
    let mut block =
        object([("type", "tool_result".into()), ("tool_use_id", id), ("content", content)]);
    if result.is_error {
        block["is_error"] = true.into();
    }
    block
}

#[derive(Default)]
struct Events {
    message: Map<String, Value>,
    usage: Map<String, Value>,
    /// Each block, with the JSON of its input so far.
    blocks: BTreeMap<u64, (Value, String)>,
    is_done: bool,
}

impl Assembler for Events {
    fn push(&mut self, event: &Value) -> Result<String> {
        let index = event["index"].as_u64().unwrap_or(0);
        match text(&event["type"]) {
            "message_start" => {
                overlay(&mut self.message, &event["message"], &[]);
                overlay(&mut self.usage, &event["message"]["usage"], &[]);
            }
            "content_block_start" if event["content_block"].is_object() => {
                self.blocks.insert(index, (event["content_block"].clone(), String::new()));
                return Ok(text(&event["content_block"]["text"]).into());
            }
            "content_block_delta" => {
                if let Some((block, input)) = self.blocks.get_mut(&index) {
                    return Ok(apply(&event["delta"], block, input).into());
                }
            }
            // The provider has withdrawn this block.
            "content_block_stop" if event["incomplete"] == true => drop(self.blocks.remove(&index)),
            "message_delta" => {
                overlay(&mut self.message, &event["delta"], &[]);
                overlay(&mut self.message, event, &["type", "delta", "usage"]);
                overlay(&mut self.usage, &event["usage"], &[]);
            }
            "message_stop" => self.is_done = true,
            _ => {}
        }
        Ok(String::new())
    }

    fn finish(mut self: Box<Self>) -> Option<Value> {
        let content = self.blocks.into_values().map(|(mut block, input)| {
            if !input.is_empty() {
                block["input"] = parse_arguments(input);
            } else if block["type"] == "tool_use" && block["input"].is_null() {
                block["input"] = Map::new().into();
            }
            block
        });
        self.message.insert("content".into(), content.collect());
        self.message.insert("usage".into(), self.usage.into());
        self.is_done.then_some(self.message.into())
    }
}

/// Returns the text that the delta adds to the answer.
fn apply<'a>(delta: &'a Value, block: &mut Value, input: &mut String) -> &'a str {
    for (key, value) in delta.as_object().into_iter().flatten() {
        match (key.as_str(), value) {
            ("type", _) => {}
            ("partial_json", _) => input.push_str(text(value)),
            ("citation", _) => match &mut block["citations"] {
                Value::Array(citations) => citations.push(value.clone()),
                none => *none = vec![value.clone()].into(),
            },
            (_, Value::String(fragment)) => append(&mut block[key], fragment),
            _ => block[key] = value.clone(),
        }
    }
    if delta["type"] == "text_delta" { text(&delta["text"]) } else { "" }
}
