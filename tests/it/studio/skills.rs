use reqwest::Method;
use serde_json::{Value, json};

use super::{Studio, ok, refused};
use crate::support::{Tree, manifest};

pub fn text(body: &str) -> String {
    manifest("notes", "About notes.", body)
}

pub fn edit(digest: &Value, body: &str) -> Value {
    let base = json!({"name": "notes", "digest": digest});
    json!({"source": "default", "base": base, "files": {"SKILL.md": text(body)}})
}

pub async fn create(studio: &Studio, body: &str) -> Value {
    let new = json!({"source": "default", "files": {"SKILL.md": text(body)}});
    ok(studio.post("skill", &new)).await["address"].clone()
}

fn addresses(list: &Value) -> Vec<&str> {
    list["skills"].as_array().unwrap().iter().map(|s| s["address"].as_str().unwrap()).collect()
}

#[tokio::test]
async fn the_list_is_paged_and_search_finds_half_typed_and_hidden_skills() {
    let tree = Tree::new();
    (0..120).for_each(|n| _ = tree.skill(&format!("skills/s{n:03}"), "Text."));
    tree.file("skills/returns/SKILL.md", manifest("returns", "Refunding an order.", "Text."));
    let hidden = manifest("close", "Ends it all.\ndisable-model-invocation: true", "Text.");
    let studio = Studio::start(tree.file("skills/close/SKILL.md", hidden));

    let first = studio.get("skills").await;
    assert_eq!((addresses(&first).len(), &first["total"]), (100, &json!(122)));
    assert_eq!(addresses(&studio.get("skills?offset=121&reuse=true").await), ["default/s119"]);
    for (query, found) in [("ret", "returns"), ("refunds", "returns"), ("ends+it", "close")] {
        let list = studio.get(&format!("skills?query={query}")).await;
        assert_eq!(addresses(&list), [format!("default/{found}")], "{query}");
    }
}

#[tokio::test]
async fn only_a_library_s_skills_are_writable() {
    let tree = Tree::new();
    tree.skill("skills/notes", "In the folder.").skill("team/b", "Text.");
    let studio = Studio::start(tree.file("skillbelt.yaml", "sources: { team: ./team }"));
    let address = create(&studio, "In the library.").await;

    let hosted = studio.get(&format!("skill?skill={}", address.as_str().unwrap())).await;
    assert_eq!(
        (&hosted["writable"], &hosted["body"][1]),
        (&json!(true), &json!("In the library."))
    );
    assert!(hosted["tokens"]["eager"].as_u64() > hosted["tokens"]["lazy"].as_u64());
    assert_eq!(studio.get("skill?skill=default/notes").await["writable"], false);
    let removal = format!("skill?source=team&name=b&base={}", hosted["digest"].as_str().unwrap());
    refused(studio.request(Method::DELETE, &removal), "policy_denied").await;
}
