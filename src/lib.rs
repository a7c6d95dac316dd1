//! Agent Skills for any LLM agent loop.

pub mod cache;
mod catalog;
mod config;
mod delivery;
mod error;
mod middleware;
mod provider;
mod session;
mod skill;
pub mod source;
mod suggest;
mod sync;
#[cfg(feature = "testing")]
pub mod testing;
mod tokens;
mod tool;
mod toolkit;
mod yaml;

pub use catalog::{Catalog, Entry, Release};
pub use config::{Skills, SkillsBuilder};
pub use delivery::{Decision, Delivery, Overflow, Plan, Policy};
pub use error::{Diagnostic, Error, ErrorCode, Result, Severity};
pub use middleware::*;
pub use provider::*;
pub use session::{Changes, Client, ClientBuilder, Session, SessionBuilder, Skill};
pub use skill::{Digest, Limits, Resource, SkillName};
pub use tokens::{O200k, TokenCounter};
pub use tool::{Media, ToolCall, ToolResult, ToolSpec};
pub use toolkit::{Event, Hooks, Restored, Snapshot, Toolkit, ToolkitBuilder, Trigger};
