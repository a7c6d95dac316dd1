//! One agent's section of the config: `skills` and `skills_eager` are ours, the rest is the host's.

use std::path::Path;

use globset::Glob;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use super::node::{Document, Node, read_text};
use super::sources::Sources;
use crate::delivery::{Overflow, Policy};
use crate::error::Result;
use crate::provider::ModelFamily;
use crate::skill::SkillName;

const KEYS: &[&str] = &[
    "sourceName",
    "enabled",
    "names",
    "exclude",
    "pin",
    "eager",
    "search_only",
    "listing",
    "always_listed",
    "budget",
    "note_budget",
    "on_overflow",
    "margin",
    "model_families",
    "page_tokens",
    "export_dir",
    "local_folders",
    "tool_names",
    "prompts",
];

#[derive(Debug)]
pub(super) struct AgentConfig {
    pub name: String,
    pub sources: Vec<String>,
    pub policy: Policy,
}

impl AgentConfig {
    pub(super) fn read(name: &str, agent: &Node<'_>, sources: &Sources) -> Result<Self> {
        let without_skills = || {
            let policy = Policy::new().names(Vec::<String>::new());
            Ok(Self { name: name.to_owned(), sources: Vec::new(), policy })
        };
        agent.no_near_miss(&["skills", "skills_eager"])?;
        refuse_strays(agent)?;
        let Some(skills) = agent.get("skills") else { return without_skills() };

        let (enabled, names) = attached(&skills)?;
        if !enabled {
            return without_skills();
        }

        let mut policy =
            if skills.value.is_object() { read_policy(&skills)? } else { Policy::new() };
        if agent.read("skills_eager", Node::flag)? == Some(true) {
            policy = policy.eager_all();
        }
        if let Some(model) = agent.get("model").and_then(|model| model.value.as_str()) {
            policy = policy.model(model);
        }
        let sources = sources.of_agent(&skills, names.as_deref())?;
        if let Some(names) = names {
            policy = policy.names(names);
        }
        Ok(Self { name: name.to_owned(), sources, policy: policy.placed(skills.places()) })
    }
}

/// Whether the agent's skills are enabled, and their names unless it has every skill.
pub(super) fn attached(skills: &Node<'_>) -> Result<(bool, Option<Vec<String>>)> {
    Ok(match (skills.value.is_object(), skills.as_flag()) {
        (true, _) => {
            skills.only(KEYS)?;
            // `names:` with nothing after it is an empty list, never every skill.
            let empty = skills.value.get("names").map(|_| Vec::new());
            let enabled = skills.read("enabled", Node::flag)?.unwrap_or(true);
            (enabled, skills.read("names", Node::list)?.or(empty))
        }
        (false, Some(enabled)) => (enabled, None),
        (false, None) => (true, Some(skills.list()?)),
    })
}

/// A key beside `skills` is the host's, unless it reads as one of ours on the wrong level.
fn refuse_strays(agent: &Node<'_>) -> Result<()> {
    if agent.value.get("skills").is_none() {
        return Ok(());
    }
    let skills = agent.get("skills");
    let names = skills.as_ref().map(attached).transpose()?.and_then(|(_, names)| names);
    let id = |name: &str| name.split('@').next().unwrap_or_default().to_owned();
    let matches = |glob: &str, name: &str| {
        Glob::new(&id(glob)).is_ok_and(|glob| glob.compile_matcher().is_match(id(name)))
    };
    let is_ours = |name: &String| {
        matches!(name.as_str(), "all" | "auto")
            || names.iter().flatten().any(|own| matches(own, name) || matches(name, own))
    };
    for key in ["names", "eager", "search_only", "exclude", "pin"] {
        if let Some(stray) = agent.get(key)
            && skills.as_ref().is_none_or(|skills| skills.get(key).is_none())
            && (names.is_none()
                && (stray.value.is_array()
                    || key == "exclude" && stray.value.as_str().is_some_and(SkillName::is_valid))
                || stray.list().is_ok_and(|list| list.iter().any(is_ours)))
        {
            return Err(
                stray.error("this goes under `skills`, as in `skills: { names: [a], eager: [a] }`")
            );
        }
    }
    Ok(())
}

fn read_policy(skills: &Node<'_>) -> Result<Policy> {
    let mut policy = Policy::new();
    for (key, node) in skills.entries()? {
        policy = match key {
            _ if node.value.is_null() => policy,
            "eager" => match chosen(&node)? {
                Some(names) => policy.eager(names),
                None => policy.eager_all(),
            },
            "search_only" => match chosen(&node)? {
                Some(names) => policy.search_only(names),
                None => policy.search_only_all(),
            },
            "exclude" => policy.exclude(node.list()?),
            "pin" => policy.pin(pins(&node)?),
            "always_listed" => policy.always_listed(node.list()?),
            "listing" => policy.list_names(match node.text()?.to_lowercase().as_str() {
                "auto" => false,
                "names" => true,
                _ => return Err(node.error("expected `auto` or `names`")),
            }),
            "note_budget" => policy.note_budget(node.number()?),
            "budget" => policy.budget(node.number()?),
            "margin" => policy.margin(node.number()?),
            "model_families" => {
                let rows = Vec::<ModelFamily>::deserialize(node.value);
                let rows = rows.map_err(|error| node.error(error))?;
                rows.into_iter().fold(policy, Policy::model_family)
            }
            "page_tokens" => policy.page_tokens(node.number()?),
            "export_dir" => policy.export_dir(node.path()?),
            "local_folders" => policy.local_folders(node.flag()?),
            "on_overflow" => policy.on_overflow(match node.text()?.to_lowercase().as_str() {
                "lazy" => Overflow::Lazy,
                "error" => Overflow::Error,
                _ => return Err(node.error("expected `lazy` or `error`")),
            }),
            "tool_names" => {
                node.entries()?.into_iter().try_fold(policy, |policy, (tool, name)| {
                    name.text().map(|name| policy.tool_name(tool, name))
                })?
            }
            "prompts" => read_prompts(&node, policy)?,
            _ => policy,
        };
    }
    Ok(policy)
}

/// `[name@range]`, or `{ name: range }`.
pub(super) fn pins(node: &Node<'_>) -> Result<Vec<String>> {
    if !node.value.is_object() {
        return node.list();
    }
    let pin = |(name, range): (&str, Node<'_>)| Ok(format!("{name}@{}", range.text()?));
    node.entries()?.into_iter().map(pin).collect()
}

/// Reads what the config file has under an agent's `skills`, but for `sourceName`. A relative path
/// starts from the working directory.
impl<'de> Deserialize<'de> for Policy {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let json = Value::deserialize(deserializer)?.to_string();
        let read = || {
            let document = Document::parse(Path::new("policy"), json)?;
            let skills = document.root();
            if let Some(source) = skills.get("sourceName") {
                return Err(source.error("a policy has no sources; open its session on them"));
            }
            let (enabled, names) = attached(&skills)?;
            let policy =
                if skills.value.is_object() { read_policy(&skills)? } else { Policy::new() };
            Ok(match (enabled, names) {
                (false, _) => Policy::new().names(Vec::<String>::new()),
                (true, Some(names)) => policy.names(names),
                (true, None) => policy,
            })
        };
        read().map_err(serde::de::Error::custom)
    }
}

/// Some skills by name or, for `all` and `true`, `None`.
pub(super) fn chosen(node: &Node<'_>) -> Result<Option<Vec<String>>> {
    let is_all = |text: &str| text.trim().eq_ignore_ascii_case("all");
    match node.as_flag() {
        Some(all) => Ok((!all).then(Vec::new)),
        None if node.value.as_str().is_some_and(is_all) => Ok(None),
        None => node.list().map(Some),
    }
}

/// Each `NAME.md` in the folder replaces the built-in text of that name.
fn read_prompts(node: &Node<'_>, mut policy: Policy) -> Result<Policy> {
    let folder = node.path()?;
    let failed = |error| node.error(format_args!("{}: {error}", folder.display()));
    for entry in std::fs::read_dir(&folder).map_err(failed)? {
        let file = entry.map_err(failed)?.path();
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        let is_prompt =
            |name: &&str| !name.starts_with('.') && !name.eq_ignore_ascii_case("README");
        if let Some(name) = name.strip_suffix(".md").filter(is_prompt) {
            let text = read_text(&file).map_err(|error| node.locate(error.at(file.display())))?;
            policy = policy.prompt(name, text);
        }
    }
    Ok(policy)
}
