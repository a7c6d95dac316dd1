//! What the model gets, when the client sends back a history without our notes and rounds.

use std::time::Duration;

use skillbelt::Client;
use skillbelt::cache::Disk;
use skillbelt::source::Folder;

use super::*;

fn loading(skill: &str) -> [Turn; 3] {
    [load(skill), Turn::text("Yes."), Turn::text("Welcome.")]
}

/// A new process on the cache in `cache`.
fn restarted(tree: &Tree, cache: Disk, lifetime: Duration) -> (Relay, Ledger, Client) {
    let client = Client::builder().source("here", Folder::new(tree.root())).cache(cache);
    let client = client.build().unwrap();
    let ledger = Ledger::new(&client).lifetime(lifetime);
    (Relay::new("", Toolkit::builder(client.session("here")), ledger.clone()), ledger, client)
}

#[tokio::test]
async fn every_request_extends_the_one_before_through_notes_rounds_and_mixed_turns() {
    let tree = skills();
    for policy in [Policy::new(), Policy::new().search_only_all(), Policy::new().eager(["auto"])] {
        for caller in callers(&tree, policy) {
            let model = caller.model([
                load("refunds"),
                weather(weather(Turn::default()).and_call(LOAD, json!({"name": "tone"}))),
                read("form.png"),
                Turn::text("Yes."),
                weather(Turn::text("One moment.")),
                Turn::text("Rain."),
                load("refunds"),
                Turn::text("Still yes."),
            ]);
            let mut answer = caller.ask(&model, caller.request("weather")).await;
            assert_eq!((answer.report.ledger, answer.reply.calls().len()), (Recall::New, 2));
            for text in ["Sunny.", "What about the tone?", "Wet.", "And my refund?"] {
                answer = caller.ask(&model, caller.follow(&answer, text)).await;
                assert_eq!(answer.report.ledger, Recall::Hit);
            }
            let last = model.requests().pop().unwrap().to_string();
            assert_eq!(
                (answer.reply.text(), last.matches(REFUNDS).count()),
                ("Still yes.".into(), 1)
            );
        }
    }
}

#[tokio::test]
async fn a_conversation_keeps_its_prompt_and_versions_through_an_edit_and_a_restart() {
    for (api, first) in Api::ALL.iter().flat_map(|&api| [(api, true), (api, false)]) {
        let (tree, cache) = (skills(), Tree::new());
        let start = || restarted(&tree, Disk::new(cache.root()), Duration::from_secs(60));
        let (relay, ledger, _) = start();
        let mut caller = Caller { api, streamed: false, relay, key: "a" };
        let turns = first.then(|| load("refunds")).into_iter();
        let model =
            caller.model(turns.chain([Turn::text("Yes."), read("notes.md"), Turn::text("No.")]));
        let answer = caller.ask(&model, caller.request("weather")).await;
        ledger.flush().await;

        tree.skill("shipping", "Ship it.").file("refunds/notes.md", "Nothing is exempt.");
        caller.relay = start().0;
        assert_eq!(
            caller.ask(&model, caller.follow(&answer, "Gifts?")).await.report.ledger,
            Recall::Hit
        );
        let last = model.requests().pop().unwrap().to_string();
        assert_eq!(last.contains("Gifts are exempt."), first, "{api}");
        assert!(caller.sent(&caller.request("weather")).await.0.contains("shipping"));
    }
}

#[tokio::test]
async fn no_other_key_or_agent_gets_a_conversations_rounds() {
    let (tree, ledger) = (skills(), Ledger::memory_only());
    for mut caller in callers(&tree, Policy::new()) {
        caller.relay = relay(&tree, Policy::new(), ledger.clone());
        let answer = caller.ask(&caller.model(loading("refunds")), caller.request("weather")).await;
        let next = caller.follow(&answer, "Thanks.");
        let toolkits = Toolkit::builder(tree.client().session("here"));
        let other_agent =
            Caller { relay: Relay::new("b", toolkits, ledger.clone()), ..caller.clone() };
        for stranger in [Caller { key: "b", ..caller.clone() }, other_agent] {
            let (sent, recall) = stranger.sent(&next).await;
            assert_eq!((sent.contains(REFUNDS), recall), (false, Recall::Miss));
        }
        assert!(caller.sent(&next).await.0.contains(REFUNDS));
    }
}

#[tokio::test]
async fn conversations_that_read_alike_each_keep_their_own_rounds() {
    let tree = skills();
    for caller in callers(&tree, Policy::new()) {
        let mut conversations = Vec::new();
        for (skill, tool) in [("refunds", "weather"), ("tone", "clock")] {
            let model = caller.model(loading(skill));
            conversations.push((caller.ask(&model, caller.request(tool)).await, model));
        }
        for (answer, model) in &conversations {
            caller.ask(model, caller.follow(answer, "Thanks.")).await;
        }
    }
}

#[tokio::test]
async fn a_look_alike_that_comes_later_takes_nothing_from_a_conversation_that_has_gone_on() {
    let tree = skills();
    for caller in callers(&tree, Policy::new()) {
        let model = caller.model(loading("refunds").into_iter().chain([Turn::text("Bye.")]));
        let first = caller.ask(&model, caller.request("weather")).await;
        let second = caller.ask(&model, caller.follow(&first, "Thanks.")).await;
        caller.ask(&caller.model(loading("tone")), caller.request("weather")).await;
        caller.ask(&model, caller.follow(&second, "Bye.")).await;
    }
}

#[tokio::test]
async fn retries_branches_and_edits_keep_the_rounds_before_them() {
    let tree = skills();
    for caller in callers(&tree, Policy::new()) {
        let model = caller.model([
            load("refunds"),
            Turn::text("Yes."),
            load("tone"),
            Turn::text("Briefly."),
        ]);
        let first = caller.ask(&model, caller.request("weather")).await;
        let second = caller.ask(&model, caller.follow(&first, "How?")).await;
        let third = caller.follow(&second, "Go on.");
        let edited = |from, to| serde_json::from_str(&third.to_string().replace(from, to)).unwrap();
        for (request, expected) in [
            (caller.follow(&first, "How?"), (true, false, Recall::Hit)),
            (caller.follow(&first, "When?"), (true, false, Recall::Hit)),
            (third.clone(), (true, true, Recall::Hit)),
            (edited("Its own.", "Another."), (true, true, Recall::Hit)),
            (edited("weather", "clock"), (true, true, Recall::Hit)),
            (edited("Yes.", " Yes.\\n"), (true, true, Recall::Hit)),
            (edited("Briefly.", "At length."), (true, false, Recall::Miss)),
            (edited("How?", "Why?"), (true, false, Recall::Miss)),
            (edited("a refund", "a discount"), (false, false, Recall::Miss)),
        ] {
            let (sent, recall) = caller.sent(&request).await;
            assert_eq!((sent.contains(REFUNDS), sent.contains("Be brief."), recall), expected);
        }
    }
}

#[tokio::test]
async fn after_a_miss_a_refusal_is_tried_again_without_reasoning_which_then_stays_out() {
    let tree = skills();
    let signs = |it: &Caller| !matches!(it.api, Api::OpenAiChat | Api::Gemini) && !it.streamed;
    for mut caller in callers(&tree, Policy::new()).filter(signs) {
        let answer = caller.ask(&caller.model(loading("refunds")), caller.request("weather")).await;
        let mut request = caller.follow(&answer, "Thanks.");
        assert!(!caller.open(&request).await.recover(400));

        caller.relay = relay(&tree, Policy::new(), Ledger::memory_only());
        let mut trip = caller.open(&request).await;
        let signed = trip.body();
        assert!(!trip.recover(429) && trip.recover(400) && !trip.recover(400));
        assert!(trip.body().len() < signed.len());

        let model = caller.model([load("tone"), Turn::text("Welcome."), Turn::text("Bye.")]);
        let response = serde_json::from_slice(&drive(&mut trip, &model).await).unwrap();
        caller.api.add_turn(&mut request, response, &[]).unwrap();
        caller.api.add_user_text(&mut request, "Bye.").unwrap();
        assert_eq!(caller.ask(&model, request).await.report.ledger, Recall::Hit);
    }
}

#[tokio::test]
async fn a_conversation_expires_and_leaves_the_disk_without_its_credential_ever_being_there() {
    let (tree, cache) = (skills(), Tree::new());
    let start = || restarted(&tree, Disk::new(cache.root()), Duration::from_millis(1));
    let holds = |text: &str| {
        let has = |file| String::from_utf8_lossy(&std::fs::read(file).unwrap()).contains(text);
        cache.files().into_iter().any(has)
    };
    let (relay, ledger, client) = start();
    let caller = Caller { api: Api::Anthropic, streamed: false, relay, key: "sk-secret" };
    let answer = caller
        .ask(&caller.model([load("refunds"), Turn::text("Private.")]), caller.request("weather"))
        .await;
    ledger.flush().await;
    assert!(!holds("sk-secret"));
    tokio::time::sleep(Duration::from_millis(20)).await;
    assert_eq!(caller.sent(&caller.follow(&answer, "Thanks.")).await.1, Recall::Miss);
    client.cache().unwrap().prune(None).await.unwrap();
    assert!(!holds("Private.") && holds(REFUNDS));
}

#[tokio::test]
async fn a_damaged_ledger_is_a_miss() {
    let (tree, cache) = (skills(), Tree::new());
    let start = || restarted(&tree, Disk::new(cache.root()), Duration::from_secs(60)).0;
    let mut caller = Caller { api: Api::Anthropic, streamed: false, relay: start(), key: "a" };
    let answer = caller.ask(&caller.model(loading("refunds")), caller.request("weather")).await;
    for file in cache.files() {
        let mut bytes = std::fs::read(&file).unwrap();
        if let Some(at) = bytes.windows(4).position(|word| word == b"Yes.") {
            bytes[at] = b'N';
            std::fs::write(file, bytes).unwrap();
        }
    }
    caller.relay = start();
    assert_eq!(caller.sent(&caller.follow(&answer, "Thanks.")).await.1, Recall::Miss);
}

#[tokio::test]
async fn a_cache_that_was_emptied_gets_all_that_a_new_conversation_needs() {
    let (tree, cache) = (skills(), Tree::new());
    let start = || restarted(&tree, Disk::new(cache.root()), Duration::from_secs(60));
    let (relay, _, client) = start();
    let mut caller = Caller { api: Api::Anthropic, streamed: false, relay, key: "a" };
    caller.ask(&caller.model(loading("refunds")), caller.request("weather")).await;
    client.cache().unwrap().prune(Some(0)).await.unwrap();
    let answer = caller.ask(&caller.model(loading("refunds")), caller.request("clock")).await;
    caller.relay = start().0;
    assert_eq!(caller.sent(&caller.follow(&answer, "Thanks.")).await.1, Recall::Hit);
}

#[tokio::test]
async fn a_look_alike_whose_details_change_never_gets_the_others_rounds() {
    let tree = skills();
    for has_rounds_first in [true, false] {
        for caller in callers(&tree, Policy::new()) {
            let mut plain = None;
            for has_rounds in [has_rounds_first, !has_rounds_first] {
                if has_rounds {
                    caller.ask(&caller.model(loading("refunds")), caller.request("clock")).await;
                } else {
                    let model = caller.model([Turn::text("Yes.")]);
                    plain = Some(caller.ask(&model, caller.request("weather")).await);
                }
            }
            let next = caller.follow(&plain.unwrap(), "Thanks.").to_string();
            let changed = serde_json::from_str(&next.replace("weather", "radar")).unwrap();
            let (sent, recall) = caller.sent(&changed).await;
            assert_eq!((sent.contains(REFUNDS), recall), (false, Recall::Miss));
        }
    }
}

#[tokio::test]
async fn a_clients_edit_of_its_own_call_stands_beside_the_rounds() {
    let tree = skills();
    for caller in callers(&tree, Policy::new()) {
        let model = caller.model([load("refunds"), weather(load("tone"))]);
        let answer = caller.ask(&model, caller.request("weather")).await;
        let next = caller.follow(&answer, "Sunny.").to_string().replace("Oslo", "Rome");
        let (sent, recall) = caller.sent(&serde_json::from_str(&next).unwrap()).await;
        let has = [REFUNDS, "Rome", "Oslo"].map(|text| sent.contains(text));
        assert_eq!((has, recall), ([true, true, false], Recall::Hit));
    }
}

#[tokio::test]
async fn a_clients_cache_marker_on_a_restored_turn_stays() {
    let tree = skills();
    let caller = callers(&tree, Policy::new()).find(|it| it.api == Api::Anthropic).unwrap();
    let answer = caller.ask(&caller.model(loading("refunds")), caller.request("weather")).await;
    let (mut next, marker) = (caller.follow(&answer, "Thanks."), json!({"type": "ephemeral"}));
    let blocks = next["messages"][1]["content"].as_array_mut().unwrap();
    blocks.last_mut().unwrap()["cache_control"] = marker.clone();
    let sent = body(&mut caller.open(&next).await);
    let last = sent["messages"][3]["content"].as_array().unwrap().last().unwrap();
    assert_eq!((&last["text"], &last["cache_control"]), (&json!("Yes."), &marker));
}

#[tokio::test]
async fn a_clients_call_without_an_id_goes_back_as_the_client_answers_it() {
    let tree = skills();
    let caller = callers(&tree, Policy::new()).find(|it| it.api == Api::OpenAiChat).unwrap();
    let call =
        |name| json!({"id": "", "function": {"name": name, "arguments": r#"{"name":"tone"}"#}});
    let message = json!({"role": "assistant", "tool_calls": [call(LOAD), call("weather")]});
    let response = json!({"choices": [{"message": message, "finish_reason": "tool_calls"}]});
    let mut request = caller.request("weather");
    let mut trip = caller.open(&request).await;
    trip.push(response.to_string().as_bytes());
    let Step::Done(got) = trip.end().await.unwrap() else { panic!("the client's call was kept") };
    let got: Value = serde_json::from_slice(&got).unwrap();
    let result = json!({"role": "tool", "tool_call_id": "", "content": "Sunny."});
    request["messages"]
        .as_array_mut()
        .unwrap()
        .extend([got["choices"][0]["message"].clone(), result]);

    let sent = body(&mut caller.open(&request).await);
    let [.., turn, ours, theirs] = &sent["messages"].as_array().unwrap()[..] else { panic!() };
    let ids = [0, 1].map(|at| &turn["tool_calls"][at]["id"]);
    assert_eq!(ids, [&ours["tool_call_id"], &theirs["tool_call_id"]]);
}
