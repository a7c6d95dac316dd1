//! Case files: the prompts that authors keep beside a skill to test that it triggers.
//!
//! There is no standard, so this reads the forms that are in use, as JSON or YAML: a list of
//! cases, one case alone, or lists under a key that says what they are.

use serde_json::{Map, Value};

use super::{SkillName, too_large};
use crate::error::{Diagnostic, ErrorCode};
use crate::yaml;

pub(crate) const MAX_BYTES: u64 = 4 << 20;

/// The folders and files at the top of a skill that hold its cases.
pub(crate) const PLACES: [&str; 6] =
    ["evals", "eval", "evals.json", "eval.yaml", "eval.yml", "triggering.json"];

/// Keys that hold a list of cases, and whether those fire unless they say otherwise.
const LISTS: [(&str, bool); 6] = [
    ("evals", true),
    ("cases", true),
    ("scenarios", true),
    ("expects", true),
    ("should_trigger", true),
    ("should_not_trigger", false),
];
const PROMPTS: [&str; 3] = ["prompt", "question", "query"];
const VERDICTS: [&str; 2] = ["should_trigger", "expect_activation"];

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Case {
    pub prompt: String,
    /// The skill that it is about, if it names one. Otherwise that is the file's own.
    pub skill: Option<SkillName>,
    /// Whether that skill should be used.
    pub fires: bool,
}

impl Case {
    /// Whether it should trigger `owner`, the skill whose file it is in.
    pub(crate) fn fires_for(&self, owner: &SkillName) -> bool {
        self.fires && self.skill.as_ref().is_none_or(|skill| skill == owner)
    }
}

/// `path` is from the skill's folder. Deeper files are the cases' fixtures.
pub(crate) fn is_case_file(path: &str) -> bool {
    let (place, name) = path.split_once('/').unwrap_or((path, path));
    let is_data = [".json", ".yaml", ".yml"].iter().any(|ending| name.ends_with(ending));
    PLACES.contains(&place) && is_data && !name.contains('/')
}

/// Every case of a file, or why one of them can't be read.
pub(crate) fn parse(bytes: &[u8]) -> Result<Vec<Case>, Diagnostic> {
    if bytes.len() as u64 > MAX_BYTES {
        return Err(too_large("the file", MAX_BYTES).into());
    }
    let (text, _, malformed) = encoding_rs::UTF_8.decode(bytes);
    if malformed {
        return Err(invalid("the file is not UTF-8 text"));
    }
    // YAML reads most JSON, but neither its escaped emoji nor a key that is given twice.
    let value = serde_json::from_str(&text).or_else(|_| yaml::parse(&text, 1 << 20));
    let value: Value = value.map_err(|fault| invalid(fault.message).at_line(fault.line))?;

    let under = |(key, fires): (&str, bool)| Some((value[key].as_array()?.as_slice(), fires));
    let mut lists: Vec<_> = LISTS.into_iter().filter_map(under).collect();
    match &value {
        Value::Array(items) => lists.push((items, true)),
        Value::Object(one) if lists.is_empty() && prompt(one).is_some() => {
            lists.push((std::slice::from_ref(&value), true));
        }
        _ if lists.is_empty() => {
            return Err(invalid(
                "it is not a list of cases, and has none under `evals` or `cases`",
            ));
        }
        _ => {}
    }
    let items = lists.into_iter().flat_map(|(items, fires)| items.iter().map(move |i| (i, fires)));
    let read = |(at, (item, fires))| {
        case(item, fires).map_err(|why| invalid(format_args!("case {}: {why}", at + 1)))
    };
    items.enumerate().map(read).collect()
}

fn case(item: &Value, fires: bool) -> Result<Case, &'static str> {
    let no_prompt = "it has no `prompt`, `question` or `query`";
    let fields = match item {
        Value::String(prompt) => return Ok(Case { prompt: prompt.clone(), skill: None, fires }),
        Value::Object(fields) => fields,
        _ => return Err(no_prompt),
    };
    let prompt = prompt(fields).ok_or(no_prompt)?.to_owned();
    let (skill, fires) = match fields.get("expected_skill") {
        None => (None, fires),
        Some(Value::Null) => (None, false),
        Some(Value::String(name)) => {
            let skill = SkillName::normalise(name);
            (skill.clone(), fires && skill.is_some())
        }
        Some(_) => return Err("`expected_skill` should be one name, or null"),
    };
    let fires = match VERDICTS.iter().find_map(|key| fields.get(*key)) {
        None | Some(Value::Null) => fires,
        Some(Value::Bool(verdict)) => *verdict,
        Some(_) => return Err("whether it should trigger must be `true` or `false`"),
    };
    Ok(Case { prompt, skill, fires })
}

fn prompt(fields: &Map<String, Value>) -> Option<&str> {
    PROMPTS.iter().find_map(|key| fields.get(*key)?.as_str())
}

fn invalid(why: impl std::fmt::Display) -> Diagnostic {
    ErrorCode::SkillInvalid.error(why).into()
}
