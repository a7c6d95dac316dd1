//! OpenAI Responses: the items of every round in one output.

use serde_json::{Map, Value, json};

use super::{Cursor, Fate, Hidden, Merge, hide_in, update};
use crate::provider::json::text;

pub(super) struct Responses;

impl Merge for Responses {
    fn turn(&self) -> &'static str {
        "/output"
    }

    fn hide(&self, response: &mut Value, hidden: &Hidden) -> bool {
        let mut has_hidden = hide_in(response, self.turn(), |item| is_hidden(item, hidden));
        has_hidden |= hide_in(response, "/tools", |tool| hidden.has(&tool["name"]));
        for (key, asked) in hidden.asked {
            if response[key].is_string() && response[key] != *asked {
                response[key] = asked.clone();
                has_hidden = true;
            }
        }
        has_hidden
    }

    fn pass(&self, event: &mut Value, cursor: &mut Cursor, hidden: &Hidden) -> Fate {
        let fate = match text(&event["type"]) {
            "response.completed" | "response.incomplete" => return Fate::Held,
            "response.created" | "response.queued" | "response.in_progress" => {
                if cursor.is_later_round {
                    return Fate::Dropped;
                }
                cursor.carried.insert("id".into(), event["response"]["id"].clone());
                Fate::edited_if(self.hide(&mut event["response"], hidden))
            }
            "response.failed" => {
                if let Some(id) = cursor.carried.get("id") {
                    update(event, "/response/id", id);
                }
                Fate::edited_if(self.hide(&mut event["response"], hidden) || cursor.is_later_round)
            }
            "response.output_item.added" | "response.output_item.done" => {
                cursor.start_block(&event["output_index"], is_hidden(&event["item"], hidden));
                cursor.place(event, "output_index")
            }
            _ if event.get("output_index").is_some() => cursor.place(event, "output_index"),
            _ => Fate::Kept,
        };
        match fate {
            Fate::Dropped => {
                cursor.has_gaps = true;
                fate
            }
            _ => Fate::edited_if(number(event, cursor) || fate == Fate::Edited),
        }
    }

    /// The SDKs refuse a stream that ends under another id than it began with.
    fn conclude(&self, event: &mut Value, whole: &Value, cursor: &mut Cursor) {
        update(event, "/response", whole);
        if let Some(id) = cursor.carried.get("id") {
            update(event, "/response/id", id);
        }
        number(event, cursor);
    }

    /// The event as it is documented, and as the SDKs raise it.
    fn error(&self, error: Value, cursor: &mut Cursor) -> Value {
        json!({
            "type": "error",
            "sequence_number": cursor.sequence.unwrap_or(0),
            "code": error["code"],
            "message": error["message"],
            "param": error["param"],
            "error": error,
        })
    }
}

/// The fields of `request` that a response repeats, and that rounds or a prompt can change.
pub(super) fn repeated_fields(request: &Value) -> Map<String, Value> {
    let reasons =
        [("previous_response_id", "previous_response_id"), ("instructions", "conversation")];
    let repeated = reasons.into_iter().filter(|(_, reason)| !request[reason].is_null());
    repeated.map(|(key, _)| (key.to_owned(), request[key].clone())).collect()
}

fn is_hidden(item: &Value, hidden: &Hidden) -> bool {
    item["type"] == "function_call" && item["namespace"].is_null() && hidden.has(&item["name"])
}

/// Numbers an event after the one before. Returns whether that changed it.
fn number(event: &mut Value, cursor: &mut Cursor) -> bool {
    let Some(stated) = event["sequence_number"].as_u64() else { return false };
    let has_gaps = cursor.is_later_round || cursor.has_gaps;
    let number = cursor.sequence.filter(|_| has_gaps).unwrap_or(stated);
    cursor.sequence = Some(number.saturating_add(1));
    event["sequence_number"] = number.into();
    number != stated
}
