use super::*;

#[test]
fn the_load_tools_description_holds_the_agents_prompt_block() {
    let tree = Tree::new();
    tree.skill("skills/tone", "Be brief.").skill("skills/guide", "Go on.");
    tree.skill("skills/other", "Not this agent's.").file(
        "skillbelt.yaml",
        "agents:\n  a:\n    skills: { names: [tone, guide], eager: [tone] }",
    );
    let mut server = Process::stdio(&tree, &["--agent", "a"]);

    let load = &server.tools()[0];
    let prompt = tree.json(&["plan", "--agent", "a"])["prompt"].as_str().unwrap().to_owned();
    assert!(prompt.contains("Be brief.") && prompt.contains("About guide."));
    assert!(load["description"].as_str().unwrap().ends_with(&prompt));
    assert_eq!((&load["name"], &load["annotations"]["readOnlyHint"]), (&json!(LOAD), &json!(true)));

    // A host may have cut the description, so an eager skill loads too.
    assert!(server.call(LOAD, json!({ "name": "tone" })).unwrap().contains("Be brief."));
    server.call(LOAD, json!({ "name": "other" })).unwrap_err();
}

#[test]
fn what_the_budget_leaves_out_is_found_by_search() {
    let tree = Tree::new();
    for number in 0..200 {
        tree.skill(&format!("skills/filler-{number}"), "Filler.");
    }
    tree.skill("skills/zebra", "Stripes.");
    let mut server = Process::stdio(&tree, &["--budget", "600"]);
    let description = server.tools()[0]["description"].as_str().unwrap().to_owned();
    assert!(description.len() <= 2048 && !description.contains("zebra"), "{description}");
    let found = server.call("search_skills", json!({ "queries": ["zebra"] })).unwrap();
    assert!(found.contains("About zebra."));
}

#[test]
fn a_process_keeps_the_version_that_it_loaded() {
    let tree = Tree::new();
    edition(&tree, "first");
    let mut server = Process::stdio(&tree, &[]);
    let (listed, loaded) = (server.tools(), server.call(LOAD, json!({ "name": "guide" })));
    assert!(loaded.as_ref().unwrap().contains("The first body."));

    edition(&tree, "second");
    tree.skill("skills/late", "Late.");
    let notes = server.call(READ, json!({ "skill": "guide", "path": "notes.md" }));
    assert!(notes.unwrap().contains("The first notes."));
    assert_eq!(server.call(LOAD, json!({ "name": "guide" })), loaded);
    assert_eq!(server.tools(), listed);
}

#[test]
fn a_process_for_each_call_never_mixes_versions() {
    let tree = Tree::new();
    let call = |tool, arguments| Process::stdio(&tree, &[]).call(tool, arguments);
    let notes = |skill: &str| call(READ, json!({ "skill": skill, "path": "notes.md" }));
    edition(&tree, "first");
    let first = tagged(&call(LOAD, json!({ "name": "guide" })).unwrap());
    assert_eq!(notes("guide").unwrap(), "The first notes.");

    edition(&tree, "second");
    assert_eq!(notes(&first).unwrap(), "The first notes.");
    assert!(notes("guide").unwrap_err().contains(LOAD));
    let second = tagged(&call(LOAD, json!({ "name": "guide" })).unwrap());
    assert_eq!(notes(&second).unwrap(), "The second notes.");

    // The tag of a version from another source opens nothing here.
    tree.skill("other/guide", "Other.").file("other/guide/notes.md", "Other.");
    let read = json!({ "skill": first, "path": "notes.md" });
    Process::stdio(&tree, &["--source", "./other"]).call(READ, read).unwrap_err();
}

#[test]
fn a_models_mistakes_are_results() {
    let tree = Tree::new();
    edition(&tree, "first");
    let mut server = Process::stdio(&tree, &[]);
    assert!(server.call(LOAD, json!({ "name": "gide" })).unwrap_err().contains("guide"));
    assert!(server.call(LOAD, json!({ "nam": "guide" })).unwrap_err().contains("name"));
    assert!(server.call("nothing", json!({})).unwrap_err().contains(LOAD));
    let outside = json!({ "skill": "guide", "path": "../../skillbelt.yaml" });
    assert!(server.call(READ, outside).unwrap_err().contains("notes.md"));
}

#[test]
fn an_image_is_an_image_block() {
    let tree = Tree::new();
    tree.skill("skills/guide", "Look.").file("skills/guide/a.png", crate::support::png(1, 1));
    let call = json!({ "name": READ, "arguments": { "skill": "guide", "path": "a.png" } });
    assert_eq!(
        Process::stdio(&tree, &[]).ask("tools/call", call)["result"]["content"][1],
        json!({ "type": "image", "data": "iVBORw0KGgoAAAANSUhEUgAAAAEAAAAB", "mimeType": "image/png" })
    );
}

#[test]
fn it_ends_with_its_input_and_fails_at_once_on_a_bad_setup() {
    let tree = Tree::new();
    let output = tree.run(&["mcp"]);
    assert!(output.status.success() && output.stdout.is_empty());
    assert!(String::from_utf8(output.stderr).unwrap().contains("No skills"));

    let mut server = Process::stdio(&tree, &[]);
    assert_eq!(server.tools(), [] as [Value; 0]);
    assert!(server.child.wait().unwrap().success());

    assert!(tree.failure(&["mcp", "--source", "./missing"]).contains("missing"));
}

#[test]
fn a_path_into_another_skill_mixes_no_versions_either() {
    let tree = Tree::new();
    let call = |tool, arguments| Process::stdio(&tree, &[]).call(tool, arguments);
    let read = json!({ "skill": "tone", "path": "../guide/notes.md" });
    edition(tree.skill("skills/tone", "Be brief."), "first");
    call(LOAD, json!({ "name": "guide" })).unwrap();
    assert_eq!(call(READ, read.clone()).unwrap(), "The first notes.");
    edition(&tree, "second");
    assert!(call(READ, read).unwrap_err().contains(LOAD));
}
