//! From the bytes of a streamed response to its events, and to the response that the same request
//! would have got unstreamed. Where the chunks were split never matters, and each byte is read once.

mod aws;
mod sse;

use serde_json::{Map, Value};

use super::Api;
use super::json::{check_error, excerpt, remove};
use crate::error::{Error, ErrorCode, Result};

/// Room for a generated image in base64. Anything longer is a server that never ends its line.
const MAX_EVENT_BYTES: usize = 64 << 20;

/// Puts one API's events back together.
pub(super) trait Assembler: Send + Sync {
    /// Returns the text that the event adds to the answer. Unknown events are no error.
    fn push(&mut self, event: &Value) -> Result<String>;

    /// `None` if the event that ends a response never came.
    fn finish(self: Box<Self>) -> Option<Value>;
}

/// An event as the provider sent it.
pub(crate) struct Frame {
    pub name: String,
    pub data: Value,
    /// How many of the stream's bytes it took to complete it.
    pub end: usize,
}

/// How events are put on the wire.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Encoding {
    #[default]
    Sse,
    /// Converse's own events, each `{name: payload}`.
    Aws,
    /// Another API's events, as Bedrock's `InvokeModel` wraps them.
    AwsChunks,
}

impl Encoding {
    /// Bedrock's messages start with their length, whose high byte is never one of text.
    pub(crate) fn of(api: Api, first_byte: u8) -> Self {
        match (first_byte, api) {
            (0..=4, Api::BedrockConverse) => Self::Aws,
            (0..=4, _) => Self::AwsChunks,
            _ => Self::Sse,
        }
    }

    pub(crate) fn write(self, Frame { name, data, .. }: &Frame, bytes: &mut Vec<u8>) {
        match self {
            Self::Sse => sse::write(name, data, bytes),
            Self::Aws => aws::write(data, bytes),
            Self::AwsChunks => aws::write(&aws::chunk(data), bytes),
        }
    }
}

/// Reads one streamed response.
pub(crate) struct Decoder {
    api: Api,
    framing: Option<Framing>,
    assembler: Box<dyn Assembler>,
    /// The first bytes, to show if they turn out to be no stream at all.
    head: Vec<u8>,
    has_events: bool,
    /// The event in which the provider reported an error.
    pub failure: Option<Frame>,
}

enum Framing {
    Sse(sse::Parser),
    Aws(aws::Parser),
}

impl Decoder {
    pub(crate) fn new(api: Api) -> Self {
        let assembler = api.dialect().assembler();
        Self { api, framing: None, assembler, head: Vec::new(), has_events: false, failure: None }
    }

    /// Hands each event that `bytes` completes to `emit`, with the text that it adds.
    pub(crate) fn push(&mut self, bytes: &[u8], mut emit: impl FnMut(Frame, String)) -> Result<()> {
        let Some(first) = bytes.first() else { return Ok(()) };
        self.head.extend(bytes.iter().take(512 - self.head.len()));
        let framing = self.framing.get_or_insert_with(|| match Encoding::of(self.api, *first) {
            Encoding::Sse => Framing::Sse(sse::Parser::default()),
            Encoding::Aws | Encoding::AwsChunks => Framing::Aws(aws::Parser::default()),
        });
        let accept = |frame: Frame| {
            self.has_events = true;
            match check_error(&frame.data).and_then(|()| self.assembler.push(&frame.data)) {
                Ok(text) => emit(frame, text),
                Err(error) => {
                    self.failure = Some(frame);
                    return Err(error);
                }
            }
            Ok(())
        };
        match framing {
            Framing::Sse(parser) => parser.push(bytes, accept),
            Framing::Aws(parser) => parser.push(bytes, accept),
        }
    }

    /// Called once the bytes have ended.
    pub(crate) fn finish(mut self, emit: impl FnMut(Frame, String)) -> Result<Value> {
        if matches!(&self.framing, Some(Framing::Sse(parser)) if parser.lacks_only_blank_line()) {
            self.push(b"\n\n", emit)?;
        }
        self.assembler.finish().ok_or_else(|| match excerpt(&String::from_utf8_lossy(&self.head)) {
            head if !self.has_events && !head.is_empty() => {
                broken(format!("expected a stream of events, but got: {head}"))
            }
            _ => broken("the stream ended before the response was complete"),
        })
    }
}

/// Sets `stream`, or removes it with the options that are refused without it.
pub(super) fn set_flag(request: &mut Value, streaming: bool) {
    if streaming {
        request["stream"] = true.into();
    } else if request["stream"] == true {
        remove(request, "stream");
        remove(request, "stream_options");
    }
}

/// Arguments that aren't JSON stay text, as in [`ToolCall`](crate::ToolCall).
pub(super) fn parse_arguments(json: String) -> Value {
    match json.is_empty() {
        true => Map::new().into(),
        false => serde_json::from_str(&json).unwrap_or(Value::String(json)),
    }
}

fn check_size(bytes: usize) -> Result<()> {
    let too_long = || ErrorCode::LimitExceeded.error("an event in the stream is over 64 MiB");
    (bytes <= MAX_EVENT_BYTES).then_some(()).ok_or_else(too_long)
}

fn broken(message: impl std::fmt::Display) -> Error {
    ErrorCode::ResponseInvalid.error(message)
}
