//! Stand-ins for tests and demonstrations: a scripted model that holds requests to the providers'
//! rules, and a thin sender for trying a real one.

mod model;
mod store;

pub use model::{Model, ScriptedModel, Seen, Turn};
pub use store::check_store;
