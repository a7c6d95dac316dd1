//! Knowing a conversation again by what its client sends back.
//!
//! Each of the model's turns has keys that cover the caller and all that was said up to its end.
//! So a retry, a branch and an edit each have keys of their own, and no caller has another's.

use sha2::{Digest as _, Sha256};

use crate::provider::{Api, Item, Kept, Speaker, Trace};
use crate::skill::Digest;

/// A client's history, as far as it has been read.
pub(super) struct Thread {
    caller: Digest,
    /// What no client changes: the user's and the model's words, and the ids of calls.
    words: Sha256,
    /// What some do: the system prompt, the tools, files and results.
    details: Sha256,
    /// The keys of the turns that are over, and the turn that the history ends in.
    closed: Vec<Keys>,
    open: Option<Turn>,
}

/// What one turn of the model's is filed under.
#[derive(Clone, Debug)]
pub(super) struct Keys {
    /// Of the words, the details and the turn's signatures. It tells conversations apart that
    /// read alike.
    pub exact: Digest,
    /// Of the words and the details, for a client that drops signatures. Where the turn has none,
    /// it is the exact key.
    pub unsealed: Digest,
    /// Of the words alone, for a client whose details change. Look-alikes have the same.
    pub loose: Digest,
    /// Of the ids of the turn's last item, for a client that sends references in place of words.
    pub by_id: Vec<Digest>,
    pub is_referenced: bool,
}

/// Clients split a turn into items, or join them, so each kind of trace is hashed as one run.
#[derive(Default)]
struct Turn {
    text: Sha256,
    calls: Sha256,
    seals: Sha256,
    ids: Vec<String>,
    is_referenced: bool,
}

impl Thread {
    pub(super) fn of(caller: Digest, api: Api, request: &serde_json::Value) -> Self {
        let (words, details) = (Sha256::new_with_prefix(<[u8; 32]>::from(caller)), Sha256::new());
        let mut thread = Self { caller, words, details, closed: Vec::new(), open: None };
        if let Some(Kept::After(id) | Kept::Named(id)) = api.kept(request) {
            add(&mut thread.words, id);
        }
        for text in api.prompt_texts(request).chain(api.tool_names(request)) {
            add(&mut thread.details, text);
        }
        thread.extend(api, api.items(request));
        thread
    }

    pub(super) fn extend(&mut self, api: Api, items: Vec<Item<'_>>) {
        for item in items {
            if item.is_models() {
                self.open.get_or_insert_default().add(api, item);
                continue;
            }
            self.closed.extend(self.last_keys());
            if let Some(turn) = self.open.take() {
                turn.add_words_to(&mut self.words);
            }
            let is_users = item.speaker() == Speaker::User;
            if is_users {
                add(&mut self.words, "user");
            }
            let hash = if is_users { &mut self.words } else { &mut self.details };
            item.texts().for_each(|text| add(hash, text));
            item.for_each_detail(&mut |detail| add(&mut self.details, detail));
        }
    }

    /// How many turns the model has had.
    pub(super) fn turns(&self) -> usize {
        self.closed.len() + usize::from(self.open.is_some())
    }

    /// The keys of each turn, the latest first.
    pub(super) fn keys(&self) -> impl Iterator<Item = Keys> {
        self.last_keys().into_iter().chain(self.closed.iter().rev().cloned())
    }

    /// The keys of the turn that the history ends in, if it ends in one.
    pub(super) fn last_keys(&self) -> Option<Keys> {
        let (turn, mut words) = (self.open.as_ref()?, self.words.clone());
        let before = self.words.clone().finalize();
        turn.add_words_to(&mut words);
        let words = words.finalize();
        let details = self.details.clone().finalize();
        Some(Keys {
            exact: Digest::of_parts([words, details, turn.seals.clone().finalize()]),
            unsealed: Digest::of_parts([words, details, Sha256::new().finalize()]),
            loose: Digest::of_parts([words]),
            by_id: turn
                .ids
                .iter()
                .map(|id| Digest::of_parts([&before[..], id.as_bytes()]))
                .collect(),
            is_referenced: turn.is_referenced,
        })
    }

    /// The key of something else of this caller's.
    pub(super) fn key(&self, kind: &str, name: impl AsRef<[u8]>) -> Digest {
        Digest::of_parts([&<[u8; 32]>::from(self.caller)[..], kind.as_bytes(), name.as_ref()])
    }

    /// The key of the last round's id, for a stream that went by its first round's.
    pub(super) fn alias_key(&self, id: &str) -> Digest {
        self.key("alias", id)
    }

    pub(super) fn key_of(&self, kept: Kept<'_>) -> Digest {
        match kept {
            Kept::After(id) => self.key("response", id),
            Kept::Named(id) => self.key("conversation", id),
        }
    }
}

impl Turn {
    fn add(&mut self, api: Api, item: Item<'_>) {
        item.for_each_trace(&mut |trace| match trace {
            Trace::Text(text) => add_without_spaces(&mut self.text, text),
            Trace::Call(id) => add(&mut self.calls, id),
            Trace::Seal(seal) => add(&mut self.seals, seal),
        });
        if api == Api::OpenAiResponses {
            self.ids = item.ids().map(str::to_owned).collect();
            self.is_referenced |= item.is_reference();
        }
    }

    fn add_words_to(&self, words: &mut Sha256) {
        add(words, "model");
        words.update(self.text.clone().finalize());
        words.update(self.calls.clone().finalize());
    }
}

fn add(hash: &mut Sha256, text: &str) {
    hash.update((text.len() as u64).to_le_bytes());
    hash.update(text);
}

/// Clients trim a model's text, and join its blocks each in their own way.
fn add_without_spaces(hash: &mut Sha256, text: &str) {
    let mut kept = [0; 256];
    for piece in text.as_bytes().chunks(kept.len() - 1) {
        // A byte can index no further than `kept` goes, and a branch would be mispredicted.
        let mut length = 0_u8;
        for &byte in piece {
            kept[usize::from(length)] = byte;
            length += u8::from(byte > b' ');
        }
        hash.update(&kept[..length.into()]);
    }
}
