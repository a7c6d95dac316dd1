//! `POST /embeddings`, as OpenAI and the servers that imitate it take it. The key goes to that
//! URL alone, and no error repeats the key, the URL's secrets or the server's words.

use std::fmt;
use std::time::Duration;

use async_trait::async_trait;
use reqwest::header::CONTENT_TYPE;
use reqwest::redirect::Policy;
use serde::Deserialize;
use serde_json::json;
use tokio::sync::OnceCell;
use url::Url;

use super::Embedder;
use crate::error::{Error, ErrorCode, Result};
use crate::skill::too_large;
use crate::sync::blocking;

/// Several times a full batch of the longest vectors in use.
const MAX_RESPONSE_BYTES: usize = 16 << 20;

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
    identity: String,
    key: Option<String>,
    timeout: Duration,
    /// Made on first use: it reads the system's certificates.
    http: OnceCell<reqwest::Client>,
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
        let url = Url::parse(base_url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let invalid = "the embeddings URL must start with `https://` or `http://`";
        let mut url = url.ok_or_else(|| ErrorCode::ConfigurationInvalid.error(invalid))?;
        let base = url.path().trim_end_matches('/').trim_end_matches("/embeddings");
        url.set_path(&format!("{base}/embeddings"));
        let model = model.into();
        let identity = format!("{model} at {}{}", url.origin().ascii_serialization(), url.path());
        let (timeout, http) = (Duration::from_secs(15), OnceCell::new());
        Ok(Self { url, model, identity, key: None, timeout, http })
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

    async fn post(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>> {
        let connect =
            || reqwest::Client::builder().redirect(Policy::none()).build().map_err(failed);
        let http = self.http.get_or_try_init(|| blocking(connect)).await?;
        let body = json!({ "model": self.model, "input": texts }).to_string();
        let request = http.post(self.url.clone()).header(CONTENT_TYPE, "application/json");
        let request = self.key.iter().fold(request, |request, key| request.bearer_auth(key));
        let mut response = request.timeout(self.timeout).body(body).send().await.map_err(failed)?;
        let refusal = match response.status().as_u16() {
            200 => None,
            401 => Some(ErrorCode::AuthenticationFailed),
            403 => Some(ErrorCode::AuthorizationDenied),
            408 | 429 | 500.. => Some(ErrorCode::OriginUnavailable),
            _ => Some(ErrorCode::RequestInvalid),
        };
        if let Some(code) = refusal {
            return Err(code.error(format_args!("it answered {}", response.status())));
        }
        let mut bytes = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(failed)? {
            bytes.extend_from_slice(&chunk);
            if bytes.len() > MAX_RESPONSE_BYTES {
                return Err(too_large("its answer", MAX_RESPONSE_BYTES as u64));
            }
        }
        blocking(move || {
            let Response { mut data } = serde_json::from_slice(&bytes)
                .map_err(|_| ErrorCode::ResponseInvalid.error("its answer has no embeddings"))?;
            data.sort_by_key(|item| item.index);
            Ok(data.into_iter().map(|item| item.embedding).collect())
        })
        .await
    }
}

fn failed(error: reqwest::Error) -> Error {
    if error.is_timeout() {
        return ErrorCode::RequestTimeout.error("it didn't answer in time");
    }
    let error = error.without_url();
    let causes = std::iter::successors(Some(&error as &dyn std::error::Error), |e| e.source());
    ErrorCode::OriginUnavailable.error(causes.last().unwrap_or(&error))
}

#[async_trait]
impl Embedder for OpenAiEmbedder {
    fn identity(&self) -> &str {
        &self.identity
    }

    async fn embed(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>> {
        self.post(texts).await.map_err(|error| error.at(&self.identity))
    }
}

impl fmt::Debug for OpenAiEmbedder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "OpenAiEmbedder({})", self.identity)
    }
}
