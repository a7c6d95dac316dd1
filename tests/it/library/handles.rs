//! Short ways to a library, an upload and a reader.

use skillbelt::library::{Library, Upload};
use skillbelt::{Client, Skills};

use crate::support::{Tree, manifest};

pub async fn upload(name: &str, body: &str) -> Upload {
    Upload::bytes("SKILL.md", manifest(name, "About it.", body)).await.unwrap()
}

/// A client with `library` as the source `team`.
pub fn replica(library: Library) -> Client {
    Client::builder().source("team", library).memory_only().build().unwrap()
}

/// What a new session finds in a skill.
pub async fn instructions(client: &Client, skill: &str) -> skillbelt::Result<String> {
    Ok(client.session("team").await?.activate(skill).await?.instructions().to_owned())
}

pub async fn open(spec: &str) -> Library {
    let cache = Tree::new();
    let skills = Skills::builder().cache_dir(cache.root()).use_sources([spec]).build().await;
    skills.unwrap().sources().next().unwrap().library.unwrap()
}

/// Skills named `s0`, `s1` and so on.
pub async fn numbered(count: usize) -> Upload {
    let file = |at| (format!("s{at}/SKILL.md"), manifest(&format!("s{at}"), "It.", "Do."));
    Upload::files((0..count).map(file)).await.unwrap()
}
