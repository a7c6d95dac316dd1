//! Renaming the tools and replacing the prompts.

use serde_json::json;
use skillbelt::testing::{ScriptedModel, Turn};
use skillbelt::{Api, ErrorCode, Middleware, Policy, Skills};

use super::{load, tool_names};
use crate::support::{Tree, call};

fn tree() -> Tree {
    let tree = Tree::new();
    tree.skill("skills/a", "Body of a.")
        .file("skills/a/notes.md", "Notes.")
        .skill("skills/b", "Body of b.");
    tree
}

#[tokio::test]
async fn a_clash_with_a_host_tool_is_an_error_that_renaming_cures() {
    let tree = tree();
    let request = json!({
        "messages": [{ "role": "user", "content": "Hi" }],
        "tools": [{ "type": "function", "function": { "name": "read_resource", "parameters": {} } }],
    });
    let run = async |policy| {
        let model = ScriptedModel::new(Api::OpenAiChat, [Turn::call("read_resource", json!({}))]);
        let agent = Middleware::new(tree.toolkit(policy).await.unwrap(), Api::OpenAiChat);
        agent.run(request.clone(), |body| model.send(body)).await.map_err(|e| e.into_error())
    };
    let error = run(Policy::new()).await.unwrap_err().to_string();
    assert!(error.contains("`read_resource`") && error.contains("rename"), "{error}");
    let reply = run(Policy::new().tool_name("read_resource", "skill_file")).await.unwrap();
    assert_eq!(reply.calls()[0].name, "read_resource");
}

#[tokio::test]
async fn a_renamed_tool_has_its_new_name_in_every_text() {
    let names =
        [("load_skill_reference", "open"), ("read_resource", "peek"), ("search_skills", "seek")];
    let policy =
        names.iter().fold(Policy::new(), |policy, (old, new)| policy.tool_name(*old, *new));
    let toolkit = tree().toolkit(policy.search_only(["b"]).eager(["a"])).await.unwrap();
    assert_eq!(tool_names(&toolkit), ["open", "peek", "seek"]);

    let hits = call(&toolkit, "seek", json!({ "queries": ["b"] })).await.text;
    let all = format!("{} {hits} {}", toolkit.system_prompt(), json!(toolkit.tools()));
    for (old, new) in names {
        assert!(
            !all.contains(old) && all.contains(&format!(" {new}")) && !toolkit.handles(old),
            "{all}"
        );
    }
    assert!(load(&toolkit, "a").await.text.ends_with("The skill tools are: open, peek, seek"));
}

#[tokio::test]
async fn a_name_or_prompt_that_could_not_work_is_refused() {
    let tree = tree();
    for (policy, expected) in [
        (Policy::new().tool_name("read_resources", "x"), "did you mean `read_resource`?"),
        (Policy::new().tool_name("read_resource", "read file"), "must be a letter, then"),
        (Policy::new().tool_name("read_resource", "search_skills"), "two tools are named"),
        (Policy::new().prompt("listings", "{entries}"), "did you mean `listing`?"),
        (Policy::new().prompt("skill", "<s>{name}</s>"), "must contain `{body}`"),
    ] {
        let error = tree.toolkit(policy).await.unwrap_err();
        assert_eq!(error.code(), ErrorCode::ConfigurationInvalid);
        assert!(error.to_string().contains(expected), "{error}");
    }
}

#[tokio::test]
async fn a_folder_of_prompts_replaces_the_built_in_ones() {
    let tree = tree();
    tree.file("de/listing.md", "\u{feff}Lade mit {load_skill_reference}:\r\n{entries}\r\n")
        .file("de/entry.md", "* {name} ({description}) {other}")
        .file("de/load_tool.md", "Lädt einen Skill.\n")
        .file("de/README.md", "Not a prompt.");
    let config = "sources: { default: ./skills }\nagents:\n  de:\n    skills:\n      prompts: de\n      \
        tool_names: { load_skill_reference: laden }\n";
    let builder = Skills::builder().config(tree.file("c.yaml", config).path("c.yaml"));
    let skills = builder.cache_dir(tree.path("cache")).build().await.unwrap();
    let toolkit = skills.toolkit("de").await.unwrap();
    assert_eq!(
        toolkit.system_prompt(),
        "Lade mit laden:\n* a (About a.) {other}\n* b (About b.) {other}\n"
    );
    assert_eq!(toolkit.tools()[0].description, "Lädt einen Skill.");
}

#[tokio::test]
async fn every_file_in_prompts_can_be_replaced() {
    let files = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/prompts")).unwrap();
    let policy = files.map(|file| file.unwrap().path()).fold(Policy::new(), |policy, file| {
        let text = std::fs::read_to_string(&file).unwrap();
        policy.prompt(file.file_stem().unwrap().to_str().unwrap(), format!("§{text}"))
    });
    let tree = tree();
    let toolkit = tree.toolkit(policy).await.unwrap();
    assert!(
        toolkit.system_prompt().starts_with('§') && load(&toolkit, "c").await.text.starts_with('§')
    );
    assert!(toolkit.tools().iter().all(|tool| tool.description.starts_with('§')));
}
