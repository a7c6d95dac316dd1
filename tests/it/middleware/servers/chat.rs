//! The servers that imitate Chat Completions.

use super::*;

/// The reply to these deltas, and the messages that would go back for it.
async fn round(deltas: impl IntoIterator<Item = Value>) -> (Reply, Vec<Value>) {
    let chunks = deltas.into_iter().map(|delta| json!({"choices": [{"delta": delta}]}));
    let last = json!({"choices": [{"delta": {}, "finish_reason": "stop"}]});
    let reply = streamed(Api::OpenAiChat, chunks.chain([last])).await;
    let results: Vec<_> = reply.calls().iter().map(|call| call.result("Sun.")).collect();
    let request = reply.clone().into_request(results).unwrap();
    (reply, request["messages"].as_array().unwrap()[2..].to_vec())
}

fn call(fields: Value, arguments: &str) -> Value {
    let function = json!({"name": "weather", "arguments": arguments});
    json!({"tool_calls": [merged(json!({"function": function}), fields)]})
}

#[tokio::test]
async fn a_servers_own_fields_survive_assembly() {
    let signed = json!({"google": {"thought_signature": "c2ln"}});
    let (reply, sent) = round([
        json!({"role": "assistant", "reasoning_content": "Two ", "musing": "Os", "mode": "deep"}),
        json!({"role": "assistant", "reasoning_content": "Two ", "musing": "lo", "mode": "deep"}),
        call(json!({"index": 0, "id": "a", "extra_content": signed}), "{}"),
        call(json!({"index": 0, "id": "b"}), "{}"),
    ])
    .await;
    assert_eq!(reply.calls().iter().map(|call| &*call.id).collect::<Vec<_>>(), ["a", "b"]);
    let fields = ["reasoning_content", "musing", "mode"].map(|key| &sent[0][key]);
    assert_eq!(fields, ["Two Two ", "Oslo", "deep"]);
    assert_eq!(sent[0]["tool_calls"][0]["extra_content"], signed);
}

#[tokio::test]
async fn groqs_channel_does_not_go_back() {
    let thought = |text| json!({"reasoning": text, "channel": "analysis"});
    let (_, sent) = round([thought("So "), thought("yes."), json!({"content": "Yes."})]).await;
    assert_eq!(sent, [json!({"role": "assistant", "reasoning": "So yes.", "content": "Yes."})]);
}

#[tokio::test]
async fn mistrals_content_is_whole_though_it_switches_between_lists_and_strings() {
    let text = |text| json!({"type": "text", "text": text});
    let thinking = |thought| json!({"type": "thinking", "thinking": [text(thought)]});
    let contents = [
        json!(""),
        json!([thinking("A ")]),
        json!(""),
        json!([thinking("gift."), text("Not")]),
        json!(" refundable."),
    ];
    let (reply, sent) = round(contents.map(|content| json!({"content": content}))).await;
    assert_eq!(reply.text(), "Not refundable.");
    assert_eq!(sent[0]["content"], json!([thinking("A gift."), text("Not refundable.")]));

    let (reply, _) = round([json!({"content": "Not"}), json!({"content": [text(" so.")]})]).await;
    assert_eq!(reply.text(), "Not so.");
}

#[tokio::test]
async fn openrouters_encrypted_entries_stay_apart() {
    let entry = |data| json!({"type": "reasoning.encrypted", "index": 0, "data": data});
    let delta = |data| json!({"content": "Hi", "reasoning_details": [entry(data)]});
    let (_, sent) = round([delta("YQ=="), delta("Yg==")]).await;
    assert_eq!(sent[0]["reasoning_details"], json!([entry("YQ=="), entry("Yg==")]));
}

#[tokio::test]
async fn parallel_calls_without_ids_stay_apart_and_each_result_finds_its_own() {
    for fields in [json!({"id": ""}), json!({}), json!({"id": "", "index": 0})] {
        let rest = merged(fields.clone(), json!({"function": {"arguments": "2}"}}));
        let (reply, sent) = round([
            call(fields.clone(), r#"{"day":1}"#),
            call(fields.clone(), r#"{"day":"#),
            json!({"tool_calls": [rest]}),
        ])
        .await;
        let [first, second] = reply.calls() else { panic!("{fields}: {reply:?}") };
        assert_eq!([&first.arguments["day"], &second.arguments["day"]], [1, 2]);
        assert_ne!(first.id, second.id);
        for (at, call) in [first, second].into_iter().enumerate() {
            assert_eq!(sent[0]["tool_calls"][at]["id"], call.id);
            assert_eq!(sent[0]["tool_calls"][at]["type"], "function");
            assert_eq!(sent[at + 1]["tool_call_id"], call.id);
        }
    }
}

#[tokio::test]
async fn a_name_that_is_repeated_with_each_fragment_is_one_call() {
    for fields in [json!({"index": 0}), json!({"id": "a"})] {
        let (reply, _) = round([r#"{"day":"#, "1}"].map(|part| call(fields.clone(), part))).await;
        let [call] = reply.calls() else { panic!("{fields}: {reply:?}") };
        assert_eq!((&*call.name, &call.arguments), ("weather", &json!({"day": 1})));
    }
}

#[tokio::test]
async fn empty_arguments_go_back_as_an_empty_object() {
    let (_, sent) = round([call(json!({"id": "a"}), "")]).await;
    assert_eq!(sent[0]["tool_calls"][0]["function"]["arguments"], "{}");
}

#[tokio::test]
async fn only_a_reason_known_to_mean_finished_counts_as_finished() {
    let cut_off = "insufficient_system_resource aborted model_length sensitive network_error \
                   model_context_window_exceeded abort";
    let cut_off = cut_off.split(' ').map(|reason| (json!({"finish_reason": reason}), true));
    for (fields, expected) in cut_off.chain([
        (json!({}), true),
        (json!({"finish_reason": "tool_calls", "native_finish_reason": "length"}), true),
        (json!({"finish_reason": "stop", "native_finish_reason": "STOP"}), false),
        (json!({"finish_reason": "eos"}), false),
    ]) {
        let choice = merged(json!({"delta": call(json!({"id": "a"}), "{}")}), fields.clone());
        let blank = json!({"choices": [{"delta": {}, "finish_reason": ""}]});
        let reply = streamed(Api::OpenAiChat, [json!({"choices": [choice]}), blank]).await;
        assert_eq!([reply.is_cut_off(), reply.calls().is_empty()], [expected; 2], "{fields}");
    }
}

#[tokio::test]
async fn usage_is_whole_wherever_a_server_puts_it() {
    let usage = |more| merged(json!({"prompt_tokens": 30, "completion_tokens": 5}), more);
    let details = json!({"reasoning_tokens": 100});
    let xai = usage(json!({"total_tokens": 135, "completion_tokens_details": details}));
    let audio = usage(json!({"total_tokens": 45, "prompt_tokens_details": {"audio_tokens": 10}}));
    let kimi = usage(json!({"cached_tokens": 20}));
    for (chunk, expected) in [
        (json!({"choices": [], "usage": xai}), [30, 0, 0, 105]),
        (json!({"usage": audio}), [40, 0, 0, 5]),
        (json!({"choices": [{"usage": kimi}]}), [10, 20, 0, 5]),
        (json!({"choices": [], "x_groq": {"usage": usage(json!({}))}}), [30, 0, 0, 5]),
    ] {
        assert_eq!(counts(&streamed(Api::OpenAiChat, [chunk]).await), expected);
    }
}

#[tokio::test]
async fn a_turn_with_nothing_but_reasoning_does_not_go_back() {
    let (_, sent) = round([json!({"content": "", "reasoning_content": "So"})]).await;
    assert!(sent.is_empty());
}
