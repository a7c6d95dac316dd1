//! Gemini: the parts of every round in one candidate.

use serde_json::{Map, Value, json};

use super::{BREAK, Cursor, Fate, Hidden, Merge, hide_in, prepend, update};
use crate::provider::json::{items, remove, text};

const PARTS: &str = "/candidates/0/content/parts";
const SIGNATURE: &str = "thoughtSignature";

pub(super) struct Gemini;

impl Merge for Gemini {
    fn turn(&self) -> &'static str {
        PARTS
    }

    fn usage(&self) -> &'static str {
        "usageMetadata"
    }

    fn hide(&self, response: &mut Value, hidden: &Hidden) -> bool {
        hide_calls(response, hidden, &mut Map::new())
    }

    fn join(&self, earlier: Value, parts: &mut Value) {
        if items(&earlier).iter().any(is_said)
            && let Some(first) = said(parts).next()
        {
            *first = [BREAK, text(first)].concat().into();
        }
        prepend(earlier, parts);
    }

    fn pass(&self, chunk: &mut Value, cursor: &mut Cursor, hidden: &Hidden) -> Fate {
        let is_edited = hide_calls(chunk, hidden, &mut cursor.carried);
        if let Some(parts) = chunk.pointer_mut(PARTS) {
            cursor.set_apart(said(parts).next());
        }
        let is_empty = chunk.pointer(PARTS).is_some_and(|parts| items(parts).is_empty());
        if chunk["candidates"][0]["finishReason"].is_string() {
            // Clients drop a turn that has a chunk without parts.
            if is_edited && is_empty {
                update(chunk, PARTS, &json!([{"text": ""}]));
            }
            Fate::Held
        } else if is_edited && is_empty {
            Fate::Dropped
        } else {
            Fate::edited_if(is_edited || cursor.is_later_round)
        }
    }

    fn interrupt(&self, chunk: &mut Value) -> bool {
        if let Some(candidate) = chunk.pointer_mut("/candidates/0") {
            remove(candidate, "finishReason");
            remove(candidate, "finishMessage");
        }
        chunk.pointer(PARTS).is_some_and(|parts| items(parts).iter().any(|part| part["text"] != ""))
    }

    fn conclude(&self, chunk: &mut Value, whole: &Value, _: &mut Cursor) {
        update(chunk, "/usageMetadata", &whole[self.usage()]);
    }

    fn error(&self, error: Value, _: &mut Cursor) -> Value {
        json!({"error": error})
    }
}

/// Only the first of a turn's calls is signed, and the turn is refused without that. So the
/// signature of a hidden call is `carried` to the client's next.
fn hide_calls(response: &mut Value, hidden: &Hidden, carried: &mut Map<String, Value>) -> bool {
    let mut is_edited = hide_in(response, PARTS, |part| {
        let is_hidden = hidden.has(&part["functionCall"]["name"]);
        if is_hidden && let Some(signature) = part.get(SIGNATURE) {
            carried.insert(SIGNATURE.into(), signature.clone());
        }
        is_hidden
    });
    if let Some(Value::Array(parts)) = response.pointer_mut(PARTS)
        && let Some(call) = parts.iter_mut().find(|part| part.get("functionCall").is_some())
        && let Some(signature) = carried.shift_remove(SIGNATURE)
        && call.get(SIGNATURE).is_none()
    {
        call[SIGNATURE] = signature;
        is_edited = true;
    }
    is_edited
}

fn is_said(part: &Value) -> bool {
    part["thought"] != true && !text(&part["text"]).is_empty()
}

fn said(parts: &mut Value) -> impl Iterator<Item = &mut Value> {
    let parts = parts.as_array_mut().into_iter().flatten();
    parts.filter(|part| is_said(part)).map(|part| &mut part["text"])
}
