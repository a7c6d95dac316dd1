//! The client's stream, made of its rounds' streams. An event is passed on as soon as it is whole,
//! but for those that end a round.

use std::mem;

use serde_json::{Value, json};

use super::{Cursor, Fate, Hidden, IsHidden, Merger};
use crate::provider::Api;
use crate::provider::json::{excerpt, is_json, text};
use crate::provider::stream::{Decoder, Encoding, Frame};

pub(crate) struct Splicer {
    api: Api,
    /// `None` once a round has reported an error or can't be read. The rest of it is the client's.
    decoder: Option<Decoder>,
    /// The bytes after the last whole event, and how many of this round's came before them.
    unread: Vec<u8>,
    read: usize,
    /// Whether the client has been given the provider's own error.
    has_failed: bool,
    output: Output,
}

#[derive(Default)]
struct Output {
    encoding: Encoding,
    cursor: Cursor,
    /// With the bytes that each came in.
    held: Vec<(Frame, Vec<u8>)>,
    ready: Vec<u8>,
    /// Whether the client's stream is another than the provider's.
    is_changed: bool,
    /// Whether the last bytes to arrive were passed on, and ended with a carriage return.
    ends_in_return: bool,
}

impl Splicer {
    pub(crate) fn new(api: Api) -> Self {
        let decoder = Some(Decoder::new(api));
        Self {
            api,
            decoder,
            unread: Vec::new(),
            read: 0,
            has_failed: false,
            output: Output::default(),
        }
    }

    /// The bytes that are ready for the client.
    pub(crate) fn take(&mut self) -> Vec<u8> {
        mem::take(&mut self.output.ready)
    }

    pub(crate) fn push(&mut self, bytes: &[u8], merger: &Merger, tools: IsHidden) {
        let Self { decoder, unread, read, output, .. } = self;
        if let (0, [], [first, ..]) = (*read, &unread[..], bytes)
            && !output.cursor.is_later_round
        {
            output.encoding = Encoding::of(merger.api, *first);
        }
        unread.extend_from_slice(bytes);
        let Some(reader) = decoder else { return self.give_up() };
        // The second half of a line ending goes with the first, whatever becomes of the next event.
        if output.ends_in_return && unread.starts_with(b"\n") {
            output.ready.push(unread.remove(0));
            *read += 1;
        }
        output.ends_in_return &= bytes.is_empty();
        let before = *read;
        let mut pass = |frame: Frame| {
            let raw = &unread[mem::replace(read, frame.end) - before..frame.end - before];
            output.pass(frame, raw, merger, tools);
        };
        let outcome = reader.push(bytes, |frame, _| pass(frame));
        if let Some(failure) = reader.failure.take() {
            pass(failure);
        }
        unread.drain(..*read - before);
        if outcome.is_err() {
            self.has_failed = true;
            self.give_up();
        }
    }

    /// The response of the round whose bytes have ended, if it is one.
    pub(crate) fn end_round(&mut self, merger: &Merger, tools: IsHidden) -> Option<Value> {
        let Self { decoder, unread, output, .. } = self;
        // A last event that lacks its blank line is only complete now.
        let last = |frame, _| output.pass(frame, &mem::take(unread), merger, tools);
        decoder.take()?.finish(last).ok()
    }

    /// Goes on to another round.
    pub(crate) fn resume(&mut self) {
        for (mut frame, _) in mem::take(&mut self.output.held) {
            if self.api.merge().interrupt(&mut frame.data) {
                self.output.write(&frame);
            }
        }
        self.output.cursor.next_round();
        self.output.is_changed = true;
        *self = Self { output: mem::take(&mut self.output), ..Self::new(self.api) };
    }

    /// Ends the stream as that of the `whole` response.
    pub(crate) fn conclude(&mut self, whole: &Value) {
        for (mut frame, _) in mem::take(&mut self.output.held) {
            self.api.merge().conclude(&mut frame.data, whole, &mut self.output.cursor);
            self.output.write(&frame);
        }
    }

    /// Ends a round that gave no response. With calls hidden or rounds before it, the client
    /// couldn't tell that from an answer, so it gets an error.
    pub(crate) fn break_off(&mut self) {
        if self.has_failed || !self.output.is_changed {
            return;
        }
        self.output.held.clear();
        match mem::take(&mut self.unread) {
            error if is_json(&String::from_utf8_lossy(&error)) => self.fail(&error),
            _ => self.fail(b"the model's stream broke off, or couldn't be read"),
        }
    }

    /// Hands on all that is left as it came.
    pub(crate) fn give_up(&mut self) {
        self.decoder = None;
        let Output { held, ready, .. } = &mut self.output;
        ready.extend(held.drain(..).flat_map(|(_, raw)| raw));
        ready.append(&mut self.unread);
    }

    /// Ends the stream with an error event. `error` is a provider's error body, or a message.
    pub(crate) fn fail(&mut self, error: &[u8]) {
        let body: Value = serde_json::from_slice(error).unwrap_or_default();
        let error = match &body["error"] {
            own if own["message"].is_string() => own.clone(),
            _ => {
                let whole = || excerpt(&String::from_utf8_lossy(error));
                let message = body["message"].as_str().map_or_else(whole, Into::into);
                json!({"type": "api_error", "code": "server_error", "message": message})
            }
        };
        let data = self.api.merge().error(error, &mut self.output.cursor);
        self.output.write(&Frame { name: text(&data["type"]).into(), data, end: 0 });
    }

    /// Bytes that tell a client nothing, and that can go between any two that it was given.
    pub(crate) fn filler(&self) -> Vec<u8> {
        let mut filler = Vec::new();
        let ping = |data| Frame { name: "ping".into(), data, end: 0 };
        match (self.api, self.output.encoding) {
            _ if self.decoder.is_none() => {}
            (Api::Anthropic, encoding) => {
                encoding.write(&ping(json!({"type": "ping"})), &mut filler)
            }
            (Api::BedrockConverse, _) => {
                Encoding::Aws.write(&ping(json!({"ping": {}})), &mut filler)
            }
            // Google's SDK takes a comment for an error.
            (Api::Gemini, _) => filler.extend(b"\n\n"),
            (Api::OpenAiChat | Api::OpenAiResponses, _) => filler.extend(b": keep-alive\n\n"),
        }
        filler
    }
}

impl Output {
    fn pass(&mut self, mut frame: Frame, raw: &[u8], merger: &Merger, tools: IsHidden) {
        let hidden = Hidden { tools, asked: &merger.asked };
        self.ends_in_return = false;
        let fate = merger.api.merge().pass(&mut frame.data, &mut self.cursor, &hidden);
        self.is_changed |= matches!(fate, Fate::Dropped | Fate::Edited);
        match fate {
            Fate::Dropped => {}
            Fate::Kept if self.held.is_empty() => {
                self.ready.extend_from_slice(raw);
                self.ends_in_return = self.encoding == Encoding::Sse && raw.ends_with(b"\r");
            }
            Fate::Edited if self.held.is_empty() => self.write(&frame),
            _ => self.held.push((frame, raw.to_vec())),
        }
    }

    fn write(&mut self, frame: &Frame) {
        self.encoding.write(frame, &mut self.ready);
    }
}
