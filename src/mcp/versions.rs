//! The versions of each skill that have been handed out, so that a read gets the version of its
//! load, in this process or another. Only digests are held: the bytes are the caches' to keep.

use std::sync::{Arc, Mutex};

use serde::{Deserialize, Serialize};

use crate::cache::{get_record, put_record};
use crate::error::Result;
use crate::offer::Named;
use crate::recent::Recent;
use crate::session::{Session, Skill};
use crate::skill::Digest;
use crate::sync::lock;

/// How many versions of one skill stay readable.
const KEPT: usize = 4;
const TAG_LENGTH: usize = 12;
/// Enough for some 60,000 skills.
const CAPACITY: usize = 64 << 20;

/// By the skill's name, the latest last.
#[derive(Clone)]
pub(super) struct Versions(Arc<Mutex<Recent<Arc<str>, Vec<Version>>>>);

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Version {
    digest: Digest,
    number: Option<String>,
}

impl Default for Versions {
    fn default() -> Self {
        Self(Arc::new(Mutex::new(Recent::new(CAPACITY))))
    }
}

impl Versions {
    /// Notes that this process has handed out a version.
    pub(super) fn note(&self, Named { name, skill }: &Named) {
        let mut all = lock(&self.0);
        let earlier = all.get(name).cloned().unwrap_or_default();
        all.put(name.clone(), followed_by(earlier, skill), KEPT * size_of::<Version>());
    }

    /// Notes it in the cache too, for a host that starts a process for each call, and for replicas.
    pub(super) async fn share(&self, session: &Session, named: &Named) {
        self.note(named);
        let skill = &named.skill;
        let (Some(cache), Ok(key)) = (session.client().cache(), key(session, skill)) else {
            return;
        };
        session.keep(skill).await;
        let earlier = shared(session, skill).await;
        if earlier.last() != Some(&Version::of(skill))
            && let Ok(record) = serde_json::to_vec(&followed_by(earlier, skill))
            && let Err(error) = put_record(cache, key, record).await
        {
            tracing::warn!(code = %error.code(), "a version was not recorded: {error}");
        }
    }

    pub(super) fn has(&self, name: &str) -> bool {
        lock(&self.0).get(name).is_some()
    }

    /// The version that `tag` names, or without one the only version that could be meant. It goes
    /// by way of the current one, so that withdrawing a skill ends its older versions too.
    pub(super) async fn find(
        &self,
        session: &Session,
        mut current: Named,
        tag: Option<&str>,
    ) -> Option<Named> {
        let own = lock(&self.0).get(&current.name).cloned().unwrap_or_default();
        let latest = Version::of(&current.skill);
        let is_meant = |version: &Version| tag == Some(&tag_of(version.digest));
        let meant = match (tag, &own[..]) {
            (Some(_), _) => match own.into_iter().chain([latest.clone()]).find(is_meant) {
                Some(version) => version,
                None => shared(session, &current.skill).await.into_iter().find(is_meant)?,
            },
            (None, [only]) => only.clone(),
            (None, []) if shared(session, &current.skill).await.iter().all(|it| *it == latest) => {
                latest.clone()
            }
            (None, _) => return None,
        };
        if meant.digest != latest.digest {
            let mut entry = current.skill.entry().clone();
            (entry.release.digest, entry.release.version) = (Some(meant.digest), meant.number);
            current.skill = session.recover(entry).await.ok()?;
        }
        self.note(&current);
        Some(current)
    }
}

impl Version {
    fn of(skill: &Skill) -> Self {
        Self { digest: skill.digest(), number: skill.version().map(str::to_owned) }
    }
}

/// What names a version to a client.
pub(super) fn tag_of(digest: Digest) -> String {
    digest.to_hex()[..TAG_LENGTH].to_owned()
}

/// Takes `name@tag` apart. Anything else is a name.
pub(super) fn split(reference: &str) -> (&str, Option<&str>) {
    match reference.split_once('@') {
        Some((name, tag)) if tag.len() == TAG_LENGTH => (name, Some(tag)),
        _ => (reference, None),
    }
}

fn followed_by(mut versions: Vec<Version>, skill: &Skill) -> Vec<Version> {
    versions.retain(|earlier| earlier.digest != skill.digest());
    versions.push(Version::of(skill));
    versions.split_off(versions.len().saturating_sub(KEPT))
}

/// The versions that any process has handed out, as far as the cache remembers.
async fn shared(session: &Session, skill: &Skill) -> Vec<Version> {
    let read = async {
        let (_, record) = get_record(session.client().cache()?, key(session, skill).ok()?).await?;
        serde_json::from_slice(&record).ok()
    };
    read.await.unwrap_or_default()
}

/// It covers the source's credentials and the scope, so no tenant can name another's version.
fn key(session: &Session, skill: &Skill) -> Result<Digest> {
    let (source, _) = session.origin_of(skill.entry())?;
    let mut place = source.identity().to_hex();
    if source.is_local() {
        // Projects share a cache, and each has a `./skills`.
        place += &std::path::absolute(source.location()).unwrap_or_default().to_string_lossy();
    }
    let scope = session.scope().unwrap_or_default();
    Ok(Digest::of_parts(["mcp versions 1", &place, &scope, skill.name().as_str()]))
}
