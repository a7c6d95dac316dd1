//! A model learns nothing of a skill that is hidden or another agent's, by any tool.

use serde_json::json;
use skillbelt::{Delivery, Policy, ToolResult, Toolkit};

use super::{load, read};
use crate::search::decision;
use crate::support::{Tree, call};

const HIDDEN: &str = "---\nname: payroll\ndescription: Salaries, about tone.\ndisable-model-invocation: true\n---\nPay day.";

/// Everything that a model could be shown while it looks for `payroll`.
async fn transcript(base: &Toolkit) -> (String, Vec<ToolResult>, Vec<f32>) {
    let toolkit = base.for_task("payroll salaries").await.unwrap();
    let mut results = Vec::new();
    for name in ["payroll", "Payroll", "payrol", "here/payroll", "payroll@*", "../payroll", ""] {
        results.push(load(&toolkit, name).await);
        results.push(read(&toolkit, name, "rates.md").await);
        results.push(read(&toolkit, name, "SKILL.md").await);
        results.push(
            call(&toolkit, "search_skills", json!({ "queries": [name, "about salaries"] })).await,
        );
    }
    for path in ["../payroll/rates.md", "..", "."] {
        results.push(read(&toolkit, "tone", path).await);
    }
    let scores =
        toolkit.search("about tone", 10).await.unwrap().hits.into_iter().map(|hit| hit.score);
    (toolkit.system_prompt().to_owned(), results, scores.collect())
}

#[tokio::test]
async fn every_answer_is_the_same_as_if_the_skill_did_not_exist() {
    let ours = || {
        let tree = Tree::new();
        tree.skill("tone", "Be brief.").skill("refunds", "Thirty days.");
        tree
    };
    let policy = || Policy::new().eager(["auto"]).search_only(["refunds"]);
    let alone = ours();
    let expected = transcript(&alone.toolkit(policy()).await.unwrap()).await;

    let hidden = ours();
    hidden.file("payroll/SKILL.md", HIDDEN).file("payroll/rates.md", "Rates.");
    assert_eq!(transcript(&hidden.toolkit(policy()).await.unwrap()).await, expected);

    // The other agent goes first, on the same session, so everything that is shared is warm.
    let shared = ours();
    let session =
        shared.skill("payroll", "Salaries.").file("payroll/rates.md", "Rates.").session().await;
    let other = transcript(&Toolkit::new(session.clone(), &policy()).await.unwrap()).await;
    assert!(other.1[0].text.contains("payroll") && !other.1[1].is_error);
    let toolkit = Toolkit::new(session, &policy().names(["refunds", "tone"])).await.unwrap();
    assert_eq!(transcript(&toolkit).await, expected);
    assert!(toolkit.invoke("payroll").await.is_err());
}

#[tokio::test]
async fn only_the_host_can_deliver_a_hidden_skill_and_then_its_files_can_be_read() {
    let tree = Tree::new();
    tree.skill("tone", "Be brief.")
        .file("payroll/SKILL.md", HIDDEN)
        .file("payroll/rates.md", "Rates.");
    let toolkit = tree.toolkit(Policy::new().eager(["payroll"])).await.unwrap();
    assert_eq!(toolkit.warnings()[0].code, "skill_hidden");
    assert_eq!(decision(&toolkit, "payroll").await.delivery, Delivery::Hidden);
    assert!(!toolkit.system_prompt().contains("payroll") && !toolkit.handles("search_skills"));

    assert_eq!(toolkit.activate("payroll").await.unwrap().instructions(), "Pay day.");
    assert!(read(&toolkit, "payroll", "rates.md").await.is_error);
    assert!(toolkit.invoke("/payroll").await.unwrap().contains("Pay day."));
    assert_eq!(read(&toolkit, "payroll", "rates.md").await.text, "Rates.");
}
