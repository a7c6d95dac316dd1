//! Which skills a folder holds.

use skillbelt::source::Folder;
use skillbelt::{Client, ErrorCode, Result, Session};

use super::{codes, names, paths};
use crate::support::{Tree, manifest};

async fn open(folder: Folder) -> Result<Session> {
    Client::builder().source("here", folder).memory_only().build()?.session("here").await
}

#[tokio::test]
async fn skills_are_found_in_categories_dot_folders_and_other_skills() {
    let tree = Tree::new();
    tree.skill("a", "A.").skill("office/docs/b", "B.").skill(".claude/skills/c", "C.");
    tree.skill("a/parts/d", "D.").file("e/Skill.MD", manifest("e", "E.", "E."));
    tree.file("README.md", "Not a skill.").file("f/SKILL.md/notes.txt", "A folder.");
    let session = tree.session().await;
    assert_eq!(names(&session), ["a", "b", "c", "d", "e"]);
    assert_eq!(codes(&session), ["manifest_case"]);
    assert_eq!(session.activate("e").await.unwrap().instructions(), "E.");
    assert_eq!(paths(&session.activate("a").await.unwrap()), ["parts/d/SKILL.md"]);
}

#[tokio::test]
async fn a_folder_or_a_skill_md_can_be_the_one_skill() {
    let tree = Tree::new();
    tree.file("pdf/SKILL.md", "Fills forms.").file("pdf/notes.md", "Notes.");
    for path in ["pdf", "pdf/", "pdf/SKILL.md"] {
        let session = open(Folder::new(tree.path(path))).await.unwrap();
        assert_eq!(paths(&session.activate("pdf").await.unwrap()), ["notes.md"]);
    }
}

#[tokio::test]
async fn a_missing_folder_is_a_mistake_unless_it_is_optional() {
    let tree = Tree::new();
    tree.file("notes.md", "");
    for (path, reason) in [("nowhere", "doesn't exist"), ("notes.md", "is a file")] {
        let error = open(Folder::new(tree.path(path))).await.unwrap_err();
        assert_eq!(error.code(), ErrorCode::ConfigurationInvalid);
        assert!(error.to_string().contains(reason), "{error}");
    }
    assert!(names(&open(Folder::new(tree.path("nowhere")).optional()).await.unwrap()).is_empty());
}

#[tokio::test]
async fn the_search_stops_sixteen_levels_down_and_says_so() {
    let tree = Tree::new();
    tree.skill(&("x/".repeat(15) + "near"), "").skill(&("x/".repeat(16) + "far"), "");
    let session = tree.session().await;
    assert_eq!((names(&session), codes(&session)), (vec!["near"], vec!["folder_too_deep"]));
}

#[tokio::test]
async fn copies_in_the_folders_of_tools_are_not_found() {
    let tree = Tree::new();
    tree.skill("a", "").skill(".git/b", "").skill("node_modules/c", "");
    tree.skill("target/d", "").file("target/CACHEDIR.TAG", "");
    tree.skill("env/e", "").file("env/pyvenv.cfg", "");
    assert_eq!(names(&tree.session().await), ["a"]);
}

#[tokio::test]
async fn a_skill_in_an_ignored_folder_is_not_offered() {
    let tree = Tree::new();
    tree.skill("a", "").skill("drafts/b", "").skill("team/old", "").skill("old", "");
    tree.file(".skillignore", "drafts/\n").file("team/.skillignore", "/old\n");
    let session = tree.session().await;
    assert_eq!((names(&session), codes(&session)), (vec!["a", "old"], vec![]));
    tree.file(".skillignore", "*\n!*.md\n");
    assert_eq!(names(&tree.session().await), ["a", "b", "old"]);
}

#[tokio::test]
async fn the_original_wins_over_its_copies_which_stay_reachable() {
    let tree = Tree::new();
    tree.skill(".agents/pdf", "Copy.").skill("docs/ja/pdf", "Translated.");
    tree.skill("skills/pdf", "Original.").file("a/SKILL.md", manifest("pdf", "P.", "Template."));
    let session = tree.session().await;
    assert_eq!(session.activate("pdf").await.unwrap().instructions(), "Original.");
    let mut others = Vec::new();
    for entry in session.catalog().shadowed() {
        others.push(session.activate(entry.id()).await.unwrap().instructions().to_owned());
    }
    assert_eq!(others, ["Translated.", "Template.", "Copy."]);
    assert_eq!(codes(&session).iter().filter(|code| **code == "skill_shadowed").count(), 3);
}

#[cfg(unix)]
#[tokio::test]
async fn links_to_skills_are_followed_once_and_dangling_ones_are_named() {
    use super::link;
    let (tree, elsewhere) = (Tree::new(), Tree::new());
    elsewhere.skill("a", "A.").file("a/notes.md", "Notes.").skill("b", "B.").skill("more/c", "C.");
    elsewhere.file("secret.md", "Secret.");
    tree.skill("real/d", "D.");
    link(&tree, "a", elsewhere.path("a"));
    link(&tree, "b/SKILL.md", elsewhere.path("b/SKILL.md"));
    link(&tree, "category", elsewhere.path("more"));
    link(&tree, "alias", "real");
    link(&tree, "real/loop", "..");
    link(&tree, "gone", "nowhere");
    link(&tree, "leak/SKILL.md", elsewhere.path("secret.md"));
    let session = tree.session().await;
    assert_eq!(names(&session), ["a", "b", "c", "d"]);
    assert_eq!(codes(&session), ["link_dangling", "skill_invalid"]);
    assert_eq!(session.activate("a").await.unwrap().read("notes.md").unwrap(), "Notes.");
    assert_eq!(session.activate("b").await.unwrap().instructions(), "B.");
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn whatever_is_listed_can_be_activated() {
    let tree = Tree::new();
    for folder in ["a:b/one", "back\\slash/two", "名前 #1/three", "@scope/four"] {
        tree.skill(folder, "Body.");
    }
    tree.skill("five", "Body.").file("five/SKILL.MD", manifest("other", "Other.", "Other."));
    let session = tree.session().await;
    assert_eq!(names(&session), ["five", "four", "one", "three", "two"]);
    for name in names(&session) {
        assert_eq!(session.activate(name).await.unwrap().instructions(), "Body.");
    }
}

/// Reading a file that is older than a day moves its access time, even under `relatime`.
#[cfg(target_os = "linux")]
#[tokio::test]
async fn listing_reads_no_file_but_the_skill_md() {
    use std::fs::{File, FileTimes};
    let (tree, long_ago) = (Tree::new(), std::time::UNIX_EPOCH);
    let notes = tree.skill("a", "A.").file("a/notes.md", "Notes.").path("a/notes.md");
    File::open(&notes).unwrap().set_times(FileTimes::new().set_accessed(long_ago)).unwrap();
    assert_eq!(names(&tree.session().await), ["a"]);
    assert_eq!(notes.metadata().unwrap().accessed().unwrap(), long_ago);
}
