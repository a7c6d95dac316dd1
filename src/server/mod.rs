//! HTTP servers over the library.

mod host;
mod origin;
mod proxy;
mod studio;

pub use origin::serve_origin;
pub use proxy::{Proxy, Served};
pub use studio::{Studio, StudioBuilder};

pub use crate::config::{AgentSkills, Chosen, ConfigFile};
pub use crate::model::Model;
