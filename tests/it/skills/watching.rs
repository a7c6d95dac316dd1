//! A folder that is watched gives what a new reading of it would, straight after any change.
#![cfg(unix)]

use std::fs;
use std::os::unix::fs::symlink;

use skillbelt::Client;
use skillbelt::source::Folder;

use crate::support::{Tree, manifest};

/// `live` leads to `v1`, whose skills include links out of it and a file with a second name.
fn deployed() -> Tree {
    let tree = Tree::new();
    for at in 0..12 {
        tree.skill(&format!("top/v1/s{at}"), "Hi.").skill(&format!("top/v2/t{at}"), "Hi.");
    }
    tree.file(".git/HEAD", "").file("top/v1/s3/.skillignore", "").skill("top/v1/s3/inner", "Hi.");
    for release in ["a", "b"] {
        for name in ["linked", "pointed"] {
            tree.file(&format!("{release}/{name}/SKILL.md"), manifest(name, release, "Hi."));
        }
    }
    tree.file("top/v1/pointed/notes.md", "").file("top/v1/s4/agents/openai.yaml", "");
    for (link, target) in [
        ("top/live", "top/v1"),
        ("current", "a"),
        ("top/v1/linked", "current/linked"),
        ("top/v1/pointed/SKILL.md", "current/pointed/SKILL.md"),
        ("top/v1/late", "later"),
    ] {
        symlink(tree.path(target), tree.path(link)).unwrap();
    }
    tree
}

fn client(tree: &Tree) -> Client {
    let folder = Folder::new(tree.path("top/live"));
    Client::builder().source("here", folder).memory_only().build().unwrap()
}

async fn listing(client: &Client) -> Vec<String> {
    let Ok(session) = client.session("here").await else { return Vec::new() };
    let entries = session.catalog().entries();
    entries.map(|entry| format!("{}: {} {}", entry.name, entry.description, entry.hidden)).collect()
}

fn relink(tree: &Tree, link: &str, target: &str) {
    symlink(tree.path(target), tree.path("new-link")).unwrap();
    fs::rename(tree.path("new-link"), tree.path(link)).unwrap();
}

fn edit(tree: &Tree, file: &str) {
    tree.file(file, "---\ndescription: Edited.\n---\nHi.");
}

#[tokio::test]
async fn a_new_session_sees_each_kind_of_change_at_once() {
    type Change = fn(&Tree);
    let changes: [(&str, Change); _] = [
        ("an edit", |tree| edit(tree, "top/v1/s0/SKILL.md")),
        ("a save by renaming", |tree| {
            edit(tree, "draft");
            fs::rename(tree.path("draft"), tree.path("top/v1/s0/SKILL.md")).unwrap();
        }),
        ("an edit under a second name", |tree| {
            fs::hard_link(tree.path("top/v1/s0/SKILL.md"), tree.path("second")).unwrap();
            edit(tree, "second");
        }),
        ("a skill in a new folder", |tree| edit(tree, "top/v1/new/deep/SKILL.md")),
        ("a deletion", |tree| fs::remove_dir_all(tree.path("top/v1/s1")).unwrap()),
        ("a rule inside", |tree| _ = tree.file("top/v1/s3/.skillignore", "inner/")),
        ("a rule above", |tree| _ = tree.file("top/.skillignore", "s2/")),
        ("a rule of git's", |tree| _ = tree.file(".gitignore", "s2/")),
        ("a rule of this clone's", |tree| _ = tree.file(".git/info/exclude", "s2/")),
        ("a host's settings", |tree| {
            tree.file(
                "top/v1/s4/agents/openai.yaml",
                "policy:\n  allow_implicit_invocation: false\n",
            );
        }),
        ("an edit behind a link", |tree| edit(tree, "a/linked/SKILL.md")),
        ("an edit behind a linked SKILL.md", |tree| edit(tree, "a/pointed/SKILL.md")),
        ("a link on the way to others", |tree| relink(tree, "current", "b")),
        ("a link that gains its target", |tree| edit(tree, "later/SKILL.md")),
        ("the root's link", |tree| relink(tree, "top/live", "top/v2")),
        ("the root's parent", |tree| fs::rename(tree.path("top"), tree.path("gone")).unwrap()),
    ];
    for (what, change) in changes {
        let tree = deployed();
        let (watching, before) = (client(&tree), listing(&client(&tree)).await);
        for _ in 0..3 {
            assert_eq!(listing(&watching).await, before);
        }
        change(&tree);
        let after = listing(&watching).await;
        assert_ne!(after, before, "{what}");
        assert_eq!(after, listing(&client(&tree)).await, "{what}");
    }
}

#[tokio::test]
async fn every_edit_of_a_quick_series_is_seen() {
    let tree = deployed();
    let watching = client(&tree);
    for at in 0..200 {
        let name = format!("n{}", at / 4);
        tree.file(&format!("top/v1/{name}/SKILL.md"), manifest(&name, &format!("No. {at}"), "Hi."));
        assert!(listing(&watching).await.contains(&format!("{name}: No. {at} false")));
    }
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_session_on_an_unchanged_folder_opens_nothing_in_it() {
    let tree = deployed();
    let watching = client(&tree);
    let mut spy = inotify::Inotify::init().unwrap();
    spy.watches().add(tree.path("top/v1"), inotify::WatchMask::OPEN).unwrap();
    let mut was_searched = Vec::new();
    for step in 0..5 {
        if step == 3 {
            edit(&tree, "top/v1/s0/SKILL.md");
        }
        listing(&watching).await;
        was_searched.push(spy.read_events(&mut [0; 1 << 16]).is_ok());
    }
    assert_eq!(was_searched, [true, true, false, true, false]);
}

#[tokio::test]
async fn folders_past_those_that_one_process_watches_are_searched() {
    let (tree, mut config) = (Tree::new(), "sources:\n".to_owned());
    for source in 0..20 {
        config += &format!("  f{source}: ./f{source}\n");
        (0..8).for_each(|at| _ = tree.skill(&format!("f{source}/s{source}-{at}"), "Hi."));
    }
    let (_server, url) = tree.file("skillbelt.yaml", config).serve().await;
    let list = || tree.json(&["list", "--source", &url]).to_string();
    assert!((0..3).all(|_| !list().contains("Edited.")));
    (0..20).for_each(|source| edit(&tree, &format!("f{source}/s{source}-0/SKILL.md")));
    assert_eq!(list().matches("Edited.").count(), 20);
}

/// The index of a live origin on `top/live`.
async fn origin(tree: &Tree) -> impl AsyncFn() -> String + use<> {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap();
    tokio::spawn(skillbelt::server::serve_origin(listener, client(tree).session("here"), |_| {}));
    let http = reqwest::Client::builder().no_proxy().build().unwrap();
    async move || {
        let index = http.get(format!("http://{address}/.well-known/agent-skills/index.json"));
        index.send().await.unwrap().error_for_status().unwrap().text().await.unwrap()
    }
}

#[tokio::test]
async fn a_live_origin_sees_an_edit_of_any_file_that_it_serves_at_once() {
    type Setup = fn(&Tree);
    let files: [(&str, Setup); _] = [
        ("top/v1/s0/deep/notes.md", |_| {}),
        ("a/linked/notes.md", |_| {}),
        ("top/v1/s0/built/notes.md", |tree| _ = tree.file("top/v1/s0/built/CACHEDIR.TAG", "")),
        ("top/v1/s0/built/deep/notes.md", |tree| _ = tree.file("top/v1/s0/built/CACHEDIR.TAG", "")),
        ("second", |tree| {
            fs::hard_link(tree.path("second"), tree.path("top/v1/s0/notes.md")).unwrap();
        }),
        ("top/v1/..data/notes.md", |tree| {
            symlink("../..data/notes.md", tree.path("top/v1/s0/notes.md")).unwrap();
        }),
    ];
    for (file, setup) in files {
        let tree = deployed();
        setup(tree.file(file, "One."));
        let index = origin(&tree).await;
        let before = index().await;
        for _ in 0..3 {
            assert_eq!(index().await, before);
        }
        tree.file(file, "Two.");
        let after = index().await;
        assert_ne!(after, before, "{file}");
        let fresh = origin(&tree).await;
        assert_eq!(after, fresh().await, "{file}");
    }
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_live_origin_opens_nothing_in_an_unchanged_folder() {
    let tree = deployed();
    // Its SKILL.md lies in a folder that isn't watched.
    fs::remove_dir_all(tree.path("top/v1/pointed")).unwrap();
    let index = origin(&tree).await;
    let mut spy = inotify::Inotify::init().unwrap();
    spy.watches().add(tree.path("top/v1"), inotify::WatchMask::OPEN).unwrap();
    let mut was_read = Vec::new();
    for step in 0..5 {
        if step == 3 {
            tree.file("top/v1/s0/notes.md", "New.");
        }
        index().await;
        was_read.push(spy.read_events(&mut [0; 1 << 16]).is_ok());
    }
    assert_eq!(was_read, [true, true, false, true, false]);
}
