//! The agent loop: thin drivers of an [`Exchange`](crate::Exchange), on a handle that knows the
//! conversation.

mod handle;
#[cfg(feature = "tower")]
mod layer;
mod stream;

pub use handle::Middleware;
#[cfg(feature = "tower")]
pub use layer::MiddlewareService;
pub use stream::{Events, Interrupted};
