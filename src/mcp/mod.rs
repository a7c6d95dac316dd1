//! An MCP server, behind the `mcp` feature: an agent's skill tools, and the same skills through
//! the Skills extension.
//!
//! ```no_run
//! # #[tokio::main] async fn main() -> skillbelt::Result<()> {
//! let skills = skillbelt::Skills::from_config("skillbelt.yaml").await?;
//! skillbelt::mcp::Server::new(skills.toolkit("support")).serve_stdio().await
//! # }
//! ```

mod extension;
mod handler;
mod http;
mod manifest;
mod opening;
mod served;
mod uri;
mod versions;

use std::fmt;
use std::sync::Arc;

use handler::Handler;
pub use http::{Http, Listening};
use rmcp::ServiceExt;
use rmcp::service::ServerInitializeError;

use crate::error::{Diagnostic, ErrorCode, Result};
use crate::toolkit::ToolkitBuilder;

/// Codex cuts a result at 40,000 bytes, and Claude Code at 50,000 characters.
const PAGE_TOKENS: usize = 6000;

type Warn = Arc<dyn Fn(&Diagnostic) + Send + Sync>;

/// Serves the toolkits that a [`ToolkitBuilder`] makes.
#[must_use]
pub struct Server {
    toolkits: ToolkitBuilder,
    warn: Warn,
}

impl Server {
    /// Nothing is opened until it serves.
    pub fn new(toolkits: ToolkitBuilder) -> Self {
        let toolkits = toolkits.or_page_tokens(PAGE_TOKENS);
        Self { toolkits, warn: Arc::new(|w| tracing::warn!(code = w.code, "{w}")) }
    }

    /// Tells `warn`, instead of `tracing`, what only the operator should hear: a source that
    /// fails, a skill that is left out or demoted. The same warning may come with every request.
    pub fn on_warning(self, warn: impl Fn(&Diagnostic) + Send + Sync + 'static) -> Self {
        Self { warn: Arc::new(warn), ..self }
    }

    /// Serves one session on standard input and output, until the host closes them.
    pub async fn serve_stdio(self) -> Result<()> {
        let handler = Handler::one_session(self).await?;
        match handler.serve(rmcp::transport::stdio()).await {
            Ok(running) => running.waiting().await.map(drop).map_err(|e| ErrorCode::Io.error(e)),
            Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            Err(error) => Err(ErrorCode::Io.error(error).at("the MCP handshake")),
        }
    }

    /// Listens for streamable HTTP. Each request then sees the sources as they are, and a read
    /// gets the version that its load named.
    pub async fn listen(self, http: Http) -> Result<Listening> {
        http.listen(Handler::stateless(self).await?).await
    }
}

impl fmt::Debug for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Server").finish_non_exhaustive()
    }
}
