//! `push`, `remove`, `history`, `rollback` and `collect`, and the default source that they write to.

use std::process::Stdio;

use serde_json::{Value, json};
use tokio::io::AsyncReadExt;

use crate::support::{Tree, versioned};

#[test]
fn a_skill_pushed_with_no_config_can_be_named_by_any_agent() {
    let tree = Tree::new();
    tree.skill("drafts/tone-rules", "Be kind.").skill("skills/local", "From the folder.");
    tree.file("skillbelt.yaml", "agents:\n  greeter:\n    skills: [tone-rules, local]\n");
    tree.json(&["list"]);
    assert!(!tree.path(".skillbelt").exists(), "reading creates nothing");

    assert_eq!(tree.json(&["push", "drafts"])["skills"][0]["outcome"], "added");
    let listed = tree.json(&["list", "--agent", "greeter"]);
    assert_eq!(listed["skills"].as_array().unwrap().len(), 2);
    assert!(listed["skills"].as_array().unwrap().iter().all(|skill| skill["source"] == "default"));
    assert_eq!(tree.json(&["show", "default/tone-rules"])["instructions"], "Be kind.");
    assert_eq!(tree.json(&["push", "drafts"])["skills"][0]["outcome"], "unchanged");
}

#[test]
fn a_library_that_was_never_written_to_says_so_if_someone_named_it() {
    let tree = Tree::new();
    tree.skill("drafts/tone", "Be kind.");
    assert_eq!(tree.json(&["list"])["warnings"], json!([]));
    let warnings = || tree.json(&["list", "--source", "library:lib"])["warnings"].take();
    assert_eq!(warnings()[0]["code"], "library_missing");
    let hosted = tree.command(&["list"]).env("SKILLBELT_LIBRARY_URL", "library:lib").output();
    assert!(String::from_utf8_lossy(&hosted.unwrap().stderr).contains("no library at library:lib"));

    tree.json(&["push", "drafts", "--to", "library:lib"]);
    tree.json(&["remove", "tone", "--source", "library:lib"]);
    assert_eq!(warnings(), json!([]));
}

#[test]
fn the_folder_wins_a_name_and_the_hosted_skill_stays_reachable() {
    let tree = Tree::new();
    tree.skill("drafts/tone", "Hosted.").skill("skills/tone", "Local.").json(&["push", "drafts"]);
    let listed = tree.json(&["list"]);
    assert_eq!(listed["warnings"][0]["code"], "skill_shadowed");
    assert_eq!(tree.json(&["show", "tone"])["instructions"], "Local.");
    let id = listed["shadowed"][0]["id"].as_str().unwrap();
    assert_eq!(tree.json(&["show", id])["instructions"], "Hosted.");
}

#[test]
fn a_skill_goes_through_versions_removal_rollback_and_collection() {
    let tree = Tree::new();
    let json = |arguments: &[&str]| tree.json(&[arguments, &["--source", "library:lib"]].concat());
    for (version, body) in [("1.0.0", "One."), ("2.0.0", "Two.")] {
        tree.file("SKILL.md", versioned("refunds", version, body));
        json(&["push", "SKILL.md"]);
    }
    assert_eq!(json(&["show", "refunds"])["instructions"], "Two.");
    assert_eq!(json(&["show", "refunds@^1"])["instructions"], "One.");
    let two = json(&["history", "refunds"])["revisions"][0]["digest"].clone();

    assert_eq!(json(&["remove", "refunds@2"])["removed"][0]["digest"], two);
    assert_eq!(json(&["show", "refunds"])["instructions"], "One.");
    json(&["remove", "refunds"]);
    assert_eq!(json(&["list"])["skills"], json!([]));
    assert_eq!(json(&["collect"]), json!({ "revisions": 0, "blobs": 0 }));

    json(&["rollback", "refunds", &two.as_str().unwrap()[7..19]]);
    assert_eq!(json(&["show", "refunds"])["digest"], two);
    let collected = json(&["collect", "--grace", "0s", "--keep", "0"]);
    assert_eq!(collected, json!({ "revisions": 1, "blobs": 0 }));
    assert_eq!(json(&["show", "refunds@^1"])["instructions"], "One.");
    assert_eq!(json(&["show", "refunds"])["instructions"], "Two.");
}

#[test]
fn an_invalid_upload_is_refused_with_its_file_and_line_and_changes_nothing() {
    let tree = Tree::new();
    tree.skill("drafts/good", "Fine.")
        .file("drafts/bad/SKILL.md", "---\nname: bad\ndescription:\n---\n");
    let failure = tree.failure(&["push", "drafts"]);
    assert!(failure.starts_with("error[skill_invalid]: drafts/bad/SKILL.md:3: "), "{failure}");
    assert!(!tree.path(".skillbelt").exists());

    let pushed = tree.json(&["push", "drafts", "--skip-invalid"]);
    assert_eq!(pushed["skills"].as_array().unwrap().len(), 1);
    assert_eq!(pushed["warnings"][0]["file"], "drafts/bad/SKILL.md");
}

#[test]
fn a_source_that_is_no_library_says_so() {
    let tree = Tree::new();
    let failure = tree.skill("drafts/a", "A.").failure(&["push", "drafts", "--to", "./drafts"]);
    assert!(
        failure.starts_with("error[policy_denied]") && failure.contains("(folder)"),
        "{failure}"
    );
}

#[tokio::test]
async fn serve_publishes_the_embedded_library_as_an_origin() {
    let library = Tree::new();
    serves_what_is_pushed(&format!("library:{}", library.root().display())).await;
}

/// Reads the library at `spec` through `serve`, before and after writes.
pub async fn serves_what_is_pushed(spec: &str) {
    let tree = Tree::new();
    let push = |version, body| {
        tree.file("refunds/SKILL.md", versioned("refunds", version, body));
        tree.file("refunds/rates.csv", body).json(&["push", "refunds", "--to", spec])
    };
    push("1.0.0", "One.");
    let serve = tree.command(&["serve", "--port", "0", "--json", "--source", spec]);
    let mut serve = tokio::process::Command::from(serve);
    let mut server = serve.stdout(Stdio::piped()).kill_on_drop(true).spawn().unwrap();
    let mut printed = Vec::new();
    let announced: Value = loop {
        printed.push(server.stdout.as_mut().unwrap().read_u8().await.unwrap());
        if let Ok(announced) = serde_json::from_slice(&printed) {
            break announced;
        }
    };
    let origin = announced["url"].as_str().unwrap();
    let show = |skill| tree.json(&["show", skill, "--source", origin]);
    assert_eq!(show("refunds")["resources"][0]["path"], "rates.csv");

    push("2.0.0", "Two.");
    assert_eq!(show("refunds")["instructions"], "Two.");
    assert_eq!(show("refunds@^1")["instructions"], "One.");
    push("1.1.0", "Bad.");
    let good = &tree.json(&["history", "refunds", "--source", spec])["revisions"][1]["digest"];
    tree.json(&["rollback", "refunds", good.as_str().unwrap(), "--source", spec]);
    push("3.0.0-canary.1", "Canary.");
    assert_eq!(show("refunds@^1")["instructions"], "One.");
    assert_eq!(show("refunds")["instructions"], "Two.");
    assert_eq!(show("refunds@^3.0.0-canary")["instructions"], "Canary.");
    tree.json(&["remove", "refunds", "--source", spec]);
    assert_eq!(tree.json(&["list", "--source", origin])["skills"], json!([]));
}

#[test]
fn a_skill_md_brings_its_own_folder_along_and_no_other() {
    let tree = Tree::new();
    tree.skill("drafts/tone", "Be kind.").file("drafts/tone/words.md", "Please.");
    tree.file("downloads/SKILL.md", "---\ndescription: Bare.\n---\nHi.")
        .file("downloads/tax.md", "");
    tree.json(&["push", "drafts/tone/SKILL.md", "downloads/SKILL.md"]);
    assert_eq!(tree.json(&["show", "tone"])["resources"][0]["path"], "words.md");
    assert_eq!(tree.json(&["show", "downloads"])["resources"], json!([]));
}

/// Pushes `tone` with its version as its body, and returns its digest.
fn release(tree: &Tree, version: &str) -> String {
    let pushed =
        tree.file("tone.md", versioned("tone", version, version)).json(&["push", "tone.md"]);
    pushed["skills"][0]["digest"].as_str().unwrap().to_owned()
}

fn message(answer: &Value, code: &str) -> String {
    let mut warnings = answer["warnings"].as_array().unwrap().iter();
    let found = warnings.find(|warning| warning["code"] == code);
    found.unwrap_or_else(|| panic!("no {code} in {answer}"))["message"].to_string()
}

#[test]
fn a_rollback_reaches_an_agent_on_a_range_and_names_what_it_withdrew() {
    let tree = Tree::new();
    tree.file("skillbelt.yaml", "agents: { bot: { skills: [tone@^1] } }");
    let [good, _] = ["1.0.0", "1.1.0"].map(|version| release(&tree, version));
    assert_eq!(tree.json(&["rollback", "tone", &good])["withdrawn"][0]["version"], "1.1.0");
    assert_eq!(tree.json(&["show", "tone", "--agent", "bot"])["instructions"], "1.0.0");
}

#[test]
fn a_change_that_the_folder_would_hide_fails_and_a_push_says_so() {
    let tree = Tree::new();
    let [good, _] = ["1.0.0", "1.1.0"].map(|version| release(&tree, version));
    let before = tree.skill("skills/tone", "Local.").json(&["history", "tone"]);
    for command in [&["rollback", "tone", &good][..], &["remove", "tone"], &["remove", "tone@1.1"]]
    {
        let failure = tree.failure(command);
        assert!(
            failure.starts_with("error[conflict]") && failure.contains("skills/tone"),
            "{failure}"
        );
    }
    assert_eq!(tree.json(&["history", "tone"]), before);
    assert!(message(&tree.json(&["push", "tone.md"]), "skill_shadowed").contains("skills/tone"));

    tree.file("skills/tone/SKILL.md", "---\nname: tone\ndescription:\n---\n");
    assert!(tree.failure(&["remove", "tone"]).contains("skills/tone"));
    tree.json(&["remove", "tone", "--source", "library:.skillbelt/library"]);
    assert!(tree.failure(&["rollback", "tone", &good]).contains("skills/tone"));
}

#[test]
fn remove_names_the_agents_that_used_the_skill_and_those_that_it_does_not_reach() {
    let tree = Tree::new();
    let config = "sources: { own: ./own }\nagents:\n  old: { skills: [tone@^1] }\n  \
        new: { skills: [tone] }\n  other: { skills: [local] }\n  \
        apart: { skills: { sourceName: [own, default] } }\n";
    tree.file("skillbelt.yaml", config).skill("skills/local", "Hi.").skill("own/tone", "Own.");
    for version in ["1.0.0", "1.1.0", "2.0.0"] {
        release(&tree, version);
    }
    assert_eq!(tree.json(&["remove", "tone@1.1.0"])["agents"], json!(["old"]));
    let removed = tree.json(&["remove", "tone"]);
    assert!(message(&removed, "skill_in_use").contains("`old`, `new`"));
    assert!(message(&removed, "skill_shadowed").contains("`apart`"));
}
