//! The skill tools. One type per tool gives both its parser and its schema.

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

use super::Prompt;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Tool {
    Load,
    Read,
    Search,
}

impl Tool {
    pub(crate) const ALL: [Self; 3] = [Self::Load, Self::Read, Self::Search];

    pub(crate) fn default_name(self) -> &'static str {
        match self {
            Self::Load => "load_skill_reference",
            Self::Read => "read_resource",
            Self::Search => "search_skills",
        }
    }

    pub(super) fn description(self) -> Prompt {
        match self {
            Self::Load => Prompt::LoadTool,
            Self::Read => Prompt::ReadTool,
            Self::Search => Prompt::SearchTool,
        }
    }

    pub(crate) fn schema(self) -> Value {
        match self {
            Self::Load => schema::<LoadArguments>(),
            Self::Read => schema::<ReadArguments>(),
            Self::Search => schema::<SearchArguments>(),
        }
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct LoadArguments {
    #[serde(alias = "skill", alias = "skill_name")]
    pub name: String,
    /// Claude Code's own tool takes these, and its models give them. They are the model's to recall.
    #[serde(default, rename = "args")]
    #[schemars(skip)]
    _arguments: serde::de::IgnoredAny,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct ReadArguments {
    #[serde(alias = "name", alias = "skill_name")]
    pub skill: String,
    pub path: String,
    #[serde(default, deserialize_with = "offset")]
    pub offset: usize,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct SearchArguments {
    #[serde(alias = "query", deserialize_with = "queries")]
    pub queries: Vec<String>,
}

/// Models give one query without the list around it.
fn queries<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    let queries = match Value::deserialize(deserializer)? {
        Value::String(query) => Some(vec![query]),
        other => Vec::deserialize(other).ok(),
    };
    let queries = queries.filter(|queries| (1..=16).contains(&queries.len()));
    queries.ok_or_else(|| serde::de::Error::custom("`queries` must be 1 to 16 strings"))
}

/// Models write an offset as `12`, `12.0` or `"12"`, and none as `null`.
fn offset<'de, D: Deserializer<'de>>(deserializer: D) -> Result<usize, D::Error> {
    let text = match Value::deserialize(deserializer)? {
        Value::Null => return Ok(0),
        Value::String(text) => text,
        other => other.to_string(),
    };
    let whole = text.strip_suffix(".0").unwrap_or(&text);
    whole.parse().map_err(|_| serde::de::Error::custom("`offset` must be a whole number"))
}

/// Only the keywords that every provider takes and that tell a model something.
fn schema<T: JsonSchema>() -> Value {
    let trim = |schema: &mut schemars::Schema| {
        for keyword in ["title", "format", "minimum", "default"] {
            schema.remove(keyword);
        }
    };
    let settings = SchemaSettings::default()
        .with(|settings| settings.meta_schema = None)
        .with_transform(schemars::transform::RecursiveTransform(trim));
    settings.into_generator().into_root_schema_for::<T>().to_value()
}
