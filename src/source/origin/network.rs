//! One download: within a deadline and a size, retried while the fault may pass, and redirected
//! only where the guard allows. The operator's headers go to the operator's server alone.

use std::error::Error as _;
use std::sync::Mutex;
use std::time::{Duration, SystemTime};

use http::header::{LOCATION, RETRY_AFTER};
use http::{HeaderMap, StatusCode};
use lru::LruCache;
use tokio::time::Instant;
use url::Url;

use super::guard::{Guard, PublicOnly, is_loopback};
use crate::catalog::index::public;
use crate::error::{Error, ErrorCode, Result};
use crate::skill::too_large;
use crate::sync::{blocking, lock, lru};

const MAX_REDIRECTS: usize = 5;
const FIRST_PAUSE: Duration = Duration::from_millis(50);
const MAX_PAUSE: Duration = Duration::from_secs(5);

pub(super) struct Network {
    guard: Guard,
    headers: HeaderMap,
    timeout: Duration,
    retries: u32,
    /// By server, and made on first use: loading the system's certificates takes milliseconds.
    clients: Mutex<LruCache<url::Origin, reqwest::Client>>,
}

pub(super) struct Request<'a> {
    pub url: &'a Url,
    /// For any server.
    pub headers: HeaderMap,
    /// For the operator's server only.
    pub home_headers: HeaderMap,
    pub max_bytes: u64,
}

pub(super) struct Response {
    /// After redirects.
    pub url: Url,
    pub status: StatusCode,
    pub headers: HeaderMap,
    /// As sent, whatever its `Content-Encoding`.
    pub body: Vec<u8>,
}

impl Network {
    pub(super) fn new(guard: Guard, headers: HeaderMap, timeout: Duration, retries: u32) -> Self {
        Self { guard, headers, timeout, retries, clients: Mutex::new(lru(16)) }
    }

    /// Gives the last response, whatever its status. Only a success has its body read.
    pub(super) async fn get(&self, request: &Request<'_>) -> Result<Response> {
        let (began, waited) = (Instant::now(), humantime::format_duration(self.timeout));
        let attempts = async {
            let mut attempt = 0;
            loop {
                let outcome = self.follow(request).await;
                let backoff = FIRST_PAUSE.saturating_mul(3u32.saturating_pow(attempt));
                let pause = match &outcome {
                    Ok(response) if response.may_pass() => response.retry_after().or(Some(backoff)),
                    Err(error) if error.is_outage() => Some(backoff),
                    _ => None,
                };
                let in_time = |pause: &Duration| began.elapsed() + *pause < self.timeout;
                match pause.map(|pause| pause.min(MAX_PAUSE)).filter(in_time) {
                    Some(pause) if attempt < self.retries => tokio::time::sleep(pause).await,
                    _ => return outcome,
                }
                attempt += 1;
            }
        };
        let late = |_| Err(ErrorCode::RequestTimeout.error(format_args!("not done in {waited}")));
        let outcome = tokio::time::timeout(self.timeout, attempts).await.unwrap_or_else(late);
        outcome.map_err(|error| error.at(public(request.url)))
    }

    async fn follow(&self, request: &Request<'_>) -> Result<Response> {
        let mut url = request.url.clone();
        for _ in 0..=MAX_REDIRECTS {
            self.guard.check(&url).await?;
            let mut builder = self.client(&url).await?.get(url.clone());
            if self.guard.is_home(&url) {
                builder = builder.headers(self.headers.clone());
                builder = builder.headers(request.home_headers.clone());
            }
            let mut response =
                builder.headers(request.headers.clone()).send().await.map_err(lost)?;

            let (status, headers) = (response.status(), std::mem::take(response.headers_mut()));
            if !matches!(status.as_u16(), 301..=303 | 307 | 308) {
                let body = match status {
                    StatusCode::OK => read(response, request.max_bytes).await?,
                    _ => Vec::new(),
                };
                return Ok(Response { url, status, headers, body });
            }
            let target = headers.get(LOCATION).and_then(|to| str::from_utf8(to.as_bytes()).ok());
            let nowhere = || ErrorCode::PolicyDenied.error("it redirects to no valid address");
            url = target.and_then(|target| url.join(target).ok()).ok_or_else(nowhere)?;
        }
        Err(ErrorCode::PolicyDenied.error("it redirects more than 5 times"))
    }

    async fn client(&self, url: &Url) -> Result<reqwest::Client> {
        if let Some(client) = lock(&self.clients).get(&url.origin()) {
            return Ok(client.clone());
        }
        let mut builder = reqwest::Client::builder()
            .user_agent(concat!("skillbelt/", env!("CARGO_PKG_VERSION")))
            .redirect(reqwest::redirect::Policy::none())
            .no_gzip();
        if self.guard.must_be_public(url) {
            builder = builder.dns_resolver(PublicOnly(url.host_str().unwrap_or_default().into()));
        }
        if is_loopback(url) {
            builder = builder.no_proxy();
        }
        let client = match url.scheme() {
            "http" => builder.tls_certs_only([]).build().map_err(lost)?,
            _ => blocking(move || builder.build().map_err(lost)).await?,
        };
        Ok(lock(&self.clients).get_or_insert(url.origin(), || client).clone())
    }
}

impl Response {
    /// Fails unless the status is 200.
    pub(super) fn ok(self) -> Result<Self> {
        let code = match self.status {
            StatusCode::OK => return Ok(self),
            StatusCode::UNAUTHORIZED => ErrorCode::AuthenticationFailed,
            StatusCode::FORBIDDEN => ErrorCode::AuthorizationDenied,
            _ => ErrorCode::OriginUnavailable,
        };
        let error = code.error(format_args!("{}: it answered {}", public(&self.url), self.status));
        Err(if self.may_pass() { error } else { error.deliberate() })
    }

    fn may_pass(&self) -> bool {
        matches!(self.status.as_u16(), 408 | 429 | 500..)
    }

    fn retry_after(&self) -> Option<Duration> {
        let text = self.headers.get(RETRY_AFTER)?.to_str().ok()?;
        let until = || httpdate::parse_http_date(text).ok()?.duration_since(SystemTime::now()).ok();
        text.parse().ok().map(Duration::from_secs).or_else(until)
    }
}

async fn read(mut response: reqwest::Response, max_bytes: u64) -> Result<Vec<u8>> {
    let admit = |size| if size > max_bytes { Err(too_large("it", max_bytes)) } else { Ok(()) };
    let stated = response.content_length().unwrap_or(0);
    admit(stated)?;
    let mut body = Vec::with_capacity(stated as usize);
    while let Some(chunk) = response.chunk().await.map_err(lost)? {
        admit((body.len() + chunk.len()) as u64)?;
        body.extend_from_slice(&chunk);
    }
    Ok(body)
}

/// The innermost cause says the most, and has no URL in it.
fn lost(error: reqwest::Error) -> Error {
    let error = error.without_url();
    let cause = std::iter::successors(error.source(), |cause| (*cause).source()).last();
    ErrorCode::OriginUnavailable.error(cause.map_or(error.to_string(), ToString::to_string))
}
