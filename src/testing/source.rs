//! What every [`Source`] must do.

use std::sync::Arc;

use crate::error::ErrorCode;
use crate::session::{Client, Session};
use crate::skill::{Bundle, Limits};
use crate::source::{Query, Source};

/// Checks a source that offers at least one skill, and that nobody changes meanwhile. Give it two
/// or more, with equal version numbers, to check that one is never served for another.
///
/// # Panics
///
/// With the rule that the source breaks.
pub async fn check_source(source: impl Source) {
    check(Arc::new(source), &[None]).await;
}

/// As [`check_source`], for a source with tenants: each of `scopes` needs at least one skill.
///
/// # Panics
///
/// With the rule that the source breaks.
pub async fn check_scoped_source(source: impl Source, scopes: &[&str]) {
    assert!(source.has_scopes(), "it must say that it has scopes");
    check(Arc::new(source), &Vec::from_iter(scopes.iter().copied().map(Some))).await;
}

async fn check(source: Arc<dyn Source>, scopes: &[Option<&str>]) {
    assert_eq!(source.identity(), source.identity(), "its identity must not change");
    // One client for all, since what it remembers of one skill or tenant must not serve another.
    let client = Client::builder().source("checked", source.clone()).memory_only().build();
    let client = client.expect("a client");
    for &scope in scopes {
        check_listing(&*source, Query { scope, ..Query::default() }).await;
        let session = match scope {
            Some(scope) => client.session("checked").scope(scope).await,
            None => client.session("checked").await,
        };
        check_releases(&*source, &session.expect("a session must open")).await;
    }
}

async fn check_listing(source: &dyn Source, query: Query<'_>) {
    let first = source.list(query).await.expect("it must list");
    let listed = first.inventory.expect("a first listing can't be `unchanged`");
    assert!(!listed.entries.is_empty(), "give the source a skill before checking it");

    let known = Query { known: Some(&first.revision), ..query };
    let again = source.list(known).await.expect("it must list again");
    let is_same = again.inventory.is_none_or(|again| again.entries == listed.entries);
    assert!(is_same, "unchanged, it must list the same entries in the same order");
    let foreign = source.list(Query { known: Some("unheard of"), ..query }).await;
    let foreign = foreign.expect("a revision that it doesn't know must not fail it");
    assert!(foreign.inventory.is_some(), "a revision that it doesn't know isn't `unchanged`");

    let tiny = Limits { artifact_bytes: 8, unpacked_bytes: 8, ..Limits::default() };
    let refused = source.fetch(&listed.entries[0].release, &tiny).await.map(drop);
    let code = refused.map_err(|error| error.code());
    assert_eq!(code, Err(ErrorCode::LimitExceeded), "it must refuse to read past the limits");
}

async fn check_releases(source: &dyn Source, session: &Session) {
    for entry in session.catalog().all() {
        for release in entry.releases() {
            let skill = session.fetch(entry, release).await;
            let skill = skill.expect("each listed release must be a skill, with the listed digest");
            let own = source.fetch(release, &Limits::default()).await.expect("it must fetch again");
            let own =
                Bundle::open(own.bytes, None, &Limits::default()).expect("it must open again");
            let name = &entry.name;
            assert!(own.files == skill.bundle().files, "a session must get the files of `{name}`");
        }
    }
}
