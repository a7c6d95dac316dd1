//! What names and ranges select after pushes, prereleases, removals and rollbacks.

use skillbelt::library::{Directory, Library, Outcome, Status, Upload};
use skillbelt::{ErrorCode, Policy, Toolkit};

use super::handles::{instructions, replica, upload};
use crate::support::{Tree, versioned};

/// Takes steps such as `1.0.0 1.1.0 <1.0.0 -1.0.0 -`: push, roll back to, remove, remove all.
async fn after(steps: &str) -> (Tree, Library) {
    let tree = Tree::new();
    let library = Library::new(Directory::new(tree.root()));
    for step in steps.split(' ') {
        if let Some(version) = step.strip_prefix('<') {
            let history = library.history("tone").await.unwrap();
            let target = history.iter().find(|r| r.version.as_deref() == Some(version)).unwrap();
            library.rollback("tone", target.digest).await.unwrap();
        } else if let Some(version) = step.strip_prefix('-') {
            library.remove(format!("tone@{version}").trim_end_matches('@')).await.unwrap();
        } else if step == "none" {
            library.publish(&upload("tone", "none").await).await.unwrap();
        } else {
            library.publish(&release(step).await).await.unwrap();
        }
    }
    (tree, library)
}

async fn release(version: &str) -> Upload {
    Upload::bytes("SKILL.md", versioned("tone", version, version)).await.unwrap()
}

#[tokio::test]
async fn a_rollback_reaches_every_range_and_a_prerelease_only_those_that_ask() {
    // What `tone`, `@^1`, `@~1.0`, `@^2` and `@^2.0.0-rc` then select.
    for (steps, expected) in [
        ("1.0.0 1.1.0 <1.0.0", "1.0.0 1.0.0 1.0.0 - -"),
        ("1.0.0 1.1.0 2.0.0 <1.0.0", "1.0.0 1.0.0 1.0.0 - -"),
        ("2.0.0 1.0.0 1.1.0 <1.0.0", "1.0.0 1.0.0 1.0.0 2.0.0 2.0.0"),
        ("1.0.0 2.0.0 1.0.1 <2.0.0", "2.0.0 1.0.0 1.0.0 2.0.0 2.0.0"),
        ("1.1.0 1.0.0 1.2.0 <1.0.0", "1.0.0 1.0.0 1.0.0 - -"),
        ("1.0.0 1.1.0 1.0.1 <1.0.1", "1.0.1 1.0.1 1.0.1 - -"),
        ("1.0.0 2-rc.1", "1.0.0 1.0.0 1.0.0 - 2-rc.1"),
        ("1.0.0 1.1.0 <1.0.0 <1.1.0", "1.1.0 1.1.0 1.0.0 - -"),
        ("1.1.0 1.0.0 1.1.0 <1.0.0", "1.0.0 1.0.0 1.0.0 - -"),
        ("1.0.0 1.1.0 1.0.0 <1.0.0", "1.0.0 1.0.0 1.0.0 - -"),
        ("1.0.0 1.1.0 2.0.0 - <1.1.0", "1.1.0 1.1.0 1.0.0 - -"),
        ("1.0.0 2.0.0-rc.1", "1.0.0 1.0.0 1.0.0 - 2.0.0-rc.1"),
        ("1.0.0 2.0-rc.1", "1.0.0 1.0.0 1.0.0 - 2.0-rc.1"),
        ("none 2.0.0-rc.1", "none - - - 2.0.0-rc.1"),
        ("1.0.0 2.0.0-rc.1 1.1.0 -1.1.0", "1.0.0 1.0.0 1.0.0 - 2.0.0-rc.1"),
        ("2.0.0-rc.1 1.0.0 2.0.0-rc.2 <2.0.0-rc.1", "1.0.0 1.0.0 1.0.0 - 2.0.0-rc.1"),
        ("1.0.0 2.0.0-rc.1 - <2.0.0-rc.1", "1.0.0 1.0.0 1.0.0 - 2.0.0-rc.1"),
        ("2.0.0-rc.1 2.0.0-rc.2", "2.0.0-rc.2 - - - 2.0.0-rc.2"),
    ] {
        let (_tree, library) = after(steps).await;
        let (reader, mut found) = (replica(library), Vec::new());
        for range in ["*", "^1", "~1.0", "^2", "^2.0.0-rc"] {
            found.push(instructions(&reader, &format!("tone@{range}")).await.unwrap_or("-".into()));
        }
        assert_eq!(found.join(" "), expected, "{steps}");
    }
}

#[tokio::test]
async fn a_prerelease_is_not_left_as_the_current_release() {
    let (_tree, library) = after("1.0.0 2.0.0-rc.1").await;
    let again = library.publish(&release("2.0.0-rc.1").await).await.unwrap().remove(0);
    assert_eq!((again.outcome, again.revision.status), (Outcome::Unchanged, Status::Available));
    assert_eq!(library.remove("tone@1.0.0").await.unwrap_err().code(), ErrorCode::Conflict);
    library.remove("tone").await.unwrap();
    assert_eq!(library.removed().await.unwrap()[0].version.as_deref(), Some("1.0.0"));
}

#[tokio::test]
async fn a_restored_skill_has_each_revision_once() {
    let (_tree, library) = after("1.0.0 2.0.0 - <2.0.0").await;
    let history = library.history("tone").await.unwrap();
    let statuses: Vec<_> = history.iter().map(|revision| revision.status).collect();
    assert_eq!(statuses, [Status::Current, Status::Available]);
}

#[tokio::test]
async fn a_new_process_tells_a_withdrawn_skill_from_a_typo() {
    let (_tree, library) = after("1.0.0 -").await;
    let session = replica(library).session("team").await.unwrap();
    for (name, is_withdrawn) in [("tone", true), ("tome", false)] {
        let error = session.activate(name).await.unwrap_err().to_string();
        assert_eq!(error.contains("withdrawn"), is_withdrawn, "{error}");
    }
    assert!(Toolkit::new(session, &Policy::new().names(["tome"])).await.is_err());
}

#[tokio::test]
async fn a_library_that_has_vanished_is_unavailable_and_not_empty() {
    let (tree, library) = after("1.0.0").await;
    let reader = replica(library.clone());
    instructions(&reader, "tone").await.unwrap();
    std::fs::remove_dir_all(tree.root()).unwrap();
    for _ in 0..2 {
        assert_eq!(reader.session("team").await.unwrap_err().code(), ErrorCode::OriginUnavailable);
    }
    library.publish(&release("2.0.0").await).await.unwrap();
    assert_eq!(instructions(&reader, "tone").await.unwrap(), "2.0.0");
}

#[tokio::test]
async fn an_edit_replaces_no_prerelease_that_it_has_not_seen() {
    let (_tree, library) = after("1.0.0").await;
    let mut outcomes = Vec::new();
    for body in ["Mine.", "Theirs."] {
        let mut draft = library.read("tone", None).await.unwrap();
        draft.write("SKILL.md", versioned("tone", "2.0.0-rc.1", body)).unwrap();
        outcomes.push(library.edit(&draft).await.is_ok());
    }
    assert_eq!(outcomes, [true, false]);
    assert_eq!(instructions(&replica(library), "tone@^2.0.0-rc").await.unwrap(), "Mine.");
}
