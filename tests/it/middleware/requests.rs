//! What is particular to one API's requests and responses.

use proptest::prelude::*;
use serde_json::{Value, json};
use skillbelt::Api;
use skillbelt::testing::Turn;

use super::*;

/// Runs against canned responses, and returns the reply and each body that was sent.
pub async fn replay(case: &Case, request: Value, responses: Vec<Value>) -> (Reply, Vec<Value>) {
    let (mut responses, mut sent) = (responses.into_iter(), Vec::new());
    let send = |body: Arc<Value>| {
        sent.push((*body).clone());
        ready(responses.next().ok_or("no response left"))
    };
    (case.agent.run(request, send).await.unwrap(), sent)
}

/// The response with its API's reason for a turn that is whole.
fn finished(api: Api, mut response: Value) -> Value {
    match api {
        Api::OpenAiChat => response["choices"][0]["finish_reason"] = "stop".into(),
        Api::OpenAiResponses => response["status"] = "completed".into(),
        Api::Anthropic => response["stop_reason"] = "end_turn".into(),
        Api::BedrockConverse => response["stopReason"] = "end_turn".into(),
        _ => response["candidates"][0]["finishReason"] = "STOP".into(),
    }
    response
}

#[tokio::test]
async fn the_hosts_system_prompt_comes_first_as_a_string_or_as_blocks() {
    let leading = |key: &str, content| json!({key: [{"role": "system", "content": content}, {"role": "user", "content": "Hi"}]});
    for (api, fields) in [
        (Api::Anthropic, json!({"system": "Be kind."})),
        (Api::Anthropic, json!({"system": [{"type": "text", "text": "Be kind."}]})),
        (Api::OpenAiChat, leading("messages", json!("Be kind."))),
        (Api::OpenAiChat, leading("messages", json!([{"type": "text", "text": "Be kind."}]))),
        (Api::OpenAiResponses, leading("input", json!("Be kind."))),
        (Api::OpenAiResponses, json!({"instructions": "Be kind.", "input": "Hi"})),
        (Api::BedrockConverse, json!({"system": [{"text": "Be kind."}]})),
        (Api::Gemini, json!({"systemInstruction": {"parts": [{"text": "Be kind."}]}})),
        (Api::Gemini, json!({"system_instruction": {"parts": {"text": "Be kind."}}})),
    ] {
        let case = Case::new(api).await;
        let echo = ScriptedModel::deciding(api, |seen| Turn::text(&seen.system));
        let reply = case.run(&echo, merged(case.request(), fields.clone())).await;
        let expected = format!("Be kind.\n\n{}", case.agent.toolkit().system_prompt());
        assert_eq!(reply.text(), expected, "{api} {fields}");
    }
}

#[tokio::test]
async fn a_request_that_cant_carry_tools_is_refused_with_the_reason() {
    for (api, fields, reason) in [
        (Api::OpenAiChat, json!({"n": 2}), "`n`"),
        (Api::OpenAiChat, json!({"functions": []}), "`functions`"),
        (Api::OpenAiResponses, json!({"background": true}), "`background`"),
        (Api::BedrockConverse, json!({"promptVariables": {}}), "managed prompt"),
        (Api::Gemini, json!({"cachedContent": "cachedContents/1"}), "`cachedContent`"),
        (Api::Gemini, json!({"generationConfig": {"candidateCount": 2}}), "`candidateCount`"),
    ] {
        let case = Case::new(api).await;
        let refusal = case.refusal(merged(case.request(), fields)).await;
        assert!(refusal.contains(reason), "{refusal}");
    }
}

#[tokio::test]
async fn eager_skills_without_files_need_no_tools() {
    let case = Case::new(Api::OpenAiChat).await;
    let eager = case.tree.toolkit(Policy::new().names(["tone"]).eager_all()).await.unwrap();
    let case = case.with(eager);
    let sent = case.sent(merged(case.request(), json!({"n": 2}))).await.unwrap();
    assert!(sent["tools"].is_null() && sent.to_string().contains("Be brief."));
}

#[tokio::test]
async fn a_chain_of_responses_gets_the_prompt_once_and_only_new_input_after() {
    for streamed in [false, true] {
        let case = Case { streamed, ..Case::new(Api::OpenAiResponses).await };
        let model = case.model([Turn::text("Hello."), load("refunds"), Turn::text("Yes.")]);
        let first = case.run(&model, case.request()).await;
        let next = json!({"previous_response_id": first.response()["id"], "input": "A refund?"});
        let request = case.run(&model, next).await.into_request([]).unwrap();

        let sent = model.requests();
        assert_eq!(sent[1]["input"], "A refund?");
        assert_eq!(sent[2]["previous_response_id"], "resp_2");
        let input = sent[2]["input"].as_array().unwrap();
        assert_eq!((input.len(), &input[0]["type"]), (1, &json!("function_call_output")));
        assert_eq!(
            (&request["previous_response_id"], &request["input"]),
            (&json!("resp_3"), &json!([]))
        );
    }
}

#[tokio::test]
async fn a_stored_conversation_gets_the_prompt_as_instructions() {
    let case = Case::new(Api::OpenAiResponses).await;
    let model = case.model([load("refunds"), Turn::text("Yes."), Turn::text("Bye.")]);
    for text in ["A refund?", "Thanks."] {
        case.run(&model, json!({"conversation": "conv_1", "input": text})).await;
    }
    for request in model.requests() {
        assert_eq!(request["instructions"], case.agent.toolkit().system_prompt());
        assert!(!request["input"].to_string().contains("available_skills"));
    }
}

#[tokio::test]
async fn anthropic_on_vertex_and_bedrock_keeps_each_platforms_shape() {
    for (version, flag) in [("vertex-2023-10-16", json!(true)), ("bedrock-2023-05-31", json!(null))]
    {
        let case = Case { streamed: true, ..Case::new(Api::Anthropic).await };
        let messages = case.request()["messages"].take();
        let request = json!({"anthropic_version": version, "max_tokens": 99, "messages": messages});
        let model = case.model([load("refunds"), Turn::text("Yes.")]);
        assert_eq!(case.run(&model, request).await.text(), "Yes.");
        let sent = &model.requests()[1];
        assert_eq!(sent["stream"], flag);
        assert!(sent["model"].is_null() && sent["cache_control"].is_null());
        assert_eq!(sent["system"][0]["cache_control"], json!({"type": "ephemeral"}));
    }
}

#[tokio::test]
async fn a_turn_that_the_provider_paused_is_sent_back_to_go_on() {
    let case = Case::new(Api::Anthropic).await;
    let content = json!([
        {"type": "text", "text": "Searching. "},
        {"type": "server_tool_use", "id": "srvtoolu_1", "name": "web_search", "input": {}},
    ]);
    let responses = vec![
        json!({"content": content, "stop_reason": "pause_turn", "container": {"id": "box_1"}}),
        json!({"content": [{"type": "text", "text": "Found."}], "stop_reason": "end_turn"}),
    ];
    let (reply, sent) = replay(&case, case.request(), responses).await;
    assert_eq!(reply.text(), "Searching. Found.");
    assert_eq!(sent[1]["messages"][1], json!({"role": "assistant", "content": content}));
    assert_eq!(sent[1]["container"], "box_1");
}

#[tokio::test]
async fn tools_that_the_provider_ran_are_not_calls() {
    let search = json!({"toolUseId": "1", "name": LOAD, "input": {}, "type": "server_tool_use"});
    for (api, response) in [
        (Api::Anthropic, json!({"content": [{"type": "mcp_tool_use", "id": "1", "name": LOAD}]})),
        (Api::OpenAiResponses, json!({"output": [{"type": "mcp_call", "id": "1", "name": LOAD}]})),
        (Api::BedrockConverse, json!({"output": {"message": {"content": [{"toolUse": search}]}}})),
        (Api::Gemini, json!({"candidates": [{"content": {"parts": [{"executableCode": {}}]}}]})),
    ] {
        let (case, response) = (Case::new(api).await, finished(api, response));
        let (reply, _) = replay(&case, case.request(), vec![response.clone()]).await;
        assert!(reply.calls().is_empty() && results(&reply).is_empty() && !reply.is_cut_off());
        assert_eq!(reply.response(), &response);
    }
}

#[tokio::test]
async fn a_turn_that_awaits_the_hosts_approval_is_handed_over_with_our_results() {
    let case = Case::new(Api::OpenAiResponses).await;
    let output = json!([
        {"type": "function_call", "call_id": "1", "name": LOAD, "arguments": r#"{"name":"tone"}"#},
        {"type": "mcp_approval_request", "id": "2"},
    ]);
    let (reply, _) =
        replay(&case, case.request(), vec![json!({"status": "completed", "output": output})]).await;
    let request = reply.into_request([]).unwrap();
    assert_eq!(
        request["input"].as_array().unwrap().last().unwrap()["type"],
        "function_call_output"
    );
}

/// JSON made of the APIs' own words, in any arrangement.
pub fn jumble() -> impl Strategy<Value = Value> {
    let word = prop::sample::select(Vec::from_iter(
        "role user system assistant content parts text type tools toolConfig tool_choice any \
         systemInstruction functionDeclarations functionCall function name id choices message \
         tool_calls output candidates cachePoint cache_control tool_use toolUse delta index \
         content_block content_block_start content_block_delta message_stop finish_reason usage \
         finishReason response response.completed messageStop stopReason contentBlockDelta"
            .split(' '),
    ));
    let leaf = prop_oneof![Just(json!(null)), Just(json!(0)), word.clone().prop_map(Value::from)];
    leaf.prop_recursive(5, 60, 8, move |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..3).prop_map(Value::from),
            prop::collection::vec((word.clone(), inner), 0..12).prop_map(Value::from_iter),
        ]
    })
}

#[test]
fn no_json_makes_the_loop_panic() {
    let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
    let cases: Vec<_> = runtime.block_on(cases()).filter(|case| !case.streamed).collect();
    let odd = prop::collection::vec(jumble(), 6);
    proptest!(|(odd in odd)| for case in &cases {
        let fields = json!({
            "system": odd[0], "systemInstruction": odd[0], "tools": odd[1], "toolConfig": odd[1],
            "tool_choice": odd[2], "messages": [odd[3]], "input": [odd[3]], "contents": [odd[3]],
        });
        let response = json!({
            "choices": [{"message": odd[4]}], "content": [odd[4]], "candidates": [{"content": odd[4]}],
            "output": if case.api == Api::BedrockConverse { json!({"message": odd[4]}) } else { json!([odd[4]]) },
        });
        let response = finished(case.api, response);
        let agent = case.agent.clone().prompt_caching(true);
        for request in [case.request(), fields] {
            if let Ok(reply) = runtime.block_on(agent.run(request.clone(), |_| ready(Ok::<_, ()>(response.clone())))) {
                drop(reply.into_request([]));
            }
            let events = format!("data: {}\n\ndata: {response}\n\ndata: [DONE]\n\n", odd[5]);
            let send = |_| ready(Ok::<_, ()>(futures_util::stream::iter([Ok(&events)])));
            drop(runtime.block_on(last_reply(agent.stream(request, send))));
        }
    });
}

#[tokio::test]
async fn a_refusal_from_openai_counts_as_cut_off() {
    let chat = json!({"role": "assistant", "content": null, "refusal": "No."});
    let output = json!([{"type": "message", "content": [{"type": "refusal", "refusal": "No."}]}]);
    for (api, response) in [
        (Api::OpenAiChat, json!({"choices": [{"message": chat, "finish_reason": "stop"}]})),
        (Api::OpenAiResponses, json!({"status": "completed", "output": output})),
    ] {
        let case = Case::new(api).await;
        let (reply, _) = replay(&case, case.request(), vec![response]).await;
        assert!(reply.is_cut_off() && reply.text() == "No.", "{api}");
    }
}

#[tokio::test]
async fn a_blank_text_block_goes_back_only_beside_reasoning() {
    let anthropic = |content| json!({"content": content, "stop_reason": "end_turn"});
    let converse = |content| json!({"output": {"message": {"content": content}}});
    for (api, respond, thought) in [
        (Api::Anthropic, anthropic as fn(Value) -> Value, json!({"type": "thinking"})),
        (Api::BedrockConverse, converse, json!({"reasoningContent": {}})),
    ] {
        let case = Case::new(api).await;
        let [blank, answer] = ["\n\n", "Yes."].map(|text| json!({"type": "text", "text": text}));
        let whole = json!([thought, blank, answer]);
        for (said, kept) in [(json!([blank, answer]), json!([answer])), (whole.clone(), whole)] {
            let (reply, _) = replay(&case, case.request(), vec![respond(said)]).await;
            assert_eq!(reply.into_request([]).unwrap()["messages"][1]["content"], kept, "{api}");
        }
    }
}

#[tokio::test]
async fn arguments_that_are_not_json_go_back_inside_an_object() {
    let call =
        json!({"type": "tool_use", "id": "1", "toolUseId": "1", "name": LOAD, "input": "{a"});
    let converse = |content| json!({"output": {"message": {"content": content}}});
    for (api, responses) in [
        (Api::Anthropic, vec![json!({"content": [call]}), json!({"content": []})]),
        (Api::BedrockConverse, vec![converse(json!([{"toolUse": call}])), converse(json!([]))]),
    ] {
        let case = Case::new(api).await;
        let responses = responses.into_iter().map(|response| finished(api, response)).collect();
        let (reply, sent) = replay(&case, case.request(), responses).await;
        assert!(reply.rounds()[0].answered[0].1.is_error);
        assert!(sent[1].to_string().contains(r#""input":{"invalid_json":"{a"}"#), "{}", sent[1]);
    }
}

#[tokio::test]
async fn a_chat_answer_that_ends_in_an_error_is_not_an_answer() {
    let case = Case::new(Api::OpenAiChat).await;
    let half = json!({"choices": [{"message": {"content": "half"}, "finish_reason": "error"}]});
    let outcome = case.agent.run(case.request(), |_| ready(Ok::<_, Error>(half.clone()))).await;
    assert_eq!(outcome.unwrap_err().into_error().code(), ErrorCode::ResponseInvalid);
}
