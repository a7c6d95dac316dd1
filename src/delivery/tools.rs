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
}

impl Tool {
    pub(crate) const ALL: [Self; 2] = [Self::Load, Self::Read];

    pub(crate) fn default_name(self) -> &'static str {
        match self {
            Self::Load => "load_skill_reference",
            Self::Read => "read_resource",
        }
    }

    pub(super) fn description(self) -> Prompt {
        match self {
            Self::Load => Prompt::LoadTool,
            Self::Read => Prompt::ReadTool,
        }
    }

    pub(crate) fn schema(self) -> Value {
        match self {
            Self::Load => schema::<LoadArguments>(),
            Self::Read => schema::<ReadArguments>(),
        }
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct LoadArguments {
    pub name: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct ReadArguments {
    pub skill: String,
    pub path: String,
    #[serde(default, deserialize_with = "offset")]
    pub offset: usize,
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
