//! One request of a client's, through its rounds and into the ledger.

use std::sync::Arc;
use std::{fmt, mem};

use bytes::Bytes;
use serde::Serialize;
use serde_json::Value;

use super::Agent;
use super::filing::{Filing, json};
use super::keys::Thread;
use super::page::apply;
use super::recall::{Recall, Recalled};
use crate::error::{Error, ErrorCode, Result};
use crate::exchange::{Exchange, Wire, prepare};
use crate::provider::{Action, Api, Endpoint, Merger, Speaker, Splicer, Usage};
use crate::toolkit::Toolkit;

/// A request on its way. Send [`body`](Self::body) where the client sent its own,
/// [`push`](Self::push) the response's bytes, and [`end`](Self::end) says what is next.
pub struct Trip {
    endpoint: Endpoint,
    toolkit: Toolkit,
    /// `None` once the client has its answer.
    under_way: Option<Box<UnderWay>>,
    merger: Merger,
    output: Output,
    report: Report,
    /// The skills that the conversation had been given before.
    delivered: Vec<Arc<str>>,
    /// Whether the request may have reasoning that is bound to another history.
    is_in_doubt: bool,
    request_bytes: usize,
}

struct UnderWay {
    exchange: Exchange,
    filing: Filing,
}

enum Output {
    Whole(Vec<u8>),
    Stream(Box<Splicer>),
}

/// What follows a round.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Step {
    /// There is another [`body`](Trip::body) to send.
    Again,
    /// The client's whole response, or the last bytes of its stream.
    Done(Bytes),
}

/// What a [`Trip`] has done so far. It holds none of the conversation's text.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Report {
    /// The API that the request is in.
    pub api: Api,
    /// What the ledger knew of its conversation.
    pub ledger: Recall,
    /// How many responses the model has given.
    pub rounds: usize,
    /// Their tokens.
    pub usage: Usage,
    /// The skills whose instructions or files the conversation got for the first time.
    pub skills: Vec<String>,
    /// Whether the last response reported an error, broke off or couldn't be read.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub failed: bool,
}

impl Trip {
    pub(super) async fn begin(
        agent: Arc<Agent>,
        endpoint: Endpoint,
        thread: Thread,
        mut request: Value,
        request_bytes: usize,
    ) -> Result<Option<Self>> {
        let (api, is_streamed) = (endpoint.api, endpoint.is_streamed(&request));
        let merger = Merger::new(api, &request, is_streamed);
        agent.resolve_alias(api, &thread, &mut request).await;
        let Recalled { recall, is_exact, mut page, patches, mut toolkit } =
            agent.recall(api, &thread, &request).await?;
        let mut wire = Wire { resumes_pauses: false, ..Wire::new(api, &toolkit) };
        Arc::make_mut(&mut wire.hints).model = endpoint.model.clone();
        if let Some(planned) = wire.for_model(&toolkit, &request).await? {
            toolkit = planned;
        }
        let layout = toolkit.layout();
        if layout.prompt.is_empty() && layout.tools.is_empty() && !layout.takes_notes {
            return Ok(None);
        }
        let output = match is_streamed {
            true => Output::Stream(Splicer::new(api).into()),
            false => Output::Whole(Vec::new()),
        };
        let delivered = if page.snapshot.is_some() { delivered(&toolkit) } else { Vec::new() };

        let unfinished = apply(api, &mut request, patches)?;
        if !page.results.is_empty() {
            let at =
                api.items(&request).iter().take_while(|it| it.speaker() == Speaker::Host).count();
            api.add_results(&mut request, at, mem::take(&mut page.results))?;
        }
        if page.unsigned > 0 {
            api.drop_reasoning(&mut request, page.unsigned);
        }
        let mut notes = prepare(&toolkit, &wire, &mut request).await?;

        let added = mem::take(&mut notes.added);
        let filing = Filing::new(agent, api, thread, page, added, unfinished, &request);
        let exchange = Exchange::new(wire, toolkit.clone(), request, notes);
        Ok(Some(Self {
            report: Report {
                api,
                ledger: recall,
                rounds: 0,
                usage: Usage::default(),
                skills: Vec::new(),
                failed: false,
            },
            under_way: Some(Box::new(UnderWay { exchange, filing })),
            is_in_doubt: !is_exact,
            endpoint,
            toolkit,
            merger,
            output,
            delivered,
            request_bytes,
        }))
    }

    /// Whether the client asked for a stream.
    pub fn is_streamed(&self) -> bool {
        matches!(self.output, Output::Stream(_))
    }

    /// What to send next, with the client's own path and headers.
    pub fn body(&mut self) -> Bytes {
        let Some(UnderWay { exchange, .. }) = self.under_way.as_deref_mut() else {
            return Bytes::new();
        };
        let request = exchange.body();
        if self.endpoint.action == Action::CountTokens {
            return json(&self.endpoint.to_count(Arc::unwrap_or_clone(request)));
        }
        let mut body = Vec::with_capacity(self.request_bytes + (16 << 10));
        // Writing a `Value` to memory can't fail.
        serde_json::to_writer(&mut body, &request).ok();
        body.into()
    }

    /// Takes in more of a successful response's body, wherever it was split. Returns the bytes
    /// that the client's stream goes on with, which for a whole response are none.
    pub fn push(&mut self, bytes: &[u8]) -> Bytes {
        match &mut self.output {
            Output::Whole(response) => response.extend_from_slice(bytes),
            Output::Stream(splicer) => {
                splicer.push(bytes, &self.merger, &answered_by(&self.under_way))
            }
        }
        self.ready()
    }

    /// Answers the skill calls of the response whose bytes have ended. One that reports an error,
    /// or that can't be read, goes to the client as it came, but a stream that we have changed ends
    /// in an error event. It fails when the rounds run out.
    pub async fn end(&mut self) -> Result<Step> {
        let response = match &mut self.output {
            _ if self.endpoint.action == Action::CountTokens => return Ok(self.as_it_came()),
            Output::Whole(bytes) => serde_json::from_slice(bytes).ok(),
            Output::Stream(splicer) => {
                splicer.end_round(&self.merger, &answered_by(&self.under_way))
            }
        };
        let (Some(mut response), Some(mut under_way)) = (response, self.under_way.take()) else {
            return Ok(self.break_off());
        };
        if self.is_streamed() {
            under_way.filing.add_streamed(&response);
        }
        let outcome = under_way.exchange.receive(response.clone()).await;
        let rounds = under_way.exchange.rounds();
        self.report.rounds = rounds.len();
        self.report.usage = rounds.iter().map(|round| round.usage).sum();
        let code = outcome.as_ref().err().map(Error::code);
        if matches!(outcome, Ok(None)) || code == Some(ErrorCode::RoundsExceeded) {
            under_way.filing.file_results(&under_way.exchange.body()).await;
        }
        let reply = match outcome {
            Ok(Some(reply)) => reply,
            Ok(None) => {
                self.merger.add(response, &|tool| under_way.exchange.answers(tool));
                match &mut self.output {
                    Output::Whole(bytes) => bytes.clear(),
                    Output::Stream(splicer) => splicer.resume(),
                }
                self.under_way = Some(under_way);
                return Ok(Step::Again);
            }
            Err(error) if error.code() == ErrorCode::ResponseInvalid => return Ok(self.break_off()),
            Err(error) if error.code() == ErrorCode::RoundsExceeded => {
                let rounds = self.report.rounds;
                let message =
                    format!("the model was still calling skill tools after {rounds} rounds");
                return Err(error.code().error(message));
            }
            Err(error) => return Err(error),
        };

        let UnderWay { exchange, filing } = *under_way;
        let is_changed = self.merger.finish(&mut response, &|tool| exchange.answers(tool));
        drop(exchange);
        if let Err(error) = filing.file(&self.toolkit, reply, &response).await {
            tracing::warn!(code = "ledger_unwritten", "{error}");
        }
        Ok(match &mut self.output {
            _ if !is_changed => self.as_it_came(),
            Output::Whole(_) => Step::Done(json(&response)),
            Output::Stream(splicer) => {
                splicer.conclude(&response);
                Step::Done(self.ready())
            }
        })
    }

    /// Whether to send another [`body`](Self::body), after the upstream refused one with `status`.
    ///
    /// Signed reasoning is bound to the history before it. So where the ledger couldn't make that
    /// again for sure, a 400 gets one more try without any.
    pub fn recover(&mut self, status: u16) -> bool {
        let Some(UnderWay { exchange, filing }) = self.under_way.as_deref_mut() else {
            return false;
        };
        status == 400
            && exchange.rounds().is_empty()
            && mem::take(&mut self.is_in_doubt)
            && filing.drop_reasoning(exchange.request_mut())
    }

    /// The API's own error event, to end a stream that can't go on. `error` is the body with
    /// which the upstream refused a round, or a message.
    pub fn fail(&mut self, error: &[u8]) -> Bytes {
        self.under_way = None;
        if let Output::Stream(splicer) = &mut self.output {
            splicer.fail(error);
        }
        self.ready()
    }

    /// Bytes that a stream's client ignores, to keep its connection open while a round is silent.
    pub fn keep_alive(&self) -> Bytes {
        match &self.output {
            Output::Whole(_) => Bytes::new(),
            Output::Stream(splicer) => splicer.filler().into(),
        }
    }

    /// What has been done so far.
    pub fn report(&self) -> Report {
        let skills = delivered(&self.toolkit).into_iter().filter(|it| !self.delivered.contains(it));
        Report { skills: skills.map(|name| name.to_string()).collect(), ..self.report.clone() }
    }

    fn ready(&mut self) -> Bytes {
        match &mut self.output {
            Output::Whole(_) => Bytes::new(),
            Output::Stream(splicer) => splicer.take().into(),
        }
    }

    fn break_off(&mut self) -> Step {
        self.report.failed = true;
        if let Output::Stream(splicer) = &mut self.output {
            splicer.break_off();
        }
        self.as_it_came()
    }

    fn as_it_came(&mut self) -> Step {
        self.under_way = None;
        Step::Done(match &mut self.output {
            Output::Whole(bytes) => mem::take(bytes).into(),
            Output::Stream(splicer) => {
                splicer.give_up();
                self.ready()
            }
        })
    }
}

fn answered_by(under_way: &Option<Box<UnderWay>>) -> impl Fn(&str) -> bool {
    move |tool| under_way.as_ref().is_some_and(|it| it.exchange.answers(tool))
}

fn delivered(toolkit: &Toolkit) -> Vec<Arc<str>> {
    toolkit.conversation().versions(&toolkit.opening).map(|named| named.name.clone()).collect()
}

/// Leaves out the conversation, which is the user's.
impl fmt::Debug for Trip {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Trip").field(&self.report).finish()
    }
}
