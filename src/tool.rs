//! Tool definitions, calls and results, in no provider's dialect.

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// A tool as offered to a model. [`Api::tool_definitions`](crate::Api::tool_definitions) puts it
/// in a provider's shape.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ToolSpec {
    /// The name that the model calls.
    pub name: String,
    /// When and how to use it.
    pub description: String,
    /// The JSON Schema of its arguments.
    pub parameters: Value,
}

/// A model's call of a tool.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct ToolCall {
    /// The provider's id for this call, which its result must carry.
    pub id: String,
    /// The tool's name.
    pub name: String,
    /// The arguments. Where a model wrote something that isn't JSON, this is that text as a string.
    pub arguments: Value,
}

impl ToolCall {
    /// Makes a call. `arguments` is a JSON object, or a string that holds one.
    pub fn new(id: impl Into<String>, name: impl Into<String>, arguments: Value) -> Self {
        let arguments = match &arguments {
            Value::String(json) if json.trim().is_empty() => Value::Object(Default::default()),
            Value::String(json) => serde_json::from_str(json).unwrap_or(arguments),
            _ => arguments,
        };
        Self { id: id.into(), name: name.into(), arguments }
    }

    /// Answers this call.
    pub fn result(&self, text: impl Into<String>) -> ToolResult {
        ToolResult {
            call_id: self.id.clone(),
            name: self.name.clone(),
            text: text.into(),
            is_error: false,
            next_offset: None,
            media: None,
        }
    }

    /// Answers this call with a failure for the model to recover from.
    pub fn error(&self, text: impl Into<String>) -> ToolResult {
        ToolResult { is_error: true, ..self.result(text) }
    }
}

/// The answer to a [`ToolCall`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ToolResult {
    /// The id of the call that it answers.
    pub call_id: String,
    /// The tool's name.
    pub name: String,
    /// What the model reads. A page that isn't the last ends with a line on how to continue.
    pub text: String,
    /// Whether the call failed.
    pub is_error: bool,
    /// Where the next page of a file starts.
    pub next_offset: Option<usize>,
    /// An image or PDF, sent beside `text` to the APIs that take one.
    pub media: Option<Media>,
}

/// An image or PDF in a [`ToolResult`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Media {
    /// `image/png`, `image/jpeg`, `image/gif`, `image/webp` or `application/pdf`.
    pub media_type: &'static str,
    /// The file.
    pub bytes: Bytes,
}

impl Media {
    /// With base64's third on top, this is the smallest cap on an attachment among the providers.
    const MAX_BYTES: usize = 3_750_000;
    /// Likewise for the width or height of an image.
    const MAX_PIXELS: usize = 8000;

    /// Recognises a file by its content, since a provider rejects the whole request over a wrong
    /// label. Gives `None` for other formats, for files over 3.75 MB, and for images with a side
    /// over 8,000 pixels.
    pub fn detect(bytes: Bytes) -> Option<Self> {
        let media_type = match &*bytes {
            [0x89, b'P', b'N', b'G', ..] => "image/png",
            [0xff, 0xd8, 0xff, ..] => "image/jpeg",
            [b'G', b'I', b'F', b'8', b'7' | b'9', b'a', ..] => "image/gif",
            [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => "image/webp",
            [b'%', b'P', b'D', b'F', b'-', ..] => "application/pdf",
            _ => return None,
        };
        let fits = |size: imagesize::ImageSize| size.width.max(size.height) <= Self::MAX_PIXELS;
        let is_taken = bytes.len() <= Self::MAX_BYTES
            && (media_type == "application/pdf" || imagesize::blob_size(&bytes).is_ok_and(fits));
        is_taken.then_some(Self { media_type, bytes })
    }
}
