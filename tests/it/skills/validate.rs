//! `validate` names each fault by file and line.

use serde_json::{Value, json};

use crate::support::Tree;

fn findings(report: &Value) -> Vec<String> {
    let show = |d: &Value| format!("{}:{} {}", d["file"], d["line"], d["code"]);
    let all = report["diagnostics"].as_array().unwrap().iter().map(show);
    all.map(|text| text.replace('"', "").replace("\\\\", "/")).collect()
}

#[test]
fn violations_and_broken_links_are_given_once_each_in_order() {
    let tree = Tree::new();
    let text = "---\r\nname: PDF\r\ndescription: Forms.\r\nauthor: me\r\n---\r\n\
        [ok](docs/a%20b.md#top) [ok](docs/) [ok](https://example.com) [ok](#top) <me@example.com>\r\n\
        `[code](no.md)`\r\n\r\n![gone](logo.png)\r\n[out](../README.md) [ok](../tone/SKILL.md) [ok](DOCS/a%20b)\r\n";
    tree.file("skills/pdf/SKILL.md", text).skill("skills/tone", "Fine.");
    tree.file("skills/pdf/docs/a b.md", "[up](../SKILL.md) [up](..) [root](docs/)\n[gone](c.md)");
    tree.skill("skills/pdf/inner", "[gone](x.md)");
    assert_eq!(
        findings(&tree.json(&["validate"])),
        [
            "skills/pdf/SKILL.md:2 name_normalised",
            "skills/pdf/SKILL.md:4 unknown_key",
            "skills/pdf/SKILL.md:9 link_broken",
            "skills/pdf/SKILL.md:10 link_broken",
            "skills/pdf/docs/a b.md:2 link_broken",
            "skills/pdf/inner/SKILL.md:6 link_broken",
        ]
    );
}

#[test]
fn errors_fail_it_and_warnings_only_when_strict() {
    let tree = Tree::new();
    tree.skill("skills/tone", "Fine.");
    let clean = json!({"valid": true, "skills": 1, "diagnostics": []});
    assert_eq!(tree.json(&["validate", "--strict"]), clean);

    tree.skill("skills/pdf", "[gone](x.md)");
    assert_eq!(tree.json(&["validate"])["valid"], true);
    let summary = tree.failure(&["validate", "--strict"]);
    assert_eq!(summary, "error[skill_invalid]: 2 skills: 0 errors, 1 warning\n");
    assert_eq!(tree.json(&["validate", "--strict", "skills/tone/SKILL.md"]), clean);

    let output = tree.file("skills/bad/SKILL.md", "---\nname: bad").run(&["validate", "--json"]);
    let report: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!((output.status.code(), &report["valid"]), (Some(1), &json!(false)));
    assert_eq!(findings(&report)[0], "skills/bad/SKILL.md:1 skill_invalid");
}

#[test]
fn a_skill_past_a_limit_is_an_error_at_its_file() {
    let tree = Tree::new();
    tree.skill("skills/pdf", "").file("skills/pdf/a", "");
    let output =
        tree.file("skillbelt.yaml", "skills_limits: {files: 1}").run(&["validate", "--json"]);
    let report = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(findings(&report), ["skills/pdf/SKILL.md:null limit_exceeded"]);
}

#[test]
fn strict_fails_when_there_is_nothing_to_check() {
    assert!(Tree::new().failure(&["validate", "--strict"]).contains("0 skills"));
}
