//! A store that is down or silent.

use std::time::Duration;

use skillbelt::library::Library;
use skillbelt::{Client, ErrorCode};

use super::handles::{instructions, replica, upload};
use super::watched::{Fault, Watched};
use crate::support::Tree;

#[tokio::test]
async fn a_store_that_is_down_or_silent_is_unavailable_and_then_recovers() {
    let tree = Tree::new();
    let store = Watched::new(tree.root());
    Library::new(store.clone()).publish(&upload("tone", "One.").await).await.unwrap();
    let reader = replica(Library::new(store.clone()).timeout(Duration::from_secs(1)));
    for fault in [Fault::Down, Fault::PauseAt("read")] {
        store.set(Some(fault));
        let error = instructions(&reader, "tone").await.unwrap_err();
        assert_eq!(error.code(), ErrorCode::OriginUnavailable);
        store.set(None);
        assert_eq!(instructions(&reader, "tone").await.unwrap(), "One.");
    }
}

#[tokio::test]
async fn a_stale_catalog_stands_in_where_that_is_allowed() {
    let tree = Tree::new();
    let store = Watched::new(tree.root());
    let library = Library::new(store.clone());
    library.publish(&upload("tone", "One.").await).await.unwrap();
    let builder =
        Client::builder().source("team", library).stale("team", Duration::from_secs(3600));
    let reader = builder.memory_only().build().unwrap();
    instructions(&reader, "tone").await.unwrap();

    store.set(Some(Fault::Down));
    let session = reader.session("team").await.unwrap();
    assert!(session.is_stale());
    assert_eq!(session.activate("tone").await.unwrap().instructions(), "One.");
}

#[tokio::test]
async fn a_session_that_waits_behind_a_silent_request_shares_its_timeout() {
    let tree = Tree::new();
    let store = Watched::new(tree.root());
    let reader = replica(Library::new(store.clone()).timeout(Duration::from_secs(1)));
    store.set(Some(Fault::PauseAt("read")));
    let later = async {
        store.paused.notified().await;
        reader.session("team").await
    };
    let (first, later) = tokio::join!(reader.session("team").into_future(), later);
    assert_eq!(first.unwrap_err(), later.unwrap_err());
    assert_eq!(store.requests(), ["read"]);
}
