//! A publisher's HTTP origin, by the Agent Skills discovery protocol.

mod builder;
mod freshness;
mod guard;
mod network;

use std::fmt;
use std::io::Read;
use std::sync::Arc;

use async_trait::async_trait;
pub use builder::OriginBuilder;
use freshness::SeenIndex;
use http::header::{ACCEPT_ENCODING, CACHE_CONTROL, CONTENT_ENCODING, IF_MODIFIED_SINCE};
use http::{HeaderMap, HeaderValue, StatusCode};
use network::{Network, Request, Response};
use url::Url;

use super::{Artifact, Listing, Query, Retention, Source};
use crate::catalog::{Entry, Release, index};
use crate::error::{ErrorCode, Result};
use crate::skill::{
    Digest, File, Files, Limits, MANIFEST, Quota, ResourcePath, archive, too_large,
};
use crate::sync::blocking;

const SCOPE: &str = "remote-skills-scope";

/// The skills that a web server lists at `/.well-known/agent-skills/index.json`.
///
/// ```
/// use skillbelt::{Client, source::Origin};
///
/// # fn main() -> skillbelt::Result<()> {
/// # let token = "";
/// let team = Origin::builder("https://skills.example.com")
///     .header("Authorization", format!("Bearer {token}"))
///     .build()?;
/// let client = Client::builder().source("team", team).build()?;
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct Origin {
    location: String,
    identity: Digest,
    /// Tried in turn while the answer is 404.
    indexes: Vec<Url>,
    scope: Option<String>,
    has_credentials: bool,
    allow_unverified: bool,
    network: Arc<Network>,
}

impl Origin {
    /// An origin with the default settings. `url` is the site, or its index.json.
    pub fn new(url: impl Into<String>) -> Result<Self> {
        Self::builder(url).build()
    }

    /// Starts an origin that needs headers, a scope or other settings.
    pub fn builder(url: impl Into<String>) -> OriginBuilder {
        OriginBuilder::new(url.into())
    }

    async fn index(&self, query: &Query<'_>, known: Option<&SeenIndex>) -> Result<Response> {
        let mut headers = known.map(SeenIndex::conditions).unwrap_or_default();
        headers.insert(ACCEPT_ENCODING, HeaderValue::from_static("gzip"));
        if query.refresh {
            headers.insert(CACHE_CONTROL, HeaderValue::from_static("no-cache"));
            // A site that was restored from a backup has changed, though not since that date.
            headers.remove(IF_MODIFIED_SINCE);
        }
        let scope = query.scope.or(self.scope.as_deref()).map(scope_header).transpose()?;
        let mut home_headers = HeaderMap::new();
        scope.iter().for_each(|scope| drop(home_headers.insert(SCOPE, scope.clone())));

        let max_bytes = query.limits.catalog_bytes;
        let mut request = Request { url: &self.indexes[0], headers, home_headers, max_bytes };
        let mut response = self.network.get(&request).await?;
        if let (StatusCode::NOT_FOUND, Some(older)) = (response.status, self.indexes.get(1)) {
            request.url = older;
            let second = self.network.get(&request).await?;
            if second.status != StatusCode::NOT_FOUND {
                response = second;
            }
        }
        if response.status != StatusCode::NOT_MODIFIED || known.is_none() {
            response = response.ok()?;
        }
        // Without the echo, this could be the public catalog or another tenant's.
        if scope.is_some() && !response.headers.get_all(SCOPE).iter().eq(&scope) {
            let message = format!("{}: it didn't confirm the scope", index::public(&response.url));
            return Err(ErrorCode::CatalogInvalid.error(message));
        }
        Ok(response)
    }

    async fn download(&self, url: &Url, digest: Option<Digest>, max_bytes: u64) -> Result<Vec<u8>> {
        let headers = [(ACCEPT_ENCODING, HeaderValue::from_static("identity"))];
        let (headers, home_headers) = (headers.into_iter().collect(), HeaderMap::new());
        let response = self.network.get(&Request { url, headers, home_headers, max_bytes }).await?;
        match response.ok()? {
            response if !is_gzipped(&response) => Ok(response.body),
            // Servers give this label both to a stored .tar.gz and to what they compress themselves.
            response => {
                let is_raw = move |body: &[u8]| digest == Some(Digest::of(body));
                blocking(move || match is_raw(&response.body) {
                    true => Ok(response.body),
                    false => decoded(response, max_bytes),
                })
                .await
            }
        }
    }

    /// Packs the files of a version 0.1 skill.
    async fn gather(&self, listed: Vec<(ResourcePath, Url)>, limits: &Limits) -> Result<Vec<u8>> {
        let (mut files, mut quota) = (Files::new(), Quota::new(limits));
        for (path, url) in listed.into_iter().collect::<std::collections::BTreeMap<_, _>>() {
            let bytes = self.download(&url, None, limits.artifact_bytes).await?;
            quota.admit(bytes.len() as u64)?;
            if path.as_str() == MANIFEST {
                archive::refuse_web_page(&bytes)?;
            }
            files.insert(path, File::new(bytes, false));
        }
        blocking(move || archive::tar(&files)).await
    }
}

#[async_trait]
impl Source for Origin {
    fn location(&self) -> String {
        self.location.clone()
    }

    fn kind(&self) -> &'static str {
        "origin"
    }

    fn identity(&self) -> Digest {
        self.identity
    }

    async fn list(&self, query: Query<'_>) -> Result<Listing> {
        let known: Option<SeenIndex> = query.known.and_then(|json| serde_json::from_str(json).ok());
        let mut response = self.index(&query, known.as_ref()).await?;
        let has_moved = |known: &SeenIndex| known.place != Digest::of(index::public(&response.url));
        if response.status == StatusCode::NOT_MODIFIED && known.as_ref().is_some_and(has_moved) {
            response = self.index(&query, None).await?;
        }
        let mut listing = Listing::unchanged("");
        // What credentials show is private, unless the origin has confirmed whose it is.
        if !self.has_credentials || query.scope.is_some() || self.scope.is_some() {
            listing.retention = Retention::Cache;
        }
        let known = match known {
            Some(known) if response.status == StatusCode::NOT_MODIFIED => {
                return Ok(known.confirm(&response.headers, listing));
            }
            known => known,
        };

        let (max_bytes, allow_unverified) = (query.limits.catalog_bytes, self.allow_unverified);
        let (url, headers) = (response.url.clone(), response.headers.clone());
        let place = index::public(&url);
        let read = blocking(move || {
            let body = decoded(response, max_bytes)?;
            let content = Digest::of_parts([url.as_str().as_bytes(), &body]);
            let has_secrets = match known.filter(|known| known.content == content) {
                Some(known) => known.has_secrets,
                None => {
                    let inventory = index::parse(&body, &url, allow_unverified)?;
                    let inventory = listing.inventory.insert(inventory);
                    inventory.entries.iter().flat_map(Entry::releases).any(may_hold_secret)
                }
            };
            Ok(SeenIndex::new(content, Digest::of(index::public(&url)), has_secrets)
                .confirm(&headers, listing))
        });
        read.await.map_err(|error| error.at(place))
    }

    async fn fetch(&self, release: &Release, limits: &Limits) -> Result<Artifact> {
        let url = Url::parse(&release.location).map_err(|error| {
            ErrorCode::CatalogInvalid.error(format_args!("its URL is not valid: {error}"))
        })?;
        let bytes = match index::loose_files(&url) {
            Some(files) => self.gather(files, limits).await?,
            None => self.download(&url, release.digest, limits.artifact_bytes).await?,
        };
        Ok(Artifact::new(bytes))
    }
}

impl fmt::Debug for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Origin").field(&self.location).finish()
    }
}

fn scope_header(scope: &str) -> Result<HeaderValue> {
    let is_valid = (1..=128).contains(&scope.len())
        && scope.bytes().all(|byte| byte.is_ascii_graphic() && byte != b',');
    HeaderValue::from_str(scope).ok().filter(|_| is_valid).ok_or_else(|| {
        let message = "a scope is 1 to 128 visible ASCII characters, without a comma";
        ErrorCode::ConfigurationInvalid.error(message)
    })
}

fn may_hold_secret(release: &Release) -> bool {
    let server = release.location.split('/').nth(2).unwrap_or_default();
    release.location.contains('?') || server.contains('@')
}

fn is_gzipped(response: &Response) -> bool {
    response.headers.get(CONTENT_ENCODING).is_some_and(|name| name == "gzip" || name == "x-gzip")
}

/// Done here and not by the HTTP client, which couldn't spare an artifact on the same connection.
fn decoded(response: Response, max_bytes: u64) -> Result<Vec<u8>> {
    if !is_gzipped(&response) {
        return Ok(response.body);
    }
    let mut body = Vec::new();
    let mut decoder = flate2::bufread::MultiGzDecoder::new(&*response.body).take(max_bytes + 1);
    match decoder.read_to_end(&mut body) {
        Ok(size) if size as u64 > max_bytes => Err(too_large("it", max_bytes)),
        Ok(_) => Ok(body),
        Err(error) => Err(ErrorCode::ArtifactUnsupported.error(format_args!("bad gzip: {error}"))),
    }
}
