//! Both examples, through their real clients, against the scripted model on loopback.

#[expect(dead_code, reason = "its main")]
#[path = "async_openai.rs"]
mod with_async_openai;
#[expect(dead_code, reason = "its main")]
#[path = "genai.rs"]
mod with_genai;

use std::sync::Arc;

use async_openai::config::OpenAIConfig;
use axum::Router;
use axum::http::StatusCode;
use genai::adapter::AdapterKind;
use genai::resolver::{AuthData, Endpoint};
use genai::{ModelIden, ModelSpec, ServiceTarget};
use skillbelt::testing::ScriptedModel;
use skillbelt::{Api, Toolkit};
use tokio::net::TcpListener;

const TASK: &str = "My kettle arrived damaged. Can I get a refund?";
/// Only in a file of a skill, so it takes a load and a read.
const ANSWER: &str = "arrived damaged is refunded in full";

/// The base URL of a model for one conversation.
async fn serve(api: Api) -> String {
    let model = ScriptedModel::skill_reader(api);
    let respond = move |body: String| async move {
        let (status, body) = match model.send(Arc::new(body.parse().unwrap())).await {
            Ok(response) => (StatusCode::OK, response.to_string()),
            Err(refusal) => (StatusCode::BAD_REQUEST, refusal.to_string()),
        };
        (status, [("content-type", "application/json")], body)
    };
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/v1", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, Router::new().fallback(respond)).into_future());
    url
}

async fn toolkit() -> Toolkit {
    Toolkit::from_folder(concat!(env!("CARGO_MANIFEST_DIR"), "/../skills")).await.unwrap()
}

#[tokio::test]
async fn async_openai_reaches_the_answer() {
    let url = serve(Api::OpenAiResponses).await;
    let config = OpenAIConfig::new().with_api_base(url).with_api_key("key");
    let client = async_openai::Client::with_config(config);
    let answer = with_async_openai::answer(&client, toolkit().await, TASK).await.unwrap();
    assert!(answer.contains(ANSWER), "{answer}");
}

#[tokio::test]
async fn genai_reaches_the_answer() {
    let model = ModelSpec::Target(ServiceTarget {
        model: ModelIden::new(AdapterKind::Anthropic, "claude-haiku-4-5"),
        endpoint: Endpoint::from_owned(serve(Api::Anthropic).await + "/"),
        auth: AuthData::from_single("key"),
    });
    let client = genai::Client::new().unwrap();
    let answer = with_genai::answer(&client, model, toolkit().await, TASK).await.unwrap();
    assert!(answer.contains(ANSWER), "{answer}");
}
