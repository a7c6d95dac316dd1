//! Agent Skills for any LLM agent loop.

mod error;
mod middleware;
mod provider;
mod skill;
mod suggest;
mod sync;
#[cfg(feature = "testing")]
pub mod testing;
mod tokens;
mod tool;
mod yaml;

pub use error::{Diagnostic, Error, ErrorCode, Result, Severity};
pub use middleware::*;
pub use provider::*;
pub use skill::{Digest, Limits, Resource, SkillName};
pub use tokens::{O200k, TokenCounter};
pub use tool::{Media, ToolCall, ToolResult, ToolSpec};
