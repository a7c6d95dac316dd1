//! What a session downloads, and what it keeps.

use std::io::Write;

use futures_util::future::join_all;
use skillbelt::ErrorCode;
use skillbelt::testing::check_source;

use super::{Host, Page, archive, code, names, open, task};
use crate::support::manifest;

#[tokio::test]
async fn an_origin_is_a_conforming_source() {
    let host = Host::start().await;
    host.publish("howdy", "Say howdy.");
    check_source(host.origin().build().unwrap()).await;
}

#[tokio::test]
async fn opening_downloads_no_artifact_and_reading_needs_no_network() {
    let host = Host::start().await;
    host.publish("howdy", "Say howdy.");
    host.publish("other", "Unused.");
    let session = open(&host.client()).await;
    assert_eq!(names(&session), ["howdy", "other"]);
    assert_eq!(session.warnings().count(), 0);
    assert_eq!(host.traffic(), ["index 200"]);

    let skill = session.activate("howdy").await.unwrap();
    assert_eq!(host.traffic(), ["artifact 200"]);
    host.fail(Some(503));
    assert_eq!((skill.instructions(), skill.read("guide.md")), ("Say howdy.", Ok("Say howdy.")));
    assert_eq!(session.activate("howdy").await.unwrap().digest(), skill.digest());
    assert!(host.traffic().is_empty());
    assert_eq!(code(session.activate("other").await), ErrorCode::OriginUnavailable);

    host.fail(None);
    assert_eq!(session.activate("other").await.unwrap().instructions(), "Unused.");
}

#[tokio::test]
async fn markdown_tar_and_zip_artifacts_all_load() {
    let text = |name| manifest(name, &format!("About {name}."), "Body.");
    let mut zip = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    zip.start_file("SKILL.md", zip::write::SimpleFileOptions::default()).unwrap();
    zip.write_all(text("zipped").as_bytes()).unwrap();

    let host = Host::start().await;
    host.list(host.upload("plain", text("plain")))
        .list(host.upload("tarred", archive(&[("SKILL.md", text("tarred").as_bytes())])))
        .list(host.upload("zipped", zip.finish().unwrap().into_inner()));
    for name in ["plain", "tarred", "zipped"] {
        assert_eq!(task(&host.client(), name).await.unwrap(), "Body.", "{name}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_thousand_sessions_share_one_download_and_one_copy() {
    let host = Host::start().await;
    host.caching(&[("cache-control", "max-age=600")]).publish("howdy", "Say howdy.");
    let client = host.client();
    let activate = |_| {
        let client = client.clone();
        tokio::spawn(async move { open(&client).await.activate("howdy").await.unwrap() })
    };
    let skills: Vec<_> = join_all((0..1000).map(activate)).await.into_iter().flatten().collect();
    assert_eq!(skills.len(), 1000);
    assert_eq!(host.traffic(), ["index 200", "artifact 200"]);
    assert!(
        skills.iter().all(|skill| std::ptr::eq(skill.instructions(), skills[0].instructions()))
    );
}

#[tokio::test]
async fn an_update_reaches_only_later_sessions() {
    let host = Host::start().await;
    host.publish("howdy", "One.");
    let client = host.client();
    let (active, idle) = (open(&client).await, open(&client).await);
    active.activate("howdy").await.unwrap();

    host.publish("howdy", "Two.");
    client.refresh("team").await.unwrap();
    assert_eq!(task(&client, "howdy").await.unwrap(), "Two.");
    for session in [active, idle] {
        assert_eq!(session.activate("howdy").await.unwrap().read("guide.md"), Ok("One."));
    }
}

#[tokio::test]
async fn a_withdrawn_skill_cannot_be_selected_though_it_is_cached() {
    let host = Host::start().await;
    host.publish("howdy", "One.");
    let client = host.client();
    task(&client, "howdy").await.unwrap();
    host.withdraw("howdy");
    assert_eq!(code(task(&client, "howdy").await), ErrorCode::SkillNotFound);
}

#[tokio::test]
async fn publishing_between_catalog_and_download_fails_that_session_alone() {
    let host = Host::start().await;
    let first = host.caching(&[("cache-control", "max-age=600")]).publish("howdy", "One.");
    let client = host.client();
    let early = open(&client).await;

    let replacement = manifest("howdy", "About howdy.", "Two.");
    host.page(first["url"].as_str().unwrap(), Page::new(replacement)).publish("howdy", "Two.");
    assert_eq!(code(early.activate("howdy").await), ErrorCode::DigestMismatch);
    assert_eq!(task(&client, "howdy").await.unwrap(), "Two.");
}

#[tokio::test]
async fn one_origin_that_fails_leaves_the_others() {
    let (up, down) = (Host::start().await, Host::start().await);
    up.publish("howdy", "Say howdy.");
    down.fail(Some(401));
    let client = up.builder().source("vendor", down.origin().build().unwrap()).build().unwrap();
    let session = client.session("vendor").source("team").await.unwrap();
    assert_eq!(names(&session), ["howdy"]);
    let failures: Vec<_> = session.failures().map(|(name, error)| (name, error.code())).collect();
    assert_eq!(failures, [("vendor", ErrorCode::AuthenticationFailed)]);
    assert_eq!(code(session.activate("theirs").await), ErrorCode::AuthenticationFailed);
}
