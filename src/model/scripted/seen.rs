//! A request as a model takes it in, the same in every dialect. Reading it checks that each call
//! has its result before the conversation goes on.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;

use super::rules::{blocks, each, reject};
use crate::error::Result;
use crate::provider::Api;
use crate::tool::{Media, ToolCall, ToolResult};

/// What a [`ScriptedModel`](super::ScriptedModel) has been sent so far.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Seen {
    /// The system prompt, its blocks a paragraph each.
    pub system: String,
    /// The names of the tools on offer.
    pub tools: Vec<String>,
    /// What the user said, one entry for each block of text.
    pub user: Vec<String>,
    /// Each call that was made, with its result.
    pub answered: Vec<(ToolCall, ToolResult)>,
    /// How many of them came before the user last spoke.
    earlier: usize,
}

#[derive(Default)]
struct Reader {
    seen: Seen,
    open: Vec<ToolCall>,
    is_answering: bool,
}

impl Seen {
    /// The calls that were answered since the user last spoke.
    pub fn this_turn(&self) -> &[(ToolCall, ToolResult)] {
        self.answered.get(self.earlier..).unwrap_or_default()
    }

    pub(super) fn read(api: Api, request: &Value, messages: &[Value]) -> Result<Self> {
        let mut reader = Reader::default();
        let gemini = ["systemInstruction", "system_instruction"].map(|key| &request[key]["parts"]);
        for system in [&request["system"], &request["instructions"]].into_iter().chain(gemini) {
            reader.instruct(system);
        }
        let tools = each(&request["tools"]).chain(each(&request["toolConfig"]["tools"]));
        let tools = tools.flat_map(|tool| match api {
            Api::OpenAiChat => blocks(&tool["function"]),
            Api::BedrockConverse => blocks(&tool["toolSpec"]),
            Api::Gemini => {
                blocks(tool.get("functionDeclarations").unwrap_or(&tool["function_declarations"]))
            }
            _ => blocks(tool),
        });
        reader.seen.tools = tools.filter_map(|tool| Some(tool["name"].as_str()?.into())).collect();
        for message in messages {
            reader.message(api, message)?;
        }
        reader.check_answered()?;
        Ok(reader.seen)
    }
}

impl Reader {
    fn message(&mut self, api: Api, message: &Value) -> Result<()> {
        let content = message.get("parts").unwrap_or(&message["content"]);
        let role = string(&message["role"]);
        match (api, role, string(&message["type"])) {
            (_, "system" | "developer", _) => self.instruct(content),
            (Api::OpenAiChat, "tool", _) => self.result(&message["tool_call_id"], content, None)?,
            (Api::OpenAiChat, "assistant", _) => {
                for call in each(&message["tool_calls"]) {
                    self.call(&call["id"], &call["function"], "arguments")?;
                }
            }
            (Api::OpenAiResponses, _, "function_call") => {
                self.call(&message["call_id"], message, "arguments")?
            }
            (Api::OpenAiResponses, _, "function_call_output") => {
                self.result(&message["call_id"], &message["output"], None)?;
            }
            _ => blocks(content).iter().try_for_each(|block| self.block(api, role, block))?,
        }
        Ok(())
    }

    fn block(&mut self, api: Api, role: &str, block: &Value) -> Result<()> {
        let field = |key| block.get(key).unwrap_or(&Value::Null);
        let typed = |kind| if block["type"] == kind { block } else { &Value::Null };
        let (call, id, arguments, result) = match api {
            Api::Anthropic => (typed("tool_use"), "id", "input", typed("tool_result")),
            Api::BedrockConverse => (field("toolUse"), "toolUseId", "input", field("toolResult")),
            Api::Gemini => (field("functionCall"), "id", "args", field("functionResponse")),
            _ => (&Value::Null, "", "", &Value::Null),
        };
        if !call.is_null() {
            self.call(&call[id], call, arguments)
        } else if let Some(outcome) = result.get("response") {
            let text = outcome.get("error").unwrap_or(&outcome["output"]);
            let content = blocks(text).iter().chain(each(&result["parts"])).cloned().collect();
            self.result(&result[id], &content, Some(outcome.get("error").is_some()))
        } else if !result.is_null() {
            let failed = result.get("is_error").map(|flag| flag == true);
            let failed = failed.or(result.get("status").map(|status| status == "error"));
            self.result(
                result.get("tool_use_id").unwrap_or(&result[id]),
                &result["content"],
                failed,
            )
        } else if let Some(text) = text_of(block).filter(|_| matches!(role, "user" | "")) {
            self.seen.user.push(text.into());
            self.seen.earlier = self.seen.answered.len();
            self.check_answered()
        } else {
            Ok(())
        }
    }

    fn instruct(&mut self, content: &Value) {
        for text in blocks(content).iter().filter_map(text_of) {
            self.seen.system.push_str(if self.seen.system.is_empty() { "" } else { "\n\n" });
            self.seen.system.push_str(text);
        }
    }

    fn call(&mut self, id: &Value, call: &Value, arguments: &str) -> Result<()> {
        if std::mem::take(&mut self.is_answering) {
            self.check_answered()?;
        }
        self.open.push(ToolCall::new(string(id), string(&call["name"]), call[arguments].clone()));
        Ok(())
    }

    /// Without a flag from the API, only the text says whether the call `failed`.
    fn result(&mut self, id: &Value, content: &Value, failed: Option<bool>) -> Result<()> {
        let at = self.open.iter().position(|call| call.id == string(id));
        let call =
            self.open.remove(at.ok_or_else(|| reject(format!("answers no open call with {id}")))?);
        let text: String = blocks(content).iter().filter_map(text_of).collect();
        let mut result = match (failed, text.strip_prefix("Error: ")) {
            (None, Some(reason)) => call.error(reason),
            (Some(true), _) => call.error(text),
            _ => call.result(text),
        };
        result.media = blocks(content).iter().find_map(media_of);
        self.seen.answered.push((call, result));
        self.is_answering = true;
        Ok(())
    }

    fn check_answered(&self) -> Result<()> {
        let unanswered =
            |call: &ToolCall| reject(format!("leaves a call of `{}` unanswered", call.name));
        self.open.first().map(unanswered).map_or(Ok(()), Err)
    }
}

fn string(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn text_of(block: &Value) -> Option<&str> {
    block.as_str().or(block["text"].as_str())
}

fn media_of(block: &Value) -> Option<Media> {
    const PLACES: [&str; 6] = [
        "/source/data",
        "/image_url",
        "/file_data",
        "/image/source/bytes",
        "/document/source/bytes",
        "/inlineData/data",
    ];
    let data = PLACES.iter().find_map(|place| block.pointer(place)?.as_str())?;
    Media::detect(BASE64_STANDARD.decode(data.rsplit(',').next()?).ok()?.into())
}
