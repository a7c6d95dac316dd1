//! `eval` with a model, which here is a server that does as each message says.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use axum::Json;
use axum::http::StatusCode;
use serde_json::json;

use super::*;

fn respond(request: &Value) -> (StatusCode, Json<Value>) {
    let messages = request["messages"].as_array().unwrap();
    let said = messages.iter().rfind(|it| it["role"] == "user").unwrap()["content"].to_string();
    let is_answered = messages.last().unwrap()["role"] == "tool" && !said.contains("forever");
    let message = match ["refunds", "shipping"].into_iter().find(|name| said.contains(name)) {
        _ if said.contains("crash") => return (StatusCode::INTERNAL_SERVER_ERROR, Json(json!({}))),
        Some(name) if !is_answered => {
            let arguments = json!({ "name": name }).to_string();
            let function = json!({"name": "load_skill_reference", "arguments": arguments});
            let call =
                json!({"id": messages.len().to_string(), "type": "function", "function": function});
            json!({"role": "assistant", "tool_calls": [call]})
        }
        _ => json!({"role": "assistant", "content": "Done."}),
    };
    let choices = json!([{"message": message, "finish_reason": "stop"}]);
    let usage = json!({"prompt_tokens": 100, "completion_tokens": 10});
    (StatusCode::OK, Json(json!({"choices": choices, "usage": usage})))
}

#[tokio::test(flavor = "multi_thread")]
async fn loads_are_recorded_and_a_providers_failure_is_no_miss() {
    let [open, most] = [(); 2].map(|()| Arc::new(AtomicUsize::new(0)));
    let seen = most.clone();
    let handler = move |Json(request): Json<Value>| async move {
        seen.fetch_max(open.fetch_add(1, SeqCst) + 1, SeqCst);
        tokio::time::sleep(Duration::from_millis(10)).await;
        open.fetch_sub(1, SeqCst);
        respond(&request)
    };
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, axum::Router::new().fallback(handler)).into_future());

    let tree = shop();
    let turns = json!({"turns": ["shipping forever", "refunds"]});
    let cases = json!(["refunds", turns, "shipping", "crash"]);
    tree.file("skills/refunds/eval.yaml", cases.to_string());
    let output =
        tree.run(&["eval", "--base-url", &url, "--repeats=2", "--concurrency=2", "--json"]);
    let found: Value = serde_json::from_slice(&output.stdout).unwrap();
    let said = String::from_utf8(output.stderr).unwrap();
    assert!(!output.status.success() && said.contains("10 to 40 requests"), "{said}");
    assert_eq!([&found["cases"], &found["passed"], &found["errors"]], [8, 4, 2], "{found}");
    assert_eq!(each(&found["trials"], "rounds"), json!([2, 2, 6, 6, 2, 2, 0, 0]));
    assert_eq!([&found["trials"][0]["tokens"], &found["skills"][0]["should_trigger"]], [220, 6]);
    assert_eq!(
        found["confused"],
        json!([{"expected": "refunds", "triggered": "shipping", "count": 2}])
    );
    assert!(most.load(SeqCst) <= 2);

    let mut with_key = tree.command(&["eval", "--json"]);
    with_key.env("OPENAI_API_KEY", "unused").env("OPENAI_BASE_URL", &url);
    let found: Value = serde_json::from_slice(&with_key.output().unwrap().stdout).unwrap();
    assert_eq!(found["model"], Value::Null, "a key alone spends nothing");
}
