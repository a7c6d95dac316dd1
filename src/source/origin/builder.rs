//! An origin's settings, checked before any request is made.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use http::header::AUTHORIZATION;
use http::{HeaderMap, HeaderName, HeaderValue};
use percent_encoding::percent_decode_str;
use url::Url;

use super::guard::Guard;
use super::network::Network;
use super::{Origin, scope_header};
use crate::catalog::index;
use crate::error::{ErrorCode, Result};
use crate::skill::Digest;

/// Sets up an [`Origin`].
#[must_use]
pub struct OriginBuilder {
    url: String,
    headers: Vec<(String, String)>,
    scope: Option<String>,
    timeout: Duration,
    retries: u32,
    allow_unverified: bool,
    allow_http: Vec<String>,
    allow_private: Vec<String>,
}

impl OriginBuilder {
    pub(super) fn new(url: String) -> Self {
        Self {
            url,
            headers: Vec::new(),
            scope: None,
            timeout: Duration::from_secs(30),
            retries: 2,
            allow_unverified: false,
            allow_http: Vec::new(),
            allow_private: Vec::new(),
        }
    }

    /// Sends a header to this origin's own server, and to no other. Its value is a secret.
    pub fn header(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.headers.push((name.into(), value.into()));
        self
    }

    /// The scope of sessions that don't choose their own.
    pub fn scope(self, scope: impl Into<String>) -> Self {
        Self { scope: Some(scope.into()), ..self }
    }

    /// How long one download may take, redirects and retries included: 30 seconds by default.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// How often to try again after a lost connection, 408, 429 or 5xx: twice by default.
    pub fn retries(self, retries: u32) -> Self {
        Self { retries, ..self }
    }

    /// Accepts entries without a digest, and version 0.1 indexes. Each session pins the bytes
    /// that it reads first.
    pub fn allow_unverified(self) -> Self {
        Self { allow_unverified: true, ..self }
    }

    /// Allows plain HTTP to `host` or `host:port`. Loopback needs no leave.
    pub fn allow_http(mut self, host: impl Into<String>) -> Self {
        self.allow_http.push(host.into());
        self
    }

    /// Lets the origin lead to `host` or `host:port` even though its address is private.
    pub fn allow_private(mut self, host: impl Into<String>) -> Self {
        self.allow_private.push(host.into());
        self
    }

    /// Checks the settings. Nothing is contacted.
    pub fn build(self) -> Result<Origin> {
        let invalid = |why: String| ErrorCode::ConfigurationInvalid.error(why);
        let mut url = Url::parse(self.url.trim())
            .map_err(|error| invalid(format!("the origin's URL is not valid: {error}")))?;
        let mut headers = HeaderMap::new();
        for (name, value) in take_login(&mut url).into_iter().chain(self.headers) {
            // A name that isn't one may be a whole header line, secret and all.
            let name = HeaderName::try_from(name.trim())
                .map_err(|_| invalid("a header's name is not valid".into()))?;
            let mut value = HeaderValue::try_from(value.trim())
                .map_err(|_| invalid(format!("the value of the header `{name}` is not valid")))?;
            value.set_sensitive(true);
            headers.insert(name, value);
        }
        self.scope.as_deref().map(scope_header).transpose()?;

        let (allow_http, allow_private) = (self.allow_http, self.allow_private);
        let guard = Guard { home: url.clone(), allow_http, allow_private };
        guard.check_scheme(&url)?;
        let settings = format!("{url} {:?} {}", self.scope, self.allow_unverified);
        let sent = headers.iter().flat_map(|(name, value)| [name.as_ref(), value.as_bytes()]);
        Ok(Origin {
            identity: Digest::of_parts(sent.chain([settings.as_bytes()])),
            has_credentials: !headers.is_empty() || url.query().is_some(),
            indexes: indexes(&url),
            location: index::public(&url).trim_end_matches('/').to_owned(),
            scope: self.scope,
            allow_unverified: self.allow_unverified,
            network: Arc::new(Network::new(guard, headers, self.timeout, self.retries)),
        })
    }
}

/// Turns `user:password@` into a header, so that no URL made from this one carries it.
fn take_login(url: &mut Url) -> Option<(String, String)> {
    let login = format!("{}:{}", url.username(), url.password().unwrap_or_default());
    url.set_password(None).and(url.set_username("")).ok().filter(|()| login != ":")?;
    let login: Vec<_> = percent_decode_str(&login).collect();
    Some((AUTHORIZATION.to_string(), format!("Basic {}", BASE64_STANDARD.encode(login))))
}

/// Where the index may be: the URL itself, or under it, where versions 0.2 and 0.1 keep it.
fn indexes(url: &Url) -> Vec<Url> {
    let base = url.path().trim_end_matches('/');
    let paths = match base {
        _ if base.ends_with(".json") => vec![base.to_owned()],
        _ if base.contains("/.well-known/") => vec![format!("{base}/index.json")],
        _ => [index::FOLDER, ".well-known/skills"].map(|f| format!("{base}/{f}/index.json")).into(),
    };
    let at = |path: String| {
        let mut url = url.clone();
        url.set_path(&path);
        url.set_fragment(None);
        url
    };
    paths.into_iter().map(at).collect()
}

impl fmt::Debug for OriginBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("OriginBuilder").finish_non_exhaustive()
    }
}
