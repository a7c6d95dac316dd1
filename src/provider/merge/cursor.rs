//! How far the client's stream has got, and so where the next event belongs in it.

use serde_json::{Map, Value};

use super::{BREAK, Fate};

#[derive(Debug, Default)]
pub(super) struct Cursor {
    /// Whether an earlier round has begun the stream.
    pub is_later_round: bool,
    /// What has to be said again later, such as the id of the first round.
    pub carried: Map<String, Value>,
    /// The number of the next event, where they are numbered.
    pub sequence: Option<u64>,
    /// Whether a numbered event was dropped.
    pub has_gaps: bool,
    /// The client's index of this round's first block, and that of the block after its last.
    start: u64,
    end: u64,
    /// This round's indexes that the client doesn't get.
    skipped: Vec<u64>,
    has_text: bool,
    owes_break: bool,
}

impl Cursor {
    pub(super) fn next_round(&mut self) {
        self.is_later_round = true;
        self.start = self.end;
        self.skipped.clear();
        self.owes_break = self.has_text;
    }

    /// For an event that a stream has once, at its start.
    pub(super) fn opening(&self) -> Fate {
        if self.is_later_round { Fate::Dropped } else { Fate::Kept }
    }

    /// Says whether the client gets the block that starts at `index`.
    pub(super) fn start_block(&mut self, index: &Value, is_hidden: bool) {
        let index = index.as_u64().unwrap_or(0);
        self.skipped.retain(|other| *other != index);
        self.skipped.extend(is_hidden.then_some(index));
    }

    /// Gives a part of a block the client's index, in its field `key`.
    pub(super) fn place(&mut self, part: &mut Value, key: &str) -> Fate {
        let stated = part[key].as_u64();
        let index = stated.unwrap_or(0);
        if self.skipped.contains(&index) {
            return Fate::Dropped;
        }
        let skipped = self.skipped.iter().filter(|other| **other < index).count() as u64;
        let placed = self.start.saturating_add(index - skipped);
        self.end = self.end.max(placed.saturating_add(1));
        if stated.is_none_or(|stated| stated == placed) {
            return Fate::Kept;
        }
        part[key] = placed.into();
        Fate::Edited
    }

    /// Starts a paragraph with a round's first text, if an earlier round had any.
    pub(super) fn set_apart(&mut self, text: Option<&mut Value>) {
        if let Some(Value::String(text)) = text
            && !text.is_empty()
        {
            self.has_text = true;
            if std::mem::take(&mut self.owes_break) {
                text.insert_str(0, BREAK);
            }
        }
    }
}
