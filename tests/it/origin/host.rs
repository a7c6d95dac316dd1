//! A web server whose pages a test sets, and which remembers what it was asked.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::sync::{Arc, Mutex, MutexGuard};

use axum::extract::{Request, State};
use axum::response::Response;
use axum::serve::ListenerExt;
use bytes::Bytes;
use http::HeaderMap;
use serde_json::{Value, json};
use skillbelt::source::{Origin, OriginBuilder};
use skillbelt::{Client, ClientBuilder, Digest};

use crate::support::manifest;

pub const INDEX: &str = "/.well-known/agent-skills/index.json";
pub const SCHEMA: &str = "https://schemas.agentskills.io/discovery/0.2.0/schema.json";

pub struct Host {
    pub url: String,
    site: Arc<Mutex<Site>>,
    server: tokio::task::AbortHandle,
}

#[derive(Default)]
struct Site {
    /// By path, or by `path scope`. The last page of each stays.
    pages: HashMap<String, VecDeque<Page>>,
    entries: BTreeMap<String, Value>,
    index_headers: Vec<(&'static str, String)>,
    failing: Option<u16>,
    asked: Vec<Asked>,
}

#[derive(Clone, Debug)]
pub struct Page {
    status: u16,
    headers: Vec<(&'static str, String)>,
    body: Bytes,
}

#[derive(Clone, Debug)]
pub struct Asked {
    pub path: String,
    pub headers: HeaderMap,
    pub status: u16,
}

impl Page {
    pub fn new(body: impl Into<Bytes>) -> Self {
        Self { status: 200, headers: Vec::new(), body: body.into() }
    }

    pub fn status(status: u16) -> Self {
        Self { status, ..Self::new("") }
    }

    pub fn redirect(to: &str) -> Self {
        Self::status(302).header("location", to)
    }

    pub fn index(entries: impl IntoIterator<Item = Value>) -> Self {
        Self::new(json!({ "$schema": SCHEMA, "skills": Value::from_iter(entries) }).to_string())
    }

    pub fn header(mut self, name: &'static str, value: impl Into<String>) -> Self {
        self.headers.push((name, value.into()));
        self
    }

    fn is_known_to(&self, asked: &HeaderMap) -> bool {
        [("etag", "if-none-match"), ("last-modified", "if-modified-since")].iter().any(|pair| {
            let ours = self.headers.iter().find(|(name, _)| *name == pair.0);
            ours.zip(asked.get(pair.1)).is_some_and(|((_, ours), theirs)| ours == theirs)
        })
    }
}

impl Host {
    pub async fn start() -> Self {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let (url, site) = (format!("http://{}", listener.local_addr().unwrap()), Arc::default());
        let router = axum::Router::new().fallback(answer).with_state(Arc::clone(&site));
        let listener = listener.tap_io(|stream| stream.set_nodelay(true).unwrap());
        let server = tokio::spawn(axum::serve(listener, router).into_future()).abort_handle();
        Self { url, site, server }
    }

    fn site(&self) -> MutexGuard<'_, Site> {
        self.site.lock().unwrap()
    }

    pub fn origin(&self) -> OriginBuilder {
        Origin::builder(&self.url).retries(0)
    }

    pub fn builder(&self) -> ClientBuilder {
        super::client(self.origin().build().unwrap())
    }

    pub fn client(&self) -> Client {
        self.builder().build().unwrap()
    }

    pub fn page(&self, path: &str, page: Page) -> &Self {
        self.pages(path, [page])
    }

    /// Answers with each in turn, and then stays with the last.
    pub fn pages(&self, path: &str, pages: impl IntoIterator<Item = Page>) -> &Self {
        self.site().pages.insert(path.to_owned(), pages.into_iter().collect());
        self
    }

    /// Serves an artifact, and gives the entry for it without listing that.
    pub fn upload(&self, name: &str, artifact: impl Into<Bytes>) -> Value {
        let artifact = artifact.into();
        let entry = entry(name, &artifact);
        self.page(entry["url"].as_str().unwrap(), Page::new(artifact));
        entry
    }

    /// Lists an entry, in place of any other of its name.
    pub fn list(&self, entry: Value) -> &Self {
        self.site().entries.insert(entry["name"].as_str().unwrap().to_owned(), entry);
        self
    }

    /// Publishes a skill whose instructions are `body`, as is its file `guide.md`.
    pub fn publish(&self, name: &str, body: &str) -> Value {
        let manifest = manifest(name, &format!("About {name}."), body);
        let files = [("SKILL.md", manifest.as_bytes()), ("guide.md", body.as_bytes())];
        let entry = self.upload(name, archive(&files));
        self.list(entry.clone());
        entry
    }

    pub fn withdraw(&self, name: &str) {
        self.site().entries.remove(name);
    }

    /// Sets the headers of the index that lists what was published, beside its `ETag`.
    pub fn caching(&self, headers: &[(&'static str, &str)]) -> &Self {
        self.site().index_headers = headers.iter().map(|(n, v)| (*n, v.to_string())).collect();
        self
    }

    /// Answers every request with this status, or as usual again.
    pub fn fail(&self, status: Option<u16>) {
        self.site().failing = status;
    }

    /// The requests since the last call.
    pub fn asked(&self) -> Vec<Asked> {
        std::mem::take(&mut self.site().asked)
    }

    /// The same, each as `index 304` or `artifact 200`.
    pub fn traffic(&self) -> Vec<String> {
        let kind = |path: &str| if path.ends_with(".json") { "index" } else { "artifact" };
        self.asked().iter().map(|asked| format!("{} {}", kind(&asked.path), asked.status)).collect()
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        self.server.abort();
    }
}

async fn answer(State(site): State<Arc<Mutex<Site>>>, request: Request) -> Response {
    let (mut site, path, headers) = (site.lock().unwrap(), request.uri().path(), request.headers());
    let scope = headers.get("remote-skills-scope").map(|scope| scope.to_str().unwrap());
    let scoped = scope.map(|scope| format!("{path} {scope}"));
    let key = scoped.filter(|key| site.pages.contains_key(key)).unwrap_or(path.to_owned());
    let mut page = match (site.failing, site.pages.get_mut(&key)) {
        (Some(status), _) => Page::status(status),
        (_, Some(pages)) if pages.len() > 1 => pages.pop_front().unwrap(),
        (_, Some(pages)) => pages[0].clone(),
        (_, None) if path == INDEX => {
            let page = Page::index(site.entries.values().cloned());
            let etag = format!("\"{}\"", Digest::of(&page.body));
            Page { headers: site.index_headers.clone(), ..page }.header("etag", etag)
        }
        (_, None) => Page::status(404),
    };
    if page.is_known_to(headers) {
        page = Page { status: 304, body: Bytes::new(), ..page };
    }
    site.asked.push(Asked { path: path.to_owned(), headers: headers.clone(), status: page.status });
    let response = Response::builder().status(page.status);
    let response = page.headers.into_iter().fold(response, |r, (name, v)| r.header(name, v));
    response.body(page.body.into()).unwrap()
}

/// An entry of an index, as the protocol has it.
pub fn entry(name: &str, artifact: &[u8]) -> Value {
    let digest = Digest::of(artifact);
    let (kind, extension) = match artifact {
        [0x1f, ..] => ("archive", "tar.gz"),
        [b'P', b'K', ..] => ("archive", "zip"),
        _ => ("skill-md", "md"),
    };
    json!({
        "name": name, "description": format!("About {name}."), "digest": digest,
        "type": kind, "url": format!("/files/{}.{extension}", digest.to_hex()),
    })
}

/// A tar.gz.
pub fn archive(files: &[(&str, &[u8])]) -> Vec<u8> {
    let mut tar = tar::Builder::new(Vec::new());
    for (path, bytes) in files {
        let mut header = tar::Header::new_ustar();
        header.set_size(bytes.len() as u64);
        header.set_mode(0o644);
        tar.append_data(&mut header, path, *bytes).unwrap();
    }
    gzip(&tar.into_inner().unwrap())
}

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    std::io::Write::write_all(&mut encoder, bytes).unwrap();
    encoder.finish().unwrap()
}
