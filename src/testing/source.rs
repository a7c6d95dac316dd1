//! What every [`Source`] must do.

use std::sync::Arc;

use crate::error::ErrorCode;
use crate::session::Client;
use crate::skill::Limits;
use crate::source::{Query, Source};

/// Checks a source that offers at least one skill, and that nobody changes meanwhile.
///
/// # Panics
///
/// With the rule that the source breaks.
pub async fn check_source(source: impl Source) {
    let source: Arc<dyn Source> = Arc::new(source);
    assert_eq!(source.identity(), source.identity(), "its identity must not change");
    let first = source.list(Query::default()).await.expect("it must list");
    let listed = first.inventory.expect("a first listing can't be `unchanged`");
    assert!(!listed.entries.is_empty(), "give the source a skill before checking it");

    let known = Query { known: Some(&first.revision), ..Query::default() };
    let again = source.list(known).await.expect("it must list again");
    let is_same = again.inventory.is_none_or(|again| again.entries == listed.entries);
    assert!(is_same, "unchanged, it must list the same entries in the same order");
    let foreign = source.list(Query { known: Some("unheard of"), ..Query::default() }).await;
    let foreign = foreign.expect("a revision that it doesn't know must not fail it");
    assert!(foreign.inventory.is_some(), "a revision that it doesn't know isn't `unchanged`");

    let client = Client::builder().source("checked", source.clone()).memory_only().build();
    let session = client.expect("a client").session("checked").await.expect("a session must open");
    for entry in session.catalog().all() {
        for release in entry.releases() {
            let skill = session.fetch(entry, release).await;
            skill.expect("each listed release must be a skill, with the listed digest");
        }
    }

    let tiny = Limits { artifact_bytes: 8, unpacked_bytes: 8, ..Limits::default() };
    let refused = source.fetch(&listed.entries[0].release, &tiny).await.map(drop);
    let code = refused.map_err(|error| error.code());
    assert_eq!(code, Err(ErrorCode::LimitExceeded), "it must refuse to read past the limits");
}
