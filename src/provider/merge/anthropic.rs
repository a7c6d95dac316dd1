//! Anthropic Messages: the blocks of every round in one message.

use serde_json::{Value, json};

use super::{Cursor, Fate, Hidden, Merge, hide_in, update};
use crate::provider::json::text;

pub(super) struct Anthropic;

impl Merge for Anthropic {
    fn turn(&self) -> &'static str {
        "/content"
    }

    fn hide(&self, response: &mut Value, hidden: &Hidden) -> bool {
        hide_in(response, self.turn(), |block| is_hidden(block, hidden))
    }

    fn pass(&self, event: &mut Value, cursor: &mut Cursor, hidden: &Hidden) -> Fate {
        match text(&event["type"]) {
            "message_start" => cursor.opening(),
            "content_block_start" => {
                cursor.start_block(&event["index"], is_hidden(&event["content_block"], hidden));
                cursor.place(event, "index")
            }
            "content_block_delta" | "content_block_stop" => cursor.place(event, "index"),
            "message_delta" | "message_stop" => Fate::Held,
            _ => Fate::Kept,
        }
    }

    /// The SDKs let this usage replace that of `message_start`, input included.
    fn conclude(&self, event: &mut Value, whole: &Value, _: &mut Cursor) {
        update(event, "/usage", &whole["usage"]);
    }

    fn error(&self, error: Value, _: &mut Cursor) -> Value {
        json!({"type": "error", "error": error})
    }
}

fn is_hidden(block: &Value, hidden: &Hidden) -> bool {
    block["type"] == "tool_use" && hidden.has(&block["name"])
}
