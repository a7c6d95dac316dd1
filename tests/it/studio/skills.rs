use reqwest::Method;
use serde_json::{Value, json};

use super::{Studio, ok, refused};
use crate::support::{Tree, manifest};

fn text(body: &str) -> String {
    manifest("notes", "About notes.", body)
}

fn edit(digest: &Value, body: &str) -> Value {
    let base = json!({"name": "notes", "digest": digest});
    json!({"source": "default", "base": base, "files": {"SKILL.md": text(body)}})
}

async fn create(studio: &Studio, body: &str) -> Value {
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
    refused(studio.request(Method::DELETE, "skill?source=team&name=b"), "policy_denied").await;
}

#[tokio::test]
async fn two_editors_get_a_conflict_and_both_texts_survive() {
    let tree = Tree::new();
    let studio = Studio::start(&tree);
    create(&studio, "One.\n\nTwo.\n\nThree.").await;
    let again = json!({"source": "default", "files": {"SKILL.md": text("Other.")}});
    refused(studio.post("skill", &again), "skill_invalid").await;

    let base = &studio.get("skill?skill=default/notes").await["digest"];
    ok(studio.post("skill", &edit(base, "Theirs.\n\nTwo.\n\nThree."))).await;
    let mine = edit(base, "One.\n\nTwo.\n\nMine.");
    refused(studio.post("skill", &mine), "conflict").await;
    let merged = ok(studio.post("merge", &mine)).await;
    assert_eq!(merged["files"]["SKILL.md"], text("Theirs.\n\nTwo.\n\nMine."));
    assert_eq!(merged["conflicts"], json!([]));

    let clash = ok(studio.post("merge", &edit(base, "Mine.\n\nTwo.\n\nThree."))).await;
    let both = clash["files"]["SKILL.md"].as_str().unwrap();
    assert!(both.contains("<<<<<<< yours\nMine.\n=======\nTheirs.\n"), "{both}");
    assert_eq!(clash["conflicts"], json!(["SKILL.md"]));
}

#[tokio::test]
async fn an_upload_is_checked_before_it_is_published() {
    let tree = Tree::new();
    let studio = Studio::start(&tree);
    create(&studio, "Old.").await;
    let new = text("New.");
    let files: &[(&str, &[u8])] = &[
        ("all/notes/SKILL.md", new.as_bytes()),
        ("all/notes/.env", b"KEY=1"),
        ("all/notes/.skillignore", b"drafts/\n"),
        ("all/notes/drafts/secret.md", b"Not for the model."),
        ("all/notes/guide.md", b"A guide."),
        ("all/broken/SKILL.md", b""),
    ];
    let review = ok(studio.upload("source=default", files)).await;
    assert_eq!(review["skills"][0]["replaces"], true);
    assert_eq!(review["findings"][0]["file"], "all/broken/SKILL.md");
    assert_eq!(studio.get("skill?skill=default/notes").await["body"][1], "Old.");

    ok(studio.upload("source=default&publish=true", files)).await;
    let skill = studio.get("skill?skill=default/notes").await;
    assert_eq!(skill["body"][1], "New.");
    assert_eq!(
        skill["files"],
        json!([{"path": "guide.md", "size": 8, "media_type": "text/markdown"}])
    );
}
