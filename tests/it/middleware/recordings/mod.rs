//! Real servers' recorded responses: what we read in each and would send back, which `check.py`
//! holds against the makers' SDKs and against the next recorded request.

use std::path::Path;
use std::process::Command;

use base64::prelude::{BASE64_STANDARD, Engine};
use futures_util::stream;

use super::*;

/// An agent without skills adds nothing, so the conversation stays the recorded one.
async fn replay(toolkit: &Toolkit, exchange: &Value) -> Result<Value> {
    let text = |key: &str| exchange[key].as_str().unwrap();
    let agent = Middleware::new(toolkit.clone(), text("api").parse()?).max_rounds(1);
    let request: Value = serde_json::from_str(text("request")).unwrap();
    let body = match exchange["base64"] == true {
        true => BASE64_STANDARD.decode(text("response")).unwrap(),
        false => text("response").into(),
    };
    let mut streamed = None;
    let reply = match serde_json::from_slice::<Value>(&body) {
        Ok(response) => agent.run(request, |_| ready(Ok(response.clone()))).await,
        Err(_) => {
            // An odd size, so that chunks end inside lines and characters.
            let events =
                agent.stream(request, |_| ready(Ok(stream::iter(body.chunks(61).map(Ok)))));
            let said = streamed.insert(String::new());
            last_reply(events.inspect_ok(|event| {
                if let StreamEvent::Text(text) = event {
                    said.push_str(text);
                }
            }))
            .await
        }
    };
    let reply = reply.map_err(RunError::into_error)?;
    assert!(streamed.as_ref().is_none_or(|said| *said == reply.text()), "{}", text("conversation"));
    let results: Vec<_> = reply.calls().iter().map(|call| call.result("Done.")).collect();
    Ok(json!({
        "streamed": streamed.is_some(),
        "text": reply.text(),
        "calls": reply.calls(),
        "cut_off": reply.is_cut_off(),
        "usage": reply.usage(),
        "next": reply.clone().into_request(results)?,
    }))
}

#[tokio::test]
#[ignore = "needs SKILLBELT_TEST_RECORDINGS, and python3 with the makers' SDKs"]
async fn we_read_and_replay_each_recording_as_its_servers_own_clients_do() {
    let folder = std::env::var("SKILLBELT_TEST_RECORDINGS").unwrap();
    let lines = std::fs::read_to_string(Path::new(&folder).join("recordings/exchanges.jsonl"));
    let tree = Tree::new();
    let toolkit = skills().toolkit(Policy::new().names([""; 0])).await.unwrap();
    let mut exchanges = Vec::new();
    for line in lines.unwrap().lines() {
        let mut exchange: Value = serde_json::from_str(line).unwrap();
        // A WebSocket's handshake has no body.
        if exchange["request"].is_null() {
            continue;
        }
        let ours = replay(&toolkit, &exchange).await;
        exchange["ours"] = ours.unwrap_or_else(|error| json!({"error": error.to_string()}));
        exchanges.push(exchange);
    }
    tree.file("exchanges.json", Value::from(exchanges).to_string());
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/it/middleware/recordings/check.py");
    let status =
        Command::new("python3").arg("-B").arg(script).arg(tree.path("exchanges.json")).status();
    assert!(status.unwrap().success());
}
