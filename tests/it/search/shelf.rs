//! A source in memory that acts as a remote one: its catalog has no bodies, and it notes each
//! download.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use async_trait::async_trait;
use serde_json::json;
use skillbelt::source::{Artifact, Listing, Query, Source};
use skillbelt::{Client, ClientBuilder, Digest, Entry, Limits, Policy, Release, Result, Toolkit};

#[derive(Clone, Default)]
pub struct Shelf {
    entries: Vec<Entry>,
    files: HashMap<String, String>,
    fetched: Arc<Mutex<Vec<String>>>,
}

/// A SKILL.md, whatever its description holds.
pub fn skill_md(name: &str, description: &str, body: &str) -> String {
    format!("---\nname: {}\ndescription: {}\n---\n{body}\n", json!(name), json!(description))
}

impl Shelf {
    pub fn with(mut self, name: &str, description: &str, body: &str) -> Self {
        let file = skill_md(name, description, body);
        let release = Release::new(name, Some(Digest::of(&file)));
        self.entries.push(Entry::new(name.parse().unwrap(), description, release));
        self.files.insert(name.into(), file);
        self
    }

    /// Adds skills that match no query but their own names.
    pub fn padded(self, count: usize) -> Self {
        let description = "Lorem ipsum dolor sit amet, consectetur adipiscing elit, sed eiusmod.";
        (0..count)
            .fold(self, |shelf, n| shelf.with(&format!("filler-{n:04}"), description, "Lorem."))
    }

    pub fn fetched(&self) -> Vec<String> {
        self.fetched.lock().unwrap().clone()
    }

    pub fn builder(&self) -> ClientBuilder {
        Client::builder().source("shelf", self.clone()).memory_only()
    }

    pub async fn toolkit(&self, policy: Policy) -> Result<Toolkit> {
        toolkit(&self.builder().build()?, &policy).await
    }
}

pub async fn toolkit(client: &Client, policy: &Policy) -> Result<Toolkit> {
    Toolkit::new(client.session("shelf").await?, policy).await
}

#[async_trait]
impl Source for Shelf {
    fn location(&self) -> String {
        "shelf".into()
    }

    async fn list(&self, _: Query<'_>) -> Result<Listing> {
        let mut listing = Listing::new("1", self.entries.clone(), Vec::new());
        listing.fresh_for = Duration::from_secs(3600);
        Ok(listing)
    }

    async fn fetch(&self, release: &Release, _: &Limits) -> Result<Artifact> {
        self.fetched.lock().unwrap().push(release.location.clone());
        Ok(Artifact::new(self.files[&release.location].clone()))
    }
}
