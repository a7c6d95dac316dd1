//! An agent's settings as the file has them, whichever form it uses. Writing touches only the keys
//! whose meaning changes.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::config::node::Node;
use crate::error::{ErrorCode, Result};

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
    /// `eager`, or the agent's `skills_eager`.
    pub eager: Chosen,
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
            eager: Chosen::Named(Vec::new()),
            search_only: Chosen::Named(Vec::new()),
            budget: None,
        };
        let Some(agent) = agent else { return Ok(read) };
        agent.entries()?;
        if let Some(skills) = agent.get("skills") {
            let (enabled, names) = crate::config::agent::attached(&skills)?;
            read = Self {
                enabled,
                names,
                sources: skills.read("sourceName", Node::list)?.unwrap_or_default(),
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
