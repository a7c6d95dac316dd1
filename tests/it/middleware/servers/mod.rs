//! Habits of particular servers, as their makers document them or their users report them.

mod anthropic;
mod chat;

use base64::prelude::{BASE64_STANDARD, Engine};
use skillbelt::{Cause, ModelFamily};

use super::requests::replay;
use super::streaming::feed;
use super::*;

/// The reply to a stream of these events.
async fn streamed(api: Api, events: impl IntoIterator<Item = Value>) -> Reply {
    let bytes: String = events.into_iter().map(|event| format!("data: {event}\n\n")).collect();
    feed(&Case::new(api).await, vec![bytes.as_bytes(), b"data: [DONE]\n\n"]).await.unwrap()
}

async fn answered(api: Api, response: Value) -> Reply {
    let case = Case::new(api).await;
    replay(&case, case.request(), vec![response]).await.0
}

fn counts(reply: &Reply) -> [u64; 4] {
    let usage = reply.usage();
    [usage.uncached, usage.cache_read, usage.cache_write, usage.output]
}

#[tokio::test]
async fn a_response_with_no_reason_or_an_unknown_one_is_cut_off() {
    for reason in [json!(null), json!(""), json!("novel")] {
        for (api, response) in [
            (Api::OpenAiChat, json!({"choices": [{"message": {}, "finish_reason": reason}]})),
            (Api::OpenAiResponses, json!({"output": [], "status": reason})),
            (Api::Anthropic, json!({"content": [], "stop_reason": reason})),
            (
                Api::BedrockConverse,
                json!({"output": {"message": {"content": []}}, "stopReason": reason}),
            ),
            (Api::Gemini, json!({"candidates": [{"finishReason": reason}]})),
        ] {
            assert!(answered(api, response).await.is_cut_off(), "{api} {reason}");
        }
    }
}

#[tokio::test]
async fn whole_calls_stand_in_a_response_that_has_no_field_for_a_reason() {
    for (arguments, calls) in [("{}", 1), ("{\"city\":", 0)] {
        let call = json!({"id": "1", "function": {"name": "weather", "arguments": arguments}});
        let response = json!({"choices": [{"message": {"tool_calls": [call]}}]});
        assert_eq!(answered(Api::OpenAiChat, response).await.calls().len(), calls);
    }
}

#[tokio::test]
async fn no_request_is_refused_for_its_models_name() {
    for (api, fields) in [
        (Api::OpenAiChat, json!({"model": "gpt-5.5"})),
        (Api::OpenAiChat, json!({"model": "gpt-6.2-sol", "reasoning_effort": "high"})),
        (Api::Gemini, json!({"model": "gemini-2.5-pro", "tools": [{"googleSearch": {}}]})),
    ] {
        let case = Case::new(api).await;
        let sent = case.sent(merged(case.request(), fields)).await.unwrap();
        assert!(sent["tools"].to_string().contains(LOAD));
    }
}

#[tokio::test]
async fn a_refusal_that_skills_can_cause_is_explained() {
    let case = Case::new(Api::OpenAiChat).await;
    let said = "Function tools with reasoning_effort are not supported for gpt-5.6";
    let fail = |text| case.agent.run(case.request(), move |_| ready(Err::<Value, _>(text)));
    let error = fail(said).await.unwrap_err();
    assert!(error.to_string().starts_with(&format!("{said}; skills add tools")), "{error}");
    assert_eq!(error.cause(), &Cause::Send(said));
    assert_eq!(fail("Overloaded").await.unwrap_err().to_string(), "Overloaded");

    let body = |_| ready(Ok::<_, Error>(json!({"error": {"message": said}})));
    let error = case.agent.run(case.request(), body).await.unwrap_err().into_error();
    assert!(error.to_string().contains("use the Responses API"), "{error}");
}

#[tokio::test]
async fn the_hosts_row_sets_the_margin_wherever_the_model_is_named() {
    for (policy, fields) in
        [(Policy::new(), json!({"model": "house"})), (Policy::new().model("house"), json!({}))]
    {
        let case = Case::new(Api::OpenAiChat).await;
        let policy = policy.model_family(ModelFamily::new(["house"]).margin(100));
        let toolkit = case.tree.toolkit(policy.budget(1000)).await.unwrap();
        let case = case.with(toolkit);
        case.sent(merged(case.request(), fields)).await.unwrap();
        assert_eq!(case.agent.toolkit().plan().await.unwrap().limit, Some(500));
    }
}

#[tokio::test]
async fn broken_arguments_go_back_as_an_object_in_every_api() {
    for case in cases().await.filter(|case| case.api != Api::Gemini) {
        let broken = Turn::call(LOAD, json!("{\"name\":")).and_call(LOAD, json!([1]));
        let model = case.model([broken, Turn::text("Sorry.")]);
        let reply = case.run(&model, case.request()).await;
        assert!(reply.rounds()[0].answered.iter().all(|(_, result)| result.is_error));
        assert_eq!(model.requests()[1].to_string().matches("invalid_json").count(), 2);
    }
}

#[tokio::test]
async fn geminis_own_tool_use_counts_as_input() {
    let usage = json!({
        "promptTokenCount": 50, "cachedContentTokenCount": 20, "toolUsePromptTokenCount": 900,
        "candidatesTokenCount": 7, "thoughtsTokenCount": 3,
    });
    let response = json!({"candidates": [{"finishReason": "STOP"}], "usageMetadata": usage});
    assert_eq!(counts(&answered(Api::Gemini, response).await), [930, 20, 0, 10]);
}

#[tokio::test]
async fn geminis_built_in_tools_get_their_flag_when_ours_are_the_first_functions() {
    let search = json!({"googleSearch": {}});
    let theirs = json!({"functionDeclarations": [{"name": "weather"}]});
    for (model, tools, expected) in [
        ("gemini-3-pro", json!([search]), json!(true)),
        ("gemini-flash-latest", json!([search]), json!(true)),
        ("publishers/google/models/gemini-3-pro", json!([search]), json!(null)),
        ("gemini-3-pro", json!([search, theirs]), json!(null)),
        ("gemini-3-pro", json!([]), json!(null)),
    ] {
        let mut case = Case::new(Api::Gemini).await;
        case.agent = case.agent.model(model);
        let sent = case.sent(merged(case.request(), json!({"tools": tools}))).await.unwrap();
        assert_eq!(sent["toolConfig"]["includeServerSideToolInvocations"], expected, "{model}");
        assert_eq!(case.sent(sent.clone()).await.unwrap(), sent);
    }
}

#[tokio::test]
async fn a_schema_on_converse_has_only_what_nova_takes() {
    let case = Case::new(Api::BedrockConverse).await;
    let mut sent = case.sent(case.request()).await.unwrap();
    for tool in sent["toolConfig"]["tools"].as_array_mut().unwrap() {
        let schema = tool["toolSpec"]["inputSchema"]["json"].as_object_mut().unwrap();
        assert!(schema.keys().all(|key| ["type", "properties", "required"].contains(&&**key)));
        schema.insert("additionalProperties".into(), false.into());
    }
    // A conversation that began with closed schemas keeps them.
    assert_eq!(case.sent(sent.clone()).await.unwrap(), sent);
}

#[tokio::test]
async fn the_user_speaks_right_after_a_result_only_to_a_model_that_takes_it() {
    for (api, model, expected) in [
        (Api::BedrockConverse, "meta.llama4-maverick", "user assistant user assistant user"),
        (Api::BedrockConverse, "us.anthropic.claude-opus-5", "user assistant user"),
        (Api::OpenAiChat, "mistral-small-latest", "system user assistant tool assistant user"),
        (Api::OpenAiChat, "gpt-4o", "system user assistant tool user"),
    ] {
        let mut case = Case::new(api).await;
        case.agent = case.agent.model(model);
        let scripted = case.model([Turn::call("weather", json!({})), Turn::text("Sunny.")]);
        let reply = case.run(&scripted, case.request_with_tool()).await;
        let result = reply.calls()[0].result("Sun.");
        let mut request = reply.into_request([result]).unwrap();
        case.agent.invoke(&mut request, "tone").await.unwrap();
        let messages = request["messages"].as_array().unwrap().iter();
        let roles: Vec<_> = messages.map(|message| message["role"].as_str().unwrap()).collect();
        assert_eq!(roles.join(" "), expected, "{model}");
        assert_eq!(case.run(&scripted, request).await.text(), "Sunny.");
    }
}

#[tokio::test]
async fn an_image_that_would_break_claudes_limits_is_only_described() {
    let large = [&PNG[..16], &2001_u32.to_be_bytes(), &PNG[20..]].concat();
    for api in [Api::Anthropic, Api::BedrockConverse] {
        for (held, count, ours, attached) in [
            (PNG, 18, "large.png", 2),
            (PNG, 19, "large.png", 1),
            (PNG, 20, "large.png", 0),
            (PNG, 20, "form.png", 2),
            (&large, 20, "form.png", 0),
            (PNG, 99, "form.png", 1),
        ] {
            let case = Case::new(api).await;
            let toolkit = case.tree.file("refunds/large.png", &large).toolkit(Policy::new()).await;
            let mut case = case.with(toolkit.unwrap());
            case.agent = case.agent.model("claude-opus-5");
            let data = BASE64_STANDARD.encode(held);
            let image = match api {
                Api::Anthropic => json!({"type": "image", "source": {"data": data}}),
                _ => json!({"image": {"source": {"bytes": data}}}),
            };
            let request = json!({"messages": [{"role": "user", "content": vec![image; count]}]});
            let twice = read(ours).and_call(READ, json!({"skill": "refunds", "path": ours}));
            let model = case.model([twice, Turn::text("A form.")]);
            case.run(&model, request).await;
            let results = model.requests()[1]["messages"][2].to_string();
            assert_eq!(results.matches("\"source\"").count(), attached, "{api} {count} {ours}");
        }
    }
}
