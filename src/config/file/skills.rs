//! An agent's settings as the file has them, whichever form it uses. Writing touches only the keys
//! whose meaning changes.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::config::node::Node;
use crate::error::{ErrorCode, Result};

/// The keys of `skills` that [`AgentSkills`] holds.
pub(super) const KEYS: &[&str] = &[
    "enabled",
    "sourceName",
    "names",
    "exclude",
    "pin",
    "eager",
    "always_listed",
    "search_only",
    "budget",
];

/// The part of an agent's `skills` that says which it has and how they are delivered.
/// See [`ConfigFile::agent`](super::ConfigFile::agent).
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct AgentSkills {
    /// `enabled`.
    pub enabled: bool,
    /// `sourceName`. With none, the default source.
    pub sources: Vec<String>,
    /// `names`, or `None` for every skill.
    pub names: Option<Vec<String>>,
    /// `exclude`.
    #[serde(default)]
    pub exclude: Vec<String>,
    /// `pin`.
    #[serde(default)]
    pub pin: Vec<String>,
    /// `eager`, or the agent's `skills_eager`.
    pub eager: Chosen,
    /// `always_listed`.
    #[serde(default)]
    pub always_listed: Vec<String>,
    /// `search_only`.
    pub search_only: Chosen,
    /// `budget`, as text because the file may have a `${NAME}` there. A new one must be a number.
    pub budget: Option<String>,
}

/// Which of an agent's skills a setting applies to.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Chosen {
    /// Every one.
    All,
    /// These, in order.
    #[serde(untagged)]
    Named(Vec<String>),
}

impl Chosen {
    fn read(node: &Node<'_>) -> Result<Self> {
        Ok(crate::config::agent::chosen(node)?.map_or(Self::All, Self::Named))
    }
}

impl AgentSkills {
    pub(super) fn read(agent: Option<&Node<'_>>) -> Result<Self> {
        let mut read = Self {
            enabled: true,
            sources: Vec::new(),
            names: Some(Vec::new()),
            exclude: Vec::new(),
            pin: Vec::new(),
            eager: Chosen::Named(Vec::new()),
            always_listed: Vec::new(),
            search_only: Chosen::Named(Vec::new()),
            budget: None,
        };
        let Some(agent) = agent else { return Ok(read) };
        agent.entries()?;
        if let Some(skills) = agent.get("skills") {
            let (enabled, names) = crate::config::agent::attached(&skills)?;
            let list = |key| skills.read(key, Node::list).map(Option::unwrap_or_default);
            read = Self {
                enabled,
                names,
                sources: list("sourceName")?,
                exclude: list("exclude")?,
                pin: skills.read("pin", crate::config::agent::pins)?.unwrap_or_default(),
                always_listed: list("always_listed")?,
                eager: skills.read("eager", Chosen::read)?.unwrap_or(read.eager),
                search_only: skills.read("search_only", Chosen::read)?.unwrap_or(read.search_only),
                budget: skills.read("budget", Node::text)?,
            };
        }
        if agent.read("skills_eager", Node::flag)? == Some(true) {
            read.eager = Chosen::All;
        }
        Ok(read)
    }

    pub(super) fn check(&self, before: &Self) -> Result<()> {
        if self.budget != before.budget && self.budget.is_some() && self.tokens().is_none() {
            let message = "the budget must be a whole number of tokens, such as 4000";
            return Err(ErrorCode::ConfigurationInvalid.error(message));
        }
        Ok(())
    }

    /// `agent` is a mapping or null, and holds `before`.
    pub(super) fn write(&self, before: &Self, agent: &mut Value) {
        if self.eager != before.eager && agent.get("skills_eager").is_some() {
            agent["skills_eager"] = false.into();
        }
        let skills = &mut agent["skills"];
        if !skills.is_object() {
            let has_only_names = Self { names: self.names.clone(), ..before.clone() } == *self;
            if let Some(names) = self.names.as_ref().filter(|_| has_only_names && self.enabled) {
                *skills = json!(names);
                return;
            }
            *skills = match &before.names {
                Some(names) => json!({ "names": names }),
                None => json!({ "enabled": before.enabled }),
            };
        }

        let pins = match self.pin.iter().map(|pin| pin.split_once('@')).collect::<Option<Vec<_>>>()
        {
            Some(pairs) if skills.get("pin").is_some_and(Value::is_object) && !pairs.is_empty() => {
                Value::from_iter(pairs)
            }
            _ => json!(self.pin),
        };
        let mut put = |key: &str, is_changed: bool, value: Option<Value>| match value {
            _ if !is_changed => {}
            Some(value) => skills[key] = value,
            None => remove(skills, key),
        };
        let sources = match &self.sources[..] {
            [] => None,
            [only] => Some(json!(only)),
            several => Some(json!(several)),
        };
        put("sourceName", self.sources != before.sources, sources);
        put("enabled", self.enabled != before.enabled, Some(self.enabled.into()));
        put("names", self.names != before.names, self.names.clone().map(Value::from));
        put("exclude", self.exclude != before.exclude, Some(json!(self.exclude)));
        put("pin", self.pin != before.pin, Some(pins));
        put(
            "always_listed",
            self.always_listed != before.always_listed,
            Some(json!(self.always_listed)),
        );
        put("eager", self.eager != before.eager, Some(json!(self.eager)));
        put("search_only", self.search_only != before.search_only, Some(json!(self.search_only)));
        put("budget", self.budget != before.budget, self.tokens().map(Value::from));
        // With no key left, `skills` would be null, which means no skills and not every one.
        if skills.as_object().is_some_and(|keys| keys.is_empty()) {
            skills["enabled"] = true.into();
        }
    }

    fn tokens(&self) -> Option<u32> {
        self.budget.as_ref()?.trim().parse().ok()
    }
}

pub(super) fn remove(mapping: &mut Value, key: &str) {
    if let Some(entries) = mapping.as_object_mut() {
        entries.shift_remove(key);
    }
}
