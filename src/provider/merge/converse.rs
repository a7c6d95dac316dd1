//! Bedrock Converse: the blocks of every round in one message. An event is `{name: payload}`.

use serde_json::{Value, json};

use super::{Cursor, Fate, Hidden, Merge, hide_in, update};

const INDEX: &str = "contentBlockIndex";

pub(super) struct Converse;

impl Merge for Converse {
    fn turn(&self) -> &'static str {
        "/output/message/content"
    }

    fn hide(&self, response: &mut Value, hidden: &Hidden) -> bool {
        hide_in(response, self.turn(), |block| hidden.has(&block["toolUse"]["name"]))
    }

    fn pass(&self, event: &mut Value, cursor: &mut Cursor, hidden: &Hidden) -> Fate {
        let Some((name, payload)) = event.as_object_mut().and_then(|it| it.iter_mut().next())
        else {
            return Fate::Kept;
        };
        match name.as_str() {
            "messageStart" => cursor.opening(),
            "contentBlockStart" => {
                let tool = &payload["start"]["toolUse"]["name"];
                cursor.start_block(&payload[INDEX], hidden.has(tool));
                cursor.place(payload, INDEX)
            }
            "contentBlockDelta" | "contentBlockStop" => cursor.place(payload, INDEX),
            "messageStop" | "metadata" => Fate::Held,
            _ => Fate::Kept,
        }
    }

    fn conclude(&self, event: &mut Value, whole: &Value, _: &mut Cursor) {
        update(event, "/metadata/usage", &whole["usage"]);
    }

    fn error(&self, error: Value, _: &mut Cursor) -> Value {
        json!({"modelStreamErrorException": {"message": error["message"]}})
    }
}
