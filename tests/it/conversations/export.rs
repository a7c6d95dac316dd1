//! A skill's files on disk, for hosts that run scripts.
#![cfg(unix)]

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;

use skillbelt::Policy;

use super::*;
use crate::support::Tree;

fn with_script() -> Tree {
    let tree = Tree::new();
    tree.skill("skills/greet", "Run scripts/hi.sh.").skill("skills/plain", "No files.");
    tree.file("skills/greet/scripts/hi.sh", "echo hi\n").file("skills/greet/notes.md", "Notes.");
    fs::set_permissions(tree.path("skills/greet/scripts/hi.sh"), Permissions::from_mode(0o755))
        .unwrap();
    tree
}

fn assert_exported(folder: &Path) {
    let is_executable =
        |path| fs::metadata(folder.join(path)).unwrap().permissions().mode() & 0o100 != 0;
    assert_eq!(["SKILL.md", "notes.md", "scripts/hi.sh"].map(is_executable), [false, false, true]);
    assert_eq!(fs::read_dir(folder).unwrap().count(), 3);
    let output = Command::new("sh").arg(folder.join("scripts/hi.sh")).output().unwrap();
    assert_eq!(output.stdout, b"hi\n");
}

#[test]
fn the_command_writes_to_a_new_or_empty_folder_and_never_over_other_files() {
    let tree = with_script();
    for _ in 0..2 {
        assert_eq!(tree.json(&["export", "greet", "out/new"])["files"], 3);
        assert_exported(&tree.path("out/new"));
    }

    fs::create_dir(tree.path("empty")).unwrap();
    let mut here = tree.command(&["export", "greet", ".", "--source", "../skills"]);
    assert!(here.current_dir(tree.path("empty")).output().unwrap().status.success());
    assert_exported(&tree.path("empty"));

    tree.file("out/new/old.sh", "");
    assert!(tree.failure(&["export", "greet", "out/new"]).contains("holds other files"));
    tree.file("mine/notes.md", "Mine.");
    assert!(tree.failure(&["export", "greet", "mine"]).contains("holds other files"));
    assert!(tree.failure(&["export", "greet", "mine/notes.md"]).starts_with("error[io_failed]"));
    assert_eq!(fs::read_to_string(tree.path("mine/notes.md")).unwrap(), "Mine.");
    assert_eq!(fs::read_dir(tree.path("mine")).unwrap().count(), 1);
}

#[tokio::test]
async fn the_pinned_bytes_are_exported_whatever_the_folder_holds_by_then() {
    let (tree, out) = (with_script(), Tree::new());
    let skill = tree.session().await.activate("greet").await.unwrap();
    tree.file("skills/greet/scripts/hi.sh", "echo changed\n");
    let exports = (0..8).map(|_| skill.export(out.path("greet")));
    futures_util::future::try_join_all(exports).await.unwrap();
    assert_exported(&out.path("greet"));
    assert_eq!(fs::read_dir(out.root()).unwrap().count(), 1);
}

#[tokio::test]
async fn exporting_on_load_tells_the_model_where_and_mends_a_changed_copy() {
    let (tree, out) = (with_script(), Tree::new());
    let policy = Policy::new().export_dir(out.path("skills"));
    let toolkit = tree.toolkit(policy.clone()).await.unwrap();
    assert!(!load(&toolkit, "plain").await.text.contains("on disk"));
    let text = load(&toolkit, "greet").await.text;
    let folder =
        Path::new(text.lines().find_map(|line| Some(line.split_once("on disk in: ")?.1)).unwrap());
    assert_exported(folder);

    fs::write(folder.join("scripts/hi.sh"), "echo ho\n").unwrap();
    assert_eq!(load(&toolkit, "greet").await.text, text);
    assert_exported(folder);

    // A replica that resumes has an empty disk, and a transcript that names the folder.
    let snapshot = stored(&toolkit).await;
    fs::remove_dir_all(out.path("skills")).unwrap();
    Toolkit::builder(tree.client().session("here")).policy(policy).resume(&snapshot).await.unwrap();
    assert_exported(folder);
}

#[test]
fn a_killed_export_leaves_no_skill_and_does_not_block_the_next() {
    let tree = with_script();
    for at in 0..3000 {
        tree.file(&format!("skills/greet/notes/{at}.md"), "Notes.");
    }
    for (parent, target) in [("out", "out/greet"), ("empty", "empty")] {
        fs::create_dir(tree.path(parent)).unwrap();
        let mut export = tree.command(&["export", "greet", target]).spawn().unwrap();
        let has_manifest = |staged: fs::DirEntry| {
            ["SKILL.md", "skill/SKILL.md"].iter().any(|file| staged.path().join(file).exists())
        };
        while !fs::read_dir(tree.path(parent)).unwrap().flatten().any(has_manifest)
            && export.try_wait().unwrap().is_none()
        {}
        export.kill().and_then(|()| export.wait()).unwrap();

        let is_whole = tree.path(target).join("SKILL.md").exists();
        let listed = tree.json(&["list", "--source", parent]);
        assert_eq!(listed["skills"].as_array().unwrap().len(), usize::from(is_whole));
        assert_eq!(tree.json(&["export", "greet", target])["files"], 3003);
        let names = fs::read_dir(tree.path(parent)).unwrap().flatten();
        assert!(
            is_whole
                || names.into_iter().all(|e| !e.file_name().to_string_lossy().starts_with('.'))
        );
    }
}

#[test]
fn an_export_that_was_killed_while_moving_files_in_is_finished() {
    let tree = with_script();
    tree.file("out/notes.md", "Notes.").json(&["export", "greet", "out"]);
    assert_exported(&tree.path("out"));
}
