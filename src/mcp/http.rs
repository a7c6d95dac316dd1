//! Streamable HTTP at `/mcp`. A web page can't reach it by way of the user's browser, and nobody
//! reaches it from another machine without the token.

use std::fmt;
use std::future::pending;
use std::net::SocketAddr;
use std::sync::{Arc, OnceLock};

use axum::Router;
use axum::extract::Request;
use axum::middleware::from_fn_with_state;
use axum::response::IntoResponse;
use http::header::{AUTHORIZATION, WWW_AUTHENTICATE};
use http::request::Parts;
use http::{HeaderValue, StatusCode};
use rmcp::RoleServer;
use rmcp::service::RequestContext;
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use tokio::net::TcpListener;

use super::Handler;
use crate::error::{ErrorCode, Result};
use crate::net::server::{Backlog, Bounds, Share};
use crate::skill::Digest;

const LOOPBACK_ORIGINS: [&str; 3] = ["http://localhost:*", "http://127.0.0.1:*", "http://[::1]:*"];
const SESSION_ID: &str = "mcp-session-id";

/// Where a [`Server`](super::Server) listens, and for whom.
#[derive(Clone)]
#[must_use]
pub struct Http {
    address: SocketAddr,
    /// Comparing hashes takes a time that says nothing of the token.
    token: Option<Digest>,
    origins: Vec<String>,
}

impl Http {
    /// Port 0 takes a free one. Any address but loopback needs a [token](Self::token).
    pub fn new(address: impl Into<SocketAddr>) -> Self {
        Self { address: address.into(), token: None, origins: Vec::new() }
    }

    /// Requires `Authorization: Bearer TOKEN`, and in return accepts any `Host`, as a proxy may
    /// send. A blank token is none.
    pub fn token(self, token: &str) -> Self {
        Self { token: Some(token.trim()).filter(|t| !t.is_empty()).map(Digest::of), ..self }
    }

    /// Accepts requests with this `Origin`, such as `https://app.example.com`. Those from
    /// loopback, and those with none, are accepted anyway.
    pub fn allow_origin(mut self, origin: &str) -> Self {
        self.origins.push(origin.to_owned());
        self
    }

    pub(super) async fn listen(self, handler: Handler) -> Result<Listening> {
        let Self { address, token, origins } = self;
        let mut config = StreamableHttpServerConfig::default()
            .with_legacy_session_mode(false)
            .with_json_response(true);
        match token {
            Some(_) => config = config.disable_allowed_hosts(),
            None if address.ip().is_loopback() => config.allowed_hosts.push(address.to_string()),
            None => {
                let message = format!("{} is not loopback, so it needs a token", address.ip());
                return Err(ErrorCode::ConfigurationInvalid.error(message));
            }
        }

        let origins = origins.iter().map(|origin| with_port(origin));
        config.allowed_origins = origins.collect::<Result<_>>()?;
        config.allowed_origins.extend(LOOPBACK_ORIGINS.map(String::from));

        let (handler, sessions) = (Arc::new(handler), Arc::new(NeverSessionManager::default()));
        let service = StreamableHttpService::new(move || Ok(handler.clone()), sessions, config);
        let answer = move |mut request: Request| async move {
            if token.is_some() && token != bearer(&request).map(Digest::of) {
                return (StatusCode::UNAUTHORIZED, [(WWW_AUTHENTICATE, "Bearer")]).into_response();
            }
            let issued = Issued::default();
            request.extensions_mut().insert(issued.clone());
            let mut response = service.handle(request).await.into_response();
            if let Some(id) = issued.0.get() {
                response.headers_mut().insert(SESSION_ID, id.clone());
            }
            response
        };
        let router = Router::new()
            .route("/mcp", axum::routing::any(answer))
            .layer(from_fn_with_state(Backlog::default(), Backlog::share));

        let failed = |error| ErrorCode::Io.error(error).at(address);
        let listener = TcpListener::bind(address).await.map_err(failed)?;
        Ok(Listening { address: listener.local_addr().map_err(failed)?, listener, router })
    }
}

/// The HTTP request that a message came in, if it came in one.
#[derive(Clone, Copy)]
pub(super) struct Carrier<'a>(Option<&'a Parts>);

/// The session id that the response is to give.
#[derive(Clone, Default)]
struct Issued(Arc<OnceLock<HeaderValue>>);

impl<'a> Carrier<'a> {
    pub(super) fn of(context: &'a RequestContext<RoleServer>) -> Self {
        Self(context.extensions.get())
    }

    pub(super) fn session_id(self) -> Option<&'a str> {
        self.0?.headers.get(SESSION_ID)?.to_str().ok()
    }

    pub(super) fn issue_session_id(self, id: &str) {
        if let (Some(Issued(slot)), Ok(id)) = (self.extension(), id.parse()) {
            slot.set(id).ok();
        }
    }

    /// Waits until the response may hold a file of this size, encoded.
    pub(super) async fn make_room(self, bytes: usize) {
        if let Some(share) = self.extension::<Share>() {
            share.reserve(bytes / 3 * 4).await;
        }
    }

    fn extension<T: Send + Sync + 'static>(self) -> Option<&'a T> {
        self.0?.extensions.get()
    }
}

/// To rmcp, an origin without a port is one with any port.
fn with_port(origin: &str) -> Result<String> {
    let exact = url::Url::parse(origin).ok().and_then(|url| {
        let port = url.port_or_known_default().map(|port| format!(":{port}"));
        Some(format!("{}://{}{}", url.scheme(), url.host()?, port.unwrap_or_default()))
    });
    exact.ok_or_else(|| {
        let message = format!("`{origin}` is not an origin, such as https://app.example.com");
        ErrorCode::ConfigurationInvalid.error(message)
    })
}

fn bearer(request: &Request) -> Option<&str> {
    let (scheme, token) = request.headers().get(AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then_some(token.trim())
}

impl fmt::Debug for Http {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Http").field("address", &self.address).finish_non_exhaustive()
    }
}

/// A server that has its port.
#[derive(Debug)]
#[must_use = "no request is answered until `serve` is awaited"]
pub struct Listening {
    address: SocketAddr,
    listener: TcpListener,
    router: Router,
}

impl Listening {
    /// The URL to give to a host.
    pub fn url(&self) -> String {
        format!("http://{}/mcp", self.address)
    }

    /// Answers requests until it is dropped.
    pub async fn serve(self) -> Result<()> {
        Bounds::default().serve(self.listener, self.router, pending()).await;
        Ok(())
    }
}
