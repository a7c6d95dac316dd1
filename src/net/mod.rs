//! HTTP in both directions, bounded in bytes and time.

#[cfg(feature = "http")]
pub(crate) mod client;
#[cfg(any(feature = "server", feature = "mcp"))]
pub(crate) mod server;

use url::{Host, Url};

pub(crate) fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name.trim_end_matches('.') == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.to_canonical().is_loopback(),
        None => false,
    }
}
