//! `search_skills`, as a model meets it.

use serde_json::json;
use skillbelt::testing::{Model, ScriptedModel, Turn};
use skillbelt::{Api, Delivery, ErrorCode, O200k, Policy, TokenCounter};

use super::shelf::Shelf;
use super::{crowd, decision};
use crate::support::call;

fn names(answer: &str) -> Vec<&str> {
    answer.lines().filter_map(|line| Some(line.split_once(": ")?.0)).collect()
}

#[tokio::test]
async fn the_loop_finds_and_loads_an_unlisted_skill_in_every_api() {
    for &api in Api::ALL {
        let shelf = crowd();
        let script = ScriptedModel::deciding(api, |seen| match seen.answered.as_slice() {
            [] => {
                assert!(!seen.system.contains("wine") && seen.system.contains("search_skills"));
                Turn::call("search_skills", json!({ "queries": ["wine for a dish"] }))
            }
            [(_, hits)] => {
                Turn::call("load_skill_reference", json!({ "name": names(&hits.text)[0] }))
            }
            [.., (_, skill)] => Turn::text(&skill.text),
        });
        let model = Model::from(script);
        let agent = model.middleware(shelf.toolkit(Policy::new().budget(600)).await.unwrap());
        let request = model.request("What shall we drink tonight?");
        let reply = agent.run(request, |body| model.send(body)).await.unwrap();
        assert!(reply.text().contains("Fish takes white."), "{api:?}");
        assert_eq!(shelf.fetched(), ["wine-pairing"]);
    }
}

#[tokio::test]
async fn it_is_offered_only_once_something_is_unlisted() {
    let offered = async |policy| crowd().toolkit(policy).await.unwrap().handles("search_skills");
    let few = || Policy::new().names(["tax-returns", "wine-pairing"]);
    assert!(!offered(few()).await);
    assert!(offered(few().search_only(["wine-pairing"])).await);
    assert!(offered(Policy::new().budget(600)).await);
}

#[tokio::test]
async fn a_search_only_skill_stays_out_of_the_prompt_whatever_the_task() {
    for policy in [Policy::new().budget(100_000), Policy::new().budget(600)] {
        let policy = policy.search_only(["wine-pairing"]).eager(["auto"]);
        let base = crowd().toolkit(policy).await.unwrap();
        let toolkit = base.for_task("choose a wine for this dish").await.unwrap();
        assert!(!toolkit.system_prompt().contains("wine"));
        let decision = decision(&toolkit, "wine-pairing").await;
        assert_eq!((decision.delivery, decision.tokens), (Delivery::SearchOnly, 0));
        let answer = call(&toolkit, "search_skills", json!({ "queries": ["wine"] })).await;
        assert_eq!(names(&answer.text), ["wine-pairing"]);
    }
}

#[tokio::test]
async fn a_named_delivery_wins_over_all_and_two_named_ones_are_an_error() {
    let shelf = crowd();
    let few = || Policy::new().names(["tax-returns", "wine-pairing"]);
    for policy in [
        few().eager_all().search_only(["wine-pairing"]),
        few().eager(["tax-returns"]).search_only_all(),
    ] {
        let plan = shelf.toolkit(policy).await.unwrap().plan().await.unwrap();
        let deliveries: Vec<_> = plan.skills.iter().map(|skill| skill.delivery).collect();
        assert_eq!(deliveries, [Delivery::Eager, Delivery::SearchOnly]);
        assert_eq!(plan.warnings, []);
    }
    for policy in [
        few().eager(["tax-returns"]).search_only(["tax-returns"]),
        few().eager_all().search_only_all(),
        few().search_only(["video-editing"]),
    ] {
        let error = shelf.toolkit(policy).await.unwrap_err();
        assert_eq!(error.code(), ErrorCode::ConfigurationInvalid);
        assert!(error.to_string().starts_with("search_only: "), "{error}");
    }
}

#[tokio::test]
async fn each_query_has_its_best_match_shown_once_and_an_eager_one_only_named() {
    let toolkit = crowd().toolkit(Policy::new().eager(["tax-returns"]).budget(600)).await.unwrap();
    let queries = ["lorem ipsum", "video", "wine", "video clips", "tax"];
    let answer = call(&toolkit, "search_skills", json!({ "queries": queries })).await.text;
    assert_eq!(
        names(&answer)[..4],
        ["filler-0000", "video-editing", "wine-pairing", "filler-0001"]
    );
    assert!(answer.starts_with("The skill tax-returns is already loaded"));
    assert!(!names(&answer).contains(&"tax-returns"));
}

#[tokio::test]
async fn the_answer_stays_within_its_cap() {
    let long = "Kettles of every size and colour, for gas or induction hobs. ".repeat(40);
    let shelf = (0..100).fold(Shelf::default(), |s, n| s.with(&format!("kettle-{n}"), &long, ""));
    for (page, cap) in [(8000, 2000), (400, 400)] {
        let policy = Policy::new().search_only_all().margin(0).page_tokens(page);
        let toolkit = shelf.toolkit(policy).await.unwrap();
        let answer =
            call(&toolkit, "search_skills", json!({ "queries": vec!["kettle"; 16] })).await;
        let tokens = O200k.count(&answer.text);
        assert!((cap / 2..=cap).contains(&tokens), "{tokens}");
        assert!(answer.text.contains("…\n"));
    }
}

#[tokio::test]
async fn loose_arguments_are_taken_and_wrong_ones_explained() {
    let toolkit = crowd().toolkit(Policy::new().budget(600)).await.unwrap();
    for arguments in [json!({ "queries": "wine" }), json!({ "query": "wine" })] {
        assert_eq!(names(&call(&toolkit, "search_skills", arguments).await.text), ["wine-pairing"]);
    }
    for queries in [json!([]), json!([1]), json!(null), json!(vec!["wine"; 17])] {
        let result = call(&toolkit, "search_skills", json!({ "queries": queries })).await;
        assert!(result.is_error && result.text.contains("1 to 16 strings"), "{}", result.text);
    }
    let nothing = call(&toolkit, "search_skills", json!({ "queries": ["zeppelin", " "] })).await;
    assert!(!nothing.is_error && nothing.text.starts_with("No skill matches"));
}
