//! One download: within a deadline and a size, retried while the fault may pass, and redirected
//! only where the guard allows. The operator's headers go to the operator's server alone.

use std::sync::Mutex;
use std::time::{Duration, SystemTime};

use http::header::{LOCATION, RETRY_AFTER};
use http::{HeaderMap, Method, StatusCode};
use lru::LruCache;
use tokio::time::Instant;
use url::Url;

use super::guard::{Guard, PublicOnly};
use crate::catalog::index::public;
use crate::error::{ErrorCode, Result};
use crate::net::client::{self, Peer};
use crate::sync::{lock, lru};

const MAX_REDIRECTS: usize = 5;
const FIRST_PAUSE: Duration = Duration::from_millis(50);
const MAX_BACKOFF: Duration = Duration::from_secs(5);

pub(super) struct Network {
    guard: Guard,
    headers: HeaderMap,
    timeout: Duration,
    retries: u32,
    peers: Mutex<LruCache<url::Origin, Peer>>,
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
        Self { guard, headers, timeout, retries, peers: Mutex::new(lru(16)) }
    }

    /// Gives the last response, whatever its status. Only a success has its body read.
    /// A server that asks for a longer wait than the deadline leaves is not asked again.
    pub(super) async fn get(&self, request: &Request<'_>) -> Result<Response> {
        let (began, waited) = (Instant::now(), humantime::format_duration(self.timeout));
        let attempts = async {
            let mut attempt = 0;
            loop {
                let outcome = self.follow(request).await;
                let backoff =
                    FIRST_PAUSE.saturating_mul(3u32.saturating_pow(attempt)).min(MAX_BACKOFF);
                let pause = match &outcome {
                    Ok(response) if response.may_pass() => response.retry_after().or(Some(backoff)),
                    Err(error) if error.is_outage() => Some(backoff),
                    _ => None,
                };
                let left = self.timeout.saturating_sub(began.elapsed());
                match pause {
                    Some(pause) if attempt < self.retries && pause < left => {
                        tokio::time::sleep(pause).await;
                    }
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
            let mut builder = self.peer(&url).request(Method::GET, url.clone()).await?;
            if self.guard.is_home(&url) {
                builder = builder.headers(self.headers.clone());
                builder = builder.headers(request.home_headers.clone());
            }
            let mut response =
                builder.headers(request.headers.clone()).send().await.map_err(client::failed)?;

            let (status, headers) = (response.status(), std::mem::take(response.headers_mut()));
            if !matches!(status.as_u16(), 301..=303 | 307 | 308) {
                let body = match status {
                    StatusCode::OK => client::read(response, request.max_bytes).await?,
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

    fn peer(&self, url: &Url) -> Peer {
        let new = || {
            if self.guard.must_be_public(url) {
                Peer::resolved_by(PublicOnly(url.host_str().unwrap_or_default().into()))
            } else {
                Peer::default()
            }
        };
        lock(&self.peers).get_or_insert(url.origin(), new).clone()
    }
}

impl Response {
    /// Fails unless the status is 200.
    pub(super) fn ok(self) -> Result<Self> {
        if self.status == StatusCode::OK {
            return Ok(self);
        }
        let code = match client::refusal(self.status) {
            // We made the request, so the user has nothing to mend in it.
            ErrorCode::RequestInvalid | ErrorCode::RequestTimeout => ErrorCode::OriginUnavailable,
            code => code,
        };
        let mut message = format!("{}: it answered {}", public(&self.url), self.status);
        if let Some(pause) = self.retry_after() {
            message += &format!(", and asks to be left alone for {}s", pause.as_secs());
        }
        let error = code.error(message);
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
