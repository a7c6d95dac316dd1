use base64::prelude::{BASE64_STANDARD, Engine};
use skillbelt::Digest;

use super::*;
use crate::support::manifest;

fn read(server: &mut Process, uri: &Value) -> Vec<u8> {
    let contents = &server.ask("resources/read", json!({ "uri": uri }))["result"]["contents"][0];
    match contents["text"].as_str() {
        Some(text) => text.into(),
        None => BASE64_STANDARD.decode(contents["blob"].as_str().unwrap()).unwrap(),
    }
}

#[test]
fn every_file_is_served_as_saved_under_its_digest() {
    let tree = Tree::new();
    let saved = format!("\u{feff}{}", manifest("guide", "A guide.", "Hi.").replace('\n', "\r\n"));
    let files: [(_, _, &[u8]); 3] = [
        ("SKILL.md", "SKILL.md", saved.as_bytes()),
        ("data/a b#é.csv", "data/a%20b%23%C3%A9.csv", b"caf\xe9"),
        ("data/deep/x.bin", "data/deep/x.bin", b"\0\x01"),
    ];
    for (path, _, bytes) in files {
        tree.file(&format!("skills/guide/{path}"), bytes);
    }
    let mut server = Process::stdio(&tree, &[]);
    let skill = server.ask("skills/list", json!({}))["result"]["skills"][0].clone();
    assert_eq!(skill["frontmatter"], json!({ "name": "guide", "description": "A guide." }));
    assert_eq!(server.ask("skills/get", json!({ "uri": skill["uri"] }))["result"]["skill"], skill);

    assert_eq!(skill["resources"].as_array().unwrap().len(), files.len());
    for (listed, (_, path, bytes)) in skill["resources"].as_array().unwrap().iter().zip(files) {
        let uri = format!("skill://guide/{path}");
        assert_eq!(
            *listed,
            json!({ "uri": uri, "digest": Digest::of(bytes), "size": bytes.len() })
        );
        assert_eq!(read(&mut server, &listed["uri"]), bytes);
    }
    let folder = server.ask("resources/directory/read", json!({ "uri": "skill://guide/data" }));
    let deep = &folder["result"]["resources"][1];
    assert_eq!(deep["uri"], "skill://guide/data/deep");
    assert_eq!(deep["mimeType"], "inode/directory");
}

#[test]
fn frontmatter_that_a_strict_host_would_refuse_is_written_out_again() {
    let tree = Tree::new();
    tree.file("skills/loose/SKILL.md", manifest("loose", "Use when: asked", "Body."));
    let mut server = Process::stdio(&tree, &[]);
    let skill = server.ask("skills/list", json!({}))["result"]["skills"][0].clone();
    let bytes = read(&mut server, &skill["uri"]);
    assert_eq!(skill["resources"][0]["digest"], json!(Digest::of(&bytes)));

    let text = String::from_utf8(bytes).unwrap();
    let (block, body) = text[4..].split_once("---\n").unwrap();
    assert_eq!(yaml_serde::from_str::<Value>(block).unwrap(), skill["frontmatter"]);
    assert_eq!(skill["frontmatter"]["description"], "Use when: asked");
    assert_eq!(body.trim(), "Body.");
}

#[test]
fn only_the_agents_visible_skills_are_served() {
    let tree = Tree::new();
    let hidden = manifest("hidden", "For users.\ndisable-model-invocation: true", "Hush.");
    tree.skill("skills/guide", "Hi.").skill("skills/other", "No.");
    tree.file("skills/hidden/SKILL.md", hidden)
        .file("skillbelt.yaml", "agents:\n  a:\n    skills: [guide, hidden]");
    let mut server = Process::stdio(&tree, &["--agent", "a"]);
    let skills = &server.ask("skills/list", json!({}))["result"]["skills"];
    assert_eq!(skills.as_array().unwrap().len(), 1);
    for path in ["other/SKILL.md", "hidden/SKILL.md", "guide/../other/SKILL.md", "guide/no", ""] {
        for method in ["skills/get", "resources/read", "resources/directory/read"] {
            let response = server.ask(method, json!({ "uri": format!("skill://{path}") }));
            assert!(response["result"].is_null(), "{method} {path}: {response}");
            assert!([-32602, -32002].map(Value::from).contains(&response["error"]["code"]));
        }
    }
}

#[test]
fn pages_together_are_every_skill_once() {
    let tree = Tree::new();
    let names: Vec<_> = (0..450).map(|number| format!("skill-{number:03}")).collect();
    names.iter().for_each(|name| _ = tree.skill(&format!("skills/{name}"), "Hi."));
    let mut server = Process::stdio(&tree, &[]);
    let (mut listed, mut params, mut pages) = (Vec::new(), Some(json!({})), 0);
    while let Some(next) = params {
        let page = &server.ask("skills/list", next)["result"];
        let skills = page["skills"].as_array().unwrap().iter();
        listed.extend(skills.map(|skill| skill["frontmatter"]["name"].clone()));
        params = page["nextCursor"].as_str().map(|cursor| json!({ "cursor": cursor }));
        pages += 1;
    }
    assert_eq!((json!(listed), pages), (json!(names), 3));
}

#[test]
fn invisible_text_is_in_no_file_and_the_digests_still_hold() {
    let tree = Tree::new();
    tree.file("skills/guide/SKILL.md", manifest("guide", r#""A\U000E0041.""#, "Hi\u{e0041}."));
    tree.file("skills/guide/notes.md", "Notes\u{e0041}.");
    let mut server = Process::stdio(&tree, &[]);
    let skill = server.ask("skills/list", json!({}))["result"]["skills"][0].clone();
    assert_eq!(skill["frontmatter"]["description"], "A.");
    for listed in skill["resources"].as_array().unwrap() {
        let bytes = read(&mut server, &listed["uri"]);
        assert!(bytes.is_ascii() && listed["digest"] == json!(Digest::of(&bytes)), "{listed}");
    }
}
