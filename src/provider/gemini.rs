//! Gemini `generateContent`. It caches prefixes by itself, and takes a request's fields in either
//! camelCase or snake_case.

use serde_json::{Map, Value};

use super::dialect::{Blocks, Dialect, Reading, Stop, Usage};
use super::hints::{Hints, Traits};
use super::json::{
    append, base64, field, invalid, items, list, object, overlay, place, remove, take, text,
};
use super::stream::Assembler;
use crate::error::Result;
use crate::tool::{Media, ToolCall, ToolResult, ToolSpec};

/// A field's two spellings.
type Key = [&'static str; 2];

const SYSTEM: Key = ["systemInstruction", "system_instruction"];
const FUNCTIONS: Key = ["functionDeclarations", "function_declarations"];
const TOOL_CONFIG: Key = ["toolConfig", "tool_config"];
const CALLING: Key = ["functionCallingConfig", "function_calling_config"];
const SERVER_TOOLS: Key =
    ["includeServerSideToolInvocations", "include_server_side_tool_invocations"];

pub(super) struct Gemini;

impl Dialect for Gemini {
    fn history(&self) -> &'static str {
        "contents"
    }

    fn prompt_fields(&self) -> &'static [&'static str] {
        &SYSTEM
    }

    fn add_prompt(&self, request: &mut Value, blocks: Blocks, _: &Traits) -> Result<()> {
        if !get(request, ["cachedContent", "cached_content"]).is_null() {
            return Err(invalid(
                "a request with `cachedContent` takes neither a system instruction nor tools, \
                 so it can't carry skills; leave it out and Gemini caches the prefix by itself",
            ));
        }
        let system = field(request, spelling(request, SYSTEM))?;
        if let Value::String(short) = system {
            *system = object([("parts", text_part(std::mem::take(short)))]);
        }
        place(list(system, "parts")?, blocks, text_part);
        Ok(())
    }

    fn add_user_text(&self, request: &mut Value, text: &str, _: &Traits) -> Result<()> {
        list(request, "contents")?.push(user_content(vec![text_part(text.into())]));
        Ok(())
    }

    fn declare(&self, tool: &ToolSpec) -> Value {
        tool.to_json("parametersJsonSchema")
    }

    fn group(&self, declarations: Vec<Value>) -> Vec<Value> {
        match declarations.is_empty() {
            true => declarations,
            false => vec![object([(FUNCTIONS[0], declarations.into())])],
        }
    }

    fn declared<'a>(&self, request: &'a Value) -> Vec<&'a Value> {
        items(&request["tools"]).iter().flat_map(|tool| items(get(tool, FUNCTIONS))).collect()
    }

    /// Joins the host's functions, since Vertex takes only one entry of them.
    fn declarations<'a>(&self, request: &'a mut Value) -> Result<&'a mut Vec<Value>> {
        let tools = list(request, "tools")?;
        let at =
            tools.iter().position(|tool| !get(tool, FUNCTIONS).is_null()).unwrap_or_else(|| {
                tools.push(Value::Null);
                tools.len() - 1
            });
        let key = spelling(&tools[at], FUNCTIONS);
        list(&mut tools[at], key)
    }

    /// A host that mixes built-in tools with functions of its own has seen to this, or is on Vertex.
    fn prepare_for_tools(&self, request: &mut Value, model: &Traits) -> Result<()> {
        let is_built_in = |tool: &Value| {
            tool.as_object().is_some_and(|tool| tool.keys().any(|key| !FUNCTIONS.contains(&&**key)))
        };
        if items(&request["tools"]).iter().any(is_built_in)
            && self.declared(request).is_empty()
            && get(get(request, TOOL_CONFIG), SERVER_TOOLS).is_null()
            && model.get(|row| row.server_tools_flag).unwrap_or(true)
        {
            let config = field(request, spelling(request, TOOL_CONFIG))?;
            *field(config, SERVER_TOOLS[0])? = true.into();
        }
        Ok(())
    }

    fn refuses_tools(&self, request: &Value, _: &Traits) -> Option<&'static str> {
        let config = get(request, ["generationConfig", "generation_config"]);
        (get(config, ["candidateCount", "candidate_count"]).as_u64() > Some(1)).then_some(
            "`candidateCount` asks for several answers, and a conversation can follow only one",
        )
    }

    fn forced<'a>(&self, request: &'a Value) -> Option<Vec<&'a str>> {
        let config = get(get(request, TOOL_CONFIG), CALLING);
        let names = items(get(config, ["allowedFunctionNames", "allowed_function_names"]));
        text(&config["mode"]).eq_ignore_ascii_case("any").then(|| names.iter().map(text).collect())
    }

    fn unforce(&self, request: &mut Value) {
        let key = spelling(request, TOOL_CONFIG);
        CALLING.into_iter().for_each(|calling| drop(remove(&mut request[key], calling)));
    }

    fn assembler(&self) -> Box<dyn Assembler> {
        Box::<Chunks>::default()
    }

    fn read(&self, response: &Value) -> Option<Reading> {
        let (usage, mut reading) = (&response["usageMetadata"], Reading::default());
        let candidate = &response["candidates"][0];
        if !candidate.is_object() && !is_blocked(response) {
            return None;
        }
        for part in items(&candidate["content"]["parts"]) {
            reading.text.push_str(said(part));
            let Some(call) = call_in(part) else { continue };
            // Not every model gives its calls an id, and a result needs one to find its call.
            let id = call["id"]
                .as_str()
                .filter(|id| !id.is_empty())
                .map_or_else(|| format!("call-{}", reading.calls.len()), Into::into);
            let arguments = call.get("args").cloned().unwrap_or_else(|| Map::new().into());
            reading.calls.push(ToolCall::new(id, call["name"].as_str()?, arguments));
        }
        if is_blocked(response) || Stop::after(&candidate["finishReason"]) == Stop::CutOff {
            reading.stop = Stop::CutOff;
        }
        reading.usage = Usage::inclusive([
            &usage["promptTokenCount"],
            &usage["cachedContentTokenCount"],
            &Value::Null,
            &usage["candidatesTokenCount"],
        ]);
        let (tools, thoughts) = (&usage["toolUsePromptTokenCount"], &usage["thoughtsTokenCount"]);
        let apart = Usage::apart([tools, &Value::Null, &Value::Null, thoughts]);
        reading.usage = [reading.usage, apart].into_iter().sum();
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
        let candidate = response.get_mut("candidates").and_then(|candidates| candidates.get_mut(0));
        let content = candidate.map(|candidate| take(candidate, "content")).unwrap_or_default();
        // The response names the version behind an alias such as `gemini-flash-latest`.
        let model = &match response["modelVersion"].as_str() {
            Some(name) => Traits { name: name.into(), hints },
            None => hints.traits(request),
        };
        let calls = items(&content["parts"]).iter().filter_map(call_in);
        let results = calls.zip(results).map(|(call, result)| result_part(call, result, model));
        let results = user_content(results.collect());
        let turns = [content, results].into_iter().filter(|turn| !items(&turn["parts"]).is_empty());
        list(request, "contents")?.extend(turns);
        Ok(())
    }
}

fn spelling(parent: &Value, [camel, snake]: Key) -> &'static str {
    if parent.get(snake).is_some() { snake } else { camel }
}

fn get(parent: &Value, key: Key) -> &Value {
    &parent[spelling(parent, key)]
}

fn text_part(text: String) -> Value {
    object([("text", text.into())])
}

fn user_content(parts: Vec<Value>) -> Value {
    object([("role", "user".into()), ("parts", parts.into())])
}

fn said(part: &Value) -> &str {
    if part["thought"] == true { "" } else { text(&part["text"]) }
}

fn call_in(part: &Value) -> Option<&Value> {
    part.get("functionCall").filter(|call| call.is_object())
}

fn is_blocked(response: &Value) -> bool {
    response["promptFeedback"]["blockReason"].is_string()
}

fn result_part(call: &Value, result: &ToolResult, model: &Traits) -> Value {
    let outcome =
        object([(if result.is_error { "error" } else { "output" }, result.text.as_str().into())]);
    let mut response = object([("name", result.name.as_str().into()), ("response", outcome)]);
    if let Some(id) = call.get("id") {
        response["id"] = id.clone();
    }
    let takes =
        |media: &&Media| media.media_type != "image/gif" && model.reads(media).unwrap_or(false);
    if let Some(media) = result.media.as_ref().filter(takes) {
        let file = object([("mimeType", media.media_type.into()), ("data", base64(media, ""))]);
        response["parts"] = vec![object([("inlineData", file)])].into();
    }
    object([("functionResponse", response)])
}

#[derive(Default)]
struct Chunks {
    response: Map<String, Value>,
    candidate: Map<String, Value>,
    parts: Vec<Value>,
}

impl Assembler for Chunks {
    fn push(&mut self, chunk: &Value) -> Result<String> {
        if ["candidates", "usageMetadata", "promptFeedback"]
            .iter()
            .any(|key| chunk.get(key).is_some())
        {
            overlay(&mut self.response, chunk, &["candidates"]);
        }
        let candidate = &chunk["candidates"][0];
        overlay(&mut self.candidate, candidate, &["content"]);
        let parts = items(&candidate["content"]["parts"]);
        for part in parts {
            // A part with a signature must go back as it came, even if its text is empty.
            match (self.parts.last_mut(), plain_text(part)) {
                (_, Some("")) => {}
                (Some(last), Some(more))
                    if plain_text(last).is_some() && last["thought"] == part["thought"] =>
                {
                    append(&mut last["text"], more);
                }
                _ => self.parts.push(part.clone()),
            }
        }
        Ok(parts.iter().map(said).collect())
    }

    fn finish(mut self: Box<Self>) -> Option<Value> {
        let mut response = Value::Object(self.response);
        if !is_blocked(&response) {
            self.candidate.get("finishReason")?.as_str()?;
            let content = object([("role", "model".into()), ("parts", self.parts.into())]);
            self.candidate.insert("content".into(), content);
            response["candidates"] = vec![Value::Object(self.candidate)].into();
        }
        Some(response)
    }
}

fn plain_text(part: &Value) -> Option<&str> {
    let is_plain = part.as_object()?.keys().all(|key| key == "text" || key == "thought");
    part["text"].as_str().filter(|_| is_plain)
}
