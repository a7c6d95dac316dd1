//! Carrying releases over from the site that was published before. A version names fixed content.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bytes::Bytes;
use url::Url;

use super::Site;
use super::pack::Packed;
use crate::catalog::{Entry, Inventory, Reference, Release, index, parse_version};
use crate::error::{Error, ErrorCode, Result, Severity};
use crate::skill::{Digest, Limits, ResourcePath, archive};
use crate::sync::blocking;

/// Stands in for wherever a site is deployed, so that its URLs resolve.
const HOST: &str = "https://site.invalid/";

/// A site in a folder.
pub(super) struct Prior {
    root: PathBuf,
    pub inventory: Inventory,
}

impl Prior {
    pub(super) fn read(root: &Path) -> Result<Self> {
        let file = root.join(index::FOLDER).join("index.json");
        let bytes = fs::read(&file).map_err(|error| Error::io(&file, error))?;
        let url = Url::parse(&format!("{HOST}{}/index.json", index::FOLDER));
        let url = url.map_err(|error| ErrorCode::CatalogInvalid.error(error))?;
        let inventory = index::parse(&bytes, &url, false).map_err(|e| e.at(file.display()))?;
        Ok(Self { root: root.to_owned(), inventory })
    }

    fn packed(&self, release: &Release) -> Result<Packed> {
        let path =
            Url::parse(&release.location).map(|url| url.path().to_owned()).unwrap_or_default();
        let path = percent_encoding::percent_decode_str(&path).decode_utf8_lossy();
        let file = self.root.join(ResourcePath::parse(path.trim_start_matches('/'))?.as_str());
        let bytes = Bytes::from(fs::read(&file).map_err(|error| Error::io(&file, error))?);
        let digest = Digest::of(&bytes);
        if release.digest != Some(digest) {
            let error =
                ErrorCode::DigestMismatch.error("these aren't the bytes that its index names");
            return Err(error.at(file.display()));
        }
        let version = release.version.as_deref().and_then(parse_version).map(|v| v.to_string());
        Ok(Packed::published(bytes, digest, version))
    }
}

impl Site {
    /// Adds the releases of the site in the folder `prior`, for the skills that this one has.
    ///
    /// Unchanged skills keep their published bytes. Other content under a version that was
    /// published is a [`Conflict`](ErrorCode::Conflict).
    pub async fn after(self, prior: impl Into<PathBuf>) -> Result<Self> {
        let prior = prior.into();
        blocking(move || self.carry(&Prior::read(&prior)?)).await
    }

    /// Withdraws the earlier releases that `reference`, such as `howdy@1.0.0` or `howdy@<2`, matches.
    pub fn without(mut self, reference: &str) -> Result<Self> {
        let Reference { id, range } = Reference::parse(reference)?;
        let invalid = |why| ErrorCode::VersionUnavailable.error(why).at(format!("`{reference}`"));
        let range = range.ok_or_else(|| invalid("name the releases to drop, as in NAME@1.0.0"))?;
        let listed = self.skills.iter_mut().find(|(name, _)| **name == id);
        let (_, listed) = listed.ok_or_else(|| invalid("the site has no such skill"))?;
        if range.admits(listed.current.version.as_deref()) {
            return Err(invalid("that is the current release; change or remove the skill instead"));
        }
        let before = listed.history.len();
        listed.history.retain(|release| !range.admits(release.version.as_deref()));
        if listed.history.len() == before {
            return Err(invalid("no earlier release matches"));
        }
        Ok(self)
    }

    fn carry(mut self, prior: &Prior) -> Result<Self> {
        let is_error = |warning: &&crate::Diagnostic| warning.severity == Severity::Error;
        if let Some(skipped) = prior.inventory.warnings.iter().find(is_error) {
            let message = skipped.to_string().replace(HOST, "");
            return Err(ErrorCode::CatalogInvalid.error(message).at(prior.root.display()));
        }
        for entry in &prior.inventory.entries {
            if self.skills.contains_key(&entry.name) {
                self.carry_skill(entry, prior)?;
            } else if let Some(broken) =
                self.warnings.iter().find(|w| is_error(w) || w.code == "library_missing")
            {
                // A typo must not pass for a withdrawal, and take the history with it.
                let message =
                    format!("`{}` would lose its releases; first fix {broken}", entry.name);
                return Err(ErrorCode::SkillInvalid.error(message));
            }
        }
        self.tidy_history();
        Ok(self)
    }

    fn carry_skill(&mut self, entry: &Entry, prior: &Prior) -> Result<()> {
        let Some(listed) = self.skills.get_mut(&entry.name) else { return Ok(()) };
        if listed.current.version.is_none() && entry.release.version.is_some() {
            return Err(ErrorCode::SkillInvalid.error(format_args!(
                "`{}` would lose its releases; give it a `metadata.version` such as 1.4.2 again",
                entry.name
            )));
        }
        for release in entry.releases() {
            let old = prior.packed(release)?;
            let mut ours = std::iter::once(&mut listed.current).chain(&mut listed.history);
            match (ours.find(|new| new.version == old.version), &old.version) {
                (Some(new), _) if have_same_files(new, &old) => {
                    *new = Arc::new(Packed {
                        bytes: old.bytes,
                        digest: old.digest,
                        ..(**new).clone()
                    });
                }
                (Some(_), Some(version)) => {
                    return Err(ErrorCode::Conflict.error(format_args!(
                        "`{}` {version} was published with other content; raise its `metadata.version`",
                        entry.name
                    )));
                }
                (None, Some(_)) => listed.history.push(Arc::new(old)),
                (_, None) => {}
            }
        }
        Ok(())
    }
}

/// Compression can differ between builds where the content doesn't.
fn have_same_files(a: &Packed, b: &Packed) -> bool {
    let files = |packed: &Packed| archive::unpack(packed.bytes.clone(), &Limits::default()).ok();
    a.digest == b.digest || files(a).is_some_and(|a| Some(a) == files(b))
}
