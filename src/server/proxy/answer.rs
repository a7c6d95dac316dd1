//! Answering one request: by passing it on, or by driving its trip. Nothing is spawned, so a client
//! that hangs up drops the request to the upstream too.

use std::convert::Infallible;
use std::time::Duration;

use axum::Json;
use axum::body::{Body, HttpBody};
use axum::extract::Request;
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use futures_util::stream::{self, BoxStream, Stream};
use futures_util::{StreamExt, TryStreamExt};
use http::header::{ACCEPT_ENCODING, CONTENT_LENGTH};
use http::{HeaderMap, HeaderValue, Method, StatusCode};
use serde_json::json;
use tokio::time::{Instant, timeout_at};
use url::{Position, Url};

use super::Refused;
use super::log::{HUNG_UP, Line};
use super::upstream::{self, Upstream, unreachable};
use crate::error::{ErrorCode, Result};
use crate::net::client::{chunks, read};
use crate::provider::explain;
use crate::relay::{CREDENTIAL_HEADERS, Relay, Step, Trip};

/// Twice what Anthropic takes, and more than OpenAI or Gemini do.
const MAX_REQUEST_BYTES: usize = 64 << 20;
const MAX_RESPONSE_BYTES: u64 = 256 << 20;
const MAX_ERROR_BYTES: u64 = 1 << 20;
/// How long a stream may be silent.
const KEEP_ALIVE: Duration = Duration::from_secs(2);

const LEDGER: &str = "x-skillbelt-ledger";
const SKIPPED: &str = "x-skillbelt-skipped";
const ADVICE: &str = "x-skillbelt-advice";
const IDEMPOTENCY_KEY: &str = "idempotency-key";

/// A trip, and how to send its bodies.
struct Driver {
    trip: Trip,
    upstream: Upstream,
    url: Url,
    headers: HeaderMap,
    sent: usize,
    line: Line,
}

pub(super) async fn answer(
    upstream: &Upstream,
    relay: Option<Relay>,
    url: Url,
    request: Request,
    mut line: Line,
) -> Response {
    let (parts, body) = request.into_parts();
    let (method, mut headers) = (parts.method, upstream::onward(parts.headers));
    let path = &url[Position::BeforePath..];
    let Some(relay) = relay.filter(|_| Relay::handles(method.as_str(), path)) else {
        let sent = upstream.send(method, url, headers, upstream::streamed(body)).await;
        return pass_on(&mut line, sent);
    };
    let body = match whole(body).await {
        Ok(body) => body,
        Err(refused) => return refusal(&mut line, refused),
    };
    match line.timed(relay.open(path, &credential(&headers), body.clone())).await {
        Ok(Some(trip)) => {
            drop(body);
            headers.remove(CONTENT_LENGTH);
            headers.insert(ACCEPT_ENCODING, HeaderValue::from_static("identity"));
            let recall = HeaderValue::from_static(trip.report().ledger.as_str());
            let driver = Driver { trip, upstream: upstream.clone(), url, headers, sent: 0, line };
            let mut response = Box::new(driver).respond().await;
            response.headers_mut().insert(LEDGER, recall);
            response
        }
        Ok(None) => pass_on(&mut line, upstream.send(method, url, headers, body).await),
        Err(error) if error.code() == ErrorCode::RequestInvalid => {
            line.served.problem = Some(error.to_string());
            let mut response = pass_on(&mut line, upstream.send(method, url, headers, body).await);
            response.headers_mut().insert(SKIPPED, header_value(&error.to_string()));
            response
        }
        Err(error) => {
            refusal(&mut line, (StatusCode::SERVICE_UNAVAILABLE, format!("the skills: {error}")))
        }
    }
}

/// An error of the proxy's own, in a shape that every API's SDK reads.
pub(super) fn refusal(line: &mut Line, (status, reason): Refused) -> Response {
    let message = format!("skillbelt proxy: {reason}");
    let error = json!({"type": "proxy_error", "code": status.as_u16(), "message": message});
    (line.served.status, line.served.problem) = (status.as_u16(), Some(reason));
    (status, Json(json!({"type": "error", "error": error, "message": message}))).into_response()
}

fn pass_on(line: &mut Line, sent: Result<reqwest::Response, Refused>) -> Response {
    match sent {
        Ok(response) => {
            line.served.status = response.status().as_u16();
            let mut response = http::Response::from(response).map(Body::new);
            *response.version_mut() = http::Version::HTTP_11;
            response
        }
        Err(refused) => refusal(line, refused),
    }
}

fn header_value(text: &str) -> HeaderValue {
    let plain = text.replace(|c: char| !c.is_ascii_graphic(), " ");
    HeaderValue::try_from(plain).unwrap_or(HeaderValue::from_static(""))
}

async fn whole(body: Body) -> Result<Bytes, Refused> {
    let too_large = || (StatusCode::PAYLOAD_TOO_LARGE, "a request may have at most 64 MiB".into());
    let stated = body.size_hint().lower();
    if stated > MAX_REQUEST_BYTES as u64 {
        return Err(too_large());
    }
    let (mut bytes, mut pieces) = (Vec::with_capacity(stated as usize), body.into_data_stream());
    let broken = |error| (StatusCode::BAD_REQUEST, format!("the request's body: {error}"));
    while let Some(piece) = pieces.try_next().await.map_err(broken)? {
        if bytes.len() + piece.len() > MAX_REQUEST_BYTES {
            return Err(too_large());
        }
        bytes.extend_from_slice(&piece);
    }
    Ok(bytes.into())
}

/// A line for each header, since no value can hold a line end.
fn credential(headers: &HeaderMap) -> Vec<u8> {
    let mut credential = Vec::new();
    for (name, value) in CREDENTIAL_HEADERS
        .iter()
        .flat_map(|name| headers.get_all(*name).into_iter().map(move |value| (name, value)))
    {
        credential.extend([name.as_bytes(), b":", value.as_bytes(), b"\n"].into_iter().flatten());
    }
    credential
}

impl Driver {
    /// A whole response has the headers of its last round, and a stream those of its first.
    async fn respond(mut self: Box<Self>) -> Response {
        loop {
            let mut response = match self.send().await {
                Ok(response) if response.status().is_success() => response,
                Ok(response) if response.status() == StatusCode::BAD_REQUEST => {
                    return self.explained(response).await;
                }
                failed => return pass_on(&mut self.line, failed),
            };
            let (status, mut headers) = (response.status(), std::mem::take(response.headers_mut()));
            headers.remove(CONTENT_LENGTH);
            if self.trip.is_streamed() {
                let body = Body::from_stream(kept_alive(self.stream(response)));
                return (status, headers, body).into_response();
            }
            match self.receive(response).await {
                Ok(Step::Again) => {}
                Ok(Step::Done(body)) => {
                    self.line.served.status = status.as_u16();
                    return (status, headers, Body::from(body)).into_response();
                }
                Err(refused) => return refusal(&mut self.line, refused),
            }
        }
    }

    /// The upstream's refusal, with what to do if skills may have caused it.
    async fn explained(&mut self, mut response: reqwest::Response) -> Response {
        let (status, mut headers) = (response.status(), std::mem::take(response.headers_mut()));
        let body = match read(response, MAX_RESPONSE_BYTES).await {
            Ok(body) => body,
            Err(error) => return refusal(&mut self.line, unreachable(error)),
        };
        if let Some(advice) = explain(&String::from_utf8_lossy(&body)) {
            headers.insert(ADVICE, header_value(advice));
            self.line.served.problem = Some(advice.into());
        }
        self.line.served.status = status.as_u16();
        (status, headers, Body::from(body)).into_response()
    }

    async fn send(&mut self) -> Result<reqwest::Response, Refused> {
        loop {
            let mut headers = self.headers.clone();
            // Under the client's key, each later round would get the first one's response.
            if self.sent > 0 {
                headers.remove(IDEMPOTENCY_KEY);
            }
            self.sent += 1;
            let body = self.line.timed(async { self.trip.body() }).await;
            let response =
                self.upstream.send(Method::POST, self.url.clone(), headers, body).await?;
            if !self.trip.recover(response.status().as_u16()) {
                return Ok(response);
            }
        }
    }

    async fn receive(&mut self, response: reqwest::Response) -> Result<Step, Refused> {
        self.trip.push(&read(response, MAX_RESPONSE_BYTES).await.map_err(unreachable)?);
        self.end().await
    }

    async fn end(&mut self) -> Result<Step, Refused> {
        let step = self.line.timed(self.trip.end()).await;
        step.map_err(|error| match error.code() {
            // The SDKs would retry any 5xx, and pay for all the rounds again.
            ErrorCode::RoundsExceeded => (StatusCode::UNPROCESSABLE_ENTITY, error.to_string()),
            _ => (StatusCode::BAD_GATEWAY, error.to_string()),
        })
    }

    /// Each piece of the client's stream, with the filler that may follow it.
    fn stream(self: Box<Self>, first: reqwest::Response) -> BoxStream<'static, (Bytes, Bytes)> {
        let round = Some(chunks(first, MAX_RESPONSE_BYTES).boxed());
        let pieces = stream::unfold((self, round), |(mut driver, mut round)| async move {
            let piece = match driver.next_piece(round.as_mut()?).await {
                Ok(Piece::More(bytes)) => bytes,
                Ok(Piece::Last(bytes)) => {
                    round = None;
                    bytes
                }
                Err((_, reason)) => {
                    round = None;
                    let event = driver.trip.fail(format!("skillbelt proxy: {reason}").as_bytes());
                    driver.line.served.problem = Some(reason);
                    event
                }
            };
            driver.line.served.status = if round.is_some() { HUNG_UP } else { 200 };
            Some(((piece, driver.trip.keep_alive()), (driver, round)))
        });
        pieces.boxed()
    }

    async fn next_piece(
        &mut self,
        round: &mut BoxStream<'static, Result<Bytes>>,
    ) -> Result<Piece, Refused> {
        if let Some(chunk) = round.try_next().await.map_err(unreachable)? {
            return Ok(Piece::More(self.line.timed(async { self.trip.push(&chunk) }).await));
        }
        if let Step::Done(last) = self.end().await? {
            return Ok(Piece::Last(last));
        }
        // Boxed, as it is large and most streams never get here.
        let response = Box::pin(self.send()).await?;
        if !response.status().is_success() {
            self.line.served.problem = Some(format!("the upstream: {}", response.status()));
            let error = read(response, MAX_ERROR_BYTES).await.map_err(unreachable)?;
            return Ok(Piece::Last(self.trip.fail(&error)));
        }
        *round = chunks(response, MAX_RESPONSE_BYTES).boxed();
        Ok(Piece::More(self.trip.push(&[])))
    }
}

enum Piece {
    More(Bytes),
    Last(Bytes),
}

impl Drop for Driver {
    fn drop(&mut self) {
        self.line.served.report = Some(self.trip.report());
    }
}

/// Sends the latest filler whenever `pieces` has been silent for a while.
fn kept_alive(
    pieces: BoxStream<'static, (Bytes, Bytes)>,
) -> impl Stream<Item = Result<Bytes, Infallible>> {
    stream::unfold((pieces, Bytes::new()), |(mut pieces, mut filler)| async move {
        let deadline = Instant::now() + KEEP_ALIVE;
        let bytes = loop {
            let Ok(next) = timeout_at(deadline, pieces.next()).await else { break filler.clone() };
            let piece;
            (piece, filler) = next?;
            if !piece.is_empty() {
                break piece;
            }
        };
        Some((Ok(bytes), (pieces, filler)))
    })
}
