use serde_json::{Value, json};
use skillbelt::Api;

use super::{Studio, ok};
use crate::support::Tree;

const CONFIG: &str = "\
agents:
  support: { model: gpt-4o-mini, skills: &shared { listing: names } }
  other: { skills: *shared }
";

async fn start(tree: &Tree, arguments: &[&str]) -> (Studio, Value) {
    tree.skill("skills/refunds", "Refunds take five days.");
    tree.skill("skills/shipping", "Shipping is on Tuesdays.");
    let studio = Studio::with(tree.file("skillbelt.yaml", CONFIG), arguments, &[]);
    let settings = studio.get("agent?agent=support").await;
    (studio, json!({"agent": "support", "settings": settings, "for_run": true}))
}

struct Events(Vec<Value>);

impl Events {
    async fn of(studio: &Studio, run: &Value) -> Self {
        let lines = studio.post("run", run).send().await.unwrap().text().await.unwrap();
        Self(lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect())
    }

    fn all(&self, kind: &str, field: &str) -> Vec<&Value> {
        self.0.iter().filter(|event| event["type"] == kind).map(|event| &event[field]).collect()
    }

    fn text(&self, kind: &str) -> String {
        self.all(kind, "text").iter().map(|text| text.as_str().unwrap()).collect()
    }

    fn calls(&self) -> Vec<usize> {
        self.all("round", "calls").iter().map(|calls| calls.as_array().unwrap().len()).collect()
    }
}

#[tokio::test]
async fn each_api_holds_a_conversation_under_each_delivery() {
    for api in Api::ALL {
        let tree = Tree::new();
        let (studio, mut run) = start(&tree, &["--api", &api.to_string()]).await;
        for (eager, calls) in [(json!([]), vec![1, 0]), (json!("all"), vec![0])] {
            let is_lazy = calls.len() > 1;
            (run["settings"]["eager"], run["after"]) = (eager, Value::Null);
            for (task, skill, answer) in [
                ("How long do refunds take?", "refunds", "five days"),
                ("On which day of the week is your shipping?", "shipping", "Tuesdays"),
            ] {
                run["task"] = task.into();
                let events = Events::of(&studio, &run).await;
                let shown = format!("{api}: {}", json!(events.0));
                assert_eq!(events.calls(), calls, "{shown}");
                assert!(events.text("text").contains(answer), "{shown}");
                let note = events.text("note");
                assert_eq!(note.contains(&format!("{skill}: About")), is_lazy, "{shown}");
                run["after"] = events.all("done", "answer")[0].clone();
            }
            // The conversation has that skill's entry by now, and keeps the text that it began with.
            tree.skill("skills/refunds", "Refunds take a year.");
            run["task"] = "How long do refunds take?".into();
            let again = Events::of(&studio, &run).await;
            assert!(again.text("note").is_empty() && again.text("text").contains("five days"));
            tree.skill("skills/refunds", "Refunds take five days.");
        }
    }
}

#[tokio::test]
async fn it_plans_for_the_model_in_use() {
    let tree = Tree::new();
    let model = ["--base-url", "http://127.0.0.1:1/v1", "--model", "claude-opus-5"];
    let (studio, mut trial) = start(&tree, &model).await;
    let in_use = tree.json(&["plan", "--agent", "support", "--model", "claude-opus-5"]);
    assert_eq!(ok(studio.post("plan", &trial)).await["margin"], in_use["margin"]);
    trial["for_run"] = false.into();
    assert_ne!(ok(studio.post("plan", &trial)).await["margin"], in_use["margin"]);
}
