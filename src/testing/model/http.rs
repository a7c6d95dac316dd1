//! Posts a body to a provider, with keys and base URLs from the variables that its own SDK reads.
//! Responses are bounded in time and size, and a key goes to one origin and into no error.

use std::env;
use std::fmt;
use std::time::Duration;

use bytes::Bytes;
use futures_util::stream::BoxStream;
use futures_util::{StreamExt, TryStreamExt};
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use reqwest::header::HeaderValue;
use reqwest::{Client, StatusCode, redirect};
use serde_json::Value;
use url::{Host, Url};

use crate::error::{Error, ErrorCode, Result};
use crate::provider::{Api, excerpt};

const MAX_RESPONSE_BYTES: usize = 64 << 20;
/// An unstreamed answer is silent until it is whole. The SDKs wait as long.
const SILENCE: Duration = Duration::from_secs(600);
const SEGMENT: &AsciiSet = &CONTROLS.add(b'/').add(b':').add(b'%');

#[derive(Clone)]
pub(super) struct Http {
    api: Api,
    client: Client,
    base: Url,
    key: Option<Key>,
}

#[derive(Clone)]
struct Key {
    header: &'static str,
    secret: String,
}

/// The variables that may hold a key, each with the header that it goes in.
fn key_variables(api: Api) -> &'static [(&'static str, &'static str)] {
    match api {
        Api::OpenAiChat | Api::OpenAiResponses => &[("OPENAI_API_KEY", "authorization")],
        Api::Anthropic => {
            &[("ANTHROPIC_API_KEY", "x-api-key"), ("ANTHROPIC_AUTH_TOKEN", "authorization")]
        }
        Api::BedrockConverse => &[("AWS_BEARER_TOKEN_BEDROCK", "authorization")],
        Api::Gemini => {
            &[("GOOGLE_API_KEY", "x-goog-api-key"), ("GEMINI_API_KEY", "x-goog-api-key")]
        }
    }
}

fn variable(name: &str) -> Option<String> {
    Some(env::var(name).ok()?.trim().to_owned()).filter(|value| !value.is_empty())
}

fn key(api: Api) -> Option<Key> {
    key_variables(api)
        .iter()
        .find_map(|&(name, header)| Some(Key { header, secret: variable(name)? }))
}

pub(super) fn base_url(api: Api) -> Option<String> {
    variable(match api {
        Api::OpenAiChat | Api::OpenAiResponses => "OPENAI_BASE_URL",
        Api::Anthropic => "ANTHROPIC_BASE_URL",
        Api::BedrockConverse => "AWS_ENDPOINT_URL_BEDROCK_RUNTIME",
        Api::Gemini => "GOOGLE_GEMINI_BASE_URL",
    })
}

fn default_base_url(api: Api) -> String {
    match api {
        Api::OpenAiChat | Api::OpenAiResponses => "https://api.openai.com/v1".into(),
        Api::Anthropic => "https://api.anthropic.com".into(),
        Api::Gemini => "https://generativelanguage.googleapis.com".into(),
        Api::BedrockConverse => {
            let region = variable("AWS_REGION").or_else(|| variable("AWS_DEFAULT_REGION"));
            format!(
                "https://bedrock-runtime.{}.amazonaws.com",
                region.as_deref().unwrap_or("us-east-1")
            )
        }
    }
}

pub(super) fn is_configured(api: Api) -> bool {
    key(api).is_some() || base_url(api).is_some()
}

impl Http {
    pub(super) fn new(api: Api, base: Option<&str>) -> Result<Self> {
        let (key, base) = (key(api), base.map(String::from).or_else(|| base_url(api)));
        if key.is_none() && base.is_none() {
            let name = key_variables(api)[0].0;
            let advice = format!("no key for {api}: set {name}, or give a local server's base URL");
            return Err(ErrorCode::AuthenticationFailed.error(advice));
        }
        let base = Url::parse(&base.unwrap_or_else(|| default_base_url(api))).ok();
        let base =
            base.filter(|url| matches!(url.scheme(), "http" | "https")).ok_or_else(|| {
                ErrorCode::ConfigurationInvalid
                    .error("a model's base URL is an http:// or https:// URL")
            })?;
        // A redirect would take a key in a header of the provider's own along with it.
        let client = Client::builder().redirect(redirect::Policy::none());
        let client = client.connect_timeout(Duration::from_secs(10)).read_timeout(SILENCE);
        let client = if is_loopback(&base) { client.no_proxy() } else { client };
        let client =
            client.build().map_err(|error| ErrorCode::ConfigurationInvalid.error(error))?;
        Ok(Self { api, client, base, key })
    }

    pub(super) async fn send(&self, model: &str, body: &Value) -> Result<Value> {
        let bytes = whole(self.post(model, body, false).await?).await?;
        match serde_json::from_slice::<Value>(&bytes) {
            Ok(response) if response["error"].is_null() => Ok(response),
            _ => Err(self.error(ErrorCode::ResponseInvalid, "answered", &bytes)),
        }
    }

    pub(super) async fn post(
        &self,
        model: &str,
        body: &Value,
        streaming: bool,
    ) -> Result<BoxStream<'static, Result<Bytes>>> {
        let mut request = self.client.post(self.url(model, streaming));
        request = request.header("content-type", "application/json").body(body.to_string());
        if self.api == Api::Anthropic {
            request = request.header("anthropic-version", "2023-06-01");
        }
        if let Some(key) = &self.key {
            request = request.header(key.header, key.value()?);
        }
        let response = request.send().await.map_err(|error| self.unreachable(error))?;
        let (status, http, mut received) = (response.status(), self.clone(), 0);
        let bytes = response.bytes_stream().map(move |chunk| {
            let chunk = chunk.map_err(|error| http.unreachable(error))?;
            received += chunk.len();
            let too_long = || http.error(ErrorCode::LimitExceeded, "sent over 64 MiB", b"");
            (received <= MAX_RESPONSE_BYTES).then_some(chunk).ok_or_else(too_long)
        });
        let code = match status {
            _ if status.is_success() => return Ok(bytes.boxed()),
            StatusCode::UNAUTHORIZED => ErrorCode::AuthenticationFailed,
            StatusCode::FORBIDDEN => ErrorCode::AuthorizationDenied,
            StatusCode::REQUEST_TIMEOUT => ErrorCode::RequestTimeout,
            StatusCode::TOO_MANY_REQUESTS => ErrorCode::OriginUnavailable,
            _ if status.is_client_error() => ErrorCode::RequestInvalid,
            _ => ErrorCode::OriginUnavailable,
        };
        let said = whole(bytes.boxed()).await.unwrap_or_default();
        Err(self.error(code, &format!("answered {status}"), &said))
    }

    fn url(&self, model: &str, streaming: bool) -> Url {
        let segment = |name: &str| utf8_percent_encode(name, SEGMENT).to_string();
        let mut url = self.base.clone();
        let path = match self.api {
            Api::OpenAiChat => "chat/completions".into(),
            Api::OpenAiResponses => "responses".into(),
            Api::Anthropic => "v1/messages".into(),
            Api::BedrockConverse => {
                format!(
                    "model/{}/converse{}",
                    segment(model),
                    if streaming { "-stream" } else { "" }
                )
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

    fn unreachable(&self, error: reqwest::Error) -> Error {
        let code = if error.is_timeout() {
            ErrorCode::RequestTimeout
        } else {
            ErrorCode::OriginUnavailable
        };
        let error = error.without_url();
        let causes =
            std::iter::successors(Some(&error as &dyn std::error::Error), |error| error.source());
        self.error(
            code,
            "failed",
            causes.last().map(ToString::to_string).unwrap_or_default().as_bytes(),
        )
    }

    /// Servers quote a key that they don't accept.
    fn error(&self, code: ErrorCode, what: &str, said: &[u8]) -> Error {
        let mut said = String::from_utf8_lossy(said).into_owned();
        if let Some(key) = &self.key {
            said = said.replace(&key.secret, "[key]");
        }
        let colon = if said.is_empty() { "" } else { ": " };
        code.error(format!("{self} {what}{colon}{}", excerpt(&said)))
    }
}

impl Key {
    fn value(&self) -> Result<HeaderValue> {
        let scheme = if self.header == "authorization" { "Bearer " } else { "" };
        let mut value =
            HeaderValue::try_from(format!("{scheme}{}", self.secret)).map_err(|_| {
                ErrorCode::ConfigurationInvalid
                    .error("the key has a character that no header can hold")
            })?;
        value.set_sensitive(true);
        Ok(value)
    }
}

async fn whole(chunks: BoxStream<'static, Result<Bytes>>) -> Result<Vec<u8>> {
    chunks.map_ok(Vec::from).try_concat().await
}

fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        host => host == Some(Host::Domain("localhost")),
    }
}

/// Only the origin, since a URL's user, path or query may hold a secret.
impl fmt::Display for Http {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.base.origin().ascii_serialization())
    }
}

impl fmt::Debug for Http {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Http({self})")
    }
}
