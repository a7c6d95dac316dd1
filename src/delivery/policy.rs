//! What the operator wants delivered, and how.

use std::path::PathBuf;
use std::sync::Arc;

use serde::Serialize;

use super::Tool;
use super::settings::{Choice, Counter, Filter, Settings};
use crate::catalog::Entry;
use crate::provider::ModelFamily;
use crate::tokens::TokenCounter;

/// Which skills an agent gets, which of them go into the prompt whole, and in how many tokens.
/// It is the config file's `skills` section, and is checked when a [`Toolkit`](crate::Toolkit)
/// is made from it. It deserialises from the same keys.
///
/// Wherever it takes skills' names, it takes globs too, such as `billing-*` or `team/*`.
///
/// ```
/// let policy = skillbelt::Policy::new()
///     .names(["refund-policy@^2", "escalation-matrix", "product-catalog"])
///     .eager(["refund-policy", "escalation-matrix"])
///     .budget(4000);
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Policy(Arc<Settings>);

/// What to do when an eager skill can't go into the prompt.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub enum Overflow {
    /// Deliver it lazily, with a warning.
    #[default]
    Lazy,
    /// Fail.
    Error,
}

impl Policy {
    /// Every skill, lazily, with the listing held to 8,000 tokens.
    pub fn new() -> Self {
        Self::default()
    }

    /// Offers only these skills, each as `[source/]name[@range]`.
    pub fn names(self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.set("names", |s| s.names = Some(strings(names)))
    }

    /// Leaves these skills out, whatever else names them.
    pub fn exclude(self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.set("exclude", |s| s.exclude = strings(names))
    }

    /// Leaves out the skills that `keep` turns down. It is asked once for each skill of a catalog
    /// revision, so reuse the policy: two that were given a predicate apart share no work.
    pub fn filter(self, keep: impl Fn(&Entry) -> bool + Send + Sync + 'static) -> Self {
        self.set("filter", |s| s.filter = Some(Filter::new(keep)))
    }

    /// Holds these skills to a version, each as `name@range`, and leaves the others as they are.
    pub fn pin(self, references: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.set("pin", |s| s.pin = strings(references))
    }

    /// Puts these skills' instructions in the prompt, the first ones first if the budget is short.
    ///
    /// With `"auto"` among them, a confident match for a message goes whole into that message's
    /// [note](crate::Toolkit::note).
    pub fn eager(self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.set("eager", |s| s.eager = Choice::Named(strings(names)))
    }

    /// Makes every skill eager.
    pub fn eager_all(self) -> Self {
        self.set("eager", |s| s.eager = Choice::All)
    }

    /// Keeps these skills out of the prompt. The model can still find them with `search_skills`.
    pub fn search_only(self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.set("search_only", |s| s.search_only = Choice::Named(strings(names)))
    }

    /// Makes every skill search-only, but for those named in [`eager`](Self::eager).
    pub fn search_only_all(self) -> Self {
        self.set("search_only", |s| s.search_only = Choice::All)
    }

    /// Lists names alone, even where the descriptions would fit. Those then come in notes.
    pub fn list_names(self, names_alone: bool) -> Self {
        self.set("listing", |s| s.lists_names = names_alone)
    }

    /// Lists these skills with their whole descriptions, whatever becomes of the others.
    pub fn always_listed(self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.set("always_listed", |s| s.always_listed = strings(names))
    }

    /// Caps the prompt block and the tool definitions together.
    pub fn budget(self, tokens: usize) -> Self {
        self.set("budget", |s| s.budget = Some(tokens))
    }

    /// Caps each turn's [note](crate::Toolkit::note). The default is the [budget](Self::budget)
    /// or, without one, room for an ordinary skill's body. 0 turns notes off.
    pub fn note_budget(self, tokens: usize) -> Self {
        self.set("note_budget", |s| s.note_budget = Some(tokens))
    }

    /// Chooses what happens to an eager skill that doesn't fit or can't be loaded.
    pub fn on_overflow(self, overflow: Overflow) -> Self {
        self.set("on_overflow", |s| s.on_overflow = overflow)
    }

    /// Names the model, whose family sets the [margin](Self::margin). Without this, the
    /// [middleware](crate::Middleware) goes by the request's model.
    pub fn model(self, model: impl Into<String>) -> Self {
        self.set("model", |s| s.model = Some(model.into()))
    }

    /// Adds a row to the table of models, ahead of ours and after any added before.
    pub fn model_family(self, family: ModelFamily) -> Self {
        self.set("model_families", |s| s.families.push(family))
    }

    /// Allows for the model counting this many percent more tokens than we do. The default is that
    /// of the [model](Self::model)'s family, 25 for an unknown one, and 0 with a
    /// [counter](Self::counter).
    pub fn margin(self, percent: usize) -> Self {
        self.set("margin", |s| s.margin = Some(percent))
    }

    /// Counts with the model's own tokenizer instead of [`O200k`](crate::O200k).
    pub fn counter(self, counter: impl TokenCounter) -> Self {
        self.set("counter", |s| s.counter = Some(Counter(Arc::new(counter))))
    }

    /// Caps the file content in one `read_resource` result: 8,000 tokens by default. A search's
    /// answer is held to the lower of this and 2,000.
    pub fn page_tokens(self, tokens: usize) -> Self {
        self.set("page_tokens", |s| s.page_tokens = Some(tokens))
    }

    /// Writes each skill's files under `folder` when it is delivered, and tells the model where,
    /// for hosts that let it run scripts.
    pub fn export_dir(self, folder: impl Into<PathBuf>) -> Self {
        self.set("export_dir", |s| s.export_dir = Some(folder.into()))
    }

    /// Tells the model where each skill of a folder source is on this machine, for hosts that let it
    /// run scripts in place. Those files can change under a session, which exported ones can't.
    pub fn local_folders(self, shown: bool) -> Self {
        self.set("local_folders", |s| s.local_folders = shown)
    }

    /// Offers one of the tools, such as `read_resource`, under another name.
    pub fn tool_name(self, tool: impl Into<String>, name: impl Into<String>) -> Self {
        self.set("tool_names", |s| drop(s.tool_names.insert(tool.into(), name.into())))
    }

    /// Replaces a model-facing text. `name` is that of a file in `prompts/`, without `.md`.
    pub fn prompt(self, name: impl Into<String>, template: impl Into<String>) -> Self {
        self.set("prompts", |s| drop(s.prompts.insert(name.into(), template.into())))
    }

    /// Records where in a config file the settings so far were given, for errors.
    pub(crate) fn placed(self, place: impl Fn(&str) -> String + Send + Sync + 'static) -> Self {
        self.set("", |s| s.place_in_file(place))
    }

    /// The same, for a model that only a request names, if that changes the margin.
    pub(crate) fn for_request(&self, model: &str) -> Option<Self> {
        let margin = self.0.margin_for(model)?;
        Some(self.clone().set("", |s| s.request_margin = Some(margin)))
    }

    /// The same, with `tool` named as a conversation knows it.
    pub(crate) fn with_tool_name(self, tool: Tool, name: &str) -> Self {
        let default = tool.default_name();
        match self.0.tool_names.get(default).map_or(default, String::as_str) == name {
            true => self,
            false => self.tool_name(default, name),
        }
    }

    /// The same, with no case file indexed.
    pub(crate) fn without_cases(self) -> Self {
        self.set("", |s| s.ignores_cases = true)
    }

    /// Another default for [`page_tokens`](Self::page_tokens).
    #[cfg(feature = "mcp")]
    pub(crate) fn or_page_tokens(self, tokens: usize) -> Self {
        if self.settings().page_tokens.is_some() { self } else { self.page_tokens(tokens) }
    }

    pub(crate) fn settings(&self) -> &Arc<Settings> {
        &self.0
    }

    fn set(mut self, key: &'static str, change: impl FnOnce(&mut Settings)) -> Self {
        let settings = Arc::make_mut(&mut self.0);
        settings.touch(key);
        change(settings);
        self
    }
}

fn strings(names: impl IntoIterator<Item = impl Into<String>>) -> Vec<String> {
    names.into_iter().map(|name| name.into().trim().to_owned()).collect()
}
