//! What the backends on a server share: URLs that keep their secrets, and connections that heal.

mod address;
#[cfg(any(feature = "redis", feature = "postgres"))]
mod link;
#[cfg(feature = "redis")]
pub(crate) mod redis;

use std::time::Duration;

pub(crate) use address::Address;
#[cfg(any(feature = "redis", feature = "postgres"))]
pub(crate) use link::Link;

/// How long a server has to accept a connection.
pub(crate) const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
