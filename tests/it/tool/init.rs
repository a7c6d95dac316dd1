use std::fs;

use serde_json::json;

use super::printed;
use crate::support::Tree;

#[test]
fn a_new_project_is_valid_and_its_agent_can_use_the_skill() {
    let tree = Tree::new();
    assert!(printed(tree.run(&["init"])).contains("skillbelt list"));
    assert_eq!(tree.json(&["validate", "--strict"])["skills"], 1);
    let plan = tree.json(&["plan", "--agent", "assistant"]);
    assert_eq!((&plan["budget"], &plan["skills"][0]["delivery"]), (&json!(4000), &json!("lazy")));
    let read = r#"{"skill": "commit-messages", "path": "references/examples.md"}"#;
    assert_eq!(tree.json(&["call", "read_resource", read])["is_error"], false);
}

#[test]
fn nothing_that_exists_is_touched() {
    let tree = Tree::new();
    tree.file("skillbelt.yaml", "# mine\n").skill("skills/mine", "Mine.");
    let report = tree.json(&["init"]);
    assert_eq!(report, json!({ "created": [], "kept": ["skillbelt.yaml", "skills"] }));
    assert_eq!(fs::read_to_string(tree.path("skillbelt.yaml")).unwrap(), "# mine\n");
    assert!(!tree.path("skills/commit-messages").exists());
}

#[test]
fn a_project_is_made_in_a_new_folder() {
    let tree = Tree::new();
    assert_eq!(tree.json(&["init", "new/agent"])["created"].as_array().unwrap().len(), 3);
    let list = tree.command(&["list"]).current_dir(tree.path("new/agent")).output().unwrap();
    assert!(printed(list).contains("commit-messages"));
}

#[test]
fn a_file_in_the_way_is_named() {
    let tree = Tree::new();
    let error = tree.file("taken", "").failure(&["init", "taken"]);
    assert!(error.starts_with("error[") && error.contains("taken"), "{error}");
}
