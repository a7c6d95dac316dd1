//! A SKILL.md that can be understood loads, with a warning where it departs from the specification.

use serde_json::json;
use skillbelt::{Policy, Severity, Skill};

use super::{codes, names};
use crate::support::{Tree, call};

/// Loads `text` as `pdf/SKILL.md`, and checks the codes of its warnings.
async fn load(text: &str, warnings: &[&str]) -> Skill {
    let tree = Tree::new();
    let session = tree.file("pdf/SKILL.md", text).session().await;
    assert_eq!(codes(&session), warnings, "{text}");
    session.activate(names(&session)[0]).await.unwrap()
}

/// The same, for more lines after a valid name and description.
async fn with(lines: &str, warnings: &[&str]) -> Skill {
    load(&format!("---\nname: pdf\ndescription: Forms.\n{lines}\n---\nBody.\n"), warnings).await
}

#[tokio::test]
async fn a_description_is_what_its_author_meant() {
    const INVALID: &[&str] = &["frontmatter_invalid"];
    for (typed, meant, warnings) in [
        ("Plain.", "Plain.", &[][..]),
        ("\"Say \\\"hi\\\": twice\"", "Say \"hi\": twice", &[]),
        ("'It''s so'", "It's so", &[]),
        (">\n  Folded\n  lines.", "Folded lines.", &[]),
        ("|-\n  Kept\n\n  ---\n  lines.", "Kept --- lines.", &[]),
        ("Wrapped\n  plainly.", "Wrapped plainly.", &[]),
        ("PDF 양식을 채웁니다。填写表格", "PDF 양식을 채웁니다。填写表格", &[]),
        ("For C# code # to do", "For C# code", &[]),
        ("1.10", "1.10", &[]),
        ("[Beta]", "[Beta]", &[]),
        ("\n  Use when: asked", "Use when: asked", &[]),
        ("Use when: asked", "Use when: asked", INVALID),
        ("Use when: asked\n  twice", "Use when: asked twice", INVALID),
        ("[Beta] Fills forms", "[Beta] Fills forms", INVALID),
        ("*Bold* and `code`", "*Bold* and `code`", INVALID),
        ("\"Quoted\" at first", "\"Quoted\" at first", INVALID),
        ("Unindented\nsecond line", "Unindented second line", INVALID),
        ("Posts to #general daily", "Posts to #general daily", INVALID),
        ("Posts\n  to #general daily", "Posts to #general daily", INVALID),
        ("Plain.\n#compatibility: any", "Plain.", &[]),
        ("#1 form filler", "#1 form filler", INVALID),
        ("Old.\ndescription: New.", "New.", INVALID),
    ] {
        let text = format!("---\nname: pdf\ndescription: {typed}\nlicense: MIT\n---\nBody.\n");
        let skill = load(&text, warnings).await;
        assert_eq!((skill.description(), skill.instructions()), (meant, "Body."));
        assert_eq!(skill.frontmatter()["license"], "MIT");
    }
}

#[tokio::test]
async fn a_long_description_is_kept_whole() {
    let long = "é".repeat(1214);
    let text = format!("---\nname: pdf\ndescription: {long}\n---\n");
    assert_eq!(load(&text, &["description_too_long"]).await.description(), long);
    load(&text.replace(&long, &"é".repeat(1024)), &[]).await;
}

#[tokio::test]
async fn a_name_is_normalised_or_taken_from_the_folder() {
    for (line, name, warning) in [
        ("name: pdf-tools", "pdf-tools", "name_mismatch"),
        ("name: PDF Tools", "pdf-tools", "name_normalised"),
        ("name: Café__Menu!", "cafe-menu", "name_normalised"),
        ("name: ../../etc", "etc", "name_normalised"),
        ("name: 表格", "pdf", "name_normalised"),
        ("name: '!!'", "pdf", "name_normalised"),
        ("name: 007", "007", "name_mismatch"),
        (&format!("name: {}", "a".repeat(65)), &"a".repeat(64), "name_normalised"),
        ("name:", "pdf", "name_missing"),
        ("", "pdf", "name_missing"),
    ] {
        let skill = load(&format!("---\n{line}\ndescription: Forms.\n---\n"), &[warning]).await;
        assert_eq!(skill.name().as_str(), name);
    }
}

#[tokio::test]
async fn without_frontmatter_the_first_paragraph_describes_it() {
    let body = "# Forms\n\n- a list\n\nFills PDF\nforms.\n\n---\n\nMore.";
    let skill = load(body, &["frontmatter_missing", "name_missing", "description_missing"]).await;
    assert_eq!((skill.name().as_str(), skill.description()), ("pdf", "Fills PDF forms."));
    assert_eq!(skill.instructions(), body);
    let skill = load("---\nname: pdf\n---\n# Only a title", &["description_missing"]).await;
    assert_eq!(skill.description(), "Only a title");
}

#[tokio::test]
async fn frontmatter_after_a_licence_comment_is_still_frontmatter() {
    let text = "<!--\nCopyright\n-->\n---\nname: pdf\ndescription: Forms.\n---\nBody.";
    let skill = load(text, &["frontmatter_misplaced"]).await;
    assert_eq!((skill.description(), skill.instructions()), ("Forms.", "Body."));
}

#[tokio::test]
async fn keys_outside_the_specification_are_kept() {
    let lines = "tags: &t [a, b]\nid: 123456789012345678901234\nmetadata:\n  deep: { same: *t }";
    let skill = with(lines, &["unknown_key", "unknown_key", "metadata_format"]).await;
    assert_eq!(skill.frontmatter()["id"], "123456789012345678901234");
    assert_eq!(skill.frontmatter()["metadata"], json!({"deep": {"same": ["a", "b"]}}));
    with(&format!("compatibility: {}", "x".repeat(501)), &["compatibility_too_long"]).await;
}

#[tokio::test]
async fn a_fault_in_one_key_costs_no_other_key() {
    let lines = "license: MIT\nsee also: [a]\nhint: [a] [b]\n\"disable-model-invocation\": true";
    let skill = with(lines, &["frontmatter_invalid", "unknown_key", "unknown_key"]).await;
    assert_eq!(skill.frontmatter()["see also"], json!(["a"]));
    assert_eq!(skill.frontmatter()["hint"], "[a] [b]");
    assert!(skill.is_hidden());
    let indented = "---\n  name: pdf\n  description: Use: this\n---\n";
    assert_eq!(load(indented, &["frontmatter_invalid"]).await.description(), "Use: this");
}

#[tokio::test]
async fn a_version_is_read_as_typed() {
    for typed in ["1.10", "'1.10'", "1.10 # next"] {
        let skill = with(&format!("metadata:\n  version: {typed}"), &[]).await;
        assert_eq!(skill.version(), Some("1.10"));
        assert_eq!(skill.frontmatter()["metadata"]["version"], "1.10");
    }
    let skill = with("Metadata:\n\tversion: 1.10", &["frontmatter_invalid", "key_spelling"]).await;
    assert_eq!(skill.version(), Some("1.10"));
}

#[tokio::test]
async fn allowed_tools_may_be_a_string_a_list_or_have_commas() {
    for (typed, warnings) in [
        ("Read Bash(git add:*, x)", &[][..]),
        ("Read, Bash(git add:*, x)", &["allowed_tools_format"]),
        ("\n  - Read\n  - Bash(git add:*, x)", &["allowed_tools_format"]),
    ] {
        let skill = with(&format!("allowed-tools: {typed}"), warnings).await;
        assert_eq!(skill.allowed_tools(), ["Read", "Bash(git add:*, x)"]);
    }
    with("allowed-tools: { Read: true }", &["allowed_tools_format"]).await;
}

#[tokio::test]
async fn anything_but_a_no_hides_a_skill() {
    for (typed, hidden) in [("true", true), ("'True'", true), ("yes", true), ("no", false)] {
        let skill = with(&format!("disable-model-invocation: {typed}"), &[]).await;
        assert_eq!(skill.is_hidden(), hidden, "{typed}");
    }
    assert!(with("Disable_Model_Invocation: true", &["key_spelling"]).await.is_hidden());
}

#[tokio::test]
async fn a_hidden_skill_is_the_hosts_alone() {
    let tree = Tree::new();
    let text = "---\nname: wipe\ndescription: Wipes.\ndisable-model-invocation: true\n---\nSteps.";
    tree.skill("tone", "Be brief.").file("wipe/SKILL.md", text);
    let toolkit = tree.toolkit(Policy::new()).await.unwrap();
    assert!(!toolkit.system_prompt().to_lowercase().contains("wipe"));
    assert!(call(&toolkit, "load_skill_reference", json!({"name": "wipe"})).await.is_error);
    assert_eq!(names(toolkit.session()), ["tone", "wipe"]);
    assert_eq!(toolkit.session().activate("wipe").await.unwrap().instructions(), "Steps.");
}

#[tokio::test]
async fn a_skill_that_cannot_load_is_named_with_its_reason_and_spares_the_others() {
    for (bytes, line, reason) in [
        (&b"---\nname: pdf\nBody."[..], 1, "no closing `---`"),
        (b"---\nname: pdf\ndescription: Caf\xe9\n---\n", 3, "not UTF-8"),
        (b"---\nname: pdf\ndescription:\n---\n", 3, "and so is the body"),
        (b"B\0o\0d\0y\0", 1, "NUL byte"),
        (b"", 1, "and so is the body"),
    ] {
        let tree = Tree::new();
        let session =
            tree.skill("tone", "Be brief.").file("my-pdf/SKILL.md", bytes).session().await;
        assert_eq!(names(&session), ["tone"]);
        let problem = session.warnings().next().unwrap();
        assert_eq!((problem.severity, problem.line), (Severity::Error, Some(line)));
        assert!(problem.file.as_ref().unwrap().contains("my-pdf"));
        assert!(session.activate("my-pdf").await.unwrap_err().to_string().contains(reason));
        let said = session.activate("pdf").await.unwrap_err().to_string();
        assert_eq!(said.contains(reason), bytes.starts_with(b"---\nname: pdf"));
    }
}

#[tokio::test]
async fn an_odd_value_in_the_metadata_does_not_cost_the_version() {
    let skill = with("metadata:\n  author: @bob\n  version: 1.10", &["frontmatter_invalid"]).await;
    assert_eq!(skill.version(), Some("1.10"));
    assert_eq!(skill.frontmatter()["metadata"]["author"], "@bob");
}

#[tokio::test]
async fn a_rule_in_the_body_does_not_stand_in_for_the_closing_fence() {
    let tree = Tree::new();
    let text = "---\nname: pdf\ndescription: Forms.\n\n# Rules\n\n- Never sign.\n\n---\nFooter";
    let session = tree.file("pdf/SKILL.md", text).session().await;
    assert!(session.activate("pdf").await.unwrap_err().to_string().contains("no closing `---`"));
}
