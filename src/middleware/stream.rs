//! The streaming driver: every round's events in one stream, each as soon as its bytes are in.

use std::fmt;
use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll};

use futures_util::stream::{self, FusedStream, Stream, StreamExt};
use serde_json::Value;

use super::Middleware;
use crate::exchange::{Cause, Exchange, Reply, RunError, StreamEvent};
use crate::sync::lock;

impl Middleware {
    /// As [`run`](Self::run), with streamed responses. The stream ends with
    /// [`Done`](StreamEvent::Done) or with an error, and dropping it drops the response in flight;
    /// [`Events::interrupted`] keeps the rounds before that.
    ///
    /// `send` posts a body and returns the response's bytes, as server-sent events or Bedrock's
    /// event stream. Where the body says whether to stream, that is set for you.
    pub fn stream<S, F, B, C, E>(
        &self,
        request: Value,
        send: S,
    ) -> Events<impl FusedStream<Item = Result<StreamEvent, RunError<E>>> + use<S, F, B, C, E>>
    where
        S: FnMut(Arc<Value>) -> F,
        F: Future<Output = Result<B, E>>,
        B: Stream<Item = Result<C, E>>,
        C: AsRef<[u8]>,
    {
        let interrupted = Interrupted::default();
        let driver = Driver {
            unopened: Some((self.clone(), request)),
            send,
            exchange: None,
            response: None,
            outcome: None,
            interrupted: interrupted.clone(),
        };
        let events = stream::unfold(driver, |mut driver| async move {
            let event = driver.next().await?;
            Some((event, driver))
        });
        Events { events: Box::pin(events.fuse()), interrupted }
    }
}

/// The stream of [`Middleware::stream`].
pub struct Events<S> {
    events: Pin<Box<S>>,
    interrupted: Interrupted,
}

impl<S> Events<S> {
    /// A handle that outlives the stream, for when that is dropped before its end, as it is when
    /// your own client hangs up.
    pub fn interrupted(&self) -> Interrupted {
        self.interrupted.clone()
    }
}

impl<S: Stream> Stream for Events<S> {
    type Item = S::Item;

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<S::Item>> {
        self.events.as_mut().poll_next(cx)
    }
}

impl<S: FusedStream> FusedStream for Events<S> {
    fn is_terminated(&self) -> bool {
        self.events.is_terminated()
    }
}

impl<S> fmt::Debug for Events<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Events").finish_non_exhaustive()
    }
}

/// Where a stream that is dropped before its end leaves what it had finished.
#[derive(Clone, Debug, Default)]
pub struct Interrupted(Arc<Mutex<Option<Exchange>>>);

impl Interrupted {
    /// The exchange as it stood, with its finished rounds and the request that holds them. `None`
    /// unless the stream was dropped after its first poll and before its last event.
    pub fn take(&self) -> Option<Exchange> {
        lock(&self.0).take()
    }
}

struct Driver<S, B, E> {
    unopened: Option<(Middleware, Value)>,
    send: S,
    exchange: Option<Exchange>,
    response: Option<Pin<Box<B>>>,
    /// How it ended, to be told after the events that came before.
    outcome: Option<Result<Reply, Cause<E>>>,
    interrupted: Interrupted,
}

impl<S, F, B, C, E> Driver<S, B, E>
where
    S: FnMut(Arc<Value>) -> F,
    F: Future<Output = Result<B, E>>,
    B: Stream<Item = Result<C, E>>,
    C: AsRef<[u8]>,
{
    async fn next(&mut self) -> Option<Result<StreamEvent, RunError<E>>> {
        if let Some((middleware, request)) = self.unopened.take() {
            match middleware.open(request, true).await {
                Ok(exchange) => self.exchange = Some(exchange),
                Err(error) => return Some(Err(error)),
            }
        }
        loop {
            let exchange = self.exchange.as_mut()?;
            if let Some(event) = exchange.next_event() {
                return Some(Ok(event));
            }
            if let Some(outcome) = self.outcome.take() {
                let exchange = self.exchange.take()?;
                self.response = None;
                let done = outcome.map(|reply| StreamEvent::Done(reply.into()));
                return Some(done.map_err(|cause| exchange.fail(cause)));
            }
            self.outcome = step(exchange, &mut self.send, &mut self.response).await.transpose();
        }
    }
}

/// Sends a request, reads one chunk of its response, or completes its round.
async fn step<F, B, C, E>(
    exchange: &mut Exchange,
    send: &mut impl FnMut(Arc<Value>) -> F,
    response: &mut Option<Pin<Box<B>>>,
) -> Result<Option<Reply>, Cause<E>>
where
    F: Future<Output = Result<B, E>>,
    B: Stream<Item = Result<C, E>>,
    C: AsRef<[u8]>,
{
    let Some(bytes) = response else {
        *response = Some(Box::pin(send(exchange.body()).await.map_err(Cause::Send)?));
        return Ok(None);
    };
    if let Some(chunk) = bytes.next().await {
        exchange.push(chunk.map_err(Cause::Send)?.as_ref())?;
        return Ok(None);
    }
    *response = None;
    Ok(exchange.end().await?)
}

impl<S, B, E> Drop for Driver<S, B, E> {
    fn drop(&mut self) {
        *lock(&self.interrupted.0) = self.exchange.take();
    }
}
