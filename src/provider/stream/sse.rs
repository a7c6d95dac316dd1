//! Server-sent events, with any of the three line endings.

use std::mem;

use serde::de::IgnoredAny;
use serde_json::Value;

use super::{Frame, broken, check_size};
use crate::error::Result;
use crate::provider::json::excerpt;

#[derive(Default)]
pub(super) struct Parser {
    line: Vec<u8>,
    /// The last line ended in a carriage return, so a line feed next is part of that ending.
    after_return: bool,
    name: String,
    data: Vec<u8>,
    received: usize,
}

impl Parser {
    pub(super) fn push(
        &mut self,
        mut bytes: &[u8],
        mut accept: impl FnMut(Frame) -> Result<()>,
    ) -> Result<()> {
        self.received += bytes.len();
        while !bytes.is_empty() {
            if mem::take(&mut self.after_return) {
                bytes = bytes.strip_prefix(b"\n").unwrap_or(bytes);
            }
            let end = memchr::memchr2(b'\n', b'\r', bytes);
            let piece = &bytes[..end.unwrap_or(bytes.len())];
            check_size(self.data.len() + self.line.len() + piece.len())?;
            self.line.extend_from_slice(piece);
            let Some(end) = end else { break };
            self.after_return = bytes[end..] == *b"\r";
            bytes = bytes[end..].strip_prefix(b"\r\n").unwrap_or(&bytes[end + 1..]);
            if !self.line.is_empty() {
                self.take_field();
            } else if let Some(frame) = self.take_event(self.received - bytes.len())? {
                accept(frame)?;
            }
        }
        Ok(())
    }

    /// Whether a whole event is waiting, as when a server closes straight after its last line.
    pub(super) fn lacks_only_blank_line(&self) -> bool {
        let data = self.line.strip_prefix(b"data:").unwrap_or(&self.data).trim_ascii();
        data == b"[DONE]" || serde_json::from_slice::<IgnoredAny>(data).is_ok()
    }

    fn take_field(&mut self) {
        let line = self.line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&self.line);
        if let Some(data) = line.strip_prefix(b"data:") {
            self.data.extend_from_slice(data);
            self.data.push(b'\n');
        } else if let Some(name) = line.strip_prefix(b"event:") {
            self.name = String::from_utf8_lossy(name.trim_ascii()).into_owned();
        }
        self.line.clear();
    }

    fn take_event(&mut self, end: usize) -> Result<Option<Frame>> {
        let name = mem::take(&mut self.name);
        let data = match self.data.trim_ascii() {
            [] => None,
            data => Some(parse(data)?),
        };
        self.data.clear();
        Ok(data.map(|data| Frame { name, data, end }))
    }
}

pub(super) fn write(name: &str, data: &Value, bytes: &mut Vec<u8>) {
    if !name.is_empty() {
        bytes.extend(["event: ", name, "\n"].concat().as_bytes());
    }
    bytes.extend(b"data: ");
    match data {
        Value::String(word) => bytes.extend(word.replace('\n', "\ndata: ").as_bytes()),
        json => bytes.extend(json.to_string().as_bytes()),
    }
    bytes.extend(b"\n\n");
}

/// Data such as `[DONE]` is text. A damaged object is an error, since skipping it would leave a
/// hole in the answer.
fn parse(data: &[u8]) -> Result<Value> {
    serde_json::from_slice(data).or_else(|error| {
        let text = String::from_utf8_lossy(data);
        match text.starts_with('{') {
            true => Err(broken(format!("an event isn't JSON ({error}): {}", excerpt(&text)))),
            false => Ok(text.into()),
        }
    })
}
