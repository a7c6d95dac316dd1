//! Posts a body to a provider. Responses are bounded in time and size, and a key goes to one
//! server and into no error.

use std::fmt;
use std::future::ready;
use std::time::Duration;

use futures_util::{StreamExt, TryStreamExt};
use http::{HeaderMap, HeaderValue, Method};
use humantime::format_duration;
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use reqwest::Response;
use serde_json::Value;
use url::Url;

use super::environment::{Key, base_url, default_base_url, key, key_variables};
use super::secrets::{Chunks, Secrets};
use crate::error::{Error, ErrorCode, Result};
use crate::net::client::{self, Peer};
use crate::provider::{Api, excerpt};

/// A stream spends a few hundred bytes on each token.
const STREAM_BYTES: u64 = 64 << 20;
const WHOLE_BYTES: u64 = 16 << 20;
const REASON_BYTES: u64 = 1 << 20;
const SEGMENT: &AsciiSet = &CONTROLS.add(b'/').add(b':').add(b'%');

#[derive(Clone)]
pub(super) struct Sender {
    api: Api,
    peer: Peer,
    headers: HeaderMap,
    base: Url,
    secrets: Secrets,
    pub timeout: Duration,
}

impl Sender {
    pub(super) fn new(api: Api, base: Option<&str>) -> Result<Self> {
        let (key, base) = (key(api), base.map(String::from).or_else(|| base_url(api)));
        if key.is_none() && base.is_none() {
            let name = key_variables(api)[0].0;
            let advice = format!("no key for {api}: set {name}, or give a local server's base URL");
            return Err(ErrorCode::AuthenticationFailed.error(advice));
        }
        let base = base.unwrap_or_else(|| default_base_url(api));
        let base = client::parse_url("a model's base URL", &base)?;
        let (peer, headers) = (Peer::default(), headers(api, key.as_ref())?);
        let secrets = Secrets::of(key.map(|key| key.secret), &base);
        Ok(Self { api, peer, headers, base, secrets, timeout: Duration::from_secs(600) })
    }

    pub(super) fn send(
        &self,
        model: &str,
        body: &Value,
    ) -> impl Future<Output = Result<Value>> + use<> {
        let (response, sender) = (self.post(model, body, false), self.clone());
        async move {
            let bytes = response.await?.map_ok(Vec::from).try_concat().await?;
            serde_json::from_slice(&bytes).map_err(|_| {
                sender.error(ErrorCode::ResponseInvalid, "answered with what isn't JSON", &bytes)
            })
        }
    }

    /// The future doesn't borrow the body, so the conversation is never copied to grow it.
    pub(super) fn post(
        &self,
        model: &str,
        body: &Value,
        streaming: bool,
    ) -> impl Future<Output = Result<Chunks>> + use<> {
        let (url, body, sender) = (self.url(model, streaming), body.to_string(), self.clone());
        async move {
            let response = sender.deliver(url, body).await.map_err(|error| sender.lost(&error))?;
            let status = response.status();
            if status.is_success() {
                return Ok(
                    sender.read(response, if streaming { STREAM_BYTES } else { WHOLE_BYTES })
                );
            }
            let chunks =
                sender.read(response, REASON_BYTES).take_while(|chunk| ready(chunk.is_ok()));
            let said = chunks.map_ok(Vec::from).try_concat().await.unwrap_or_default();
            Err(sender.error(client::refusal(status), &format!("answered {status}"), &said))
        }
    }

    async fn deliver(&self, url: Url, body: String) -> Result<Response> {
        let request = self.peer.request(Method::POST, url).await?.headers(self.headers.clone());
        request.timeout(self.timeout).body(body).send().await.map_err(client::failed)
    }

    fn read(&self, response: Response, max_bytes: u64) -> Chunks {
        let sender = self.clone();
        let chunks = client::chunks(response, max_bytes).map_err(move |error| sender.lost(&error));
        self.secrets.mask_stream(chunks)
    }

    fn url(&self, model: &str, streaming: bool) -> Url {
        let segment = |name: &str| utf8_percent_encode(name, SEGMENT).to_string();
        let mut url = self.base.clone();
        let path = match self.api {
            Api::OpenAiChat => "chat/completions".into(),
            Api::OpenAiResponses => "responses".into(),
            Api::Anthropic => "v1/messages".into(),
            Api::BedrockConverse => {
                let method = if streaming { "converse-stream" } else { "converse" };
                format!("model/{}/{method}", segment(model))
            }
            Api::Gemini => {
                if streaming {
                    url.query_pairs_mut().append_pair("alt", "sse");
                }
                let method = if streaming { "streamGenerateContent" } else { "generateContent" };
                format!("v1beta/models/{}:{method}", segment(model.trim_start_matches("models/")))
            }
        };
        url.set_path(&format!("{}/{path}", self.base.path().trim_end_matches('/')));
        url
    }

    fn lost(&self, error: &Error) -> Error {
        if error.code() == ErrorCode::RequestTimeout {
            let what = format!("hadn't finished after {}", format_duration(self.timeout));
            return self.error(error.code(), &what, b"");
        }
        self.error(error.code(), "failed", error.to_string().as_bytes())
    }

    fn error(&self, code: ErrorCode, what: &str, said: &[u8]) -> Error {
        let said = excerpt(&self.secrets.mask(&String::from_utf8_lossy(said)));
        let colon = if said.is_empty() { "" } else { ": " };
        code.error(format!("{self} {what}{colon}{said}"))
    }
}

fn headers(api: Api, key: Option<&Key>) -> Result<HeaderMap> {
    let mut headers = HeaderMap::new();
    headers.insert("content-type", HeaderValue::from_static("application/json"));
    if api == Api::Anthropic {
        headers.insert("anthropic-version", HeaderValue::from_static("2023-06-01"));
    }
    if let Some(&Key { header, ref secret }) = key {
        let scheme = if header == "authorization" { "Bearer " } else { "" };
        let mut value = HeaderValue::try_from(format!("{scheme}{secret}")).map_err(|_| {
            ErrorCode::ConfigurationInvalid.error("the key has a character that no header can hold")
        })?;
        value.set_sensitive(true);
        headers.insert(header, value);
    }
    Ok(headers)
}

/// Only the origin, since a URL's user, path or query may hold a secret.
impl fmt::Display for Sender {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.base.origin().ascii_serialization())
    }
}

impl fmt::Debug for Sender {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Sender({self})")
    }
}
