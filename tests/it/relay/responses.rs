//! What the client gets.

use skillbelt::{ErrorCode, Usage};

use super::*;

fn costing(turn: Turn, input: u64, output: u64) -> Turn {
    let mut usage = Usage::default();
    (usage.uncached, usage.cache_read, usage.output) = (input, input * 2, output);
    turn.usage(usage)
}

/// A round with words and a skill call, then a turn with the client's call between two of ours.
fn mixed() -> [Turn; 2] {
    let first = Turn::text("Let me look.").and_call(LOAD, json!({"name": "refunds"}));
    let second = weather(Turn::text("Nearly.").and_call(LOAD, json!({"name": "tone"})));
    let second = second.and_call("read_resource", json!({"skill": "refunds", "path": "notes.md"}));
    [costing(first, 100, 7), costing(second, 200, 9)]
}

#[tokio::test]
async fn the_client_gets_one_response_with_its_own_calls_and_the_usage_of_all_rounds() {
    let tree = skills();
    for caller in callers(&tree, Policy::new()) {
        let answer = caller.ask(&caller.model(mixed()), caller.request("weather")).await;
        let [call] = answer.reply.calls() else { panic!("{}", answer.bytes) };
        assert_eq!((&*call.name, &call.arguments), ("weather", &json!({"city": "Oslo"})));
        assert_eq!(answer.reply.text().replace("\n\n", ""), "Let me look.Nearly.");
        assert!(!answer.bytes.contains(LOAD) && !answer.bytes.contains("read_resource"));
        let usage = answer.reply.usage();
        assert_eq!((usage.uncached, usage.cache_read, usage.output), (300, 600, 16));
        assert_eq!((answer.report.rounds, answer.report.usage), (2, usage));
        assert_eq!(answer.report.skills, ["refunds", "tone"]);
    }
}

#[tokio::test]
async fn a_stream_begins_once_and_has_no_gap_in_its_indexes_or_numbers() {
    let tree = skills();
    for caller in callers(&tree, Policy::new()).filter(|caller| caller.streamed) {
        let Answer { events, .. } =
            caller.ask(&caller.model(mixed()), caller.request("weather")).await;
        let runs = |pointer: &str| {
            let mut found: Vec<_> = events.iter().filter_map(|it| it.pointer(pointer)).collect();
            found.dedup();
            found
        };
        let (start, counters): (_, &[_]) = match caller.api {
            Api::Anthropic => ("/message/id", &["/index"]),
            Api::OpenAiResponses => ("/response/object", &["/sequence_number", "/output_index"]),
            Api::OpenAiChat => ("/id", &["/choices/0/delta/tool_calls/0/index"]),
            Api::Gemini => ("/candidates/0/finishReason", &[]),
            _ => ("/messageStart", &["/contentBlockStop/contentBlockIndex"]),
        };
        assert_eq!(runs(start).len(), 1);
        for found in counters.iter().map(|pointer| runs(pointer)) {
            assert!(
                !found.is_empty() && found.iter().zip(0..).all(|(it, at)| **it == at),
                "{found:?}"
            );
        }
    }
}

#[tokio::test]
async fn text_is_passed_on_before_its_round_ends_and_a_later_refusal_is_an_error_event() {
    let tree = skills();
    for caller in callers(&tree, Policy::new()).filter(|caller| caller.streamed) {
        let (request, mut trip, mut got) = in_second_round(&caller).await;
        assert!(String::from_utf8_lossy(&got).contains("Let me look."));

        got.extend(
            trip.fail(br#"{"error": {"type": "rate_limit_error", "message": "Slow down"}}"#),
        );
        let sdk = Middleware::new(Tree::new().toolkit(Policy::new()).await.unwrap(), caller.api);
        let error = sdk.streamed_exchange(request).await.unwrap().push(&got).unwrap_err();
        assert!(error.to_string().contains("Slow down"), "{error}");
    }
}

#[tokio::test]
async fn a_skill_called_as_if_it_were_a_tool_is_hidden_too() {
    let tree = skills();
    for caller in callers(&tree, Policy::new()) {
        let model = caller.model([weather(Turn::call("refunds", json!({}))), Turn::text("Yes.")]);
        let answer = caller.ask(&model, caller.request("weather")).await;
        assert_eq!(answer.reply.calls().len(), 1);
        caller.ask(&model, caller.follow(&answer, "Sunny.")).await;
        assert!(model.requests()[1].to_string().contains(REFUNDS));
    }
}

#[tokio::test]
async fn a_call_of_ours_that_is_cut_off_is_hidden() {
    let tree = skills();
    for caller in callers(&tree, Policy::new()) {
        let cut_off = Turn::text("I will").and_call(LOAD, json!({"name": "tone"})).cut_off();
        let answer = caller.ask(&caller.model([cut_off]), caller.request("weather")).await;
        assert!(answer.reply.is_cut_off() && !answer.bytes.contains(LOAD), "{}", answer.bytes);
    }
}

#[tokio::test]
async fn a_model_that_never_stops_loading_is_stopped() {
    let tree = skills();
    let caller = callers(&tree, Policy::new()).next().unwrap();
    let model = ScriptedModel::deciding(caller.api, |_| load("tone"));
    let mut trip = caller.open(&caller.request("weather")).await;
    for _ in 1..16 {
        assert_eq!(round(&mut trip, &model, &mut Vec::new()).await, Step::Again);
    }
    let response = model.send(body(&mut trip)).await.unwrap();
    trip.push(response.to_string().as_bytes());
    assert_eq!(trip.end().await.unwrap_err().code(), ErrorCode::RoundsExceeded);
}

#[tokio::test]
async fn a_paused_turn_is_the_clients_to_go_on_with_and_keeps_its_rounds() {
    let tree = skills();
    let caller = callers(&tree, Policy::new()).next().unwrap();
    let mut request = caller.request("weather");
    let call = json!({"type": "tool_use", "id": "1", "name": LOAD, "input": {"name": "refunds"}});
    let said = |text| json!({"type": "text", "text": text});
    let turns = [
        vec![(call, "tool_use"), (said("Searching."), "pause_turn")],
        vec![(said("Yes."), "end_turn")],
    ];
    for rounds in turns {
        let (mut trip, mut last) = (caller.open(&request).await, Step::Again);
        for (block, reason) in rounds {
            let response = json!({"role": "assistant", "content": [block], "stop_reason": reason});
            trip.push(response.to_string().as_bytes());
            last = trip.end().await.unwrap();
        }
        let Step::Done(response) = last else { panic!("the pause was followed") };
        caller.api.add_turn(&mut request, serde_json::from_slice(&response).unwrap(), &[]).unwrap();
    }
    caller.api.add_user_text(&mut request, "Thanks.").unwrap();
    let (sent, recall) = caller.sent(&request).await;
    assert_eq!(recall, Recall::Hit);
    assert_eq!([REFUNDS, "Searching.", "Yes."].map(|part| sent.matches(part).count()), [1; 3]);
}

/// A stream whose first round has loaded a skill, and what its client has got.
async fn in_second_round(caller: &Caller) -> (Value, Trip, Vec<u8>) {
    let mut request = caller.request("weather");
    if !matches!(caller.api, Api::Gemini | Api::BedrockConverse) {
        request["stream"] = true.into();
    }
    let (mut trip, mut got) = (caller.open(&request).await, Vec::new());
    assert_eq!(round(&mut trip, &caller.model(mixed()), &mut got).await, Step::Again);
    (request, trip, got)
}

#[tokio::test]
async fn a_later_round_that_is_no_stream_or_is_empty_ends_in_an_error_event() {
    let tree = skills();
    let refusal = r#"{"error": {"message": "Slow down"}}"#;
    for (response, expected) in [(refusal, "Slow down"), ("", "broke off")] {
        for caller in callers(&tree, Policy::new()).filter(|caller| caller.streamed) {
            let (request, mut trip, mut got) = in_second_round(&caller).await;
            got.extend(trip.push(response.as_bytes()));
            let Step::Done(last) = trip.end().await.unwrap() else { panic!("it went on") };
            got.extend(last);
            let sdk =
                Middleware::new(Tree::new().toolkit(Policy::new()).await.unwrap(), caller.api);
            let error = sdk.streamed_exchange(request).await.unwrap().push(&got).unwrap_err();
            assert!(trip.report().failed && error.to_string().contains(expected), "{error}");
        }
    }
}

#[tokio::test]
async fn a_later_round_that_fails_is_numbered_and_hides_our_tools() {
    let tree = skills();
    let mut callers = callers(&tree, Policy::new());
    let caller = callers.find(|it| it.streamed && it.api == Api::OpenAiResponses).unwrap();
    let (_, mut trip, got) = in_second_round(&caller).await;
    let failed = json!({"id": "other", "tools": [{"name": LOAD}], "error": {"message": "No."}});
    let event = json!({"type": "response.failed", "sequence_number": 0, "response": failed});
    let last =
        String::from_utf8(trip.push(format!("data: {event}\n\n").as_bytes()).into()).unwrap();
    let number = String::from_utf8_lossy(&got).matches("sequence_number").count();
    assert!(last.contains(&format!(r#""sequence_number":{number}"#)), "{last}");
    assert!(last.contains("No.") && !last.contains(LOAD) && !last.contains("other"), "{last}");
}

#[tokio::test]
async fn a_cut_off_call_of_ours_never_leaves_a_turn_that_claims_to_have_calls() {
    let tree = skills();
    let caller = callers(&tree, Policy::new()).find(|it| it.api == Api::OpenAiChat).unwrap();
    let call = json!({"id": "1", "function": {"name": LOAD, "arguments": "{"}});
    let choice = json!({
        "message": {"role": "assistant", "tool_calls": [call]},
        "finish_reason": "tool_calls",
        "native_finish_reason": "length",
    });
    let mut trip = caller.open(&caller.request("weather")).await;
    trip.push(json!({"choices": [choice]}).to_string().as_bytes());
    let Step::Done(got) = trip.end().await.unwrap() else { panic!("the call was run") };
    let got: Value = serde_json::from_slice(&got).unwrap();
    assert_eq!(got["choices"][0]["finish_reason"], "length");
}

#[tokio::test]
async fn a_request_for_json_gets_only_the_last_rounds_text() {
    let tree = skills();
    for caller in callers(&tree, Policy::new()).filter(|caller| !caller.streamed) {
        let schema = json!({"type": "json_schema"});
        let format = match caller.api {
            Api::OpenAiChat => json!({"response_format": schema}),
            Api::OpenAiResponses => json!({"text": {"format": schema}}),
            Api::Anthropic => json!({"output_config": {"format": schema}}),
            Api::Gemini => json!({"generationConfig": {"responseMimeType": "application/json"}}),
            _ => json!({"outputConfig": {"textFormat": schema}}),
        };
        let aside = Turn::text("Let me look.").and_call(LOAD, json!({"name": "refunds"}));
        let model = caller.model([aside, Turn::text("{}"), Turn::text("[]")]);
        let answer = caller.ask(&model, merged(caller.request("weather"), format)).await;
        assert_eq!(answer.reply.text(), "{}");
        let next = caller.ask(&model, caller.follow(&answer, "Again.")).await;
        assert_eq!(next.report.ledger, Recall::Hit);
    }
}
