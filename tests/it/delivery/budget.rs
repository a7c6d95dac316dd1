//! How the budget is spent, and what is counted to find that out.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::json;
use skillbelt::{Api, Delivery, ErrorCode, Middleware, Overflow, Policy, TokenCounter};

use super::{load, tool_names};
use crate::search::decision;
use crate::search::shelf::{Shelf, toolkit};
use crate::support::call;

fn shelf() -> Shelf {
    let sizes = [("small", 100), ("medium", 400), ("large", 20_000)];
    sizes.iter().fold(Shelf::default(), |shelf, (name, words)| {
        shelf.with(name, "Steps.", &"step ".repeat(*words))
    })
}

#[tokio::test]
async fn eager_skills_are_served_in_order_and_one_that_does_not_fit_is_lazy() {
    let plan = async |order: [&str; 3], budget| {
        let toolkit = shelf().toolkit(Policy::new().eager(order).budget(budget).margin(0)).await;
        let plan = toolkit.unwrap().plan().await.unwrap();
        let eager = plan.skills.into_iter().filter(|skill| skill.delivery == Delivery::Eager);
        (eager.map(|skill| skill.name).collect::<Vec<_>>().join(" "), plan.warnings.len())
    };
    assert_eq!(plan(["large", "medium", "small"], 650).await, ("medium".into(), 2));
    assert_eq!(plan(["small", "medium", "large"], 650).await, ("small".into(), 2));
    assert_eq!(plan(["large", "medium", "small"], 800).await, ("medium small".into(), 1));
}

#[tokio::test]
async fn without_a_budget_every_eager_body_is_inlined_and_only_the_listing_is_held() {
    for (count, delivery) in
        [(300, Delivery::Lazy), (1000, Delivery::NameOnly), (3000, Delivery::SearchOnly)]
    {
        let policy = Policy::new().eager(["large"]).margin(0);
        let toolkit = shelf().padded(count).toolkit(policy).await.unwrap();
        let (large, plan) = (decision(&toolkit, "large").await, toolkit.plan().await.unwrap());
        assert!(large.tokens > 20_000 && plan.tokens - large.tokens <= 8000 + 255);
        assert!(plan.skills.iter().all(|skill| skill.delivery == delivery || *skill == large));
    }
}

#[tokio::test]
async fn a_demoted_skill_names_a_budget_that_works() {
    for (count, margin) in [(0, 25), (3, 80), (200, 0), (200, 80)] {
        let policy = Policy::new().eager(["medium", "small"]).margin(margin);
        let shelf = shelf().padded(count);
        let short = shelf.toolkit(policy.clone().budget(500)).await.unwrap();
        let medium = decision(&short, "medium").await;
        assert!(medium.reason.ends_with(&format!("a budget of {}", medium.needs_budget.unwrap())));
        for name in ["medium", "small"] {
            let budget = decision(&short, name).await.needs_budget.unwrap_or(500);
            let toolkit = shelf.toolkit(policy.clone().budget(budget)).await.unwrap();
            assert_eq!(decision(&toolkit, name).await.delivery, Delivery::Eager);
        }
    }
}

#[tokio::test]
async fn the_requests_model_sets_the_margin_where_the_policy_names_none() {
    let sent = async |policy: Policy, model: &str| {
        let toolkit = shelf().toolkit(policy.eager(["medium"]).budget(900)).await.unwrap();
        let request = json!({"model": model, "messages": [{"role": "user", "content": "Hi"}]});
        let agent = Middleware::new(toolkit, Api::Anthropic);
        let body = agent.exchange(request).await.unwrap().body().to_string();
        (body.contains("step step"), agent.toolkit().plan().await.unwrap().margin)
    };
    assert_eq!(sent(Policy::new(), "llama3").await, (true, 25));
    assert_eq!(sent(Policy::new(), "claude-opus-5").await, (false, 90));
    assert_eq!(sent(Policy::new().margin(10), "claude-opus-5").await, (true, 10));
}

#[tokio::test]
async fn what_cannot_fit_is_an_error_where_the_operator_asks_or_nothing_would() {
    let strict = Policy::new().eager(["large"]).budget(1000).on_overflow(Overflow::Error);
    let error = shelf().toolkit(strict).await.unwrap_err();
    assert_eq!(error.code(), ErrorCode::BudgetExceeded);
    assert!(
        error.to_string().starts_with("eager: `large` can't be eager: it needs a budget of 25"),
        "{error}"
    );

    for shelf in [shelf(), shelf().padded(100)] {
        let error = shelf.toolkit(Policy::new().budget(50)).await.unwrap_err().to_string();
        let least = error.split(' ').find_map(|word| word.parse().ok()).unwrap();
        shelf.toolkit(Policy::new().budget(least)).await.unwrap();
    }
}

#[tokio::test]
async fn the_margin_is_that_of_the_models_family() {
    let exact = ["gpt-4o-mini", "openai/gpt-5", "o3", "ft:gpt-4o:acme::1"];
    let unknown = ["llama3", "gpt-4", "qwen-gpt-5-distill", ""];
    let earlier = ["claude-haiku-4-5", "claude-sonnet-4-20250514", "anthropic/claude-3.7-sonnet"];
    let current = ["us.anthropic.claude-opus-4-7", "anthropic/claude-opus-4.8", "Claude-Next-9"];
    let families = [(&exact[..], 1000), (&unknown, 800), (&earlier, 666), (&current, 526)];
    for (model, limit) in
        families.iter().flat_map(|(models, limit)| models.iter().map(|model| (*model, *limit)))
    {
        let toolkit = shelf().toolkit(Policy::new().model(model).budget(1000)).await.unwrap();
        assert_eq!(toolkit.plan().await.unwrap().limit, Some(limit), "{model}");
    }
}

#[tokio::test]
async fn only_tools_with_something_to_give_are_offered() {
    let none = Shelf::default().toolkit(Policy::new().budget(0)).await.unwrap();
    assert_eq!((none.system_prompt(), tool_names(&none)), ("", vec![]));
    assert_eq!(tool_names(&shelf().toolkit(Policy::new().eager_all()).await.unwrap()), [""; 0]);
    let lazy = shelf().toolkit(Policy::new()).await.unwrap();
    assert_eq!(tool_names(&lazy), ["load_skill_reference", "read_resource"]);
}

#[tokio::test]
async fn the_fixed_text_and_all_three_tools_stay_within_255_tokens() {
    let toolkit = shelf()
        .padded(2000)
        .toolkit(Policy::new().always_listed(["small"]).budget(500))
        .await
        .unwrap();
    let plan = toolkit.plan().await.unwrap();
    let skills: usize = plan.skills.iter().map(|skill| skill.tokens).sum();
    assert!(plan.tools.len() == 3 && skills > 0);
    assert!(plan.tokens - skills <= 255, "{}", plan.tokens - skills);
}

/// Counts words, and how often it is asked.
#[derive(Clone, Default)]
struct Tally(Arc<AtomicUsize>);

impl TokenCounter for Tally {
    fn name(&self) -> &str {
        "words"
    }

    fn count(&self, text: &str) -> usize {
        self.0.fetch_add(1, Ordering::Relaxed);
        text.split_whitespace().count()
    }
}

#[tokio::test]
async fn nothing_is_counted_while_bytes_decide_or_counted_again_for_a_new_toolkit() {
    let tally = Tally::default();
    let policy = || Policy::new().counter(tally.clone()).eager(["small"]).search_only(["large"]);
    let small =
        shelf().toolkit(policy().budget(4000)).await.unwrap().for_task("steps").await.unwrap();
    assert!(!load(&small, "medium").await.is_error);
    assert!(
        call(&small, "search_skills", json!({ "queries": ["steps"] })).await.text.contains("large")
    );
    assert_eq!(tally.0.load(Ordering::Relaxed), 0);

    let client = shelf().padded(5000).builder().build().unwrap();
    toolkit(&client, &policy().budget(500)).await.unwrap();
    assert!((1..200).contains(&tally.0.swap(0, Ordering::Relaxed)));
    toolkit(&client, &policy().budget(500)).await.unwrap();
    assert_eq!(tally.0.load(Ordering::Relaxed), 0);
}

#[tokio::test]
async fn skills_that_all_fit_whole_need_no_room_for_tools_or_a_listing() {
    let shelf =
        Shelf::default().with("a", "First.", &"step ".repeat(60)).with("b", "Second.", "Go.");
    let plan = async |policy: Policy| {
        shelf.toolkit(policy.eager_all().margin(0)).await.unwrap().plan().await.unwrap()
    };
    let unlimited = plan(Policy::new()).await;
    for budget in unlimited.tokens..unlimited.tokens + 200 {
        assert_eq!(plan(Policy::new().budget(budget)).await.prompt, unlimited.prompt, "{budget}");
    }
}

#[tokio::test]
async fn a_hidden_skill_beside_eager_ones_keeps_the_tool_that_reads_its_files() {
    let tree = crate::support::Tree::new();
    tree.skill("a", "Go.").file("h/SKILL.md", "---\ndisable-model-invocation: true\n---\nHush.");
    let toolkit = tree.toolkit(Policy::new().eager_all()).await.unwrap();
    assert_eq!(tool_names(&toolkit), ["read_resource"]);
}
