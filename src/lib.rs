//! Agent Skills (SKILL.md folders) for any LLM agent loop: delivered eagerly or lazily within a
//! token budget, from a verified, pinned cache.
//!
//! | To | Start at |
//! |---|---|
//! | Wrap an agent loop | [`Middleware`] |
//! | Offer the skill tools from a loop of your own | [`Toolkit`] |
//! | Set sources, eager lists and budgets in a config file | [`Skills`] |
//! | Set them in code | [`Client`] and [`Policy`] |
//! | Read skills with no model involved | [`Session`] and [`Skill`] |
//! | Test that skills trigger | [`eval`] |
//! | Test any of these without a key | the `testing` feature |
//!
//! ```
//! use serde_json::json;
//! use skillbelt::{Api, Middleware, Toolkit, testing::ScriptedModel};
//!
//! # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let agent = Middleware::new(Toolkit::from_folder("examples/skills").await?, Api::OpenAiResponses);
//! let model = ScriptedModel::skill_reader(Api::OpenAiResponses); // stands in for your client
//!
//! let request = json!({"input": "Can I get a refund?"});
//! let reply = agent.run(request, |body| model.send(body)).await?;
//! assert!(reply.text().contains("30 days"));
//! # Ok(()) }
//! ```
//!
//! It runs on tokio. The manual is in the package's `docs` folder.

pub mod cache;
mod catalog;
mod config;
mod conversation;
mod delivery;
mod error;
pub mod eval;
mod exchange;
pub mod library;
#[cfg(feature = "mcp")]
pub mod mcp;
mod middleware;
#[cfg(any(feature = "server", feature = "testing"))]
mod model;
mod net;
mod offer;
mod provider;
pub mod publish;
mod recent;
pub mod relay;
#[cfg(any(feature = "redis", feature = "s3", feature = "postgres", feature = "mongodb"))]
mod remote;
#[cfg(feature = "rig")]
pub mod rig;
pub mod search;
#[cfg(feature = "server")]
pub mod server;
mod session;
mod skill;
pub mod source;
mod staging;
mod suggest;
mod sync;
#[cfg(feature = "testing")]
pub mod testing;
mod tokens;
mod tool;
mod toolkit;
mod yaml;

pub use catalog::{Catalog, Entry, Release};

pub use config::{NamedSource, Skills, SkillsBuilder};
pub use conversation::Snapshot;
pub use delivery::{Decision, Delivery, Overflow, Plan, PlannedNote, Policy, Restored, user_text};
pub use error::{Diagnostic, Error, ErrorCode, Result, Severity};
pub use exchange::{Cause, Exchange, History, Reply, Round, RunError, StreamEvent};
#[cfg(feature = "tower")]
pub use middleware::MiddlewareService;
pub use middleware::{Events, Interrupted, Middleware};
pub use offer::{Event, Hooks, Trigger};
pub use provider::{Api, CacheMarker, ModelFamily, Usage};
pub use session::{
    Changes, Client, ClientBuilder, Drift, DriftKind, Session, SessionBuilder, Skill,
};
pub use skill::{Audit, Digest, HiddenText, Limits, Resource, SkillName};
pub use tokens::{O200k, TokenCounter};
pub use tool::{Media, ToolCall, ToolResult, ToolSpec};
pub use toolkit::{Relocked, Toolkit, ToolkitBuilder};

/// The manual's Rust snippets compile and run as tests.
#[cfg(doctest)]
mod manual {
    macro_rules! pages {
        ($($name:ident = $file:literal,)*) => {$(#[doc = include_str!($file)] mod $name {})*};
    }

    pages! {
        authoring = "../docs/authoring.md",
        config = "../docs/config.md",
        conversations = "../docs/conversations.md",
        delivery = "../docs/delivery.md",
        guide = "../docs/guide.md",
        integrations = "../docs/integrations.md",
        library = "../docs/library.md",
        mcp = "../docs/mcp.md",
        providers = "../docs/providers.md",
        readme = "../README.md",
        search = "../docs/search.md",
        skills = "../docs/skills.md",
        studio = "../docs/studio.md",
        sources = "../docs/sources.md",
    }
}
