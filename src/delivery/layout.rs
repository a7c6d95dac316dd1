//! The outcome of planning: the exact prompt block and tools, and why each skill is where it is.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Delivery, Length, Tool};
use crate::error::Diagnostic;
use crate::tool::ToolSpec;

#[derive(Clone, Debug, Default)]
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

    /// For a layout without a task: whether its listing didn't fit, and so is a task's to fill.
    pub(crate) fn is_open(&self) -> bool {
        self.stable < self.prompt.len()
    }

    /// Whether `member` competes for a place in an open listing.
    pub(crate) fn wants_listing(&self, member: usize) -> bool {
        let reason = &self.reasons[member];
        self.is_open() && (matches!(reason, Reason::NoRoom) || reason.delivery() == Delivery::Lazy)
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
    SearchOnly,
    /// Listed for its rank among the task's matches, from 1.
    Match(usize),
    /// Listed where not all could be, for no merit of its own.
    Filler,
    /// Listed, and inlined by `eager: auto` on these grounds.
    Auto(Arc<str>),
    /// Listed, and turned down by `eager: auto` on these grounds.
    NotAuto(Arc<str>),
    /// Listed for the inner reason, with its description cut to this many bytes.
    Shortened(usize, Box<Self>),
}

impl Reason {
    pub(crate) fn delivery(&self) -> Delivery {
        match self {
            Self::Eager | Self::Auto(_) => Delivery::Eager,
            Self::Lazy | Self::Demoted(_) | Self::Match(_) | Self::Filler | Self::NotAuto(_) => {
                Delivery::Lazy
            }
            Self::NoRoom | Self::SearchOnly => Delivery::SearchOnly,
            Self::Hidden => Delivery::Hidden,
            Self::Shortened(_, reason) => reason.delivery(),
        }
    }

    /// The length of its entry, if it has one.
    pub(super) fn listed(&self) -> Option<Length> {
        match self {
            Self::Eager | Self::NoRoom | Self::SearchOnly | Self::Hidden => None,
            Self::Shortened(bytes, _) if *bytes < Length::Full.bytes() => Some(Length::Short),
            _ => Some(Length::Full),
        }
    }

    /// The reason, whether or not its description is shortened.
    pub(super) fn core(&self) -> &Self {
        if let Self::Shortened(_, reason) = self { reason } else { self }
    }

    pub(super) fn core_mut(&mut self) -> &mut Self {
        if let Self::Shortened(_, reason) = self { reason } else { self }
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
            Self::SearchOnly => f.write_str("in the search_only list"),
            Self::Match(rank) => write!(f, "match {rank} for the task"),
            Self::Filler => f.write_str("there was room left to list it"),
            Self::Auto(grounds) | Self::NotAuto(grounds) => write!(f, "auto: {grounds}"),
            Self::Shortened(bytes, reason) => {
                write!(f, "{reason}; its description is shortened to {bytes} bytes")
            }
        }
    }
}
