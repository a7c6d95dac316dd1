//! Our requests, and the scripted model's responses and streams, against the makers' own types.

use std::process::Command;

use base64::prelude::{BASE64_STANDARD, Engine};
use skillbelt::testing::Turn;

use super::*;

/// A conversation with everything that we ever add to a request.
async fn converse(case: &Case, mut request: Value) -> Vec<Value> {
    let first = Turn::text("One moment.").and_call(LOAD, json!({"name": "refunds"}));
    let first = first.and_call(LOAD, json!({"name": "unknown"}));
    let mixed = read("notes.md").and_call("weather", json!({"city": "Oslo"}));
    let turns =
        [first, read("form.png"), read("form.pdf"), mixed, Turn::text("Yes."), Turn::text("Bye.")];
    let (model, twin) = (case.model(turns.clone()), case.model(turns));

    let reply = case.run(&model, request).await;
    let result = reply.calls()[0].error("No forecast.");
    request = case.follow(case.run(&model, reply.into_request([result]).unwrap()).await, "Thanks.");
    case.agent.invoke(&mut request, "tone").await.unwrap();
    case.run(&model, request).await;

    let mut records = Vec::new();
    for request in model.requests() {
        let mut record = json!({"api": case.api, "request": request});
        if case.streamed {
            let chunks = twin.stream(request.into()).await.unwrap();
            let bytes = chunks.map_ok(Vec::from).try_concat().await.unwrap();
            record["stream"] = BASE64_STANDARD.encode(bytes).into();
        } else {
            record["response"] = twin.send(request.into()).await.unwrap();
        }
        records.push(record);
    }
    records
}

#[tokio::test]
#[ignore = "needs python3 with openai, anthropic, botocore and google-genai"]
async fn the_makers_sdk_types_accept_what_goes_over_the_wire() {
    let mut records = Vec::new();
    for mut case in cases().await {
        let (name, fields) = match case.api {
            Api::OpenAiChat => (
                "gpt-5.6",
                json!({"tool_choice": {"type": "function", "function": {"name": LOAD}}}),
            ),
            Api::OpenAiResponses => ("gpt-5.6", json!({"conversation": "conv_1"})),
            Api::Anthropic => (
                "claude-haiku-4-5",
                json!({
                    "system": "Be kind.",
                    "cache_control": {"type": "ephemeral", "ttl": "1h"},
                    "tool_choice": {"type": "tool", "name": LOAD},
                }),
            ),
            Api::BedrockConverse => {
                ("anthropic.claude-haiku-4-5", json!({"system": [{"text": "Be kind."}]}))
            }
            _ => (
                "gemini-3-pro",
                json!({"toolConfig": {"functionCallingConfig": {"mode": "ANY", "allowedFunctionNames": [LOAD]}}}),
            ),
        };
        records.extend(converse(&case, case.request_with_tool()).await);
        case.agent = case.agent.model(name);
        records.extend(converse(&case, merged(case.request_with_tool(), fields)).await);
    }
    let tree = Tree::new();
    tree.file("records.json", Value::from(records).to_string());
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/it/middleware/sdk_types.py");
    assert!(
        Command::new("python3")
            .arg(script)
            .arg(tree.path("records.json"))
            .status()
            .unwrap()
            .success()
    );
}
