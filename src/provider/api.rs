//! The five APIs, and what a host needs to offer tools in one of them by hand.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::dialect::Dialect;
use super::{Hints, anthropic, chat, converse, gemini, responses};
use crate::error::{Error, ErrorCode, Result};
use crate::tool::{ToolCall, ToolResult, ToolSpec};

/// The JSON dialect that a model is spoken to in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "&str")]
#[non_exhaustive]
pub enum Api {
    /// OpenAI Chat Completions, and the many servers that imitate it.
    OpenAiChat,
    /// OpenAI Responses.
    OpenAiResponses,
    /// Anthropic Messages: direct, on Vertex, or through Bedrock's `InvokeModel`.
    Anthropic,
    /// Amazon Bedrock Converse.
    BedrockConverse,
    /// Gemini `generateContent`, direct or on Vertex.
    Gemini,
}

impl Api {
    /// Every API.
    pub const ALL: &[Self] = &[
        Self::Anthropic,
        Self::OpenAiResponses,
        Self::OpenAiChat,
        Self::Gemini,
        Self::BedrockConverse,
    ];

    /// The name that the command line takes, such as `openai-chat`.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::OpenAiChat => "openai-chat",
            Self::OpenAiResponses => "openai-responses",
            Self::Anthropic => "anthropic",
            Self::BedrockConverse => "bedrock-converse",
            Self::Gemini => "gemini",
        }
    }

    /// Entries for the request's `tools` list, which on Converse is `toolConfig.tools`.
    pub fn tool_definitions(self, tools: &[ToolSpec]) -> Vec<Value> {
        let dialect = self.dialect();
        dialect.group(tools.iter().map(|tool| dialect.declare(tool)).collect())
    }

    /// The calls in a response that await a result. Calls that the provider ran itself aren't
    /// among them, and a response that was cut off has none.
    pub fn tool_calls(self, response: &Value) -> Result<Vec<ToolCall>> {
        Ok(self.read(response)?.calls)
    }

    /// What a response says, without its reasoning.
    pub fn text(self, response: &Value) -> Result<String> {
        Ok(self.read(response)?.text)
    }

    /// Adds the model's turn to `request`, untouched, and then one result for each of its calls.
    pub fn add_turn(
        self,
        request: &mut Value,
        response: Value,
        results: &[ToolResult],
    ) -> Result<()> {
        let reading = self.read(&response)?;
        self.extend(request, response, &reading, results.iter().collect(), &Hints::default())
    }

    /// Adds what the user says next to `request`.
    pub fn add_user_text(self, request: &mut Value, text: &str) -> Result<()> {
        self.add_user_text_for(request, text, &Hints::default())
    }

    pub(super) fn dialect(self) -> &'static dyn Dialect {
        match self {
            Self::OpenAiChat => &chat::Chat,
            Self::OpenAiResponses => &responses::Responses,
            Self::Anthropic => &anthropic::Anthropic,
            Self::BedrockConverse => &converse::Converse,
            Self::Gemini => &gemini::Gemini,
        }
    }
}

impl fmt::Display for Api {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

impl FromStr for Api {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        Self::ALL.iter().copied().find(|api| api.as_str() == name).ok_or_else(|| {
            let names: Vec<_> = Self::ALL.iter().map(|api| api.as_str()).collect();
            let names = names.join(", ");
            ErrorCode::ConfigurationInvalid
                .error(format!("unknown API `{name}`; use one of {names}"))
        })
    }
}

impl TryFrom<String> for Api {
    type Error = Error;

    fn try_from(name: String) -> Result<Self> {
        name.parse()
    }
}

impl From<Api> for &str {
    fn from(api: Api) -> Self {
        api.as_str()
    }
}
