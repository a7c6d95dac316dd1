//! Seeing what a write would do, and making it only if what was seen still holds.

use super::write::Change;
use super::{Library, Published, Upload};
use crate::error::{ErrorCode, Result};
use crate::skill::{Digest, SkillName};
use crate::sync::blocking;

impl Library {
    /// What [`publish`](Self::publish) would do now with the valid skills of `upload`.
    pub async fn preview(&self, upload: &Upload) -> Result<Vec<Published>> {
        let (index, upload) = (self.load().await?.index, upload.clone());
        blocking(move || {
            let mut change = Change::to(&index);
            upload.skills.iter().map(|(name, packed)| change.publish(name, packed)).collect()
        })
        .await
    }

    /// The same library, but a write to it is a [`Conflict`](ErrorCode::Conflict) unless each of
    /// these skills still has that current revision. `None` is a skill that isn't on offer.
    #[must_use]
    pub fn expecting(&self, seen: impl IntoIterator<Item = (SkillName, Option<Digest>)>) -> Self {
        Self { expected: seen.into_iter().collect(), ..self.clone() }
    }
}

impl Change {
    pub(super) fn expect(&self, expected: &[(SkillName, Option<Digest>)]) -> Result<()> {
        for (name, seen) in expected {
            let what = match (seen, self.current(name).map(|row| row.digest)) {
                (seen, now) if *seen == now => continue,
                (None, _) => "published",
                (_, None) => "removed",
                _ => "changed",
            };
            let message = format!("`{name}` was {what} by someone else meanwhile");
            return Err(ErrorCode::Conflict.error(message));
        }
        Ok(())
    }
}
