//! Carrying releases over from the site that was published before. A version names fixed content.

use std::path::PathBuf;
use std::sync::Arc;

use super::Site;
use super::pack::Packed;
use super::prior::Prior;
use super::site::Listed;
use crate::catalog::{Entry, Reference, Release, parse_version, version};
use crate::error::{Diagnostic, ErrorCode, Result, Severity};
use crate::skill::{Digest, Limits, archive};
use crate::sync::blocking;

/// Where a site's earlier releases come from.
#[derive(Clone, Debug, Default)]
pub(super) enum Base {
    /// The site that it is written over.
    #[default]
    Replaced,
    /// Nowhere.
    Fresh,
    /// The site that was in `root`, with that index. Until then this one was `bare`.
    Carried { root: PathBuf, index: Digest, bare: Arc<Site> },
}

impl Site {
    /// Adds the releases of the site in the folder `prior`, for the skills that this one has.
    /// Otherwise [`write`](Self::write) does so with the site that it replaces.
    ///
    /// Unchanged skills keep their published bytes. Other content under a version that was
    /// published is a [`Conflict`](ErrorCode::Conflict).
    pub async fn after(self, prior: impl Into<PathBuf>) -> Result<Self> {
        let root = prior.into();
        blocking(move || {
            let _turn = Prior::take_turn(&root)?;
            let prior = Prior::read(&root)?;
            let bare = Arc::new(self.clone());
            let site = self.carry(&prior)?;
            Ok(Self { base: Base::Carried { root: prior.root, index: prior.index, bare }, ..site })
        })
        .await
    }

    /// Keeps nothing of the site that it is written over, and checks nothing against it.
    #[must_use]
    pub fn fresh(self) -> Self {
        Self { base: Base::Fresh, ..self }
    }

    /// Withdraws the earlier releases that `reference`, such as `howdy@1.0.0` or `howdy@<2`, matches.
    pub fn without(mut self, reference: &str) -> Result<Self> {
        self.drop_releases(reference)?;
        self.dropped.push(reference.to_owned());
        Ok(self)
    }

    /// This site as it must be to replace `old`, which another build may have written meanwhile.
    pub(super) fn over(self, old: &Prior) -> Result<Self> {
        let bare = match &self.base {
            Base::Replaced => self.clone(),
            Base::Carried { root, index, bare } if *root == old.root && *index != old.index => {
                Self::clone(bare)
            }
            _ => return Ok(self),
        };
        let mut site = bare.carry(old)?;
        for reference in &self.dropped {
            // The other build may have dropped them too.
            site.drop_releases(reference).ok();
        }
        Ok(site)
    }

    fn drop_releases(&mut self, reference: &str) -> Result<()> {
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
        Ok(())
    }

    fn carry(mut self, prior: &Prior) -> Result<Self> {
        let is_error = |warning: &&Diagnostic| warning.severity == Severity::Error;
        if let Some(skipped) = prior.inventory.warnings.iter().find(is_error) {
            return Err(prior.damaged(skipped));
        }
        for entry in &prior.inventory.entries {
            if self.skills.contains_key(&entry.name) {
                self.carry_skill(entry, prior)?;
                continue;
            }
            let any_fault =
                self.warnings.iter().find(|w| is_error(w) || w.code == "library_missing");
            if let Some(broken) =
                self.session.catalog().failure_of(entry.name.as_str()).or(any_fault)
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

    fn carry_skill(&mut self, old: &Entry, prior: &Prior) -> Result<()> {
        let catalog = self.session.catalog();
        let (name, Some(listed)) = (&old.name, self.skills.get_mut(&old.name)) else {
            return Ok(());
        };
        // A library or an origin lists its own earlier releases, where a folder has only the one.
        let has_history = catalog.get(name.as_str()).is_some_and(|e| e.release.digest.is_some());
        let is_withdrawn = |version: &str| {
            let reference = format!("{name}@={version}");
            has_history && Reference::parse(&reference).is_ok_and(|it| catalog.is_withdrawn(&it))
        };

        let mut kept = Vec::new();
        for release in old.releases() {
            let version = Prior::version(release);
            let mut ours = std::iter::once(&mut listed.current).chain(&mut listed.history);
            if let Some(new) = ours.find(|new| new.version == version) {
                keep_published_bytes(new, release, prior).map_err(|e| e.at(format!("`{name}`")))?;
            } else if let Some(version) = version {
                if is_withdrawn(&version) || listed.rolls_back(&version, old) {
                    continue;
                }
                if listed.current.version.is_none() {
                    return Err(ErrorCode::SkillInvalid.error(format_args!(
                        "`{name}` would lose its releases; give it a `metadata.version` such as 1.4.2 again"
                    )));
                }
                kept.push(release);
            }
        }

        let versions: Vec<_> = kept.iter().filter_map(|old| old.version.as_deref()).collect();
        if has_history && !versions.is_empty() {
            let message = format!(
                "`{name}` {} isn't among the releases built, and stays published until it is dropped",
                versions.join(", ")
            );
            self.warnings.push(Diagnostic::warning("release_kept", message));
        }
        for release in &kept {
            listed.history.push(Arc::new(prior.packed(release)?));
        }
        // A prerelease is had only by asking for it, so the release that was current stays so.
        let unversioned = (!has_history && old.release.version.is_none()).then_some(&old.release);
        let is_stable = |release: &&Release| !version::is_prerelease(release.version.as_deref());
        let stable = unversioned.into_iter().chain(kept).find(is_stable);
        if let Some(stable) = stable
            && listed.current.is_prerelease()
        {
            let stable = Arc::new(prior.described(old, stable)?);
            listed.history.push(std::mem::replace(&mut listed.current, stable));
        }
        Ok(())
    }
}

impl Listed {
    /// Whether making the current release current again goes back over `version` of `old`, which
    /// ranges must then not select either.
    fn rolls_back(&self, version: &str, old: &Entry) -> bool {
        let number = |version: &Option<String>| version.as_deref().and_then(parse_version);
        let (now, before) = (number(&self.current.version), number(&old.release.version));
        let was_published = old.history.iter().any(|release| number(&release.version) == now);
        let version = parse_version(version);
        was_published && !self.current.is_prerelease() && now < version && version <= before
    }
}

/// Gives `new` the bytes of `release`, which has its version, if that has the same files.
fn keep_published_bytes(new: &mut Arc<Packed>, release: &Release, prior: &Prior) -> Result<()> {
    if release.digest == Some(new.digest) {
        return Ok(());
    }
    match (prior.packed(release), &new.version) {
        (Ok(old), _) if have_same_files(new, &old) => {
            *new = Arc::new(Packed { bytes: old.bytes, digest: old.digest, ..(**new).clone() });
            Ok(())
        }
        (_, None) => Ok(()),
        (Err(error), _) => Err(error),
        (_, Some(version)) => Err(ErrorCode::Conflict.error(format_args!(
            "{version} was published with other content; raise its `metadata.version`"
        ))),
    }
}

/// Compression can differ between builds where the content doesn't.
fn have_same_files(a: &Packed, b: &Packed) -> bool {
    let files = |packed: &Packed| archive::unpack(packed.bytes.clone(), &Limits::default()).ok();
    files(a).is_some_and(|a| Some(a) == files(b))
}
