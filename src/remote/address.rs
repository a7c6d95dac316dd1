//! A server's URL, taken apart so that what is shown of it can't hold a password.
//!
//! It is split by hand because these URLs may list several hosts, which `url` refuses.

use std::fmt;

use percent_encoding::percent_decode_str;

use crate::error::{Error, ErrorCode, Result};
use crate::skill::Digest;

const NAMESPACE: &str = "skillbelt";

/// `scheme://[credentials@]hosts[/path][?query]`, with each part still percent-encoded.
#[derive(Clone)]
pub(crate) struct Address {
    pub scheme: String,
    pub credentials: Option<String>,
    pub hosts: String,
    pub path: String,
    pub query: Vec<String>,
    /// Safe to use in a key, a path or a quoted identifier.
    pub namespace: String,
    /// Covers the whole URL, credentials included.
    pub identity: Digest,
}

impl Address {
    /// No error repeats any of `url`: in one that is malformed, any part could be the password.
    pub(crate) fn parse(url: &str, schemes: &[&str]) -> Result<Self> {
        let parts = url.trim().split_once("://").map(|(s, rest)| (s.to_ascii_lowercase(), rest));
        let (scheme, rest) = parts
            .filter(|(scheme, _)| schemes.contains(&scheme.as_str()))
            .ok_or_else(|| invalid(format_args!("it must begin with `{}://`", schemes[0])))?;
        let (authority, rest) = rest.split_at(rest.find(['/', '?', '#']).unwrap_or(rest.len()));
        let (path, query) = rest.split_once('?').unwrap_or((rest, ""));
        if rest.contains(['@', '#']) || path.contains(['&', ';']) {
            return Err(invalid(
                "percent-encode any `/`, `?`, `#` or `@` in a password or an option, \
                 and put options after a `?`",
            ));
        }
        let (credentials, hosts) = authority.rsplit_once('@').unzip();
        let hosts = hosts.unwrap_or(authority);
        let has_bad_port = |host: &str| {
            let after_ipv6 = host.rsplit(']').next().unwrap_or(host);
            after_ipv6.split_once(':').is_some_and(|(_, port)| port.parse::<u16>().is_err())
        };
        if hosts.split(',').any(has_bad_port) {
            return Err(invalid("expected `HOST:PORT`, after any `USER:PASSWORD@`"));
        }

        let mut address = Self {
            scheme,
            credentials: credentials.map(str::to_owned),
            hosts: hosts.to_owned(),
            path: path.to_owned(),
            query: query.split('&').filter(|pair| !pair.is_empty()).map(str::to_owned).collect(),
            namespace: String::new(),
            identity: Digest::of(url),
        };
        address.namespace = address.take("namespace").unwrap_or(NAMESPACE.into());
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_".contains(c);
        if !(1..=48).contains(&address.namespace.len()) || !address.namespace.chars().all(is_plain)
        {
            return Err(invalid("`namespace` must be 1 to 48 letters, digits, `-` and `_`"));
        }
        Ok(address)
    }

    /// Removes an option that is ours rather than the driver's, and returns its decoded value.
    pub(crate) fn take(&mut self, option: &str) -> Option<String> {
        let prefix = format!("{option}=");
        let pair = self.query.extract_if(.., |pair| pair.starts_with(&prefix)).last()?;
        Some(Self::decode(&pair[prefix.len()..]))
    }

    pub(crate) fn decode(part: &str) -> String {
        percent_decode_str(part).decode_utf8_lossy().into_owned()
    }

    /// Refuses the options that are left, since a misspelt `namespace` would mean another library.
    #[cfg(any(feature = "redis", feature = "s3"))]
    pub(crate) fn no_other_options(&self, known: &str) -> Result<()> {
        match self.query.first() {
            Some(pair) => Err(Self::bad_option(pair, format_args!("is not one of {known}"))),
            None => Ok(()),
        }
    }

    /// Names the option of `pair` if that is a plain word. Anything else may be part of a password.
    #[cfg(any(feature = "redis", feature = "s3", feature = "postgres"))]
    pub(crate) fn bad_option(pair: &str, why: impl fmt::Display) -> Error {
        let is_word =
            |name: &str| name.chars().all(|c| c.is_ascii_alphabetic() || "-_".contains(c));
        match pair.split_once('=') {
            Some((name, _)) if is_word(name) => invalid(format_args!("the option `{name}` {why}")),
            _ => invalid(format_args!("one of its options {why}")),
        }
    }

    /// The URL for a driver, secrets included.
    #[cfg(any(feature = "redis", feature = "postgres", feature = "mongodb"))]
    pub(crate) fn expose(&self) -> String {
        let Self { scheme, hosts, path, .. } = self;
        let credentials = self.credentials.as_ref().map(|c| format!("{c}@")).unwrap_or_default();
        match self.query.join("&") {
            query if query.is_empty() => format!("{scheme}://{credentials}{hosts}{path}"),
            query => {
                format!("{scheme}://{credentials}{hosts}/{}?{query}", path.trim_start_matches('/'))
            }
        }
    }

    /// For a URL that its driver refused. Drivers quote what they can't parse, so theirs isn't used.
    pub(crate) fn refused(&self, expected: &str) -> Error {
        invalid(format_args!("expected `{}://{expected}`", self.scheme))
    }
}

fn invalid(why: impl fmt::Display) -> Error {
    ErrorCode::ConfigurationInvalid.error(format_args!("the URL is not valid: {why}"))
}

/// Leaves out the credentials and the options.
impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}://{}{}", self.scheme, self.hosts, self.path)?;
        if self.namespace == NAMESPACE {
            Ok(())
        } else {
            write!(f, "?namespace={}", self.namespace)
        }
    }
}

impl fmt::Debug for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
