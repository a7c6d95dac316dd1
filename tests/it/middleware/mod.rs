//! The loop, in every API.

mod caching;
mod conformance;
mod exchange;
mod layer;
mod live;
mod notes;
mod recordings;
mod requests;
mod scripted;
mod sdk;
mod sender;
mod servers;
mod streaming;

use std::fmt::Debug;
use std::future::ready;
use std::sync::Arc;

use futures_util::{Stream, TryStreamExt};
use serde_json::{Value, json};
use skillbelt::testing::{Model, ScriptedModel, Turn};
use skillbelt::{
    Api, Error, ErrorCode, Middleware, Policy, Reply, Result, RunError, StreamEvent, ToolSpec,
    Toolkit,
};

use crate::support::Tree;

pub const LOAD: &str = "load_skill_reference";
pub const READ: &str = "read_resource";
pub const REFUNDS: &str = "Refund within 30 days. See notes.md.";
pub const PNG: &[u8] = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\xff\0\0\0\xff";
pub const PDF: &[u8] = b"%PDF-1.7\n\xe2\xe3\xcf\xd3\0";

/// `refunds`, which has files, and `tone`, which has none.
pub fn skills() -> Tree {
    let tree = Tree::new();
    tree.skill("refunds", REFUNDS).skill("tone", "Be brief.");
    tree.file("refunds/notes.md", "Gifts are exempt.");
    tree.file("refunds/form.png", PNG).file("refunds/form.pdf", PDF);
    tree
}

pub fn load(name: &str) -> Turn {
    Turn::call(LOAD, json!({"name": name}))
}

pub fn read(path: &str) -> Turn {
    Turn::call(READ, json!({"skill": "refunds", "path": path}))
}

/// One API, streamed or not, with a conversation on [`skills`].
pub struct Case {
    pub api: Api,
    pub streamed: bool,
    pub agent: Middleware,
    pub tree: Tree,
}

/// Every API, streamed and not. The last line of a failed test's output says which one failed.
pub async fn cases() -> impl Iterator<Item = Case> {
    let mut cases = Vec::new();
    for &api in Api::ALL {
        cases.push(Case::new(api).await);
        cases.push(Case { streamed: true, ..Case::new(api).await });
    }
    cases.into_iter().inspect(|case| println!("{}, streamed: {}", case.api, case.streamed))
}

impl Case {
    pub async fn new(api: Api) -> Self {
        let tree = skills();
        let agent = Middleware::new(tree.toolkit(Policy::new()).await.unwrap(), api);
        Self { api, streamed: false, agent, tree }
    }

    pub fn with(self, toolkit: Toolkit) -> Self {
        Self { agent: Middleware::new(toolkit, self.api), ..self }
    }

    pub fn model(&self, turns: impl IntoIterator<Item = Turn>) -> ScriptedModel {
        ScriptedModel::new(self.api, turns)
    }

    pub fn request(&self) -> Value {
        Model::from(self.model([])).request("Can I get a refund?")
    }

    /// A request that offers the host's own tool, `weather`.
    pub fn request_with_tool(&self) -> Value {
        let tool = json!({"name": "weather", "description": "Forecast.", "parameters": {"type": "object"}});
        let tools = self.api.tool_definitions(&[serde_json::from_value::<ToolSpec>(tool).unwrap()]);
        let fields = match self.api {
            Api::BedrockConverse => json!({"toolConfig": {"tools": tools}}),
            _ => json!({"tools": tools}),
        };
        merged(self.request(), fields)
    }

    pub async fn try_run(
        &self,
        model: &ScriptedModel,
        request: Value,
    ) -> Result<Reply, RunError<Error>> {
        match self.streamed {
            true => last_reply(self.agent.stream(request, |body| model.stream(body))).await,
            false => self.agent.run(request, |body| model.send(body)).await,
        }
    }

    pub async fn run(&self, model: &ScriptedModel, request: Value) -> Reply {
        self.try_run(model, request).await.unwrap()
    }

    /// The first body that would be sent for `request`, or why none would.
    pub async fn sent(&self, request: Value) -> Result<Value> {
        let send = |body: Arc<Value>| ready(Err::<Value, _>(body));
        match self.agent.run(request, send).await.unwrap_err().into_parts() {
            (skillbelt::Cause::Send(body), _) => Ok(Arc::unwrap_or_clone(body)),
            (skillbelt::Cause::Skills(error), _) => Err(error),
        }
    }

    pub async fn refusal(&self, request: Value) -> String {
        let error = self.sent(request).await.unwrap_err();
        assert_eq!(error.code(), ErrorCode::RequestInvalid);
        error.to_string()
    }

    /// The request for the user's next turn.
    pub fn follow(&self, reply: Reply, text: &str) -> Value {
        let mut request = reply.into_request([]).unwrap();
        self.api.add_user_text(&mut request, text).unwrap();
        request
    }
}

pub async fn last_reply<E: Debug>(
    events: impl Stream<Item = Result<StreamEvent, RunError<E>>>,
) -> Result<Reply, RunError<E>> {
    match events.try_collect::<Vec<_>>().await?.pop() {
        Some(StreamEvent::Done(reply)) => Ok(*reply),
        other => panic!("the stream ended with {other:?}"),
    }
}

pub fn merged(mut request: Value, fields: Value) -> Value {
    request.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    request
}

/// The text of each skill call's result, in order.
pub fn results(reply: &Reply) -> Vec<&str> {
    let answered = reply.rounds().iter().flat_map(|round| &round.answered);
    answered.map(|(_, result)| result.text.as_str()).collect()
}
