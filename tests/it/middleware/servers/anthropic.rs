//! Anthropic's threads, resumption and compaction.

use super::*;

#[tokio::test]
async fn a_thinking_block_goes_back_without_the_streams_estimates() {
    let delta = |delta| json!({"type": "content_block_delta", "index": 0, "delta": delta});
    let block = json!({"type": "thinking", "thinking": "", "signature": ""});
    let events = [
        json!({"type": "content_block_start", "index": 0, "content_block": block}),
        delta(json!({"type": "thinking_delta", "thinking": "So", "estimated_tokens": 50})),
        delta(json!({"type": "thinking_delta", "thinking": ".", "estimated_tokens": null})),
        delta(json!({"type": "signature_delta", "signature": "c2ln"})),
        json!({"type": "message_delta", "delta": {"stop_reason": "end_turn"}}),
        json!({"type": "message_stop"}),
    ];
    let request = streamed(Api::Anthropic, events).await.into_request([]).unwrap();
    let expected = json!([{"type": "thinking", "thinking": "So.", "signature": "c2ln"}]);
    assert_eq!(request["messages"][1]["content"], expected);
}

#[tokio::test]
async fn content_that_comes_with_the_start_of_a_stream_is_kept() {
    let call = json!({"type": "tool_use", "id": "a", "name": "weather", "input": {"day": 1}});
    let message = json!({"content": [call], "stop_reason": "tool_use"});
    let start = json!({"type": "message_start", "message": message});
    let reply = streamed(Api::Anthropic, [start, json!({"type": "message_stop"})]).await;
    assert_eq!(reply.calls()[0].arguments, json!({"day": 1}));
}

#[tokio::test]
async fn a_compactions_tokens_are_counted() {
    let turn = json!({"input_tokens": 23_000, "output_tokens": 1000});
    let iterations = json!([
        {"type": "compaction", "input_tokens": 180_000, "output_tokens": 3500},
        merged(turn.clone(), json!({"type": "message"})),
    ]);
    let usage = merged(turn, json!({"iterations": iterations}));
    let response = json!({"content": [], "stop_reason": "end_turn", "usage": usage});
    assert_eq!(counts(&answered(Api::Anthropic, response).await), [203_000, 0, 0, 4500]);
}

#[tokio::test]
async fn a_thread_gets_the_prompt_and_the_tools_once_and_only_new_messages_after() {
    for streamed in [false, true] {
        let case = Case { streamed, ..Case::new(Api::Anthropic).await };
        let turns = [load("tone"), Turn::text("Hello."), load("refunds"), Turn::text("Yes.")];
        let model = case.model(turns);
        let create = merged(case.request(), json!({"thread": {"type": "create"}}));
        let first = case.run(&model, create).await;
        let thread = json!({"type": "continue", "previous_message_id": first.response()["id"]});
        let next =
            json!({"thread": thread, "messages": [{"role": "user", "content": "A refund?"}]});
        let reply = case.run(&model, next).await;
        assert!(results(&reply)[0].contains(REFUNDS));

        let sent = &model.requests()[3];
        assert_eq!(sent["thread"]["previous_message_id"], "msg_3");
        assert_eq!(sent["messages"][0]["content"][0]["type"], "tool_result");
        let request = reply.into_request([]).unwrap();
        assert_eq!(request["thread"]["previous_message_id"], "msg_4");
        assert_eq!(request["messages"], json!([]));
    }
}

#[tokio::test]
async fn a_paused_turn_goes_on_by_its_token_which_serves_once() {
    let case = Case::new(Api::Anthropic).await;
    let text = |text| json!({"type": "text", "text": text});
    let paused = |said, resumption| {
        let details = json!({"type": "pause_turn", "resumption": resumption});
        json!({"content": [text(said)], "stop_reason": "pause_turn", "stop_details": details})
    };
    let token = |token| json!({"type": "available", "token": token});
    let end = json!({"content": [text("Found.")], "stop_reason": "end_turn"});
    let request = merged(case.request(), json!({"resumption": {"type": "enabled"}}));

    let responses = vec![paused("One.", token("a")), paused(" ", token("b")), end.clone()];
    let (reply, sent) = replay(&case, request.clone(), responses).await;
    assert_eq!([&sent[1]["resumption"]["token"], &sent[2]["resumption"]["token"]], ["a", "b"]);
    assert_eq!(sent[2]["messages"][1]["content"], json!([text("One."), text(" ")]));
    assert_eq!(reply.into_request([]).unwrap()["resumption"], json!({"type": "enabled"}));

    let responses = vec![paused("One.", json!({"type": "unavailable"})), end];
    let (_, sent) = replay(&case, request, responses).await;
    assert_eq!(sent[1]["resumption"], json!({"type": "disabled"}));
}
