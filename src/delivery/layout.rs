//! What a conversation opens with: the exact prompt block and tools, and why they are as they are.

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;

use super::{Held, Note, Selection, Tool};
use crate::error::Diagnostic;
use crate::tool::ToolSpec;

#[derive(Clone, Debug, Default)]
pub(crate) struct Layout {
    /// The stable block, then the task's, if the host asked for one.
    pub prompt: String,
    /// Where the stable block ends.
    pub stable: usize,
    /// Each offered tool, and its definition.
    pub offered: Vec<Tool>,
    pub tools: Vec<ToolSpec>,
    /// What `prompt` holds.
    pub held: Arc<Held>,
    /// Whether a message can get a note: descriptions are missing, or `eager: auto` is on.
    pub takes_notes: bool,
    /// Whether the model may have only the skills that `prompt` tells of. That holds a resumed
    /// conversation, whose catalog may have grown, to the whole listing that it began with.
    pub is_closed: bool,
    /// For the skills whose place doesn't follow from the policy alone.
    pub reasons: HashMap<Arc<str>, Reason>,
    pub warnings: Vec<Diagnostic>,
}

impl Layout {
    /// A layout that was planned elsewhere, and is known only by what was sent.
    pub(crate) fn sent(
        selection: &Selection,
        prompt: String,
        stable: usize,
        tools: Vec<(Tool, ToolSpec)>,
    ) -> Self {
        let held = Arc::new(selection.renderer.reader.blocks(&prompt).into_iter().collect());
        let (offered, tools) = tools.into_iter().unzip();
        let warnings = selection.warnings.clone();
        Self { prompt, stable, offered, tools, held, warnings, ..Self::default() }
    }

    pub(crate) fn blocks(&self) -> (&str, &str) {
        let (stable, task) = self.prompt.split_at(self.stable);
        (stable, task.trim_start())
    }

    pub(crate) fn admits(&self, name: &str) -> bool {
        !self.is_closed || self.held.mentions(name)
    }

    /// The same, with `note` as the task's block.
    pub(crate) fn with_task(&self, note: &Note) -> Self {
        let mut layout = self.clone();
        if !note.text.is_empty() {
            layout.prompt.extend([if self.prompt.is_empty() { "" } else { "\n\n" }, &note.text]);
        }
        layout.hold(note);
        layout
    }

    /// Takes in what `note` says, but not its text.
    pub(super) fn hold(&mut self, note: &Note) {
        let mut held = Held::after(self.held.clone());
        held.extend(note.blocks.iter().cloned());
        self.held = Arc::new(held);
        self.reasons.extend(note.reasons.iter().cloned());
        for warning in &note.warnings {
            if !self.warnings.contains(warning) {
                self.warnings.push(warning.clone());
            }
        }
    }
}

/// Tool definitions as they are counted: compact JSON.
pub(super) fn tools_json(tools: &[ToolSpec]) -> String {
    if tools.is_empty() { String::new() } else { serde_json::json!(tools).to_string() }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Reason {
    /// Wanted eager, but left out for this cause. `budget` would have been enough.
    Demoted { cause: String, budget: Option<usize> },
    /// In a note for its rank among a message's matches, from 1.
    Match(usize),
    /// In a note whole.
    Auto,
    /// A confident match that stayed out, for this cause.
    NotAuto(String),
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Demoted { cause, .. } => write!(f, "in the eager list, but {cause}"),
            Self::Match(rank) => write!(f, "match {rank} for a message"),
            Self::Auto => f.write_str("auto: a confident match for a message"),
            Self::NotAuto(cause) => write!(f, "auto: a confident match, but {cause}"),
        }
    }
}
