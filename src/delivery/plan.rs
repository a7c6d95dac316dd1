//! A layout with everything counted, for people to act on.

use std::collections::HashMap;
use std::fmt;

use serde::Serialize;

use super::layout::tools_json;
use super::{Layout, Selection};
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
    /// The tools on offer.
    pub tools: Vec<ToolSpec>,
    /// One decision for each of the agent's skills.
    pub skills: Vec<Decision>,
    /// Where the plan differs from what was asked.
    pub warnings: Vec<Diagnostic>,
}

/// How one skill is delivered.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Decision {
    /// What the model calls it.
    pub name: String,
    /// How much of it is in the prompt.
    pub delivery: Delivery,
    /// What that part costs.
    pub tokens: usize,
    /// Why, in words.
    pub reason: String,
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
    /// Nothing, though the model can load it.
    SearchOnly,
    /// Nothing, and only the host can load it.
    Hidden,
}

impl fmt::Display for Delivery {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Eager => "eager",
            Self::Lazy => "lazy",
            Self::SearchOnly => "search-only",
            Self::Hidden => "hidden",
        })
    }
}

impl Plan {
    pub(crate) fn count(selection: &Selection, layout: &Layout) -> Self {
        let Selection { meter, settings, .. } = selection;
        let inlined: HashMap<_, _> = layout.inlined.iter().cloned().collect();
        let decisions = selection.members.iter().zip(&layout.reasons).enumerate();
        let skills = decisions.map(|(at, (member, reason))| {
            let body = inlined.get(&at).map_or(0, |text| meter.count(text));
            let tokens =
                body + reason.listed().map_or(0, |length| selection.entry_cost(at, length));
            let (name, delivery) = (member.id.clone(), reason.delivery());
            Decision { name, delivery, tokens, reason: reason.to_string() }
        });
        Self {
            tokens: meter.count(&layout.prompt) + meter.count(&tools_json(&layout.tools)),
            budget: settings.budget,
            limit: settings.budget.map(|budget| meter.limit(budget)),
            margin: meter.margin,
            tokenizer: meter.counter.name().to_owned(),
            prompt: layout.prompt.clone(),
            tools: layout.tools.clone(),
            skills: skills.collect(),
            warnings: layout.warnings.clone(),
        }
    }
}
