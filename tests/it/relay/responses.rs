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
        let mut request = caller.request("weather");
        if !matches!(caller.api, Api::Gemini | Api::BedrockConverse) {
            request["stream"] = true.into();
        }
        let (mut trip, mut got) = (caller.open(&request).await, Vec::new());
        assert_eq!(round(&mut trip, &caller.model(mixed()), &mut got).await, Step::Again);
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
