//! Posts a body to a provider, with keys and base URLs from the variables that its own SDK reads.
//! Responses are bounded in time and size, and a key goes to one origin and into no error.

use std::env;
use std::fmt;
use std::future::ready;
use std::iter::successors;
use std::time::Duration;

use futures_util::{StreamExt, TryStreamExt};
use humantime::format_duration;
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use reqwest::header::{HeaderMap, HeaderValue};
use reqwest::{Client, Response, StatusCode, redirect};
use serde_json::Value;
use url::{Host, Url};

use super::secrets::{Chunks, Secrets};
use crate::error::{Error, ErrorCode, Result};
use crate::provider::{Api, excerpt};

/// A stream spends a few hundred bytes on each token.
const STREAM_BYTES: usize = 64 << 20;
const WHOLE_BYTES: usize = 16 << 20;
const REASON_BYTES: usize = 1 << 20;
const SEGMENT: &AsciiSet = &CONTROLS.add(b'/').add(b':').add(b'%');

#[derive(Clone)]
pub(super) struct Http {
    api: Api,
    client: Client,
    base: Url,
    secrets: Secrets,
    pub timeout: Duration,
}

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
            let region = region.as_deref().unwrap_or("us-east-1");
            format!("https://bedrock-runtime.{region}.amazonaws.com")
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
        let client = client
            .connect_timeout(Duration::from_secs(10))
            .default_headers(headers(api, key.as_ref())?);
        let client = if is_loopback(&base) { client.no_proxy() } else { client };
        let client =
            client.build().map_err(|error| ErrorCode::ConfigurationInvalid.error(error))?;
        let secrets = Secrets::of(key.map(|key| key.secret), &base);
        Ok(Self { api, client, base, secrets, timeout: Duration::from_secs(600) })
    }

    pub(super) fn send(
        &self,
        model: &str,
        body: &Value,
    ) -> impl Future<Output = Result<Value>> + use<> {
        let (response, http) = (self.post(model, body, false), self.clone());
        async move {
            let bytes = response.await?.map_ok(Vec::from).try_concat().await?;
            serde_json::from_slice(&bytes).map_err(|_| {
                http.error(ErrorCode::ResponseInvalid, "answered with what isn't JSON", &bytes)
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
        let request = self.client.post(self.url(model, streaming)).timeout(self.timeout);
        let (request, http) = (request.body(body.to_string()), self.clone());
        async move {
            let response = request.send().await.map_err(|error| http.unreachable(error))?;
            let status = response.status();
            let code = match status {
                _ if status.is_success() => {
                    return Ok(
                        http.read(response, if streaming { STREAM_BYTES } else { WHOLE_BYTES })
                    );
                }
                StatusCode::UNAUTHORIZED => ErrorCode::AuthenticationFailed,
                StatusCode::FORBIDDEN => ErrorCode::AuthorizationDenied,
                StatusCode::REQUEST_TIMEOUT => ErrorCode::RequestTimeout,
                StatusCode::TOO_MANY_REQUESTS => ErrorCode::OriginUnavailable,
                _ if status.is_client_error() => ErrorCode::RequestInvalid,
                _ => ErrorCode::OriginUnavailable,
            };
            let chunks = http.read(response, REASON_BYTES).take_while(|chunk| ready(chunk.is_ok()));
            let said = chunks.map_ok(Vec::from).try_concat().await.unwrap_or_default();
            Err(http.error(code, &format!("answered {status}"), &said))
        }
    }

    fn read(&self, response: Response, limit: usize) -> Chunks {
        let (http, mut received) = (self.clone(), 0);
        self.secrets.mask_stream(response.bytes_stream().map(move |chunk| {
            let chunk = chunk.map_err(|error| http.unreachable(error))?;
            received += chunk.len();
            let too_long = || {
                http.error(ErrorCode::LimitExceeded, &format!("sent over {} MiB", limit >> 20), b"")
            };
            (received <= limit).then_some(chunk).ok_or_else(too_long)
        }))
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

    fn unreachable(&self, error: reqwest::Error) -> Error {
        if error.is_timeout() && !error.is_connect() {
            let what = format!("hadn't finished after {}", format_duration(self.timeout));
            return self.error(ErrorCode::RequestTimeout, &what, b"");
        }
        let error = error.without_url();
        let causes = successors(Some(&error as &dyn std::error::Error), |error| error.source());
        let cause = causes.last().map(ToString::to_string).unwrap_or_default();
        self.error(ErrorCode::OriginUnavailable, "failed", cause.as_bytes())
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
