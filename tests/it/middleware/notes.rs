//! Each user message's note: appended, never repeated, and the same bytes whoever sends it.

use skillbelt::testing::Turn;
use skillbelt::user_text;

use super::*;

const REFUND: &str = "Which refunds apply?";
const PARCEL: &str = "Where are my parcels?";

/// More skills than the budget can name.
async fn crowded(case: Case) -> Case {
    for number in 0..300 {
        case.tree.skill(&format!("filler-{number}"), "Unrelated.");
    }
    case.tree.skill("parcels", "Ask the carrier.");
    renewed(case).await
}

/// As a stateless host has it on the next turn.
async fn renewed(case: Case) -> Case {
    under(case, Policy::new().eager(["tone"])).await
}

async fn under(case: Case, policy: Policy) -> Case {
    let toolkit = case.tree.toolkit(policy.budget(800)).await.unwrap();
    case.with(toolkit)
}

fn ask(case: &Case, task: &str) -> Value {
    Model::from(case.model([])).request(task)
}

/// Answers with the skills that the last message's note describes.
fn describer(case: &Case) -> ScriptedModel {
    ScriptedModel::deciding(case.api, |seen| {
        let last = seen.user.last().unwrap();
        let entries =
            last[user_text(last).len()..].lines().filter_map(|it| it.split_once(": About"));
        Turn::text(format!("[{}]", entries.map(|(name, _)| name).collect::<Vec<_>>().join(" ")))
    })
}

const TALK: [(&str, &str); 5] =
    [("Hi", "[]"), (REFUND, "[refunds]"), ("thanks!", "[]"), (PARCEL, "[parcels]"), (REFUND, "[]")];

#[tokio::test]
async fn every_message_gets_its_own_matches_once_and_small_talk_none() {
    for case in cases().await {
        let mut case = crowded(case).await;
        let (model, mut last) = (describer(&case), None);
        for (message, expected) in TALK {
            let request = last.map_or_else(|| ask(&case, message), |it| case.follow(it, message));
            let reply = case.run(&model, request).await;
            assert_eq!(reply.text(), expected);
            (last, case) = (Some(reply), renewed(case).await);
        }
    }
}

#[tokio::test]
async fn a_host_that_keeps_only_its_own_messages_sends_the_same_bytes() {
    for case in cases().await.filter(|case| !case.streamed) {
        let mut case = crowded(case).await;
        let (model, mut own) = (describer(&case), ask(&case, TALK[0].0));
        for (at, (message, expected)) in TALK.into_iter().enumerate() {
            if at > 0 {
                case.api.add_user_text(&mut own, message).unwrap();
            }
            let reply = case.run(&model, own.clone()).await;
            assert_eq!(reply.text(), expected);
            case.api.add_turn(&mut own, reply.response().clone(), &[]).unwrap();
            case = renewed(case).await;
        }
        assert!(!own.to_string().contains("skill_note"));
    }
}

#[tokio::test]
async fn all_conversations_share_the_marked_block_and_a_host_can_tell_the_note_apart() {
    let case = crowded(Case::new(Api::Anthropic).await).await;
    let refund = case.sent(ask(&case, REFUND)).await.unwrap();
    let parcel = case.sent(ask(&case, PARCEL)).await.unwrap();
    assert_eq!((&refund["tools"], &refund["system"]), (&parcel["tools"], &parcel["system"]));
    assert!(refund["system"][0]["cache_control"].is_object());
    let blocks = refund["messages"][0]["content"].as_array().unwrap();
    let said: Vec<_> = blocks.iter().map(|it| user_text(it["text"].as_str().unwrap())).collect();
    assert_eq!(said, [REFUND, ""]);
    assert_eq!(case.sent(refund.clone()).await.unwrap(), refund);

    let case = crowded(Case::new(Api::OpenAiChat).await).await;
    let sent = case.sent(ask(&case, REFUND)).await.unwrap();
    let content = sent["messages"][1]["content"].as_str().unwrap();
    assert!(content.contains("refunds: About") && user_text(content) == REFUND);
}

#[tokio::test]
async fn a_tool_result_is_no_turn() {
    for case in cases().await {
        let case = crowded(case).await;
        let model = case.model([Turn::call("weather", json!({})), Turn::text(".")]);
        let reply = case.run(&model, case.request_with_tool()).await;
        let results: Vec<_> = reply.calls().iter().map(|call| call.result(PARCEL)).collect();
        case.run(&model, reply.into_request(results).unwrap()).await;
        assert!(!model.requests()[1].to_string().contains("parcels: About"));
    }
}

#[tokio::test]
async fn a_body_that_a_note_brought_in_is_not_sent_again_even_after_a_resume() {
    let case =
        under(crowded(Case::new(Api::Anthropic).await).await, Policy::new().eager(["auto"])).await;
    let request = case.sent(ask(&case, PARCEL)).await.unwrap();
    assert!(request["messages"].to_string().contains("Ask the carrier."));
    let snapshot = case.agent.toolkit().snapshot().await.unwrap();
    assert!(!snapshot.to_json().contains("Ask the carrier."));

    let resumed = Toolkit::builder(case.tree.client().session("here")).resume(&snapshot);
    let case = case.with(resumed.await.unwrap());
    let model = case.model([load("parcels"), Turn::text(".")]);
    assert!(results(&case.run(&model, request.clone()).await)[0].contains("already loaded"));
    assert_eq!(model.requests()[0], request);
}

#[tokio::test]
async fn where_the_provider_keeps_the_turns_the_record_says_what_was_told() {
    let mut case = crowded(Case::new(Api::OpenAiResponses).await).await;
    let model = describer(&case);
    for (message, expected) in TALK {
        let request = json!({"conversation": "conv_1", "input": message});
        // A request that failed has told the model nothing.
        case.sent(request.clone()).await.unwrap();
        assert_eq!(case.run(&model, request).await.text(), expected);
        let snapshot = case.agent.toolkit().snapshot().await.unwrap();
        let resumed = Toolkit::builder(case.tree.client().session("here")).resume(&snapshot);
        case = case.with(resumed.await.unwrap());
    }
}

#[tokio::test]
async fn a_later_question_loads_its_skill_without_a_search() {
    for case in cases().await {
        let case = crowded(case).await;
        let model = ScriptedModel::skill_reader(case.api);
        let next = case.follow(case.run(&model, ask(&case, REFUND)).await, PARCEL);
        let reply = case.run(&model, next).await;
        assert_eq!(reply.rounds()[0].answered[0].0.name, LOAD);
        assert!(reply.text().contains("Ask the carrier."));
    }
}

#[tokio::test]
async fn a_retry_gives_no_note_to_a_message_that_was_answered_without_one() {
    let case = under(Case::new(Api::OpenAiChat).await, Policy::new().list_names(true)).await;
    let mut own = ask(&case, PARCEL);
    let reply = case.run(&describer(&case), own.clone()).await;
    case.api.add_turn(&mut own, reply.response().clone(), &[]).unwrap();
    case.api.add_user_text(&mut own, REFUND).unwrap();

    case.tree.skill("parcels", "Ask the carrier.");
    let snapshot = case.agent.toolkit().snapshot().await.unwrap();
    let resumed = Toolkit::builder(case.tree.client().session("here")).resume(&snapshot);
    let case = case.with(resumed.await.unwrap());
    let first = case.sent(own.clone()).await.unwrap();
    assert_eq!(case.sent(own).await.unwrap(), first);
}

#[tokio::test]
async fn a_conversation_keeps_its_prompt_on_another_model_even_where_the_host_drops_it() {
    let case = Case::new(Api::OpenAiResponses).await;
    case.tree.skill("long", &"step ".repeat(400));
    let case = under(case, Policy::new().eager(["long"])).await;
    let model = case.model([Turn::text(".")]);
    case.run(&model, json!({"model": "claude-opus-5", "input": "Hi"})).await;
    let prompt = case.agent.toolkit().system_prompt().to_owned();
    assert!(!prompt.contains("step step"));

    let said = |role| json!({"role": role, "content": "Hi"});
    for request in [
        json!({"model": "gpt-5", "input": [said("user"), said("assistant"), said("user")]}),
        json!({"model": "gpt-5", "input": "Go on", "previous_response_id": "resp_1"}),
    ] {
        case.sent(request).await.unwrap();
        assert_eq!(case.agent.toolkit().system_prompt(), prompt);
    }
}

#[tokio::test]
async fn a_host_that_keeps_only_its_own_messages_keeps_the_note_beside_a_restored_skill() {
    for case in cases().await.filter(|case| !case.streamed) {
        let case = crowded(case).await;
        case.agent.toolkit().invoke("refunds").await.unwrap();
        let mut own = ask(&case, PARCEL);
        case.agent.restore(&mut own, 1000).await.unwrap();
        let model = case.model([Turn::text("."), Turn::text(".")]);
        let reply = case.run(&model, own.clone()).await;
        case.api.add_turn(&mut own, reply.response().clone(), &[]).unwrap();
        case.api.add_user_text(&mut own, "thanks!").unwrap();
        case.run(&model, own).await;
        assert!(model.requests().iter().all(|it| it.to_string().contains("parcels: About")));
    }
}
