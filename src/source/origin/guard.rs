//! Where an origin may send us. The operator chose its address; every other one came from a
//! publisher, and must be public unless the operator has allowed it by name.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use url::{Host, Url};

use crate::error::{ErrorCode, Result};
use crate::net::is_loopback;

#[derive(Clone, Debug)]
pub(super) struct Guard {
    pub home: Url,
    /// Each is `host` or `host:port`.
    pub allow_http: Vec<String>,
    pub allow_private: Vec<String>,
}

impl Guard {
    /// Whether `url` is on the server that the operator typed, or that server's upgrade to TLS.
    pub(super) fn is_home(&self, url: &Url) -> bool {
        let on_default_ports = url.port().is_none() && self.home.port().is_none();
        url.origin() == self.home.origin()
            || (url.scheme() == "https" && url.host() == self.home.host() && on_default_ports)
    }

    pub(super) fn must_be_public(&self, url: &Url) -> bool {
        !self.is_home(url) && !names(&self.allow_private, url)
    }

    pub(super) fn check_scheme(&self, url: &Url) -> Result<()> {
        let message = match url.scheme() {
            "https" => return Ok(()),
            "http" if is_loopback(url) || names(&self.allow_http, url) => return Ok(()),
            "http" => format!(
                "plain HTTP to `{}` is refused; use https, or name the host in `allow_http`",
                authority(url)
            ),
            other => format!("`{other:.20}:` is not HTTP"),
        };
        Err(ErrorCode::PolicyDenied.error(message))
    }

    /// A name that doesn't resolve passes: a proxy may know it, and [`PublicOnly`] has the last word.
    pub(super) async fn check(&self, url: &Url) -> Result<()> {
        let is_private = self.must_be_public(url)
            && match url.host() {
                Some(Host::Domain(name)) if !is_loopback(url) => {
                    let found = tokio::net::lookup_host((name, 0)).await;
                    found.is_ok_and(|mut found| found.any(|address| !is_public(address.ip())))
                }
                Some(Host::Ipv4(address)) => !is_public(address.into()),
                Some(Host::Ipv6(address)) => !is_public(address.into()),
                _ => true,
            };
        if is_private {
            return Err(ErrorCode::PolicyDenied.error(format_args!(
                "it leads to `{}`, a private address; name that in `allow_private` if you trust it",
                authority(url)
            )));
        }
        self.check_scheme(url)
    }
}

/// Resolves one host to public addresses only, so that its name can't change after the check.
/// Any other name is the operator's proxy.
pub(super) struct PublicOnly(pub String);

impl Resolve for PublicOnly {
    fn resolve(&self, name: Name) -> Resolving {
        let is_guarded = name.as_str() == self.0;
        Box::pin(async move {
            let found: Vec<_> = tokio::net::lookup_host((name.as_str(), 0)).await?.collect();
            if is_guarded && found.iter().any(|address| !is_public(address.ip())) {
                return Err("the name now resolves to a private address".into());
            }
            Ok(Box::new(found.into_iter()) as Addrs)
        })
    }
}

fn authority(url: &Url) -> &str {
    &url[url::Position::BeforeHost..url::Position::AfterPort]
}

fn names(allowed: &[String], url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default();
    let with_port = format!("{host}:{}", url.port_or_known_default().unwrap_or(0));
    allowed.iter().any(|a| a.eq_ignore_ascii_case(host) || a.eq_ignore_ascii_case(&with_port))
}

fn is_public(address: IpAddr) -> bool {
    match address.to_canonical() {
        IpAddr::V4(address) => is_public_v4(address),
        IpAddr::V6(address) => is_public_v6(address),
    }
}

fn is_public_v4(address: Ipv4Addr) -> bool {
    let is_reserved = matches!(
        address.octets(),
        // This network, multicast and above; carrier NAT; protocol assignments; benchmarking.
        [0 | 224.., ..] | [100, 64..=127, ..] | [192, 0, 0, _] | [198, 18 | 19, ..]
    );
    !(is_reserved || address.is_private() || address.is_loopback() || address.is_link_local())
}

fn is_public_v6(address: Ipv6Addr) -> bool {
    match address.segments() {
        // NAT64 and 6to4 lead to the IPv4 address inside them.
        [0x64, 0xff9b, 0, 0, 0, 0, high, low] | [0x2002, high, low, ..] => {
            is_public_v4((u32::from(high) << 16 | u32::from(low)).into())
        }
        // Teredo hides one.
        [0x2001, 0, ..] => false,
        [first, ..] => (0x2000..0x4000).contains(&first),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn addresses_are_classified() {
        let private = "0.0.0.0 10.1.2.3 100.64.0.1 127.0.0.2 169.254.0.9 172.16.0.1 172.31.255.1 \
            192.0.0.8 192.168.1.1 198.18.0.1 224.0.0.1 255.255.255.255 :: ::1 ::127.0.0.1 \
            ::ffff:10.0.0.1 64:ff9b::a00:1 2001::1 2002:a00:1:: fc00::1 fd12::1 fe80::1 ff02::1";
        let public = "1.1.1.1 100.128.0.1 172.32.0.1 ::ffff:1.1.1.1 64:ff9b::101:101 2606:4700::1";
        for (addresses, expected) in [(private, false), (public, true)] {
            for address in addresses.split(' ') {
                assert_eq!(is_public(address.parse().unwrap()), expected, "{address}");
            }
        }
    }

    #[test]
    fn only_the_typed_server_is_home() {
        let home = "http://skills.internal/".parse().unwrap();
        let guard = Guard { home, allow_http: Vec::new(), allow_private: Vec::new() };
        let is_home = |url: &str| guard.is_home(&url.parse().unwrap());
        assert!(is_home("http://SKILLS.internal:80/a") && is_home("https://skills.internal/a"));
        assert!(!is_home("http://skills.internal:8080/") && !is_home("http://a.skills.internal/"));
    }

    #[tokio::test]
    async fn a_guarded_name_never_resolves_to_a_private_address() {
        let resolve =
            |guarded: &str| PublicOnly(guarded.into()).resolve("localhost".parse().unwrap());
        assert!(resolve("localhost").await.is_err());
        assert!(resolve("cdn.example").await.is_ok());
    }
}
