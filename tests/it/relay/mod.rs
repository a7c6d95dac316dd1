//! The relay, between a client that knows nothing of skills and a model that rejects any request
//! which doesn't extend the one before.

mod ledger;
mod recordings;
mod requests;
mod responses;
mod stored;

use std::sync::Arc;

use bytes::Bytes;
use futures_util::TryStreamExt;
use serde_json::{Value, json};
use skillbelt::relay::{Ledger, Recall, Relay, Report, Step, Trip};
use skillbelt::testing::{Model, ScriptedModel, Turn};
use skillbelt::{Api, Middleware, Policy, Reply, StreamEvent, ToolSpec, Toolkit};

use crate::middleware::{LOAD, REFUNDS, load, merged, read, skills};
use crate::support::Tree;

/// A client of one API, streamed or not.
#[derive(Clone)]
pub struct Caller {
    pub api: Api,
    pub streamed: bool,
    pub relay: Relay,
    pub key: &'static str,
}

/// What the client got for one request.
pub struct Answer {
    pub reply: Reply,
    pub events: Vec<Value>,
    pub bytes: String,
    pub report: Report,
}

pub fn relay(tree: &Tree, policy: Policy, ledger: Ledger) -> Relay {
    Relay::new("", Toolkit::builder(tree.client().session("here")).policy(policy), ledger)
}

/// Every API, streamed and not. The last line of a failed test's output says which one failed.
pub fn callers(tree: &Tree, policy: Policy) -> impl Iterator<Item = Caller> {
    let cases = Api::ALL.iter().flat_map(|&api| [(api, false), (api, true)]);
    cases.map(move |(api, streamed)| {
        println!("{api}, streamed: {streamed}");
        Caller {
            api,
            streamed,
            relay: relay(tree, policy.clone(), Ledger::memory_only()),
            key: "a",
        }
    })
}

pub fn weather(turn: Turn) -> Turn {
    turn.and_call("weather", json!({"city": "Oslo"}))
}

impl Caller {
    pub fn path(&self) -> &'static str {
        match (self.api, self.streamed) {
            (Api::OpenAiChat, _) => "/v1/chat/completions",
            (Api::OpenAiResponses, _) => "/v1/responses",
            (Api::Anthropic, _) => "/v1/messages?beta=true",
            (Api::Gemini, false) => "/v1beta/models/m:generateContent",
            (Api::Gemini, true) => "/v1beta/models/m:streamGenerateContent?alt=sse",
            (_, false) => "/model/m/converse",
            (_, true) => "/model/m/converse-stream",
        }
    }

    pub fn model(&self, turns: impl IntoIterator<Item = Turn>) -> ScriptedModel {
        ScriptedModel::new(self.api, turns)
    }

    /// A first request, which offers the client's own tool.
    pub fn request(&self, tool: &str) -> Value {
        let tool =
            json!({"name": tool, "description": "Its own.", "parameters": {"type": "object"}});
        let tools = self.api.tool_definitions(&[serde_json::from_value::<ToolSpec>(tool).unwrap()]);
        let fields = match self.api {
            Api::BedrockConverse => json!({"toolConfig": {"tools": tools}}),
            _ => json!({"tools": tools}),
        };
        merged(Model::from(self.model([])).request("Can I get a refund?"), fields)
    }

    pub async fn open(&self, request: &Value) -> Trip {
        let opened = self.relay.open(self.path(), self.key.as_bytes(), request.to_string().into());
        opened.await.unwrap().unwrap()
    }

    /// The first body that the model would be sent, and what the ledger knew.
    pub async fn sent(&self, request: &Value) -> (String, Recall) {
        let mut trip = self.open(request).await;
        (String::from_utf8(trip.body().into()).unwrap(), trip.report().ledger)
    }

    /// A middleware without skills is the client's SDK.
    pub async fn ask(&self, model: &ScriptedModel, request: Value) -> Answer {
        let sdk = Middleware::new(Tree::new().toolkit(Policy::new()).await.unwrap(), self.api);
        let mut exchange = match self.streamed {
            true => sdk.streamed_exchange(request).await.unwrap(),
            false => sdk.exchange(request).await.unwrap(),
        };
        let mut trip = self.open(&exchange.body()).await;
        assert_eq!(trip.is_streamed(), self.streamed);
        let bytes = drive(&mut trip, model).await;
        let reply = match self.streamed {
            true => exchange.push(&bytes).map(|()| exchange.end()).unwrap().await,
            false => exchange.receive(serde_json::from_slice(&bytes).unwrap()).await,
        };
        let events = std::iter::from_fn(|| exchange.next_event()).filter_map(|event| match event {
            StreamEvent::Native { data, .. } => Some(data),
            _ => None,
        });
        Answer {
            events: events.collect(),
            reply: reply.unwrap().unwrap(),
            bytes: String::from_utf8_lossy(&bytes).into(),
            report: trip.report(),
        }
    }

    /// The client's next request: with results if it was called, or else with the user's `text`.
    pub fn follow(&self, answer: &Answer, text: &str) -> Value {
        let results: Vec<_> = answer.reply.calls().iter().map(|call| call.result(text)).collect();
        let mut request = answer.reply.clone().into_request(results).unwrap();
        if answer.reply.calls().is_empty() {
            self.api.add_user_text(&mut request, text).unwrap();
        }
        request
    }
}

pub fn body(trip: &mut Trip) -> Arc<Value> {
    Arc::new(serde_json::from_slice(&trip.body()).unwrap())
}

/// Gives `trip` one response. Its bytes are split inside lines, and a filler follows each piece.
pub async fn round(trip: &mut Trip, model: &ScriptedModel, client: &mut Vec<u8>) -> Step {
    let request = body(trip);
    let response = match trip.is_streamed() {
        true => {
            model.stream(request).await.unwrap().try_collect::<Vec<Bytes>>().await.unwrap().concat()
        }
        false => model.send(request).await.unwrap().to_string().into(),
    };
    for piece in response.chunks(61) {
        client.extend(trip.push(piece));
        client.extend(trip.keep_alive());
    }
    trip.end().await.unwrap()
}

pub async fn drive(trip: &mut Trip, model: &ScriptedModel) -> Vec<u8> {
    let mut client = Vec::new();
    loop {
        if let Step::Done(last) = round(trip, model, &mut client).await {
            return [client, last.into()].concat();
        }
    }
}
