//! The model APIs, one file each. A request is edited as the provider's own JSON, so whatever we
//! don't know about survives. Nothing here knows of skills or does I/O.

mod anthropic;
mod api;
mod chat;
mod converse;
mod dialect;
mod gemini;
mod json;
mod markers;
mod model;
mod request;
mod responses;
pub(crate) mod stream;

pub use api::Api;
pub use dialect::Usage;
pub(crate) use dialect::{Blocks, Stop, Turn};
#[cfg(feature = "testing")]
pub(crate) use json::excerpt;
pub(crate) use model::Hints;
