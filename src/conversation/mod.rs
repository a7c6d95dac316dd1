//! The one record of what a conversation was sent and has loaded, and its stored form.
//!
//! Where a transcript is at hand, that has the last word on what the model can still see, since
//! hosts shorten theirs. The record says which version each skill was.

mod format_1;
mod snapshot;

use std::sync::Arc;

pub use snapshot::Snapshot;
pub(crate) use snapshot::{Piece, Stored, Written};

use crate::delivery::{Block, Held, Kind, Layout};
use crate::offer::Named;

/// What a conversation begins with. It never changes once a request has been sent.
#[derive(Debug)]
pub(crate) struct Opening {
    pub layout: Arc<Layout>,
    /// The skills that the prompt holds whole.
    pub inlined: Vec<Named>,
    pub basis: Basis,
}

/// How an opening came about.
#[derive(Clone, Debug)]
pub(crate) enum Basis {
    /// It was planned here, and so can be planned again for a request's model.
    Policy,
    /// The same, with a block for this first message.
    Task(Arc<str>),
    /// It is what an earlier toolkit sent.
    Sent,
}

/// All that has come after the opening.
#[derive(Clone, Debug, Default)]
pub(crate) struct Conversation {
    /// The skills that were loaded or read, the latest last.
    pub delivered: Vec<Delivered>,
    /// The skills whose version in the prompt an update has replaced or withdrawn.
    pub superseded: Vec<Arc<str>>,
    /// What notes and updates have said, for when no transcript shows it.
    pub appended: Held,
    /// What updates alone have said, which is kept even where a transcript shows it.
    pub updated: Held,
    /// Whether any message has had a note.
    pub has_notes: bool,
    /// The user's latest message, which a follow-up is read with. It is never stored.
    pub last_message: Option<Arc<str>>,
}

#[derive(Clone, Debug)]
pub(crate) struct Delivered {
    pub named: Named,
    /// Whether its instructions were sent, and not only its files.
    pub is_loaded: bool,
}

impl Conversation {
    /// The version of a skill that this conversation is on.
    pub(crate) fn version<'a>(&'a self, opening: &'a Opening, name: &str) -> Option<&'a Named> {
        self.versions(opening).find(|named| *named.name == *name)
    }

    pub(crate) fn versions<'a>(&'a self, opening: &'a Opening) -> impl Iterator<Item = &'a Named> {
        let inlined = opening.inlined.iter().filter(|named| !self.superseded.contains(&named.name));
        self.delivered.iter().map(|it| &it.named).chain(inlined)
    }

    /// Records that a skill's instructions were sent.
    pub(crate) fn load(&mut self, named: Named) {
        self.delivered.retain(|earlier| earlier.named.name != named.name);
        self.delivered.push(Delivered { named, is_loaded: true });
    }

    /// Records that one of a skill's files was sent, so that its next page is of the same version.
    pub(crate) fn read(&mut self, opening: &Opening, named: Named) {
        if self.version(opening, &named.name).is_none() {
            self.delivered.push(Delivered { named, is_loaded: false });
        }
    }

    /// Forgets the version that it had of a skill.
    pub(crate) fn release(&mut self, opening: &Opening, name: &Arc<str>) {
        self.delivered.retain(|earlier| earlier.named.name != *name);
        if opening.layout.held.has(Kind::Body, name) && !self.superseded.contains(name) {
            self.superseded.push(name.clone());
        }
    }

    /// The skills that were loaded after the prompt, the latest first.
    pub(crate) fn loaded(&self) -> impl Iterator<Item = &Named> {
        self.delivered.iter().rev().filter(|it| it.is_loaded).map(|it| &it.named)
    }

    /// What the prompt holds, less the skills that an update has since replaced or withdrawn.
    pub(crate) fn in_prompt(&self, opening: &Opening) -> Held {
        let void = |name: &Arc<str>| Block::new(Kind::Withdrawal, name.clone(), "");
        let mut held = Held::after(opening.layout.held.clone());
        held.extend(self.superseded.iter().map(void));
        held
    }

    /// What the model has been told, going by the record alone. A loaded skill is there without
    /// its text, so it isn't suggested again but is sent again when asked for.
    pub(crate) fn held(&self, opening: &Opening) -> Held {
        let mut held = Held::after(opening.layout.held.clone());
        held.extend(self.appended.blocks().cloned());
        let is_new = |named: &&Named| {
            self.superseded.contains(&named.name)
                || !opening.layout.held.has(Kind::Body, &named.name)
        };
        let loaded = self.loaded().filter(is_new);
        held.extend(loaded.map(|named| Block::new(Kind::Body, named.name.clone(), "")));
        held
    }

    /// Records what a note or an update has said. Its bodies are [loaded](Self::load) apart.
    pub(crate) fn append(&mut self, blocks: impl IntoIterator<Item = Block>) {
        self.appended.extend(blocks.into_iter().filter(|block| block.kind != Kind::Body));
    }
}
