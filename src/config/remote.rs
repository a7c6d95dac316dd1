//! The settings of origins and git sources.

#[cfg(feature = "http")]
use url::Url;

use super::node::Node;
use crate::error::Result;
use crate::source::Git;
#[cfg(feature = "http")]
use crate::source::{Origin, OriginBuilder};

#[cfg(feature = "http")]
pub(super) fn origin(url: &str, section: Option<&Node<'_>>) -> Result<Origin> {
    let Some(section) = section else { return Origin::new(url) };
    let mut builder = Origin::builder(url);
    for (key, node) in section.entries().unwrap_or_default() {
        builder = match key {
            _ if node.value.is_null() => builder,
            "headers" => {
                node.entries()?.into_iter().try_fold(builder, |builder, (name, value)| {
                    value.expanded().map(|value| builder.header(name, value))
                })?
            }
            "scope" => builder.scope(node.expanded()?),
            "timeout" => builder.timeout(node.duration()?),
            "retries" => builder.retries(node.number()?.try_into().unwrap_or(u32::MAX)),
            "allow_unverified" if node.flag()? => builder.allow_unverified(),
            "allow_http" => hosts(&node, url)?.into_iter().fold(builder, OriginBuilder::allow_http),
            "allow_private" if node.flag() == Ok(true) => {
                return Err(node.error("name the hosts, as in `[cdn.internal]`"));
            }
            "allow_private" => {
                hosts(&node, url)?.into_iter().fold(builder, OriginBuilder::allow_private)
            }
            _ => builder,
        };
    }
    builder.build().map_err(|error| section.locate(error))
}

pub(super) fn git(spec: &str, section: Option<&Node<'_>>) -> Result<Git> {
    let Some(section) = section else { return Git::new(spec) };
    let is_path = !spec.split('#').next().unwrap_or(spec).contains(':');
    let beside_config = is_path.then(|| super::node::resolve(section.folder(), spec));
    let spec = beside_config.map_or(spec.to_owned(), |path| path.display().to_string());
    let git = Git::new(&spec).map_err(|error| section.locate(error))?;
    let git = section.read("max_age", Node::duration)?.into_iter().fold(git, Git::max_age);
    Ok(section.read("timeout", Node::duration)?.into_iter().fold(git, Git::timeout))
}

/// A list of hosts, or `true` for the origin's own.
#[cfg(feature = "http")]
fn hosts(node: &Node<'_>, url: &str) -> Result<Vec<String>> {
    let own = || Url::parse(url).ok()?.host_str().map(str::to_owned);
    node.flag().map(|all| own().filter(|_| all).into_iter().collect()).or_else(|_| node.list())
}
