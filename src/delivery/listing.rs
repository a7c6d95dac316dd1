//! Fitting names and descriptions into the room that there is. Long descriptions give way before
//! any skill does, and each one that does is reported.

use std::cmp::Reverse;

use super::{Layout, Reason, Selection};
use crate::error::Diagnostic;

/// The listing is full once this many entries haven't fitted.
pub(super) const MAX_MISSES: usize = 32;

/// How much of its description an entry has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Length {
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

/// Members' entries, in the order in which they are shown.
#[derive(Debug, Default)]
pub(crate) struct Listing(pub Vec<(usize, Length)>);

impl Listing {
    pub(super) const WARNINGS: [&str; 2] = ["description_shortened", "skills_unlisted"];

    pub(super) fn full(members: &[usize]) -> Self {
        Self(members.iter().map(|member| (*member, Length::Full)).collect())
    }

    /// All of `members`, if they fit once the longest descriptions are shortened.
    pub(super) fn all(selection: &Selection, members: &[usize], room: usize) -> Option<Self> {
        let cost = |member: usize, length| selection.entry_cost(member, length);
        let spend = |room: usize, member: &usize| room.checked_sub(cost(*member, Length::Short));
        let mut spare = members.iter().try_fold(room, spend)?;
        let extra = |m: usize| cost(m, Length::Full).saturating_sub(cost(m, Length::Short));
        let mut listing = Self::full(members);
        let mut entries: Vec<_> = listing.0.iter_mut().collect();
        entries.sort_by_key(|(member, _)| Reverse(extra(*member)));
        for (member, length) in entries.into_iter().rev() {
            match spare.checked_sub(extra(*member)) {
                Some(left) => spare = left,
                None => *length = Length::Short,
            }
        }
        Some(listing)
    }

    /// As many of `members` as fit, the first ones first.
    pub(super) fn some(
        selection: &Selection,
        members: impl IntoIterator<Item = usize>,
        mut room: usize,
    ) -> Self {
        let (mut listing, mut misses) = (Self::default(), 0);
        for member in members {
            match room.checked_sub(selection.entry_cost(member, Length::Short)) {
                Some(left) => {
                    room = left;
                    listing.0.push((member, Length::Short));
                }
                None if misses < MAX_MISSES => misses += 1,
                None => break,
            }
        }
        listing
    }

    /// The text of a search's answer, in at most `room` tokens but never without the first hit.
    pub(crate) fn of_hits(selection: &Selection, hits: &[usize], room: usize) -> String {
        let full = Self::full(hits).render(selection);
        if full.len() <= room {
            return full;
        }
        let mut listing = Self::all(selection, hits, room)
            .unwrap_or_else(|| Self::some(selection, hits.iter().copied(), room));
        while selection.meter.count(&listing.render(selection)) > room && listing.0.pop().is_some()
        {
        }
        if listing.0.is_empty() {
            listing.0.extend(hits.first().map(|member| (*member, Length::Short)));
        }
        listing.render(selection)
    }

    pub(super) fn render(&self, selection: &Selection) -> String {
        self.0.iter().map(|(member, length)| selection.entry(*member, *length)).collect()
    }

    /// Adds to a layout, whose reasons are otherwise complete, what was shortened or left out.
    pub(super) fn report(&self, selection: &Selection, layout: &mut Layout) {
        let [shortened_code, unlisted_code] = Self::WARNINGS;
        let mut shortened = Vec::new();
        for &(member, length) in self.0.iter().filter(|(m, l)| selection.is_shortened(*m, *l)) {
            let reason = &mut layout.reasons[member];
            *reason = Reason::Shortened(length.bytes(), Box::new(reason.clone()));
            shortened.push(format!("`{}`", selection.members[member].id));
        }
        if !shortened.is_empty() {
            let more = shortened.split_off(shortened.len().min(5)).len();
            let more = if more > 0 { format!(" and {more} more") } else { String::new() };
            let message =
                format!("the listing shortens the description of {}{more}", shortened.join(", "));
            layout.warnings.push(Diagnostic::warning(shortened_code, message));
        }
        let unlisted = layout.reasons.iter().filter(|r| matches!(r, Reason::NoRoom)).count();
        if unlisted > 0 {
            let message =
                format!("{unlisted} skills don't fit in the listing and are left to search");
            layout.warnings.push(Diagnostic::warning(unlisted_code, message));
        }
    }
}
