//! What its author says, in one host's way or another's, of whether a skill is for a model to use.

use serde_json::Value;

use super::frontmatter::{Frontmatter, fold};
use super::{Files, ResourcePath};
use crate::error::Diagnostic;
use crate::yaml;

pub(super) const HIDDEN: &str = "disable-model-invocation";
/// Where Codex keeps a skill's settings.
pub(crate) const HOST_SETTINGS: &str = "agents/openai.yaml";
const IMPLICIT: &str = "allow-implicit-invocation";

/// Anything but a plain "no" is a yes: the author asked for something.
pub(super) fn is_yes(value: &Value) -> bool {
    match value {
        Value::Null => false,
        Value::String(text) => !is_no(text),
        other => !is_no(&other.to_string()),
    }
}

fn is_no(text: &str) -> bool {
    ["", "false", "no", "off", "0"].contains(&text.trim().to_lowercase().as_str())
}

/// The values of `key` at the top of the frontmatter and under `metadata`.
pub(super) fn stated<'a>(
    front: &'a Frontmatter<'_>,
    key: &'a str,
) -> impl Iterator<Item = &'a Value> {
    front.get(key).into_iter().chain(in_metadata(front, key)).filter(|value| !value.is_null())
}

fn in_metadata<'a>(front: &'a Frontmatter<'_>, key: &str) -> Option<&'a Value> {
    let metadata = front.get("metadata")?.as_object()?;
    Some(metadata.iter().find(|(typed, _)| fold(typed) == key)?.1)
}

pub(super) fn is_hidden(front: &Frontmatter<'_>) -> bool {
    stated(front, HIDDEN).chain(in_metadata(front, "internal")).any(is_yes)
}

/// Whether a [`HOST_SETTINGS`] file keeps the skill from the model. One that isn't YAML is read
/// line by line, so that a fault elsewhere in it can't bring the skill out.
pub(crate) fn settings_hide(settings: &[u8]) -> bool {
    let text = encoding_rs::UTF_8.decode(settings).0;
    if let Ok(Value::Object(settings)) = yaml::parse(&text, 0) {
        let sections = settings.values().filter_map(Value::as_object).chain([&settings]);
        let mut pairs = sections.flatten();
        return pairs
            .any(|(key, value)| fold(key) == IMPLICIT && !value.is_null() && !is_yes(value));
    }
    let lines = text.split(['\n', '\r']).filter_map(|line| line.split('#').next());
    let mut pairs =
        lines.flat_map(|line| line.split(['{', '}', ','])).filter_map(|p| p.split_once(':'));
    pairs.any(|(key, value)| {
        let [key, value] = [key, value].map(|text| text.trim().trim_matches(['"', '\'']));
        fold(key) == IMPLICIT && !value.is_empty() && is_no(value)
    })
}

/// The same for the one among a skill's `files`, if it has one.
pub(crate) fn files_hide(files: &Files) -> bool {
    let settings = ResourcePath::parse(HOST_SETTINGS).ok().and_then(|path| files.get(&path));
    settings.is_some_and(|file| settings_hide(&file.bytes))
}

/// A warning if the frontmatter says that the skill is out of use, which hides it in no host.
pub(super) fn retirement(front: &Frontmatter<'_>) -> Option<Diagnostic> {
    let says = |key: &&str| {
        stated(front, key).any(|value| match *key {
            "enabled" => !is_yes(value),
            "status" => value.as_str().is_some_and(is_retired_word),
            _ => is_yes(value),
        })
    };
    let key = ["enabled", "disabled", "deprecated", "archived", "status"].into_iter().find(says)?;
    Some(retired(&format!("its `{key}`")).at_line(front.line(key)))
}

/// The same for a skill whose folder, at `location`, is put away or renamed as people do.
pub(crate) fn retirement_by_place(location: &str) -> Option<Diagnostic> {
    let mut folders = location.rsplit('/');
    // A skill may well be called `archive`.
    let marked = folders.next().filter(|own| {
        own.rsplit_once(['.', '_']).is_some_and(|(_, mark)| is_retired_word(mark))
            || own.ends_with("-disabled")
    });
    let is_store =
        |folder: &&str| folder.split(['.', '_', '-']).next_back().is_some_and(is_retired_word);
    Some(retired(&format!("the folder `{}`", marked.or_else(|| folders.find(is_store))?)))
}

fn is_retired_word(word: &str) -> bool {
    const WORDS: &[&str] = &[
        "archive",
        "archived",
        "bak",
        "deprecated",
        "disabled",
        "obsolete",
        "old",
        "retired",
        "trash",
    ];
    WORDS.contains(&word.to_lowercase().as_str())
}

fn retired(by: &str) -> Diagnostic {
    let advice = format!("to keep it from the model, add `{HIDDEN}: true`");
    Diagnostic::warning("skill_retired", format!("{by} says that it is out of use; {advice}"))
}

/// Whether a SKILL.md in the folder `path` of another skill is that skill's test data or template.
pub(crate) fn is_fixture(path: &str) -> bool {
    const HOLDERS: &[&str] =
        &["test", "testdata", "fixture", "eval", "example", "template", "asset"];
    let holds_fixtures = |folder: &str| {
        let word = folder.replace(['_', '-'], "").to_lowercase();
        HOLDERS.contains(&word.trim_end_matches('s')) || word.ends_with("fixtures")
    };
    let (holders, own) = path.rsplit_once('/').unwrap_or(("", path));
    // A part of a skill may well be called `test`.
    holders.split('/').any(holds_fixtures) || (own.ends_with('s') && holds_fixtures(own))
}

/// The same for the SKILL.md in `folder`, in a tree where `is_skill` knows the skills' folders.
pub(crate) fn is_fixture_among(folder: &str, is_skill: impl Fn(&str) -> bool) -> bool {
    let splits = folder.rmatch_indices('/').map(|(at, _)| (&folder[..at], &folder[at + 1..]));
    let mut around = splits.chain([("", folder)]).filter(|(outer, _)| is_skill(outer));
    around.any(|(_, inside)| is_fixture(inside))
}

pub(crate) fn fixture_finding() -> Diagnostic {
    Diagnostic::warning(
        "skill_fixture",
        "not offered: it is test data or a template of the skill around it",
    )
}
