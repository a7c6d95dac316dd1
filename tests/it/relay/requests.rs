//! Which requests get skills, and how.

use skillbelt::ErrorCode;

use super::*;

#[tokio::test]
async fn the_end_of_a_path_says_which_api_it_is() {
    let tree = skills();
    let relay = relay(&tree, Policy::new(), Ledger::memory_only());
    let vertex = "/v1/projects/p/locations/l/publishers";
    for (path, api) in [
        ("/openai/deployments/d/chat/completions?api-version=1", Api::OpenAiChat),
        ("/v1beta/openai/chat/completions/", Api::OpenAiChat),
        ("/backend-api/codex/responses", Api::OpenAiResponses),
        ("/anthropic/v1/messages", Api::Anthropic),
        (&format!("{vertex}/anthropic/models/claude:streamRawPredict"), Api::Anthropic),
        ("/model/us.anthropic.claude-v1:0/invoke", Api::Anthropic),
        (&format!("{vertex}/google/models/gemini%3AgenerateContent"), Api::Gemini),
        ("/model/amazon.nova-pro-v1%3A0/converse", Api::BedrockConverse),
    ] {
        let body = Model::from(ScriptedModel::new(api, [])).request("Hi").to_string();
        let trip = relay.open(path, b"", body.into()).await.unwrap().unwrap();
        assert_eq!((Relay::handles("POST", path), trip.report().api), (true, api), "{path}");
        assert!(!Relay::handles("GET", path));
    }
    for path in [
        "/",
        "/v1/completions",
        "/v1/embeddings",
        "/v1/messages/batches",
        "/v1/threads/t/messages",
        "/v1/responses/resp_1/cancel",
        "/v1beta/models/m:embedContent",
        "/model/amazon.titan/invoke",
    ] {
        assert!(!Relay::handles("POST", path), "{path}");
    }
}

#[tokio::test]
async fn a_request_that_gets_no_skills_is_left_to_pass() {
    let (tree, path) = (skills(), "/v1/chat/completions");
    let none = relay(&tree, Policy::new().names([""; 0]), Ledger::memory_only());
    assert!(none.open(path, b"", r#"{"messages": []}"#.into()).await.unwrap().is_none());
    let relay = relay(&tree, Policy::new(), Ledger::memory_only());
    for body in [r#"{"messages": [], "n": 2}"#, r#"{"messages": "private"#, "[]", "7", ""] {
        let error = relay.open(path, b"", body.into()).await.unwrap_err();
        assert_eq!(error.code(), ErrorCode::RequestInvalid);
        assert!(!error.to_string().contains("private"));
    }
}

#[tokio::test]
async fn a_tool_of_the_clients_that_has_our_name_stays_the_clients() {
    let tree = skills();
    for caller in callers(&tree, Policy::new()) {
        let ours = Turn::call("skillbelt_load_skill_reference", json!({"name": "refunds"}));
        let model =
            caller.model([ours.and_call(LOAD, json!({"name": "tone"})), Turn::text("Yes.")]);
        let answer = caller.ask(&model, caller.request(LOAD)).await;
        assert_eq!(answer.reply.calls().iter().map(|call| &call.name).collect::<Vec<_>>(), [LOAD]);
        caller.ask(&model, caller.follow(&answer, "Its own.")).await;
        let last = model.requests()[1].to_string();
        assert!(last.contains(REFUNDS) && !last.contains("Be brief."));
    }
}

#[tokio::test]
async fn tokens_are_counted_of_what_the_model_would_be_sent() {
    let tree = skills();
    for caller in callers(&tree, Policy::new()).filter(|it| !it.streamed) {
        let model = caller.model([load("refunds"), Turn::text("Yes.")]);
        let next = caller.follow(&caller.ask(&model, caller.request("weather")).await, "Thanks.");
        let mut expected = Arc::unwrap_or_clone(body(&mut caller.open(&next).await));
        let (path, asked, inside) = match caller.api {
            Api::Anthropic => ("/v1/messages/count_tokens", next, ""),
            Api::OpenAiResponses => ("/v1/responses/input_tokens", next, ""),
            Api::Gemini => {
                expected["model"] = "models/m".into();
                ("/v1beta/models/m:countTokens", next, "/generateContentRequest")
            }
            Api::BedrockConverse => {
                ("/model/m/count-tokens", json!({"input": {"converse": next}}), "/input/converse")
            }
            _ => continue,
        };
        let mut trip =
            caller.relay.open(path, b"a", asked.to_string().into()).await.unwrap().unwrap();
        assert_eq!(body(&mut trip).pointer(inside), Some(&expected));
        trip.push(b"{ \"input_tokens\": 7 }");
        assert_eq!(trip.end().await.unwrap(), Step::Done("{ \"input_tokens\": 7 }".into()));
    }
}
