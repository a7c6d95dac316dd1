//! A turn's note: entries for a message's best matches and, under `eager: auto`, the body of a
//! confident one. It says nothing that the conversation holds already.

use std::sync::Arc;

use super::layout::tools_json;
use super::{
    Block, Body, Budget, Envelope, Held, Kind, Layout, Length, MemberId, Prompt, Reason, Selection,
    Wish,
};
use crate::error::{Diagnostic, Result};

/// How many of a message's matches are considered.
pub(crate) const MOST_ENTRIES: usize = 5;

/// The confidence from which a match is worth its entry, and from which it is worth its body.
const POSSIBLE: f32 = 0.01;
const CONFIDENT: f32 = 0.5;

/// Without a budget: an 8,000-token skill, its list of files and the entries, by our own count.
const DEFAULT_LIMIT: usize = 10_000;

/// One of a message's matches.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Suggestion {
    pub member: MemberId,
    pub confidence: f32,
}

impl Suggestion {
    pub(crate) fn is_possible(self) -> bool {
        self.confidence >= POSSIBLE
    }

    pub(crate) fn is_confident(self) -> bool {
        self.confidence >= CONFIDENT
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Note {
    pub text: String,
    pub blocks: Vec<Block>,
    pub reasons: Vec<(Arc<str>, Reason)>,
    pub warnings: Vec<Diagnostic>,
}

impl Note {
    pub(crate) fn body(&self, name: &str) -> Option<&Block> {
        self.blocks.iter().find(|block| block.kind == Kind::Body && *block.name == *name)
    }
}

/// What a note would say if there were room.
pub(crate) struct Wanted {
    /// Each with its rank, from 1.
    entries: Vec<(MemberId, usize)>,
    /// The skills to fetch for [`write`](Self::write).
    pub bodies: Vec<MemberId>,
    /// Those of them that an earlier note has pointed to.
    hinted: Vec<Arc<str>>,
}

impl Wanted {
    /// `None` if `best`, a message's matches in order, holds nothing to tell.
    pub(crate) fn new(selection: &Selection, held: &Held, best: &[Suggestion]) -> Option<Self> {
        let mut wanted = Self { entries: Vec::new(), bodies: Vec::new(), hinted: Vec::new() };
        for (found, rank) in best.iter().zip(1..) {
            let member = &selection[found.member];
            if member.wish == Wish::SearchOnly || held.has(Kind::Body, &member.name) {
                continue;
            }
            if found.is_possible() && !held.has(Kind::Entry, &member.name) {
                wanted.entries.push((found.member, rank));
            }
            if found.is_confident()
                && selection.settings.is_auto()
                && !selection.may_be_namesake(found.member)
            {
                wanted.bodies.push(found.member);
                wanted.hinted.extend(held.get(Kind::Hint, &member.name).map(|it| it.name.clone()));
            }
        }
        (!wanted.entries.is_empty() || !wanted.bodies.is_empty()).then_some(wanted)
    }

    /// Fits the note to `limit`. `bodies` goes with [`Self::bodies`]; an error is why that skill
    /// couldn't be had.
    pub(crate) fn write(
        self,
        selection: &Selection,
        bodies: Vec<Result<Body>>,
        limit: usize,
    ) -> Note {
        let Selection { renderer, meter, .. } = selection;
        let budget = Budget { meter, limit };
        let render = |entries: Option<&str>, bodies: Option<&str>, hints: Option<&str>| {
            let text = renderer.sections([
                (Prompt::Suggested, "entries", entries),
                (Prompt::Auto, "skills", bodies),
            ]);
            let parts = [text.as_str(), hints.unwrap_or_default()];
            let parts: Vec<_> = parts.into_iter().filter(|part| !part.is_empty()).collect();
            [Envelope::Note.wrap(&parts.join("\n\n"))]
        };
        let mut note = Note::default();

        let mut loadable = Vec::new();
        for (id, body) in self.bodies.iter().zip(bodies) {
            match body {
                Ok(body) => loadable.push(body.block),
                Err(error) => {
                    let cause = format!("it can't be loaded ({})", error.code());
                    note.reasons.push((selection[*id].name.clone(), Reason::NotAuto(cause)));
                }
            }
        }

        // A body goes in only beside its description, which says when it applies. Both come before
        // the entries of less likely skills.
        let entry = |(id, _): &(MemberId, usize)| selection.entry(*id, Length::Short);
        let entries: Vec<_> = self.entries.iter().map(entry).collect();
        let entries_of = |bodies: &[Block]| -> Vec<Block> {
            let is_for = |entry: &&Block| bodies.iter().any(|body| body.name == entry.name);
            entries.iter().filter(is_for).cloned().collect()
        };
        let bodies = budget.fit(loadable, |kept, text| {
            render(Block::join(&entries_of(kept)).as_deref(), text, None)
        });
        let (leading, body_text) = (entries_of(&bodies.kept), Block::join(&bodies.kept));
        let leading_text = Block::join(&leading);

        let mut hints = Vec::new();
        for (body, needs) in bodies.left {
            if !self.hinted.contains(&body.name) {
                let text = renderer.fill(Prompt::Likely, &[("name", &body.name)]);
                hints.push(Block::new(Kind::Hint, body.name.clone(), text));
            }
            let cause = format!("it needs a `note_budget` of {}", meter.budget(needs));
            note.reasons.push((body.name, Reason::NotAuto(cause)));
        }
        let frame = |_: &[Block], hints: Option<&str>| {
            render(leading_text.as_deref(), body_text.as_deref(), hints)
        };
        let hints = budget.fit(hints, frame).kept;
        let hint_text = Block::join(&hints);

        let frame = |_: &[Block], others: Option<&str>| {
            let entries = [leading_text.as_deref(), others].into_iter().flatten();
            let entries = entries.map(str::to_owned).reduce(|first, rest| first + &rest);
            render(entries.as_deref(), body_text.as_deref(), hint_text.as_deref())
        };
        let others = entries.iter().filter(|entry| !leading.contains(entry)).cloned().collect();
        let others = budget.fit(others, frame).kept;
        [note.text] = frame(&others, Block::join(&others).as_deref());

        let shown = self.entries.iter().zip(&entries).filter(|(_, entry)| others.contains(entry));
        let ranks = shown.map(|((_, rank), entry)| (entry.name.clone(), Reason::Match(*rank)));
        note.reasons.splice(..0, ranks);
        note.reasons.extend(bodies.kept.iter().map(|body| (body.name.clone(), Reason::Auto)));
        let entries = [leading, others].concat();
        note.warnings.extend(selection.shortening(&entries));
        note.blocks = [entries, bodies.kept, hints].concat();
        note
    }
}

impl Selection {
    /// The most that we may count in a note.
    pub(crate) fn note_limit(&self) -> usize {
        match self.settings.note_budget.or(self.settings.budget) {
            Some(budget) => self.meter.limit(budget),
            None => DEFAULT_LIMIT,
        }
    }

    /// The same for a note that joins `layout`'s prompt, and so shares its budget.
    pub(crate) fn task_limit(&self, layout: &Layout) -> usize {
        let Some(budget) = self.settings.budget else { return self.note_limit() };
        let budget = Budget { meter: &self.meter, limit: self.meter.limit(budget) };
        // With the blank line between the blocks, and a token that the join may add.
        let spent = budget.count(&[layout.prompt.clone(), tools_json(&layout.tools)]) + 2;
        self.note_limit().min(budget.limit.saturating_sub(spent))
    }
}
