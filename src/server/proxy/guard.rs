//! Who may ask: a program on this machine or one with the token, and never another site's page.

use http::header::ORIGIN;
use http::{HeaderMap, HeaderValue, StatusCode};
use url::Url;

use super::Refused;
use crate::net::is_loopback;
use crate::server::host;
use crate::skill::Digest;

pub(super) const TOKEN: &str = "x-skillbelt-token";

/// A health check needs no token.
pub(super) fn admit(
    headers: &HeaderMap,
    token: Option<Digest>,
    is_probe: bool,
) -> Result<(), Refused> {
    let is_local = |origin: &HeaderValue| {
        origin.to_str().ok().and_then(|it| Url::parse(it).ok()).is_some_and(|it| is_loopback(&it))
    };
    let (status, reason) = if !headers.get_all(ORIGIN).iter().all(is_local) {
        (StatusCode::FORBIDDEN, "the proxy answers no page of another site")
    } else if token.is_none() && host::loopback(headers).is_none() {
        (StatusCode::FORBIDDEN, "without a token, the proxy answers only at 127.0.0.1 or localhost")
    } else if token.is_some() && !is_probe && token != headers.get(TOKEN).map(Digest::of) {
        (StatusCode::UNAUTHORIZED, "send the proxy's token in the header `x-skillbelt-token`")
    } else {
        return Ok(());
    };
    Err((status, reason.into()))
}
