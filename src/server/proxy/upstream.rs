//! The one server that requests go to. A client chooses only what comes after its URL.

use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll};

use bytes::Bytes;
use http::header::{CONNECTION, HOST};
use http::{HeaderMap, Method, StatusCode};
use hyper::body::{Body, Frame, SizeHint};
use url::Url;

use super::Refused;
use super::guard::TOKEN;
use crate::error::Result;
use crate::net::client::{Peer, failed, parse_url};
use crate::sync::lock;

/// Headers that are about one connection, and not about the message.
const HOP_BY_HOP: [&str; 10] = [
    "connection",
    "expect",
    "keep-alive",
    "proxy-authenticate",
    "proxy-authorization",
    "proxy-connection",
    "te",
    "trailer",
    "transfer-encoding",
    "upgrade",
];

#[derive(Clone)]
pub(super) struct Upstream {
    base: Arc<Url>,
    peer: Peer,
}

impl Upstream {
    pub(super) fn new(url: &str) -> Result<Self> {
        Ok(Self { base: parse_url("the upstream", url.trim())?.into(), peer: Peer::default() })
    }

    pub(super) fn url(&self, path: &str, query: Option<&str>) -> Result<Url, Refused> {
        let (mut url, base) = (Url::clone(&self.base), self.base.path().trim_end_matches('/'));
        url.set_path(&[base, path].concat());
        if !url.path().strip_prefix(base).is_some_and(|it| it.is_empty() || it.starts_with('/')) {
            return Err((StatusCode::BAD_REQUEST, "the path leads out of the upstream's".into()));
        }
        if let Some(query) = query {
            let both = self.base.query().map(|own| [own, "&", query].concat());
            url.set_query(Some(both.as_deref().unwrap_or(query)));
        }
        Ok(url)
    }

    /// Dropping the future, or the response, ends the request.
    pub(super) async fn send(
        &self,
        method: Method,
        url: Url,
        headers: HeaderMap,
        body: impl Into<reqwest::Body>,
    ) -> Result<reqwest::Response, Refused> {
        let sent = async {
            let request = self.peer.request(method, url).await?;
            request.headers(headers).body(body).send().await.map_err(failed)
        };
        let mut response = sent.await.map_err(unreachable)?;
        keep_end_to_end(response.headers_mut());
        Ok(response)
    }
}

pub(super) fn unreachable(error: crate::Error) -> Refused {
    (StatusCode::BAD_GATEWAY, format!("the upstream: {error}"))
}

/// The client's headers that are for the upstream.
pub(super) fn onward(mut headers: HeaderMap) -> HeaderMap {
    keep_end_to_end(&mut headers);
    headers.remove(HOST);
    headers.remove(TOKEN);
    headers
}

fn keep_end_to_end(headers: &mut HeaderMap) {
    let named = headers.get(CONNECTION).cloned();
    let named = named.iter().flat_map(|names| names.to_str().unwrap_or_default().split(','));
    for name in named.map(str::trim).chain(HOP_BY_HOP) {
        headers.remove(name);
    }
}

/// A client's body, to be sent on as it arrives.
pub(super) fn streamed(body: axum::body::Body) -> reqwest::Body {
    reqwest::Body::wrap(Shareable(Mutex::new(body)))
}

/// reqwest takes only a body that is `Sync`.
struct Shareable(Mutex<axum::body::Body>);

impl Body for Shareable {
    type Data = Bytes;
    type Error = axum::Error;

    fn poll_frame(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, axum::Error>>> {
        Pin::new(&mut *lock(&self.0)).poll_frame(cx)
    }

    fn is_end_stream(&self) -> bool {
        lock(&self.0).is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        lock(&self.0).size_hint()
    }
}
