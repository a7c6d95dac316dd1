//! One message through the real middleware, reported as it happens, one JSON event to a line.
//! The model is the operator's: nothing in a request says where it is, or what else it is sent.

use std::convert::Infallible;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use axum::Json;
use axum::body::Body;
use axum::extract::State;
use futures_util::{StreamExt, stream};
use lru::LruCache;
use serde::Deserialize;
use serde_json::{Value, json};

use super::agents::Trial;
use super::failure::Answer;
use super::workspace::{Shared, Workspace};
use crate::sync::{blocking, lock, lru};
use crate::{
    Api, ErrorCode, Middleware, O200k, Reply, Result, Round, RunError, StreamEvent, TokenCounter,
    user_text,
};

/// How many answers can still be followed up. Each keeps its conversation's skills in memory.
const MAX_ANSWERS: usize = 32;

#[derive(Deserialize)]
pub(super) struct Message {
    #[serde(flatten)]
    trial: Trial,
    /// The answer that it follows, unless it begins a conversation.
    after: Option<u64>,
}

/// The latest answers by number, each with its conversation.
pub(super) struct Answers {
    count: u64,
    latest: LruCache<u64, (Middleware, Reply)>,
}

impl Default for Answers {
    fn default() -> Self {
        Self { count: 0, latest: lru(MAX_ANSWERS) }
    }
}

impl Answers {
    fn keep(&mut self, agent: Middleware, reply: Reply) -> u64 {
        self.count += 1;
        self.latest.put(self.count, (agent, reply));
        self.count
    }
}

/// Closing the response drops the request to the model.
pub(super) async fn run(State(workspace): Shared, Json(message): Json<Message>) -> Answer<Body> {
    let model = workspace.model();
    let (agent, request) = open(&workspace, message).await?;
    let started = Instant::now();
    let exchange = agent.streamed_exchange(request).await.map_err(RunError::into_error)?;
    let request = exchange.into_request();
    let note = describe_note(model.api(), &request).await?;

    let sent = Arc::new(Mutex::new(Arc::default()));
    let last = sent.clone();
    let events = agent.stream(request, move |body: Arc<Value>| {
        *lock(&last) = body.clone();
        model.stream(body)
    });
    let events = events.filter_map(move |event| {
        let (workspace, agent, sent) = (workspace.clone(), agent.clone(), lock(&sent).clone());
        async move {
            Some(match event {
                Ok(StreamEvent::Text(text)) => json!({ "type": "text", "text": text }),
                Ok(StreamEvent::Round(round)) => describe(&round, sent).await,
                Ok(StreamEvent::Done(reply)) => json!({
                    "type": "done",
                    "cut_off": reply.is_cut_off(),
                    "is_empty": reply.text().trim().is_empty(),
                    "unanswered": reply.calls().iter().map(|call| &*call.name).collect::<Value>(),
                    "answer": lock(&workspace.answers).keep(agent, *reply),
                }),
                Ok(_) => return None,
                Err(error) => {
                    json!({ "type": "error", "text": workspace.mask(error.into_error()) })
                }
            })
        }
    });
    let lines = stream::iter([note]).chain(events).map(move |mut line| {
        line["ms"] = json!(started.elapsed().as_millis() as u64);
        Ok::<_, Infallible>(format!("{line}\n"))
    });
    Ok(Body::from_stream(lines))
}

/// A follow-up stays on the skills that its conversation began with.
async fn open(workspace: &Workspace, message: Message) -> Result<(Middleware, Value)> {
    let (Message { trial, after }, model) = (message, workspace.model());
    let Some(after) = after else {
        return Ok((model.middleware(trial.toolkit(workspace).await?), model.request(&trial.task)));
    };
    let earlier = lock(&workspace.answers).latest.get(&after).cloned();
    let gone = || ErrorCode::RequestInvalid.error("this conversation has ended; start over");
    let (agent, reply) = earlier.ok_or_else(gone)?;
    let mut request = reply.into_request([])?;
    model.api().add_user_text(&mut request, &trial.task)?;
    Ok((agent, request))
}

/// What the middleware has appended to the request's last message.
async fn describe_note(api: Api, request: &Value) -> Result<Value> {
    let last = api.items(request).last().and_then(|item| item.texts().last()).unwrap_or_default();
    let text = last[user_text(last).len()..].trim_start().to_owned();
    blocking(move || Ok(json!({ "type": "note", "tokens": O200k.count(&text), "text": text })))
        .await
}

/// Where the model reports no usage, `estimate` is our own count of the request's JSON.
async fn describe(round: &Round, request: Arc<Value>) -> Value {
    let estimate = match round.usage.input() {
        0 => blocking(move || Ok(O200k.count(&request.to_string()))).await.ok(),
        _ => None,
    };
    let calls = round.answered.iter().map(|(call, result)| {
        json!({
            "name": call.name,
            "arguments": call.arguments,
            "result": result.text,
            "failed": result.is_error,
        })
    });
    let calls: Value = calls.collect();
    json!({ "type": "round", "usage": round.usage, "estimate": estimate, "calls": calls })
}
