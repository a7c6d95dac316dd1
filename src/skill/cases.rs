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
/// Keys that say whether a case fires, and the value that means that it does.
const VERDICTS: [(&str, bool); 3] =
    [("should_trigger", true), ("expect_activation", true), ("should_not_trigger", false)];
const EXPECTED: &str = "expected_skill";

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
    let is_named = |name| matches!(stem(name), Some("eval" | "evals" | "triggering"));
    match path.split_once('/') {
        None => is_named(path),
        Some(("evals" | "eval", name)) => is_data(name) && !name.contains('/'),
        Some(("tests", name)) => is_named(name),
        Some(_) => false,
    }
}

/// Whether the file or folder `name`, at the top of a skill, may have cases.
pub(crate) fn may_have_cases(name: &str) -> bool {
    matches!(name, "evals" | "eval" | "tests") || is_case_file(name)
}

pub(crate) fn is_data(name: &str) -> bool {
    stem(name).is_some()
}

fn stem(name: &str) -> Option<&str> {
    [".json", ".yaml", ".yml"].iter().find_map(|ending| name.strip_suffix(ending))
}

/// Why the file at `path` gives search and `eval` no cases, if it is meant to.
pub(super) fn finding(path: &str, bytes: &[u8]) -> Option<Diagnostic> {
    if !is_case_file(path) {
        return None;
    }
    let fault = CaseFile::parse(bytes).err().filter(|fault| fault.code != NO_CASES)?;
    let warning = Diagnostic::warning("cases_invalid", fault.message).in_file(path);
    Some(Diagnostic { line: fault.line, ..warning })
}

impl CaseFile {
    /// Every case of a file, or why one of them can't be read.
    pub(crate) fn parse(bytes: &[u8]) -> Result<Self, Diagnostic> {
        if bytes.len() as u64 > MAX_BYTES {
            return Err(too_large("the file", MAX_BYTES).into());
        }
        let text = decode(bytes).ok_or_else(|| invalid("the file is not UTF-8 text"))?;
        if text.trim_start().starts_with("//") {
            return Err(invalid("JSON has no comments; remove this one").at_line(1));
        }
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
        one if is_case(one) => lists.push((std::slice::from_ref(file), true)),
        Value::Object(keys) => {
            for (key, value) in keys {
                match (LISTS.iter().find(|(known, _)| spells(key, known)), value) {
                    (_, Value::Null) => {}
                    (Some((_, fires)), Value::Array(items)) => lists.push((items, *fires)),
                    (Some(_), _) => return Err(invalid(format_args!("`{key}` should be a list"))),
                    (None, _) if is_near_a_verdict(key) || looks_like_cases(key, value) => {
                        let why = "is neither `should_trigger`, `should_not_trigger` nor `cases`";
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

fn looks_like_cases(key: &str, value: &Value) -> bool {
    value.get(0).is_some_and(|first| is_case(first) || letters(key).starts_with("should"))
}

fn is_case(item: &Value) -> bool {
    item.as_object().is_some_and(|fields| prompt(fields).is_some() || fields.contains_key("turns"))
}

fn case(item: &Value, mut fires: bool) -> Result<Case, String> {
    let mut earlier = turns(item)?;
    let prompt = earlier.pop().filter(|prompt| !prompt.trim().is_empty());
    let prompt = prompt.ok_or("its prompt is empty")?;
    let (mut skill, mut stated) = (item["skill"].as_str().map(str::to_owned), None);
    for (key, value) in item.as_object().into_iter().flatten() {
        if spells(key, EXPECTED) {
            if !value.is_string() && !value.is_null() {
                return Err(format!("`{key}` should be one name, or null"));
            }
            skill = value.as_str().map(str::trim).filter(|it| !it.is_empty()).map(str::to_owned);
            fires &= skill.is_some();
        } else if let Some((_, firing)) = VERDICTS.iter().find(|(known, _)| spells(key, known)) {
            match value {
                Value::Null => {}
                Value::Bool(verdict) => stated = Some(verdict == firing),
                _ => return Err(format!("`{key}` must be `true` or `false`")),
            }
        } else if is_near_a_verdict(key) {
            return Err(format!("`{key}` is neither `should_trigger` nor `{EXPECTED}`"));
        }
    }
    Ok(Case { earlier, prompt, skill, fires: stated.unwrap_or(fires) })
}

/// Whether `typed` is `key` with hyphens, in camel case or as it is.
fn spells(typed: &str, key: &str) -> bool {
    letters(typed) == letters(key)
}

/// Ignoring such a key could drop its cases, or turn their verdict round.
fn is_near_a_verdict(key: &str) -> bool {
    let key = letters(key);
    key.contains("trig") && (key.starts_with("sh") || key.starts_with("no"))
        || key.starts_with(&letters(EXPECTED))
}

fn letters(key: &str) -> String {
    key.replace(['-', '_', ' '], "").to_ascii_lowercase()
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
