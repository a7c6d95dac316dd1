//! rig's own loop and wire formats, with the scripted model in place of the network.

use std::future::ready;

use bytes::Bytes;
use futures_util::{FutureExt, StreamExt, TryStreamExt};
use http::{Request, Response};
use rig_agent::AgentBuilder;
use rig_agent::core::http_client::{
    BoxedStream, Error, HttpClientExt, LazyBody, MultipartForm, Result,
};
use rig_agent::core::message::ToolName;
use rig_agent::core::providers::{anthropic, openai};
use rig_agent::core::tool::{DynamicTool, ToolOutput};
use serde_json::{Value, json};
use skillbelt::rig::WithSkills;
use skillbelt::testing::{ScriptedModel, Seen, Turn};
use skillbelt::{Api, Policy, Toolkit};

use crate::support::Tree;

const TASK: &str = "My kettle arrived damaged. Can I get a refund?";

struct Wire(ScriptedModel);

fn body(request: Request<impl Into<Bytes>>) -> Value {
    serde_json::from_slice(&request.into_body().into()).unwrap()
}

impl HttpClientExt for Wire {
    fn send<T: Into<Bytes> + Send, U: From<Bytes> + Send + 'static>(
        &self,
        request: Request<T>,
    ) -> impl Future<Output = Result<Response<LazyBody<U>>>> + Send + 'static {
        let response = self.0.send(body(request).into()).into_inner().unwrap().to_string();
        ready(Ok(Response::new(ready(Ok(Bytes::from(response).into())).boxed())))
    }

    fn send_multipart<U: From<Bytes> + Send + 'static>(
        &self,
        _: Request<MultipartForm>,
    ) -> impl Future<Output = Result<Response<LazyBody<U>>>> + Send + 'static {
        ready(Err(Error::StreamEnded))
    }

    async fn send_streaming<T: Into<Bytes> + Send>(
        &self,
        request: Request<T>,
    ) -> Result<Response<BoxedStream>> {
        let events = self.0.stream(body(request).into()).await.unwrap();
        let events: BoxedStream = Box::pin(events.map(|event| Ok(event.unwrap())));
        Ok(Response::builder().header("content-type", "text/event-stream").body(events)?)
    }
}

fn agent(api: Api, model: &ScriptedModel) -> AgentBuilder {
    let wire = Wire(model.clone());
    let builder = match api {
        Api::Anthropic => AgentBuilder::new(
            anthropic::AnthropicConfig::new("key").connect(wire).completion("claude-haiku-4-5"),
        ),
        _ => AgentBuilder::new(openai::OpenAIConfig::new("key").connect(wire).responses("gpt-5.4")),
    };
    builder.preamble("You sell kettles.").max_tokens(1000)
}

async fn examples() -> Toolkit {
    Toolkit::from_folder(concat!(env!("CARGO_MANIFEST_DIR"), "/examples/skills")).await.unwrap()
}

#[tokio::test]
async fn an_agent_loads_a_skill_reads_its_file_and_answers() {
    for api in [Api::Anthropic, Api::OpenAiResponses] {
        let model = ScriptedModel::skill_reader(api);
        let agent = agent(api, &model).skills(&examples().await).build();
        let answer = agent.prompt(TASK).await.unwrap().output();
        assert!(answer.contains("arrived damaged is refunded in full"), "{api}: {answer}");
        assert_eq!(model.requests().len(), 3);
    }
}

#[tokio::test]
async fn a_streamed_run_does_the_same() {
    let model = ScriptedModel::skill_reader(Api::Anthropic);
    let agent = agent(Api::Anthropic, &model).skills(&examples().await).build();
    agent.prompt(TASK).stream().try_for_each(|_| ready(Ok(()))).await.unwrap();
    assert!(model.requests()[2].to_string().contains("arrived damaged is refunded in full"));
}

#[tokio::test]
async fn the_hosts_preamble_and_tools_stay_and_failures_and_images_reach_the_model() {
    let tree = Tree::new();
    tree.skill("guide", "Look.").file("guide/a.png", crate::support::png(1, 1));
    let toolkit = tree.toolkit(Policy::new()).await.unwrap();
    let prompt = toolkit.system_prompt().to_owned();
    let model = ScriptedModel::deciding(Api::Anthropic, move |seen: &Seen| {
        assert!(seen.system.starts_with("You sell kettles.") && seen.system.contains(&prompt));
        let [(_, stock), (_, typo), (_, image)] = &seen.answered[..] else {
            return Turn::call("stock", json!({}))
                .and_call("load_skill_reference", json!({ "name": "gide" }))
                .and_call("read_resource", json!({ "skill": "guide", "path": "a.png" }));
        };
        assert_eq!(stock.text, "Three left.");
        assert!(typo.text.contains("guide"), "{typo:?}");
        assert_eq!(image.media.as_ref().unwrap().media_type, "image/png");
        Turn::text("Done.")
    });
    let schema = json!({ "type": "object", "properties": {} });
    let stock = DynamicTool::new(ToolName::new("stock").unwrap(), "Stock.", schema, |_| {
        Box::pin(ready(Ok(ToolOutput::text("Three left."))))
    });
    let agent = agent(Api::Anthropic, &model).dynamic_tools(vec![stock]).skills(&toolkit).build();
    assert_eq!(agent.prompt("Hi").await.unwrap().output(), "Done.");
}

#[tokio::test]
async fn without_skills_the_request_is_unchanged() {
    let toolkit = Tree::new().toolkit(Policy::new()).await.unwrap();
    let [with, without] = [(); 2].map(|()| ScriptedModel::new(Api::Anthropic, [Turn::text("Hi")]));
    agent(Api::Anthropic, &with).skills(&toolkit).build().prompt("Hi").await.unwrap();
    agent(Api::Anthropic, &without).build().prompt("Hi").await.unwrap();
    assert_eq!(with.requests(), without.requests());
}
