//! How every request leaves the crate. No redirect is followed, so a header reaches the server that
//! it was meant for and no other; a body is read up to a limit; and no error holds a URL.

use std::iter::successors;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures_util::stream::{self, Stream, TryStreamExt};
use http::{Method, StatusCode};
use reqwest::dns::Resolve;
use reqwest::{Client, RequestBuilder, Response, redirect};
use tokio::sync::OnceCell;
use url::Url;

use super::is_loopback;
use crate::error::{Error, ErrorCode, Result};
use crate::skill::too_large;
use crate::sync::blocking;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

/// The connections to one server. Clones share them.
#[derive(Clone, Default)]
pub(crate) struct Peer {
    resolver: Option<Arc<dyn Resolve>>,
    /// Made on first use: loading the system's certificates takes milliseconds.
    client: Arc<OnceCell<Client>>,
}

impl Peer {
    pub(crate) fn resolved_by(resolver: impl Resolve + 'static) -> Self {
        Self { resolver: Some(Arc::new(resolver)), ..Self::default() }
    }

    /// Every `url` must be on the server of the first.
    pub(crate) async fn request(&self, method: Method, url: Url) -> Result<RequestBuilder> {
        let client = self.client.get_or_try_init(|| self.connect(&url)).await?;
        Ok(client.request(method, url))
    }

    async fn connect(&self, url: &Url) -> Result<Client> {
        let mut builder = Client::builder()
            .user_agent(concat!("skillbelt/", env!("CARGO_PKG_VERSION")))
            .connect_timeout(CONNECT_TIMEOUT)
            .redirect(redirect::Policy::none())
            .no_gzip();
        if let Some(resolver) = &self.resolver {
            builder = builder.dns_resolver(resolver.clone());
        }
        if is_loopback(url) {
            builder = builder.no_proxy();
        }
        match url.scheme() {
            "http" => builder.tls_certs_only([]).build().map_err(failed),
            _ => blocking(move || builder.build().map_err(failed)).await,
        }
    }
}

/// Parses the URL that the operator gave for `what`. The error doesn't repeat it.
pub(crate) fn parse_url(what: &str, text: &str) -> Result<Url> {
    match Url::parse(text) {
        Ok(url) if matches!(url.scheme(), "http" | "https") => Ok(url),
        _ => Err(ErrorCode::ConfigurationInvalid
            .error(format_args!("{what} must start with `https://` or `http://`"))),
    }
}

/// What an API means by a status that isn't a success.
pub(crate) fn refusal(status: StatusCode) -> ErrorCode {
    match status {
        StatusCode::UNAUTHORIZED => ErrorCode::AuthenticationFailed,
        StatusCode::FORBIDDEN => ErrorCode::AuthorizationDenied,
        StatusCode::REQUEST_TIMEOUT => ErrorCode::RequestTimeout,
        StatusCode::TOO_MANY_REQUESTS => ErrorCode::OriginUnavailable,
        _ if status.is_client_error() => ErrorCode::RequestInvalid,
        _ => ErrorCode::OriginUnavailable,
    }
}

/// The body as it arrives. It fails as soon as it is, or says that it will be, over `max_bytes`.
pub(crate) fn chunks(response: Response, max_bytes: u64) -> impl Stream<Item = Result<Bytes>> {
    let stated = response.content_length().unwrap_or(0);
    let admit = move |size: u64| {
        if size > max_bytes { Err(too_large("its answer", max_bytes)) } else { Ok(size) }
    };
    stream::try_unfold((response, 0), move |(mut response, received)| async move {
        admit(stated)?;
        let Some(chunk) = response.chunk().await.map_err(failed)? else { return Ok(None) };
        let received = admit(received + chunk.len() as u64)?;
        Ok(Some((chunk, (response, received))))
    })
}

/// The whole body, within the same limit.
pub(crate) async fn read(response: Response, max_bytes: u64) -> Result<Vec<u8>> {
    let stated = response.content_length().unwrap_or(0);
    let mut body = Vec::with_capacity(stated.min(max_bytes) as usize);
    let mut chunks = pin!(chunks(response, max_bytes));
    while let Some(chunk) = chunks.try_next().await? {
        body.extend_from_slice(&chunk);
    }
    Ok(body)
}

/// The innermost cause says the most.
pub(crate) fn failed(error: reqwest::Error) -> Error {
    if error.is_timeout() && !error.is_connect() {
        return ErrorCode::RequestTimeout.error("it didn't answer in time");
    }
    let error = error.without_url();
    let causes = successors(Some(&error as &dyn std::error::Error), |cause| cause.source());
    ErrorCode::OriginUnavailable.error(causes.last().unwrap_or(&error))
}
