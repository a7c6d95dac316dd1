//! Libraries: their rules, their stores and their commands.

mod commands;
#[cfg(unix)]
mod crashes;
mod outages;
#[cfg(all(unix, feature = "full"))]
mod redis_cache;
mod rules;
#[cfg(feature = "full")]
mod secrets;
#[cfg(all(unix, feature = "full"))]
mod server;
#[cfg(all(unix, feature = "full"))]
mod stores;
mod uploads;
mod watched;

use skillbelt::Client;
use skillbelt::library::{Library, Upload};

use crate::support::manifest;

async fn upload(name: &str, body: &str) -> Upload {
    Upload::bytes("SKILL.md", manifest(name, "About it.", body)).await.unwrap()
}

/// A client with `library` as the source `team`.
fn replica(library: Library) -> Client {
    Client::builder().source("team", library).memory_only().build().unwrap()
}

/// What a new session finds in a skill.
async fn instructions(client: &Client, skill: &str) -> skillbelt::Result<String> {
    Ok(client.session("team").await?.activate(skill).await?.instructions().to_owned())
}
