//! A model that follows a script, and holds requests to the providers' rules.

mod events;
mod reader;
mod respond;
mod rules;
mod script;
mod seen;

pub use self::script::{ScriptedModel, Turn};
pub use self::seen::Seen;
