//! The `skills_cache` and `skills_limits` sections, which hold for every source.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use super::backend::{self, variable};
use super::node::Node;
use crate::cache::{Cache, Disk, WithRemoteSkills};
use crate::error::{ErrorCode, Result};
use crate::session::ClientBuilder;
use crate::skill::Limits;

const KEYS: &[&str] = &["dir", "url", "max_size", "ttl", "memory", "memory_only", "remote_skills"];
const LIMIT_KEYS: &[&str] = &["artifact_size", "unpacked_size", "files", "catalog_size"];

/// The host's `own` cache wins over all. A flag wins over the environment, and that over the file.
pub(super) fn configure(
    mut client: ClientBuilder,
    section: Option<&Node<'_>>,
    folder: Option<PathBuf>,
    own: Option<Arc<dyn Cache>>,
) -> Result<ClientBuilder> {
    section.iter().try_for_each(|section| section.only(KEYS))?;
    let get = |key| section?.get(key);
    if let Some(size) = get("memory") {
        client = client.memory_bytes(size.size()?.try_into().unwrap_or(usize::MAX));
    }
    let ttl = lifetime(get("ttl"))?;
    let chosen = folder.or(variable("SKILLBELT_CACHE_DIR").map(PathBuf::from));
    let configured = get("dir").map(|dir| dir.path()).transpose()?;
    let memory_only = get("memory_only").map_or(Ok(false), |flag| flag.flag())?;
    let max_size = get("max_size").map(|size| size.size()).transpose()?;
    let cache: Arc<dyn Cache> = if let Some(own) = own {
        own
    } else if memory_only {
        return Ok(client.memory_only());
    } else if let Some(url) = get("url") {
        if let Some(key) = get("dir").or(get("max_size")) {
            return Err(key.error("this is for the disk cache, and `url` puts the cache in Redis"));
        }
        backend::cache(&url.expanded()?, ttl).map_err(|error| url.locate(error))?
    } else {
        let folder = chosen.or(configured).or_else(Disk::default_folder);
        let Some(folder) = folder else { return Ok(client.memory_only()) };
        let mut disk = Disk::new(folder);
        if let Some(ttl) = ttl {
            disk = disk.lifetime(ttl);
        }
        if let Some(max_size) = max_size {
            disk = disk.max_bytes(max_size);
        }
        Arc::new(disk)
    };
    Ok(match get("remote_skills").map(|node| shared_folder(&node)).transpose()?.flatten() {
        Some(folder) => client.cache(WithRemoteSkills::new(cache, folder)),
        None => client.cache(cache),
    })
}

pub(super) fn limits(section: Option<&Node<'_>>) -> Result<Limits> {
    let defaults = Limits::default();
    let Some(section) = section else { return Ok(defaults) };
    section.only(LIMIT_KEYS)?;
    let size = |key, default| section.read(key, Node::size).map(|size| size.unwrap_or(default));
    Ok(Limits {
        artifact_bytes: size("artifact_size", defaults.artifact_bytes)?,
        unpacked_bytes: size("unpacked_size", defaults.unpacked_bytes)?,
        catalog_bytes: size("catalog_size", defaults.catalog_bytes)?,
        files: section.read("files", Node::number)?.unwrap_or(defaults.files),
    })
}

fn lifetime(configured: Option<Node<'_>>) -> Result<Option<Duration>> {
    let configured = configured.map(|node| node.duration()).transpose()?;
    let Some(text) = variable("SKILLBELT_CACHE_TTL") else { return Ok(configured) };
    let seconds = text.trim().parse().ok().map(Duration::from_secs);
    seconds.or(humantime::parse_duration(text.trim()).ok()).map(Some).ok_or_else(|| {
        let message = "SKILLBELT_CACHE_TTL: expected seconds, or a duration such as `12h`";
        ErrorCode::ConfigurationInvalid.error(message)
    })
}

/// `true` for where the SDKs keep their cache by default, or the folder.
fn shared_folder(node: &Node<'_>) -> Result<Option<PathBuf>> {
    match node.flag() {
        Ok(on) => Ok(dirs::cache_dir().filter(|_| on).map(|folder| folder.join("remote-skills"))),
        Err(_) => node.path().map(Some),
    }
}
