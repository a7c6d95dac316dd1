//! A release as an origin offers it. One that was published before keeps its bytes.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use bytes::Bytes;
use serde_json::{Map, Value, json};

use crate::catalog::{Entry, Release, index, parse_version, version};
use crate::error::{Diagnostic, Result};
use crate::search::Profile;
use crate::skill::archive::{self, Format};
use crate::skill::{Bundle, Digest, Limits, MANIFEST, Manifest, too_large};
use crate::source::{Artifact, Source};
use crate::sync::{blocking, lock};

#[derive(Clone, Debug)]
pub(crate) struct Packed {
    pub bytes: Bytes,
    pub digest: Digest,
    /// In full semantic form, which is all that the protocol takes.
    pub(super) version: Option<String>,
    /// Exactly as the frontmatter has it, or some clients refuse the skill.
    pub(super) description: String,
    /// What else a catalog says of it, by the index's keys.
    pub(super) labels: Map<String, Value>,
    /// A hidden skill has none, and neither has a release out of an earlier site.
    pub(super) profile: Option<Arc<Profile>>,
    pub(super) warnings: Vec<Diagnostic>,
}

impl Packed {
    /// A release out of an earlier site.
    pub(super) fn published(bytes: Bytes, digest: Digest, version: Option<String>) -> Self {
        let (description, labels, profile, warnings) = Default::default();
        Self { bytes, digest, version, description, labels, profile, warnings }
    }

    pub(super) fn new(
        artifact: Artifact,
        entry: &Entry,
        release: &Release,
        limits: &Limits,
    ) -> Result<Self> {
        let bundle = Bundle::open(artifact.bytes.clone(), release.digest, limits)?;
        let is_hidden = bundle.manifest.hidden || entry.hidden;
        let profile = (!is_hidden).then(|| Arc::new(Profile::of(&entry.name, &bundle)));
        let Bundle { manifest, files, digest, .. } = bundle;
        let (bytes, digest) = if Format::of(&artifact.bytes) == Format::Tar {
            let alone = files.values().next().filter(|_| files.len() == 1);
            let bytes = match alone {
                Some(manifest) => manifest.bytes.clone(),
                None => archive::tar_gz(&files)?.into(),
            };
            (bytes.clone(), Digest::of(bytes))
        } else {
            (artifact.bytes, digest)
        };
        // What counts is the limit of those who will download it.
        let limit = Limits::default().artifact_bytes;
        if bytes.len() as u64 > limit {
            return Err(too_large("its archive, which clients would refuse,", limit));
        }

        let listed = release.version.as_ref().filter(|_| release.digest.is_some());
        let typed = listed.or(manifest.version.as_ref());
        let version = typed.and_then(|typed| parse_version(typed)).map(|v| v.to_string());
        let place = |file: &str| match &entry.file {
            Some(manifest) => manifest.replace(MANIFEST, file),
            None => format!("{}/{file}", entry.name),
        };
        let odd_version = typed.filter(|_| version.is_none()).map(|typed| {
            let message = format!("`{typed:.80}` is not a version such as 1.4.2; it is left out");
            Diagnostic::warning("version_invalid", message)
        });
        let warnings = artifact.warnings.into_iter().chain(odd_version).chain(refusal(&manifest));
        let locate = |w: Diagnostic| {
            let file = place(w.file.as_deref().unwrap_or(MANIFEST));
            w.in_file(file)
        };
        let stated = manifest.frontmatter.get("description").and_then(Value::as_str);
        let labels = [
            (index::HIDDEN, is_hidden.then_some(Value::Bool(true))),
            (index::WHEN, manifest.when_to_use.as_deref().map(Value::from)),
            (index::DECLARED, entry.declared.as_deref().map(Value::from)),
        ];
        Ok(Self {
            profile,
            warnings: warnings.map(locate).collect(),
            description: stated
                .filter(|d| !d.trim().is_empty())
                .unwrap_or(&entry.description)
                .into(),
            labels: labels
                .into_iter()
                .filter_map(|(key, value)| Some((key.into(), value?)))
                .collect(),
            ..Self::published(bytes, digest, version)
        })
    }

    pub(super) fn is_prerelease(&self) -> bool {
        version::is_prerelease(self.version.as_deref())
    }

    pub(crate) fn file_name(&self) -> String {
        format!("sha256-{}.{}", self.digest.to_hex(), self.form().1)
    }

    /// Its `type` in the index, its extension and its media type.
    pub(crate) fn form(&self) -> (&'static str, &'static str, &'static str) {
        match Format::of(&self.bytes) {
            Format::Markdown => ("skill-md", "md", "text/markdown"),
            Format::Tar => ("archive", "tar", "application/x-tar"),
            Format::TarGz => ("archive", "tar.gz", "application/gzip"),
            Format::Zip => ("archive", "zip", "application/zip"),
        }
    }

    /// Adds its `type`, `url` and `digest` to an object of the index.
    pub(super) fn describe(&self, mut object: Value) -> Value {
        object["type"] = self.form().0.into();
        object["url"] = format!("artifacts/{}", self.file_name()).into();
        object["digest"] = json!(self.digest);
        object
    }
}

/// Why the Remote Skills SDKs, which are stricter than we are, would refuse the skill.
fn refusal(manifest: &Manifest) -> Option<Diagnostic> {
    let mut keys = manifest.frontmatter.keys();
    let has = |code: &str| manifest.warnings.iter().find(|warning| warning.code == code);
    let (code, message) = if let Some(long) = has("description_too_long") {
        (
            &*long.code,
            format!("{long}, and the Remote Skills SDKs refuse a whole catalog over that"),
        )
    } else if let Some(key) = keys.find(|key| !Manifest::KEYS.contains(&key.as_str())) {
        let why = "is not a key in the specification, so the Remote Skills SDKs refuse this skill";
        ("unknown_key", format!("`{key:.80}` {why}"))
    } else {
        let first = manifest.warnings.first()?;
        (&*first.code, format!("{first}; stricter clients may refuse this skill"))
    };
    Some(Diagnostic::warning(code, message))
}

/// Packs each release once for as long as it stays in the site and unchanged.
#[derive(Debug, Default)]
pub(crate) struct Packer(Mutex<Generations>);

#[derive(Debug, Default)]
struct Generations {
    current: HashMap<Digest, Arc<Packed>>,
    previous: HashMap<Digest, Arc<Packed>>,
}

impl Packer {
    pub(super) async fn pack(
        &self,
        source: &dyn Source,
        entry: &Arc<Entry>,
        release: &Release,
        limits: Limits,
    ) -> Result<Arc<Packed>> {
        let stamp = match release.digest {
            Some(digest) => Some(digest),
            None => source.fingerprint(release, &limits).await,
        };
        let key = stamp.map(|stamp| Digest::of(format!("{} {release:?} {stamp}", entry.id())));
        let earlier = key.and_then(|key| lock(&self.0).previous.get(&key).cloned());
        let packed = match earlier {
            Some(packed) => packed,
            None => {
                let artifact = source.fetch(release, &limits).await?;
                let (entry, release) = (entry.clone(), release.clone());
                blocking(move || Packed::new(artifact, &entry, &release, &limits)).await?.into()
            }
        };
        lock(&self.0).current.extend(key.map(|key| (key, packed.clone())));
        Ok(packed)
    }

    /// Forgets what the site that was just built didn't use.
    pub(super) fn finish(&self) {
        let mut generations = lock(&self.0);
        generations.previous = std::mem::take(&mut generations.current);
    }
}
