//! The [relay](crate::relay) over HTTP: skills for a program that changes only its base URL.

mod answer;
mod guard;
mod log;
mod upstream;

use std::collections::HashMap;
use std::fmt;
use std::net::IpAddr;
use std::sync::{Arc, Mutex};

use axum::Router;
use axum::extract::Request;
use axum::response::{IntoResponse, Response};
use http::StatusCode;
use log::Line;
pub use log::Served;
use percent_encoding::percent_decode_str;
use tokio::net::TcpListener;
use upstream::Upstream;

use self::answer::refusal;
use crate::error::{ErrorCode, Result};
use crate::net::server::Bounds;
use crate::relay::Relay;
use crate::skill::Digest;
use crate::sync::lock;

const HEALTH: &str = "/healthz";

/// Stands between clients and one model server. Clones share their agents.
///
/// ```no_run
/// use skillbelt::relay::{Ledger, Relay};
/// use skillbelt::{Skills, server::Proxy};
///
/// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// let skills = Skills::from_config("skillbelt.yaml").await?;
/// let proxy = Proxy::new("https://api.openai.com")?;
/// let support = Relay::new("support", skills.toolkit("support"), Ledger::new(skills.client()));
/// proxy.set_agents([(None, support)]);
/// let listener = tokio::net::TcpListener::bind("127.0.0.1:8789").await?;
/// proxy.serve(listener, std::future::pending()).await?;
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct Proxy {
    upstream: Upstream,
    /// Comparing hashes takes a time that says nothing of the token.
    token: Option<Digest>,
    log: Arc<dyn Fn(Served) + Send + Sync>,
    agents: Arc<Mutex<HashMap<Option<String>, Relay>>>,
}

impl Proxy {
    /// Sends each request to `upstream`, with the request's own path appended.
    pub fn new(upstream: &str) -> Result<Self> {
        let upstream = Upstream::new(upstream)?;
        Ok(Self { upstream, token: None, log: Arc::new(drop), agents: Arc::default() })
    }

    /// Requires the header `x-skillbelt-token`, and in return accepts any `Host`. A blank token is
    /// none.
    #[must_use]
    pub fn token(self, token: &str) -> Self {
        let token = token.trim();
        Self { token: (!token.is_empty()).then(|| Digest::of(token)), ..self }
    }

    /// Tells `log` of each request, once it is over. It must not block.
    #[must_use]
    pub fn log(self, log: impl Fn(Served) + Send + Sync + 'static) -> Self {
        Self { log: Arc::new(log), ..self }
    }

    /// Replaces the agents, for every request from now on. One with a name answers under
    /// `/agents/NAME`, and the one without answers elsewhere.
    pub fn set_agents(&self, agents: impl IntoIterator<Item = (Option<String>, Relay)>) {
        *lock(&self.agents) = agents.into_iter().collect();
    }

    /// Fails unless it may listen on `address`: any but loopback needs a [token](Self::token).
    pub fn check_address(&self, address: IpAddr) -> Result<()> {
        if address.is_loopback() || self.token.is_some() {
            return Ok(());
        }
        let message = format!("{address} is not loopback, so it needs a token");
        Err(ErrorCode::ConfigurationInvalid.error(message))
    }

    /// Answers requests until `stop`, then closes the port and finishes those that have begun.
    pub async fn serve(
        self,
        listener: TcpListener,
        stop: impl Future<Output = ()> + Send + 'static,
    ) -> Result<()> {
        let address = listener.local_addr().map_err(|error| ErrorCode::Io.error(error))?;
        self.check_address(address.ip())?;
        let proxy = Arc::new(self);
        let router = Router::new().fallback(move |request| proxy.clone().answer(request));
        Bounds::default().serve(listener, router, stop).await;
        Ok(())
    }

    async fn answer(self: Arc<Self>, request: Request) -> Response {
        let is_probe = request.uri().path() == HEALTH;
        let admitted = guard::admit(request.headers(), self.token, is_probe);
        if is_probe && admitted.is_ok() {
            return "ok\n".into_response();
        }
        let (agent, path) = choose_agent(request.uri().path());
        let mut line = Line::begin(self.log.clone(), request.method(), path, agent.clone());
        let routed = admitted.and_then(|()| {
            let relay = lock(&self.agents).get(&agent).cloned();
            if let (Some(name), None) = (&agent, &relay) {
                return Err((StatusCode::NOT_FOUND, format!("there is no agent `{name}`")));
            }
            Ok((relay, self.upstream.url(path, request.uri().query())?))
        });
        match routed {
            Ok((relay, url)) => answer::answer(&self.upstream, relay, url, request, line).await,
            Err(refused) => refusal(&mut line, refused),
        }
    }
}

/// Why the proxy answers a request itself.
type Refused = (StatusCode, String);

/// The agent that `path` names, and the rest of it.
fn choose_agent(path: &str) -> (Option<String>, &str) {
    let Some(named) = path.strip_prefix("/agents/") else { return (None, path) };
    let (name, rest) = named.split_at(named.find('/').unwrap_or(named.len()));
    (Some(percent_decode_str(name).decode_utf8_lossy().into()), rest)
}

/// Leaves out the upstream, whose URL may hold a secret.
impl fmt::Debug for Proxy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Proxy").finish_non_exhaustive()
    }
}
