//! Stand-ins for tests and demonstrations: a scripted model that holds requests to the providers'
//! rules, and a thin sender for trying a real one.

#[allow(clippy::expect_used)]
mod cache;
#[allow(clippy::expect_used)]
mod source;
mod store;

pub use cache::check_cache;
pub use source::{check_scoped_source, check_source};
pub use store::check_store;

#[cfg(feature = "http")]
pub use crate::model::Model;
pub use crate::model::scripted::{ScriptedModel, Seen, Turn};
