//! What is appended when the host asks: skills that a compaction lost, or a move to other skills.

use std::collections::HashSet;
use std::sync::Arc;

use super::{Block, Budget, Envelope, Held, Kind, Layout, Length, Prompt, Selection};

/// The skills that a shortened transcript had lost.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Restored {
    /// What to add to the conversation. It is empty if nothing was lost.
    pub text: String,
    /// The skills that `text` holds whole, the most recently loaded first.
    pub restored: Vec<String>,
    /// The ones that didn't fit or can no longer be delivered. `text` names them if there is room.
    pub omitted: Vec<String>,
}

impl Restored {
    /// Fits `bodies`, which are those of the `lost` skills that can be had, to `budget`.
    pub(crate) fn fit(
        selection: &Selection,
        lost: &[Arc<str>],
        bodies: Vec<Block>,
        budget: usize,
    ) -> Self {
        let Selection { renderer, meter, .. } = selection;
        let budget = Budget { meter, limit: meter.limit(budget) };
        let omitted = |kept: &[Block]| -> Vec<String> {
            let kept: HashSet<_> = kept.iter().map(|body| &body.name).collect();
            lost.iter().filter(|name| !kept.contains(name)).map(|name| name.to_string()).collect()
        };
        let frame = |kept: &[Block], bodies: Option<&str>| {
            let names = omitted(kept).join(", ");
            [Envelope::Update.wrap(&renderer.sections([
                (Prompt::Restored, "skills", bodies),
                (Prompt::NotRestored, "names", (!names.is_empty()).then_some(&names)),
            ]))]
        };
        let kept = budget.fit(bodies, frame).kept;
        let whole = frame(&kept, Block::join(&kept).as_deref());
        Self {
            text: if budget.fits(&whole) { whole.concat() } else { String::new() },
            restored: kept.iter().map(|body| body.name.to_string()).collect(),
            omitted: omitted(&kept),
        }
    }
}

/// What a conversation must be told for it to hold an agent's skills as they are now.
#[derive(Debug, Default)]
pub(crate) struct Update {
    pub withdrawn: Vec<Block>,
    pub bodies: Vec<Block>,
    pub entries: Vec<Block>,
    pub names: Vec<Block>,
}

impl Update {
    /// All but the bodies, which have to be fetched to be compared.
    pub(crate) fn of_listing(selection: &Selection, held: &Held, wanted: Option<&Layout>) -> Self {
        let mut update = Self::default();
        for name in held.names() {
            let member = selection.exactly(&name);
            let is_loaded = held.has(Kind::Body, &name);
            let Some(id) = member.filter(|id| is_loaded || !selection[*id].entry.hidden) else {
                update.withdraw(name);
                continue;
            };
            if let Some(old) = held.get(Kind::Entry, &name).filter(|old| !old.text.is_empty()) {
                let new = [Length::Short, Length::Full].map(|length| selection.entry(id, length));
                if !new.contains(old) && !selection[id].entry.hidden {
                    let listed = wanted.and_then(|layout| layout.held.get(Kind::Entry, &name));
                    update.entries.push(listed.unwrap_or(&new[0]).clone());
                }
            }
        }
        let Some(wanted) = wanted else { return update };
        for name in wanted.held.names() {
            match (wanted.held.get(Kind::Entry, &name), wanted.held.get(Kind::Name, &name)) {
                (Some(entry), _)
                    if !held.has(Kind::Entry, &name) && !held.has(Kind::Body, &name) =>
                {
                    update.entries.push(entry.clone());
                }
                (_, Some(named)) if !held.mentions(&name) => update.names.push(named.clone()),
                _ => {}
            }
        }
        update
    }

    pub(crate) fn withdraw(&mut self, name: Arc<str>) {
        self.entries.retain(|entry| entry.name != name);
        if self.withdrawn.iter().all(|earlier| earlier.name != name) {
            self.withdrawn.push(Block::new(Kind::Withdrawal, name.clone(), name));
        }
    }

    pub(crate) fn blocks(&self) -> impl Iterator<Item = Block> {
        [&self.withdrawn, &self.entries, &self.names, &self.bodies].into_iter().flatten().cloned()
    }

    pub(crate) fn text(&self, selection: &Selection) -> String {
        Envelope::Update.wrap(&selection.renderer.sections([
            (Prompt::Withdrawn, "names", Block::join(&self.withdrawn).as_deref()),
            (Prompt::Added, "entries", Block::join(&self.entries).as_deref()),
            (Prompt::Names, "names", Block::join(&self.names).as_deref()),
            (Prompt::Changed, "skills", Block::join(&self.bodies).as_deref()),
        ]))
    }
}
