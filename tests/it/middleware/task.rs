//! The block that depends on the task: planned once, after the stable one, and the same bytes on
//! every later turn.

use skillbelt::testing::Turn;

use super::*;

const REFUND: &str = "Which refunds apply?";
const PARCEL: &str = "Where are my parcels?";

/// More skills than the budget can list.
async fn crowded(case: Case) -> Case {
    for number in 0..200 {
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

/// The system prompt that a model would get for `request`.
async fn prompt(case: &Case, request: Value) -> String {
    let echo = ScriptedModel::deciding(case.api, |seen| Turn::text(&seen.system));
    case.run(&echo, request).await.text()
}

#[tokio::test]
async fn it_follows_the_marked_stable_block_which_all_conversations_share() {
    let case = crowded(Case::new(Api::Anthropic).await).await;
    let refund = case.sent(ask(&case, REFUND)).await.unwrap();
    let parcel = case.sent(ask(&case, PARCEL)).await.unwrap();
    assert_eq!((&refund["tools"], &refund["system"][0]), (&parcel["tools"], &parcel["system"][0]));
    for (request, listed, unlisted) in
        [(refund, "refunds:", "parcels:"), (parcel, "parcels:", "refunds:")]
    {
        let [stable, task] = &request["system"].as_array().unwrap()[..] else {
            panic!("{request}")
        };
        assert!(stable["cache_control"].is_object() && task["cache_control"].is_null());
        assert!(task.to_string().contains(listed) && !task.to_string().contains(unlisted));
    }
}

#[tokio::test]
async fn later_turns_get_the_same_bytes_whoever_sends_them() {
    for case in cases().await.filter(|case| !case.streamed) {
        let mut case = crowded(case).await;
        let first = prompt(&case, ask(&case, REFUND)).await;
        let model = case.model([load("refunds"), Turn::text("These.")]);
        let whole = case.follow(case.run(&model, ask(&case, REFUND)).await, PARCEL);
        // A host that stores only the messages, and builds the rest afresh.
        let mut bare = ask(&case, REFUND);
        case.api
            .add_turn(
                &mut bare,
                case.model([Turn::text("These.")]).send(ask(&case, REFUND).into()).await.unwrap(),
                &[],
            )
            .unwrap();
        case.api.add_user_text(&mut bare, PARCEL).unwrap();

        for request in [whole, bare] {
            assert_eq!(prompt(&case, request.clone()).await, first);
            let snapshot = case.agent.toolkit().snapshot().await.unwrap();
            let resumed = Toolkit::builder(case.tree.client().session("here")).resume(&snapshot);
            case = case.with(resumed.await.unwrap());
            assert_eq!(prompt(&case, request.clone()).await, first);
            case = renewed(case).await;
            assert_eq!(prompt(&case, request).await, first);
        }
    }
}

#[tokio::test]
async fn a_summary_in_place_of_the_first_message_is_no_new_task() {
    for case in cases().await.filter(|case| !case.streamed) {
        let mut case = crowded(case).await;
        // With a stable block, without one, and with bodies in the task's.
        for policy in [Policy::new().eager(["tone"]), Policy::new(), Policy::new().eager(["auto"])]
        {
            case = under(case, policy.clone()).await;
            let first = prompt(&case, ask(&case, REFUND)).await;
            let sent = case.sent(ask(&case, REFUND)).await.unwrap().to_string();
            let compacted: Value = serde_json::from_str(&sent.replace(REFUND, PARCEL)).unwrap();
            assert_eq!(prompt(&case, compacted.clone()).await, first);

            case = under(case, policy).await;
            for _ in 0..2 {
                assert_eq!(case.sent(compacted.clone()).await.unwrap(), compacted);
            }
            let reply = case.run(&case.model([load("parcels"), Turn::text(".")]), compacted).await;
            assert!(results(&reply)[0].contains("Ask the carrier."));
        }
    }
}

#[tokio::test]
async fn a_body_that_the_task_brought_in_is_not_sent_again_even_after_a_resume() {
    let case =
        under(crowded(Case::new(Api::Anthropic).await).await, Policy::new().eager(["auto"])).await;
    let request = case.sent(ask(&case, PARCEL)).await.unwrap();
    assert!(request["system"].to_string().contains("Ask the carrier."));
    let snapshot = case.agent.toolkit().snapshot().await.unwrap();
    assert!(!snapshot.to_json().contains("Ask the carrier."));

    let resumed = Toolkit::builder(case.tree.client().session("here")).resume(&snapshot);
    let case = case.with(resumed.await.unwrap());
    let model = case.model([load("parcels"), Turn::text(".")]);
    assert!(results(&case.run(&model, request.clone()).await)[0].contains("already loaded"));
    assert_eq!(model.requests()[0], request);
}

#[tokio::test]
async fn a_stored_conversation_keeps_the_block_of_its_first_turn() {
    let case = crowded(Case::new(Api::OpenAiResponses).await).await;
    let turn = |text| json!({"conversation": "conv_1", "input": text});
    assert_eq!(prompt(&case, turn(REFUND)).await, prompt(&case, turn(PARCEL)).await);
}

#[tokio::test]
async fn a_later_question_finds_its_skill_by_searching() {
    for case in cases().await {
        let case = crowded(case).await;
        let model = ScriptedModel::skill_reader(case.api);
        let next = case.follow(case.run(&model, ask(&case, REFUND)).await, PARCEL);
        let reply = case.run(&model, next).await;
        assert_eq!(reply.rounds()[0].answered[0].0.name, "search_skills");
        assert!(reply.text().contains("Ask the carrier."));
    }
}
