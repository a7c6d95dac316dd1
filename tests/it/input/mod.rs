//! Input that is messy, damaged or too large gives the clean result, or a refusal with its cause.

mod archives;
#[cfg(target_os = "linux")]
mod limits;
pub mod pack;
mod saved;
#[cfg(unix)]
mod tools;

use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use axum::routing::get;
use bytes::Bytes;
use serde_json::{Value, json};
use skillbelt::source::{Artifact, Listing, Origin, Query, Source};
use skillbelt::{Client, Digest, Entry, Limits, Release, Result, Session, Skill};
use tokio::sync::oneshot;

pub const SKILL_MD: &str = "---\nname: pdf\ndescription: Forms.\n---\nBody.\n";
pub const SCHEMA: &str = "https://schemas.agentskills.io/discovery/0.2.0/schema.json";

/// A source of one artifact, as `pdf`.
struct One(Bytes);

#[async_trait]
impl Source for One {
    fn location(&self) -> String {
        "memory".into()
    }

    async fn list(&self, _: Query<'_>) -> Result<Listing> {
        let entry = Entry::new("pdf".parse()?, "Forms.", Release::new("pdf", None));
        Ok(Listing::new("1", vec![entry], Vec::new()))
    }

    async fn fetch(&self, _: &Release, _: &Limits) -> Result<Artifact> {
        Ok(Artifact::new(self.0.clone()))
    }
}

pub async fn unpack(artifact: impl Into<Bytes>) -> Result<Skill> {
    let client = Client::builder().source("one", One(artifact.into())).memory_only().build()?;
    client.session("one").await?.activate("pdf").await
}

/// An origin on loopback with one index, and one artifact at `/artifact`.
pub struct Site {
    pub url: String,
    files: Arc<Mutex<[Bytes; 2]>>,
    _stop: oneshot::Sender<()>,
}

impl Site {
    /// It has a thread of its own, so that a test can wait for a command.
    pub fn start() -> Self {
        let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let files = Arc::new(Mutex::new([Bytes::new(), Bytes::new()]));
        let file = |at: usize| {
            let files = files.clone();
            get(move || std::future::ready(files.lock().unwrap()[at].clone()))
        };
        let routes = axum::Router::new().route("/.well-known/agent-skills/index.json", file(0));
        let routes = routes.route("/artifact", file(1));
        let (_stop, stopped) = oneshot::channel();
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        std::thread::spawn(move || {
            runtime.block_on(async {
                let listener = tokio::net::TcpListener::from_std(listener).unwrap();
                tokio::spawn(axum::serve(listener, routes).into_future());
                stopped.await.ok();
            });
        });
        Self { url, files, _stop }
    }

    pub fn index(&self, index: impl Into<Bytes>) -> &Self {
        self.files.lock().unwrap()[0] = index.into();
        self
    }

    /// Lists `artifact` alone, as `pdf`.
    pub fn offer(&self, artifact: impl Into<Bytes>) -> &Self {
        let artifact = artifact.into();
        let skills = [entry("pdf", Digest::of(&artifact))];
        self.files.lock().unwrap()[1] = artifact;
        self.index(json!({"$schema": SCHEMA, "skills": skills}).to_string())
    }

    pub fn client(&self) -> Client {
        let origin = Origin::new(&self.url).unwrap();
        Client::builder().source("site", origin).memory_only().build().unwrap()
    }

    pub async fn session(&self) -> Result<Session> {
        self.client().session("site").await
    }
}

pub fn entry(name: &str, digest: Digest) -> Value {
    json!({"name": name, "description": "Forms.", "type": "archive", "url": "/artifact", "digest": digest})
}
