//! Saying which skills an agent has: all but some, by glob, by predicate, at one version.

use serde_json::json;
use skillbelt::{Delivery, ErrorCode, Overflow, Policy, Skills, Toolkit};

use crate::search::decision;
use crate::support::{Tree, versioned};

fn tree() -> Tree {
    let tree = Tree::new();
    for name in ["billing-invoices", "billing-refunds", "tone"] {
        tree.skill(name, "Steps.");
    }
    tree
}

fn names(toolkit: &Toolkit) -> String {
    toolkit.skills().map(|(entry, _)| entry.id()).collect::<Vec<_>>().join(" ")
}

#[tokio::test]
async fn globs_exclusions_and_predicates_choose_the_skills() {
    let from_json = |value| serde_json::from_value::<Policy>(value).unwrap();
    for (policy, expected) in [
        (Policy::new().exclude(["tone"]), "billing-invoices billing-refunds"),
        (Policy::new().exclude(["here/Billing-*"]), "tone"),
        (
            Policy::new().names(["tone", "billing-*"]).exclude(["*-refunds"]),
            "tone billing-invoices",
        ),
        (
            Policy::new().filter(|entry| entry.name != "tone").eager(["tone"]),
            "billing-invoices billing-refunds",
        ),
        (
            from_json(json!({"names": ["billing-*"], "exclude": "billing-refunds"})),
            "billing-invoices",
        ),
        (from_json(json!({"enabled": false})), ""),
    ] {
        assert_eq!(names(&tree().toolkit(policy).await.unwrap()), expected);
    }
    let policy = Policy::new().eager(["billing-*"]).search_only(["billing-refunds"]);
    let toolkit = tree().toolkit(policy).await.unwrap();
    assert_eq!(decision(&toolkit, "billing-invoices").await.delivery, Delivery::Eager);
    assert_eq!(decision(&toolkit, "billing-refunds").await.delivery, Delivery::SearchOnly);
}

#[tokio::test]
async fn two_predicates_on_one_catalog_share_no_selection() {
    let session = tree().session().await;
    for name in ["tone", "billing-refunds"] {
        let policy = Policy::new().filter(move |entry| entry.name == name);
        assert_eq!(names(&Toolkit::new(session.clone(), &policy).await.unwrap()), name);
    }
}

#[tokio::test]
async fn what_would_grant_more_than_it_says_is_an_error() {
    for (policy, expected) in [
        (
            Policy::new().names(["!tone"]),
            "names: `!tone`: a name can't be negated; list it under `exclude`",
        ),
        (
            Policy::new().exclude(["tome"]),
            "exclude: there is no skill `tome`; did you mean `tone`?",
        ),
        (Policy::new().pin(["tone"]), "pin: `tone` needs a version or a range, as in `tone@1.2.0`"),
    ] {
        assert_eq!(tree().toolkit(policy).await.unwrap_err().to_string(), expected);
    }
    let error = serde_json::from_value::<Policy>(json!({"exlude": ["tone"]})).unwrap_err();
    assert!(error.to_string().contains("did you mean `exclude`?"), "{error}");
}

#[test]
fn one_skill_is_pinned_without_naming_the_others() {
    let tree = Tree::new();
    for (name, version) in [("one", "1.0.0"), ("one", "2.0.0"), ("two", "1.0.0")] {
        tree.file(
            &format!("{name}/SKILL.md"),
            versioned(name, version, &format!("{name} {version}")),
        );
        tree.json(&["push", name]);
    }
    for pin in ["[one@1.0.0]", "{one: ^1}"] {
        tree.file(
            "skillbelt.yaml",
            format!("agents: {{a: {{skills: {{eager: all, pin: {pin}}}}}}}"),
        );
        let prompt = tree.json(&["plan", "--agent", "a"])["prompt"].to_string();
        assert!(prompt.contains("one 1.0.0") && prompt.contains("two 1.0.0"), "{prompt}");
    }
}

#[tokio::test]
async fn an_agent_goes_on_without_a_withdrawn_skill_but_not_with_a_typo() {
    let tree = tree();
    let client = tree.client();
    let toolkit = |policy: Policy| Toolkit::builder(client.session("here")).policy(policy);
    let policy = Policy::new().names(["tone", "billing-refunds"]).eager(["billing-refunds"]);
    toolkit(policy.clone()).await.unwrap();
    std::fs::remove_dir_all(tree.path("billing-refunds")).unwrap();

    let without = toolkit(policy.clone()).await.unwrap();
    assert_eq!(
        (names(&without).as_str(), without.warnings()[0].code.as_str()),
        ("tone", "skill_withdrawn")
    );
    for policy in [policy.on_overflow(Overflow::Error), Policy::new().names(["tone", "billing"])] {
        assert_eq!(toolkit(policy).await.unwrap_err().code(), ErrorCode::SkillNotFound);
    }
}

#[tokio::test]
async fn agents_with_equal_policies_are_each_blamed_for_their_own() {
    let tree = Tree::new();
    tree.skill("skills/tone", "Be brief.").file(
        "skillbelt.yaml",
        "sources: {default: ./skills}\nagents:\n  a: {skills: {budget: 5}}\n  b: {skills: {budget: 5}}",
    );
    let skills = Skills::from_config(tree.path("skillbelt.yaml")).await.unwrap();
    for (agent, place) in [("a", ":3: agents.a."), ("b", ":4: agents.b.")] {
        let error = skills.toolkit(agent).await.unwrap_err().to_string();
        assert!(error.contains(place), "{error}");
    }
}

#[test]
fn a_skill_whose_release_is_withdrawn_comes_back_through_no_glob_and_fails_no_other() {
    let tree = Tree::new();
    for (name, version) in [("one", "1.0.0"), ("one", "2.0.0"), ("two", "1.0.0")] {
        tree.file(&format!("{name}/SKILL.md"), versioned(name, version, "Steps."));
        tree.json(&["push", name]);
    }
    tree.json(&["remove", "one@1.0.0"]);
    for skills in ["names: [one@^1, '*']", "names: ['*@^1']", "pin: ['*@^1']"] {
        tree.file("skillbelt.yaml", format!("agents: {{a: {{skills: {{{skills}}}}}}}"));
        let prompt = tree.json(&["plan", "--agent", "a"])["prompt"].to_string();
        assert!(!prompt.contains("one: ") && prompt.contains("two: "), "{skills}: {prompt}");
    }
}

#[tokio::test]
async fn a_glob_knows_a_skill_by_its_category_and_its_declared_name() {
    let tree = Tree::new();
    tree.skill("internal/secret", "").skill("Admin_Tools", "").skill("tone", "");
    let toolkit = tree.toolkit(Policy::new().exclude(["internal/*", "Admin_*"])).await.unwrap();
    assert_eq!(names(&toolkit), "tone");
}
