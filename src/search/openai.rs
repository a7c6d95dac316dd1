//! `POST /embeddings`, as OpenAI and the servers that imitate it take it. The key goes to that
//! URL alone, and no error repeats the key, the URL's secrets or the server's words.

use std::fmt;
use std::time::Duration;

use async_trait::async_trait;
use http::Method;
use http::header::CONTENT_TYPE;
use serde::Deserialize;
use serde_json::json;
use url::Url;

use super::Embedder;
use crate::error::{ErrorCode, Result};
use crate::net::client::{self, Peer};
use crate::sync::blocking;

/// Several times a full batch of the longest vectors in use.
const MAX_RESPONSE_BYTES: u64 = 16 << 20;

/// An OpenAI-compatible embeddings endpoint.
///
/// ```
/// use skillbelt::{Client, search::OpenAiEmbedder};
///
/// let embedder = OpenAiEmbedder::new("http://localhost:11434/v1", "all-minilm")?;
/// let client = Client::builder().embedder(embedder).build()?;
/// # Ok::<_, skillbelt::Error>(())
/// ```
#[derive(Clone)]
pub struct OpenAiEmbedder {
    url: Url,
    model: String,
    /// The model and its server, since a local one answers to any name.
    place: String,
    /// All that decides a text's vector.
    identity: String,
    query_prefix: String,
    document_prefix: String,
    key: Option<String>,
    timeout: Duration,
    peer: Peer,
}

#[derive(Deserialize)]
struct Response {
    data: Vec<Item>,
}

#[derive(Deserialize)]
struct Item {
    #[serde(default)]
    index: usize,
    embedding: Vec<f32>,
}

impl OpenAiEmbedder {
    /// `base_url` is as OpenAI's SDK takes it, such as `https://api.openai.com/v1`.
    pub fn new(base_url: &str, model: impl Into<String>) -> Result<Self> {
        let mut url = client::parse_url("the embeddings URL", base_url)?;
        let base = url.path().trim_end_matches('/').trim_end_matches("/embeddings");
        url.set_path(&format!("{base}/embeddings"));
        let model = model.into();
        let place = format!("{model} at {}{}", url.origin().ascii_serialization(), url.path());
        let (timeout, peer) = (Duration::from_secs(15), Peer::default());
        let (identity, (query_prefix, document_prefix, key)) = (place.clone(), Default::default());
        Ok(Self { url, model, place, identity, query_prefix, document_prefix, key, timeout, peer })
    }

    /// Sends `key` as a bearer token. None is taken from the environment.
    #[must_use]
    pub fn api_key(self, key: impl Into<String>) -> Self {
        Self { key: Some(key.into()), ..self }
    }

    /// Caps one request: 15 seconds by default.
    #[must_use]
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// What the model expects before a query and before a document, such as `"query: "` and
    /// `"passage: "` for E5. By default there is nothing.
    #[must_use]
    pub fn prefixes(self, query: impl Into<String>, document: impl Into<String>) -> Self {
        let (query_prefix, document_prefix) = (query.into(), document.into());
        let identity = match query_prefix.is_empty() && document_prefix.is_empty() {
            true => self.place.clone(),
            false => format!("{} with {}", self.place, json!([query_prefix, document_prefix])),
        };
        Self { identity, query_prefix, document_prefix, ..self }
    }

    async fn post(&self, prefix: &str, texts: &[&str]) -> Result<Vec<Vec<f32>>> {
        let texts: Vec<_> = texts.iter().map(|text| format!("{prefix}{text}")).collect();
        let body = json!({ "model": self.model, "input": texts }).to_string();
        let request = self.peer.request(Method::POST, self.url.clone()).await?;
        let mut request = request.header(CONTENT_TYPE, "application/json").timeout(self.timeout);
        if let Some(key) = &self.key {
            request = request.bearer_auth(key);
        }
        let response = request.body(body).send().await.map_err(client::failed)?;
        let status = response.status();
        if !status.is_success() {
            return Err(client::refusal(status).error(format_args!("it answered {status}")));
        }
        let bytes = client::read(response, MAX_RESPONSE_BYTES).await?;
        blocking(move || {
            let Response { mut data } = serde_json::from_slice(&bytes)
                .map_err(|_| ErrorCode::ResponseInvalid.error("its answer has no embeddings"))?;
            data.sort_by_key(|item| item.index);
            Ok(data.into_iter().map(|item| item.embedding).collect())
        })
        .await
    }
}

#[async_trait]
impl Embedder for OpenAiEmbedder {
    fn identity(&self) -> &str {
        &self.identity
    }

    async fn embed(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>> {
        self.post(&self.document_prefix, texts).await.map_err(|error| error.at(&self.place))
    }

    async fn embed_queries(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>> {
        self.post(&self.query_prefix, texts).await.map_err(|error| error.at(&self.place))
    }
}

impl fmt::Debug for OpenAiEmbedder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "OpenAiEmbedder({})", self.place)
    }
}
