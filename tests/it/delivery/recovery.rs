//! A wrong call comes back as an error result that holds what the right one needs.

use serde_json::json;
use skillbelt::Policy;

use super::load;
use crate::support::{Tree, call};

#[tokio::test]
async fn each_mistake_is_answered_with_the_real_names() {
    let tree = Tree::new();
    tree.skill("refund-policy", "Refund.").file("refund-policy/references/cases.md", "é");
    tree.skill("tone", "Be brief.").file("outside.txt", "private").file("tone/.env", "private");
    let toolkit = tree.toolkit(Policy::new()).await.unwrap();
    let (loading, reading) = ("load_skill_reference", "read_resource");
    let file = |path: &str| json!({ "skill": "refund-policy", "path": path });
    let at = |offset| json!({ "skill": "refund-policy", "path": "references/cases.md", "offset": offset });
    let outside = tree.path("outside.txt").display().to_string();

    for (tool, arguments, expected) in [
        ("load_skill", json!({}), "The skill tools are: load_skill_reference, read_resource"),
        (loading, json!({ "name": "refunds" }), "The nearest names are: refund-policy, tone"),
        (loading, json!({ "name": "x".repeat(100_000) }), "The nearest names are: "),
        (loading, json!({}), "missing field `name`"),
        (loading, json!({ "id": "tone" }), "unknown field `id`, expected"),
        (loading, json!({ "name": 3 }), r#""required":["name"]"#),
        (loading, json!("{\"name\": "), "expected a JSON object"),
        (reading, json!({ "skill": "tones", "path": "a" }), "The nearest names are: tone"),
        (reading, file("case.md"), "Its nearest paths are:\nreferences/cases.md"),
        (reading, file("../outside.txt"), "references/cases.md"),
        (reading, file(&outside), "references/cases.md"),
        (
            reading,
            json!({ "skill": "tone", "path": ".env" }),
            "has no files besides its instructions",
        ),
        (reading, at(json!(2)), "Pass the next_offset of the page before"),
        (reading, at(json!(-1)), "`offset` must be a whole number"),
    ] {
        let result = call(&toolkit, tool, arguments).await;
        assert!(result.is_error && result.text.contains(expected), "{expected}: {}", result.text);
        assert!(result.text.len() < 600 && !result.text.contains("private"));
    }
}

#[tokio::test]
async fn a_skill_that_has_gone_is_reported_without_the_hosts_paths() {
    let tree = Tree::new();
    let toolkit =
        tree.skill("gone", "Body.").skill("kept", "Body.").toolkit(Policy::new()).await.unwrap();
    std::fs::remove_dir_all(tree.path("gone")).unwrap();
    let result = load(&toolkit, "gone").await;
    assert!(result.is_error && result.text.starts_with("The skill gone cannot be loaded now"));
    assert!(!result.text.contains(tree.root().to_str().unwrap()));
    assert!(!load(&toolkit, "kept").await.is_error);
}
