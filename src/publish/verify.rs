//! Checking what a source really serves, past every cache of ours.

use futures_util::{StreamExt, stream};

use crate::catalog::{Entry, Release};
use crate::error::{Diagnostic, Result};
use crate::session::{CONCURRENCY, Session};
use crate::skill::Bundle;
use crate::sync::blocking;

/// What [`verify`] found.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Verified {
    /// How many releases were downloaded and opened, or failed to be.
    pub releases: usize,
    /// An error for each release that can't be used, and a warning for each oddity.
    pub findings: Vec<Diagnostic>,
}

/// Downloads every release that `session` lists, old ones included, and checks each as activating
/// it would. `progress` is told how many of how many are done.
pub async fn verify(session: &Session, mut progress: impl FnMut(usize, usize)) -> Verified {
    let entries = session.catalog().all().iter();
    let all: Vec<_> = entries.flat_map(|entry| entry.releases().map(move |r| (entry, r))).collect();
    let checks = stream::iter(0..all.len()).map(|at| check(session, all[at].0, all[at].1));
    let mut checks = checks.buffered(CONCURRENCY).enumerate();

    let mut findings: Vec<_> = session.warnings().cloned().collect();
    while let Some((at, outcome)) = checks.next().await {
        let (entry, release) = all[at];
        let version = release.version.iter().map(|version| format!("@{version}"));
        let place = entry.id().to_owned() + &version.collect::<String>();
        findings
            .extend(outcome.unwrap_or_else(|error| Some(error.into())).map(|f| f.in_file(place)));
        progress(at + 1, all.len());
    }
    Verified { releases: all.len(), findings }
}

async fn check(session: &Session, entry: &Entry, release: &Release) -> Result<Option<Diagnostic>> {
    let ((source, limits), digest) = (session.origin_of(entry)?, release.digest);
    let artifact = source.fetch(release, &limits).await?;
    let bundle = blocking(move || Bundle::open(artifact.bytes, digest, &limits)).await?;
    Ok(entry.disagreement(&bundle))
}
