//! A session's releases written down, and a session opened on them again in any process.

use std::sync::Arc;

use futures_util::{StreamExt, stream};
use serde::{Deserialize, Serialize};

use super::drift::differs_in_line_ends;
use super::open::Opened;
use super::{CONCURRENCY, Client, Session, SessionBuilder, Skill};
use crate::catalog::{Catalog, Entry, Range, Release, index};
use crate::error::{Diagnostic, Error, ErrorCode, Result};
use crate::skill::{Digest, SkillName};
use crate::sync::blocking;

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Lock {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub scope: Option<Arc<str>>,
    /// Whether these were all the skills on offer, so that any other is news.
    pub complete: bool,
    pub skills: Vec<Pinned>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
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
    fn new(entry: &Entry, listed: &Release, digest: Digest, version: Option<&str>) -> Self {
        let release = entry.releases().find(|release| release.digest == Some(digest));
        Self {
            name: entry.name.clone(),
            id: entry.qualified.clone(),
            source: entry.source().to_owned(),
            range: None,
            version: version.map(str::to_owned),
            digest,
            location: without_credentials(&release.unwrap_or(listed).location),
            hidden: entry.hidden,
        }
    }

    pub(crate) fn of(skill: &Skill) -> Self {
        Self::new(skill.entry(), &skill.entry().release, skill.digest(), skill.version())
    }

    /// The same, under the name that a model knows it by.
    pub(crate) fn called(self, name: &str) -> Self {
        Self { id: (self.name != name).then(|| name.to_owned()), ..self }
    }

    pub(crate) fn id(&self) -> &str {
        self.id.as_deref().unwrap_or(self.name.as_str())
    }

    /// An entry for exactly this release, wherever `now` says that it is.
    fn entry(&self, now: &Catalog) -> Entry {
        let successor = self.successor(now);
        let offered = successor.and_then(|entry| self.among(entry));
        // A release without a digest may still have the pinned bytes, which loading it will tell.
        let unverified = successor.map(|entry| &entry.release).filter(|now| now.digest.is_none());
        let location = offered.or(unverified).map_or(&self.location, |release| &release.location);
        let release =
            Release { version: self.version.clone(), ..Release::new(location, Some(self.digest)) };
        let description = successor.map_or("", |entry| &entry.description);
        Entry {
            hidden: self.hidden,
            source: self.source.as_str().into(),
            qualified: self.id.clone(),
            declared: successor.and_then(|entry| entry.declared.clone()),
            plugin: successor.and_then(|entry| entry.plugin.clone()),
            file: successor.and_then(|entry| entry.file.clone()),
            is_on_disk: successor.is_some_and(|entry| entry.is_on_disk),
            ..Entry::new(self.name.clone(), description, release)
        }
    }

    fn among<'a>(&self, entry: &'a Entry) -> Option<&'a Release> {
        entry.releases().find(|release| release.digest == Some(self.digest))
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
    /// Writes down these releases. A skill that could never be loaded is left out, rather than
    /// make every lock fail.
    pub(crate) async fn lock(
        &self,
        wanted: Vec<(Arc<Entry>, Option<Range>)>,
        complete: bool,
    ) -> Result<Lock> {
        if let Some((_, error)) = self.failures().next() {
            return Err(error.clone());
        }
        let pins =
            stream::iter(0..wanted.len()).map(|at| self.pin(&wanted[at].0, wanted[at].1.as_ref()));
        let mut skills = Vec::new();
        for pin in pins.buffered(CONCURRENCY).collect::<Vec<_>>().await {
            match pin {
                Ok(pin) => skills.push(pin),
                Err(error) if is_lasting(&error) => tracing::warn!("not in the lock: {error}"),
                Err(error) => return Err(error),
            }
        }
        Ok(Lock { scope: self.scope(), complete, skills })
    }

    /// Writes down one release. One without a digest is read now, which pins it.
    async fn pin(&self, entry: &Arc<Entry>, range: Option<&Range>) -> Result<Pinned> {
        let listed = entry.select(range)?;
        let pinned = match listed.digest {
            Some(digest) if self.active(entry).is_none() => {
                Pinned::new(entry, listed, digest, listed.version.as_deref())
            }
            _ => {
                let skill = self.activate_entry(entry, range).await?;
                Pinned::new(entry, listed, skill.digest(), skill.version())
            }
        };
        Ok(Pinned { range: range.map(Range::to_string), ..pinned })
    }

    /// Loads a pinned skill from its source or the cache, whatever the catalog offers now. A source
    /// that refuses this session refuses the skill too.
    pub(crate) async fn revive(&self, pin: &Pinned) -> Result<Skill> {
        self.0.opened.check_source(pin)?;
        self.recover(pin.entry(self.catalog())).await
    }

    pub(crate) fn scope(&self) -> Option<Arc<str>> {
        self.0.opened.scope.clone()
    }

    pub(crate) fn check_scope(&self, scope: &Option<Arc<str>>) -> Result<()> {
        self.0.opened.check_scope(scope)
    }

    pub(crate) fn is_locked(&self) -> bool {
        self.0.opened.is_locked
    }

    pub(crate) fn is_on(&self, source: &str) -> bool {
        self.0.client.position(source).is_ok_and(|at| self.0.opened.feeds.contains(&at))
    }
}

impl Opened {
    fn check_scope(&self, scope: &Option<Arc<str>>) -> Result<()> {
        if self.scope != *scope {
            let message = "the snapshot was taken under another scope than this session has";
            return Err(ErrorCode::PolicyDenied.error(message));
        }
        Ok(())
    }

    /// A source may fail in part, and still offer the pinned skill.
    fn check_source(&self, pin: &Pinned) -> Result<()> {
        match self.failures.iter().find(|(source, _)| **source == pin.source) {
            Some((_, error)) if pin.successor(&self.catalog).is_none() => Err(error.clone()),
            _ => Ok(()),
        }
    }
}

fn is_lasting(error: &Error) -> bool {
    use ErrorCode::*;
    matches!(
        error.code(),
        ArchiveUnsafe | ArtifactUnsupported | LimitExceeded | SkillInvalid | SkillNotFound
    )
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
        pins: Arc<Lock>,
        key: Digest,
        strict: bool,
    ) -> Result<Session> {
        let builder = pins.skills.iter().fold(self, |builder, pin| builder.source(&pin.source));
        let (client, opened) = builder.open().await?;
        opened.check_scope(&pins.scope)?;
        pins.skills.iter().try_for_each(|pin| opened.check_source(pin))?;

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
            Ok(opened.catalog.with_entries(entries, failures.map(Diagnostic::from).collect()))
        };
        let key = Digest::of_parts([&<[u8; 32]>::from(key)[..], &[u8::from(strict)]]);
        let catalog = opened.catalog.memo.get(key, rebuild).await?;
        Ok(Session::new(client, Opened { catalog, lock: Some(pins), is_locked: strict, ..opened }))
    }
}

/// The entry for a pin. Its description is the catalog's while that still offers the same bytes,
/// and otherwise comes out of the pinned artifact.
async fn restore(client: &Client, now: &Catalog, pin: &Pinned) -> (Entry, Result<()>) {
    let mut entry = pin.entry(now);
    if pin.successor(now).is_some_and(|successor| pin.among(successor).is_some()) {
        return (entry, Ok(()));
    }
    let loaded = client.load(&pin.source, &entry.release).await.map(|loaded| {
        entry.description.clone_from(&loaded.bundle.manifest.description);
        entry.declared = entry.declared.take().or_else(|| loaded.bundle.manifest.declared.clone());
        entry.body = entry.is_on_disk.then(|| loaded.bundle.manifest.body.clone());
    });
    let place = format!("the pinned release of `{}` can't be had", pin.id());
    let loaded = match loaded {
        Err(error) if error.code() == ErrorCode::DigestMismatch => {
            Err(error.and(line_ends_hint(client, pin, &entry.release).await.unwrap_or_default()))
        }
        loaded => loaded,
    };
    (entry, loaded.map_err(|error| error.at(place)))
}

async fn line_ends_hint(client: &Client, pin: &Pinned, release: &Release) -> Option<&'static str> {
    if !client.feed(&pin.source).ok()?.source.is_local() {
        return None;
    }
    let as_it_is = Release { digest: None, ..release.clone() };
    let (now, pinned) = (client.load(&pin.source, &as_it_is).await.ok()?, pin.digest);
    let differs = blocking(move || Ok(differs_in_line_ends(&now.bundle.files, pinned)));
    differs.await.ok()?.then_some(
        "; only its line ends differ, so keep git from converting them, with `* -text` in \
         the skills' .gitattributes",
    )
}
