//! When a catalog is reused, confirmed, or stands in for an origin that is down.

use std::time::Duration;

use skillbelt::cache::Disk;
use skillbelt::{Client, ErrorCode};

use super::{Host, INDEX, Page, code, open, task};
use crate::support::Tree;

const HOUR: Duration = Duration::from_secs(3600);

/// A client that shares nothing with any other but the disk, as a new process would.
fn process(host: &Host, disk: &Tree, stale: Option<Duration>) -> Client {
    let builder = host.builder().cache(Disk::new(disk.root()));
    stale.into_iter().fold(builder, |builder, age| builder.stale("team", age)).build().unwrap()
}

#[tokio::test]
async fn the_publishers_headers_decide_in_this_process_and_the_next() {
    let cases: [(&[_], &[&str]); 8] = [
        (&[("cache-control", "max-age=600")], &[]),
        (&[("cache-control", "Private, Max-Age=600")], &[]),
        (&[("expires", "Fri, 01 Jan 2100 00:00:00 GMT")], &[]),
        (&[("cache-control", "max-age=600"), ("age", "600")], &["index 304"]),
        (&[("cache-control", "no-cache, max-age=600")], &["index 304"]),
        (&[("last-modified", "Sat, 01 Jan 2000 00:00:00 GMT")], &["index 304"]),
        (&[("cache-control", "immutable")], &["index 304"]),
        (&[], &["index 304"]),
    ];
    for (headers, expected) in cases {
        let (host, disk) = (Host::start().await, Tree::new());
        host.caching(headers).publish("howdy", "One.");
        let first = process(&host, &disk, None);
        task(&first, "howdy").await.unwrap();
        assert_eq!(host.traffic(), ["index 200", "artifact 200"]);
        for client in [first, process(&host, &disk, None)] {
            task(&client, "howdy").await.unwrap();
            assert_eq!(host.traffic(), expected, "{headers:?}");
        }
    }
}

#[tokio::test]
async fn a_date_alone_confirms_a_catalog() {
    let host = Host::start().await;
    let index = Page::index([host.publish("howdy", "One.")]);
    host.page(INDEX, index.header("last-modified", "Sat, 01 Jan 2000 00:00:00 GMT"));
    let client = host.client();
    open(&client).await;
    open(&client).await;
    assert_eq!(host.traffic(), ["index 200", "index 304"]);
}

#[tokio::test]
async fn freshness_runs_out_and_nothing_polls_meanwhile() {
    let host = Host::start().await;
    host.caching(&[("cache-control", "max-age=1")]).publish("howdy", "One.");
    let client = host.client();
    let _running = open(&client).await;
    host.publish("howdy", "Two.");
    tokio::time::sleep(Duration::from_millis(1100)).await;
    assert_eq!(host.traffic(), ["index 200"]);
    assert_eq!(task(&client, "howdy").await.unwrap(), "Two.");
}

#[tokio::test]
async fn a_refresh_passes_every_cache_on_the_way() {
    let (host, disk) = (Host::start().await, Tree::new());
    host.caching(&[("cache-control", "max-age=600")]).publish("howdy", "One.");
    let client = process(&host, &disk, None);
    open(&client).await;
    host.publish("howdy", "Two.");
    assert_eq!(task(&client, "howdy").await.unwrap(), "One.");

    host.asked();
    client.refresh("team").await.unwrap();
    assert_eq!(host.asked()[0].headers["cache-control"], "no-cache");
    assert_eq!(task(&process(&host, &disk, None), "howdy").await.unwrap(), "Two.");
}

#[tokio::test]
async fn offline_a_new_session_needs_a_catalog_within_the_stale_limit() {
    let (host, disk) = (Host::start().await, Tree::new());
    host.caching(&[("age", "600")]).publish("howdy", "One.");
    host.publish("other", "Never downloaded.");
    task(&process(&host, &disk, None), "howdy").await.unwrap();

    host.fail(Some(503));
    for stale in [None, Some(Duration::from_secs(300))] {
        let refused = process(&host, &disk, stale).session("team").await;
        assert_eq!(code(refused), ErrorCode::OriginUnavailable);
    }
    let client = process(&host, &disk, Some(HOUR));
    let session = open(&client).await;
    assert!(session.is_stale() && session.warnings().any(|w| w.code == "catalog_stale"));
    assert_eq!(session.activate("howdy").await.unwrap().instructions(), "One.");
    assert_eq!(code(session.activate("other").await), ErrorCode::OriginUnavailable);
    assert_eq!(code(client.refresh("team").await), ErrorCode::OriginUnavailable);

    host.fail(None);
    assert!(!open(&client).await.is_stale());
}

#[tokio::test]
async fn a_refusal_never_falls_back_and_is_remembered_in_a_later_outage() {
    let refusals = [
        (Page::status(401), ErrorCode::AuthenticationFailed),
        (Page::status(403), ErrorCode::AuthorizationDenied),
        (Page::status(404), ErrorCode::OriginUnavailable),
        (Page::new("<html>Please sign in</html>"), ErrorCode::CatalogInvalid),
    ];
    for (page, expected) in refusals {
        let (host, disk) = (Host::start().await, Tree::new());
        host.publish("howdy", "One.");
        task(&process(&host, &disk, None), "howdy").await.unwrap();
        host.page(INDEX, page);
        assert_eq!(code(task(&process(&host, &disk, Some(HOUR)), "howdy").await), expected);
        host.fail(Some(503));
        assert!(task(&process(&host, &disk, Some(HOUR)), "howdy").await.is_err(), "{expected}");
    }
}

#[tokio::test]
async fn no_store_rules_out_the_fallback() {
    let (host, disk) = (Host::start().await, Tree::new());
    host.caching(&[("cache-control", "no-store")]).publish("howdy", "One.");
    let client = process(&host, &disk, Some(HOUR));
    task(&client, "howdy").await.unwrap();
    host.fail(Some(503));
    for client in [client, process(&host, &disk, Some(HOUR))] {
        assert_eq!(code(task(&client, "howdy").await), ErrorCode::OriginUnavailable);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn the_command_works_offline_when_allowed_and_says_so() {
    let (host, tree) = (Host::start().await, Tree::new());
    host.publish("howdy", "One.");
    let url = host.url.clone();
    assert_eq!(tree.json(&["show", "howdy", "--source", &url])["stale"], false);
    drop(host);
    assert!(tree.failure(&["list", "--source", &url]).starts_with("error[origin_unavailable]"));
    assert_eq!(tree.json(&["list", "--source", &url, "--stale", "1h"])["stale"], true);
    let shown = tree.json(&["show", "howdy", "--source", &url, "--stale", "1h"]);
    assert_eq!(shown["instructions"], "One.");
}

#[tokio::test]
async fn a_site_that_goes_back_to_an_older_index_is_followed() {
    let host = Host::start().await;
    let index = |name| {
        let entry = host.upload(name, crate::support::manifest(name, "Hi.", "Hi."));
        Page::index([entry]).header("last-modified", "Mon, 01 Jan 2024 00:00:00 GMT")
    };
    host.page("/v1.json", index("one")).page("/v2.json", index("two"));
    let client = host.page(INDEX, Page::redirect("/v2.json")).client();
    assert!(open(&client).await.catalog().get("two").is_some());
    host.page(INDEX, Page::redirect("/v1.json"));
    assert!(open(&client).await.catalog().get("one").is_some());

    host.page("/v1.json", index("restored"));
    client.refresh("team").await.unwrap();
    assert!(open(&client).await.catalog().get("restored").is_some());
}

#[tokio::test]
async fn an_outage_at_the_older_index_address_is_an_outage() {
    let host = Host::start().await;
    let index =
        Page::new(r#"{"skills": [{"name": "a", "description": "A.", "files": ["SKILL.md"]}]}"#);
    host.page(INDEX, Page::status(404));
    host.pages("/.well-known/skills/index.json", [index, Page::status(503)]);
    let origin = host.origin().allow_unverified().build().unwrap();
    let client =
        super::client(origin).stale("team", std::time::Duration::from_secs(60)).build().unwrap();
    assert!(!open(&client).await.is_stale());
    assert!(open(&client).await.is_stale());
}
