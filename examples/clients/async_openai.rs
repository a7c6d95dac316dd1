//! async-openai's `_byot` methods take and return plain JSON, so they are a `send` as they stand.
//!
//!     OPENAI_API_KEY=… cargo run -p skillbelt-clients --example async_openai

use std::error::Error;

use async_openai::Client;
use async_openai::config::OpenAIConfig;
use serde_json::json;
use skillbelt::{Api, Middleware, Toolkit};

pub async fn answer(
    client: &Client<OpenAIConfig>,
    toolkit: Toolkit,
    task: &str,
) -> Result<String, Box<dyn Error>> {
    let agent = Middleware::new(toolkit, Api::OpenAiResponses);
    let request = json!({ "model": "gpt-5.4-mini", "input": task });
    let responses = client.responses();
    let reply = agent.run(request, |body| responses.create_byot(body)).await?;
    Ok(reply.text())
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let toolkit = Toolkit::from_folder(concat!(env!("CARGO_MANIFEST_DIR"), "/../skills")).await?;
    let task = "My kettle arrived damaged. Can I get a refund?";
    println!("{}", answer(&Client::new(), toolkit, task).await?);
    Ok(())
}
