//! One message through the real middleware, reported as it happens, one JSON event to a line.
//! The model is the operator's: nothing in a request says where it is.

use std::convert::Infallible;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use axum::Json;
use axum::body::Body;
use axum::extract::State;
use futures_util::StreamExt;
use serde_json::{Value, json};

use super::agents::Trial;
use super::failure::Answer;
use super::workspace::Shared;
use crate::sync::{blocking, lock};
use crate::{O200k, Round, StreamEvent, TokenCounter};

/// Closing the response drops the request to the model.
pub(super) async fn run(State(workspace): Shared, Json(trial): Json<Trial>) -> Answer<Body> {
    let model = workspace.model();
    let agent = model.middleware(trial.toolkit(&workspace).await?);
    let (request, sent) = (model.request(&trial.task), Arc::new(Mutex::new(Arc::default())));
    let (started, last) = (Instant::now(), sent.clone());
    let events = agent.stream(request, move |body: Arc<Value>| {
        *lock(&last) = body.clone();
        model.stream(body)
    });
    let lines = events.filter_map(move |event| {
        let (workspace, sent) = (workspace.clone(), lock(&sent).clone());
        async move {
            let elapsed = started.elapsed();
            let mut line = match event {
                Ok(StreamEvent::Text(text)) => json!({ "type": "text", "text": text }),
                Ok(StreamEvent::Round(round)) => describe(&round, sent).await,
                Ok(StreamEvent::Done(reply)) => json!({
                    "type": "done",
                    "cut_off": reply.is_cut_off(),
                    "unanswered": reply.calls().iter().map(|call| &*call.name).collect::<Value>(),
                }),
                Ok(_) => return None,
                Err(error) => {
                    json!({ "type": "error", "text": workspace.mask(error.into_error()) })
                }
            };
            line["ms"] = json!(elapsed.as_millis() as u64);
            Some(Ok::<_, Infallible>(format!("{line}\n")))
        }
    });
    Ok(Body::from_stream(lines))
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
