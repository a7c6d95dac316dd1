//! Version ranges over an origin's release history.

use serde_json::json;
use skillbelt::ErrorCode;

use super::{Host, code, open, task};
use crate::support::versioned;

/// Lists `versions` of `howdy`, the first being current. Each has its version as its body.
fn release(host: &Host, versions: &[&str]) {
    let upload = |version: &&str| {
        let mut entry = host.upload("howdy", versioned("howdy", version, version));
        entry["version"] = json!(version);
        entry
    };
    let releases: Vec<_> = versions.iter().map(upload).collect();
    let mut entry = releases[0].clone();
    entry["x-remote-skills"] = json!({ "version": versions[0], "releases": releases });
    host.list(entry);
}

#[tokio::test]
async fn ranges_are_npms_and_the_highest_match_wins() {
    let host = Host::start().await;
    release(&host, &["2.0.0", "3.0.0-beta.1", "1.10.0", "1.4.7", "1.4.2"]);
    let client = host.client();
    let expected = [
        ("howdy", "2.0.0"),
        ("howdy@*", "2.0.0"),
        ("howdy@^1.4", "1.10.0"),
        ("howdy@~1.4", "1.4.7"),
        ("howdy@1.4.2", "1.4.2"),
        ("howdy@>=1.4.0 <1.5.0", "1.4.7"),
        ("howdy@>=2", "2.0.0"),
        ("team/howdy@^3.0.0-beta", "3.0.0-beta.1"),
    ];
    for (reference, version) in expected {
        assert_eq!(task(&client, reference).await.unwrap(), version, "{reference}");
    }
    let error = task(&client, "howdy@^3").await.unwrap_err();
    assert_eq!(error.code(), ErrorCode::VersionUnavailable);
    assert!(error.to_string().contains("1.4.7"), "{error}");
}

#[tokio::test]
async fn a_session_never_holds_two_versions_of_a_skill() {
    let host = Host::start().await;
    release(&host, &["2.0.0", "1.0.0"]);
    let session = open(&host.client()).await;
    session.activate("howdy@1").await.unwrap();
    assert_eq!(session.activate("howdy").await.unwrap().version(), Some("1.0.0"));
    assert_eq!(code(session.activate("howdy@2").await), ErrorCode::VersionUnavailable);
}

#[tokio::test]
async fn a_removed_release_and_an_unversioned_skill_match_no_range() {
    let host = Host::start().await;
    release(&host, &["2.0.0", "1.0.0"]);
    host.publish("plain", "Hi.");
    let client = host.client();
    task(&client, "howdy@1").await.unwrap();
    release(&host, &["2.0.0"]);
    for reference in ["howdy@1", "plain@1"] {
        assert_eq!(code(task(&client, reference).await), ErrorCode::VersionUnavailable);
    }
    assert_eq!(task(&client, "plain@*").await.unwrap(), "Hi.");
}
