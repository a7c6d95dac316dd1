//! Paths inside a skill: relative, `/`-separated, and unable to leave it.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::Path;

use icu_normalizer::{ComposingNormalizerBorrowed, DecomposingNormalizerBorrowed};
use ignore::gitignore::{Gitignore, GitignoreBuilder};

use crate::error::{ErrorCode, Result};

/// The name under which a skill's manifest is kept, whatever its letter case was.
pub(crate) const MANIFEST: &str = "SKILL.md";

const MAX_LEN: usize = 1024;

pub(crate) const IGNORE_FILE: &str = ".skillignore";

pub(crate) fn is_manifest(file_name: &str) -> bool {
    file_name.eq_ignore_ascii_case(MANIFEST)
}

/// Whether a file or folder belongs to version control, to a tool or to somebody's credentials,
/// and so is never part of a skill.
pub(crate) fn is_private(file_name: &str) -> bool {
    #[rustfmt::skip]
    const NAMES: &[&str] = &[
        ".git", ".hg", ".svn", ".bzr", ".jj", ".skillbelt", IGNORE_FILE,
        "node_modules", "__pycache__", ".venv", "__macosx", ".ds_store", "thumbs.db", "desktop.ini",
        ".envrc", ".netrc", ".npmrc", ".pypirc", ".pgpass", ".git-credentials",
        ".ssh", ".aws", ".gnupg", ".kube", "id_rsa", "id_dsa", "id_ecdsa", "id_ed25519",
    ];
    const TEMPLATES: &[&str] = &["example", "sample", "template", "dist"];

    let name = file_name.to_ascii_lowercase();
    let is_template = || name.split(['.', '-', '_']).any(|part| TEMPLATES.contains(&part));
    let is_variant = name.strip_prefix(".env").is_some_and(|s| !s.starts_with(char::is_alphabetic));
    let is_env = (is_variant || name.ends_with(".env")) && !is_template();
    // `._x` is macOS metadata; `..x` is the inner folder of a Kubernetes volume.
    is_env || name.starts_with("._") || name.starts_with("..") || NAMES.contains(&name.as_str())
}

/// Reads a `.skillignore`. Skipping a rule that can't be read would publish what it holds back.
pub(crate) fn ignore_rules(file: &[u8]) -> Result<Gitignore> {
    let invalid = |error| ErrorCode::ConfigurationInvalid.error(error);
    let mut rules = GitignoreBuilder::new("");
    for line in encoding_rs::UTF_8.decode(file).0.split(['\r', '\n']) {
        if line.contains(char::REPLACEMENT_CHARACTER) && !line.starts_with('#') {
            return Err(
                ErrorCode::ConfigurationInvalid.error("a rule isn't UTF-8; save it as that")
            );
        }
        // A file's name may have its accents in either form.
        let composed = ComposingNormalizerBorrowed::new_nfc().normalize(line);
        let decomposed = DecomposingNormalizerBorrowed::new_nfd().normalize(line);
        for line in BTreeSet::from([composed, decomposed]) {
            rules.add_line(None, &line).map_err(invalid)?;
        }
    }
    rules.build().map_err(invalid)
}

/// Whether `path` is ignored, by the first rules to mention it. Takes them nearest first, each with
/// its folder.
pub(crate) fn ignore_verdict<'a>(
    layers: impl Iterator<Item = (&'a Path, &'a Gitignore)>,
    path: &Path,
    is_folder: bool,
) -> Option<bool> {
    let mut verdicts = layers.filter_map(|(folder, rules)| {
        Some(rules.matched_path_or_any_parents(path.strip_prefix(folder).ok()?, is_folder))
    });
    verdicts.find(|verdict| !verdict.is_none()).map(|verdict| verdict.is_ignore())
}

/// A path that may be anything, short and on one line for a message.
pub(super) fn quoted(path: &str) -> String {
    format!("{:?}", &path[..path.floor_char_boundary(200)])
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct ResourcePath(Box<str>);

impl ResourcePath {
    /// Accepts `./` and `\`, as tools and models write them, but no `..`.
    pub(crate) fn parse(text: &str) -> Result<Self> {
        let invalid =
            |why| ErrorCode::PathInvalid.error(format_args!("path {} {why}", quoted(text)));
        if text.len() > MAX_LEN {
            return Err(invalid("is over 1,024 bytes long"));
        }
        let parts: Vec<_> = text.split(['/', '\\']).filter(|p| !matches!(*p, "" | ".")).collect();
        let has_drive =
            |part: &&str| matches!(part.as_bytes(), [b'A'..=b'Z' | b'a'..=b'z', b':', ..]);
        if text.starts_with(['/', '\\']) || parts.iter().any(has_drive) {
            Err(invalid("is absolute"))
        } else if parts.contains(&"..") {
            Err(invalid("leaves the skill"))
        } else if text.contains(|c: char| c.is_control() || matches!(c, '\u{2028}' | '\u{2029}')) {
            Err(invalid("has a control character"))
        } else if parts.is_empty() {
            Err(invalid("is empty"))
        } else {
            Ok(Self(parts.join("/").into()))
        }
    }

    pub(crate) fn manifest() -> Self {
        Self(MANIFEST.into())
    }

    /// Resolves a link in this file, whose `..` parts may climb as far as the skill's root.
    pub(crate) fn resolve(&self, link: &str) -> Option<Self> {
        if link.len() > MAX_LEN {
            return None;
        }
        let mut parts: Vec<_> = self.0.split('/').collect();
        parts.pop();
        for part in link.split(['/', '\\']) {
            match part {
                ".." => drop(parts.pop()?),
                "" | "." => {}
                name => parts.push(name),
            }
        }
        Self::parse(&parts.join("/")).ok().filter(|_| !link.starts_with(['/', '\\']))
    }

    /// The rest of this path, if it is inside `folder`.
    pub(crate) fn within(&self, folder: &str) -> Option<Self> {
        Some(Self(self.0.strip_prefix(folder)?.strip_prefix('/')?.into()))
    }

    /// The entries of `files` that are inside this folder, each with the rest of its path.
    pub(crate) fn contents<'a, T>(
        &self,
        files: &'a BTreeMap<Self, T>,
    ) -> impl Iterator<Item = (Self, &'a T)> {
        let after = files.range(Self(format!("{self}/").into())..);
        after.map_while(|(path, file)| Some((path.within(&self.0)?, file)))
    }

    /// This path, then with its accents composed and decomposed: people type one form, and macOS
    /// may store the other.
    pub(crate) fn spellings(&self) -> impl Iterator<Item = Self> {
        let others = (!self.0.is_ascii()).then(|| {
            let composed = ComposingNormalizerBorrowed::new_nfc().normalize(&self.0);
            [composed, DecomposingNormalizerBorrowed::new_nfd().normalize(&self.0)]
        });
        std::iter::once(self.clone()).chain(others.into_iter().flatten().map(|s| Self(s.into())))
    }

    pub(crate) fn is_private(&self) -> bool {
        self.0.split('/').any(is_private)
    }

    pub(crate) fn as_str(&self) -> &str {
        &self.0
    }

    pub(crate) fn is_markdown(&self) -> bool {
        self.media_type() == "text/markdown"
    }

    /// Whether its extension is that of a kind of text.
    pub(super) fn promises_text(&self) -> bool {
        const OTHERS: [&str; 7] = [".csv", ".tsv", ".json", ".yaml", ".yml", ".py", ".sh"];
        self.media_type().starts_with("text/") || OTHERS.iter().any(|end| self.0.ends_with(end))
    }

    pub(crate) fn media_type(&self) -> &'static str {
        let extension = self.0.rsplit_once('.').map_or("", |(_, extension)| extension);
        match extension.to_ascii_lowercase().as_str() {
            "md" => "text/markdown",
            "txt" => "text/plain",
            "html" => "text/html",
            "css" => "text/css",
            "js" | "mjs" => "text/javascript",
            "ts" => "text/typescript",
            "json" => "application/json",
            "yaml" | "yml" => "application/yaml",
            "pdf" => "application/pdf",
            "svg" => "image/svg+xml",
            "png" => "image/png",
            "jpg" | "jpeg" => "image/jpeg",
            "gif" => "image/gif",
            _ => "application/octet-stream",
        }
    }
}

impl fmt::Display for ResourcePath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
