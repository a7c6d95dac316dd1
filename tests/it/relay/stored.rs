//! Conversations that the provider keeps.

use super::*;

fn turns() -> [Turn; 5] {
    [
        load("refunds"),
        weather(load("tone")),
        read("notes.md"),
        Turn::text("Yes."),
        Turn::text("Bye."),
    ]
}

/// Runs [`turns`]. `next` makes a request of the id that the client has, and what is new.
async fn converse(caller: &Caller, first: Value, next: impl Fn(&Value, Value) -> Value) {
    let (model, history) =
        (caller.model(turns()), if caller.api == Api::Anthropic { "messages" } else { "input" });
    let mut answer = caller.ask(&model, merged(caller.request("weather"), first)).await;
    for text in ["Sunny.", "Thanks."] {
        let id = &answer.reply.response()["id"];
        let new = caller.follow(&answer, text)[history].as_array().unwrap().last().cloned();
        answer = caller.ask(&model, next(id, json!([new]))).await;
        assert_eq!(answer.report.ledger, Recall::Hit);
    }
    assert_eq!(answer.reply.text(), "Bye.");
}

#[tokio::test]
async fn a_chain_of_responses_goes_on_from_the_id_that_the_client_got() {
    let tree = skills();
    for caller in callers(&tree, Policy::new()).filter(|it| it.api == Api::OpenAiResponses) {
        let next = |id: &Value, new| {
            merged(caller.request("weather"), json!({"previous_response_id": id, "input": new}))
        };
        converse(&caller, json!({}), next).await;
    }
}

#[tokio::test]
async fn a_named_conversation_gets_our_results_with_the_clients() {
    let tree = skills();
    for caller in callers(&tree, Policy::new()).filter(|it| it.api == Api::OpenAiResponses) {
        let next = |_: &Value, new| {
            merged(caller.request("weather"), json!({"conversation": "c", "input": new}))
        };
        converse(&caller, json!({"conversation": "c"}), next).await;
    }
}

#[tokio::test]
async fn a_message_thread_goes_on_from_its_last_round() {
    let tree = skills();
    for caller in callers(&tree, Policy::new()).filter(|it| it.api == Api::Anthropic) {
        let next = |id: &Value, new| json!({"thread": {"type": "continue", "previous_message_id": id}, "messages": new});
        converse(&caller, json!({"thread": {"type": "create"}}), next).await;
    }
}

#[tokio::test]
async fn a_turn_that_comes_back_as_references_gets_its_rounds() {
    let tree = skills();
    for caller in callers(&tree, Policy::new()).filter(|it| it.api == Api::OpenAiResponses) {
        let model = caller.model([load("refunds"), Turn::text("Yes."), Turn::text("Bye.")]);
        let answer = caller.ask(&model, caller.request("weather")).await;
        let mut request = caller.follow(&answer, "Thanks.");
        for item in
            request["input"].as_array_mut().unwrap().iter_mut().filter(|it| it["id"].is_string())
        {
            *item = json!({"type": "item_reference", "id": item["id"]});
        }
        assert_eq!(caller.ask(&model, request).await.report.ledger, Recall::Hit);
    }
}

#[tokio::test]
async fn a_named_conversation_outlasts_a_round_that_failed() {
    let tree = skills();
    let caller = callers(&tree, Policy::new()).find(|it| it.api == Api::OpenAiResponses).unwrap();
    let model = caller.model([load("refunds"), Turn::text("Yes.")]);
    let request = merged(caller.request("weather"), json!({"conversation": "c"}));
    assert_eq!(round(&mut caller.open(&request).await, &model, &mut Vec::new()).await, Step::Again);
    assert_eq!(caller.ask(&model, request).await.reply.text(), "Yes.");
    assert_eq!(model.requests()[1]["input"][0]["type"], "function_call_output");
}

#[tokio::test]
async fn in_a_thread_a_clients_tool_with_a_skills_name_stays_the_clients() {
    let tree = skills();
    for caller in callers(&tree, Policy::new()).filter(|it| it.api == Api::Anthropic) {
        let model = caller.model([Turn::text("Hello."), Turn::call("refunds", json!({}))]);
        let first = merged(caller.request("refunds"), json!({"thread": {"type": "create"}}));
        let id = caller.ask(&model, first).await.reply.response()["id"].clone();
        let thread = json!({"type": "continue", "previous_message_id": id});
        let next = json!({"thread": thread, "messages": [{"role": "user", "content": "Do it."}]});
        assert_eq!(caller.ask(&model, next).await.reply.calls().len(), 1);
    }
}
