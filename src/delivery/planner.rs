//! Spending the budget: fixed text first, then eager bodies in order, then the listing.
//!
//! Planning is a pure function. Its sums are estimates, since counts don't add up exactly across
//! joins, so the rendered whole has the last word.

use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::Arc;

use super::layout::tools_json;
use super::listing::MAX_MISSES;
use super::{Layout, Length, Listing, Overflow, Prompt, Reason, Selection, Tool};
use crate::error::{Diagnostic, Error, ErrorCode, Result};
use crate::tool::ToolSpec;

/// An eager skill, ready for the prompt.
#[derive(Clone)]
pub(crate) struct Body {
    pub text: Arc<str>,
    pub has_files: bool,
}

impl Body {
    /// With the line end after it.
    pub(super) fn cost(&self, selection: &Selection) -> usize {
        selection.meter.count(&self.text) + 1
    }

    pub(super) fn join(bodies: &[(usize, Self)]) -> String {
        bodies.iter().map(|(_, body)| &*body.text).collect::<Vec<_>>().join("\n")
    }
}

/// `bodies` goes with `selection.eager`; an error is why that skill couldn't be had.
pub(crate) fn plan(selection: &Selection, bodies: Vec<Result<Body>>) -> Result<Layout> {
    let mut planner = Planner::new(selection);
    for (&member, body) in selection.eager.iter().zip(bodies) {
        match body {
            Ok(body) => planner.inlined.push((member, body)),
            Err(error) => planner.demote(member, error)?,
        }
    }
    planner.listing = Listing::full(&planner.listable());
    if !planner.fits(|text| text.len()) {
        planner.choose_bodies()?;
        planner.choose_entries();
        planner.trim()?;
    }
    Ok(planner.finish())
}

struct Planner<'a> {
    selection: &'a Selection,
    visible: usize,
    limit: usize,
    inlined: Vec<(usize, Body)>,
    demoted: Vec<(usize, Error)>,
    listing: Listing,
    /// Token counts, made only when asked for.
    frames: RefCell<HashMap<Shape, usize>>,
}

/// All that decides the fixed text and the tools.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Shape {
    bodies: bool,
    files: bool,
    entries: bool,
    unlisted: usize,
}

impl<'a> Planner<'a> {
    fn new(selection: &'a Selection) -> Self {
        Self {
            selection,
            visible: selection.visible().count(),
            limit: selection.limit(),
            inlined: Vec::new(),
            demoted: Vec::new(),
            listing: Listing::default(),
            frames: RefCell::default(),
        }
    }

    fn has_budget(&self) -> bool {
        self.selection.settings.budget.is_some()
    }

    /// Keeps each body that leaves room for the least that must be said of the other skills.
    fn choose_bodies(&mut self) -> Result<()> {
        if !self.has_budget() {
            return Ok(());
        }
        let costs: Vec<_> =
            self.inlined.iter().map(|(_, body)| body.cost(self.selection)).collect();
        // The last body may leave nothing to list and no tool to offer, so all can fit where the
        // first alone doesn't. Each join may be counted a token too high, and `trim` settles that.
        let whole = costs.iter().sum::<usize>() + self.least_for_the_rest();
        if whole.saturating_sub(costs.len() + 1) <= self.limit {
            return Ok(());
        }
        let mut spent = 0;
        for ((member, body), needs) in std::mem::take(&mut self.inlined).into_iter().zip(costs) {
            self.inlined.push((member, body));
            let room = self.limit.saturating_sub(spent + self.least_for_the_rest());
            if needs <= room {
                spent += needs;
            } else {
                self.inlined.pop();
                let cause = format!("it needs {needs} tokens and the budget has {room} left");
                self.demote(member, ErrorCode::BudgetExceeded.error(cause))?;
            }
        }
        Ok(())
    }

    /// Saying that skills were left out can cost more than listing the last few.
    fn least_for_the_rest(&self) -> usize {
        let rest = self.visible - self.inlined.len();
        let unlisted = self.frame_cost(self.shape(false, rest));
        let search_only = self.selection.search_only.len();
        if rest - search_only > MAX_MISSES {
            return unlisted;
        }
        let cost = |member| self.selection.entry_cost(member, Length::Short);
        let entries: usize = self.listable().into_iter().map(cost).sum();
        unlisted.min(self.frame_cost(self.shape(rest > search_only, search_only)) + entries)
    }

    /// Lists everything if it can, and otherwise as much as fits beside the notice of the rest.
    fn choose_entries(&mut self) {
        let candidates = self.listable();
        let bodies = self.inlined.iter().filter(|_| self.has_budget());
        let spent: usize = bodies.map(|(_, body)| body.cost(self.selection)).sum();
        let room = |unlisted| {
            let frame =
                if self.has_budget() { self.frame_cost(self.shape(true, unlisted)) } else { 0 };
            self.limit.saturating_sub(spent + frame)
        };

        let all = Listing::all(self.selection, &candidates, room(self.selection.search_only.len()));
        let room = || room(self.visible - self.inlined.len());
        self.listing = all.unwrap_or_else(|| Listing::some(self.selection, candidates, room()));
    }

    /// Gives way, last come first, until the rendered whole is within the limit.
    fn trim(&mut self) -> Result<()> {
        while !self.fits(|text| self.selection.meter.count(text)) {
            if self.listing.0.pop().is_some() {
                continue;
            }
            let Some((member, _)) = self.inlined.pop() else {
                let Selection { settings, meter, .. } = self.selection;
                let percent = 100 + meter.margin as u128;
                let least = (self.least_for_the_rest() as u128 * percent).div_ceil(100);
                let message = format!("the fixed text and the tools alone need {least} tokens");
                return Err(settings.blame("budget", ErrorCode::BudgetExceeded.error(message)));
            };
            self.demote(member, ErrorCode::BudgetExceeded.error("the budget is just short of it"))?;
            self.choose_entries();
        }
        Ok(())
    }

    fn demote(&mut self, member: usize, cause: Error) -> Result<()> {
        let Selection { settings, members, .. } = self.selection;
        if settings.on_overflow == Overflow::Error {
            let error = cause.at(format_args!("`{}` can't be eager", members[member].id));
            return Err(settings.blame("eager", error));
        }
        self.demoted.push((member, cause));
        Ok(())
    }

    /// In the order in which they are listed: demoted skills keep their priority.
    fn listable(&self) -> Vec<usize> {
        let mut placed = vec![false; self.selection.members.len()];
        self.selection.search_only.iter().for_each(|member| placed[*member] = true);
        self.inlined.iter().for_each(|(member, _)| placed[*member] = true);
        let order =
            self.selection.eager.iter().copied().chain(self.selection.visible().map(|(at, _)| at));
        order.filter(|member| !std::mem::replace(&mut placed[*member], true)).collect()
    }

    fn frame_cost(&self, shape: Shape) -> usize {
        *self.frames.borrow_mut().entry(shape).or_insert_with(|| {
            let meter = &self.selection.meter;
            meter.count(&self.frame(shape, "", "")) + meter.count(&tools_json(&self.tools(shape).1))
        })
    }

    fn shape(&self, entries: bool, unlisted: usize) -> Shape {
        let (bodies, has_hidden) =
            (!self.inlined.is_empty(), self.visible < self.selection.members.len());
        // The host may invoke a hidden skill, whose files the model then needs.
        let files = bodies && has_hidden || self.inlined.iter().any(|(_, body)| body.has_files);
        Shape { bodies, files, entries, unlisted }
    }

    fn current_shape(&self) -> Shape {
        let listed = self.listing.0.len();
        self.shape(listed > 0, self.visible - self.inlined.len() - listed)
    }

    fn fits(&self, measure: impl Fn(&str) -> usize) -> bool {
        // Every entry costs a token, so a large catalog needn't be rendered to be turned down.
        self.listing.0.len() <= self.limit
            && self.limit
                >= match self.has_budget() {
                    true => {
                        measure(&self.prompt())
                            + measure(&tools_json(&self.tools(self.current_shape()).1))
                    }
                    false => measure(&self.listing.render(self.selection)),
                }
    }

    fn prompt(&self) -> String {
        let (bodies, entries) = (Body::join(&self.inlined), self.listing.render(self.selection));
        self.frame(self.current_shape(), &bodies, &entries)
    }

    fn frame(&self, shape: Shape, bodies: &str, entries: &str) -> String {
        let count = shape.unlisted.to_string();
        self.selection.renderer.sections([
            (Prompt::Eager, "skills", shape.bodies.then_some(bodies)),
            (Prompt::Listing, "entries", shape.entries.then_some(entries)),
            (Prompt::Unlisted, "count", (shape.unlisted > 0).then_some(&count)),
        ])
    }

    /// Only the tools that have something to give: some models take no tools at all.
    fn tools(&self, shape: Shape) -> (Vec<Tool>, Vec<ToolSpec>) {
        let loadable = shape.entries || shape.unlisted > 0;
        let useful = Tool::ALL.into_iter().filter(|tool| match tool {
            Tool::Load => loadable,
            Tool::Read => loadable || shape.files,
            Tool::Search => shape.unlisted > 0,
        });
        useful.map(|tool| (tool, self.selection.renderer.spec(tool).clone())).unzip()
    }

    fn finish(self) -> Layout {
        let Selection { members, search_only, .. } = self.selection;
        let (prompt, shape) = (self.prompt(), self.current_shape());
        let (offered, tools) = self.tools(shape);
        let mut warnings = self.selection.warnings.clone();

        // A listing that doesn't fit is no part of the stable block: a task will replace it.
        let (stable, listed) = if shape.unlisted > search_only.len() {
            let only_bodies = Shape { entries: false, unlisted: 0, ..shape };
            (self.frame(only_bodies, &Body::join(&self.inlined), "").len(), Reason::Filler)
        } else {
            (prompt.len(), Reason::Lazy)
        };
        let unplaced = |hidden| if hidden { Reason::Hidden } else { Reason::NoRoom };
        let mut reasons: Vec<_> =
            members.iter().map(|member| unplaced(member.entry.hidden)).collect();
        search_only.iter().for_each(|member| reasons[*member] = Reason::SearchOnly);
        self.listing.0.iter().for_each(|(member, _)| reasons[*member] = listed.clone());
        self.inlined.iter().for_each(|(member, _)| reasons[*member] = Reason::Eager);
        for (member, cause) in self.demoted {
            let message = format!("`{}` is not eager: {cause}", members[member].id);
            warnings.push(Diagnostic::warning("eager_demoted", message));
            if reasons[member] == listed {
                reasons[member] = Reason::Demoted(cause.to_string().into());
            }
        }
        let inlined = self.inlined.into_iter().map(|(member, body)| (member, body.text)).collect();
        let mut layout = Layout { stable, prompt, offered, tools, reasons, inlined, warnings };
        self.listing.report(self.selection, &mut layout);
        layout
    }
}
