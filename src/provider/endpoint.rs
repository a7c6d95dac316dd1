//! Which API a path belongs to. Only its end counts, since Azure, Vertex and compatible servers
//! each put something else in front.

use percent_encoding::percent_decode_str;
use serde_json::Value;

use super::Api;
use super::json::{invalid, object, remove};
use crate::error::Result;

const GEMINI_REQUEST: [&str; 2] = ["generateContentRequest", "generate_content_request"];

/// A path at which a model is sent a conversation.
#[derive(Clone, Debug)]
pub(crate) struct Endpoint {
    pub api: Api,
    pub action: Action,
    /// Where the path names it.
    pub model: Option<String>,
    /// Gemini takes a key in the query too.
    pub key: Option<String>,
    is_vertex: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Action {
    /// The body says whether the answer is streamed.
    Answer,
    Stream,
    /// Gemini's stream as one long JSON list, which it sends without `alt=sse`.
    StreamList,
    CountTokens,
}

impl Endpoint {
    /// `target` is a path with its query.
    pub(crate) fn at(target: &str) -> Option<Self> {
        use Action::*;
        let (path, query) = target.split_once('?').unwrap_or((target, ""));
        let parameter =
            |name| query.split('&').find_map(|it| it.strip_prefix(name)?.strip_prefix('='));
        let mut segments = path.trim_end_matches('/').rsplit('/');
        let (last, parent) = (segments.next()?, segments.next().unwrap_or_default());
        let last = percent_decode_str(last).decode_utf8_lossy();
        let (model, verb) = match last.rsplit_once(':') {
            Some((model, verb)) => (Some(model), verb),
            None => (path.contains("/model/").then_some(parent), &*last),
        };
        let is_claude = path.contains("anthropic");
        let (api, action) = match (parent, verb) {
            ("chat", "completions") => (Api::OpenAiChat, Answer),
            (_, "responses") => (Api::OpenAiResponses, Answer),
            ("responses", "input_tokens") => (Api::OpenAiResponses, CountTokens),
            // OpenAI's Assistants have messages too, in a thread.
            (_, "messages") if !path.contains("/threads/") => (Api::Anthropic, Answer),
            ("messages", "count_tokens") => (Api::Anthropic, CountTokens),
            _ if model.is_none() => return None,
            (_, "rawPredict") if model == Some("count-tokens") => (Api::Anthropic, CountTokens),
            (_, "rawPredict" | "invoke") if is_claude => (Api::Anthropic, Answer),
            (_, "streamRawPredict" | "invoke-with-response-stream") if is_claude => {
                (Api::Anthropic, Stream)
            }
            (_, "generateContent") => (Api::Gemini, Answer),
            (_, "streamGenerateContent") if parameter("alt") == Some("sse") => {
                (Api::Gemini, Stream)
            }
            (_, "streamGenerateContent") => (Api::Gemini, StreamList),
            (_, "countTokens") => (Api::Gemini, CountTokens),
            (_, "converse") => (Api::BedrockConverse, Answer),
            (_, "converse-stream") => (Api::BedrockConverse, Stream),
            (_, "count-tokens") => (Api::BedrockConverse, CountTokens),
            _ => return None,
        };
        Some(Self {
            api,
            action,
            model: model.map(|model| percent_decode_str(model).decode_utf8_lossy().into()),
            key: parameter("key").map(str::to_owned),
            is_vertex: path.contains("/publishers/"),
        })
    }

    pub(crate) fn is_streamed(&self, request: &Value) -> bool {
        self.action == Action::Stream || self.action == Action::Answer && request["stream"] == true
    }

    /// The request in a `body` that was sent here. Some counting endpoints wrap it.
    pub(crate) fn request_in(&self, mut body: Value) -> Result<Value> {
        let inner = match (self.api, self.action) {
            (_, Action::StreamList) => return Err(invalid("a stream needs `alt=sse` for skills")),
            (Api::Gemini, Action::CountTokens) => {
                GEMINI_REQUEST.iter().find_map(|key| remove(&mut body, key))
            }
            (Api::BedrockConverse, Action::CountTokens) => {
                body.pointer_mut("/input/converse").map(Value::take)
            }
            _ => None,
        };
        let request = inner.unwrap_or(body);
        self.api.check(&request).map(|()| request)
    }

    /// The body that has this endpoint count the tokens of `request`.
    pub(crate) fn to_count(&self, mut request: Value) -> Value {
        match self.api {
            // Only the wrapped form has room for a system instruction and tools.
            Api::Gemini if !self.is_vertex => {
                if request["model"].is_null() {
                    let model = self.model.as_deref().unwrap_or_default();
                    request["model"] = format!("models/{model}").into();
                }
                object([(GEMINI_REQUEST[0], request)])
            }
            Api::BedrockConverse => object([("input", object([("converse", request)]))]),
            _ => request,
        }
    }
}
