//! The JSON that users' scripts read. Fields may be added, but these stay.

use serde_json::{Value, json};
use skillbelt::Digest;

use crate::support::{Tree, versioned};

fn tree() -> Tree {
    let tree = Tree::new();
    tree.file("skills/pdf/SKILL.md", versioned("pdf", "1.2.0", "Fill it in."));
    tree.file("skills/pdf/notes.md", "word ".repeat(20_000));
    tree.file("skills/tone/SKILL.md", "---\nname: Tone\ndescription: Brief.\n---\nBe brief.");
    tree
}

/// Checks that `actual` has all that `expected` has.
#[track_caller]
fn assert_has(actual: &Value, expected: &Value) {
    match expected {
        Value::Object(fields) => {
            for (key, value) in fields {
                assert_has(
                    actual.get(key).unwrap_or_else(|| panic!("no {key} in {actual}")),
                    value,
                );
            }
        }
        Value::Array(items) => {
            assert_eq!(actual.as_array().unwrap().len(), items.len(), "{actual}");
            items.iter().enumerate().for_each(|(at, item)| assert_has(&actual[at], item));
        }
        _ => assert_eq!(actual, expected),
    }
}

#[test]
fn list_gives_skills_staleness_and_warnings() {
    let list = tree().json(&["list"]);
    let pdf = json!({
        "name": "pdf", "description": "About pdf.", "version": "1.2.0", "digest": null, "source": "default",
    });
    let skills = json!([pdf, {"name": "tone", "version": null}]);
    let warnings = json!([{"code": "name_normalised"}]);
    assert_has(&list, &json!({"skills": skills, "stale": false, "warnings": warnings}));
    assert!(list["warnings"][0]["message"].as_str().unwrap().contains("SKILL.md:2: `Tone`"));
}

#[test]
fn show_gives_the_instructions_and_the_files() {
    let show = tree().json(&["show", "pdf@^1"]);
    let expected = json!({
        "name": "pdf", "description": "About pdf.", "version": "1.2.0", "instructions": "Fill it in.",
        "resources": [{"path": "notes.md", "size": 100_000, "media_type": "text/markdown"}],
    });
    assert_has(&show, &expected);
    assert_eq!(
        show["digest"].as_str().unwrap().parse::<Digest>().unwrap().to_string(),
        show["digest"]
    );
    assert_eq!(tree().json(&["show", "pdf"])["digest"], show["digest"]);
}

#[test]
fn plan_gives_the_prompt_the_tools_and_each_decision() {
    let plan = tree().json(&["plan", "--eager", "tone", "--budget", "900"]);
    let parameters = json!({"type": "object"});
    let tools = ["load_skill_reference", "read_resource"]
        .map(|name| json!({"name": name, "parameters": parameters}));
    assert_has(&plan, &json!({"budget": 900, "tools": tools}));
    assert!(plan["tools"][0]["description"].is_string());
    assert!((1..=900).contains(&plan["tokens"].as_u64().unwrap()));
    assert!(plan["prompt"].as_str().unwrap().contains("Be brief."));
    for (name, delivery) in [("pdf", "lazy"), ("tone", "eager")] {
        let skill = plan["skills"].as_array().unwrap().iter().find(|s| s["name"] == name).unwrap();
        assert_eq!(skill["delivery"], delivery);
        assert!(skill["tokens"].as_u64() > Some(0) && skill["reason"].is_string());
    }
    assert_has(&tree().json(&["plan"]), &json!({"budget": null}));
}

#[test]
fn call_gives_text_and_the_next_offset_and_succeeds_on_an_error_result() {
    let tree = tree();
    let page = tree.json(&["call", "read_resource", r#"{"skill": "pdf", "path": "notes.md"}"#]);
    assert!(page["text"].as_str().unwrap().starts_with("word word"));
    assert!(page["is_error"] == false && page["next_offset"].as_u64() > Some(0));
    for arguments in [r#"{"name": "pfd"}"#, "{not json"] {
        let result = tree.json(&["call", "load_skill_reference", arguments]);
        assert_has(&result, &json!({"is_error": true, "next_offset": null}));
    }
}

#[test]
fn a_failure_has_its_code_and_options_go_on_either_side_of_the_command() {
    let tree = tree();
    let error = tree.failure(&["show", "pdff"]);
    assert_eq!(error, "error[skill_not_found]: there is no skill `pdff`; did you mean `pdf`?\n");
    assert!(tree.failure(&["show", "pdf@2"]).starts_with("error[version_unavailable]: "));
    let list = tree.json(&["--source", "skills/pdf", "list", "--source", "skills/tone"]);
    assert_has(&list["skills"], &json!([{"source": "pdf"}, {"source": "tone"}]));
}

#[test]
fn a_skipped_skill_is_reported_wherever_the_model_would_have_had_it() {
    let tree = Tree::new();
    tree.skill("skills/whole", "Hi.").file("skills/broken/SKILL.md", b"\xff\x00");
    assert_eq!(tree.json(&["plan"])["warnings"][0]["code"], "skill_invalid");
    for command in [&["plan"][..], &["search", "hi"], &["lock"]] {
        let said = String::from_utf8(tree.run(command).stderr).unwrap();
        assert!(said.contains("broken"), "{command:?}: {said}");
    }
}

#[test]
fn naming_a_lock_file_means_using_it() {
    let tree = Tree::new();
    tree.skill("skills/a", "Hi.").json(&["lock", "--lock-file", "prod.lock"]);
    let listed = tree.skill("skills/b", "Hi.").json(&["list", "--lock-file", "prod.lock"]);
    assert_eq!(listed["skills"].as_array().unwrap().len(), 1);
}
