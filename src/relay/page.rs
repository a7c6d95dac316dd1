//! What the ledger holds. The page of a turn names all that its conversation needs, and what it
//! names never changes. So a page is right as a whole, whatever has been filed since.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::error::Result;
use crate::provider::Api;
use crate::skill::Digest;

/// A conversation as it stood after one turn.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Page {
    /// The key of its [`Snapshot`](crate::Snapshot).
    pub snapshot: Option<Digest>,
    /// Its [unsealed key](super::keys::Keys::unsealed), which tells it from a look-alike's.
    pub owner: Option<Digest>,
    /// The keys of its patches, the earliest first.
    pub patches: Vec<Digest>,
    /// How many pieces of reasoning are left out, from the start, since a miss made them invalid.
    pub unsigned: usize,
    /// Where the provider keeps the conversation: our results that go with the client's next.
    pub results: Vec<(usize, Value)>,
}

impl Page {
    /// The default page is no conversation's, and stands under a key that several have.
    pub(super) fn is_contested(&self) -> bool {
        self.owner.is_none()
    }
}

/// What one request and its rounds had that the client doesn't.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct Patch {
    /// Each with its place among the user's messages.
    pub notes: Vec<(usize, String)>,
    pub rounds: Option<Rounds>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Rounds {
    /// The model's turns in the client's history that these stand for. It is nearly always one.
    pub turns: RangeInclusive<usize>,
    pub items: Vec<Value>,
    /// Our results for the last of them, each with its place among the client's.
    pub results: Vec<(usize, Value)>,
}

/// The model's turn that a request ends in, and that its response goes on with.
#[derive(Clone, Copy, Debug)]
pub(super) struct Unfinished {
    pub turn: usize,
    /// How many items it has, once it is patched.
    pub items: usize,
    pub is_patched: bool,
}

/// Makes a client's `request` into what the model was sent. The keys of a page cover the user's
/// messages and the model's turns, so a request that found it has every place that it names.
pub(super) fn apply(
    api: Api,
    request: &mut Value,
    patches: Vec<Patch>,
) -> Result<Option<Unfinished>> {
    let (turns, length) = (api.turns(request), api.items(request).len());
    let last = turns.last().filter(|last| last.end == length);
    let mut unfinished =
        last.map(|last| Unfinished { turn: turns.len() - 1, items: last.len(), is_patched: false });
    if patches.is_empty() {
        return Ok(unfinished);
    }

    let messages = api.user_messages(request);
    for (place, note) in patches.iter().flat_map(|patch| &patch.notes) {
        if let Some(at) = messages.get(*place) {
            api.append_to(request, *at, note)?;
        }
    }
    // Backwards, so that places stay as they are. A later patch of a turn includes the earlier.
    let mut unpatched = turns.len();
    for Rounds { turns: span, items, results } in patches.into_iter().rev().flat_map(|it| it.rounds)
    {
        let Some([first, ..]) = turns[..unpatched].get(span.clone()) else { continue };
        let (at, count) = (first.start..turns[*span.end()].end, items.len());
        if at.end == length {
            unfinished = Some(Unfinished { turn: *span.start(), items: count, is_patched: true });
        }
        api.restore_turn(request, at.clone(), items)?;
        api.add_results(request, at.start + count, results)?;
        unpatched = *span.start();
    }
    Ok(unfinished)
}
