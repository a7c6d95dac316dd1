//! An origin's index.json, read strictly about digests and leniently about labels. A bad entry
//! costs only itself.

use std::collections::{BTreeMap, HashSet};

use serde::de::{IgnoredAny, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::Value;
use serde_json::value::RawValue;
use url::Url;

use super::{Entry, Failed, Inventory, Profiles, Release};
use crate::error::{Diagnostic, Error, ErrorCode, Result};
use crate::skill::{Digest, MANIFEST, ResourcePath, SkillName, describe, visible};

/// The version of the discovery protocol that we read and write.
pub(crate) const SCHEMA: &str = "https://schemas.agentskills.io/discovery/0.2.0/schema.json";
/// Where a host keeps its index.
pub(crate) const FOLDER: &str = ".well-known/agent-skills";
/// The key of an entry's version and release history.
pub(crate) const HISTORY: &str = "x-remote-skills";
/// The key that keeps an entry out of a model's listing.
pub(crate) const HIDDEN: &str = "x-disable-model-invocation";
/// The key of an entry's name as its author typed it.
pub(crate) const DECLARED: &str = "x-declared-name";
/// The key of what an entry's frontmatter has under `when_to_use`.
pub(crate) const WHEN: &str = "x-when-to-use";
/// The key of the digests of a site's search packs, and the folder beside the index that has them.
pub(crate) const SEARCH: &str = "x-skillbelt-search";
pub(crate) const PACKS: &str = "search";

/// Enough for the most entries that an index may have.
const MAX_PACKS: usize = 2048;
const MAX_ENTRIES: usize = 1_000_000;
const MAX_ENTRY_BYTES: usize = 1 << 20;
/// An index can hold far more faults than entries, and each warning is larger than its cause.
const MAX_WARNINGS: usize = 10_000;
const OPT_IN: &str = "set `allow_unverified: true` on the source to accept that";

#[derive(Deserialize)]
struct Document<'a> {
    #[serde(rename = "$schema", borrow)]
    schema: Option<&'a RawValue>,
    #[serde(borrow)]
    skills: Option<Skills<'a>>,
    #[serde(rename = "x-skillbelt-search", borrow)]
    search: Option<&'a RawValue>,
}

/// The entries, unparsed, up to the first that is past the limit.
struct Skills<'a>(Vec<&'a RawValue>);

impl<'de: 'a, 'a> Deserialize<'de> for Skills<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_seq(Self(Vec::new()))
    }
}

impl<'de: 'a, 'a> Visitor<'de> for Skills<'a> {
    type Value = Self;

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("`skills` to be a list")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut items: A) -> Result<Self, A::Error> {
        while let Some(raw) = items.next_element()? {
            self.0.push(raw);
            if self.0.len() > MAX_ENTRIES {
                IgnoredAny.visit_seq(items)?;
                break;
            }
        }
        Ok(self)
    }
}

/// Reads the index that was found at `url`.
pub(crate) fn parse(bytes: &[u8], url: &Url, allow_unverified: bool) -> Result<Inventory> {
    let invalid = |why: &str| ErrorCode::CatalogInvalid.error(why);
    let (text, _, malformed) = encoding_rs::UTF_8.decode(bytes);
    if malformed {
        return Err(invalid("the index is not UTF-8 text"));
    }
    let document: Document<'_> =
        serde_json::from_str(&text).map_err(|error| match text.trim_start().bytes().next() {
            Some(b'<') => invalid("it is a web page, not a skills index"),
            Some(b'`' | b'/') => invalid("JSON can't begin with a code fence or a comment"),
            None => invalid("the index is empty"),
            _ => invalid(&format!("it is not a skills index: {:.200}", error.to_string())),
        })?;

    let schema = document.schema.and_then(|raw| serde_json::from_str::<String>(raw.get()).ok());
    let schema = schema.as_deref().unwrap_or_default().trim();
    let version = schema_version(schema);
    if version.is_some_and(|version| version > (0, 2)) {
        let message = format!("its schema, {schema:.200}, is later than the 0.2 that this reads");
        return Err(ErrorCode::UnsupportedSchema.error(message));
    }
    let Skills(skills) =
        document.skills.ok_or_else(|| invalid("the index has no `skills` list"))?;
    if skills.len() > MAX_ENTRIES {
        return Err(ErrorCode::LimitExceeded.error("the index has over 1,000,000 entries"));
    }

    let mut reader = Reader::new(url, allow_unverified);
    skills.iter().enumerate().for_each(|(at, raw)| reader.add(at, raw));
    if reader.entries.is_empty() && !allow_unverified && reader.saw_files {
        let message = format!("it is a version 0.1 index, which has no digests; {OPT_IN}");
        return Err(ErrorCode::UnsupportedSchema.error(message));
    }
    if schema != SCHEMA {
        reader.warn(Diagnostic::warning("schema_unknown", format!("`$schema` is not {SCHEMA}")));
    }
    let packs = document.search.and_then(|raw| packs(raw, url)).unwrap_or_default();
    Ok(Inventory { profiles: Profiles::in_packs(packs), ..reader.finish() })
}

/// A list in any other form is a later release's, and the skills are as good without it.
fn packs(listed: &RawValue, index: &Url) -> Option<Vec<Release>> {
    let digests: Vec<Digest> = serde_json::from_str(listed.get()).ok()?;
    let locate = |digest| {
        let url = index.join(&format!("{PACKS}/{}", pack_name(digest))).ok()?;
        Some(Release::new(url, Some(digest)))
    };
    digests.into_iter().take(MAX_PACKS).map(locate).collect()
}

pub(crate) fn pack_name(digest: Digest) -> String {
    format!("sha256-{}.json.gz", digest.to_hex())
}

/// The files of a version 0.1 release, each with its URL.
#[cfg(feature = "http")]
pub(crate) fn loose_files(release: &Url) -> Option<Vec<(ResourcePath, Url)>> {
    let listed = url::form_urlencoded::parse(release.fragment()?.as_bytes());
    let locate = |(_, path): (_, std::borrow::Cow<'_, str>)| {
        let (path, mut url) = (ResourcePath::parse(&path).ok()?, release.join(".").ok()?);
        url.path_segments_mut().ok()?.pop_if_empty().extend(path.as_str().split('/'));
        Some((path, url))
    };
    listed.map(locate).collect()
}

/// A URL without the parts that can hold a secret.
pub(crate) fn public(url: &Url) -> String {
    url.origin().ascii_serialization() + url.path()
}

/// The first `MAJOR.MINOR` or `vMAJOR` in a discovery schema's path, however the rest is spelt.
fn schema_version(schema: &str) -> Option<(u32, u32)> {
    if schema.contains("json-schema.org") {
        return None;
    }
    let path = Url::parse(schema).map_or(schema.to_owned(), |url| url.path().to_owned());
    path.split(['/', '-', '_', '@']).find_map(|word| {
        let mut numbers = word.trim_start_matches('v').split('.').map(str::parse::<u32>);
        match (numbers.next()?.ok()?, numbers.next()) {
            (major, Some(Ok(minor))) => Some((major, minor)),
            // A bare `v1` is as often the host's API version as the protocol's.
            (major, _) => (word.starts_with('v') && major > 1).then_some((major, 0)),
        }
    })
}

struct Reader<'a> {
    url: &'a Url,
    allow_unverified: bool,
    entries: Vec<Entry>,
    names: HashSet<SkillName>,
    warnings: Vec<Diagnostic>,
    failed: Vec<Failed>,
    /// Each habit once, with the first entry that has it and how many do.
    habits: BTreeMap<Habit, (String, usize)>,
    saw_files: bool,
    skipped: usize,
}

/// A code, and what an entry does that the protocol doesn't say.
type Habit = (&'static str, &'static str);

const ODD_NAME: Habit = ("name_normalised", "the name is not valid, and was normalised");
const ODD_DIGEST: Habit = ("digest_format", "the digest is not `digest: sha256:<lowercase hex>`");
const ODD_TYPE: Habit = ("type_unknown", "`type` is not `skill-md` or `archive`");
const ODD_VERSION: Habit = ("version_format", "the version is not a string, and is not used");
const NO_DESCRIPTION: Habit = ("description_missing", "there is no description");
const INVISIBLE: Habit =
    ("invisible_text", "the description has invisible characters, which are removed");
const NO_DIGEST: Habit = ("digest_missing", "there is no digest, so the bytes can't be verified");

impl<'a> Reader<'a> {
    fn new(url: &'a Url, allow_unverified: bool) -> Self {
        let (entries, names, warnings, habits) = Default::default();
        Self {
            url,
            allow_unverified,
            entries,
            names,
            warnings,
            habits,
            failed: Vec::new(),
            saw_files: false,
            skipped: 0,
        }
    }

    fn add(&mut self, at: usize, raw: &RawValue) {
        let small = Some(raw.get()).filter(|raw| raw.len() <= MAX_ENTRY_BYTES);
        let value = small.and_then(|raw| serde_json::from_str(raw).ok()).unwrap_or(Value::Null);
        let typed = text(&value, "name").unwrap_or_default();
        let Some(name) = SkillName::normalise(typed) else {
            let why = if small.is_some() { "it has no name" } else { "it is over 1 MiB" };
            return self.skip(&at.to_string(), "entry", ErrorCode::CatalogInvalid.error(why));
        };
        if name != typed {
            self.note(ODD_NAME, typed);
        }
        match self.entry(&name, typed, &value) {
            Ok(entry) if self.names.insert(name.clone()) => self.entries.push(entry),
            Ok(_) => {
                let error = ErrorCode::CatalogInvalid.error("an earlier entry has its name");
                self.skip(name.as_str(), "entry", error);
            }
            Err(error) => {
                let why = self.skipped(name.as_str(), "skill", error.clone());
                self.skip(name.as_str(), "skill", error);
                self.failed.push(Failed { name, why });
            }
        }
    }

    fn entry(&mut self, name: &SkillName, typed: &str, value: &Value) -> Result<Entry> {
        let mut release = self.release(typed, value)?;
        release.version = text(&value[HISTORY], "version").map(str::to_owned);
        if value[HISTORY]["version"].is_number() {
            self.note(ODD_VERSION, typed);
        }
        let description = text(value, "description").unwrap_or_default();
        if description.is_empty() {
            self.note(NO_DESCRIPTION, typed);
        }

        if visible(description) != description {
            self.note(INVISIBLE, typed);
        }

        let description = describe(description, text(value, WHEN));
        let mut entry = Entry::new(name.clone(), &description, release);
        let declared = text(value, DECLARED).unwrap_or(typed);
        entry.declared = (*name != declared).then(|| declared.to_owned());
        entry.hidden = value[HIDDEN] == true
            || text(value, HIDDEN).is_some_and(|flag| flag.eq_ignore_ascii_case("true"));
        for listed in items(&value[HISTORY]["releases"]) {
            let version = text(listed, "version");
            if version.is_some() && version == entry.release.version.as_deref() {
                continue;
            }
            let unversioned = || ErrorCode::CatalogInvalid.error("it has no version");
            match version.ok_or_else(unversioned).and_then(|_| self.release(typed, listed)) {
                Ok(release) => {
                    entry.history.push(Release { version: version.map(Into::into), ..release });
                }
                Err(error) => {
                    let place = format!("{name}@{:.80}", version.unwrap_or("?"));
                    self.skip(&place, "release", error);
                }
            }
        }
        Ok(entry)
    }

    fn release(&mut self, name: &str, value: &Value) -> Result<Release> {
        let url = match (text(value, "url"), value["files"].as_array()) {
            (Some(url), _) => self.artifact_url(url)?,
            (None, Some(files)) => self.folder_url(name, files)?,
            (None, None) => return Err(ErrorCode::CatalogInvalid.error("it has no `url`")),
        };
        let digest = self.digest(name, value)?;
        if url.fragment().is_none() && !matches!(text(value, "type"), Some("skill-md" | "archive"))
        {
            self.note(ODD_TYPE, name);
        }
        Ok(Release::new(url, digest))
    }

    fn artifact_url(&self, typed: &str) -> Result<Url> {
        let url = self.url.join(typed).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let mut url = url.ok_or_else(|| ErrorCode::CatalogInvalid.error("its `url` isn't HTTP"))?;
        url.set_fragment(None);
        let path = url.path().to_ascii_lowercase();
        let pages = ["/", ".html", ".htm", ".json", "/llms.txt", "/llms-full.txt"];
        if pages.iter().any(|ending| path.ends_with(ending)) {
            let message = format!("{} is a web page or a site's summary", public(&url));
            return Err(ErrorCode::ArtifactUnsupported.error(message));
        }
        Ok(url)
    }

    /// Version 0.1 has no artifacts. The URL's fragment lists the files, for [`loose_files`].
    fn folder_url(&mut self, name: &str, files: &[Value]) -> Result<Url> {
        self.saw_files = true;
        let mut list = url::form_urlencoded::Serializer::new(String::new());
        for file in files.iter().filter_map(Value::as_str).chain([MANIFEST]) {
            list.append_pair("file", ResourcePath::parse(file)?.as_str());
        }
        let mut url = self.url.clone();
        if let Ok(mut path) = url.path_segments_mut() {
            path.pop().extend([name, MANIFEST]);
        }
        url.set_query(None);
        url.set_fragment(Some(&list.finish()));
        Ok(url)
    }

    fn digest(&mut self, name: &str, value: &Value) -> Result<Option<Digest>> {
        let typed = text(value, "digest").or_else(|| text(value, "sha256"));
        let parse = |typed: &str| {
            let why = "its digest is not a SHA-256";
            typed.parse::<Digest>().map_err(|_| ErrorCode::CatalogInvalid.error(why))
        };
        // The hash of nothing is a placeholder: no skill is empty.
        match typed.map(parse).transpose()?.filter(|digest| *digest != Digest::of("")) {
            Some(digest) => {
                if text(value, "digest") != Some(&String::from(digest)) {
                    self.note(ODD_DIGEST, name);
                }
                Ok(Some(digest))
            }
            None if self.allow_unverified => {
                self.note(NO_DIGEST, name);
                Ok(None)
            }
            None => Err(ErrorCode::PolicyDenied.error(format_args!("it has no digest; {OPT_IN}"))),
        }
    }

    fn note(&mut self, habit: Habit, name: &str) {
        self.habits.entry(habit).or_insert_with(|| (format!("{name:.80}"), 0)).1 += 1;
    }

    fn warn(&mut self, warning: Diagnostic) {
        self.warnings.push(warning.in_file(public(self.url)));
    }

    fn skip(&mut self, place: &str, what: &str, error: Error) {
        self.skipped += 1;
        if self.skipped > MAX_WARNINGS {
            return;
        }
        self.warnings.push(self.skipped(place, what, error));
    }

    fn skipped(&self, place: &str, what: &str, error: Error) -> Diagnostic {
        let skipped = Diagnostic::from(error.at(format_args!("the {what} is skipped")));
        skipped.in_file(format_args!("{}#{place}", public(self.url)))
    }

    fn finish(mut self) -> Inventory {
        if self.skipped > MAX_WARNINGS {
            let message = format!("{} more are skipped", self.skipped - MAX_WARNINGS);
            self.warn(ErrorCode::CatalogInvalid.error(message).into());
        }
        for ((code, habit), (first, count)) in std::mem::take(&mut self.habits) {
            let others = if count > 1 { format!(" and {} more", count - 1) } else { String::new() };
            self.warn(Diagnostic::warning(code, format!("`{first}`{others}: {habit}")));
        }
        self.failed.retain(|failed| !self.names.contains(&failed.name));
        let Self { entries, warnings, failed, .. } = self;
        Inventory { entries, warnings, failed, ..Inventory::default() }
    }
}

/// A list, or one item where a list belongs.
fn items(value: &Value) -> &[Value] {
    match value {
        Value::Array(items) => items,
        Value::Null => &[],
        one => std::slice::from_ref(one),
    }
}

fn text<'a>(value: &'a Value, key: &str) -> Option<&'a str> {
    value[key].as_str().map(str::trim).filter(|text| !text.is_empty())
}
