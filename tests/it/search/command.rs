//! `search`, `plan --task` and `call search_skills` on the command line.

use std::fs::File;

use serde_json::{Value, json};

use crate::support::Tree;

fn project() -> Tree {
    let tree = Tree::new();
    for n in 0..100 {
        tree.skill(&format!("skills/filler-{n}"), "Lorem.");
    }
    tree.skill("skills/video", "Use ffmpeg.").skill("skills/wine", "Fish takes white.");
    let config = "agents:\n  cook:\n    skills: { names: [wine, filler-1], search_only: wine }\n  \
        any:\n    skills: { eager: auto, budget: 600 }\n";
    tree.file("skillbelt.yaml", config);
    tree
}

#[test]
fn search_prints_a_line_for_each_argument_and_each_line_of_input() {
    let tree = project();
    let input = File::open(tree.file("in", "\u{feff}fish\r\n\r\nlorem").path("in")).unwrap();
    let mut command = tree.command(&["search", "use ffmpeg", "-", "--limit", "2", "--json"]);
    let output = String::from_utf8(command.stdin(input).output().unwrap().stdout).unwrap();
    let lines: Vec<Value> =
        output.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let names =
        |line: &Value| line["hits"].as_array().unwrap().iter().map(|h| h["name"].clone()).collect();
    let names: Vec<Value> = lines.iter().map(names).collect();
    assert_eq!(json!(names), json!([["video"], ["wine"], [], ["filler-0", "filler-1"]]));
    assert_eq!(lines[0]["hits"][0]["score"], 1.0);
    let confidence = |line: usize| lines[line]["hits"][0]["confidence"].as_f64().unwrap();
    assert!(confidence(0) > 10.0 * confidence(3), "one match, and a hundred alike");
}

#[test]
fn an_agent_searches_only_its_own_skills() {
    let tree = project();
    assert_eq!(tree.json(&["search", "video", "--agent", "cook"])["hits"], json!([]));
    let answer =
        tree.json(&["call", "search_skills", r#"{"queries": ["wine"]}"#, "--agent", "cook"]);
    assert!(answer["text"].as_str().unwrap().contains("wine: About wine."));
    assert_eq!(tree.json(&["plan", "--agent", "cook"])["skills"][0]["delivery"], "search-only");
}

#[test]
fn plan_shows_what_a_task_gets_and_why() {
    let tree = project();
    for options in [&["--agent", "any"][..], &["--eager", "auto", "--budget", "600"]] {
        let arguments = [&["plan", "--task", "Hi", "--task", "Pick a wine"], options].concat();
        let plan = tree.json(&arguments);
        assert_eq!(plan["turns"][0], json!({"text": "", "tokens": 0}));
        assert!(plan["turns"][1]["text"].as_str().unwrap().contains("Fish takes white."));
        assert!(!plan["prompt"].as_str().unwrap().contains("Fish takes white."));
        assert!(plan["tokens"].as_u64().unwrap() <= 600);

        let table = String::from_utf8(tree.run(&arguments).stdout).unwrap();
        assert!(table.contains("auto: a confident match for a message"), "{table}");
        assert!(table.contains("--all shows them") && !table.contains("video"), "{table}");
    }
}

#[test]
fn run_takes_a_conversation() {
    let ran = project().json(&["run", "--agent", "any", "Hi", "Pick a wine"]);
    assert!(ran["texts"][1].as_str().unwrap().contains("Fish takes white."), "{ran}");
    assert_eq!(ran["text"], ran["texts"][1]);
}
