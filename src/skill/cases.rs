//! Case files: the prompts that authors keep beside a skill to test that it triggers.
//!
//! There is no standard, so this reads the forms that are in use, as JSON or YAML: a list of
//! cases, one case alone, or lists under a key that says what they are.

use serde_json::{Map, Value};

use super::files::decode;
use super::{SkillName, too_large};
use crate::error::{Diagnostic, ErrorCode};
use crate::yaml;

pub(crate) const MAX_BYTES: u64 = 4 << 20;

/// The code for a file that is well formed, but in no form of ours.
pub(crate) const NO_CASES: &str = "no_cases";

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

pub(crate) struct CaseFile {
    /// The skill that it says it is for.
    pub skill: Option<String>,
    pub cases: Vec<Case>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Case {
    /// The user's messages before `prompt`.
    pub earlier: Vec<String>,
    pub prompt: String,
    /// The skill that it is about, if it names one. Otherwise that is the file's own.
    pub skill: Option<String>,
    /// Whether that skill should be used.
    pub fires: bool,
}

impl Case {
    /// Whether it should trigger `owner`, the skill whose file it is in.
    pub(crate) fn fires_for(&self, owner: &SkillName) -> bool {
        let is_owner = |name| SkillName::normalise(name).as_ref() == Some(owner);
        self.fires && self.skill.as_deref().is_none_or(is_owner)
    }
}

/// `path` is from the skill's folder. Deeper files are the cases' fixtures.
pub(crate) fn is_case_file(path: &str) -> bool {
    let (place, name) = path.split_once('/').unwrap_or((path, path));
    PLACES.contains(&place) && is_data(name) && !name.contains('/')
}

pub(crate) fn is_data(name: &str) -> bool {
    [".json", ".yaml", ".yml"].iter().any(|ending| name.ends_with(ending))
}

impl CaseFile {
    /// Every case of a file, or why one of them can't be read.
    pub(crate) fn parse(bytes: &[u8]) -> Result<Self, Diagnostic> {
        if bytes.len() as u64 > MAX_BYTES {
            return Err(too_large("the file", MAX_BYTES).into());
        }
        let text = decode(bytes).ok_or_else(|| invalid("the file is not UTF-8 text"))?;
        // YAML reads most JSON, but neither its escaped emoji nor a key that is given twice.
        let value = serde_json::from_str(&text).or_else(|_| yaml::parse(&text, 1 << 20));
        let value: Value = value.map_err(|fault| invalid(fault.message).at_line(fault.line))?;

        let lists = lists(&value)?.into_iter();
        let items = lists.flat_map(|(items, fires)| items.iter().map(move |item| (item, fires)));
        let read = |((item, fires), number): (_, usize)| {
            case(item, fires).map_err(|why| invalid(format_args!("case {number}: {why}")))
        };
        let skill = ["skill", "skill_name"].iter().find_map(|key| value[key].as_str());
        let cases = items.zip(1..).map(read).collect::<Result<_, _>>()?;
        Ok(Self { skill: skill.map(str::to_owned), cases })
    }
}

/// A file's lists of cases, each with whether those fire unless they say otherwise.
fn lists(file: &Value) -> Result<Vec<(&[Value], bool)>, Diagnostic> {
    let mut lists = Vec::new();
    match file {
        Value::Array(items) => lists.push((&items[..], true)),
        Value::Object(one) if prompt(one).is_some() || one.contains_key("turns") => {
            lists.push((std::slice::from_ref(file), true));
        }
        Value::Object(keys) => {
            for (key, value) in keys {
                let known = LISTS.iter().find(|(known, _)| *known == key.replace('-', "_"));
                match (known, value) {
                    (Some((_, fires)), Value::Array(items)) => lists.push((items, *fires)),
                    (Some(_), Value::Null) => {}
                    (Some(_), _) => return Err(invalid(format_args!("`{key}` should be a list"))),
                    (None, Value::Array(_)) if key.to_lowercase().starts_with("should") => {
                        let why = "is neither `should_trigger` nor `should_not_trigger`";
                        return Err(invalid(format_args!("`{key}` {why}")));
                    }
                    (None, _) => {}
                }
            }
        }
        _ => {}
    }
    if lists.is_empty() {
        let why = "it is no list of cases, and has none under `should_trigger`, `evals` or `cases`";
        return Err(Diagnostic { code: NO_CASES.into(), ..invalid(why) });
    }
    Ok(lists)
}

fn case(item: &Value, fires: bool) -> Result<Case, &'static str> {
    let mut earlier = turns(item)?;
    let prompt = earlier.pop().filter(|prompt| !prompt.trim().is_empty());
    let prompt = prompt.ok_or("its prompt is empty")?;
    let (skill, fires) = match item.get("expected_skill") {
        None => (item["skill"].as_str().map(str::to_owned), fires),
        Some(Value::Null) => (None, false),
        Some(Value::String(name)) if name.trim().is_empty() => (None, false),
        Some(Value::String(name)) => (Some(name.trim().to_owned()), fires),
        Some(_) => return Err("`expected_skill` should be one name, or null"),
    };
    let fires = match VERDICTS.iter().find_map(|key| item.get(*key)) {
        None | Some(Value::Null) => fires,
        Some(Value::Bool(verdict)) => *verdict,
        Some(_) => return Err("whether it should trigger must be `true` or `false`"),
    };
    Ok(Case { earlier, prompt, skill, fires })
}

fn turns(item: &Value) -> Result<Vec<String>, &'static str> {
    let text = item.as_str().or_else(|| prompt(item.as_object()?));
    match (text, item["turns"].as_array()) {
        (Some(text), _) => Ok(vec![text.to_owned()]),
        (None, Some(turns)) => {
            let texts = turns.iter().map(|turn| turn.as_str().map(str::to_owned));
            texts.collect::<Option<_>>().ok_or("each of its `turns` should be text, in quotes")
        }
        (None, None) => Err(
            "it has no `prompt`, `question`, `query` or `turns`; a bare prompt with `: ` needs quotes",
        ),
    }
}

fn prompt(fields: &Map<String, Value>) -> Option<&str> {
    PROMPTS.iter().find_map(|key| fields.get(*key)?.as_str())
}

fn invalid(why: impl std::fmt::Display) -> Diagnostic {
    ErrorCode::SkillInvalid.error(why).into()
}
