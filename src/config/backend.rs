//! The only place that maps a path or URL to a backend.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;

use super::node::{Node, resolve};
use super::{keys, remote};
use crate::cache::Cache;
use crate::catalog::Release;
use crate::error::{Error, ErrorCode, Result};
use crate::library::{Directory, Library};
use crate::skill::{Limits, SkillName};
use crate::source::{Artifact, Folder, Listing, Query, Source};

/// A source's section in the config file, if it has one.
#[derive(Default)]
pub(super) struct Options<'a>(Option<Node<'a>>);

impl<'a> Options<'a> {
    fn read<T>(&self, key: &str, read: impl FnOnce(&Node<'a>) -> Result<T>) -> Result<Option<T>> {
        self.0.as_ref().map_or(Ok(None), |node| node.read(key, read))
    }
}

/// An environment variable that is set to something.
pub(super) fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.trim().is_empty())
}

/// A misspelt or misplaced key is an error now. What depends on this machine, such as a variable that isn't
/// set, is an error only for the agents that use the source.
pub(super) fn configured(node: &Node<'_>) -> Result<Arc<dyn Source>> {
    let location = if node.value.is_object() {
        keys::check_values(node)?;
        node.get("url")
            .or(node.get("path"))
            .ok_or_else(|| node.error("give a `url` or a `path`"))?
    } else {
        node.clone()
    };
    let opened = location
        .expanded()
        .and_then(|spec| open(&spec, node.folder(), &Options(Some(node.clone()))));
    match opened.map(|source| keys::check_kind(node, source.kind()).map(|()| source)) {
        Ok(Ok(source)) => Ok(source),
        Ok(Err(error)) if !keys::varies(&location) => Err(error),
        Ok(Err(error)) | Err(error) => Ok(unusable(error)),
    }
}

/// A relative path starts from `base`.
pub(super) fn open(spec: &str, base: &Path, options: &Options<'_>) -> Result<Arc<dyn Source>> {
    if let Some(library) = library(spec, base)? {
        return Ok(Arc::new(match options.read("timeout", Node::duration)? {
            Some(timeout) => library.timeout(timeout),
            None => library,
        }));
    }
    if let Some(repository) = spec.strip_prefix("git+") {
        return Ok(Arc::new(remote::git(repository, options.0.as_ref())?));
    }
    if let Some(repository) = spec.strip_prefix("github:") {
        return Ok(Arc::new(remote::git(&github(repository)?, options.0.as_ref())?));
    }
    match spec.split_once("://") {
        Some((scheme, _)) if matches!(&*scheme.to_ascii_lowercase(), "http" | "https") => {
            #[cfg(not(feature = "http"))]
            return Err(not_built("http"));
            #[cfg(feature = "http")]
            Ok(Arc::new(remote::origin(spec, options.0.as_ref())?))
        }
        None if is_connection_string(spec) => Err(ErrorCode::ConfigurationInvalid
            .error("a server is named by a URL, such as `postgres://USER:PASSWORD@HOST/DATABASE`")),
        None => {
            let folder = Folder::new(resolve(base, spec));
            let is_optional = options.read("optional", Node::flag)? == Some(true);
            Ok(Arc::new(if is_optional { folder.optional() } else { folder }))
        }
        Some((scheme, _)) => Err(ErrorCode::ConfigurationInvalid
            .error(format_args!("no source has the scheme `{scheme}`"))),
    }
}

/// `OWNER/REPO`, with `/FOLDER` and `#REF` or `@REF` if any, as a git source names it.
fn github(spec: &str) -> Result<String> {
    let (path, reference) = spec.trim().split_once(['#', '@']).unwrap_or((spec.trim(), ""));
    let is_name = |name: &str| {
        !name.trim_matches('.').is_empty()
            && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
    };
    match Vec::from_iter(path.trim_end_matches('/').splitn(3, '/'))[..] {
        [owner, name, ref folder @ ..] if is_name(owner) && is_name(name) => {
            let (name, place) = (name.trim_end_matches(".git"), [&[reference], folder].concat());
            Ok(format!("https://github.com/{owner}/{name}.git#{}", place.join(":")))
        }
        _ => Err(ErrorCode::ConfigurationInvalid
            .error("a GitHub source is `github:OWNER/REPO`, then `/FOLDER` and `#REF` if any")),
    }
}

/// The library that `spec` names, if it names one.
pub(super) fn library(spec: &str, base: &Path) -> Result<Option<Library>> {
    let Some((scheme, rest)) = spec.split_once(':') else { return Ok(None) };
    macro_rules! store {
        ($feature:literal, $store:ident) => {{
            #[cfg(not(feature = $feature))]
            return Err(not_built($feature));
            #[cfg(feature = $feature)]
            Library::new(crate::library::$store::new(spec)?)
        }};
    }
    Ok(Some(match scheme.to_ascii_lowercase().as_str() {
        "library" if rest.is_empty() => {
            return Err(ErrorCode::ConfigurationInvalid.error("`library:` needs a folder after it"));
        }
        "library" => Library::new(Directory::new(resolve(base, rest))),
        "redis" | "rediss" | "redis+cluster" | "rediss+cluster" => store!("redis", Redis),
        "s3" => store!("s3", S3),
        "postgres" | "postgresql" => store!("postgres", Postgres),
        "mongodb" | "mongodb+srv" => store!("mongodb", MongoDb),
        _ => return Ok(None),
    }))
}

/// The cache that replicas share at `url`.
#[cfg(feature = "redis")]
pub(super) fn cache(url: &str, lifetime: Option<Duration>) -> Result<Arc<dyn Cache>> {
    use crate::cache::Redis;
    Ok(Arc::new(lifetime.into_iter().fold(Redis::new(url)?, Redis::lifetime)))
}

#[cfg(not(feature = "redis"))]
pub(super) fn cache(_: &str, _: Option<Duration>) -> Result<Arc<dyn Cache>> {
    Err(not_built("redis"))
}

#[cfg(not(all(feature = "redis", feature = "s3", feature = "postgres", feature = "mongodb")))]
pub(super) fn not_built(feature: &str) -> Error {
    let message = format!("this build has no {feature} support; turn on the feature `{feature}`");
    ErrorCode::ConfigurationInvalid.error(message)
}

/// Whether something that isn't a URL has a password in it, which an error about a folder would show.
fn is_connection_string(spec: &str) -> bool {
    let has_credentials = spec.split_once(':').is_some_and(|(_, rest)| rest.contains('@'));
    (has_credentials || spec.contains("password=")) && !Path::new(spec).is_absolute()
}

/// A name for a source that was given none.
pub(super) fn short_name(spec: &str) -> String {
    if let Some(path) = spec.strip_prefix("github:") {
        let repository = path.split(['/', '#', '@']).nth(1).and_then(SkillName::transliterate);
        return repository.map_or("github".into(), |name| name.to_string());
    }
    let host = url::Url::parse(spec).ok().and_then(|url| url.host_str().map(str::to_owned));
    // The scheme stands in for a list of hosts: the rest of a URL may hold a password.
    let word = host.or(spec.split_once("://").map(|(scheme, _)| scheme.to_owned())).or_else(|| {
        let path = std::path::absolute(spec.strip_prefix("library:").unwrap_or(spec)).ok()?;
        Some(path.file_name()?.to_string_lossy().into_owned())
    });
    word.and_then(|word| SkillName::transliterate(&word))
        .map_or("source".into(), |name| name.to_string())
}

pub(super) fn unusable(error: Error) -> Arc<dyn Source> {
    Arc::new(Unusable(error))
}

/// A source that couldn't be set up.
pub(super) struct Unusable(pub Error);

#[async_trait]
impl Source for Unusable {
    fn location(&self) -> String {
        "(not usable as configured)".into()
    }

    fn kind(&self) -> &'static str {
        "unusable"
    }

    async fn list(&self, _: Query<'_>) -> Result<Listing> {
        Err(self.0.clone())
    }

    async fn fetch(&self, _: &Release, _: &Limits) -> Result<Artifact> {
        Err(self.0.clone())
    }
}
