//! The outcome of planning: the exact prompt block and tools, and why each skill is where it is.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Delivery, Tool};
use crate::error::Diagnostic;
use crate::tool::ToolSpec;

#[derive(Debug, Default)]
pub(crate) struct Layout {
    /// The stable block, then the task's.
    pub prompt: String,
    /// Where the stable block ends.
    pub stable: usize,
    /// Each offered tool, and its definition.
    pub offered: Vec<Tool>,
    pub tools: Vec<ToolSpec>,
    /// By member.
    pub reasons: Vec<Reason>,
    /// The members that are in the prompt whole, each with its framed text.
    pub inlined: Vec<(usize, Arc<str>)>,
    pub warnings: Vec<Diagnostic>,
}

impl Layout {
    pub(crate) fn blocks(&self) -> (&str, &str) {
        let (stable, task) = self.prompt.split_at(self.stable);
        (stable, task.trim_start())
    }
}

/// Tool definitions as they are counted: compact JSON.
pub(super) fn tools_json(tools: &[ToolSpec]) -> String {
    if tools.is_empty() { String::new() } else { serde_json::json!(tools).to_string() }
}

/// Snapshots store these, so a variant can be added but never renamed or removed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Reason {
    Eager,
    Lazy,
    /// Wanted eager, but only listed, for this cause.
    Demoted(Arc<str>),
    NoRoom,
    Hidden,
}

impl Reason {
    pub(crate) fn delivery(&self) -> Delivery {
        match self {
            Self::Eager => Delivery::Eager,
            Self::Lazy | Self::Demoted(_) => Delivery::Lazy,
            Self::NoRoom => Delivery::SearchOnly,
            Self::Hidden => Delivery::Hidden,
        }
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Eager => f.write_str("in the eager list"),
            Self::Lazy => f.write_str("lazy by default"),
            Self::Demoted(cause) => write!(f, "in the eager list, but {cause}"),
            Self::NoRoom => f.write_str("no room left in the budget to list it"),
            Self::Hidden => f.write_str("it has disable-model-invocation"),
        }
    }
}
