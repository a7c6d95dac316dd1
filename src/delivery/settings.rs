//! A policy's values, and what follows from them alone.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use serde::{Serialize, Serializer};

use super::Overflow;
use crate::catalog::Entry;
use crate::error::Error;
use crate::provider::{ModelFamily, margin};
use crate::skill::Digest;
use crate::tokens::{Meter, O200k, TokenCounter};

/// All that is serialised bears on a plan, and makes up its [key](Self::key).
#[derive(Clone, Debug, Default, Serialize)]
pub(crate) struct Settings {
    pub names: Option<Vec<String>>,
    pub(super) exclude: Vec<String>,
    pub(super) filter: Option<Filter>,
    pub(super) pin: Vec<String>,
    pub(super) eager: Choice,
    pub(super) search_only: Choice,
    pub(super) always_listed: Vec<String>,
    pub(super) lists_names: bool,
    pub budget: Option<usize>,
    pub(super) note_budget: Option<usize>,
    pub(super) on_overflow: Overflow,
    #[serde(serialize_with = "path_bytes")]
    pub export_dir: Option<PathBuf>,
    pub local_folders: bool,
    pub(super) tool_names: BTreeMap<String, String>,
    pub(super) prompts: BTreeMap<String, String>,
    pub(super) page_tokens: Option<usize>,
    pub(super) model: Option<String>,
    pub families: Vec<ModelFamily>,
    pub(super) margin: Option<usize>,
    /// That of the request's model, where the operator has left the margin open.
    pub(super) request_margin: Option<usize>,
    pub(super) counter: Option<Counter>,
    /// Whether ranking leaves out the skills' case files, so that it can be measured on them.
    pub ignores_cases: bool,
    #[serde(skip)]
    places: Places,
    #[serde(skip)]
    key: OnceLock<Digest>,
}

#[derive(Clone, Debug, Serialize)]
pub(super) enum Choice {
    Named(Vec<String>),
    All,
}

impl Default for Choice {
    fn default() -> Self {
        Self::Named(Vec::new())
    }
}

impl Choice {
    pub(super) fn names(&self) -> &[String] {
        if let Self::Named(names) = self { names } else { &[] }
    }
}

pub(super) fn is_auto(name: &str) -> bool {
    name.eq_ignore_ascii_case("auto")
}

impl Settings {
    pub(crate) fn is_auto(&self) -> bool {
        self.eager.names().iter().any(|name| is_auto(name))
    }

    /// Equal for equal settings, so that they share their plans.
    pub(crate) fn key(&self) -> Digest {
        *self.key.get_or_init(|| Digest::of(serde_json::json!(self).to_string()))
    }

    pub(super) fn meter(&self) -> Meter {
        let counter: Arc<dyn TokenCounter> = match &self.counter {
            Some(Counter(counter)) => counter.clone(),
            None => Arc::new(O200k),
        };
        Meter { counter, margin: self.stated_margin().unwrap_or_else(|| self.assumed_margin()) }
    }

    /// The margin to plan with for a request to `requested`, unless it is the present one. A model
    /// that the policy names goes first.
    pub(super) fn margin_for(&self, requested: &str) -> Option<usize> {
        if self.model.is_some() || requested.is_empty() || self.stated_margin().is_some() {
            return None;
        }
        let wanted = margin(&self.families, requested);
        (wanted != self.assumed_margin()).then_some(wanted)
    }

    fn stated_margin(&self) -> Option<usize> {
        self.margin.or(self.counter.as_ref().map(|_| 0))
    }

    fn assumed_margin(&self) -> usize {
        self.request_margin
            .unwrap_or_else(|| margin(&self.families, self.model.as_deref().unwrap_or_default()))
    }

    pub(crate) fn page_tokens(&self) -> usize {
        self.page_tokens.unwrap_or(8000)
    }

    /// Names the setting that `error` is about, by file and line if it came from one.
    pub(super) fn blame(&self, key: &str, error: Error) -> Error {
        match &self.places.in_file {
            Some(place) if !self.places.in_code.contains(&key) => error.at(place(key)),
            _ => error.at(key),
        }
    }

    /// Notes that code is about to change the setting `key`.
    pub(super) fn touch(&mut self, key: &'static str) {
        self.key = OnceLock::new();
        if !self.places.in_code.contains(&key) {
            self.places.in_code.push(key);
        }
    }

    pub(super) fn place_in_file(&mut self, place: impl Fn(&str) -> String + Send + Sync + 'static) {
        self.places = Places { in_file: Some(Arc::new(place)), in_code: Vec::new() };
    }
}

/// A path needn't be UTF-8.
fn path_bytes<S: Serializer>(path: &Option<PathBuf>, serializer: S) -> Result<S::Ok, S::Error> {
    path.as_ref().map(|path| path.as_os_str().as_encoded_bytes()).serialize(serializer)
}

#[derive(Clone)]
pub(super) struct Counter(pub Arc<dyn TokenCounter>);

impl Serialize for Counter {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.0.name())
    }
}

impl fmt::Debug for Counter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0.name())
    }
}

/// A host's predicate. Closures can't be compared, so each gets a number.
#[derive(Clone, Serialize)]
pub(super) struct Filter {
    number: u64,
    #[serde(skip)]
    pub keeps: Arc<dyn Fn(&Entry) -> bool + Send + Sync>,
}

impl Filter {
    pub(super) fn new(keeps: impl Fn(&Entry) -> bool + Send + Sync + 'static) -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        Self { number: NEXT.fetch_add(1, Ordering::Relaxed), keeps: Arc::new(keeps) }
    }
}

impl fmt::Debug for Filter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Filter({})", self.number)
    }
}

type Place = dyn Fn(&str) -> String + Send + Sync;

/// Where each setting was given.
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
