//! The stable block: fixed text first, then eager bodies in order, then the listing.
//!
//! The listing degrades in steps: every description; every description, shortened; every name; a
//! count. Planning is a pure function.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::layout::tools_json;
use super::{
    Block, Budget, Kind, Layout, Length, MemberId, Overflow, Policy, Prompt, Reason, Selection,
    Tool, Wish,
};
use crate::error::{Diagnostic, Error, ErrorCode, Result};
use crate::tool::ToolSpec;

/// What the listing alone may take when there is no budget.
const DEFAULT_LISTING: usize = 8000;

/// Up to this many entries may cost less than the words and the tool that stand in for them.
const FEW: usize = 16;

/// A skill's instructions, ready for a prompt.
#[derive(Clone)]
pub(crate) struct Body {
    pub block: Block,
    pub has_files: bool,
}

/// `bodies` goes with `selection.eager`; an error is why that skill couldn't be had. Agents with
/// equal policies share a selection, so errors are placed by this one's `policy`.
pub(crate) fn plan(
    selection: &Selection,
    policy: &Policy,
    bodies: Vec<Result<Body>>,
) -> Result<Layout> {
    let Selection { meter, settings, .. } = selection;
    let with_files = bodies.iter().flatten().filter(|body| body.has_files);
    let mut planner = Planner {
        selection,
        policy,
        budget: Budget { meter, limit: meter.limit(settings.budget.unwrap_or(DEFAULT_LISTING)) },
        visible: selection.visible().count(),
        with_files: with_files.map(|body| body.block.name.clone()).collect(),
        demoted: Vec::new(),
    };
    let mut wanted = Vec::new();
    for (id, body) in selection.eager.iter().zip(bodies) {
        match body {
            Ok(body) => wanted.push(body.block),
            Err(error) => planner.demote(selection[*id].name.clone(), error, None)?,
        }
    }
    if let Some(listing) = planner.fitting_by_bytes(&wanted) {
        return Ok(planner.finish(wanted, listing));
    }
    let bodies = planner.choose_bodies(wanted)?;
    let listing = planner.choose_listing(&bodies)?;
    Ok(planner.finish(bodies, listing))
}

struct Planner<'a> {
    selection: &'a Selection,
    policy: &'a Policy,
    budget: Budget<'a>,
    visible: usize,
    with_files: HashSet<Arc<str>>,
    demoted: Vec<(Arc<str>, Reason, Diagnostic)>,
}

/// What the stable block says of the skills that aren't in it whole. The rest are counted.
#[derive(Default)]
struct Lines {
    entries: Vec<Block>,
    names: Vec<Block>,
}

impl Planner<'_> {
    fn has_budget(&self) -> bool {
        self.selection.settings.budget.is_some()
    }

    /// The first step of the listing, if no tokenizer is needed to see that all fits.
    fn fitting_by_bytes(&self, bodies: &[Block]) -> Option<Lines> {
        let listable = self.listable(bodies)?;
        let lines = match self.selection.settings.lists_names {
            true => self.named(&listable, self.described_first(bodies)),
            false => self.described(&listable, Length::Full),
        };
        self.budget.fits_by_bytes(&self.charged(bodies, &lines)).then_some(lines)
    }

    /// Keeps each body that leaves room for the least that must be said of the other skills.
    fn choose_bodies(&mut self, wanted: Vec<Block>) -> Result<Vec<Block>> {
        if !self.has_budget() {
            return Ok(wanted);
        }
        let fitted =
            self.budget.fit(wanted, |kept, text| self.render(kept, text, &self.least(kept)));
        for (body, limit) in fitted.left {
            let budget = self.selection.meter.budget(limit);
            let cause = ErrorCode::BudgetExceeded.error(format!("it needs a budget of {budget}"));
            self.demote(body.name, cause, Some(budget))?;
        }
        Ok(fitted.kept)
    }

    /// The cheapest listing that has the entries which the operator insists on.
    fn least(&self, bodies: &[Block]) -> Lines {
        let counted = Lines { entries: self.always_listed(), names: Vec::new() };
        if self.visible - bodies.len() - self.selection.search_only > FEW {
            return counted;
        }
        let described = self.described(&self.listable(bodies).unwrap_or_default(), Length::Short);
        let text = (!bodies.is_empty()).then_some("");
        let cost = |lines: &Lines| self.budget.count(&self.render(bodies, text, lines));
        if cost(&described) <= cost(&counted) { described } else { counted }
    }

    fn choose_listing(&self, bodies: &[Block]) -> Result<Lines> {
        let fits = |lines: &Lines| self.budget.fits(&self.charged(bodies, lines));
        if let Some(listable) = self.listable(bodies) {
            if !self.selection.settings.lists_names
                && let Some(lines) = self.all_described(bodies, &listable).filter(fits)
            {
                return Ok(lines);
            }
            if let Some(lines) = self.with_demoted(bodies, |entries| self.named(&listable, entries))
            {
                return Ok(lines);
            }
        }
        let counted = self.with_demoted(bodies, |entries| Lines { entries, names: Vec::new() });
        let least = self.least(bodies);
        if let Some(lines) = counted {
            return Ok(lines);
        }
        // Without a budget, the entries that the operator insists on have no cap.
        if fits(&least) || !self.has_budget() {
            return Ok(least);
        }
        let needs = self.selection.meter.budget(self.budget.count(&self.charged(bodies, &least)));
        let what = match self.selection.always_listed.is_empty() {
            true => "the fixed text and the tools alone",
            false => "the fixed text, the tools and the entries of `always_listed`",
        };
        let error = ErrorCode::BudgetExceeded.error(format!("{what} need {needs} tokens"));
        Err(self.policy.settings().blame("budget", error))
    }

    /// An entry for every skill, the longest ones shortened as far as is needed.
    fn all_described(&self, bodies: &[Block], listable: &[MemberId]) -> Option<Lines> {
        let shortened = |room| self.selection.shortened(listable, room);
        let within = |room| Some(Lines { entries: shortened(room)?, names: Vec::new() });
        let mut room = self.budget.limit;
        loop {
            let lines = within(room)?;
            let excess =
                self.budget.count(&self.charged(bodies, &lines)).checked_sub(self.budget.limit);
            let Some(excess @ 1..) = excess else { return Some(lines) };
            let entries = lines.entries.iter().map(|entry| self.budget.meter.count(&entry.text));
            room = entries.sum::<usize>().checked_sub(excess)?;
        }
    }

    /// The lines that `rest` makes around the entries of `always_listed`, and those of as many
    /// demoted skills as fit. `None` if there is no room even without the latter.
    fn with_demoted(&self, bodies: &[Block], rest: impl Fn(Vec<Block>) -> Lines) -> Option<Lines> {
        let always = self.always_listed();
        let with = |demoted: &[Block]| rest([demoted, &always].concat());
        if !self.budget.fits(&self.charged(bodies, &with(&[]))) {
            return None;
        }
        let mut demoted = self.demoted_entries(bodies);
        demoted.truncate(FEW);
        let frame = |kept: &[Block], text: Option<&str>| {
            // While the fitter counts the frame alone, the entries stand in it without their text.
            let blank = |entry: &Block| Block { text: "".into(), ..entry.clone() };
            match text {
                Some("") => {
                    self.charged(bodies, &with(&kept.iter().map(blank).collect::<Vec<_>>()))
                }
                _ => self.charged(bodies, &with(kept)),
            }
        };
        Some(with(&self.budget.fit(demoted, frame).kept))
    }

    /// The skills to list, demoted ones first, unless they outnumber the tokens that there are.
    fn listable(&self, bodies: &[Block]) -> Option<Vec<MemberId>> {
        let selection = self.selection;
        if self.visible - bodies.len() - selection.search_only > self.budget.limit {
            return None;
        }
        let lazy =
            selection.visible().filter(|(_, it)| matches!(it.wish, Wish::Lazy | Wish::Listed));
        Some(self.not_inlined(bodies).chain(lazy.map(|(id, _)| id)).collect())
    }

    fn not_inlined(&self, bodies: &[Block]) -> impl Iterator<Item = MemberId> {
        let inlined: HashSet<_> = bodies.iter().map(|body| &body.name).collect();
        let eager = self.selection.eager.iter().copied();
        eager.filter(move |id| !inlined.contains(&self.selection[*id].name))
    }

    fn demoted_entries(&self, bodies: &[Block]) -> Vec<Block> {
        self.not_inlined(bodies).map(|id| self.selection.entry(id, Length::Short)).collect()
    }

    fn always_listed(&self) -> Vec<Block> {
        self.selection.entries(&self.selection.always_listed, Length::Full)
    }

    fn described_first(&self, bodies: &[Block]) -> Vec<Block> {
        [self.demoted_entries(bodies), self.always_listed()].concat()
    }

    fn described(&self, members: &[MemberId], length: Length) -> Lines {
        Lines { entries: self.selection.entries(members, length), names: Vec::new() }
    }

    /// `entries`, and the names of the other `members`.
    fn named(&self, members: &[MemberId], entries: Vec<Block>) -> Lines {
        let described: HashSet<_> = entries.iter().map(|entry| &entry.name).collect();
        let names = members.iter().map(|id| &self.selection[*id].name);
        let names = names.filter(|name| !described.contains(name));
        let names = names.map(|name| Block::new(Kind::Name, name.clone(), name.clone())).collect();
        Lines { entries, names }
    }

    fn demote(&mut self, name: Arc<str>, cause: Error, budget: Option<usize>) -> Result<()> {
        if self.selection.settings.on_overflow == Overflow::Error {
            let error = cause.at(format_args!("`{name}` can't be eager"));
            return Err(self.policy.settings().blame("eager", error));
        }
        let warning =
            Diagnostic::warning("eager_demoted", format!("`{name}` is not eager: {cause}"));
        self.demoted.push((name, Reason::Demoted { cause: cause.to_string(), budget }, warning));
        Ok(())
    }

    /// The texts that count against the limit: with a budget all, and without one the listing.
    fn charged(&self, bodies: &[Block], lines: &Lines) -> [String; 2] {
        match self.has_budget() {
            true => self.render(bodies, Block::join(bodies).as_deref(), lines),
            false => [&lines.entries, &lines.names].map(|it| Block::join(it).unwrap_or_default()),
        }
    }

    /// The prompt, with `text` in the place of `bodies`, and the tools as they are counted.
    fn render(&self, bodies: &[Block], text: Option<&str>, lines: &Lines) -> [String; 2] {
        let unlisted = self.unlisted(bodies, lines);
        // The first section of the listing says what skills are.
        let names = if lines.entries.is_empty() { Prompt::Names } else { Prompt::MoreNames };
        let prompt = self.selection.renderer.sections([
            (Prompt::Eager, "skills", text),
            (Prompt::Listing, "entries", Block::join(&lines.entries).as_deref()),
            (names, "names", Block::join(&lines.names).as_deref()),
            (Prompt::Unlisted, "count", (unlisted > 0).then_some(&unlisted.to_string())),
        ]);
        [prompt, tools_json(&self.tools(bodies, lines).1)]
    }

    fn unlisted(&self, bodies: &[Block], lines: &Lines) -> usize {
        self.visible - bodies.len() - lines.entries.len() - lines.names.len()
    }

    /// Only the tools that have something to give: some models take no tools at all.
    fn tools(&self, bodies: &[Block], lines: &Lines) -> (Vec<Tool>, Vec<ToolSpec>) {
        let is_loadable = bodies.len() < self.visible;
        // The host may invoke a hidden skill, whose files the model then needs.
        let has_hidden = self.visible < self.selection.members().len();
        let has_files =
            bodies.iter().any(|body| has_hidden || self.with_files.contains(&body.name));
        let useful = Tool::ALL.into_iter().filter(|tool| match tool {
            Tool::Load => is_loadable,
            Tool::Read => is_loadable || has_files,
            Tool::Search => bodies.len() + lines.entries.len() < self.visible,
        });
        useful.map(|tool| (tool, self.selection.renderer.spec(tool).clone())).unzip()
    }

    fn finish(self, bodies: Vec<Block>, lines: Lines) -> Layout {
        let selection = self.selection;
        let [prompt, _] = self.render(&bodies, Block::join(&bodies).as_deref(), &lines);
        let (offered, tools) = self.tools(&bodies, &lines);
        let unlisted = self.unlisted(&bodies, &lines) - selection.search_only;
        let departures = departures(selection, &lines, unlisted);

        let (mut reasons, mut warnings) = (HashMap::new(), selection.warnings.clone());
        for (name, reason, warning) in self.demoted {
            reasons.insert(name, reason);
            warnings.push(warning);
        }
        warnings.extend(departures);
        let is_open = unlisted > 0 || !lines.names.is_empty();
        Layout {
            stable: prompt.len(),
            takes_notes: is_open || selection.settings.is_auto() && offered.contains(&Tool::Load),
            held: Arc::new(bodies.into_iter().chain(lines.entries).chain(lines.names).collect()),
            is_closed: !offered.contains(&Tool::Search),
            prompt,
            offered,
            tools,
            reasons,
            warnings,
        }
    }
}

/// Reports what the listing has shortened or left out.
fn departures(selection: &Selection, lines: &Lines, unlisted: usize) -> Vec<Diagnostic> {
    let mut warnings = Vec::from_iter(selection.shortening(&lines.entries));
    if !lines.names.is_empty() && !selection.settings.lists_names {
        let message = format!(
            "{} skills are listed by name, since their descriptions don't fit, and are described by notes and search",
            lines.names.len()
        );
        warnings.push(Diagnostic::warning("descriptions_unlisted", message));
    }
    if unlisted > 0 {
        let message =
            format!("{unlisted} skills don't fit in the listing and are left to notes and search");
        warnings.push(Diagnostic::warning("skills_unlisted", message));
    }
    warnings
}
