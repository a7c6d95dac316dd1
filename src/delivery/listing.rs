//! Names and descriptions in the room that there is. Long descriptions give way before any skill does.

use super::{Block, Budget, Kind, MemberId, Prompt, Selection, Wish};
use crate::error::Diagnostic;

/// The size of `search_skills`'s answer, unless `page_tokens` is lower.
const ANSWER_TOKENS: usize = 2000;

/// How much of its description an entry has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Length {
    Full,
    Short,
}

impl Length {
    pub(super) fn bytes(self) -> usize {
        match self {
            // Twice the most that the specification's 1,024 characters can take.
            Self::Full => 8 << 10,
            Self::Short => 400,
        }
    }
}

impl Selection {
    pub(super) fn entry(&self, id: MemberId, length: Length) -> Block {
        let member = &self[id];
        let length = if member.wish == Wish::Listed { Length::Full } else { length };
        Block::new(Kind::Entry, member.name.clone(), self.renderer.entry(member, length.bytes()))
    }

    pub(super) fn entries(&self, members: &[MemberId], length: Length) -> Vec<Block> {
        members.iter().map(|id| self.entry(*id, length)).collect()
    }

    /// An entry for each of `members` in about `room` tokens, the longest ones shortened, if that
    /// can be done.
    pub(super) fn shortened(&self, members: &[MemberId], room: usize) -> Option<Vec<Block>> {
        let (mut entries, mut costs, mut spare) = (Vec::new(), Vec::new(), room);
        for id in members {
            let entry = self.entry(*id, Length::Short);
            let cost = self.meter.count(&entry.text);
            spare = spare.checked_sub(cost)?;
            entries.push(entry);
            costs.push(cost);
        }
        let mut longer = Vec::new();
        for (at, full) in self.entries(members, Length::Full).into_iter().enumerate() {
            if full != entries[at] {
                longer.push((self.meter.count(&full.text).saturating_sub(costs[at]), at, full));
            }
        }
        longer.sort_by_key(|(extra, ..)| *extra);
        for (extra, at, full) in longer {
            let Some(left) = spare.checked_sub(extra) else { break };
            (spare, entries[at]) = (left, full);
        }
        Some(entries)
    }

    /// Reports those of `entries` that are shortened.
    pub(super) fn shortening(&self, entries: &[Block]) -> Option<Diagnostic> {
        let is_cut = |entry: &&Block| {
            self.exactly(&entry.name).is_some_and(|id| self.cut_at(id, entry).is_some())
        };
        let mut cut: Vec<_> =
            entries.iter().filter(is_cut).map(|it| format!("`{}`", it.name)).collect();
        let more = cut.split_off(cut.len().min(5)).len();
        let more = if more > 0 { format!(" and {more} more") } else { String::new() };
        let message = format!("the listing shortens the description of {}{more}", cut.join(", "));
        (!cut.is_empty()).then(|| Diagnostic::warning("description_shortened", message))
    }

    /// To how many bytes `entry` has cut its member's description, if it has.
    pub(super) fn cut_at(&self, id: MemberId, entry: &Block) -> Option<usize> {
        let is_cut = |length: &Length| {
            self[id].entry.description.len() > length.bytes() && self.entry(id, *length) == *entry
        };
        match self[id].wish {
            Wish::Listed => [Length::Full].into_iter().find(is_cut),
            _ => [Length::Full, Length::Short].into_iter().find(is_cut),
        }
        .map(Length::bytes)
    }
}

/// `search_skills`'s answer for these hits, after `lead`. The first is given whatever the cap.
pub(crate) fn search_answer(selection: &Selection, lead: &str, hits: &[MemberId]) -> String {
    let Selection { renderer, meter, settings, .. } = selection;
    let budget = Budget { meter, limit: meter.limit(ANSWER_TOKENS.min(settings.page_tokens())) };
    let frame = |entries: Option<&str>| {
        let entries = renderer.fill(Prompt::Matches, &[("entries", entries.unwrap_or_default())]);
        [format!("{lead}{entries}")]
    };
    let mut entries = selection.entries(hits, Length::Full);
    if !budget.fits(&frame(Block::join(&entries).as_deref())) {
        let room = budget.limit.saturating_sub(budget.count(&frame(None)));
        let short = || selection.entries(hits, Length::Short);
        let wanted = selection.shortened(hits, room).unwrap_or_else(short);
        entries = budget.fit(wanted, |_, entries| frame(entries)).kept;
        if entries.is_empty() {
            entries = selection.entries(&hits[..1], Length::Short);
        }
    }
    let [answer] = frame(Block::join(&entries).as_deref());
    answer
}
