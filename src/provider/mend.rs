//! The edits that make a client's history into the one that the model has seen.

use std::ops::Range;

use serde_json::Value;

use super::json::{items, list, list_or_string, object, remove, text};
use super::transcript::is_result;
use super::{Api, Item, Speaker};
use crate::error::Result;

impl Api {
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
