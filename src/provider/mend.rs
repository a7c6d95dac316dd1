//! The edits that make a client's history into the one that the model has seen.

use std::ops::Range;

use serde_json::Value;

use super::json::{items, list, list_or_string, object, remove, text};
use super::markers::CACHE_CONTROL;
use super::transcript::is_result;
use super::{Api, Item, Speaker};
use crate::error::Result;

/// Where a call has its name, and the fields that its client may change: in Chat Completions, its
/// custom tools, Converse, Gemini, and the other two.
const CALLS: [(&str, &[&str]); 5] = [
    ("/function/name", &["/id", "/function/arguments"]),
    ("/custom/name", &["/custom/input"]),
    ("/toolUse/name", &["/toolUse/input"]),
    ("/functionCall/name", &["/functionCall/args"]),
    ("/name", &["/arguments", "/input"]),
];

impl Api {
    /// Puts `turn` in the place of the client's copy of it, the items `at`. What the client has
    /// changed in its own calls stands, and so does the cache marker that it ends with.
    pub(crate) fn restore_turn(
        self,
        request: &mut Value,
        at: Range<usize>,
        turn: Vec<Value>,
    ) -> Result<()> {
        let restored = at.start..at.start + turn.len();
        let mut copy = self.replace_items(request, at, turn)?;
        let mut parts = parts_of(&mut self.history(request)?[restored]);
        let copied = parts_of(&mut copy);
        if let Some(marker) = copied.last().and_then(|part| part.get(CACHE_CONTROL))
            && let Some(Value::Object(last)) = parts.last_mut()
        {
            last.insert(CACHE_CONTROL.into(), marker.clone());
        }
        // Backwards, since the client's calls are all in the last round.
        for part in copied.into_iter().rev() {
            let Some((name, fields)) = CALLS.iter().find(|(name, _)| part.pointer(name).is_some())
            else {
                continue;
            };
            let Some(at) = parts.iter().rposition(|it| it.pointer(name) == part.pointer(name))
            else {
                continue;
            };
            let original = parts.remove(at);
            for field in *fields {
                if let (Some(old), Some(new)) = (original.pointer_mut(field), part.pointer(field))
                    && meaning(old) != meaning(new)
                {
                    *old = new.clone();
                }
            }
        }
        Ok(())
    }

    /// Puts `turn` in the place of the items `at`, and returns those.
    pub(crate) fn replace_items(
        self,
        request: &mut Value,
        at: Range<usize>,
        turn: Vec<Value>,
    ) -> Result<Vec<Value>> {
        Ok(self.history(request)?.splice(at, turn).collect())
    }

    /// Takes out the `count` results that `request` ends with.
    pub(crate) fn take_results(self, request: &mut Value, count: usize) -> Result<Vec<Value>> {
        let history = self.history(request)?;
        let Some(key) = self.results_field().filter(|_| count > 0) else {
            return Ok(history.split_off(history.len().saturating_sub(count)));
        };
        list(&mut history.pop().unwrap_or_default(), key).map(std::mem::take)
    }

    /// Puts each of `results` at its place among those that begin at item `at`.
    pub(crate) fn add_results(
        self,
        request: &mut Value,
        at: usize,
        results: Vec<(usize, Value)>,
    ) -> Result<()> {
        if results.is_empty() {
            return Ok(());
        }
        let history = self.history(request)?;
        let (others, first, count) = match self.results_field() {
            Some(key) => {
                if history.get(at).is_none_or(|next| Item(next).is_models()) {
                    history.insert(at, object([("role", "user".into())]));
                }
                let block = |said: String| object([("type", "text".into()), ("text", said.into())]);
                let blocks = list_or_string(&mut history[at], key, block)?;
                let count = blocks.iter().take_while(|block| is_result(block)).count();
                (blocks, 0, count)
            }
            None => {
                let is_one =
                    |it: &&Value| Item(it).speaker() == Speaker::Other && !Item(it).is_models();
                let count = history[at..].iter().take_while(is_one).count();
                (history, at, count)
            }
        };
        for (added, (place, result)) in results.into_iter().enumerate() {
            others.insert(first + place.min(count + added), result);
        }
        Ok(())
    }

    /// Has `request` go on from the response with this id.
    pub(crate) fn go_on_from(self, request: &mut Value, id: &str) {
        match self {
            Self::Anthropic => request["thread"]["previous_message_id"] = id.into(),
            _ => request["previous_response_id"] = id.into(),
        }
    }

    /// Takes out the first `limit` pieces of reasoning, which are bound to a history that can't be
    /// had any more. Returns how many there were.
    pub(crate) fn drop_reasoning(self, request: &mut Value, limit: usize) -> usize {
        let Some(Value::Array(history)) = request.get_mut(self.dialect().history()) else {
            return 0;
        };
        let mut dropped = 0;
        let mut drops = |piece: &Value| {
            let kind = text(&piece["type"]);
            let is_reasoning = matches!(kind, "reasoning" | "thinking" | "redacted_thinking")
                || piece.get("reasoningContent").is_some();
            let is_dropped = is_reasoning && dropped < limit;
            dropped += usize::from(is_dropped);
            is_dropped
        };
        let mut follows_reasoning = false;
        history.retain_mut(|item| {
            follows_reasoning &= Item(item).is_models();
            if drops(item) {
                follows_reasoning = true;
                return false;
            }
            // Responses refuses an item that it knows to have followed reasoning, without that.
            if follows_reasoning && !Item(item).is_reference() {
                remove(item, "id");
            }
            let had_content = !items(&item["content"]).is_empty();
            let Some(Value::Array(blocks)) = item.get_mut("content") else { return true };
            blocks.retain(|block| !drops(block));
            !had_content || !blocks.is_empty() || item.get("tool_calls").is_some()
        });
        dropped
    }

    /// The field of the message that holds results, where they aren't items of their own.
    fn results_field(self) -> Option<&'static str> {
        match self {
            Self::OpenAiChat | Self::OpenAiResponses => None,
            Self::Anthropic | Self::BedrockConverse => Some("content"),
            Self::Gemini => Some("parts"),
        }
    }
}

/// The blocks and calls of `turn`, in order. On Responses a call is an item itself.
fn parts_of(turn: &mut [Value]) -> Vec<&mut Value> {
    let mut parts = Vec::new();
    for item in turn {
        match item {
            _ if item.get("call_id").is_some() => parts.push(item),
            Value::Object(fields) => {
                parts.extend(fields.values_mut().filter_map(Value::as_array_mut).flatten());
            }
            _ => {}
        }
    }
    parts
}

/// Clients parse a call's arguments, and write them again in their own way.
fn meaning(field: &Value) -> Value {
    serde_json::from_str(text(field)).unwrap_or_else(|_| field.clone())
}
