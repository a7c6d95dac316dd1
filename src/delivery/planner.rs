//! Spending the budget: fixed text first, then eager bodies in order, then the listing.
//!
//! Planning is a pure function. Its sums are estimates, since counts don't add up exactly across
//! joins, so the rendered whole has the last word.

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::sync::Arc;

use super::layout::tools_json;
use super::{Layout, Overflow, Prompt, Reason, Selection, Tool};
use crate::error::{Diagnostic, Error, ErrorCode, Result};
use crate::tool::ToolSpec;

/// What the listing alone may take when there is no budget.
const DEFAULT_LISTING: usize = 8000;

/// The listing is full once this many entries haven't fitted.
const MAX_MISSES: usize = 32;

/// An eager skill, ready for the prompt.
#[derive(Clone)]
pub(crate) struct Body {
    pub text: Arc<str>,
    pub has_files: bool,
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
    planner.listed = planner.not_inlined();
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
    /// With a budget, the cap on everything; without, on the listing.
    limit: usize,
    inlined: Vec<(usize, Body)>,
    demoted: Vec<(usize, Error)>,
    listed: Vec<usize>,
    /// Token counts, made only when asked for.
    entries: Vec<OnceCell<usize>>,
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
            limit: selection.meter.limit(selection.settings.budget.unwrap_or(DEFAULT_LISTING)),
            inlined: Vec::new(),
            demoted: Vec::new(),
            listed: Vec::new(),
            entries: vec![OnceCell::new(); selection.members.len()],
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
        let mut spent = 0;
        for (member, body) in std::mem::take(&mut self.inlined) {
            let needs = self.body_cost(&body);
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
        if rest > MAX_MISSES {
            return unlisted;
        }
        let entries: usize = self.not_inlined().iter().map(|member| self.entry_cost(*member)).sum();
        unlisted.min(self.frame_cost(self.shape(rest > 0, 0)) + entries)
    }

    /// Lists everything if it can, and otherwise as much as fits beside the notice of the rest.
    fn choose_entries(&mut self) {
        let candidates = self.not_inlined();
        let bodies = self.inlined.iter().filter(|_| self.has_budget());
        let spent: usize = bodies.map(|(_, body)| self.body_cost(body)).sum();
        let room = |unlisted| {
            let frame =
                if self.has_budget() { self.frame_cost(self.shape(true, unlisted)) } else { 0 };
            self.limit.saturating_sub(spent + frame)
        };

        let spend = |room: usize, member: &usize| room.checked_sub(self.entry_cost(*member));
        if candidates.iter().try_fold(room(0), spend).is_some() {
            self.listed = candidates;
            return;
        }
        let (mut room, mut misses, mut listed) = (room(candidates.len()), 0, Vec::new());
        for member in candidates {
            match spend(room, &member) {
                Some(left) => {
                    room = left;
                    listed.push(member);
                }
                None if misses < MAX_MISSES => misses += 1,
                None => break,
            }
        }
        self.listed = listed;
    }

    /// Gives way, last come first, until the rendered whole is within the limit.
    fn trim(&mut self) -> Result<()> {
        while !self.fits(|text| self.selection.meter.count(text)) {
            if self.listed.pop().is_some() {
                continue;
            }
            let Some((member, _)) = self.inlined.pop() else {
                let Selection { settings, meter, .. } = self.selection;
                let least = (self.least_for_the_rest() * (100 + meter.margin)).div_ceil(100);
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
    fn not_inlined(&self) -> Vec<usize> {
        let mut placed = vec![false; self.entries.len()];
        self.inlined.iter().for_each(|(member, _)| placed[*member] = true);
        let order =
            self.selection.eager.iter().copied().chain(self.selection.visible().map(|(at, _)| at));
        order.filter(|member| !std::mem::replace(&mut placed[*member], true)).collect()
    }

    fn body_cost(&self, body: &Body) -> usize {
        self.selection.meter.count(&body.text) + 1
    }

    fn entry_cost(&self, member: usize) -> usize {
        let Selection { meter, renderer, members, .. } = self.selection;
        *self.entries[member].get_or_init(|| meter.count(&renderer.entry(&members[member])))
    }

    fn frame_cost(&self, shape: Shape) -> usize {
        *self.frames.borrow_mut().entry(shape).or_insert_with(|| {
            let meter = &self.selection.meter;
            meter.count(&self.frame(shape, "", "")) + meter.count(&tools_json(&self.tools(shape).1))
        })
    }

    fn shape(&self, entries: bool, unlisted: usize) -> Shape {
        let files = self.inlined.iter().any(|(_, body)| body.has_files);
        Shape { bodies: !self.inlined.is_empty(), files, entries, unlisted }
    }

    fn current_shape(&self) -> Shape {
        self.shape(!self.listed.is_empty(), self.visible - self.inlined.len() - self.listed.len())
    }

    fn fits(&self, measure: impl Fn(&str) -> usize) -> bool {
        // Every entry costs a token, so a large catalog needn't be rendered to be turned down.
        self.listed.len() <= self.limit
            && self.limit
                >= match self.has_budget() {
                    true => {
                        measure(&self.prompt())
                            + measure(&tools_json(&self.tools(self.current_shape()).1))
                    }
                    false => measure(&self.listing()),
                }
    }

    fn listing(&self) -> String {
        let Selection { renderer, members, .. } = self.selection;
        self.listed.iter().map(|member| renderer.entry(&members[*member])).collect()
    }

    fn prompt(&self) -> String {
        let bodies: Vec<_> = self.inlined.iter().map(|(_, body)| &*body.text).collect();
        self.frame(self.current_shape(), &bodies.join("\n"), &self.listing())
    }

    fn frame(&self, shape: Shape, bodies: &str, entries: &str) -> String {
        let count = shape.unlisted.to_string();
        let sections = [
            (shape.bodies, Prompt::Eager, ("skills", bodies)),
            (shape.entries, Prompt::Listing, ("entries", entries)),
            (shape.unlisted > 0, Prompt::Unlisted, ("count", &count)),
        ];
        let present = sections.into_iter().filter(|(present, ..)| *present);
        let filled =
            present.map(|(_, prompt, value)| self.selection.renderer.fill(prompt, &[value]));
        filled.collect::<Vec<_>>().join("\n\n")
    }

    /// Only the tools that have something to give: some models take no tools at all.
    fn tools(&self, shape: Shape) -> (Vec<Tool>, Vec<ToolSpec>) {
        let loadable = shape.entries || shape.unlisted > 0;
        let useful = Tool::ALL.into_iter().filter(|tool| match tool {
            Tool::Load => loadable,
            Tool::Read => loadable || shape.files,
        });
        useful.map(|tool| (tool, self.selection.renderer.spec(tool).clone())).unzip()
    }

    fn finish(self) -> Layout {
        let Selection { members, .. } = self.selection;
        let (prompt, shape) = (self.prompt(), self.current_shape());
        let (offered, tools) = self.tools(shape);
        let mut warnings = self.selection.warnings.clone();

        let unplaced = |hidden| if hidden { Reason::Hidden } else { Reason::NoRoom };
        let mut reasons: Vec<_> =
            members.iter().map(|member| unplaced(member.entry.hidden)).collect();
        self.listed.iter().for_each(|member| reasons[*member] = Reason::Lazy);
        self.inlined.iter().for_each(|(member, _)| reasons[*member] = Reason::Eager);
        for (member, cause) in self.demoted {
            let message = format!("`{}` is not eager: {cause}", members[member].id);
            warnings.push(Diagnostic::warning("eager_demoted", message));
            if reasons[member] == Reason::Lazy {
                reasons[member] = Reason::Demoted(cause.to_string().into());
            }
        }
        if shape.unlisted > 0 {
            let message =
                format!("{} of {} skills don't fit in the listing", shape.unlisted, self.visible);
            warnings.push(Diagnostic::warning("skills_unlisted", message));
        }
        let inlined = self.inlined.into_iter().map(|(member, body)| (member, body.text)).collect();
        Layout { stable: prompt.len(), prompt, offered, tools, reasons, inlined, warnings }
    }
}
