//! The block after the stable one: the best matches for a task where the listing doesn't fit, and
//! the bodies that `eager: auto` chooses. The stable block and the tools stay byte for byte.

use std::collections::HashSet;

use super::layout::tools_json;
use super::{Body, Candidate, Delivery, Layout, Listing, Prompt, Reason, Selection};
use crate::error::Result;

/// Puts a new block after `base`'s stable one, unless there is no room for any. `matches` are
/// members that [want listing](Layout::wants_listing), the best first.
pub(crate) fn extend(
    selection: &Selection,
    base: &Layout,
    matches: &[usize],
    offers: Vec<(Candidate, Result<Body>)>,
) -> Layout {
    if !base.is_open() && offers.is_empty() {
        return base.clone();
    }
    let block = Block::new(selection, base);
    let is_small = offers.iter().any(|(candidate, _)| candidate.is_small());
    let mut room = block.room(!offers.is_empty());
    let mut share = block.share(room) / if is_small { 2 } else { 1 };

    let (mut verdicts, mut bodies, before) = (Vec::new(), Vec::new(), share);
    for (candidate, body) in offers {
        let (reason, body) = candidate.judge(selection, body, &mut share);
        bodies.extend(body.map(|body| (candidate.member, body)));
        verdicts.push((candidate.member, reason));
    }
    if selection.settings.budget.is_some() {
        room -= before - share;
    }

    // A body goes in only beside its description, which says when it applies.
    let mut listing = Listing::default();
    if base.is_open() {
        let first = bodies.iter().map(|(member, _)| *member).chain(block.demoted());
        let rest = (0..base.reasons.len()).filter(|member| base.wants_listing(*member));
        let mut seen = HashSet::new();
        let order = first.chain(matches.iter().copied()).chain(rest);
        listing = Listing::some(selection, order.filter(|member| seen.insert(*member)), room);
        bodies.retain(|(member, _)| listing.0.iter().any(|(listed, _)| listed == member));
    }
    let prompt = loop {
        let prompt = block.prompt(&bodies, &listing);
        if block.fits(&prompt, &listing) {
            break prompt;
        }
        match listing.0.pop() {
            Some((dropped, _)) => bodies.retain(|(member, _)| *member != dropped),
            None if bodies.pop().is_some() => {}
            None => return base.clone(),
        }
    };

    let mut layout = Layout {
        stable: if is_small { prompt.len() } else { base.stable },
        prompt,
        offered: base.offered.clone(),
        tools: base.tools.clone(),
        reasons: block.reasons(&listing, matches),
        inlined: base.inlined.clone(),
        warnings: base.warnings.clone(),
    };
    for (member, verdict) in verdicts {
        let reason = layout.reasons[member].core_mut();
        let is_inlined = bodies.iter().any(|(inlined, _)| *inlined == member);
        if *reason != Reason::NoRoom && is_inlined == (verdict.delivery() == Delivery::Eager) {
            *reason = verdict;
        }
    }
    layout.inlined.extend(bodies.into_iter().map(|(member, body)| (member, body.text)));
    if base.is_open() {
        layout.warnings.retain(|warning| !Listing::WARNINGS.contains(&warning.code.as_str()));
        listing.report(selection, &mut layout);
    }
    layout
}

struct Block<'a> {
    selection: &'a Selection,
    base: &'a Layout,
    /// How many skills this block lists or counts. None, if the stable block does that.
    skills: usize,
    /// What the limit leaves for the prompt or, without a budget, for the listing.
    limit: usize,
}

impl<'a> Block<'a> {
    fn new(selection: &'a Selection, base: &'a Layout) -> Self {
        let is_ours = |r: &&Reason| matches!(r.delivery(), Delivery::Lazy | Delivery::SearchOnly);
        let skills = if base.is_open() { base.reasons.iter().filter(is_ours).count() } else { 0 };
        let tools = selection.settings.budget.map(|_| tools_json(&base.tools));
        let tools = tools.map_or(0, |tools| selection.meter.count(&tools));
        Self { selection, base, skills, limit: selection.limit().saturating_sub(tools) }
    }

    /// For entries and, with a budget, for bodies too.
    fn room(&self, has_bodies: bool) -> usize {
        if self.selection.settings.budget.is_none() {
            return self.limit;
        }
        let entries = self.base.is_open().then_some("");
        let frame = self.frame(has_bodies.then_some(""), entries, self.skills);
        self.limit.saturating_sub(self.selection.meter.count(&frame))
    }

    /// What `auto` may spend: half the limit in all, and never over half of a listing's room.
    fn share(&self, room: usize) -> usize {
        let Self { selection, base, .. } = self;
        let is_auto = |member: usize| matches!(base.reasons[member].core(), Reason::Auto(_));
        let earlier = base.inlined.iter().filter(|(member, _)| is_auto(*member));
        let spent = earlier.map(|(_, text)| selection.meter.count(text)).sum();
        let room = if base.is_open() { room / 2 } else { room };
        room.min((selection.limit() / 2).saturating_sub(spent))
    }

    /// Skills that were to be eager keep their place at the head of the listing.
    fn demoted(&self) -> impl Iterator<Item = usize> {
        let is_demoted = |at: &usize| matches!(self.base.reasons[*at].core(), Reason::Demoted(_));
        self.selection.eager.iter().copied().chain(0..self.base.reasons.len()).filter(is_demoted)
    }

    fn prompt(&self, bodies: &[(usize, Body)], listing: &Listing) -> String {
        let (bodies, entries) = (Body::join(bodies), listing.render(self.selection));
        let [bodies, entries] = [&bodies, &entries].map(|t| (!t.is_empty()).then_some(t.as_str()));
        self.frame(bodies, entries, self.skills - listing.0.len())
    }

    fn frame(&self, bodies: Option<&str>, entries: Option<&str>, unlisted: usize) -> String {
        let count = unlisted.to_string();
        let block = self.selection.renderer.sections([
            (Prompt::Listing, "entries", entries),
            (Prompt::Unlisted, "count", (unlisted > 0).then_some(&count)),
            (Prompt::Auto, "skills", bodies),
        ]);
        let (stable, _) = self.base.blocks();
        let gap = if stable.is_empty() || block.is_empty() { "" } else { "\n\n" };
        [stable, gap, &block].concat()
    }

    fn fits(&self, prompt: &str, listing: &Listing) -> bool {
        let fits = |text: &str| self.selection.meter.fits(text, self.limit);
        match self.selection.settings.budget {
            Some(_) => fits(prompt),
            None => fits(&listing.render(self.selection)),
        }
    }

    /// The base's reasons, with those of an open listing replaced by this one's.
    fn reasons(&self, listing: &Listing, matches: &[usize]) -> Vec<Reason> {
        let base = self.base;
        let carry = |(member, reason): (usize, &Reason)| match base.wants_listing(member) {
            true => Reason::NoRoom,
            false => reason.clone(),
        };
        let mut reasons: Vec<_> = base.reasons.iter().enumerate().map(carry).collect();
        listing.0.iter().for_each(|(member, _)| reasons[*member] = Reason::Filler);
        let matched = matches.iter().zip(1..).map(|(member, rank)| (*member, Reason::Match(rank)));
        let demoted = self.demoted().map(|member| (member, base.reasons[member].core().clone()));
        for (member, reason) in matched.chain(demoted).filter(|_| base.is_open()) {
            if reasons[member] != Reason::NoRoom {
                reasons[member] = reason;
            }
        }
        reasons
    }
}
