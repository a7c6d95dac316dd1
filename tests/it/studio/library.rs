//! Studio's writes, on a folder library and on real servers.

use reqwest::Method;
use serde_json::{Value, json};

use super::skills::{create, edit, text};
use super::{Studio, ok, refused};
use crate::support::{Tree, manifest};

/// Runs each check on each store, as the hosted library.
macro_rules! on_each_store {
    ($($check:ident,)+) => {
        mod folder {
            $(#[tokio::test]
            async fn $check() {
                let tree = super::Tree::new();
                super::$check(&super::Studio::start(&tree)).await;
            })+
        }

        #[cfg(all(unix, feature = "full"))]
        async fn check_all(mut server: crate::library::server::Server) {
            let tree = Tree::new();
            let start = |url: String| Studio::with(&tree, &[], &[("SKILLBELT_LIBRARY_URL", &url)]);
            $($check(&start(server.url(&stringify!($check)[..20]))).await;)+
            a_save_outlives_an_outage(&start(server.url("outage")), &mut server).await;
        }
    };
}

on_each_store! {
    two_editors_get_a_conflict_and_both_texts_survive,
    files_are_read_from_the_base_and_clashes_are_disputed,
    no_write_replaces_a_revision_that_was_not_seen,
    a_restored_skill_has_each_of_its_versions_once,
    paths_follow_the_rules_of_packing,
    an_upload_is_checked_before_it_is_published,
}

#[cfg(all(unix, feature = "full"))]
#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs the server"]
async fn on_redis() {
    check_all(crate::library::server::Server::redis().await).await;
}

#[cfg(all(unix, feature = "full"))]
#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs the server"]
async fn on_postgres() {
    check_all(crate::library::server::Server::postgres().await).await;
}

async fn current(studio: &Studio) -> Value {
    studio.get("skill?skill=default/notes").await
}

/// Saves `files` over the current revision, and returns the new digest.
async fn save(studio: &Studio, files: Value) -> Value {
    let mut change = edit(&current(studio).await["digest"], "");
    change["files"] = files;
    ok(studio.post("skill", &change)).await["revision"]["digest"].clone()
}

fn delete(studio: &Studio, base: &Value) -> reqwest::RequestBuilder {
    let query = format!("skill?source=default&name=notes&base={}", base.as_str().unwrap());
    studio.request(Method::DELETE, &query)
}

fn seen(base: &Value) -> Value {
    json!({"source": "default", "name": "notes", "base": base})
}

async fn two_editors_get_a_conflict_and_both_texts_survive(studio: &Studio) {
    create(studio, "One.\n\nTwo.\n\nThree.").await;
    let again = json!({"source": "default", "files": {"SKILL.md": text("Other.")}});
    refused(studio.post("skill", &again), "skill_invalid").await;

    let base = &current(studio).await["digest"];
    ok(studio.post("skill", &edit(base, "Theirs.\n\nTwo.\n\nThree."))).await;
    let mine = edit(base, "One.\n\nTwo.\n\nMine.");
    refused(studio.post("skill", &mine), "conflict").await;
    let merged = ok(studio.post("merge", &mine)).await;
    assert_eq!(merged["files"]["SKILL.md"], text("Theirs.\n\nTwo.\n\nMine."));
    assert_eq!(merged["conflicts"], json!([]));

    let clash = ok(studio.post("merge", &edit(base, "Mine.\n\nTwo.\n\nThree."))).await;
    let both = clash["files"]["SKILL.md"].as_str().unwrap();
    assert!(both.contains("<<<<<<< yours\nMine.\n=======\nTheirs.\n"), "{both}");
    assert_eq!(clash["conflicts"], json!(["SKILL.md"]));
}

async fn files_are_read_from_the_base_and_clashes_are_disputed(studio: &Studio) {
    create(studio, "Text.").await;
    let base = save(studio, json!({"a": "30 days", "b": "B", "c": "C", "logo": "\0one"})).await;
    save(studio, json!({"a": "60 days", "b": null, "c": null, "logo": "\0two"})).await;
    let path = format!("file?skill=default/notes&path=a&digest={}", base.as_str().unwrap());
    let read = studio.request(Method::GET, &path).send().await.unwrap();
    assert_eq!(read.text().await.unwrap(), "30 days");

    let mut mine = edit(&base, "");
    mine["files"] = json!({"a": null, "b": "Mine", "c": null, "logo": null});
    let merged = ok(studio.post("merge", &mine)).await;
    assert_eq!(merged["disputed"], json!(["a", "b", "logo"]));
    assert_eq!(merged["files"], json!({"a": null, "b": "Mine", "logo": null}));
}

async fn no_write_replaces_a_revision_that_was_not_seen(studio: &Studio) {
    create(studio, "First.").await;
    let first = current(studio).await["digest"].clone();
    let second = save(studio, json!({"SKILL.md": text("Second.")})).await;
    let third = save(studio, json!({"SKILL.md": text("Third.")})).await;

    let mut rollback = seen(&second);
    rollback["digest"] = first;
    refused(studio.post("rollback", &rollback), "conflict").await;
    refused(delete(studio, &second), "conflict").await;
    refused(studio.post("restore", &seen(&second)), "conflict").await;
    let upload = text("Uploaded.");
    for bases in [json!({}), json!({"notes": null}), json!({"notes": second})] {
        let files: &[(&str, &[u8])] = &[("SKILL.md", upload.as_bytes())];
        refused(studio.form("source=default&publish=true", &bases, files), "conflict").await;
    }
    assert_eq!(current(studio).await["digest"], third);

    ok(delete(studio, &third)).await;
    refused(studio.post("restore", &seen(&second)), "conflict").await;
    ok(studio.post("restore", &seen(&third))).await;
    rollback["base"] = third;
    ok(studio.post("rollback", &rollback)).await;
    assert_eq!(current(studio).await["body"][1], "First.");
}

async fn a_restored_skill_has_each_of_its_versions_once(studio: &Studio) {
    let version = |n| manifest("notes", &format!("It.\nmetadata: {{version: {n}.0.0}}"), "Text.");
    ok(studio.post("skill", &json!({"source": "default", "files": {"SKILL.md": version(1)}})))
        .await;
    let last = save(studio, json!({"SKILL.md": version(2)})).await;
    let before = studio.get("history?source=default&name=notes").await;
    assert_eq!(before[1]["status"], "available");
    ok(delete(studio, &last)).await;
    ok(studio.post("restore", &seen(&last))).await;
    assert_eq!(studio.get("history?source=default&name=notes").await, before);
}

async fn paths_follow_the_rules_of_packing(studio: &Studio) {
    let add =
        |path| studio.post("path", &json!({"path": path, "paths": ["SKILL.md", "refs/a.md"]}));
    assert_eq!(ok(add("./refs//a.md")).await, "refs/a.md");
    assert_eq!(ok(add("skill.md")).await, "SKILL.md");
    for path in ["more/", "refs", "refs/a.md/b", "config/prod.env", "../a"] {
        refused(add(path), "path_invalid").await;
        let files = json!({"SKILL.md": text("Text."), "refs/a.md": "A.", path: ""});
        let new = json!({"source": "default", "files": files});
        assert_eq!(ok(studio.post("check", &new)).await["findings"][0]["severity"], "error");
        refused(studio.post("skill", &new), "path_invalid").await;
    }

    let inner = manifest("inner", "A template.", "Text.");
    let files = json!({"SKILL.md": text("Text."), "refs/a.md": "A.", "templates/SKILL.md": inner});
    let saved = ok(studio.post("skill", &json!({"source": "default", "files": files}))).await;
    assert_eq!(studio.get("skills").await["total"], 1);
    for (path, code) in [("./refs/a.md", "path_invalid"), ("refs", "skill_invalid")] {
        let mut change = edit(&saved["revision"]["digest"], "Text.");
        change["files"][path] = "".into();
        refused(studio.post("skill", &change), code).await;
    }
}

async fn an_upload_is_checked_before_it_is_published(studio: &Studio) {
    create(studio, "Old.").await;
    let new = text("New.");
    let files: &[(&str, &[u8])] = &[
        ("all/notes/SKILL.md", new.as_bytes()),
        ("all/notes/.env", b"KEY=1"),
        ("all/notes/.skillignore", b"drafts/\n"),
        ("all/notes/drafts/secret.md", b"Not for the model."),
        ("all/notes/guide.md", b"A guide."),
        ("all/broken/SKILL.md", b""),
    ];
    let review = ok(studio.upload("source=default", files)).await;
    let notes = &review["skills"][0];
    assert_eq!(notes["outcome"], "updated");
    assert_eq!(notes["paths"], json!(["SKILL.md", "guide.md"]));
    assert_eq!(review["findings"][0]["file"], "all/broken/SKILL.md");
    assert_eq!(current(studio).await["body"][1], "Old.");

    ok(studio.form("source=default&publish=true", &json!({"notes": notes["base"]}), files)).await;
    assert_eq!(current(studio).await["body"][1], "New.");
    let again = ok(studio.upload("source=default", files)).await;
    assert_eq!(again["skills"][0]["outcome"], "unchanged");
}

#[cfg(all(unix, feature = "full"))]
async fn a_save_outlives_an_outage(studio: &Studio, server: &mut crate::library::server::Server) {
    use std::time::Duration;

    create(studio, "Old.").await;
    let change = edit(&current(studio).await["digest"], "New.");
    server.freeze();
    let mut saving = tokio::spawn(super::answer(studio.post("skill", &change)));
    // PostgreSQL serves an open connection from a process of its own, which isn't frozen.
    let early = tokio::time::timeout(Duration::from_millis(300), &mut saving).await;
    server.kill();
    let (status, answer) = match early {
        Ok(answer) => answer.unwrap(),
        Err(_) => saving.await.unwrap(),
    };
    assert!(status.is_success() || answer["code"] == "origin_unavailable", "{answer}");
    let down = loop {
        match super::answer(studio.post("skill", &change)).await {
            (status, _) if status.is_success() => tokio::task::yield_now().await,
            (_, answer) => break answer,
        }
    };
    assert!(down["code"] == "origin_unavailable" && !down.to_string().contains("s3cr3t"), "{down}");

    // Whether or not the first try was stored, sending it again stores it once.
    server.restart().await;
    ok(studio.post("skill", &change)).await;
    let history = studio.get("history?source=default&name=notes").await;
    assert_eq!(history.as_array().unwrap().len(), 2, "{history}");
    assert_eq!(current(studio).await["body"][1], "New.");
}
