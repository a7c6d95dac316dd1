//! A stateless chat service: any replica can take any turn of any conversation.
//!
//!     cargo run --example chat_service
//!
//! It starts two replicas on loopback, and holds one conversation with them in turn. The model is
//! scripted, so this needs no key.

use std::collections::HashMap;
use std::error::Error;
use std::sync::Arc;

use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::{Router, routing::post};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use skillbelt::testing::{Model, ScriptedModel};
use skillbelt::{Api, Skills, Snapshot};
use tokio::net::TcpListener;
use tokio::sync::Mutex;

const CONFIG: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/skillbelt.yaml");
const AGENT: &str = "support";

type Outcome<T> = Result<T, Box<dyn Error + Send + Sync>>;

/// All that is stored of one conversation.
#[derive(Serialize, Deserialize)]
struct Row {
    request: Value,
    skills: Snapshot,
}

#[derive(Clone)]
struct Replica {
    skills: Skills,
    model: Model,
    /// Stands in for your database: JSON, by conversation.
    rows: Arc<Mutex<HashMap<String, String>>>,
}

impl Replica {
    async fn answer(&self, id: String, message: &str) -> Outcome<String> {
        let Self { skills, model, rows } = self;
        let stored = rows.lock().await.get(&id).cloned();
        let (agent, request) = match stored {
            None => (model.middleware(skills.toolkit(AGENT).await?), model.request(message)),
            Some(json) => {
                let Row { mut request, skills: snapshot } = serde_json::from_str(&json)?;
                let current = skills.toolkit(AGENT).await?;
                let agent = match skills.toolkit(AGENT).resume(&snapshot).await {
                    Ok(resumed) => model.middleware(resumed),
                    // `update` takes a conversation over from its transcript alone.
                    Err(error) => {
                        eprintln!("going on without the snapshot: {error}");
                        model.middleware(current.clone())
                    }
                };
                // This service follows edits. Without this line, a conversation keeps its versions.
                agent.update(&mut request, current).await?;
                model.api().add_user_text(&mut request, message)?;
                (agent, request)
            }
        };

        let reply = agent.run(request, |body| model.send(body)).await?;
        let text = reply.text();
        let row =
            Row { request: reply.into_request([])?, skills: agent.toolkit().snapshot().await? };
        rows.lock().await.insert(id, serde_json::to_string(&row)?);
        Ok(text)
    }
}

async fn chat(
    State(replica): State<Replica>,
    Path(id): Path<String>,
    message: String,
) -> Result<String, StatusCode> {
    replica.answer(id, &message).await.map_err(|error| {
        eprintln!("{error}");
        StatusCode::BAD_GATEWAY
    })
}

#[tokio::main]
async fn main() -> Outcome<()> {
    // It refuses a request that doesn't extend the one before, as newer models do.
    let model = Model::from(ScriptedModel::skill_reader(Api::Anthropic));
    let (rows, mut urls) = (Arc::default(), Vec::new());
    for _ in 0..2 {
        let skills = Skills::from_config(CONFIG).await?;
        let replica = Replica { skills, model: model.clone(), rows: Arc::clone(&rows) };
        let app = Router::new().route("/chats/{id}", post(chat)).with_state(replica);
        let listener = TcpListener::bind("127.0.0.1:0").await?;
        urls.push(format!("http://{}/chats/1", listener.local_addr()?));
        tokio::spawn(axum::serve(listener, app).into_future());
    }

    let client = reqwest::Client::builder().no_proxy().build()?;
    let messages = ["Can I get a refund?", "What is the price of the gooseneck kettle?"];
    for (message, url) in messages.into_iter().zip(urls.iter().cycle()) {
        let response = client.post(url).body(message).send().await?.error_for_status()?;
        println!("{url}\n> {message}\n{}\n", response.text().await?);
    }
    Ok(())
}
