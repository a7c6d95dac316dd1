//! What is left of a model's turn when a client sends it back. Clients rebuild messages, so only
//! their text, their calls' ids and sometimes their signatures can be relied on.

use std::ops::Range;

use serde_json::Value;

use super::json::{items, text};
use super::request::tool_name;
use super::{Api, Item, Speaker};

/// Fields that hold the proof of a model's reasoning.
const SEALS: [&str; 4] =
    ["signature", "encrypted_content", "thoughtSignature", "thought_signature"];

/// Fields that differ between two sendings of one message.
const NOT_DETAILS: [&str; 6] =
    ["cache_control", "cachePoint", "prompt_cache_breakpoint", "type", "role", "status"];

/// Something by which a model's turn is known again.
#[derive(Clone, Copy)]
pub(crate) enum Trace<'a> {
    Text(&'a str),
    /// A call's id or, on Gemini, where clients make those up, its name.
    Call(&'a str),
    Seal(&'a str),
}

/// A conversation that the provider keeps.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kept<'a> {
    /// Up to the response with this id.
    After(&'a str),
    /// Under this id, whatever was said last.
    Named(&'a str),
}

impl<'a> Item<'a> {
    pub(crate) fn is_models(self) -> bool {
        match (self.0["role"].as_str(), self.0["type"].as_str()) {
            (Some(role), _) => matches!(role, "assistant" | "model"),
            (None, Some(kind)) => !kind.ends_with("_output") && !kind.ends_with("_response"),
            (None, None) => self.is_reference(),
        }
    }

    /// Whether it stands for an item that the provider keeps.
    pub(crate) fn is_reference(self) -> bool {
        let is_bare = self.0.as_object().is_some_and(|it| it.len() == 1 && it.contains_key("id"));
        is_bare || self.0["type"] == "item_reference"
    }

    /// The ids that a client may know it by, the surest first.
    pub(crate) fn ids(self) -> impl Iterator<Item = &'a str> {
        ["call_id", "id"].into_iter().filter_map(move |key| self.0[key].as_str())
    }

    /// Of an item that [is the model's](Self::is_models).
    pub(crate) fn for_each_trace(self, visit: &mut impl FnMut(Trace<'a>)) {
        let (item, content) = (self.0, self.content());
        content
            .as_str()
            .into_iter()
            .chain(item["refusal"].as_str())
            .for_each(|said| visit(Trace::Text(said)));
        item["call_id"].as_str().into_iter().for_each(|id| visit(Trace::Call(id)));
        items(&item["tool_calls"]).iter().for_each(|call| visit(Trace::Call(text(&call["id"]))));
        let mut seals = |holder: &'a Value| {
            SEALS
                .iter()
                .filter_map(|key| holder[key].as_str())
                .for_each(|it| visit(Trace::Seal(it)));
        };
        seals(item);
        for block in items(content) {
            seals(block);
            seals(&block["reasoningContent"]["reasoningText"]);
        }
        for block in items(content).iter().filter(|_| item["type"] != "reasoning") {
            let function = block.get("functionCall").or(block.get("function_call"));
            let said = block["text"].as_str().or(block["refusal"].as_str());
            if let Some(said) = said.filter(|_| block["thought"] != true) {
                visit(Trace::Text(said));
            } else if let Some(function) = function.filter(|it| it.is_object()) {
                visit(Trace::Call(text(&function["name"])));
            } else if block["type"] == "tool_use" {
                visit(Trace::Call(text(&block["id"])));
            } else if let Some(id) = block["toolUse"]["toolUseId"].as_str() {
                visit(Trace::Call(id));
            }
        }
    }

    /// Every string in it but its own [texts](Self::texts), such as files and results.
    pub(crate) fn for_each_detail(self, visit: &mut impl FnMut(&'a str)) {
        fn walk<'a>(value: &'a Value, skip: &str, visit: &mut impl FnMut(&'a str)) {
            match value {
                Value::String(text) => visit(text),
                Value::Array(values) => values.iter().for_each(|it| walk(it, "", visit)),
                Value::Object(fields) => {
                    for (key, field) in fields {
                        if key != skip && !NOT_DETAILS.contains(&key.as_str()) {
                            walk(field, "", visit);
                        }
                    }
                }
                _ => {}
            }
        }
        items(self.content()).iter().for_each(|block| walk(block, "text", visit));
        walk(&self.0["output"], "", visit);
    }
}

impl Api {
    /// The model's turn in `response`, as a client would send it back.
    pub(crate) fn turn_in(self, response: &Value) -> Vec<Item<'_>> {
        let turn = match self {
            Self::OpenAiChat => &response["choices"][0]["message"],
            Self::OpenAiResponses => &response["output"],
            Self::Anthropic => response,
            Self::BedrockConverse => &response["output"]["message"],
            Self::Gemini => &response["candidates"][0]["content"],
        };
        items(turn).iter().map(Item).collect()
    }

    /// Where each of the model's turns is among the items of `request`.
    pub(crate) fn turns(self, request: &Value) -> Vec<Range<usize>> {
        let (mut turns, mut at) = (Vec::new(), 0);
        for run in self.items(request).chunk_by(|a, b| a.is_models() == b.is_models()) {
            if run[0].is_models() {
                turns.push(at..at + run.len());
            }
            at += run.len();
        }
        turns
    }

    /// Where each of the user's messages is.
    pub(crate) fn user_messages(self, request: &Value) -> Vec<usize> {
        let items = self.items(request);
        (0..items.len()).filter(|at| items[*at].speaker() == Speaker::User).collect()
    }

    pub(crate) fn tool_names(self, request: &Value) -> impl Iterator<Item = &str> {
        self.dialect().declared(request).into_iter().filter_map(tool_name)
    }

    /// The conversation that `request` goes on with, if the provider keeps it.
    pub(crate) fn kept(self, request: &Value) -> Option<Kept<'_>> {
        if !self.is_stored(request) {
            return None;
        }
        let conversation = &request["conversation"];
        let previous = request["previous_response_id"].as_str();
        let previous = previous.or(request["thread"]["previous_message_id"].as_str());
        let named = conversation.as_str().or(conversation["id"].as_str());
        previous.map(Kept::After).or(named.map(Kept::Named))
    }

    /// Whether a later request can go on from the response to this one, by its id.
    pub(crate) fn keeps_response(self, request: &Value) -> bool {
        match self {
            Self::OpenAiResponses => request["store"] != false,
            Self::Anthropic => request["thread"].is_object(),
            _ => false,
        }
    }

    /// Whether the provider keeps the rounds of this request, which so never has to repeat them.
    pub(crate) fn keeps_rounds(self, request: &Value) -> bool {
        match self.kept(request) {
            Some(Kept::After(_)) => self.keeps_response(request),
            kept => kept.is_some(),
        }
    }
}
