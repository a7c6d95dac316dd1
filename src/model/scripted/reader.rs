//! A scripted user of skills. It goes by word overlap, and knows only the prompt, the notes and the results
//! that it is sent, in their default wording.

use std::collections::HashSet;

use rust_stemmers::{Algorithm, Stemmer};
use serde_json::json;

use super::{Seen, Turn};
use crate::delivery::user_text;

const LOAD: &str = "load_skill_reference";
const SEARCH: &str = "search_skills";
const READ: &str = "read_resource";

pub(super) fn decide(seen: &Seen) -> Turn {
    let mut said = seen.user.iter().rev().map(|text| user_text(text));
    let asked = said.find(|text| !text.is_empty()).unwrap_or_default();
    let told = [std::slice::from_ref(&seen.system), &seen.user].concat().join("\n");
    let task = HashSet::from_iter(words(asked));
    let answered = |tool| seen.this_turn().iter().rfind(|(call, _)| call.name == tool);
    let offers = |tool| seen.tools.iter().any(|offered| offered == tool);

    let Some((load, skill)) = answered(LOAD) else {
        let found = answered(SEARCH).map(|(_, found)| found.text.as_str());
        let listing = [entries(&told), entries(found.unwrap_or_default())].concat();
        let Some(line) = closest(&task, [instructions(&told), listing.clone()].concat()) else {
            return match found.is_none() && offers(SEARCH) {
                true => Turn::call(SEARCH, json!({"queries": [asked]})),
                false => answer("No skill shares a word with this task.".into()),
            };
        };
        return match line.split_once(": ").filter(|_| listing.contains(&line) && offers(LOAD)) {
            Some((name, _)) => match told.split_once(&format!("<skill_content name=\"{name}\"")) {
                Some((_, rest)) => {
                    let body = rest.lines().skip(1).take_while(|it| *it != "</skill_content>");
                    answer(format!("A skill in my prompt says: {}", quote(&task, body.collect())))
                }
                None => Turn::call(LOAD, json!({"name": name})),
            },
            None => answer(format!("A skill in my prompt says: {line}")),
        };
    };
    let name = load.arguments["name"].as_str().unwrap_or_default();
    if skill.is_error {
        return answer(format!("Loading {name} failed: {}", skill.text));
    }
    // A second load gets only a note, so the instructions are those of the first.
    let skill = seen
        .answered
        .iter()
        .find(|(call, _)| call.name == LOAD && call.arguments == load.arguments)
        .map_or(skill, |(_, first)| first);
    let mut said = format!("The skill {name} says: {}", quote(&task, instructions(&skill.text)));
    match (answered(READ), named_file(&skill.text)) {
        (None, Some(path)) if offers(READ) => {
            return Turn::call(READ, json!({"skill": name, "path": path}));
        }
        (Some((read, file)), _) => {
            let path = read.arguments["path"].as_str().unwrap_or_default();
            said +=
                &format!("\nIts file {path} says: {}", quote(&task, file.text.lines().collect()));
        }
        _ => {}
    }
    answer(said)
}

fn answer(text: String) -> Turn {
    Turn::text(format!("[scripted] {text}"))
}

/// The lines between each line that starts with `open` and the next `close`.
fn sections<'a>(text: &'a str, open: &str, close: &str) -> Vec<&'a str> {
    let inside = |section: &'a str| section.split(close).next().unwrap_or_default().lines().skip(1);
    text.split(open).skip(1).flat_map(inside).collect()
}

fn entries(text: &str) -> Vec<&str> {
    sections(text, "<available_skills>", "</available_skills>")
}

fn instructions(text: &str) -> Vec<&str> {
    sections(text, "<skill_content", "</skill_content>")
}

/// The first of a loaded skill's listed files that its instructions mention.
fn named_file(skill: &str) -> Option<&str> {
    let (body, files) = skill.rsplit_once(&format!("{READ}:\n"))?;
    let mut paths = files.lines().map(|line| line.trim_start_matches("- ").trim());
    paths.find(|path| !path.is_empty() && body.contains(path))
}

fn quote<'a>(task: &HashSet<String>, mut lines: Vec<&'a str>) -> &'a str {
    lines.retain(|line| !line.trim().is_empty() && !line.starts_with('#'));
    let first = lines.first().copied();
    closest(task, lines).or(first).unwrap_or_default()
}

/// The earliest of the lines that use the task's words most often, if any uses one.
fn closest<'a>(task: &HashSet<String>, lines: Vec<&'a str>) -> Option<&'a str> {
    let uses = |line| words(line).iter().filter(|&word| task.contains(word)).count();
    let scored = lines.into_iter().rev().map(|line| (uses(line), line));
    scored.filter(|&(shared, _)| shared > 0).max_by_key(|&(shared, _)| shared).map(|(_, line)| line)
}

/// Stems, without the shortest words, which are mostly grammar.
fn words(text: &str) -> Vec<String> {
    let stemmer = Stemmer::create(Algorithm::English);
    let words = text.split(|c: char| !c.is_alphanumeric());
    let words = words
        .filter(|word| word.len() > 3 || word.chars().all(char::is_uppercase) && word.len() > 1);
    words.map(|word| stemmer.stem(&word.to_lowercase()).into_owned()).collect()
}
