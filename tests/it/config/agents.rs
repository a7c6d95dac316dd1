//! Each way to give an agent its skills.

use skillbelt::{Overflow, Policy, Toolkit, source::Folder};

use super::*;

async fn deliveries(toolkit: &Toolkit) -> String {
    let plan = toolkit.plan().await.unwrap();
    let mut all: Vec<_> =
        plan.skills.iter().map(|s| format!("{}={}", s.name, s.delivery)).collect();
    all.sort();
    all.join(" ")
}

#[tokio::test]
async fn every_form_loads_beside_the_hosts_own_keys() {
    let tree = project();
    let host = "name: bot\nagent_type: llm\nmodel: gpt-4o-mini\nprompt: ...\n\
        temperature: 0.2\nbudget: ${NOT_OURS}\naccount: 123456789012345678901234\n";
    for (section, expected) in [
        ("skills:\n  - a # a comment\n  - b", "a=lazy b=lazy"),
        ("skills: [a, b]", "a=lazy b=lazy"),
        ("skills: a", "a=lazy"),
        ("skills: a, b", "a=lazy b=lazy"),
        ("skills: true", "a=lazy b=lazy c=lazy"),
        ("skills: [a, b]\nskills_eager: true", "a=eager b=eager"),
        ("skills: [a]\nskills_eager: No", "a=lazy"),
        ("skills: [a]\nskills_eager: ${SKILLBELT_TEST_UNSET:-yes}", "a=eager"),
        ("skills:\n  sourceName: team\n  enabled: true\n  names:\n    - x", "x=lazy"),
        ("skills:\n  sourceName: team", "a=lazy x=lazy"),
        ("skills:\n  sourceName: [team, default]", "a=lazy b=lazy c=lazy x=lazy"),
        ("skills:\n  names: [a, b, c]\n  eager:\n    - a\n    - b", "a=eager b=eager c=lazy"),
        ("skills: { eager: b }", "a=lazy b=eager c=lazy"),
        ("skills: { eager: ALL, search_only: c }", "a=eager b=eager c=search-only"),
        ("skills: [b, team/x]", "b=lazy x=lazy"),
    ] {
        let toolkit = bot(&tree, &format!("{host}{section}")).await.unwrap();
        assert_eq!(deliveries(&toolkit).await, expected, "{section}");
    }
}

#[tokio::test]
async fn an_absent_empty_or_disabled_section_gives_no_skills() {
    let tree = project();
    for section in [
        "model: any",
        "skills:",
        "skills: []",
        "skills: false",
        "skills:\n  names:",
        "skills: { enabled: false, names: [a], eager: [a] }\nskills_eager: true",
    ] {
        let toolkit = bot(&tree, section).await.unwrap();
        assert_eq!((toolkit.system_prompt(), toolkit.tools().len()), ("", 0), "{section}");
    }
}

#[tokio::test]
async fn code_gives_the_same_plan_as_the_file() {
    let tree = project();
    tree.file("texts/entry.md", "* {name}")
        .file("texts/README.md", "")
        .file("texts/._entry.md", [255]);
    let section = "model: gpt-4o\nskills:\n  names: [c, a, b]\n  eager: [b]\n  search_only: [a]\n  \
        budget: 1_000\n  margin: 10\n  on_overflow: error\n  page_tokens: 50\n  export_dir: out\n  \
        tool_names: { load_skill_reference: load }\n  prompts: texts";
    let policy =
        Policy::new().model("gpt-4o").names(["c", "a", "b"]).eager(["b"]).search_only(["a"]);
    let policy = policy.budget(1000).margin(10).on_overflow(Overflow::Error).page_tokens(50);
    let policy = policy.export_dir(tree.path("out")).tool_name("load_skill_reference", "load");

    let from_file = bot(&tree, section).await.unwrap().plan().await.unwrap();
    let skills = Skills::builder().source("default", Folder::new(tree.path("skills")));
    let session = skills.build().await.unwrap().session(None).unwrap();
    let from_code = Toolkit::builder(session).policy(policy.prompt("entry", "* {name}")).await;
    let from_code = from_code.unwrap().plan().await.unwrap();
    assert_eq!(serde_json::json!(from_file), serde_json::json!(from_code));
    assert!(from_file.prompt.contains("* c\n") && from_file.prompt.contains("Body of skills/b."));
}

#[tokio::test]
async fn agents_share_settings_through_anchors() {
    let tree = project();
    let shared = "base: &base { names: [a, b], eager: [a] }\nskills:\n  <<: *base\n  eager: [b]";
    assert_eq!(deliveries(&bot(&tree, shared).await.unwrap()).await, "a=lazy b=eager");
}
