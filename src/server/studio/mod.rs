//! Studio: a web page for managing skills, sources and agents, and for comparing deliveries.
//! Every decision is the library's; these files only turn its API into JSON.

mod agents;
mod assets;
mod browse;
mod changes;
mod failure;
mod guard;
mod history;
mod markdown;
mod playground;
mod shadow;
mod sources;
mod upload;
mod workspace;
mod write;

use std::fmt;
use std::future::pending;
use std::net::Ipv4Addr;
use std::path::PathBuf;
use std::sync::Arc;

use axum::extract::DefaultBodyLimit;
use axum::routing::{get, post};
use axum::{Router, middleware};
use tokio::net::TcpListener;

use self::guard::Token;
use self::workspace::Workspace;
use crate::model::Model;
use crate::net::server::Bounds;
use crate::{ErrorCode, Result, Skills, SkillsBuilder};

/// The most that a request may carry, an upload included.
const MAX_BODY: usize = 64 << 20;

/// Studio, bound to a loopback port and ready to [serve](Self::serve).
///
/// ```no_run
/// # #[tokio::main] async fn main() -> skillbelt::Result<()> {
/// let studio = skillbelt::server::Studio::builder("skillbelt.yaml").bind(0).await?;
/// println!("{}", studio.link());
/// studio.serve().await
/// # }
/// ```
pub struct Studio {
    listener: TcpListener,
    link: String,
    router: Router,
}

/// Sets up [`Studio`].
#[derive(Debug)]
#[must_use]
pub struct StudioBuilder {
    config: PathBuf,
    skills: SkillsBuilder,
    model: Option<Model>,
}

impl Studio {
    /// Starts a Studio that shows and changes the file `config`, which needn't exist yet.
    pub fn builder(config: impl Into<PathBuf>) -> StudioBuilder {
        StudioBuilder { config: config.into(), skills: Skills::builder(), model: None }
    }

    /// The address to open. It carries the token, so whoever has it can change the skills.
    pub fn link(&self) -> &str {
        &self.link
    }

    /// Answers requests until it is dropped.
    pub async fn serve(self) -> Result<()> {
        Bounds::default().serve(self.listener, self.router, pending()).await;
        Ok(())
    }
}

impl StudioBuilder {
    /// Adds the program's own sources and overrides to what the file says.
    pub fn skills(self, skills: SkillsBuilder) -> Self {
        Self { skills, ..self }
    }

    /// Gives the Playground a model. Without one, a scripted model answers.
    pub fn model(self, model: Model) -> Self {
        Self { model: Some(model), ..self }
    }

    /// Checks the config and binds `port` on 127.0.0.1. Port 0 is any free one.
    pub async fn bind(self, port: u16) -> Result<Studio> {
        let workspace = Arc::new(Workspace::new(self.config, self.skills, self.model));
        workspace.current().await?;
        let failed = |error| ErrorCode::Io.error(format_args!("port {port}: {error}"));
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await.map_err(failed)?;
        let token = Token::random()?;
        let link = token.link(listener.local_addr().map_err(failed)?);
        Ok(Studio { listener, link, router: router(workspace, token) })
    }
}

fn router(workspace: Arc<Workspace>, token: Token) -> Router {
    let api = Router::new()
        .route("/overview", get(sources::overview))
        .route("/source", get(sources::health).post(sources::add).delete(sources::remove))
        .route("/skills", get(browse::list))
        .route("/skill", get(browse::skill).post(write::save).delete(history::delete))
        .route("/file", get(browse::file))
        .route("/check", post(write::check))
        .route("/path", post(write::path))
        .route("/upload", post(upload::receive))
        .route("/removed", get(history::removed))
        .route("/history", get(history::list))
        .route("/rollback", post(history::rollback))
        .route("/restore", post(history::restore))
        .route("/diff", get(changes::diff))
        .route("/merge", post(changes::merge))
        .route("/agent", get(agents::read).post(agents::save))
        .route("/plan", post(agents::plan))
        .route("/run", post(playground::run))
        .layer(middleware::map_response_with_state(workspace.clone(), failure::render))
        .layer(middleware::from_fn_with_state(token, guard::authorise))
        .layer(DefaultBodyLimit::max(MAX_BODY))
        .with_state(workspace);
    Router::new()
        .nest("/api", api)
        .fallback_service(get(assets::serve))
        .layer(middleware::from_fn(guard::same_origin))
}

/// Leaves out the link, which carries the token.
impl fmt::Debug for Studio {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Studio").field(&self.listener).finish()
    }
}
