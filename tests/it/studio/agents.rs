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
async fn the_playground_reports_each_round_of_each_delivery() {
    let tree = Tree::new();
    let (studio, lazy, eager) = start(&tree).await;
    for (settings, calls) in [(lazy, vec![1, 0]), (eager, vec![0])] {
        let run =
            json!({"agent": "support", "settings": settings, "task": "How long do refunds take?"});
        let lines = studio.post("run", &run).send().await.unwrap().text().await.unwrap();
        let events: Vec<Value> = lines.lines().map(|l| serde_json::from_str(l).unwrap()).collect();
        let of = |kind: &'static str| events.iter().filter(move |event| event["type"] == kind);
        let made: Vec<_> =
            of("round").map(|round| round["calls"].as_array().unwrap().len()).collect();
        assert_eq!(made, calls);
        let said: String = of("text").map(|event| event["text"].as_str().unwrap()).collect();
        assert!(said.starts_with("[scripted]") && said.contains("five days"), "{said}");
        assert_eq!(events.last().unwrap()["type"], "done");
    }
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
