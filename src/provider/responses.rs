//! OpenAI Responses, with the conversation in the request or kept by the provider.

use std::collections::HashSet;

use serde_json::{Value, json};

use super::chat::{holder, leading_instructions};
use super::dialect::{Blocks, Dialect, Reading, Stop, Usage};
use super::families::CacheMarker;
use super::hints::{Hints, Traits};
use super::json::{
    base64, check_error, field, flagged_text, is_pdf, items, list_or_string, object, place,
    place_in_text, repair_arguments, reported, take, text,
};
use super::markers::{breakpoints, set_breakpoint};
use super::request::forced_by_openai;
use super::stream::{Assembler, set_flag};
use crate::error::Result;
use crate::tool::{Media, ToolCall, ToolResult, ToolSpec};

pub(super) struct Responses;

impl Dialect for Responses {
    fn history(&self) -> &'static str {
        "input"
    }

    fn prompt_fields(&self) -> &'static [&'static str] {
        &["instructions"]
    }

    /// A developer message, because `instructions` can't hold a breakpoint.
    fn add_prompt(&self, request: &mut Value, blocks: Blocks, model: &Traits) -> Result<()> {
        if !request["previous_response_id"].is_null() {
            // The chain carries the message from its first request.
            return Ok(());
        }
        if !request["conversation"].is_null() {
            // Input would be stored again with each request, and none of them shows that it is
            // the first. Instructions are never stored.
            let mut instructions = text(&request["instructions"]).to_owned();
            place_in_text(&mut instructions, blocks);
            request["instructions"] = instructions.into();
            return Ok(());
        }
        let taken = model.takes(CacheMarker::Breakpoint).then(|| breakpoints(request, "input"));
        let input = input(request)?;
        let leading = leading_instructions(input);
        let at = holder(&input[..leading], blocks).unwrap_or_else(|| {
            input.insert(leading, json!({"role": "developer"}));
            leading
        });
        let parts = list_or_string(&mut input[at], "content", input_text)?;
        let stable = place(parts, blocks, input_text);
        if let Some(taken) = taken {
            set_breakpoint(&mut parts[stable], taken);
        }
        Ok(())
    }

    fn add_user_text(&self, request: &mut Value, text: &str, _: &Traits) -> Result<()> {
        input(request)?.push(user_message(text.to_owned()));
        Ok(())
    }

    /// Left to itself the server makes a schema strict, and optional arguments required.
    fn declare(&self, tool: &ToolSpec) -> Value {
        let mut declaration = tool.to_json("parameters");
        declaration["type"] = "function".into();
        declaration["strict"] = false.into();
        declaration
    }

    fn refuses_tools(&self, request: &Value, _: &Traits) -> Option<&'static str> {
        (request["background"] == true && request["stream"] != true)
            .then_some("a `background` response returns before the model has called them")
    }

    fn forced<'a>(&self, request: &'a Value) -> Option<Vec<&'a str>> {
        forced_by_openai(request)
    }

    fn set_streaming(&self, request: &mut Value, streaming: bool) {
        set_flag(request, streaming);
    }

    fn assembler(&self) -> Box<dyn Assembler> {
        Box::<Events>::default()
    }

    fn read(&self, response: &Value) -> Option<Reading> {
        let output = response["output"].as_array()?;
        let (usage, mut reading) = (&response["usage"], Reading::default());
        let cache = &usage["input_tokens_details"];
        reading.usage = Usage::inclusive([
            &usage["input_tokens"],
            &cache["cached_tokens"],
            &cache["cache_write_tokens"],
            &usage["output_tokens"],
        ])
        .made_up_to(&usage["total_tokens"], &cache["audio_tokens"]);
        let is_result = |item: &&Value| text(&item["type"]).ends_with("_output");
        let answered: HashSet<_> =
            output.iter().filter(is_result).filter_map(|item| item["call_id"].as_str()).collect();
        for item in output {
            let open = item["call_id"].as_str().filter(|id| !answered.contains(id));
            match (text(&item["type"]), open) {
                ("message", _) => reading.text.extend(items(&item["content"]).iter().map(said)),
                ("function_call", Some(id)) => {
                    reading.calls.push(ToolCall::new(id, name(item)?, item["arguments"].clone()));
                }
                ("custom_tool_call", Some(id)) => {
                    reading.calls.push(ToolCall::freeform(id, name(item)?, &item["input"]));
                }
                // A computer action, a shell command, a patch, an approval.
                (_, Some(_)) | ("mcp_approval_request", _) => reading.stop = Stop::ForHost,
                _ => {}
            }
        }
        let mut parts = output.iter().flat_map(|item| items(&item["content"]));
        if Stop::after(&response["status"]) == Stop::CutOff
            || parts.any(|part| part["type"] == "refusal")
        {
            reading.stop = Stop::CutOff;
        }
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
        let output = take(&mut response, "output");
        let results = results.iter().map(|result| {
            let reads = |media: &&Media| hints.traits(request).reads(media).unwrap_or(true);
            result_item(result, result.media.as_ref().filter(reads), &output)
        });
        let results: Vec<_> = results.collect();
        let is_chained = !request["previous_response_id"].is_null()
            && request["store"] != false
            && response["id"].is_string();
        if is_chained {
            request["previous_response_id"] = take(&mut response, "id");
        }
        if is_chained || !request["conversation"].is_null() {
            *field(request, "input")? = results.into();
        } else if let Value::Array(mut output) = output {
            // Reasoning that led to nothing is refused when it comes back.
            while output.pop_if(|item| item["type"] == "reasoning").is_some() {}
            let calls = output.iter_mut().filter(|item| item["type"] == "function_call");
            calls.for_each(repair_arguments);
            input(request)?.extend(output.into_iter().chain(results));
        }
        Ok(())
    }
}

fn input(request: &mut Value) -> Result<&mut Vec<Value>> {
    list_or_string(request, "input", user_message)
}

fn user_message(text: String) -> Value {
    object([("role", "user".into()), ("content", text.into())])
}

fn input_text(text: String) -> Value {
    object([("type", "input_text".into()), ("text", text.into())])
}

fn said(part: &Value) -> &str {
    part["text"].as_str().unwrap_or_else(|| text(&part["refusal"]))
}

/// A tool in one of the host's namespaces may share a name with ours.
fn name(call: &Value) -> Option<String> {
    let name = call["name"].as_str()?;
    Some(call["namespace"].as_str().map_or_else(|| name.into(), |space| format!("{space}.{name}")))
}

fn result_item(result: &ToolResult, media: Option<&Media>, output: &Value) -> Value {
    let is_custom =
        |item: &Value| item["type"] == "custom_tool_call" && item["call_id"] == *result.call_id;
    let kind = match items(output).iter().any(is_custom) {
        true => "custom_tool_call_output",
        false => "function_call_output",
    };
    let mut content = flagged_text(result);
    if let Some(media) = media {
        let url = base64(media, &format!("data:{};base64,", media.media_type));
        let attachment = match is_pdf(media) {
            true => object([
                ("type", "input_file".into()),
                ("filename", "resource.pdf".into()),
                ("file_data", url),
            ]),
            false => object([
                ("type", "input_image".into()),
                ("detail", "auto".into()),
                ("image_url", url),
            ]),
        };
        content = vec![input_text(text(&content).into()), attachment].into();
    }
    object([
        ("type", kind.into()),
        ("call_id", result.call_id.as_str().into()),
        ("output", content),
    ])
}

#[derive(Default)]
struct Events {
    items: Vec<(Option<u64>, Value)>,
    response: Option<Value>,
}

impl Assembler for Events {
    fn push(&mut self, event: &Value) -> Result<String> {
        match text(&event["type"]) {
            "response.output_text.delta" | "response.refusal.delta" => {
                return Ok(text(&event["delta"]).into());
            }
            "response.output_item.done" => {
                self.items.push((event["output_index"].as_u64(), event["item"].clone()));
            }
            "response.completed" | "response.incomplete" => {
                self.response = Some(event["response"].clone()).filter(Value::is_object);
                // The event's name is a reason too.
                if let Some(Value::Object(response)) = &mut self.response {
                    let status = text(&event["type"]).trim_start_matches("response.");
                    response.entry("status").or_insert(status.into());
                }
            }
            "response.failed" | "error" => {
                check_error(&event["response"])?;
                return Err(reported(event));
            }
            _ => {}
        }
        Ok(String::new())
    }

    /// An item's own `done` event is the one sure to have its encrypted reasoning.
    fn finish(mut self: Box<Self>) -> Option<Value> {
        let mut response = self.response?;
        if self.items.len() >= items(&response["output"]).len() {
            self.items.sort_by_key(|(index, _)| *index);
            response["output"] = self.items.into_iter().map(|(_, item)| item).collect();
        }
        Some(response)
    }
}
