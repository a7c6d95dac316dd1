//! Who may ask: a page from this server, opened by a loopback name, that has the token.

use std::net::SocketAddr;
use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::middleware::Next;
use axum::response::Response;
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use subtle::ConstantTimeEq;

use super::failure::refusal;
use crate::server::host;
use crate::{ErrorCode, Result};

/// The page runs its own files and nothing else, talks only to this server, and can't turn a
/// string into markup.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; \
    img-src 'self' blob:; connect-src 'self'; base-uri 'none'; form-action 'none'; \
    frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'";

const HEADERS: [(&str, &str); 6] = [
    ("content-security-policy", POLICY),
    ("x-content-type-options", "nosniff"),
    ("referrer-policy", "no-referrer"),
    ("cross-origin-opener-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    ("cache-control", "no-store"),
];

#[derive(Clone)]
pub(super) struct Token(Arc<str>);

impl Token {
    pub(super) fn random() -> Result<Self> {
        let mut bytes = [0; 24];
        getrandom::fill(&mut bytes).map_err(|error| ErrorCode::Io.error(error))?;
        Ok(Self(URL_SAFE_NO_PAD.encode(bytes).into()))
    }

    /// A browser sends a fragment to no server, and puts it in no `Referer`.
    pub(super) fn link(&self, address: SocketAddr) -> String {
        format!("http://{address}/#token={}", self.0)
    }
}

pub(super) async fn authorise(
    State(token): State<Token>,
    request: Request,
    next: Next,
) -> Response {
    let given = request.headers().get(header::AUTHORIZATION);
    match given.and_then(|value| value.as_bytes().strip_prefix(b"Bearer ")) {
        Some(given) if given.ct_eq(token.0.as_bytes()).into() => next.run(request).await,
        _ => {
            let error = ErrorCode::AuthenticationFailed.error("open the link that Studio printed");
            refusal(StatusCode::UNAUTHORIZED, &error)
        }
    }
}

pub(super) async fn same_origin(request: Request, next: Next) -> Response {
    let mut response = match is_own(request.headers()) {
        true => next.run(request).await,
        false => {
            let message = "Studio answers only its own page, at 127.0.0.1 or localhost";
            refusal(StatusCode::FORBIDDEN, &ErrorCode::PolicyDenied.error(message))
        }
    };
    for (name, value) in HEADERS {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}

fn is_own(headers: &HeaderMap) -> bool {
    let is_from =
        |host| headers.get(header::ORIGIN).is_none_or(|from| *from == format!("http://{host}"));
    host::loopback(headers).is_some_and(is_from)
}
