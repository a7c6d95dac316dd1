//! The agent loop: skills go into a provider's request, and the model's calls of the skill tools
//! are answered until it says something that is the host's to handle.

mod agent;
mod exchange;
mod failure;
#[cfg(feature = "tower")]
mod layer;
mod reply;
mod stream;

pub use agent::Middleware;
pub use failure::{Cause, RunError};
#[cfg(feature = "tower")]
pub use layer::MiddlewareService;
pub use reply::{Reply, Round};
pub use stream::StreamEvent;
