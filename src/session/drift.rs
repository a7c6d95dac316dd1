//! How a lock differs from the releases on offer now.

use std::collections::BTreeMap;
use std::fmt;

use serde::Serialize;

use super::{Lock, Pinned, Session, Skill};
use crate::error::{ErrorCode, Result, Severity};
use crate::skill::{Digest, File, Files, archive};
use crate::suggest;
use crate::sync::blocking;

/// One skill that [`Toolkit::relock`](crate::Toolkit::relock) pins otherwise than the earlier lock.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Drift {
    /// Its id.
    pub name: String,
    /// What became of it.
    pub change: DriftKind,
    /// The version that was pinned, if it had one.
    pub from: Option<String>,
    /// The version that is pinned now.
    pub to: Option<String>,
    #[serde(skip)]
    pins: [Option<Pinned>; 2],
    #[serde(skip)]
    session: Session,
}

/// What became of a skill between two locks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum DriftKind {
    /// It is new.
    Added,
    /// Its files differ.
    Changed,
    /// Its files differ only in LF and CRLF, as git's `autocrlf` makes them.
    LineEnds,
    /// Its bytes are the same, but not its source, its place there or the range that selects it.
    Moved,
    /// It is gone.
    Removed,
}

impl fmt::Display for DriftKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Added => "added",
            Self::Changed => "changed",
            Self::LineEnds => "changed only in line ends",
            Self::Moved => "moved",
            Self::Removed => "removed",
        })
    }
}

impl Drift {
    /// The skill as it was pinned, from its source or the cache. `None` if it is new.
    pub async fn before(&self) -> Result<Option<Skill>> {
        self.load(&self.pins[0]).await
    }

    /// The skill as it is pinned now. `None` if it is gone.
    pub async fn after(&self) -> Result<Option<Skill>> {
        self.load(&self.pins[1]).await
    }

    async fn load(&self, pin: &Option<Pinned>) -> Result<Option<Skill>> {
        match pin {
            Some(pin) => self.session.revive(pin).await.map(Some),
            None => Ok(None),
        }
    }

    async fn is_in_line_ends(&self, pinned: Digest) -> bool {
        let Ok(Some(after)) = self.after().await else { return false };
        let before = self.before().await.ok().flatten();
        let compare = move || {
            let files = &after.bundle().files;
            Ok(match before.as_ref().map(|before| &before.bundle().files) {
                Some(was) => was != files && converted(was, "\n") == converted(files, "\n"),
                None => differs_in_line_ends(files, pinned),
            })
        };
        blocking(compare).await.unwrap_or(false)
    }
}

/// Whether a folder's `files` had the digest `pinned` in a checkout with other line ends.
pub(super) fn differs_in_line_ends(files: &Files, pinned: Digest) -> bool {
    let digest = |end| archive::tar(&converted(files, end)).map(Digest::of);
    ["\n", "\r\n"].into_iter().any(|end| digest(end).is_ok_and(|digest| digest == pinned))
}

fn converted(files: &Files, end: &str) -> Files {
    let convert = |file: &File| match str::from_utf8(&file.bytes) {
        Ok(text) if !text.contains('\0') => {
            File::new(text.replace("\r\n", "\n").replace('\n', end), file.executable)
        }
        _ => file.clone(),
    };
    files.iter().map(|(path, file)| (path.clone(), convert(file))).collect()
}

impl Session {
    /// `now`, but with each pin of `earlier` that still holds, or that `only` leaves alone.
    pub(crate) async fn relock(
        &self,
        earlier: Option<&Lock>,
        now: Lock,
        only: &[&str],
    ) -> Result<(Lock, Vec<Drift>)> {
        let mut pairs = BTreeMap::<String, [Option<Pinned>; 2]>::new();
        for (side, lock) in [earlier, Some(&now)].into_iter().enumerate() {
            for pin in lock.iter().flat_map(|lock| &lock.skills) {
                pairs.entry(pin.id().to_owned()).or_default()[side] = Some(pin.clone());
            }
        }
        if let Some(name) = only.iter().find(|name| !pairs.contains_key(**name)) {
            let hint = suggest::hint(name, pairs.keys().map(String::as_str));
            let message = format!("neither the lock nor this agent has a skill `{name}`{hint}");
            return Err(ErrorCode::SkillNotFound.error(message));
        }

        let (mut skills, mut drifts) = (Vec::new(), Vec::new());
        for (name, [old, new]) in pairs {
            let is_wanted = only.is_empty() || only.contains(&name.as_str());
            let change = match (&old, &new) {
                _ if !is_wanted => None,
                (None, _) => Some(DriftKind::Added),
                (_, None) => Some(DriftKind::Removed),
                (Some(old), Some(new)) => change(old, new),
            };
            let Some(change) = change else {
                skills.extend(old);
                continue;
            };
            // A typo must not pass for a removal, and take the pin with it.
            if let (DriftKind::Removed, Some(why)) = (change, self.catalog().failure_of(&name))
                && why.severity == Severity::Error
            {
                let message = format!("`{name}` would lose its pin; first fix {why}");
                return Err(ErrorCode::SkillInvalid.error(message));
            }
            skills.extend(new.clone());
            let [from, to] = [&old, &new].map(|pin| pin.as_ref()?.version.clone());
            let mut drift =
                Drift { name, change, from, to, pins: [old, new], session: self.clone() };
            if let (DriftKind::Changed, Some(old)) = (change, &drift.pins[0])
                && drift.is_in_line_ends(old.digest).await
            {
                drift.change = DriftKind::LineEnds;
            }
            drifts.push(drift);
        }
        Ok((Lock { skills, ..now }, drifts))
    }

    /// Has the cache keep the skills that were read, since a folder keeps no earlier versions.
    pub(crate) async fn keep_active(&self) {
        for entry in self.catalog().all() {
            if let Some(skill) = self.active(entry) {
                self.keep(&skill).await;
            }
        }
    }
}

/// A git commit, the second line of a location, moves on without the skill.
fn change(old: &Pinned, new: &Pinned) -> Option<DriftKind> {
    let [was, is] = [old, new].map(|pin| (&pin.source, pin.location.lines().next(), &pin.range));
    if (old.digest, old.hidden) != (new.digest, new.hidden) {
        Some(DriftKind::Changed)
    } else {
        (was != is).then_some(DriftKind::Moved)
    }
}
