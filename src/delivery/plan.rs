//! A layout with everything counted, for people to act on.

use std::fmt;

use serde::Serialize;

use super::layout::tools_json;
use super::{Held, Kind, Layout, Member, MemberId, Note, Reason, Selection, Wish};
use crate::error::Diagnostic;
use crate::tool::ToolSpec;

/// What an agent's model gets, what that costs, and why. See [`Toolkit::plan`](crate::Toolkit::plan).
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Plan {
    /// The prompt block plus the tool definitions as compact JSON, by `tokenizer`.
    pub tokens: usize,
    /// The operator's cap, if there is one.
    pub budget: Option<usize>,
    /// What `tokens` may be at most: the budget, less the margin.
    pub limit: Option<usize>,
    /// How many percent more the model's own tokenizer may count.
    pub margin: usize,
    /// The name of the counter.
    pub tokenizer: String,
    /// The block for the system prompt.
    pub prompt: String,
    /// What is appended to each user message that was [planned for](crate::Toolkit::plan_turns).
    pub turns: Vec<PlannedNote>,
    /// The tools on offer.
    pub tools: Vec<ToolSpec>,
    /// One decision for each of the agent's skills.
    pub skills: Vec<Decision>,
    /// Where the plan differs from what was asked.
    pub warnings: Vec<Diagnostic>,
}

/// The note for one user message.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct PlannedNote {
    /// It is empty if the message needs none.
    pub text: String,
    /// What it costs, by the plan's tokenizer.
    pub tokens: usize,
}

/// How one skill is delivered.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Decision {
    /// What the model calls it.
    pub name: String,
    /// How much of it is in the prompt and the notes.
    pub delivery: Delivery,
    /// What that part costs.
    pub tokens: usize,
    /// Why, in words.
    pub reason: String,
    /// For an eager skill that didn't fit: a budget under which it does.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub needs_budget: Option<usize>,
}

/// How much of a skill is in the prompt.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Delivery {
    /// Its whole body and its list of files.
    Eager,
    /// Its name and description.
    Lazy,
    /// Its name. The description comes in a note, or from a search.
    NameOnly,
    /// Nothing, though the model can load it.
    SearchOnly,
    /// Nothing, and only the host can load it.
    Hidden,
}

impl Delivery {
    /// How much of `member` is in what is `held`.
    pub(crate) fn of(member: &Member, held: &Held) -> Self {
        match [Kind::Body, Kind::Entry, Kind::Name].map(|kind| held.has(kind, &member.name)) {
            [true, ..] => Self::Eager,
            [_, true, _] => Self::Lazy,
            [.., true] => Self::NameOnly,
            _ if member.entry.hidden => Self::Hidden,
            _ => Self::SearchOnly,
        }
    }
}

impl fmt::Display for Delivery {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Eager => "eager",
            Self::Lazy => "lazy",
            Self::NameOnly => "name-only",
            Self::SearchOnly => "search-only",
            Self::Hidden => "hidden",
        })
    }
}

impl Plan {
    pub(crate) fn count(selection: &Selection, layout: &Layout, notes: Vec<Note>) -> Self {
        let Selection { meter, settings, .. } = selection;
        let mut layout = layout.clone();
        notes.iter().for_each(|note| layout.hold(note));
        let turn = |note: Note| PlannedNote { tokens: meter.count(&note.text), text: note.text };
        Self {
            tokens: meter.count(&layout.prompt) + meter.count(&tools_json(&layout.tools)),
            budget: settings.budget,
            limit: settings.budget.map(|budget| meter.limit(budget)),
            margin: meter.margin,
            tokenizer: meter.counter.name().to_owned(),
            skills: selection.members().map(|(id, _)| decide(selection, &layout, id)).collect(),
            turns: notes.into_iter().map(turn).collect(),
            prompt: layout.prompt,
            tools: layout.tools,
            warnings: layout.warnings,
        }
    }
}

fn decide(selection: &Selection, layout: &Layout, id: MemberId) -> Decision {
    let Member { name, wish, .. } = &selection[id];
    let blocks = [Kind::Body, Kind::Entry, Kind::Name].map(|kind| layout.held.get(kind, name));
    let delivery = Delivery::of(&selection[id], &layout.held);
    let usual = match delivery {
        Delivery::Eager => "in the eager list",
        Delivery::Lazy if *wish == Wish::Listed => "in the always_listed list",
        Delivery::Lazy if selection.settings.lists_names => {
            "no room for names, which need the search tool too"
        }
        Delivery::Lazy => "lazy by default",
        Delivery::NameOnly if selection.settings.lists_names => "listing: names",
        Delivery::NameOnly => "no room in the budget for the descriptions",
        Delivery::Hidden => "its author hid it from the model",
        Delivery::SearchOnly if *wish == Wish::SearchOnly => "in the search_only list",
        Delivery::SearchOnly => "no room left in the budget to list it",
    };
    let special = layout.reasons.get(name);
    let mut reason = special.map_or_else(|| usual.to_owned(), Reason::to_string);
    if let Some(bytes) = blocks[1].and_then(|entry| selection.cut_at(id, entry)) {
        reason += &format!("; its description is shortened to {bytes} bytes");
    }
    Decision {
        name: name.to_string(),
        delivery,
        tokens: blocks.into_iter().flatten().map(|block| selection.meter.count(&block.text)).sum(),
        reason,
        needs_budget: match special {
            Some(Reason::Demoted { budget, .. }) => *budget,
            _ => None,
        },
    }
}
