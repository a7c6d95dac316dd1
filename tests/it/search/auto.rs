//! `eager: auto`

use std::sync::{Arc, Mutex};

use serde_json::json;
use skillbelt::{Delivery, Hooks, Policy, Toolkit};

use super::{crowd, decision};
use crate::support::call;

fn auto() -> Policy {
    Policy::new().eager(["auto"]).margin(0)
}

fn words(count: usize) -> String {
    "step ".repeat(count)
}

#[tokio::test]
async fn a_clear_match_is_inlined_beside_its_description_and_nothing_else_is_downloaded() {
    for budget in [800, 100_000] {
        let shelf = crowd();
        let base = shelf.toolkit(auto().budget(budget)).await.unwrap();
        assert_eq!(shelf.fetched(), [""; 0]);
        let toolkit = base.for_task("Which wine suits this dish?").await.unwrap();

        let decision = decision(&toolkit, "wine-pairing").await;
        assert_eq!(decision.delivery, Delivery::Eager);
        assert_eq!(decision.reason, "auto: a confident match for a message");
        assert_eq!(toolkit.prompt_blocks().0, base.prompt_blocks().0);
        assert!(toolkit.prompt_blocks().1.contains("Fish takes white."));
        assert!(toolkit.system_prompt().contains("wine-pairing: Choose a wine"));
        assert_eq!(shelf.fetched(), ["wine-pairing"]);
        let again = call(&toolkit, "load_skill_reference", json!({ "name": "wine-pairing" })).await;
        assert!(again.text.contains("already loaded"));
    }
}

#[tokio::test]
async fn a_chance_word_or_a_wide_tie_downloads_nothing() {
    let shelf = crowd();
    let base = shelf.toolkit(auto()).await.unwrap();
    for task in ["How do I join the gym?", "lorem ipsum dolor", ""] {
        assert!(!base.for_task(task).await.unwrap().system_prompt().contains("<skill_content"));
    }
    assert_eq!(shelf.fetched(), [""; 0]);
}

#[tokio::test]
async fn without_a_budget_a_long_skill_fits_on_any_turn_and_is_sent_once() {
    let shelf = crowd().with("bread", "Bake bread.", &words(8000));
    let toolkit =
        shelf.toolkit(Policy::new().eager(["auto"]).model("claude-opus-5")).await.unwrap();
    assert!(
        toolkit.note("Choose a wine for this dish").await.unwrap().contains("Fish takes white.")
    );
    assert!(toolkit.note("How do I bake bread?").await.unwrap().contains(words(8000).trim()));
    for message in ["thanks!", "ok go on", "Bake more bread"] {
        assert_eq!(toolkit.note(message).await.unwrap(), "");
    }
}

#[tokio::test]
async fn a_confident_match_that_stays_out_is_named_once() {
    let shelf = crowd().with("bread", "Bake bread.", &words(1100));
    let toolkit = shelf.toolkit(auto().note_budget(500)).await.unwrap();
    let plan =
        toolkit.plan_turns(&["How do I bake bread?", "Can I bake bread twice?"]).await.unwrap();
    assert!(plan.turns[0].text.contains("Most likely to fit this message: bread."));
    assert!(plan.turns[0].tokens <= 500 && plan.turns[1].text.is_empty());

    let bread = plan.skills.iter().find(|skill| skill.name == "bread").unwrap();
    let needs = bread.reason.rsplit(' ').next().unwrap().parse().unwrap();
    let roomy = shelf.toolkit(auto().note_budget(needs)).await.unwrap();
    assert!(roomy.note("How do I bake bread?").await.unwrap().contains("step step"));
}

#[tokio::test]
async fn in_the_prompt_it_comes_after_the_named_skills_within_one_budget() {
    let shelf =
        crowd().with("bread", "Bake bread.", &words(1100)).with("rules", "Rules.", &words(1000));
    let deliveries = async |policy: Policy| {
        let policy = policy.names(["bread", "rules", "tax-returns"]).budget(2000);
        let toolkit = shelf.toolkit(policy).await.unwrap().for_task("bake bread").await.unwrap();
        [decision(&toolkit, "bread").await.delivery, decision(&toolkit, "rules").await.delivery]
    };
    assert_eq!(deliveries(auto()).await, [Delivery::Eager, Delivery::Lazy]);
    assert_eq!(
        deliveries(auto().eager(["auto", "rules"])).await,
        [Delivery::Lazy, Delivery::Eager]
    );
}

#[tokio::test]
async fn hooks_see_and_can_refuse_what_it_chooses() {
    let seen = Arc::new(Mutex::new(Vec::new()));
    let log = seen.clone();
    let hooks = Hooks::new()
        .allow(
            |skill, _| {
                if skill.name().as_str() == "tax-returns" { Err("no".into()) } else { Ok(()) }
            },
        )
        .observe(move |event| log.lock().unwrap().push(event.skill.name().to_string()));
    let session = crowd().builder().build().unwrap().session("shelf");
    let base = Toolkit::builder(session).policy(auto()).hooks(hooks).await.unwrap();

    let refused = base.for_task("file my tax return").await.unwrap();
    assert!(!refused.system_prompt().contains("1040"));
    assert!(decision(&refused, "tax-returns").await.reason.ends_with("(load_refused)"));
    base.for_task("choose a wine").await.unwrap();
    assert_eq!(*seen.lock().unwrap(), ["wine-pairing"]);
}
