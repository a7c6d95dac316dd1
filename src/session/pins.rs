//! A session's releases written down, and a session opened on them again in any process.

use std::sync::Arc;

use futures_util::{StreamExt, stream};
use serde::{Deserialize, Serialize};

use super::open::Opened;
use super::{CONCURRENCY, Client, Session, SessionBuilder};
use crate::catalog::{Catalog, Entry, Range, Release, index};
use crate::error::{Diagnostic, ErrorCode, Result};
use crate::skill::{Digest, SkillName};

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Pins {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub scope: Option<Arc<str>>,
    /// Whether these were all the skills on offer, so that any other is news.
    pub complete: bool,
    pub skills: Vec<Pinned>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Pinned {
    pub name: SkillName,
    /// Its id, if another skill took its name.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    pub source: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub range: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub version: Option<String>,
    pub digest: Digest,
    pub location: String,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub hidden: bool,
}

impl Pinned {
    pub(crate) fn id(&self) -> &str {
        self.id.as_deref().unwrap_or(self.name.as_str())
    }

    /// What `catalog` offers in its place now.
    pub(super) fn successor<'a>(&self, catalog: &'a Catalog) -> Option<&'a Arc<Entry>> {
        let namesakes = catalog.named(self.name.as_str()).iter();
        let mut ours = namesakes.filter(|entry| entry.source() == self.source);
        let place = self.location.lines().next();
        ours.clone().find(|entry| Some(entry.release.place()) == place).or_else(|| ours.next())
    }
}

impl Session {
    /// Writes down one release. One without a digest is read now, which pins it.
    pub(crate) async fn pin(&self, entry: &Arc<Entry>, range: Option<&Range>) -> Result<Pinned> {
        let listed = entry.select(range)?;
        let (digest, version) = match listed.digest.filter(|_| self.active(entry).is_none()) {
            Some(digest) => (digest, listed.version.clone()),
            None => {
                let skill = self.activate_entry(entry, range).await?;
                (skill.digest(), skill.version().map(str::to_owned))
            }
        };
        let release = entry.releases().find(|release| release.digest == Some(digest));
        let location = &release.unwrap_or(listed).location;
        Ok(Pinned {
            name: entry.name.clone(),
            id: entry.qualified.clone(),
            source: entry.source().to_owned(),
            range: range.map(Range::to_string),
            version,
            digest,
            location: without_credentials(location),
            hidden: entry.hidden,
        })
    }

    pub(crate) fn scope(&self) -> Option<Arc<str>> {
        self.0.opened.scope.clone()
    }
}

/// A signed URL is a secret, and will have expired anyway.
fn without_credentials(location: &str) -> String {
    match url::Url::parse(location) {
        Ok(url) if url.has_host() => index::public(&url),
        _ => location.to_owned(),
    }
}

impl SessionBuilder {
    /// Opens a session whose catalog is exactly `pins`, which hash to `key`. The sources are still
    /// asked, so that access which has been revoked stays revoked.
    ///
    /// A release that can no longer be had is an error if `strict`, and otherwise a warning.
    pub(crate) async fn reopen(
        self,
        pins: Arc<Pins>,
        key: Digest,
        strict: bool,
    ) -> Result<Session> {
        let builder = pins.skills.iter().fold(self, |builder, pin| builder.source(&pin.source));
        let (client, opened) = builder.open().await?;
        if opened.scope != pins.scope {
            let message = "the snapshot was taken under another scope than this session has";
            return Err(ErrorCode::PolicyDenied.error(message));
        }
        let is_needed = |source: &str| pins.skills.iter().any(|pin| pin.source == source);
        if let Some((_, error)) = opened.failures.iter().find(|(source, _)| is_needed(source)) {
            return Err(error.clone());
        }

        let rebuild = async {
            let entries = stream::iter(0..pins.skills.len())
                .map(|at| restore(&client, &opened.catalog, &pins.skills[at]))
                .buffered(CONCURRENCY);
            let (mut entries, failures): (Vec<_>, Vec<_>) = entries.unzip().await;
            let mut failures = failures.into_iter().filter_map(Result::err).peekable();
            if let Some(error) = failures.next_if(|_| strict) {
                return Err(error);
            }
            entries.sort_by(|a, b| (&a.name, &a.qualified).cmp(&(&b.name, &b.qualified)));
            Ok(Catalog::new(entries, failures.map(Diagnostic::from).collect()))
        };
        let key = Digest::of(format!("{key} {strict}"));
        let catalog = opened.catalog.memo.get(key, rebuild).await?;
        Ok(Session::new(client, Opened { catalog, pins: Some(pins), ..opened }))
    }
}

/// The entry for a pin. Its description is the catalog's while that still offers the same bytes,
/// and otherwise comes out of the pinned artifact.
async fn restore(client: &Client, now: &Catalog, pin: &Pinned) -> (Entry, Result<()>) {
    let successor = pin.successor(now);
    let offered = successor.and_then(|e| e.releases().find(|r| r.digest == Some(pin.digest)));
    // A release without a digest may still have the pinned bytes, which loading it will tell.
    let unverified = successor.map(|entry| &entry.release).filter(|now| now.digest.is_none());
    let release = Release {
        version: pin.version.clone(),
        digest: Some(pin.digest),
        location: offered.or(unverified).map_or(&pin.location, |release| &release.location).clone(),
    };
    let mut entry = Entry {
        hidden: pin.hidden,
        source: pin.source.as_str().into(),
        qualified: pin.id.clone(),
        file: successor.and_then(|entry| entry.file.clone()),
        ..Entry::new(pin.name.clone(), "", release)
    };
    if let Some(successor) = successor.filter(|_| offered.is_some()) {
        entry.description.clone_from(&successor.description);
        return (entry, Ok(()));
    }
    let loaded = client.load(&pin.source, &entry.release).await.map(|loaded| {
        entry.description.clone_from(&loaded.bundle.manifest.description);
        entry.body = entry.file.is_some().then(|| loaded.bundle.manifest.body.clone());
    });
    let place = format!("the pinned release of `{}` can't be had", pin.id());
    (entry, loaded.map_err(|error| error.at(place)))
}
