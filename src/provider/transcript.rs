//! A request's prompt and messages as text, the same in every API, and the few edits of them that
//! aren't a model's turn.

use std::ops::Range;

use serde_json::Value;

use super::Api;
use super::chat::leading_instructions;
use super::json::{items, list_or_string, object, remove, text, texts};
use super::request::{definition, tool_name};
use crate::error::Result;
use crate::tool::ToolSpec;

/// One element of a request's conversation.
#[derive(Clone, Copy)]
pub(crate) struct Item<'a>(pub(super) &'a Value);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Speaker {
    User,
    /// A system or developer message.
    Host,
    /// The model, or the results of its calls, which some APIs carry in a user message.
    Other,
}

impl<'a> Item<'a> {
    pub(crate) fn speaker(self) -> Speaker {
        let is_plain = self.0.is_string() || self.0.get("parts").is_some();
        match self.0["role"].as_str() {
            Some("system" | "developer") => Speaker::Host,
            _ if items(self.content()).iter().any(is_result) => Speaker::Other,
            Some("user") => Speaker::User,
            None if is_plain => Speaker::User,
            _ => Speaker::Other,
        }
    }

    pub(crate) fn to_value(self) -> Value {
        self.0.clone()
    }

    /// Its blocks of text.
    pub(crate) fn texts(self) -> impl Iterator<Item = &'a str> {
        texts(self.content())
    }

    /// Every string in it, those of tool results included.
    pub(crate) fn for_each_string(self, visit: &mut impl FnMut(&'a str)) {
        match self.0 {
            Value::String(text) => visit(text),
            Value::Array(items) => items.iter().for_each(|it| Self(it).for_each_string(visit)),
            Value::Object(fields) => fields.values().for_each(|it| Self(it).for_each_string(visit)),
            _ => {}
        }
    }

    /// A provider's own summary, which stands in for everything before it.
    pub(crate) fn is_compaction(self) -> bool {
        let blocks = items(&self.0["content"]);
        blocks.iter().chain([self.0]).any(|block| block["type"] == "compaction")
    }

    pub(super) fn content(self) -> &'a Value {
        match self.0 {
            Value::String(_) => self.0,
            message => message.get("parts").unwrap_or(&message["content"]),
        }
    }
}

impl Api {
    pub(crate) fn items(self, request: &Value) -> Vec<Item<'_>> {
        match &request[self.dialect().history()] {
            short @ Value::String(_) => vec![Item(short)],
            history => items(history).iter().map(Item).collect(),
        }
    }

    /// The conversation as a list, however it was written.
    pub(super) fn history(self, request: &mut Value) -> Result<&mut Vec<Value>> {
        let message =
            |content: String| object([("role", "user".into()), ("content", content.into())]);
        list_or_string(request, self.dialect().history(), message)
    }

    /// Whether the provider may drop old turns without our seeing it.
    pub(crate) fn may_forget(self, request: &Value) -> bool {
        request["truncation"] == "auto" || !request["context_management"].is_null()
    }

    /// Whether the provider goes on with the prompt of an earlier request.
    pub(crate) fn keeps_prompt(self, request: &Value) -> bool {
        self.is_stored(request) && request["conversation"].is_null()
    }

    /// Appends `text` to the user message that is item `at`, as a block of its own. On Chat
    /// Completions a plain string stays one, since compatible servers take nothing else for sure.
    pub(crate) fn append_to(self, request: &mut Value, at: usize, text: &str) -> Result<()> {
        let block = |text: String| match self {
            Self::OpenAiChat | Self::Anthropic => {
                object([("type", "text".into()), ("text", text.into())])
            }
            Self::OpenAiResponses => object([("type", "input_text".into()), ("text", text.into())]),
            Self::BedrockConverse | Self::Gemini => object([("text", text.into())]),
        };
        let message = &mut self.history(request)?[at];
        if let (Self::OpenAiChat, Some(Value::String(said))) = (self, message.get_mut("content")) {
            said.extend(["\n\n", text]);
            return Ok(());
        }
        let key = if self == Self::Gemini { "parts" } else { "content" };
        list_or_string(message, key, block)?.push(block(text.to_owned()));
        Ok(())
    }

    /// Each text of the system prompt.
    pub(crate) fn prompt_texts(self, request: &Value) -> impl Iterator<Item = &str> {
        let fields = self.dialect().prompt_fields().iter().map(|key| &request[key]);
        let fields = fields.map(|field| field.get("parts").unwrap_or(field));
        let messages = items(&request[self.dialect().history()]);
        let leading = messages[..leading_instructions(messages)].iter();
        fields.chain(leading.map(|message| &message["content"])).flat_map(texts)
    }

    /// Cuts what `find` points to out of each text of the system prompt, with whatever that empties.
    pub(crate) fn cut_prompt(
        self,
        request: &mut Value,
        find: impl Fn(&str) -> Option<Range<usize>>,
    ) {
        for key in self.dialect().prompt_fields() {
            if request.get_mut(key).is_some_and(|field| cut(field, &find)) {
                remove(request, key);
            }
        }
        if let Some(Value::Array(messages)) = request.get_mut(self.dialect().history()) {
            let later = messages.split_off(leading_instructions(messages));
            messages
                .retain_mut(|message| !message.get_mut("content").is_some_and(|it| cut(it, &find)));
            messages.extend(later);
        }
    }

    /// The tool of that name as `request` declares it.
    pub(crate) fn declared_tool(self, request: &Value, name: &str) -> Option<ToolSpec> {
        let declared = self.dialect().declared(request);
        let tool = definition(declared.into_iter().find(|tool| tool_name(tool) == Some(name))?);
        let fields = tool.as_object()?.values().map(|field| field.get("json").unwrap_or(field));
        let parameters =
            fields.into_iter().find(|field| field.get("properties").is_some())?.clone();
        Some(ToolSpec {
            name: name.into(),
            description: text(&tool["description"]).into(),
            parameters,
        })
    }

    /// Takes these tools out, and with the last one the list, which mustn't be empty.
    pub(crate) fn remove_tools(self, request: &mut Value, tools: &[ToolSpec]) -> Result<()> {
        let is_one =
            |declared: &Value| tools.iter().any(|tool| tool_name(declared) == Some(&tool.name));
        if !self.dialect().declared(request).into_iter().any(is_one) {
            return Ok(());
        }
        self.dialect().declarations(request)?.retain(|declared| !is_one(declared));
        if let Some(Value::Array(entries)) = request.get_mut("tools") {
            // Gemini's functions are a list within one entry.
            let is_empty = |field: &Value| field.as_array().is_some_and(Vec::is_empty);
            entries.retain(|entry| !entry.as_object().is_some_and(|it| it.values().all(is_empty)));
        }
        if request["tools"].as_array().is_some_and(Vec::is_empty) {
            remove(request, "tools");
        }
        if request["toolConfig"]["tools"].as_array().is_some_and(Vec::is_empty) {
            remove(request, "toolConfig");
        }
        Ok(())
    }
}

pub(super) fn is_result(block: &Value) -> bool {
    let keys = ["toolResult", "functionResponse", "function_response"];
    block["type"] == "tool_result" || keys.iter().any(|key| block.get(key).is_some())
}

/// Whether that left nothing of `content`: a string, a list of blocks, or an object with `parts`.
fn cut(content: &mut Value, find: &impl Fn(&str) -> Option<Range<usize>>) -> bool {
    match content {
        Value::String(text) => {
            let Some(range) = find(text) else { return false };
            let (before, after) = (text[..range.start].trim_end(), text[range.end..].trim_start());
            let gap = if before.is_empty() || after.is_empty() { "" } else { "\n\n" };
            *text = [before, gap, after].concat();
            text.is_empty()
        }
        Value::Array(blocks) if !blocks.is_empty() => {
            // Converse's cache point is a block of its own, and goes with the one that it marks.
            let mut was_cut = false;
            blocks.retain_mut(|block| {
                was_cut = was_cut && block.get("cachePoint").is_some() || cut(block, find);
                !was_cut
            });
            blocks.is_empty()
        }
        Value::Object(fields) => {
            let key = if fields.contains_key("parts") { "parts" } else { "text" };
            fields.get_mut(key).is_some_and(|inner| cut(inner, find))
        }
        _ => false,
    }
}
