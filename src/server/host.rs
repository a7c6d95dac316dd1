//! What keeps a web page from reaching a server on loopback by pointing its own name at it.

use std::net::IpAddr;

use http::HeaderMap;
use http::header::HOST;

/// The request's `Host`, if that names this machine. Any port will do, so that a tunnel works.
pub(super) fn loopback(headers: &HeaderMap) -> Option<&str> {
    let host = headers.get(HOST)?.to_str().ok()?;
    let with_port = host.rsplit_once(':').filter(|(_, port)| port.parse::<u16>().is_ok());
    let name = with_port.map_or(host, |(name, _)| name).trim_matches(['[', ']']);
    (name == "localhost" || name.parse().is_ok_and(|ip: IpAddr| ip.is_loopback())).then_some(host)
}
