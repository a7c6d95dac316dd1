//! What the operator wants delivered, and how.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use crate::error::Error;
use crate::skill::Digest;
use crate::tokens::{Meter, O200k, TokenCounter};

/// Which skills an agent gets, which of them go into the prompt whole, and in how many tokens.
/// It is the config file's `skills` section, and is checked when a [`Toolkit`](crate::Toolkit)
/// is made from it.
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
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Overflow {
    /// Deliver it lazily, with a warning.
    #[default]
    Lazy,
    /// Fail.
    Error,
}

#[derive(Clone, Debug, Default)]
pub(crate) enum Choice {
    #[default]
    None,
    Named(Vec<String>),
    All,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Settings {
    pub names: Option<Vec<String>>,
    pub eager: Choice,
    pub search_only: Choice,
    pub budget: Option<usize>,
    pub on_overflow: Overflow,
    pub export_dir: Option<PathBuf>,
    pub(super) tool_names: BTreeMap<String, String>,
    pub(super) prompts: BTreeMap<String, String>,
    page_tokens: Option<usize>,
    model: Option<String>,
    margin: Option<usize>,
    counter: Option<Counter>,
    places: Places,
    key: OnceLock<Digest>,
}

impl Policy {
    /// Every skill, lazily, with the listing held to 8,000 tokens.
    pub fn new() -> Self {
        Self::default()
    }

    /// Offers only these skills, each as `[source/]name[@range]`.
    pub fn names(self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.set("names", |s| s.names = Some(names.into_iter().map(Into::into).collect()))
    }

    /// Puts these skills' instructions in the prompt, the first ones first if the budget is short.
    ///
    /// With `"auto"` among them, up to half the budget then goes to the bodies most likely to save
    /// a model round: clear matches for the [task](crate::Toolkit::for_task), and very small ones.
    pub fn eager(self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.set("eager", |s| s.eager = Choice::named(names))
    }

    /// Makes every skill eager.
    pub fn eager_all(self) -> Self {
        self.set("eager", |s| s.eager = Choice::All)
    }

    /// Keeps these skills out of the prompt. The model can still find them with `search_skills`.
    pub fn search_only(self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.set("search_only", |s| s.search_only = Choice::named(names))
    }

    /// Makes every skill search-only, but for those named in [`eager`](Self::eager).
    pub fn search_only_all(self) -> Self {
        self.set("search_only", |s| s.search_only = Choice::All)
    }

    /// Caps the prompt block and the tool definitions together.
    pub fn budget(self, tokens: usize) -> Self {
        self.set("budget", |s| s.budget = Some(tokens))
    }

    /// Chooses what happens to an eager skill that doesn't fit or can't be loaded.
    pub fn on_overflow(self, overflow: Overflow) -> Self {
        self.set("on_overflow", |s| s.on_overflow = overflow)
    }

    /// Names the model, whose family decides the [margin](Self::margin).
    pub fn model(self, model: impl Into<String>) -> Self {
        self.set("model", |s| s.model = Some(model.into()))
    }

    /// Allows for the model counting this many percent more tokens than we do. The default is 25,
    /// or 0 with a [model](Self::model) that we count exactly or a [counter](Self::counter).
    pub fn margin(self, percent: usize) -> Self {
        self.set("margin", |s| s.margin = Some(percent))
    }

    /// Counts with the model's own tokenizer instead of [`O200k`].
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
        self.set("", |s| s.places = Places { in_file: Some(Arc::new(place)), in_code: Vec::new() })
    }

    pub(crate) fn settings(&self) -> &Arc<Settings> {
        &self.0
    }

    fn set(mut self, key: &'static str, change: impl FnOnce(&mut Settings)) -> Self {
        let settings = Arc::make_mut(&mut self.0);
        settings.key = OnceLock::new();
        settings.places.in_code.push(key);
        change(settings);
        self
    }
}

impl Choice {
    fn named(names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self::Named(names.into_iter().map(Into::into).collect())
    }

    pub(super) fn names(&self) -> impl Iterator<Item = &str> {
        let names = if let Self::Named(names) = self { &names[..] } else { &[] };
        names.iter().map(|name| name.trim())
    }
}

pub(super) fn is_auto(name: &str) -> bool {
    name.eq_ignore_ascii_case("auto")
}

impl Settings {
    pub(crate) fn is_auto(&self) -> bool {
        self.eager.names().any(is_auto)
    }

    /// Equal for equal settings, so that they share their plans.
    pub(crate) fn key(&self) -> Digest {
        *self.key.get_or_init(|| {
            Digest::of(format!("{:?}", Self { key: OnceLock::new(), ..self.clone() }))
        })
    }

    pub(crate) fn meter(&self) -> Meter {
        let margin = match self.counter {
            Some(_) => 0,
            None => crate::provider::margin(&[], self.model.as_deref().unwrap_or_default()),
        };
        Meter {
            counter: self.counter.clone().map_or_else(|| Arc::new(O200k) as _, |counter| counter.0),
            margin: self.margin.unwrap_or(margin),
        }
    }

    pub(crate) fn page_tokens(&self) -> usize {
        self.page_tokens.unwrap_or(8000)
    }

    /// Names the setting that `error` is about, by file and line if it came from one.
    pub(crate) fn blame(&self, key: &str, error: Error) -> Error {
        match &self.places.in_file {
            Some(place) if !self.places.in_code.contains(&key) => error.at(place(key)),
            _ => error.at(key),
        }
    }
}

#[derive(Clone)]
struct Counter(Arc<dyn TokenCounter>);

impl fmt::Debug for Counter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0.name())
    }
}

type Place = dyn Fn(&str) -> String + Send + Sync;

/// Where each setting was given. It has no bearing on a plan, so it stays out of the key.
#[derive(Clone, Default)]
struct Places {
    in_file: Option<Arc<Place>>,
    in_code: Vec<&'static str>,
}

impl fmt::Debug for Places {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("..")
    }
}
