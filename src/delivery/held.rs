//! What a conversation holds of ours, block by block.

use std::collections::HashMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

/// One thing that a model has been told of one skill.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Block {
    pub kind: Kind,
    /// What the model calls the skill.
    pub name: Arc<str>,
    /// As it was sent. It is empty where only the fact has been kept.
    pub text: Arc<str>,
}

/// Snapshots store these, so a variant can be added but never renamed or removed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Kind {
    /// Its instructions, in their frame.
    Body,
    /// Its name and description, with the line end.
    Entry,
    /// Its name, in a list of names.
    Name,
    /// That it most likely fits a message.
    Hint,
    /// That it is withdrawn, which voids all that was said of it before.
    Withdrawal,
}

impl Block {
    pub(crate) fn new(kind: Kind, name: impl Into<Arc<str>>, text: impl Into<Arc<str>>) -> Self {
        Self { kind, name: name.into(), text: text.into() }
    }

    /// Blocks of one kind as they stand in a section, if there are any.
    pub(super) fn join(blocks: &[Self]) -> Option<String> {
        let separator = match blocks.first()?.kind {
            Kind::Body | Kind::Hint => "\n",
            Kind::Entry => "",
            // A space joins the next word's token, where a comma or a line end is one more.
            Kind::Name | Kind::Withdrawal => " ",
        };
        Some(blocks.iter().map(|block| &*block.text).collect::<Vec<_>>().join(separator))
    }
}

/// The latest block of each kind for each skill.
#[derive(Clone, Debug, Default)]
pub(crate) struct Held {
    /// What came before, shared with other conversations.
    earlier: Option<Arc<Held>>,
    by_name: HashMap<Arc<str>, Vec<Block>>,
}

impl Held {
    pub(crate) fn after(earlier: Arc<Self>) -> Self {
        Self { earlier: Some(earlier), by_name: HashMap::new() }
    }

    /// Whether it holds nothing [after](Self::after) `earlier`.
    pub(crate) fn is_only(&self, earlier: &Arc<Self>) -> bool {
        self.by_name.is_empty() && self.earlier.as_ref().is_some_and(|it| Arc::ptr_eq(it, earlier))
    }

    pub(crate) fn get(&self, kind: Kind, name: &str) -> Option<&Block> {
        let own = self.by_name.get(name).map_or(&[][..], Vec::as_slice);
        match own.iter().rfind(|block| block.kind == kind || block.kind == Kind::Withdrawal) {
            Some(block) => (block.kind == kind).then_some(block),
            None => self.earlier.as_ref()?.get(kind, name),
        }
    }

    pub(crate) fn has(&self, kind: Kind, name: &str) -> bool {
        self.get(kind, name).is_some()
    }

    /// Whether the model knows that there is such a skill.
    pub(crate) fn mentions(&self, name: &str) -> bool {
        [Kind::Body, Kind::Entry, Kind::Name].into_iter().any(|kind| self.has(kind, name))
    }

    /// The skills that it [mentions](Self::mentions), in name order.
    pub(crate) fn names(&self) -> Vec<Arc<str>> {
        let layers = std::iter::successors(Some(self), |held| held.earlier.as_deref());
        let mut names: Vec<_> = layers.flat_map(|held| held.by_name.keys().cloned()).collect();
        names.sort();
        names.dedup();
        names.retain(|name| self.mentions(name));
        names
    }

    /// Its own blocks, without the earlier ones. Those of one skill are in order.
    pub(crate) fn blocks(&self) -> impl Iterator<Item = &Block> {
        self.by_name.values().flatten()
    }
}

impl Extend<Block> for Held {
    fn extend<I: IntoIterator<Item = Block>>(&mut self, blocks: I) {
        for block in blocks {
            let own = self.by_name.entry(block.name.clone()).or_default();
            own.retain(|old| old.kind != block.kind && block.kind != Kind::Withdrawal);
            own.push(block);
        }
    }
}

impl FromIterator<Block> for Held {
    fn from_iter<I: IntoIterator<Item = Block>>(blocks: I) -> Self {
        let mut held = Self::default();
        held.extend(blocks);
        held
    }
}
