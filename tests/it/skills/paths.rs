//! A path with one possible meaning opens, as its author wrote it.

use std::sync::{Arc, Mutex};

use serde_json::json;
use skillbelt::{Hooks, Policy, ToolResult, Toolkit};

use super::findings;
use crate::support::{Tree, call, manifest};

fn tree() -> Tree {
    let tree = Tree::new();
    tree.skill("pdf", "See ../README.md.").file("README.md", "In no skill.");
    for path in
        ["forms.md", "README.md", "docs/api.md", "docs/deep/notes.md", "go/use.md", "js/use.md"]
    {
        tree.file(&format!("pdf/{path}"), path);
    }
    tree.file("pdf/js/more/a.md", "See ../use.md.").file("pdf/C# guide.md", "C# guide.md");
    tree.skill("shared-rules", "Rules.").file("shared-rules/docs/tone.md", "Tone.");
    tree.file("db/SKILL.md", manifest("postgres", "Tables.", "Index."));
    tree.file("wipe/SKILL.md", "---\nname: wipe\ndisable-model-invocation: true\n---\nSteps.");
    tree
}

async fn read(toolkit: &Toolkit, path: &str) -> ToolResult {
    call(toolkit, "read_resource", json!({"skill": "pdf", "path": path})).await
}

#[tokio::test]
async fn each_way_of_writing_a_path_opens_its_file() {
    let tree = tree();
    let toolkit = tree.toolkit(Policy::new()).await.unwrap();
    for (text, paths) in [
        (
            "forms.md",
            "FORMS.md forms forms.md#fields forms.md:12 @forms.md `forms.md` /forms.md ../forms.md",
        ),
        (
            "forms.md",
            "${CLAUDE_SKILL_DIR}/forms.md {baseDir}/forms.md $SKILL_DIR/forms.md <skill-dir>/forms.md",
        ),
        (
            "forms.md",
            "pdf/forms.md ../pdf/forms.md skills/pdf/forms.md ~/.claude/skills/pdf/forms.md",
        ),
        (
            "forms.md",
            "/mnt/skills/public/pdf/forms.md C:\\x\\pdf\\forms.md out/pdf-0123456789ab/forms.md",
        ),
        ("docs/api.md", "api.md API ../api.md docs/deep/../api.md ../docs/api.md"),
        ("docs/deep/notes.md", "notes.md deep/notes.md ./deep/notes.md"),
        ("js/use.md", "../use.md"),
        ("C# guide.md", "C%23%20guide.md"),
        (
            "Tone.",
            "../shared-rules/docs/tone.md ../../shared-rules/docs/TONE.md#top shared-rules/tone.md",
        ),
        ("Tone.", "${CLAUDE_PLUGIN_ROOT}/skills/shared-rules/docs/tone.md"),
    ] {
        for path in paths.split(' ') {
            assert_eq!(read(&toolkit, path).await.text, text, "{path}");
        }
    }
    for (path, body, name) in [
        ("../shared-rules/SKILL.md", "Rules.", "shared-rules"),
        ("../shared-rules/", "Rules.", "shared-rules"),
        ("../db/SKILL.md", "Index.", "postgres"),
    ] {
        let text = read(&toolkit, path).await.text;
        assert!(text.contains(body) && text.contains(&format!("the skill {name}.")), "{text}");
    }
}

#[tokio::test]
async fn a_path_with_two_meanings_or_none_is_an_error_that_says_so() {
    let tree = tree();
    let toolkit = tree.toolkit(Policy::new()).await.unwrap();
    for (path, says) in [
        ("use.md", "go/use.md\njs/use.md"),
        ("../README.md", "outside the skill"),
        ("/etc/README.md", "outside the skill"),
        ("../wipe/SKILL.md", "outside the skill"),
        ("../gone/SKILL.md", "outside the skill"),
        ("{lang}/use.md", "outside the skill"),
        ("docs/shared-rules/docs/tone.md", "pdf has no file"),
        ("../shared-rules/forms.md", "shared-rules has no file"),
    ] {
        let result = read(&toolkit, path).await;
        assert!(result.is_error && result.text.contains(says), "{path}: {}", result.text);
    }
}

#[tokio::test]
async fn another_skill_is_reached_only_as_it_would_be_by_name() {
    const PATH: &str = "../shared-rules/docs/tone.md";
    let tree = tree();
    assert!(read(&tree.toolkit(Policy::new().names(["pdf"])).await.unwrap(), PATH).await.is_error);

    let build = |hooks| Toolkit::builder(tree.client().session("here")).hooks(hooks);
    let gate = Hooks::new().allow(|skill, _| match skill.name().as_str() {
        "pdf" => Ok(()),
        _ => Err("Not today.".into()),
    });
    assert!(read(&build(gate).await.unwrap(), PATH).await.text.contains("Not today."));

    let seen = Arc::new(Mutex::new(Vec::new()));
    let events = seen.clone();
    let observer = Hooks::new().observe(move |event| {
        events.lock().unwrap().push(format!("{} {}", event.skill.name(), event.path.unwrap()));
    });
    let toolkit = build(observer).await.unwrap();
    read(&toolkit, PATH).await;
    tree.file("shared-rules/docs/tone.md", "Edited.");
    assert_eq!(read(&toolkit, PATH).await.text, "Tone.");
    assert_eq!(seen.lock().unwrap()[0], "shared-rules docs/tone.md");
}

#[tokio::test]
async fn a_neighbour_is_the_one_beside_the_skill_and_never_its_namesake() {
    let tree = Tree::new();
    tree.skill("plugins/a/skills/rules", "A.").skill("plugins/b/skills/rules", "B.");
    tree.skill("plugins/b/skills/pdf", "").skill("tone", "Ours.").skill("x/tone", "Theirs.");
    let toolkit = tree.skill("x/docx", "").toolkit(Policy::new()).await.unwrap();
    assert!(read(&toolkit, "../rules/SKILL.md").await.text.contains("\nB.\n"));
    let shadowed = json!({"skill": "docx", "path": "../tone/SKILL.md"});
    assert!(call(&toolkit, "read_resource", shadowed).await.is_error);
}

#[tokio::test]
async fn validate_reports_exactly_the_links_that_a_model_cannot_follow() {
    let tree = tree();
    let links = "../shared-rules/docs/tone.md API.md use.md ../shared-rules/x.md ../wipe/SKILL.md ../README.md";
    let body: String = links.split(' ').map(|path| format!("[a]({path})\n")).collect();
    tree.skill("pdf", &body);
    let found = findings(&tree).await;
    let broken = found.iter().filter_map(|finding| finding.strip_suffix(" link_broken"));
    assert_eq!(Vec::from_iter(broken), [8, 9, 10, 11].map(|line| format!("pdf/SKILL.md:{line}")));
}

#[tokio::test]
async fn an_offset_that_was_never_issued_loses_nothing() {
    let tree = Tree::new();
    tree.skill("pdf", "")
        .file("pdf/a.md", "150 messages")
        .file("pdf/b.md", "é 150 messages\n".repeat(400));
    let toolkit = tree.toolkit(Policy::new().page_tokens(500)).await.unwrap();
    let page = async |path: &str, offset: usize| {
        call(&toolkit, "read_resource", json!({"skill": "pdf", "path": path, "offset": offset}))
            .await
    };
    assert_eq!(page("a.md", 1).await.text, "150 messages");
    let unissued = page("b.md", 3000).await;
    let (first, mut start) = (page("b.md", 0).await, 0);
    assert_eq!(page("b.md", 1).await, first);
    while let Some(next) = page("b.md", start).await.next_offset.filter(|next| *next <= 3000) {
        start = next;
    }
    assert!(start > 0 && unissued == page("b.md", start).await);
}

#[tokio::test]
async fn a_folder_with_another_skills_name_is_told_apart_by_the_file_that_has_the_path() {
    const PATH: &str = "../shared/a.md";
    let tree = Tree::new();
    tree.skill("shared", "").file("shared/a.md", "Theirs.").file("pdf/shared/a.md", "Ours.");
    for (body, nested, says) in
        [(PATH, "", "Theirs."), ("", PATH, "Ours."), (PATH, PATH, "~/skills/shared/a.md")]
    {
        let toolkit = tree
            .skill("pdf", body)
            .file("pdf/docs/b.md", nested)
            .toolkit(Policy::new())
            .await
            .unwrap();
        assert!(read(&toolkit, PATH).await.text.ends_with(says), "{says}");
        assert_eq!(read(&toolkit, "~/skills/shared/a.md").await.text, "Theirs.");
    }
}

#[tokio::test]
async fn the_folders_in_a_path_choose_among_namesakes() {
    let tree = Tree::new();
    for plugin in ["go", "rust"] {
        for skill in ["style", "pdf"] {
            tree.skill(&format!("plugins/{plugin}/skills/{skill}"), &format!("{plugin} {skill}."));
        }
    }
    let toolkit = tree.skill("a/common", "A.").skill("b/common", "B.").toolkit(Policy::new());
    let toolkit = toolkit.await.unwrap();
    for (path, says) in [
        ("../style/SKILL.md", "go style."),
        ("../../../rust/skills/style/SKILL.md", "rust style."),
        ("../../../rust/skills/pdf/SKILL.md", "rust pdf."),
        ("../common/SKILL.md", "outside the skill"),
    ] {
        assert!(read(&toolkit, path).await.text.contains(says), "{path}");
    }
}

#[tokio::test]
async fn a_path_to_another_place_never_gives_the_skills_own_file() {
    let tree = tree();
    let toolkit = tree.toolkit(Policy::new()).await.unwrap();
    for path in ["${CLAUDE_PLUGIN_ROOT}/README.md", "/tmp/out/pdf/api.md"] {
        assert!(read(&toolkit, path).await.is_error, "{path}");
    }
    assert!(read(&toolkit, "${SHARED_RULES_SKILL_DIR}/SKILL.md").await.text.contains("Rules."));
    for path in ["skill://pdf/forms.md", "SKILL_DIR/forms.md", "[skill-dir]/forms.md"] {
        assert_eq!(read(&toolkit, path).await.text, "forms.md", "{path}");
    }
    assert_eq!(read(&toolkit, "{baseDir}/C# guide.md").await.text, "C# guide.md");
}
