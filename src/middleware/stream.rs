//! The streaming driver: every round's events in one stream, each as soon as its bytes are in.

use std::collections::VecDeque;
use std::pin::Pin;
use std::sync::Arc;

use futures_util::stream::{self, FusedStream, Stream, StreamExt};
use serde_json::Value;

use super::exchange::{Ending, Exchange};
use super::{Cause, Middleware, Reply, Round, RunError};
use crate::provider::stream::{Decoder, Frame};

/// What [`Middleware::stream`] yields.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum StreamEvent {
    /// More of what the model says, in whichever round. Reasoning isn't included.
    Text(String),
    /// Each of the provider's own events, known to us or not, ahead of any text taken from it.
    Native {
        /// The event's name on the wire, or `""` if it has none.
        name: String,
        /// Its JSON. On Converse that is `{name: payload}`; data that isn't JSON is a string.
        data: Value,
    },
    /// A model request is complete, and its skill calls are answered.
    Round(Round),
    /// The last event: the reply that [`Middleware::run`] would have returned.
    Done(Box<Reply>),
}

impl Middleware {
    /// As [`run`](Self::run), with streamed responses. The stream ends with
    /// [`Done`](StreamEvent::Done) or with an error, and dropping it drops the response in flight.
    ///
    /// `send` posts a body and returns the response's bytes, as server-sent events or Bedrock's
    /// event stream. Where the body says whether to stream, that is set for you.
    pub fn stream<S, F, B, C, E>(
        &self,
        request: Value,
        send: S,
    ) -> impl FusedStream<Item = Result<StreamEvent, RunError<E>>> + Unpin + use<S, F, B, C, E>
    where
        S: FnMut(Arc<Value>) -> F,
        F: Future<Output = Result<B, E>>,
        B: Stream<Item = Result<C, E>>,
        C: AsRef<[u8]>,
    {
        let driver = Driver {
            agent: self.clone(),
            send,
            unopened: Some(request),
            exchange: None,
            response: None,
            ready: VecDeque::new(),
        };
        let events = stream::unfold(driver, |mut driver| async move {
            let event = driver.next().await?;
            Some((event, driver))
        });
        Box::pin(events.fuse())
    }
}

type Ready<E> = VecDeque<Result<StreamEvent, RunError<E>>>;

struct Driver<S, B, E> {
    agent: Middleware,
    send: S,
    unopened: Option<Value>,
    exchange: Option<Exchange>,
    response: Option<(Pin<Box<B>>, Box<Decoder>)>,
    ready: Ready<E>,
}

impl<S, F, B, C, E> Driver<S, B, E>
where
    S: FnMut(Arc<Value>) -> F,
    F: Future<Output = Result<B, E>>,
    B: Stream<Item = Result<C, E>>,
    C: AsRef<[u8]>,
{
    async fn next(&mut self) -> Option<Result<StreamEvent, RunError<E>>> {
        if let Some(request) = self.unopened.take() {
            match Exchange::open(&self.agent, request, true).await {
                Ok(exchange) => self.exchange = Some(exchange),
                Err(error) => return Some(Err(error)),
            }
        }
        while self.ready.is_empty() {
            let mut exchange = self.exchange.take()?;
            match self.step(&mut exchange).await {
                Ok(None) => self.exchange = Some(exchange),
                Ok(Some(ending)) => {
                    self.ready.push_back(Ok(StreamEvent::Done(exchange.reply(ending).into())));
                }
                Err(cause) => self.ready.push_back(Err(exchange.fail(cause))),
            }
        }
        self.ready.pop_front()
    }

    /// Sends a request, reads one chunk of its response, or completes its round.
    async fn step(&mut self, exchange: &mut Exchange) -> Result<Option<Ending>, Cause<E>> {
        let Some((mut bytes, mut decoder)) = self.response.take() else {
            let bytes = (self.send)(exchange.body()).await.map_err(Cause::Send)?;
            self.response = Some((Box::pin(bytes), Decoder::new(self.agent.api).into()));
            return Ok(None);
        };
        if let Some(chunk) = bytes.next().await {
            decoder.push(chunk.map_err(Cause::Send)?.as_ref(), emit(&mut self.ready))?;
            self.response = Some((bytes, decoder));
            return Ok(None);
        }
        let response = decoder.finish(emit(&mut self.ready))?;
        drop(bytes);
        let completed = exchange.rounds().len();
        let ending = exchange.advance(response).await;
        let rounds = exchange.rounds()[completed..].iter().cloned();
        self.ready.extend(rounds.map(StreamEvent::Round).map(Ok));
        Ok(ending?)
    }
}

fn emit<E>(ready: &mut Ready<E>) -> impl FnMut(Frame, String) {
    |Frame { name, data }, text| {
        ready.push_back(Ok(StreamEvent::Native { name, data }));
        if !text.is_empty() {
            ready.push_back(Ok(StreamEvent::Text(text)));
        }
    }
}
