//! A skill is sent again exactly when the model may no longer see it.

use serde_json::json;
use skillbelt::testing::Turn;
use skillbelt::{Api, ErrorCode, O200k, Policy, TokenCounter, ToolCall};

use super::HIDDEN;
use crate::middleware::{Case, LOAD, READ, REFUNDS, cases, load, merged, results};
use crate::support::{Tree, manifest};

const NOTE: &str = "already loaded";

#[tokio::test]
async fn a_second_load_gets_a_note_in_the_same_turn_and_in_later_ones() {
    for case in cases().await {
        let twice = load("refunds").and_call(LOAD, json!({"name": "refunds"}));
        let model = case.model([twice, load("refunds"), Turn::text("Yes.")]);
        let reply = case.run(&model, case.request()).await;
        let [first, second, third] = results(&reply)[..] else { panic!() };
        assert!(first.contains(REFUNDS) && second.contains(NOTE) && third.contains(NOTE));
    }
}

#[tokio::test]
async fn a_body_that_the_host_has_trimmed_is_sent_again() {
    for case in cases().await {
        let script = || case.model([load("refunds"), Turn::text("Yes.")]);
        let request = case.follow(case.run(&script(), case.request()).await, "Again?");
        let trimmed = serde_json::from_str(&request.to_string().replace("30 days", "…")).unwrap();
        assert!(results(&case.run(&script(), trimmed).await)[0].contains(REFUNDS));
    }
}

#[tokio::test]
async fn a_body_that_the_provider_may_have_dropped_is_sent_again() {
    for (api, fields) in [
        (Api::OpenAiResponses, json!({"truncation": "auto"})),
        (Api::OpenAiResponses, json!({"conversation": "conv_1"})),
        (Api::Anthropic, json!({"context_management": {"edits": []}})),
    ] {
        let case = Case::new(api).await;
        let model =
            case.model([load("refunds"), load("tone"), load("refunds"), Turn::text("Yes.")]);
        let reply = case.run(&model, merged(case.request(), fields)).await;
        assert!(results(&reply)[2].contains(REFUNDS));
    }
}

#[tokio::test]
async fn an_eager_skill_is_not_sent_again() {
    let case = Case::new(Api::Anthropic).await;
    let eager = case.tree.toolkit(Policy::new().eager(["refunds"])).await.unwrap();
    let case = case.with(eager);
    let reply = case.run(&case.model([load("refunds"), Turn::text("Yes.")]), case.request()).await;
    assert!(results(&reply)[0].contains(NOTE));
}

#[tokio::test]
async fn invoking_loads_even_a_hidden_skill_without_a_model_round() {
    for case in cases().await {
        case.tree.file("erase/SKILL.md", HIDDEN).file("erase/steps.md", "Step one.");
        let toolkit = case.tree.toolkit(Policy::new()).await.unwrap();
        let case = case.with(toolkit);
        let read = Turn::call(READ, json!({"skill": "erase", "path": "steps.md"}));
        let turn = read.and_call(LOAD, json!({"name": "erase"}));
        let model = case.model([turn.clone(), Turn::text("No."), turn, Turn::text("Done.")]);

        let reply = case.run(&model, case.request()).await;
        assert!(results(&reply).iter().all(|text| text.starts_with("There is no skill")));
        let mut request = case.follow(reply, "/erase");
        let unknown = case.agent.invoke(&mut request, "/erse").await.unwrap_err();
        assert!(
            unknown.code() == ErrorCode::SkillNotFound && unknown.to_string().contains("erase")
        );
        case.agent.invoke(&mut request, "/erase").await.unwrap();
        assert!(request.to_string().contains("Erase it all."));

        let reply = case.run(&model, request).await;
        assert!(results(&reply)[0] == "Step one." && results(&reply)[1].contains(NOTE));
    }
}

#[tokio::test]
async fn restoring_brings_back_what_compaction_lost_and_only_that() {
    for case in cases().await {
        let model = case.model([load("refunds"), load("tone"), Turn::text("Yes.")]);
        let mut whole = case.follow(case.run(&model, case.request()).await, "More?");
        let before = whole.clone();
        assert_eq!(case.agent.restore(&mut whole, 1000).await.unwrap(), Default::default());
        assert_eq!(whole, before);

        let mut short = case.request();
        assert_eq!(
            case.agent.restore(&mut short, 1000).await.unwrap().restored,
            ["tone", "refunds"]
        );
        assert!(case.agent.restore(&mut short, 1000).await.unwrap().restored.is_empty());
        let reply = case.run(&case.model([load("refunds"), Turn::text("Yes.")]), short).await;
        assert!(results(&reply)[0].contains(NOTE));
    }
}

#[tokio::test]
async fn restoring_keeps_to_any_budget_cuts_no_body_and_names_what_it_left_out() {
    let case = Case::new(Api::Anthropic).await;
    let long = "Check the address on every parcel. ".repeat(20);
    let toolkit =
        case.tree.skill("shipping", long.trim()).toolkit(Policy::new().margin(0)).await.unwrap();
    let case = case.with(toolkit);
    for name in ["tone", "refunds", "shipping"] {
        case.agent.toolkit().invoke(name).await.unwrap();
    }
    let mut outcomes = Vec::new();
    for budget in (0..400).step_by(7) {
        let outcome = case.agent.restore(&mut case.request(), budget).await.unwrap();
        assert!(O200k.count(&outcome.text) <= budget);
        assert_eq!(outcome.restored.len() + outcome.omitted.len(), 3);
        assert_eq!(outcome.text.contains("parcel"), outcome.text.contains(long.trim()));
        assert!(
            outcome.text.is_empty() || outcome.omitted.iter().all(|it| outcome.text.contains(it))
        );
        outcomes.push(outcome.restored.join(" "));
    }
    for expected in ["", "refunds tone", "shipping refunds tone"] {
        assert!(outcomes.iter().any(|outcome| outcome == expected), "{outcomes:?}");
    }
}

#[tokio::test]
async fn a_frameworks_history_gets_the_same_notes_again_and_each_skill_once() {
    let tree = Tree::new();
    tree.file("refunds/SKILL.md", manifest("refunds", "Refund an order.", REFUNDS));
    tree.skill("tone", "Be brief.");
    let toolkit = async || tree.toolkit(Policy::new().eager(["auto"])).await.unwrap();
    let say = |role, text: &str| json!({"role": role, "content": text});
    let load = |name| ToolCall::new("1", LOAD, json!({"name": name}));

    let mut messages = vec![say("system", "Sell."), say("user", "Refund my order.")];
    let first = toolkit().await.history(messages.clone()).await.unwrap();
    assert!(matches!(first.notes(), [(1, note)] if note.contains(REFUNDS)));
    assert!(first.call(&load("refunds")).await.text.contains(NOTE));
    let tone = first.call(&load("tone")).await.text;
    assert!(tone.contains("Be brief."));

    messages.extend([say("tool", &tone), say("assistant", "Done."), say("user", "Refund more.")]);
    let second = toolkit().await.history(messages).await.unwrap();
    assert_eq!(second.notes(), first.notes());
    assert!(second.call(&load("tone")).await.text.contains(NOTE));
}
