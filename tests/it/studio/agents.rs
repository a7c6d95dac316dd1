use reqwest::Method;
use serde_json::{Value, json};

use super::{Studio, config, ok, refused};
use crate::support::Tree;

const CONFIG: &str = "\
sources:
  team: ./team
agents:
  support:
    model: gpt-4o-mini # the host's
    skills: { sourceName: team, eager: [] }
";

async fn start(tree: &Tree) -> (Studio, Value, Value) {
    tree.skill("team/refunds", "Refunds take five days.").skill("team/tone", "Be brief.");
    let studio = Studio::start(tree.file("skillbelt.yaml", CONFIG));
    let lazy = studio.get("agent?agent=support").await;
    let mut eager = lazy.clone();
    eager["eager"] = json!(["refunds"]);
    (studio, lazy, eager)
}

#[tokio::test]
async fn the_preview_is_what_the_host_gets_once_it_is_saved() {
    let tree = Tree::new();
    let (studio, lazy, eager) = start(&tree).await;
    let change = json!({"agent": "support", "settings": eager, "base": lazy});
    let mut preview = ok(studio.post("plan", &change)).await;
    for (skill, address) in [(0, "team/refunds"), (1, "team/tone")] {
        let skill = preview["skills"][skill].as_object_mut().unwrap();
        assert_eq!(skill.remove("address").unwrap(), address);
    }
    assert_eq!(config(&tree), CONFIG);

    ok(studio.post("agent", &change)).await;
    assert_eq!(config(&tree), CONFIG.replace("[]", "[refunds]"));
    let plan = tree.json(&["plan", "--agent", "support"]);
    assert_eq!(plan["skills"][0]["delivery"], "eager");
    for key in ["prompt", "tools", "tokens", "skills"] {
        assert_eq!(preview[key], plan[key], "{key}");
    }
    refused(studio.post("agent", &change), "conflict").await;
}

#[tokio::test]
async fn a_change_that_would_break_the_host_is_not_saved() {
    let tree = Tree::new();
    let (studio, lazy, _) = start(&tree).await;
    for (key, value, code) in [
        ("names", json!(["refund"]), "skill_not_found"),
        ("budget", json!("${HOME}"), "configuration_invalid"),
    ] {
        let mut change = json!({"agent": "support", "settings": lazy, "base": lazy});
        change["settings"][key] = value;
        refused(studio.post("agent", &change), code).await;
    }
    let removal = studio.request(Method::DELETE, "source?source=team");
    let why = refused(removal, "configuration_invalid").await;
    assert!(why.contains("agents.support"), "{why}");
    assert_eq!(config(&tree), CONFIG);
}

#[tokio::test]
async fn an_agent_that_is_gone_is_neither_shown_nor_saved() {
    let tree = Tree::new();
    let (studio, lazy, eager) = start(&tree).await;
    let renamed = CONFIG.replace("support", "help");
    tree.file("skillbelt.yaml", &renamed);
    assert_eq!(studio.get("agent?agent=support").await, Value::Null);
    let change = json!({"agent": "support", "settings": eager, "base": lazy});
    refused(studio.post("agent", &change), "conflict").await;
    refused(studio.post("agent", &json!({"agent": "help", "settings": eager})), "conflict").await;
    assert_eq!(config(&tree), renamed);
}

#[tokio::test]
async fn an_agent_is_never_left_naming_a_skill_that_its_sources_lack() {
    let tree = Tree::new();
    let text = "sources: { default: ./team }\nagents: { bot: { skills: [tone] } }\n";
    tree.skill("team/tone", "Be brief.").skill("other/x", "Hi.").file("skillbelt.yaml", text);
    let removal = Studio::start(&tree);
    refused(removal.request(Method::DELETE, "source?source=default"), "configuration_invalid")
        .await;

    let studio = Studio::with(&tree, &["--source", "./other"], &[]);
    let base = studio.get("agent?agent=bot").await;
    let mut change = json!({"agent": "bot", "settings": base, "base": base});
    change["settings"]["names"] = json!(["x"]);
    assert!(refused(studio.post("agent", &change), "skill_not_found").await.contains("--source"));
    assert_eq!(config(&tree), text);
}
