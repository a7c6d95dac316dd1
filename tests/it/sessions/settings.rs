//! No setting of a source is accepted and then ignored.

use skillbelt::Skills;
use skillbelt::library::{Directory, Library};
use skillbelt::source::{Git, InMemory};

use super::*;
use crate::origin;

#[tokio::test]
async fn a_key_that_would_do_nothing_is_an_error() {
    for (source, said) in [
        ("path: x, scope: acme", "scope: a folder has no such setting; it is for an origin"),
        ("path: x, headers: { a: b }", "headers: a folder has no"),
        ("path: x, stale: 1h", "stale: a folder has no"),
        ("path: x, retries: banana", "retries: expected a whole number"),
        ("url: 'git+https://example.com/x', scope: acme", "scope: a git source has no"),
        ("url: 'git+https://example.com/x', headers: { a: b }", "headers: a git source has no"),
        ("url: 'library:x', scope: acme", "scope: a library has no"),
        ("url: 'https://example.com', max_age: 1h", "max_age: an origin has no"),
        ("url: 'https://example.com', optional: true", "optional: an origin has no"),
        ("url: 'https://example.com', retries: banana", "retries: expected a whole number"),
        ("url: 'https://example.com', path: x", "path: give a `url` or a `path`, not both"),
    ] {
        let error = Skills::from_config_str(format!("sources: {{ team: {{ {source} }} }}")).await;
        let error = error.unwrap_err().to_string();
        assert!(error.starts_with(&format!("config:1: sources.team.{said}")), "{error}");
    }
    let error = Skills::from_config_str("Embeddings: { url: x, model: y }").await.unwrap_err();
    assert!(error.to_string().ends_with("did you mean `embeddings`?"));
}

#[tokio::test]
async fn where_the_environment_chooses_the_kind_only_its_users_fail() {
    let config = "sources: { team: { url: '${SKILLBELT_TEST_UNSET:-x}', scope: acme } }
agents: { user: { skills: { sourceName: team } }, other: { skills: false } }";
    let skills = Skills::from_config_str(config).await.unwrap();
    assert!(skills.toolkit("user").await.unwrap_err().to_string().contains("no such setting"));
    skills.toolkit("other").await.unwrap();
}

#[tokio::test]
async fn a_scope_that_no_source_can_honour_is_refused() {
    let tree = two_shelves();
    let sources: [std::sync::Arc<dyn Source>; _] = [
        std::sync::Arc::new(Folder::new(tree.path("team"))),
        std::sync::Arc::new(Git::new(&tree.root().display().to_string()).unwrap()),
        std::sync::Arc::new(Library::new(Directory::new(tree.path("library")))),
        std::sync::Arc::new(InMemory::new()),
    ];
    for source in sources {
        let client = origin::client(source).build().unwrap();
        let error = client.session("team").scope("acme").await.unwrap_err().to_string();
        assert!(error.starts_with("a scope was given"), "{error}");
    }
    assert!(tree.failure(&["list", "--scope", "acme"]).contains("a scope was given"));

    let mixed = client(&tree, Remote::new(&tree, "team"));
    assert_eq!(
        ids(&mixed.session("team").source("community").scope("acme").await.unwrap()).len(),
        3
    );
}

#[test]
fn an_optional_folder_need_not_exist() {
    let tree = two_shelves();
    let config = "sources: { mine: { path: mine, optional: true }, team: team }
agents: { bot: { skills: { sourceName: [mine, team], eager: [refund] } } }";
    tree.file("skillbelt.yaml", config);
    let prompt = || tree.json(&["plan", "--agent", "bot"])["prompt"].to_string();
    assert!(prompt().contains("Ours."));
    tree.skill("mine/refund", "Mine.");
    assert!(prompt().contains("Mine."));
}
