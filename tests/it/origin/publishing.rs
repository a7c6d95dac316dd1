//! `build`, `serve` and `verify`.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde_json::Value;
use skillbelt::source::Origin;

use super::{Host, INDEX, Page, client, open, task};
use crate::support::{Tree, manifest, versioned};

pub(super) fn index(tree: &Tree, site: &str) -> Value {
    serde_json::from_slice(&std::fs::read(tree.path(&format!("{site}{INDEX}"))).unwrap()).unwrap()
}

pub(super) fn versions(tree: &Tree, site: &str) -> Vec<String> {
    let index = index(tree, site);
    let releases = index["skills"][0]["x-remote-skills"]["releases"].as_array().unwrap();
    releases.iter().map(|release| release["version"].as_str().unwrap().to_owned()).collect()
}

pub(super) fn contents(tree: &Tree, site: &str) -> BTreeMap<PathBuf, Vec<u8>> {
    let root = tree.path(site);
    let read =
        |file: PathBuf| Some((file.strip_prefix(&root).ok()?.into(), std::fs::read(&file).ok()?));
    tree.files().into_iter().filter_map(read).collect()
}

pub(super) fn release(tree: &Tree, version: &str) {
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
    assert!(sites[0].len() == 5 && sites[0] == sites[1]);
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
    assert_eq!(contents(&tree, "site").len(), 5);
}

#[test]
fn a_build_that_would_change_or_lose_a_release_changes_nothing() {
    let tree = Tree::new();
    release(&tree, "1.0.0");
    tree.skill("skills/other", "Hi.").json(&["build", "--out", "site"]);
    let (before, again) = (contents(&tree, "site"), ["build", "--out", "site"]);

    tree.file("skills/howdy/guide.md", "Edited.");
    assert!(tree.failure(&again).starts_with("error[conflict]"));
    tree.file("skills/howdy/SKILL.md", b"\xff\x00\xfe");
    assert!(tree.failure(&again).starts_with("error[skill_invalid]"));
    for unversioned in [manifest("howdy", "Hi.", "Hi."), versioned("howdy", "latest", "Hi.")] {
        let refusal = tree.file("skills/howdy/SKILL.md", unversioned).failure(&again);
        assert!(refusal.contains("would lose its releases"), "{refusal}");
    }
    let typo = ["--source", "skills/other", "--source", "library:typo"];
    assert!(tree.failure(&[&again[..], &typo].concat()).contains("no library at"));
    let from_nothing = tree.failure(&[&again[..], &["--source", "library:typo"]].concat());
    assert!(from_nothing.starts_with("warning[library_missing]"));
    assert!(from_nothing.contains("error[skill_not_found]"));
    assert!(contents(&tree, "site") == before);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_stale_catalog_is_not_published() {
    let (host, tree) = (Host::start().await, Tree::new());
    host.publish("howdy", "Hi.");
    let build = ["build", "--out", "site", "--source", &host.url, "--stale", "1h"];
    tree.json(&build);
    host.fail(Some(503));
    assert!(tree.failure(&build).contains("an old catalog can't be published"));
}

#[test]
fn an_agent_or_a_lock_decides_what_is_published_and_shown() {
    let tree = Tree::new();
    release(&tree, "1.0.0");
    tree.skill("skills/secret", "Hush.")
        .file("skillbelt.yaml", "agents: { bot: { skills: [howdy] } }");
    tree.json(&["build", "--out", "site"]);
    let built = tree.json(&["build", "--out", "site", "--agent", "bot"]);
    assert_eq!(built["warnings"][0]["message"], "`secret` is no longer published");
    assert_eq!((versions(&tree, "site"), contents(&tree, "site").len()), (vec!["1.0.0".into()], 4));
    assert!(tree.failure(&["serve", "--agent", "bot"]).starts_with("error[configuration_invalid]"));
    for reference in ["secret", "secret@*", "default/secret"] {
        let refusal = tree.failure(&["show", reference, "--agent", "bot"]);
        assert!(refusal.starts_with("error[skill_not_found]"), "{refusal}");
    }
    assert_eq!(tree.json(&["show", "default/howdy@1", "--agent", "bot"])["version"], "1.0.0");

    tree.json(&["lock"]);
    release(&tree, "2.0.0");
    for command in [&["build", "--out", "site", "--locked"][..], &["verify", "--locked"]] {
        assert!(tree.failure(command).starts_with("error[digest_mismatch]"));
    }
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

#[tokio::test]
async fn a_live_origin_reports_each_fault_once() {
    let (tree, (said, heard)) = (Tree::new(), std::sync::mpsc::channel());
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let origin = Origin::new(format!("http://{}", listener.local_addr().unwrap())).unwrap();
    let report = move |fault: &skillbelt::Diagnostic| said.send(fault.code.clone()).unwrap();
    tokio::spawn(skillbelt::server::serve_origin(listener, tree.client().session("here"), report));

    let client = client(origin).build().unwrap();
    tree.skill("whole", "Hi.").file("broken/SKILL.md", b"\xff\x00");
    open(&client).await;
    open(&client).await;
    std::fs::remove_dir_all(tree.root()).unwrap();
    assert!(client.session("team").await.is_err());
    assert_eq!(heard.try_iter().collect::<Vec<_>>(), ["skill_invalid", "configuration_invalid"]);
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

#[test]
fn a_site_inside_its_own_skill_is_not_packed_with_it() {
    let tree = Tree::new();
    release(&tree, "1.0.0");
    let site = "skills/howdy/site";
    tree.json(&["build", "--out", site]);
    let first = contents(&tree, site);
    tree.json(&["build", "--out", site, "--prior", site]);
    assert!(contents(&tree, site) == first);
}

#[tokio::test(flavor = "multi_thread")]
async fn verify_never_passes_for_something_that_it_did_not_check() {
    let (host, tree) = (Host::start().await, Tree::new());
    release(&tree, "1.0.0");
    tree.json(&["build", "--out", "site"]);
    assert!(tree.failure(&["verify", "site"]).contains("no release"));
    tree.json(&["lock"]);
    host.fail(Some(404));
    assert!(tree.failure(&["verify", &host.url, "--locked"]).contains("404"));
}
