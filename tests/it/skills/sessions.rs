//! A session keeps what it has activated, and the next one sees the folder as it is.

use std::time::Duration;

use skillbelt::{Client, ErrorCode};

use super::{names, paths};
use crate::search::shelf::Shelf;
use crate::support::Tree;

#[tokio::test]
async fn editing_or_deleting_a_folder_changes_only_later_sessions() {
    let tree = Tree::new();
    tree.skill("a", "First.").file("a/notes.md", "One.").skill("b", "B.");
    let client = tree.client();
    let first = client.session("here").await.unwrap();
    let digest = first.activate("a").await.unwrap().digest();

    tree.skill("a", "Later.").file("a/notes.md", "Two.").file("a/new.md", "").skill("c", "C.");
    let second = client.session("here").await.unwrap();
    let edited = second.activate("a").await.unwrap();
    assert_eq!((edited.instructions(), edited.read("notes.md").unwrap()), ("Later.", "Two."));
    assert_eq!(names(&second), ["a", "b", "c"]);

    for folder in ["a", "b"] {
        std::fs::remove_dir_all(tree.path(folder)).unwrap();
    }
    let kept = first.activate("a").await.unwrap();
    assert_eq!(names(&first), ["a", "b"]);
    assert_eq!(first.activate("b").await.unwrap_err().code(), ErrorCode::SkillNotFound);
    first.close();
    assert_eq!((kept.instructions(), kept.read("notes.md").unwrap()), ("First.", "One."));
    assert_eq!((kept.digest(), paths(&kept)), (digest, vec!["notes.md"]));
    assert_eq!(names(&client.session("here").await.unwrap()), ["c"]);
}

#[cfg(unix)]
#[tokio::test]
async fn an_edit_that_keeps_the_size_and_the_modification_time_is_seen() {
    let tree = Tree::new();
    let client = tree.skill("a", "A.").file("a/notes.md", "One.").client();
    let notes = || async {
        let skill = client.session("here").await.unwrap().activate("a").await.unwrap();
        skill.read("notes.md").unwrap().to_owned()
    };
    // Only files older than two seconds are judged by their metadata.
    let settle = || tokio::time::sleep(Duration::from_millis(2200));
    settle().await;
    assert_eq!(notes().await, "One.");
    let modified = tree.path("a/notes.md").metadata().unwrap().modified().unwrap();
    let file = std::fs::File::open(tree.file("a/notes.md", "Two.").path("a/notes.md")).unwrap();
    file.set_modified(modified).unwrap();
    settle().await;
    assert_eq!(notes().await, "Two.");
}

#[tokio::test]
async fn sessions_share_an_unchanged_catalog_and_one_copy_of_a_skill() {
    let tree = Tree::new();
    let client = tree.skill("a", "A.").client();
    let (one, two) = (client.session("here").await.unwrap(), client.session("here").await.unwrap());
    assert!(std::ptr::eq(one.catalog(), two.catalog()));
    let (one, two) = (one.activate("a").await.unwrap(), two.activate("a").await.unwrap());
    assert!(std::ptr::eq(one.instructions(), two.instructions()));
}

#[tokio::test]
async fn memory_drops_the_least_recently_used_but_never_what_is_pinned() {
    let body = "x".repeat(100_000);
    let shelf = ["a", "b", "c"].iter().fold(Shelf::default(), |s, name| s.with(name, "D.", &body));
    // Each is charged for its bytes, its text and its body, so this holds two.
    let builder = Client::builder().source("shelf", shelf.clone()).memory_only();
    let client = builder.memory_bytes(700_000).build().unwrap();
    let take = async |name| client.session("shelf").await.unwrap().activate(name).await.unwrap();

    for name in ["a", "b", "a", "c", "a", "b"] {
        take(name).await;
    }
    assert_eq!(shelf.fetched(), ["a", "b", "c", "b"]);

    let pinned = [take("a").await, take("b").await, take("c").await];
    let before = shelf.fetched().len();
    for name in ["a", "b", "c"] {
        take(name).await;
    }
    assert_eq!(shelf.fetched().len(), before);
    drop(pinned);
    take("a").await;
    assert_eq!(shelf.fetched()[before..], ["a"]);
}
