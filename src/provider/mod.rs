//! The model APIs, one file each. A request is edited as the provider's own JSON, so whatever we
//! don't know about survives. Nothing here knows of skills or does I/O.

mod anthropic;
mod api;
mod chat;
mod converse;
mod dialect;
mod echo;
mod endpoint;
mod families;
mod gemini;
mod hints;
mod images;
mod json;
mod markers;
mod mend;
mod merge;
mod refusals;
mod request;
mod responses;
pub(crate) mod stream;
mod transcript;

pub use api::Api;
pub use dialect::Usage;
pub(crate) use dialect::{Blocks, Reading, Stop};
pub(crate) use echo::{Kept, Trace};
pub(crate) use endpoint::{Action, Endpoint};
#[cfg(all(feature = "http", any(feature = "server", feature = "testing")))]
pub(crate) use families::maker;
pub(crate) use families::margin;
pub use families::{CacheMarker, ModelFamily};
pub(crate) use hints::Hints;
#[cfg(all(feature = "http", any(feature = "server", feature = "testing")))]
pub(crate) use json::excerpt;
pub(crate) use merge::{Merger, Splicer};
pub(crate) use refusals::explain;
pub(crate) use transcript::{Item, Speaker};
