//! Reading and growing a conversation, by rules that hold for every API. Adding the prompt and
//! the tools twice changes nothing, and nothing that a model has seen is ever rewritten.

use serde_json::Value;

use super::anthropic::continues_thread;
use super::chat::leading_instructions;
use super::json::{check_error, excerpt, invalid, items, mentions, text};
use super::{Api, Blocks, Hints, Reading, Stop};
use crate::error::{ErrorCode, Result};
use crate::tool::{ToolResult, ToolSpec};

impl Api {
    /// Refuses what can't be a request of this API, before anything is added to it.
    pub(crate) fn check(self, request: &Value) -> Result<()> {
        let key = self.dialect().history();
        let is_valid = match (self, &request[key]) {
            (_, Value::Array(_)) | (Self::Gemini, Value::Object(_)) => true,
            (Self::OpenAiResponses, Value::String(_) | Value::Null) => {
                request.is_object() && request.get("messages").is_none()
            }
            _ => false,
        };
        let problem = || invalid(format!("a request to {self} is an object with a list `{key}`"));
        is_valid.then_some(()).ok_or_else(problem)
    }

    pub(crate) fn inject(
        self,
        request: &mut Value,
        blocks: Blocks,
        tools: &[ToolSpec],
        hints: &Hints,
    ) -> Result<()> {
        // A thread keeps the prompt and the tools that it was created with, and takes no others.
        if self == Self::Anthropic && continues_thread(request) {
            return Ok(());
        }
        let model = &hints.traits(request);
        let dialect = self.dialect();
        let missing = self.undeclared(request, tools)?;
        if !missing.is_empty()
            && let Some(reason) = dialect.refuses_tools(request, model)
        {
            return Err(invalid(format!("this request can't carry the skill tools: {reason}")));
        }
        if blocks.iter().next().is_some() {
            dialect.add_prompt(request, blocks, model)?;
        }
        if !missing.is_empty() {
            dialect.prepare_for_tools(request, model)?;
            dialect.declarations(request)?.extend(missing);
        }
        Ok(())
    }

    /// Whether the system prompt holds `block`, which isn't empty.
    pub(crate) fn instructs(self, request: &Value, block: &str) -> bool {
        let holds = |value: &Value| !block.is_empty() && mentions(value, block);
        let messages = items(&request[self.dialect().history()]);
        self.dialect().prompt_fields().iter().any(|key| holds(&request[key]))
            || messages[..leading_instructions(messages)].iter().any(holds)
    }

    /// Whether the request may give the model a tool called `name`: as a function, in a group of
    /// them, or as one of the provider's own, which have only a type. A thread or a stored prompt
    /// may have any.
    pub(crate) fn may_declare(self, request: &Value, name: &str) -> bool {
        fn has(tool: &Value, name: &str) -> bool {
            tool_name(tool) == Some(name)
                || tool["type"].as_str().is_some_and(|kind| kind.starts_with(name))
                || items(&tool["tools"]).iter().any(|inner| has(inner, name))
        }
        continues_thread(request)
            || request["prompt"].is_object()
            || self.dialect().declared(request).into_iter().any(|tool| has(tool, name))
    }

    fn undeclared(self, request: &Value, tools: &[ToolSpec]) -> Result<Vec<Value>> {
        let declared = self.dialect().declared(request);
        let mut missing = Vec::new();
        for tool in tools {
            match declared.iter().find(|other| tool_name(other) == Some(&tool.name)) {
                None => missing.push(self.dialect().declare(tool)),
                Some(other) if declares(other, tool) => {}
                Some(_) => {
                    return Err(invalid(format!(
                        "the request has another tool named `{}`; rename that one or the skill \
                         tool, or, if an earlier toolkit added it, go on with that toolkit",
                        tool.name
                    )));
                }
            }
        }
        Ok(missing)
    }

    /// Lifts a `tool_choice` that only our tools can satisfy, under which the model could never
    /// answer. One that a tool of the host's can satisfy is the host's business.
    pub(crate) fn unforce(self, request: &mut Value, is_ours: impl Fn(&str) -> bool) {
        let dialect = self.dialect();
        let Some(mut names) = dialect.forced(request) else { return };
        if names.is_empty() {
            let tools = dialect.declared(request).into_iter();
            let tools = tools.filter(|tool| tool.get("cachePoint").is_none());
            names = tools.map(|tool| tool_name(tool).unwrap_or_default()).collect();
        }
        if !names.is_empty() && names.into_iter().all(is_ours) {
            dialect.unforce(request);
        }
    }

    /// As [`add_user_text`](Self::add_user_text), for a model that the request may not name.
    pub(crate) fn add_user_text_for(
        self,
        request: &mut Value,
        text: &str,
        hints: &Hints,
    ) -> Result<()> {
        self.dialect().add_user_text(request, text, &hints.traits(request))
    }

    pub(crate) fn set_streaming(self, request: &mut Value, streaming: bool) {
        self.dialect().set_streaming(request, streaming);
    }

    pub(crate) fn read(self, response: &Value) -> Result<Reading> {
        check_error(response)?;
        let mut reading = self.dialect().read(response).ok_or_else(|| {
            let found = excerpt(&response.to_string());
            ErrorCode::ResponseInvalid.error(format!("not a response from {self}: {found}"))
        })?;
        if reading.stop == Stop::CutOff && !reading.calls.is_empty() {
            let are_whole = reading.calls.iter().all(|call| call.arguments.is_object());
            if are_whole && !has_reason_field(response) {
                reading.stop = Stop::Finished;
            } else {
                reading.calls.clear();
                reading.stop = Stop::CutOffInCall;
            }
        }
        Ok(reading)
    }

    /// Appends a response, which was read as `reading`, and exactly one result for each call.
    pub(crate) fn extend(
        self,
        request: &mut Value,
        response: Value,
        reading: &Reading,
        mut results: Vec<&ToolResult>,
        hints: &Hints,
    ) -> Result<()> {
        self.check(request)?;
        // Gemini pairs them by position, so they go in the order of the calls.
        for (at, call) in reading.calls.iter().enumerate() {
            let answers =
                |result: &&ToolResult| result.call_id == call.id && result.name == call.name;
            let found = results[at..].iter().position(answers).ok_or_else(|| {
                invalid(format!("the call `{}` of `{}` has no result", call.id, call.name))
            })?;
            results[at..=at + found].rotate_right(1);
        }
        if let Some(extra) = results.get(reading.calls.len()) {
            return Err(invalid(format!("no open call has the id `{}`", extra.call_id)));
        }
        match reading.stop {
            Stop::CutOffInCall => Ok(()),
            _ => self.dialect().extend(request, response, reading, &results, hints),
        }
    }

    /// Whether the provider keeps the earlier turns, so that the request holds only the new ones.
    pub(crate) fn is_stored(self, request: &Value) -> bool {
        match self {
            Self::Anthropic => continues_thread(request),
            Self::OpenAiResponses => {
                !(request["previous_response_id"].is_null() && request["conversation"].is_null())
            }
            _ => false,
        }
    }
}

/// Every server's response has one, if only a null. One written by hand for a test often doesn't.
fn has_reason_field(response: &Value) -> bool {
    [
        "/choices/0/finish_reason",
        "/status",
        "/stop_reason",
        "/stopReason",
        "/candidates/0/finishReason",
    ]
    .iter()
    .any(|pointer| response.pointer(pointer).is_some())
}

/// The part of a declaration that has the name, which some APIs wrap.
pub(super) fn definition(tool: &Value) -> &Value {
    let mut fields = tool.as_object().into_iter().flatten();
    let wrapper =
        fields.find(|(key, _)| matches!(key.as_str(), "function" | "custom" | "toolSpec"));
    wrapper.map_or(tool, |(_, definition)| definition)
}

pub(super) fn tool_name(tool: &Value) -> Option<&str> {
    definition(tool)["name"].as_str()
}

/// Whether `declared` is our declaration of `tool`, whatever marker the host has put on it since.
fn declares(declared: &Value, tool: &ToolSpec) -> bool {
    let definition = definition(declared);
    let mut fields = definition.as_object().into_iter().flat_map(|fields| fields.values());
    let has_our_arguments = |schema: &Value| {
        ["properties", "required"].iter().all(|key| schema[key] == tool.parameters[key])
    };
    text(&definition["description"]) == tool.description
        && fields.any(|field| has_our_arguments(field.get("json").unwrap_or(field)))
}

/// `tool_choice` as both of OpenAI's APIs spell it.
pub(super) fn forced_by_openai(request: &Value) -> Option<Vec<&str>> {
    let choice = request.get("tool_choice")?;
    let allowed = choice.get("allowed_tools").unwrap_or(choice);
    if choice == "required" || allowed["mode"] == "required" {
        let tools = items(&allowed["tools"]).iter();
        return Some(tools.map(|tool| tool_name(tool).unwrap_or_default()).collect());
    }
    Some(vec![tool_name(choice)?])
}
