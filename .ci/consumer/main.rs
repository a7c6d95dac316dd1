//! The first program of a new project, which `.ci/stages/install` builds with default features.

use std::convert::Infallible;
use std::future::ready;
use std::sync::Arc;

use serde_json::{Value, json};
use skillbelt::{Api, Middleware, Skills};

/// Loads a skill, and then answers with the result that it got.
fn model(body: Arc<Value>) -> Value {
    let last = body["messages"].as_array().unwrap().last().unwrap();
    let load = json!({"name": "load_skill_reference", "arguments": r#"{"name":"commit-messages"}"#});
    let message = match last["role"] == "tool" {
        true => json!({"role": "assistant", "content": last["content"]}),
        false => json!({"role": "assistant", "tool_calls": [{"id": "1", "type": "function", "function": load}]}),
    };
    json!({"choices": [{"message": message}]})
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let skills = Skills::from_config("skillbelt.yaml").await?;
    let agent = Middleware::new(skills.toolkit("assistant").await?, Api::OpenAiChat);
    let request = json!({"model": "any", "messages": [{"role": "user", "content": "Commit."}]});
    let reply = agent.run(request, |body| ready(Ok::<_, Infallible>(model(body)))).await?;
    println!("{}", reply.text());
    Ok(())
}
