//! `build`, `serve` and `verify`.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde_json::Value;
use skillbelt::source::Origin;

use super::{Host, INDEX, Page, client, open, task};
use crate::support::{Tree, manifest, versioned};

fn index(tree: &Tree, site: &str) -> Value {
    serde_json::from_slice(&std::fs::read(tree.path(&format!("{site}{INDEX}"))).unwrap()).unwrap()
}

fn versions(tree: &Tree, site: &str) -> Vec<String> {
    let index = index(tree, site);
    let releases = index["skills"][0]["x-remote-skills"]["releases"].as_array().unwrap();
    releases.iter().map(|release| release["version"].as_str().unwrap().to_owned()).collect()
}

fn contents(tree: &Tree, site: &str) -> BTreeMap<PathBuf, Vec<u8>> {
    let root = tree.path(site);
    let read =
        |file: PathBuf| Some((file.strip_prefix(&root).ok()?.into(), std::fs::read(&file).ok()?));
    tree.files().into_iter().filter_map(read).collect()
}

fn release(tree: &Tree, version: &str) {
    tree.file("skills/howdy/SKILL.md", versioned("howdy", version, version));
    tree.file("skills/howdy/guide.md", "Guide.");
}

#[test]
fn the_same_skills_build_the_same_bytes() {
    let sites = [["a.md", "b/c.md"], ["b/c.md", "a.md"]].map(|files| {
        let tree = Tree::new();
        files.iter().for_each(|file| _ = tree.file(&format!("skills/howdy/{file}"), file));
        tree.skill("skills/howdy", "Hi.").skill("skills/plain", "Hi.");
        assert_eq!(tree.json(&["build", "--out", "site"])["skills"], 2);
        let index = index(&tree, "site");
        assert_eq!(
            [&index["skills"][0]["type"], &index["skills"][1]["type"]],
            ["archive", "skill-md"]
        );
        contents(&tree, "site")
    });
    assert!(sites[0].len() == 3 && sites[0] == sites[1]);
}

#[test]
fn history_is_carried_and_a_release_can_be_dropped() {
    let tree = Tree::new();
    release(&tree, "1.0.0");
    tree.json(&["build", "--out", "first"]);
    release(&tree, "1.10.0");
    tree.json(&["build", "--out", "site", "--prior", "first"]);
    release(&tree, "1.9.0");
    tree.json(&["build", "--out", "site", "--prior", "site"]);
    assert_eq!(versions(&tree, "site"), ["1.10.0", "1.9.0", "1.0.0"]);

    tree.json(&["build", "--out", "site", "--prior", "site", "--drop", "howdy@1.0.0"]);
    assert_eq!(versions(&tree, "site"), ["1.10.0", "1.9.0"]);
    assert_eq!(contents(&tree, "site").len(), 3);
}

#[test]
fn a_build_that_would_change_or_lose_a_release_changes_nothing() {
    let tree = Tree::new();
    release(&tree, "1.0.0");
    tree.skill("skills/other", "Hi.").json(&["build", "--out", "site"]);
    let (before, again) = (contents(&tree, "site"), ["build", "--out", "site", "--prior", "site"]);

    tree.file("skills/howdy/guide.md", "Edited.");
    assert!(tree.failure(&again).starts_with("error[conflict]"));
    tree.file("skills/howdy/SKILL.md", b"\xff\x00\xfe");
    assert!(tree.failure(&again).starts_with("error[skill_invalid]"));
    assert!(contents(&tree, "site") == before);
}

#[test]
fn build_warns_of_what_stricter_clients_refuse() {
    let tree = Tree::new();
    tree.file("skills/long/SKILL.md", manifest("long", &"word ".repeat(300), "Hi."))
        .file("skills/extra/SKILL.md", manifest("extra", "Hi.\nauthor: me", "Hi."));
    let built = tree.json(&["build", "--out", "site"]);
    let codes: Vec<_> = built["warnings"].as_array().unwrap().iter().map(|w| &w["code"]).collect();
    assert_eq!(codes, ["unknown_key", "description_too_long"]);
}

#[tokio::test]
async fn serve_follows_edits_and_leaves_out_ignored_and_private_files() {
    let tree = Tree::new();
    tree.skill("skills/howdy", "One.").file("skills/howdy/.skillignore", "drafts/\n");
    for file in ["guide.md", "drafts/next.md", ".env"] {
        tree.file(&format!("skills/howdy/{file}"), "Text.");
    }
    let (_server, url) = tree.serve().await;
    let client = client(Origin::new(&url).unwrap()).build().unwrap();
    let early = open(&client).await;

    tree.file("skills/howdy/guide.md", "Edited text.");
    let skill = open(&client).await.activate("howdy").await.unwrap();
    assert_eq!(skill.resources().map(|file| file.path).collect::<Vec<_>>(), ["guide.md"]);
    assert_eq!(skill.read("guide.md"), Ok("Edited text."));
    assert_eq!(early.activate("howdy").await.unwrap().read("guide.md"), Ok("Text."));
    tree.skill("skills/added", "New.");
    assert_eq!(task(&client, "added").await.unwrap(), "New.");

    let http = reqwest::Client::builder().no_proxy().build().unwrap();
    let foreign = http.get(format!("{url}{INDEX}")).header("host", "other.example").send();
    assert_eq!(foreign.await.unwrap().status(), 403);
}

#[tokio::test(flavor = "multi_thread")]
async fn verify_checks_what_is_served_and_not_what_is_cached() {
    let (host, tree) = (Host::start().await, Tree::new());
    let entry = host.caching(&[("cache-control", "max-age=600")]).publish("howdy", "Hi.");
    tree.json(&["show", "howdy", "--source", &host.url]);
    assert_eq!(tree.json(&["verify", "--source", &host.url])["valid"], true);
    host.page(entry["url"].as_str().unwrap(), Page::new("Tampered."));
    assert!(tree.failure(&["verify", &host.url]).starts_with("error[digest_mismatch]"));
}
