//! `eager: auto`

use std::sync::{Arc, Mutex};

use serde_json::json;
use skillbelt::{Delivery, Hooks, Policy, Toolkit};

use super::{crowd, decision};
use crate::support::{Tree, call};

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
        assert_eq!(decision.reason, "auto: it is a clear match for the task");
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
async fn a_doubtful_match_is_inlined_only_if_it_is_small() {
    let shelf = crowd().with("bread-rye", "Bake bread.", &words(100)).with(
        "bread-wheat",
        "Bake bread.",
        &words(2000),
    );
    let toolkit = shelf.toolkit(auto()).await.unwrap().for_task("bake bread").await.unwrap();
    assert_eq!(decision(&toolkit, "bread-rye").await.delivery, Delivery::Eager);
    let large = decision(&toolkit, "bread-wheat").await;
    assert_eq!(large.delivery, Delivery::Lazy);
    assert!(large.reason.contains("a possible match") && large.reason.contains("is worth"));
}

#[tokio::test]
async fn it_keeps_to_its_share_and_comes_after_the_named_skills() {
    let shelf =
        crowd().with("bread", "Bake bread.", &words(1100)).with("rules", "Rules.", &words(1000));
    let bread = async |policy: Policy| {
        let toolkit = shelf.toolkit(policy).await.unwrap().for_task("bake bread").await.unwrap();
        (decision(&toolkit, "bread").await, decision(&toolkit, "rules").await.delivery)
    };
    assert_eq!(bread(auto().budget(3000)).await.0.delivery, Delivery::Eager);
    let (alone, _) = bread(auto().names(["bread", "rules"]).budget(2000)).await;
    assert!(alone.reason.ends_with("auto's share has 1000 left"), "{}", alone.reason);
    let (second, rules) = bread(auto().eager(["auto", "rules"]).budget(3000)).await;
    assert_eq!((second.delivery, rules), (Delivery::Lazy, Delivery::Eager));
}

#[tokio::test]
async fn a_body_hardly_longer_than_its_listing_goes_in_the_stable_block() {
    let tree = Tree::new();
    tree.skill("tone", "Be brief.").skill("bread", &words(500));
    let base = tree.toolkit(auto()).await.unwrap();
    assert!(base.prompt_blocks().0.contains("Be brief.") && !base.system_prompt().contains("step"));
    assert!(decision(&base, "tone").await.reason.contains("hardly longer than its listing"));

    let toolkit = base.for_task("bake bread").await.unwrap();
    assert_eq!(toolkit.prompt_blocks().0, base.system_prompt());
    assert!(toolkit.prompt_blocks().1.contains("step"));
    assert_eq!(toolkit.system_prompt().matches("Be brief.").count(), 1);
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
