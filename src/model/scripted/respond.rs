//! A scripted turn as each provider's whole response.

use serde_json::{Value, json};

use super::Turn;
use crate::provider::Api;

const MODEL: &str = "scripted";
const THOUGHT: &str = "Following the script.";
/// Base64, which Gemini's signatures must be.
const SIGNATURE: &str = "c2NyaXB0ZWQ=";

/// The response, and what of it must come back in the next request.
pub(super) fn response(api: Api, turn: &Turn, round: usize) -> (Value, Vec<Value>) {
    let calls = turn.calls.iter().enumerate();
    let calls = calls.map(|(at, (name, arguments))| Call {
        id: format!("call_{round}_{at}"),
        name,
        arguments,
    });
    let parts = Parts { turn, round, calls: calls.collect() };
    match api {
        Api::OpenAiChat => parts.chat(),
        Api::OpenAiResponses => parts.responses(),
        Api::Anthropic => parts.anthropic(),
        Api::BedrockConverse => parts.converse(),
        Api::Gemini => parts.gemini(),
    }
}

struct Parts<'a> {
    turn: &'a Turn,
    round: usize,
    calls: Vec<Call<'a>>,
}

struct Call<'a> {
    id: String,
    name: &'a str,
    arguments: &'a Value,
}

impl Call<'_> {
    /// A string stands for itself, so that a script can send broken JSON.
    fn json(&self) -> String {
        self.arguments.as_str().map_or_else(|| self.arguments.to_string(), Into::into)
    }
}

impl Parts<'_> {
    fn text(&self) -> Option<&str> {
        Some(self.turn.text.as_str()).filter(|text| !text.is_empty())
    }

    fn stop(&self, [finished, called, cut_off]: [&'static str; 3]) -> &'static str {
        match (self.turn.is_cut_off, self.calls.is_empty()) {
            (true, _) => cut_off,
            (_, true) => finished,
            _ => called,
        }
    }

    fn total(&self) -> u64 {
        self.turn.usage.input().saturating_add(self.turn.usage.output)
    }

    fn content(
        &self,
        first: Value,
        text: impl Fn(&str) -> Value,
        call: impl Fn(&Call) -> Value,
    ) -> Vec<Value> {
        [first]
            .into_iter()
            .chain(self.text().map(text))
            .chain(self.calls.iter().map(call))
            .collect()
    }

    fn chat(&self) -> (Value, Vec<Value>) {
        let usage = self.turn.usage;
        let mut message = json!({"role": "assistant", "content": self.text()});
        if !self.calls.is_empty() {
            let call = |call: &Call| {
                let function = json!({"name": call.name, "arguments": call.json()});
                json!({"id": call.id, "type": "function", "function": function})
            };
            message["tool_calls"] = self.calls.iter().map(call).collect();
        }
        let finish = self.stop(["stop", "tool_calls", "length"]);
        let response = json!({
            "id": format!("chatcmpl-{}", self.round),
            "object": "chat.completion",
            "created": 0,
            "model": MODEL,
            "choices": [{"index": 0, "message": message, "finish_reason": finish}],
            "usage": {
                "prompt_tokens": usage.input(),
                "prompt_tokens_details": {
                    "cached_tokens": usage.cache_read,
                    "cache_write_tokens": usage.cache_write,
                },
                "completion_tokens": usage.output,
                "total_tokens": self.total(),
            },
        });
        (response, vec![message])
    }

    fn responses(&self) -> (Value, Vec<Value>) {
        let (usage, round) = (self.turn.usage, self.round);
        let status = self.stop(["completed", "completed", "incomplete"]);
        let output = self.content(
            json!({"type": "reasoning", "id": format!("rs_{round}"), "summary": [], "encrypted_content": SIGNATURE}),
            |text| {
                json!({
                    "type": "message", "id": format!("msg_{round}"), "role": "assistant",
                    "status": status,
                    "content": [{"type": "output_text", "text": text, "annotations": []}],
                })
            },
            |call| {
                json!({
                    "type": "function_call", "id": format!("fc_{}", call.id), "call_id": call.id,
                    "name": call.name, "arguments": call.json(), "status": status,
                })
            },
        );
        let response = json!({
            "id": format!("resp_{round}"),
            "object": "response",
            "created_at": 0,
            "model": MODEL,
            "status": status,
            "incomplete_details": self.turn.is_cut_off.then(|| json!({"reason": "max_output_tokens"})),
            "output": output,
            "parallel_tool_calls": true,
            "tool_choice": "auto",
            "tools": [],
            "usage": {
                "input_tokens": usage.input(),
                "input_tokens_details": {
                    "cached_tokens": usage.cache_read,
                    "cache_write_tokens": usage.cache_write,
                },
                "output_tokens": usage.output,
                "output_tokens_details": {"reasoning_tokens": 0},
                "total_tokens": self.total(),
            },
        });
        (response, output)
    }

    fn anthropic(&self) -> (Value, Vec<Value>) {
        let usage = self.turn.usage;
        let content = self.content(
            json!({"type": "thinking", "thinking": THOUGHT, "signature": SIGNATURE}),
            |text| json!({"type": "text", "text": text}),
            |call| json!({"type": "tool_use", "id": call.id, "name": call.name, "input": call.arguments}),
        );
        let response = json!({
            "id": format!("msg_{}", self.round),
            "type": "message",
            "role": "assistant",
            "model": MODEL,
            "content": content,
            "stop_reason": self.stop(["end_turn", "tool_use", "max_tokens"]),
            "stop_sequence": null,
            "usage": {
                "input_tokens": usage.uncached,
                "cache_read_input_tokens": usage.cache_read,
                "cache_creation_input_tokens": usage.cache_write,
                "output_tokens": usage.output,
            },
        });
        (response, vec![json!({"role": "assistant", "content": content})])
    }

    fn converse(&self) -> (Value, Vec<Value>) {
        let usage = self.turn.usage;
        let content = self.content(
            json!({"reasoningContent": {"reasoningText": {"text": THOUGHT, "signature": SIGNATURE}}}),
            |text| json!({"text": text}),
            |call| json!({"toolUse": {"toolUseId": call.id, "name": call.name, "input": call.arguments}}),
        );
        let message = json!({"role": "assistant", "content": content});
        let response = json!({
            "output": {"message": message},
            "stopReason": self.stop(["end_turn", "tool_use", "max_tokens"]),
            "usage": {
                "inputTokens": usage.uncached,
                "cacheReadInputTokens": usage.cache_read,
                "cacheWriteInputTokens": usage.cache_write,
                "outputTokens": usage.output,
                "totalTokens": self.total(),
            },
            "metrics": {"latencyMs": 0},
        });
        (response, vec![message])
    }

    /// Its calls have no ids, as those of many Gemini models don't, and the first is signed.
    fn gemini(&self) -> (Value, Vec<Value>) {
        let usage = self.turn.usage;
        let mut parts = self.content(
            json!({"text": THOUGHT, "thought": true}),
            |text| json!({"text": text}),
            |call| json!({"functionCall": {"name": call.name, "args": call.arguments}}),
        );
        if let Some(call) = parts.iter_mut().find(|part| part.get("functionCall").is_some()) {
            call["thoughtSignature"] = SIGNATURE.into();
        }
        let content = json!({"role": "model", "parts": parts});
        let finish = self.stop(["STOP", "STOP", "MAX_TOKENS"]);
        let response = json!({
            "candidates": [{"content": content, "finishReason": finish}],
            "usageMetadata": {
                "promptTokenCount": usage.input(),
                "cachedContentTokenCount": usage.cache_read,
                "candidatesTokenCount": usage.output,
                "totalTokenCount": self.total(),
            },
        });
        (response, vec![content])
    }
}
