//! Amazon's binary event stream, with both checksums verified. A message is its length, its
//! headers' length, a checksum of those two, the headers, the payload and a checksum of it all.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::{Frame, broken, check_size};
use crate::error::Result;
use crate::provider::json::{object, reported, text};

const PRELUDE: usize = 12;
const CHECKSUM: usize = 4;
/// The type of a header's value.
const STRING: u8 = 7;

#[derive(Default)]
pub(super) struct Parser {
    buffer: Vec<u8>,
    parsed: usize,
}

impl Parser {
    pub(super) fn push(
        &mut self,
        bytes: &[u8],
        mut accept: impl FnMut(Frame) -> Result<()>,
    ) -> Result<()> {
        self.buffer.extend_from_slice(bytes);
        let mut rest = self.buffer.as_slice();
        while let Some(prelude) = rest.get(..PRELUDE) {
            let (length, headers) = (number(&verified(prelude)?[..4]), number(&prelude[4..8]));
            check_size(length)?;
            let Some((message, after)) = rest.split_at_checked(length) else { break };
            let parts =
                verified(message)?.get(PRELUDE..).and_then(|body| body.split_at_checked(headers));
            let (headers, payload) = parts.ok_or_else(damaged)?;
            self.parsed += length;
            accept(frame(headers, payload, self.parsed)?)?;
            rest = after;
        }
        self.buffer.drain(..self.buffer.len() - rest.len());
        Ok(())
    }
}

fn frame(headers: &[u8], payload: &[u8], end: usize) -> Result<Frame> {
    let headers = string_headers(headers).ok_or_else(damaged)?;
    let data = match payload {
        [] => Value::Null,
        payload => serde_json::from_slice(payload).map_err(|_| damaged())?,
    };
    if matches!(text(&headers[":message-type"]), "exception" | "error") {
        let kind = headers.get(":exception-type").unwrap_or(&headers[":error-code"]);
        let message = data.get("message").unwrap_or(&headers[":error-message"]);
        return Err(reported(&json!({"type": kind, "message": message})));
    }
    match (text(&headers[":event-type"]), data["bytes"].as_str()) {
        // `InvokeModel` wraps the model's own event.
        ("chunk", Some(encoded)) => {
            let event = BASE64_STANDARD.decode(encoded).map_err(|_| damaged())?;
            let data: Value = serde_json::from_slice(&event).map_err(|_| damaged())?;
            Ok(Frame { name: text(&data["type"]).into(), data, end })
        }
        (name, _) => Ok(Frame { name: name.into(), data: object([(name, data)]), end }),
    }
}

/// Writes an event that is `{name: payload}`.
pub(super) fn write(event: &Value, bytes: &mut Vec<u8>) {
    for (name, payload) in event.as_object().into_iter().flatten() {
        let (label, kind) = match name.ends_with("Exception") {
            true => (":exception-type", "exception"),
            false => (":event-type", "event"),
        };
        let mut headers = Vec::new();
        for (key, value) in
            [(label, &**name), (":content-type", "application/json"), (":message-type", kind)]
        {
            headers.push(key.len() as u8);
            headers.extend(key.bytes().chain([STRING]));
            headers.extend((value.len() as u16).to_be_bytes().into_iter().chain(value.bytes()));
        }
        let (start, payload) = (bytes.len(), payload.to_string());
        let lengths = [PRELUDE + headers.len() + payload.len() + CHECKSUM, headers.len()];
        bytes.extend(lengths.iter().flat_map(|&length| (length as u32).to_be_bytes()));
        bytes.extend(crc32fast::hash(&bytes[start..]).to_be_bytes());
        bytes.extend(headers.into_iter().chain(payload.bytes()));
        bytes.extend(crc32fast::hash(&bytes[start..]).to_be_bytes());
    }
}

/// A model's own event, as `InvokeModel` wraps it.
pub(super) fn chunk(event: &Value) -> Value {
    json!({"chunk": {"bytes": BASE64_STANDARD.encode(event.to_string())}})
}

fn string_headers(mut bytes: &[u8]) -> Option<Value> {
    let mut headers = Value::Null;
    while let Some(&length) = bytes.split_off_first() {
        let name = bytes.split_off(..usize::from(length))?;
        let kind = *bytes.split_off_first()?;
        let length = match kind {
            0 | 1 => 0,
            2..=5 => 1 << (kind - 2),
            6 | STRING => number(bytes.split_off(..2)?),
            8 => 8,
            9 => 16,
            _ => return None,
        };
        let value = bytes.split_off(..length)?;
        if kind == STRING {
            headers[str::from_utf8(name).ok()?] = str::from_utf8(value).ok()?.into();
        }
    }
    Some(headers)
}

/// What comes before a trailing checksum, if that matches.
fn verified(bytes: &[u8]) -> Result<&[u8]> {
    let (body, checksum) = bytes.split_last_chunk::<CHECKSUM>().ok_or_else(damaged)?;
    (crc32fast::hash(body) == u32::from_be_bytes(*checksum)).then_some(body).ok_or_else(damaged)
}

fn number(big_endian: &[u8]) -> usize {
    big_endian.iter().fold(0, |number, &byte| number << 8 | usize::from(byte))
}

fn damaged() -> crate::Error {
    broken("a message in the Bedrock event stream is damaged")
}
