//! What `lock` says, and how little it rewrites.

use std::fs;

use serde_json::json;

use super::*;
use crate::support::versioned;

fn lock_file(tree: &Tree) -> String {
    fs::read_to_string(tree.path("skillbelt.lock")).unwrap()
}

#[test]
fn check_names_only_what_differs_and_writes_nothing() {
    let tree = shop();
    assert!(tree.failure(&["lock", "--check"]).contains("`skillbelt lock` writes it"));
    tree.json(&["lock"]);
    let before = lock_file(&tree);
    assert_eq!(tree.json(&["lock", "--check"])["changes"], json!([]));

    tree.file("skills/refunds/SKILL.md", versioned("refunds", "2.0.0", "Do so.\nTwice."));
    tree.skill("skills/added", "New.");
    let (found, has_passed) = report(&tree, &["lock", "--check"]);
    assert!(!has_passed && lock_file(&tree) == before);
    assert_eq!(each(&found["changes"], "change"), json!(["added", "changed"]));
    fs::remove_dir_all(tree.path("skills/recipes")).unwrap();
    let text = printed(&tree, &["lock", "--check"]);
    assert_eq!(text, "added: added\nrecipes: removed\nrefunds 2.0.0: changed\n");

    let diff = printed(&tree, &["lock", "--diff"]);
    for part in ["+++ b/refunds/SKILL.md", " Do so.\n+Twice.\n", "+New.", "-name: recipes"] {
        assert!(diff.contains(part), "{part}: {diff}");
    }
    tree.json(&["lock", "--check"]);
}

#[test]
fn a_name_updates_that_skill_alone() {
    let tree = shop();
    tree.json(&["lock"]);
    let before = lock_file(&tree).replace('\n', "\r\n");
    tree.file("skillbelt.lock", &before).skill("skills/added", "New.");
    tree.skill("skills/refunds", "Edited.").skill("skills/shipping", "Edited.");
    assert!(tree.failure(&["lock", "refund"]).contains("`refunds`"));
    tree.json(&["lock", "refunds"]);
    let after = lock_file(&tree);
    assert_eq!(before.split('\n').zip(after.split('\n')).filter(|(a, b)| a != b).count(), 1);
    let left = report(&tree, &["lock", "--check"]).0;
    assert_eq!(each(&left["changes"], "name"), json!(["added", "shipping"]));
}

#[test]
fn a_new_commit_rewrites_only_the_skills_that_it_changed() {
    let (repository, tree) = (shop(), Tree::new());
    let commit = || [&["add", "."][..], &["commit", "-m", "x"]].map(|it| repository.git(it));
    repository.git(&["init"]);
    commit();
    let url = url::Url::from_directory_path(repository.root()).unwrap();
    tree.file("skillbelt.yaml", format!("sources: {{default: 'git+{url}'}}")).json(&["lock"]);
    let before = lock_file(&tree);

    repository.skill("skills/refunds", "Edited.");
    commit();
    let found = tree.json(&["lock", "--diff"]);
    assert_eq!(each(&found["changes"], "name"), json!(["refunds"]));
    assert!(found["changes"][0]["diff"].as_str().unwrap().contains("+Edited."), "{found}");
    assert_eq!(before.lines().zip(lock_file(&tree).lines()).filter(|(a, b)| a != b).count(), 2);
    assert_eq!(tree.json(&["show", "shipping", "--locked"])["instructions"], "Do so.");
}

#[test]
fn drift_in_line_ends_is_named_as_that_in_a_checkout_with_no_cache() {
    let (here, there) = (shop(), shop());
    here.json(&["lock"]);
    let text = fs::read_to_string(here.path("skills/refunds/SKILL.md")).unwrap();
    for tree in [&there, &here] {
        tree.file("skillbelt.lock", lock_file(&here));
        tree.file("skills/refunds/SKILL.md", text.replace('\n', "\r\n"));
        assert_eq!(printed(tree, &["lock", "--check"]), "refunds: changed only in line ends\n");
        assert!(tree.failure(&["list", "--locked"]).contains("only its line ends differ"));
    }
}

#[test]
fn a_file_of_format_1_stands_while_its_pins_hold() {
    let tree = shop();
    tree.file("skillbelt.lock", include_str!("format-1.lock"));
    assert!(printed(&tree, &["lock", "--check"]).contains("up to date"));
    tree.json(&["lock"]);
    assert_eq!(lock_file(&tree), include_str!("format-1.lock"));
    let found = tree.skill("skills/recipes", "Edited.").json(&["lock"]);
    assert_eq!(each(&found["changes"], "name"), json!(["recipes"]));
}

#[test]
fn a_file_that_a_merge_has_damaged_is_written_afresh_but_never_passes() {
    let tree = shop();
    tree.file("skillbelt.lock", "<<<<<<< HEAD\n");
    assert!(tree.failure(&["lock", "--check"]).contains("skillbelt.lock"));
    assert!(tree.failure(&["lock", "refunds"]).contains("skillbelt.lock"));
    assert_eq!(tree.json(&["lock"])["skills"], 3);
}

#[test]
fn a_skill_that_is_pinned_twice_fails_the_check_and_is_mended() {
    let tree = shop();
    tree.json(&["lock"]);
    let mut lock: Value = serde_json::from_str(&lock_file(&tree)).unwrap();
    let again = lock["skills"][0].clone();
    lock["skills"].as_array_mut().unwrap().push(again);
    tree.file("skillbelt.lock", lock.to_string());
    assert!(tree.failure(&["lock", "--check"]).contains("pins `recipes` twice"));
    tree.json(&["lock"]);
    tree.json(&["lock", "--check"]);
}

#[test]
fn a_file_that_was_never_a_lock_is_left_alone() {
    let tree = shop();
    tree.file("notes.txt", "Mine.");
    assert!(tree.failure(&["lock", "--lock-file", "notes.txt"]).contains("name another file"));
    assert_eq!(fs::read_to_string(tree.path("notes.txt")).unwrap(), "Mine.");
}

#[test]
fn a_diff_names_what_text_does_not_show() {
    let tree = shop();
    tree.file("skills/refunds/run", "ls").json(&["lock"]);
    tree.file("skills/refunds/run", "#!/bin/sh\nls\u{200b}");
    let diff = printed(&tree, &["lock", "--diff"]);
    assert!(diff.contains("Now executable: run") && diff.contains("run:2: U+200B"), "{diff}");
}
