//! What hosts are known to cut, hide or repeat. `real_hosts.py` checks the same in two of them.

use super::*;

/// An eager `tone` of 6 KB, and `count` others.
fn catalog(count: usize) -> Tree {
    let tree = Tree::new();
    tree.skill("skills/tone", &"Be brief.\n".repeat(600));
    for number in 0..count {
        tree.skill(&format!("skills/a-{number}"), "Go on.");
    }
    tree
}

/// A page without its last line, and the arguments that this line asks for.
fn continued(page: &str) -> Option<(&str, Value)> {
    let (text, notice) = page.rsplit_once("\n[This continues.")?;
    let arguments = &notice[notice.find('{')?..=notice.rfind('}')?];
    Some((text, serde_json::from_str(arguments).unwrap()))
}

fn all_pages(mut load: impl FnMut(Value) -> String, mut arguments: Value) -> String {
    let mut whole = String::new();
    loop {
        let page = load(arguments);
        assert!(json!(page).to_string().len() < 39_000);
        let Some((text, next)) = continued(&page) else { return whole + &page };
        whole += text;
        arguments = next;
    }
}

#[test]
fn claude_code_gets_the_whole_block_once_where_it_cuts_nothing() {
    let tree = catalog(3);
    let prompt = tree.json(&["plan", "--eager", "tone"])["prompt"].clone();
    let hello = hello("claude-code", json!({}));
    let tools = Process::stdio_for(&tree, &["--eager", "tone"], hello).0.tools();
    assert!(tools.iter().all(|tool| tool["_meta"]["anthropic/alwaysLoad"] == true));
    assert_eq!(tools[0]["inputSchema"]["properties"]["name"]["description"], prompt);
    assert!(!tools[0]["description"].as_str().unwrap().contains("Be brief."));
}

#[test]
fn one_line_of_instructions_leads_to_every_skill_at_each_step_of_the_listing() {
    let tree = catalog(300);
    for (budget, step) in [("20000", "a-299: "), ("5000", "<skill_names>"), ("3000", "not listed")]
    {
        let options = ["--eager", "tone", "--budget", budget, "--margin", "25"];
        let (mut server, answer) = Process::stdio_for(&tree, &options, hello("codex", json!({})));
        let line = answer["instructions"].as_str().unwrap();
        assert!(line.len() <= 250 && line.lines().count() == 1, "{line}");
        assert!(line.contains(LOAD) && line.contains("301 in all: tone"), "{line}");

        let block = all_pages(|arguments| server.call(LOAD, arguments).unwrap(), json!({}));
        assert_eq!(block, tree.json(&[&["plan"], &options[..]].concat())["prompt"]);
        assert!(block.contains("Be brief.") && block.contains(step), "{budget}: {block}");
        if !block.contains("a-299: ") {
            assert!(block.contains("search_skills"));
            assert!(server.tools().iter().any(|tool| tool["name"] == "search_skills"));
            let found = server.call("search_skills", json!({ "queries": ["a-299"] })).unwrap();
            assert!(found.contains("About a-299."));
        }
    }
}

#[test]
fn a_long_load_comes_in_pages_of_one_version() {
    let tree = Tree::new();
    let body: String = (0..3000).map(|n| format!("Step {n}: \"check\" the ledger.\n")).collect();
    tree.skill("skills/guide", &body);
    let load = |arguments| {
        let page = Process::stdio(&tree, &[]).call(LOAD, arguments).unwrap();
        tree.skill("skills/guide", "Edited.");
        page
    };
    let whole = all_pages(load, json!({ "name": "guide", "page": null }));
    assert_eq!(whole, format!("<skill_content name=\"guide\">\n{body}</skill_content>"));

    let mut server = Process::stdio(&tree, &[]);
    assert!(server.call(LOAD, json!({ "name": "guide", "page": 0 })).unwrap().contains("Edited."));
    for page in [json!("2"), json!(-1), json!("next")] {
        let refusal = server.call(LOAD, json!({ "name": "guide", "page": page })).unwrap_err();
        assert!(refusal.contains("from 1 to 1"), "{refusal}");
    }
}

#[test]
fn a_pdf_is_attached_only_if_it_fits_a_page() {
    let tree = Tree::new();
    let pdf = |size| [b"%PDF-1.7\n".to_vec(), vec![0xff; size]].concat();
    tree.skill("skills/guide", "Look.")
        .file("skills/guide/small.pdf", pdf(1000))
        .file("skills/guide/large.pdf", pdf(124_000))
        .file("skillbelt.yaml", "agents:\n  roomy:\n    skills: { page_tokens: 400000 }");
    let blocks = |options: &[&str], path| {
        let call = json!({ "name": READ, "arguments": { "skill": "guide", "path": path } });
        let response = Process::stdio(&tree, options).ask("tools/call", call);
        assert!(outcome(&response).unwrap().contains("application/pdf"));
        response["result"]["content"].as_array().unwrap().len()
    };
    assert_eq!([blocks(&[], "small.pdf"), blocks(&[], "large.pdf")], [2, 1]);
    assert_eq!(blocks(&["--agent", "roomy"], "large.pdf"), 2);
}

#[test]
fn a_host_with_the_extension_gets_the_eager_skills_and_no_second_catalog() {
    let tree = catalog(3);
    let hello = hello("test", json!({ "extensions": { "io.modelcontextprotocol/skills": {} } }));
    let (mut server, answer) = Process::stdio_for(&tree, &["--eager", "tone"], hello);
    let told = json!([answer, server.tools()]).to_string();
    assert!(told.contains("Be brief.") && !told.contains("a-1"), "{told}");
    assert!(server.call(LOAD, json!({ "name": "a-1" })).unwrap().contains("Go on."));
}
