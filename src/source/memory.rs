//! Skills that are defined in code, or compiled into the program.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fmt;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use serde_json::Value;
use tokio::sync::OnceCell;

use super::{Artifact, Listing, Query, Source, describe};
use crate::catalog::{Entry, Profiles, Release};
use crate::error::{Diagnostic, ErrorCode, Result};
use crate::skill::{
    Digest, File, Files, Limits, MANIFEST, Quota, ResourcePath, SkillName, archive, check_layout,
    is_manifest, standing,
};
use crate::sync::blocking;

/// It never has another.
const REVISION: &str = "1";

/// A folder of skills that exists only in memory. Each folder in it with a SKILL.md is a skill.
///
/// ```
/// use skillbelt::{Client, source::InMemory};
///
/// # #[tokio::main] async fn main() -> skillbelt::Result<()> {
/// let skills = InMemory::new()
///     .skill("greeting", "How to greet a customer.", "Say howdy. See phrases.md for more.")
///     .file("greeting/phrases.md", "Howdy, partner.");
/// let client = Client::builder().source("built-in", skills).build()?;
/// let skill = client.session("built-in").await?.activate("greeting").await?;
/// assert_eq!(skill.read("phrases.md")?, "Howdy, partner.");
/// # Ok(()) }
/// ```
///
/// It can also be collected from pairs of path and content, as crates that embed a folder give them.
#[derive(Clone, Default)]
#[must_use]
pub struct InMemory {
    files: Arc<BTreeMap<String, Bytes>>,
    shelf: Arc<OnceCell<Shelf>>,
}

/// The files, sorted into skills.
struct Shelf {
    listing: Listing,
    /// By the skill's folder.
    skills: BTreeMap<String, Files>,
}

impl InMemory {
    /// A source without skills.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds `name/SKILL.md`, with this description and body.
    pub fn skill(self, name: &str, description: &str, instructions: &str) -> Self {
        // A JSON string is a YAML one too, whatever it holds.
        let (quoted, description) = (Value::from(name), Value::from(description));
        let text =
            format!("---\nname: {quoted}\ndescription: {description}\n---\n\n{instructions}");
        self.file(format!("{name}/{MANIFEST}"), text)
    }

    /// Adds a file, such as `refund/SKILL.md` or `refund/references/rates.csv`, or replaces it.
    /// The content may be what `include_str!` gives, or `include_bytes!` as a slice.
    pub fn file(mut self, path: impl Into<String>, content: impl Into<Bytes>) -> Self {
        Arc::make_mut(&mut self.files).insert(path.into(), content.into());
        Self { files: self.files, shelf: Arc::default() }
    }

    async fn shelf(&self) -> Result<&Shelf> {
        let files = self.files.clone();
        self.shelf.get_or_try_init(|| blocking(move || Shelf::of(&files))).await
    }
}

impl<P: Into<String>, C: Into<Bytes>> FromIterator<(P, C)> for InMemory {
    fn from_iter<I: IntoIterator<Item = (P, C)>>(files: I) -> Self {
        files.into_iter().fold(Self::new(), |source, (path, content)| source.file(path, content))
    }
}

impl Shelf {
    fn of(given: &BTreeMap<String, Bytes>) -> Result<Self> {
        let mut tree = Files::new();
        for (path, bytes) in given {
            tree.insert(ResourcePath::parse(path)?, File::new(bytes.clone(), false));
        }
        tree.retain(|path, _| !path.is_private());
        check_layout(&tree)?;

        let (mut entries, mut warnings, mut failed) = (Vec::new(), Vec::new(), Vec::new());
        let mut skills = BTreeMap::new();
        for (path, manifest) in &tree {
            let (folder, file_name) = path.as_str().rsplit_once('/').unwrap_or(("", path.as_str()));
            if !is_manifest(file_name) {
                continue;
            }
            let has_skill = |outer: &str| {
                ResourcePath::parse(&format!("./{outer}/{MANIFEST}"))
                    .is_ok_and(|it| tree.contains_key(&it))
            };
            if standing::is_fixture_among(folder, has_skill) {
                warnings.push(standing::fixture_finding().in_file(path));
                continue;
            }
            let mut files = match folder {
                "" => tree.clone(),
                _ => {
                    let folder = ResourcePath::parse(folder)?;
                    folder.contents(&tree).map(|(path, file)| (path, file.clone())).collect()
                }
            };
            files.remove(&ResourcePath::parse(file_name)?);
            files.insert(ResourcePath::manifest(), manifest.clone());
            let is_hidden = standing::files_hide(&files);
            skills.insert(folder.to_owned(), files);

            let folder_name = Path::new(folder).file_name().and_then(OsStr::to_str);
            match describe(&manifest.bytes, folder, folder_name) {
                Ok((entry, found)) => {
                    entries.push(Entry { hidden: entry.hidden || is_hidden, ..entry });
                    warnings.extend(found.into_iter().map(|warning| warning.in_file(path)));
                }
                Err(why) => match folder_name.and_then(SkillName::normalise) {
                    Some(name) => failed.push((name, why.in_file(path))),
                    None => warnings.push(why.in_file(path)),
                },
            }
        }
        for path in tree.keys() {
            let mut folders = Path::new(path.as_str()).ancestors().filter_map(Path::to_str);
            if !folders.any(|folder| skills.contains_key(folder)) {
                let why = "not served: no folder that holds it has a SKILL.md";
                warnings.push(Diagnostic::warning("file_omitted", why).in_file(path));
            }
        }
        let mut listing =
            Listing::new(REVISION, entries, warnings).with_profiles(Profiles::InArtifacts);
        for (name, why) in failed {
            listing.fail(name, why);
        }
        Ok(Self { listing, skills })
    }
}

#[async_trait]
impl Source for InMemory {
    fn location(&self) -> String {
        "(in memory)".into()
    }

    fn kind(&self) -> &'static str {
        "memory"
    }

    fn is_local(&self) -> bool {
        true
    }

    fn has_scopes(&self) -> bool {
        false
    }

    async fn list(&self, query: Query<'_>) -> Result<Listing> {
        let listing = match query.known {
            Some(REVISION) => Listing::unchanged(REVISION),
            _ => self.shelf().await?.listing.clone(),
        };
        Ok(Listing { fresh_for: Duration::MAX, ..listing })
    }

    async fn fetch(&self, release: &Release, limits: &Limits) -> Result<Artifact> {
        let gone = || ErrorCode::SkillNotFound.error("the skill is no longer there");
        let files = self.shelf().await?.skills.get(&release.location).ok_or_else(gone)?.clone();
        let mut quota = Quota::new(limits);
        files.values().try_for_each(|file| quota.admit(file.bytes.len() as u64))?;
        blocking(move || archive::tar(&files).map(Artifact::new)).await
    }

    async fn fingerprint(&self, _: &Release, _: &Limits) -> Option<Digest> {
        Some(Digest::of(REVISION))
    }
}

impl fmt::Debug for InMemory {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("InMemory").field("files", &self.files.len()).finish_non_exhaustive()
    }
}
