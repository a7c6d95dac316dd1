//! One response out of several rounds, for a client that knows nothing of some of the tools. What
//! needs no change isn't touched, and stays the same bytes.

mod anthropic;
mod chat;
mod converse;
mod cursor;
mod gemini;
mod responses;
mod splicer;

use serde_json::{Map, Value};

use self::cursor::Cursor;
pub(crate) use self::splicer::Splicer;
use super::Api;
use super::json::{items, remove, text};

/// Keeps one round's text apart from the next one's, where an API has no blocks to do so.
const BREAK: &str = "\n\n";

/// What differs from one API to the next.
trait Merge: Sync {
    /// Where a response has its turn, as a JSON pointer.
    fn turn(&self) -> &'static str;

    fn usage(&self) -> &'static str {
        "usage"
    }

    /// Takes what is `hidden` out of a response. Returns whether there was any.
    fn hide(&self, response: &mut Value, hidden: &Hidden) -> bool;

    /// Puts the `earlier` turn in front of `turn`.
    fn join(&self, earlier: Value, turn: &mut Value) {
        prepend(earlier, turn);
    }

    /// Edits an event as it arrives.
    fn pass(&self, event: &mut Value, cursor: &mut Cursor, hidden: &Hidden) -> Fate;

    /// Edits an event that ended a round which wasn't the last. Returns whether it still says
    /// anything.
    fn interrupt(&self, _event: &mut Value) -> bool {
        false
    }

    /// Edits an event that ends the last round, to speak for the `whole` response.
    fn conclude(&self, event: &mut Value, whole: &Value, cursor: &mut Cursor);

    /// The event for `error`, which is an object with a `message`.
    fn error(&self, error: Value, cursor: &mut Cursor) -> Value;
}

/// What becomes of a streamed event.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Fate {
    Kept,
    Edited,
    Dropped,
    /// It ends the round, so it waits until it is known whether another follows.
    Held,
}

impl Fate {
    fn edited_if(is_edited: bool) -> Self {
        if is_edited { Self::Edited } else { Self::Kept }
    }
}

/// Says whether the client is to know nothing of a tool.
pub(crate) type IsHidden<'a> = &'a dyn Fn(&str) -> bool;

/// What a request has that its client didn't send.
struct Hidden<'a> {
    tools: IsHidden<'a>,
    asked: &'a Map<String, Value>,
}

impl Hidden<'_> {
    fn has(&self, tool: &Value) -> bool {
        tool.as_str().is_some_and(self.tools)
    }
}

/// Gathers the rounds of one response.
#[derive(Debug)]
pub(crate) struct Merger {
    api: Api,
    /// The client's own values of the fields that a response repeats, and that may have changed.
    asked: Map<String, Value>,
    /// Whether the client will parse the text, and hasn't been sent that of earlier rounds.
    drops_asides: bool,
    earlier: Option<Value>,
}

impl Merger {
    /// For the response to `request`, as the client sent it.
    pub(crate) fn new(api: Api, request: &Value, is_streamed: bool) -> Self {
        let drops_asides = !is_streamed && asks_for_json(request);
        Self { api, asked: responses::repeated_fields(request), drops_asides, earlier: None }
    }

    /// Takes in a round that isn't the last.
    pub(crate) fn add(&mut self, mut response: Value, tools: IsHidden) {
        self.finish(&mut response, tools);
        if self.drops_asides {
            match response.pointer_mut(self.api.merge().turn()) {
                Some(Value::Array(parts)) => parts.retain(|part| !is_text(part)),
                Some(message) => drop(remove(message, "content")),
                None => {}
            }
        }
        self.earlier = Some(response);
    }

    /// Makes the last round's `response` that of them all. Returns whether that changed it.
    pub(crate) fn finish(&mut self, response: &mut Value, tools: IsHidden) -> bool {
        let merge = self.api.merge();
        let has_hidden = merge.hide(response, &Hidden { tools, asked: &self.asked });
        let Some(mut earlier) = self.earlier.take() else { return has_hidden };
        if let Some(said) = earlier.pointer_mut(merge.turn())
            && let Some(turn) = response.pointer_mut(merge.turn())
        {
            merge.join(said.take(), turn);
        }
        if let Some(usage) = earlier.get_mut(merge.usage()) {
            add(usage.take(), &mut response[merge.usage()]);
        }
        true
    }
}

impl Api {
    fn merge(self) -> &'static dyn Merge {
        match self {
            Self::OpenAiChat => &chat::Chat,
            Self::OpenAiResponses => &responses::Responses,
            Self::Anthropic => &anthropic::Anthropic,
            Self::BedrockConverse => &converse::Converse,
            Self::Gemini => &gemini::Gemini,
        }
    }
}

fn asks_for_json(request: &Value) -> bool {
    const FORMATS: [&str; 7] = [
        "/response_format/type",
        "/text/format/type",
        "/output_config/format/type",
        "/output_format/type",
        "/outputConfig/textFormat/type",
        "/generationConfig/responseMimeType",
        "/generation_config/response_mime_type",
    ];
    FORMATS.iter().filter_map(|it| request.pointer(it)).any(|format| text(format).contains("json"))
}

fn is_text(part: &Value) -> bool {
    part["type"] == "message" || part["text"].is_string() && part["thought"] != true
}

/// Takes the elements that `is_hidden` out of the list at `pointer`. Returns whether there were any.
fn hide_in(parent: &mut Value, pointer: &str, mut is_hidden: impl FnMut(&Value) -> bool) -> bool {
    let Some(Value::Array(elements)) = parent.pointer_mut(pointer) else { return false };
    let before = elements.len();
    elements.retain(|element| !is_hidden(element));
    elements.len() < before
}

fn prepend(earlier: Value, later: &mut Value) {
    if let Value::Array(mut elements) = earlier {
        elements.extend_from_slice(items(later));
        *later = elements.into();
    }
}

/// Adds up two rounds' usage by its shape, so that a server's own counts are summed too.
fn add(earlier: Value, later: &mut Value) {
    match (earlier, later) {
        (earlier, later @ Value::Null) => *later = earlier,
        (Value::Number(a), Value::Number(b)) => {
            let whole = a.as_u64().zip(b.as_u64()).map(|(a, b)| a.saturating_add(b).into());
            let fraction = || serde_json::Number::from_f64(a.as_f64()? + b.as_f64()?);
            *b = whole.or_else(fraction).unwrap_or(a);
        }
        (Value::Object(earlier), Value::Object(later)) => {
            for (key, count) in earlier {
                add(count, later.entry(key).or_insert(Value::Null));
            }
        }
        // A breakdown by kind, or else a list of steps.
        (Value::Array(earlier), Value::Array(later)) => {
            let kind = |count: &Value| count.get("modality").or(count.get("ttl")).cloned();
            for count in earlier.into_iter().rev() {
                match later.iter_mut().find(|it| kind(it).is_some() && kind(it) == kind(&count)) {
                    Some(same) => add(count, same),
                    None => later.insert(0, count),
                }
            }
        }
        _ => {}
    }
}

/// Replaces what is at `pointer`, unless either is null.
fn update(event: &mut Value, pointer: &str, value: &Value) {
    if let Some(old) = event.pointer_mut(pointer).filter(|old| !old.is_null() && !value.is_null()) {
        *old = value.clone();
    }
}
