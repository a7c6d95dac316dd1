//! Fitting our cache marker in among the host's. A request may have four, and on Anthropic and
//! Bedrock every one-hour marker must come before every five-minute one.

use serde_json::{Value, json};

use super::json::{items, remove};

const LIMIT: usize = 4;

/// The host's markers on one side of ours.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Markers {
    short: usize,
    long: usize,
}

impl Markers {
    /// Counts the markers named `key` on these blocks and on the content nested in them. A tool's
    /// schema and a call's arguments are the host's data, and aren't searched.
    pub(super) fn among<'a>(key: &str, blocks: impl IntoIterator<Item = &'a Value>) -> Self {
        let mut markers = Self::default();
        blocks.into_iter().for_each(|block| markers.visit(key, block));
        markers
    }

    fn visit(&mut self, key: &str, block: &Value) {
        for (name, value) in block.as_object().into_iter().flatten() {
            if name == key {
                self.add(value);
            } else if matches!(name.as_str(), "content" | "source" | "output") {
                items(value).iter().for_each(|nested| self.visit(key, nested));
            }
        }
    }

    fn add(&mut self, marker: &Value) {
        match marker {
            Value::Null => {}
            marker if is_long(marker) => self.long += 1,
            _ => self.short += 1,
        }
    }

    pub(super) fn count(self) -> usize {
        self.short + self.long
    }
}

fn is_long(marker: &Value) -> bool {
    marker["ttl"] == "1h"
}

/// The marker of type `kind` that is valid between `before` and `after`, if there is room.
/// The host may have lengthened the `current` one, and that stands where the order allows.
pub(super) fn fit(kind: &str, before: Markers, current: &Value, after: Markers) -> Option<Value> {
    if before.count() + after.count() >= LIMIT {
        None
    } else if after.long > 0 || is_long(current) && before.short == 0 {
        Some(json!({"type": kind, "ttl": "1h"}))
    } else {
        Some(json!({"type": kind}))
    }
}

/// Sets Anthropic's marker on the block `at` of the prompt, which is the content of the message
/// `holder`, or else `system`.
pub(super) fn set_cache_control(request: &mut Value, holder: Option<usize>, at: usize) {
    let messages = items(&request["messages"]);
    let (earlier, blocks, later) = match holder {
        Some(holder) => {
            (&messages[..holder], &messages[holder]["content"], &messages[holder + 1..])
        }
        None => (&[][..], &request["system"], messages),
    };
    let earlier = items(&request["tools"]).iter().chain(earlier).chain(&items(blocks)[..at]);
    let before = Markers::among(CACHE_CONTROL, earlier);
    let mut after = Markers::among(CACHE_CONTROL, items(blocks)[at + 1..].iter().chain(later));
    after.add(&request[CACHE_CONTROL]);
    let block = match holder {
        Some(holder) => &mut request["messages"][holder]["content"][at],
        None => &mut request["system"][at],
    };
    match fit("ephemeral", before, &block[CACHE_CONTROL], after) {
        Some(marker) => block[CACHE_CONTROL] = marker,
        None => drop(remove(block, CACHE_CONTROL)),
    }
}

/// Sets OpenAI's breakpoint on a `part` of the prompt, if [`breakpoints`] left room for it.
pub(super) fn set_breakpoint(part: &mut Value, taken: usize) {
    let is_set = !part[BREAKPOINT].is_null();
    if taken - usize::from(is_set) >= LIMIT {
        remove(part, BREAKPOINT);
    } else if !is_set {
        part[BREAKPOINT] = json!({"mode": "explicit"});
    }
}

/// How many of OpenAI's cache writes a request uses. The implicit breakpoint is one.
pub(super) fn breakpoints(request: &Value, history: &str) -> usize {
    let implicit = request["prompt_cache_options"]["mode"] != "explicit";
    Markers::among(BREAKPOINT, items(&request[history])).count() + usize::from(implicit)
}

pub(super) const CACHE_CONTROL: &str = "cache_control";
const BREAKPOINT: &str = "prompt_cache_breakpoint";
