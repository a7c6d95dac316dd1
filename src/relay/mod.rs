//! Skills for a client that knows nothing of them: bytes in, bytes out, and no HTTP.
//!
//! The client sees one response for each request, without the skill rounds, and so sends back a
//! history without them. The [`Ledger`] puts them back where they were.
//!
//! ```
//! use skillbelt::relay::{Ledger, Relay, Step};
//! use skillbelt::{Api, Skills, testing::ScriptedModel};
//!
//! # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let skills = Skills::from_config("examples/skillbelt.yaml").await?;
//! let relay = Relay::new("support", skills.toolkit("support"), Ledger::memory_only());
//! let model = ScriptedModel::skill_reader(Api::OpenAiResponses); // stands in for the upstream
//!
//! let request = r#"{"input": "Can I get a refund?"}"#;
//! let mut trip = relay.open("/v1/responses", b"a key", request.into()).await?.ok_or("no skills")?;
//! let response = loop {
//!     let body: serde_json::Value = serde_json::from_slice(&trip.body())?;
//!     trip.push(model.send(body.into()).await?.to_string().as_bytes());
//!     if let Step::Done(response) = trip.end().await? {
//!         break response;
//!     }
//! };
//! assert!(str::from_utf8(&response)?.contains("30 days"));
//! # Ok(()) }
//! ```

mod filing;
mod keys;
mod ledger;
mod page;
mod recall;
mod trip;

use std::fmt;
use std::sync::Arc;

use bytes::Bytes;
use keys::Thread;
pub use ledger::Ledger;
pub use recall::Recall;
use recall::Snapshots;
use serde_json::Value;
pub use trip::{Report, Step, Trip};

use crate::error::{ErrorCode, Result};
use crate::provider::Endpoint;
use crate::skill::Digest;
use crate::sync::blocking;
use crate::toolkit::ToolkitBuilder;

/// The headers that say who is calling, to a provider or a gateway.
pub const CREDENTIAL_HEADERS: &[&str] = &[
    "authorization",
    "x-api-key",
    "api-key",
    "x-goog-api-key",
    "openai-organization",
    "openai-project",
    "cf-aig-authorization",
    "helicone-auth",
    "ocp-apim-subscription-key",
    "x-litellm-api-key",
    "x-portkey-api-key",
    "x-portkey-virtual-key",
];

/// A smaller body is read in less time than it takes to hand it to another thread.
const LARGE_BODY: usize = 256 << 10;

/// Gives one agent's skills to any number of callers and conversations. Clones share it.
#[derive(Clone)]
pub struct Relay(Arc<Agent>);

struct Agent {
    name: String,
    toolkits: ToolkitBuilder,
    ledger: Ledger,
    snapshots: Snapshots,
}

impl Relay {
    /// Each conversation gets one of `toolkits`. Agents that share a `ledger` are kept apart by
    /// their names.
    pub fn new(agent: &str, toolkits: ToolkitBuilder, ledger: Ledger) -> Self {
        let (name, snapshots) = (agent.to_owned(), Snapshots::default());
        Self(Arc::new(Agent { name, toolkits, ledger, snapshots }))
    }

    /// Whether a request sends a model a conversation, to answer or to count. Any other is to be
    /// passed on as it is. `path` has its query, and may begin with any base URL's own.
    pub fn handles(method: &str, path: &str) -> bool {
        method == "POST" && Endpoint::at(path).is_some()
    }

    /// Begins to answer a request. `credential` has the values of its [`CREDENTIAL_HEADERS`].
    ///
    /// It is to be passed on as it is if this gives `None`, as for an agent without skills, or
    /// fails with [`RequestInvalid`](ErrorCode::RequestInvalid), which says why it can't carry any.
    pub async fn open(&self, path: &str, credential: &[u8], body: Bytes) -> Result<Option<Trip>> {
        let Some(endpoint) = Endpoint::at(path) else { return Ok(None) };
        let key = endpoint.key.as_deref().unwrap_or_default();
        let parts = ["ledger 1", &self.0.name, endpoint.api.as_str(), key].map(str::as_bytes);
        let caller = Digest::of_parts(parts.into_iter().chain([credential]));

        let size = body.len();
        let read = move || {
            let request = endpoint.request_in(parse(&body)?)?;
            Ok((Thread::of(caller, endpoint.api, &request), endpoint, request))
        };
        let (thread, endpoint, request) =
            if size > LARGE_BODY { blocking(read).await } else { read() }?;
        Trip::begin(self.0.clone(), endpoint, thread, request, size).await
    }
}

/// The parser's own message may quote the user's text.
fn parse(body: &[u8]) -> Result<Value> {
    serde_json::from_slice(body).map_err(|error| {
        let (line, column) = (error.line(), error.column());
        ErrorCode::RequestInvalid.error(format_args!("the body isn't JSON, at {line}:{column}"))
    })
}

impl fmt::Debug for Relay {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Relay").field("agent", &self.0.name).finish_non_exhaustive()
    }
}
