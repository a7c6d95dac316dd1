//! Anthropic Messages. Vertex and Bedrock take the same body, with `anthropic_version` in place
//! of `model`, and only markers on blocks work on all three.

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};

use super::dialect::{Blocks, Dialect, Reading, Stop, Usage};
use super::hints::{Hints, Traits};
use super::images::Images;
use super::json::{
    append, base64, is_pdf, items, list, list_or_string, object, overlay, place, remove,
    replayable, take, text,
};
use super::markers::set_cache_control;
use super::stream::{Assembler, parse_arguments, set_flag};
use crate::error::Result;
use crate::tool::{Media, ToolCall, ToolResult, ToolSpec};

pub(super) struct Anthropic;

impl Dialect for Anthropic {
    fn add_prompt(&self, request: &mut Value, blocks: Blocks, model: &Traits) -> Result<()> {
        let at = place(list_or_string(request, "system", text_block)?, blocks, text_block);
        if model.hints.caching.unwrap_or(true) {
            set_cache_control(request, None, at);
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
            "pause_turn" => Stop::Paused,
            // The host asked to be handed the conversation after each summary.
            "compaction" => Stop::ForHost,
            _ => Stop::after(&response["stop_reason"]),
        };
        // The top level counts the model's own turns, and not a compaction's or an advisor's.
        let is_extra =
            |step: &&Value| !matches!(text(&step["type"]), "message" | "fallback_message");
        let extra = items(&usage["iterations"]).iter().filter(is_extra);
        reading.usage = extra.chain([usage]).map(tokens).sum();
        Some(reading)
    }

    fn extend(
        &self,
        request: &mut Value,
        mut response: Value,
        reading: &Reading,
        results: &[&ToolResult],
        hints: &Hints,
    ) -> Result<()> {
        if let Some(id) = response["container"]["id"].as_str() {
            stay_in_container(request, id);
        }
        let is_thread = continues_thread(request);
        let mut images = Images::of(request, is_thread);
        let answers = results.iter().map(|result| {
            let reads = |media: &&Media| hints.traits(request).reads(media).unwrap_or(true);
            let media = result.media.as_ref().filter(reads);
            result_block(result, media.filter(|media| images.admit(media)))
        });
        let answers: Vec<_> = answers.collect();
        let was_resumed = request["resumption"]["token"].is_string();
        let is_paused = reading.stop == Stop::Paused && results.is_empty();
        let resumes = set_resumption(request, &response, is_paused);
        if is_thread {
            request["thread"]["previous_message_id"] = take(&mut response, "id");
            list(request, "messages")?.clear();
        } else {
            // A token is valid only for the very blocks that came with it, all in one message.
            let said = match take(&mut response, "content") {
                Value::Array(blocks) if resumes => blocks,
                content => replayable(content),
            };
            let messages = list(request, "messages")?;
            match messages.last_mut() {
                Some(last) if (resumes || was_resumed) && last["role"] == "assistant" => {
                    list_or_string(last, "content", text_block)?.extend(said);
                }
                _ => messages.extend(message("assistant", said)),
            }
        }
        list(request, "messages")?.extend(message("user", answers));
        Ok(())
    }
}

/// Whether the request has only what is new in a message thread. One that creates a thread has the
/// whole conversation, and we keep it so, since a thread expires within minutes.
pub(super) fn continues_thread(request: &Value) -> bool {
    request["thread"]["type"] == "continue"
}

/// A turn that ran code can only go on in the container where it started.
fn stay_in_container(request: &mut Value, id: &str) {
    match &mut request["container"] {
        Value::Object(container) => drop(container.entry("id").or_insert(id.into())),
        container if container.is_null() => *container = id.into(),
        _ => {}
    }
}

/// With `resumption` on, a paused turn goes on only by its token, which serves once. Returns
/// whether the request now has one.
fn set_resumption(request: &mut Value, response: &Value, is_paused: bool) -> bool {
    if request["resumption"]["type"] != "enabled" {
        return false;
    }
    let token = response["stop_details"]["resumption"]["token"].as_str();
    request["resumption"] = match (is_paused, token) {
        (true, Some(token)) => json!({"type": "enabled", "token": token}),
        (true, None) => json!({"type": "disabled"}),
        (false, _) => json!({"type": "enabled"}),
    };
    is_paused && token.is_some()
}

fn tokens(usage: &Value) -> Usage {
    Usage::apart([
        &usage["input_tokens"],
        &usage["cache_read_input_tokens"],
        &usage["cache_creation_input_tokens"],
        &usage["output_tokens"],
    ])
}

/// `None` without content, since an empty message is refused.
fn message(role: &str, content: Vec<Value>) -> Option<Value> {
    (!content.is_empty()).then(|| object([("role", role.into()), ("content", content.into())]))
}

fn text_block(text: String) -> Value {
    object([("type", "text".into()), ("text", text.into())])
}

fn result_block(result: &ToolResult, media: Option<&Media>) -> Value {
    let content = match media {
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
                // A call that the model's own code makes is whole from the start.
                let blocks = items(&event["message"]["content"]).iter().filter(|it| it.is_object());
                self.blocks.extend((0..).zip(blocks.map(|block| (block.clone(), String::new()))));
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
        self.message.entry("stop_reason").or_insert(Value::Null);
        self.message.insert("usage".into(), self.usage.into());
        self.is_done.then_some(self.message.into())
    }
}

/// Returns the text that the delta adds to the answer. A delta's other fields, such as
/// `estimated_tokens`, describe the stream, and a block that has one is refused.
fn apply<'a>(delta: &'a Value, block: &mut Value, input: &mut String) -> &'a str {
    match text(&delta["type"]) {
        "text_delta" => {
            append(&mut block["text"], text(&delta["text"]));
            return text(&delta["text"]);
        }
        "thinking_delta" => append(&mut block["thinking"], text(&delta["thinking"])),
        "signature_delta" => append(&mut block["signature"], text(&delta["signature"])),
        "input_json_delta" => input.push_str(text(&delta["partial_json"])),
        "citations_delta" => match &mut block["citations"] {
            Value::Array(citations) => citations.push(delta["citation"].clone()),
            none => *none = vec![delta["citation"].clone()].into(),
        },
        // A compaction's, or one of a kind that we don't know.
        _ => {
            for (key, value) in delta.as_object().into_iter().flatten() {
                match value {
                    _ if key == "type" => {}
                    Value::String(fragment) => append(&mut block[key], fragment),
                    _ => block[key] = value.clone(),
                }
            }
        }
    }
    ""
}
