//! Indexes as publishers really write them: strict about bytes, lenient about labels.

use serde_json::{Value, json};
use skillbelt::{Client, Digest, ErrorCode, Session};

use super::host::gzip;
use super::{Host, INDEX, Page, archive, client, code, names, open, task};
use crate::support::manifest;

fn codes(session: &Session) -> Vec<&str> {
    session.warnings().map(|warning| &*warning.code).collect()
}

/// `entry` with `changes`, where null removes a key.
fn with(mut entry: Value, changes: Value) -> Value {
    let keys = entry.as_object_mut().unwrap();
    keys.extend(changes.as_object().unwrap().clone());
    keys.retain(|_, value| !value.is_null());
    entry
}

fn trusting(host: &Host) -> Client {
    client(host.origin().allow_unverified().build().unwrap()).build().unwrap()
}

#[tokio::test]
async fn odd_labels_cost_a_warning() {
    let host = Host::start().await;
    let clean = host.publish("say-hi", "Hi.");
    let hex = &clean["digest"].as_str().unwrap()[7..];
    let habits = [
        (json!({ "digest": null, "sha256": hex }), "digest_format"),
        (json!({ "digest": hex.to_uppercase() }), "digest_format"),
        (json!({ "type": "document" }), "type_unknown"),
        (json!({ "type": null }), "type_unknown"),
        (json!({ "name": "Say Hi" }), "name_normalised"),
        (json!({ "name": "say_hi" }), "name_normalised"),
        (json!({ "description": null }), "description_missing"),
    ];
    for (changes, warning) in habits {
        host.page(INDEX, Page::index([with(clean.clone(), changes)]));
        let session = open(&host.client()).await;
        assert_eq!(codes(&session), [warning]);
        assert_eq!(session.activate("say-hi").await.unwrap().instructions(), "Hi.");
    }
}

#[tokio::test]
async fn only_a_later_schema_is_refused() {
    let host = Host::start().await;
    let skills = json!({ "skills": [host.publish("howdy", "Hi.")] });
    let serve = |schema: Value| {
        host.page(INDEX, Page::new(with(skills.clone(), json!({ "$schema": schema })).to_string()));
    };
    let misspelt = ["https://agentskills.io/schemas/v0.2.0/index.json", "0.2", "/v1/skills.json"];
    for schema in misspelt.map(Value::from).into_iter().chain([Value::Null]) {
        serve(schema);
        assert_eq!(codes(&open(&host.client()).await), ["schema_unknown"]);
    }
    for version in ["0.3.0", "0.10.0", "1.0.0"] {
        serve(format!("https://schemas.agentskills.io/discovery/{version}/schema.json").into());
        assert_eq!(code(host.client().session("team").await), ErrorCode::UnsupportedSchema);
    }
}

#[tokio::test]
async fn bad_entries_are_skipped_one_by_one_with_a_reason() {
    let host = Host::start().await;
    let good = host.publish("good", "Hi.");
    let bad = [
        json!(7),
        with(good.clone(), json!({ "name": null })),
        with(good.clone(), json!({ "name": "no-url", "url": null })),
        with(good.clone(), json!({ "name": "local", "url": "file:///etc/hostname" })),
        with(good.clone(), json!({ "name": "md5", "digest": "md5:0123" })),
        with(good.clone(), json!({ "name": "unsigned", "digest": null })),
        with(good.clone(), json!({ "name": "placeholder", "digest": Digest::of("") })),
        with(good.clone(), json!({ "name": "summary", "url": "/llms.txt" })),
        good.clone(),
    ];
    host.page(INDEX, Page::index([good].into_iter().chain(bad.clone())));
    let session = open(&host.client()).await;
    assert_eq!((names(&session), codes(&session).len()), (vec!["good"], bad.len()));
    let refusal = session.activate("unsigned").await.unwrap_err().to_string();
    assert!(refusal.contains("allow_unverified"), "{refusal}");
}

#[tokio::test]
async fn the_catalog_describes_a_skill_that_does_not_bear_it_out() {
    let host = Host::start().await;
    host.list(host.upload("bare", "# Bare\n\nJust text.\n"))
        .list(host.upload("reworded", manifest("reworded", "Other words.", "Hi.")));
    let session = open(&host.client()).await;
    for (name, warning) in [("bare", "frontmatter_missing"), ("reworded", "description_differs")] {
        let skill = session.activate(name).await.unwrap();
        assert_eq!(skill.warnings().map(|w| w.code).collect::<Vec<_>>(), [warning]);
    }
    assert_eq!(session.activate("bare").await.unwrap().description(), "About bare.");
}

#[tokio::test]
async fn a_web_page_is_never_a_skill() {
    let host = Host::start().await;
    let page = host.upload("signed", "\n<!DOCTYPE html><html><body>Docs</body></html>");
    host.list(with(page.clone(), json!({ "name": "unsigned", "digest": null }))).list(page);
    for name in ["signed", "unsigned"] {
        assert_eq!(code(task(&trusting(&host), name).await), ErrorCode::ArtifactUnsupported);
    }
}

#[tokio::test]
async fn without_a_digest_each_session_pins_what_it_reads_first() {
    let host = Host::start().await;
    let serve = |body| host.page("/howdy.md", Page::new(manifest("howdy", "Hi.", body)));
    serve("One.").list(json!({ "name": "howdy", "description": "Hi.", "url": "/howdy.md" }));
    let client = trusting(&host);
    let session = open(&client).await;
    session.activate("howdy").await.unwrap();
    serve("Two.");
    assert_eq!(task(&client, "howdy").await.unwrap(), "Two.");
    assert_eq!(session.activate("howdy").await.unwrap().instructions(), "One.");
}

#[tokio::test]
async fn a_version_0_1_index_needs_leave() {
    let host = Host::start().await;
    let skill = json!({ "name": "old", "description": "Hi.", "files": ["SKILL.md", "a b/c.md"] });
    host.page(INDEX, Page::status(404))
        .page("/.well-known/skills/index.json", Page::new(json!({ "skills": [skill] }).to_string()))
        .page("/.well-known/skills/old/SKILL.md", Page::new(manifest("old", "Hi.", "Body.")))
        .page("/.well-known/skills/old/a%20b/c.md", Page::new("Deep."));
    assert_eq!(code(host.client().session("team").await), ErrorCode::UnsupportedSchema);
    let skill = open(&trusting(&host)).await.activate("old").await.unwrap();
    assert_eq!((skill.instructions(), skill.read("a b/c.md")), ("Body.", Ok("Deep.")));
}

#[tokio::test]
async fn urls_are_relative_to_where_the_index_was_found() {
    let host = Host::start().await;
    let entry = with(host.publish("howdy", "Hi."), json!({ "url": "a/howdy.md" }));
    let text = manifest("howdy", "About howdy.", "Moved.");
    host.page(INDEX, Page::redirect("/v2/index.json"))
        .page("/v2/index.json", Page::index([with(entry, json!({ "digest": Digest::of(&text) }))]))
        .page("/v2/a/howdy.md", Page::new(text));
    assert_eq!(task(&host.client(), "howdy").await.unwrap(), "Moved.");
}

#[tokio::test]
async fn gzip_encoding_is_undone_unless_it_is_the_artifacts_own() {
    let host = Host::start().await;
    let text = manifest("howdy", "About howdy.", "Hi.");
    let packed = archive(&[("SKILL.md", text.as_bytes())]);
    let encoded = |bytes: Vec<u8>| Page::new(bytes).header("content-encoding", "gzip");
    for (artifact, sent) in [(text.clone().into(), gzip(text.as_bytes())), (packed.clone(), packed)]
    {
        let entry = host.upload("howdy", artifact);
        let index = json!({ "skills": [entry] }).to_string();
        host.page(INDEX, encoded(gzip(index.as_bytes())))
            .page(entry["url"].as_str().unwrap(), encoded(sent));
        assert_eq!(task(&host.client(), "howdy").await.unwrap(), "Hi.");
    }
}
