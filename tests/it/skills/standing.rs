//! Skills that their authors hid, retired or never meant as skills.

use skillbelt::library::Upload;
use skillbelt::source::InMemory;
use skillbelt::{Client, Policy};

use super::{codes, findings, names, paths};
use crate::support::{Tree, manifest};

fn with(name: &str, lines: &str) -> String {
    format!("---\nname: {name}\ndescription: About {name}.\n{lines}\n---\nBody.\n")
}

#[tokio::test]
async fn each_hosts_way_of_hiding_a_skill_holds_in_every_source() {
    let tree = Tree::new();
    tree.file("skills/a/SKILL.md", with("a", "metadata:\n  disable-model-invocation: 'true'"));
    tree.file("skills/b/SKILL.md", with("b", "metadata:\n  internal: true"));
    tree.file("skills/shown/SKILL.md", with("shown", "metadata:\n  internal: false"));
    for (name, settings) in [
        ("c", "\u{feff}policy:\r\n  allow_implicit_invocation: false # by hand\r\n"),
        ("d", "title: a: b\npolicy: { allow_implicit_invocation: 'False' }"),
        (
            "shown",
            "policy:\n  # allow_implicit_invocation: false\n  allow_implicit_invocation: true",
        ),
    ] {
        tree.file(&format!("skills/{name}/agents/openai.yaml"), settings);
    }
    tree.skill("skills/c", "").skill("skills/d", "");
    tree.json(&["push", "skills", "--to", "library:lib"]);
    let (_server, url) = tree.serve().await;
    for source in ["./skills", "library:lib", &url] {
        let listed = tree.json(&["list", "--source", source])["skills"].take();
        let hidden = listed.as_array().unwrap().iter().map(|skill| skill["hidden"] == true);
        assert_eq!(Vec::from_iter(hidden), [true, true, true, true, false], "{source}");
    }
}

#[tokio::test]
async fn a_new_settings_file_shows_in_the_next_session() {
    let tree = Tree::new();
    let client = tree.skill("pdf", "").client();
    assert!(!client.session("here").await.unwrap().catalog().get("pdf").unwrap().hidden);
    tree.file("pdf/agents/openai.yaml", "policy:\n  allow_implicit_invocation: false");
    assert!(client.session("here").await.unwrap().catalog().get("pdf").unwrap().hidden);
}

#[tokio::test]
async fn a_fixture_is_only_a_file_of_the_skill_around_it() {
    let tree = Tree::new();
    tree.skill("lint", "").skill("lint/tests/fixtures/evil", "").skill("lint/test", "");
    tree.file("lint/evals/broken/SKILL.md", "---").skill("tests/real", "");
    let session = tree.session().await;
    assert_eq!(names(&session), ["lint", "real", "test"]);
    assert_eq!(codes(&session), ["skill_fixture", "skill_fixture"]);
    assert_eq!(paths(&session.activate("lint").await.unwrap()).len(), 3);

    let files = [("SKILL.md", "lint"), ("tests/evil/SKILL.md", "evil")];
    let upload = Upload::files(files.map(|(path, name)| (path, manifest(name, "A.", "")))).await;
    assert_eq!(upload.unwrap().skills().count(), 1);

    let source = InMemory::new().skill("a", "A.", "").file("a/tests/b/SKILL.md", "B.");
    let source = source.file("a/agents/openai.yaml", "policy: {allow_implicit_invocation: no}");
    let client = Client::builder().source("code", source).memory_only().build().unwrap();
    let session = client.session("code").await.unwrap();
    assert!(names(&session) == ["a"] && session.catalog().get("a").unwrap().hidden);
}

#[tokio::test]
async fn a_skill_that_looks_retired_is_reported_and_loses_to_a_live_one() {
    let tree = Tree::new();
    tree.skill("_archive/pdf", "Old.").skill("office/forms/pdf", "New.").skill("archive", "");
    tree.file("tone.disabled/SKILL.md", with("tone", ""))
        .file("x/SKILL.md", with("x", "enabled: false"));
    assert_eq!(tree.session().await.activate("pdf").await.unwrap().instructions(), "New.");
    let found = findings(&tree).await;
    let retired = found.iter().filter_map(|finding| finding.strip_suffix(" skill_retired"));
    let expected = ["_archive/pdf/SKILL.md", "tone.disabled/SKILL.md", "x/SKILL.md:4"];
    assert_eq!(Vec::from_iter(retired), expected);
}

#[tokio::test]
async fn when_to_use_is_listed_alike_from_every_source() {
    let tree = Tree::new();
    tree.file("skills/pdf/SKILL.md", with("pdf", "when_to_use: |\n  Use for\n  forms."));
    tree.json(&["push", "skills", "--to", "library:lib"]);
    let (_server, url) = tree.serve().await;
    for source in ["./skills", "library:lib", &url] {
        let prompt = tree.json(&["plan", "--source", source])["prompt"].take();
        assert!(prompt.as_str().unwrap().contains("pdf: About pdf. Use for forms.\n"), "{source}");
        tree.json(&["validate", "--strict", "--source", source]);
    }
}

#[tokio::test]
async fn a_host_can_build_a_menu_of_commands() {
    let tree = Tree::new();
    tree.file("fix/SKILL.md", with("fix", "argument-hint: [issue-number]"));
    let toolkit =
        tree.file("tone/SKILL.md", with("tone", "user-invocable: false")).toolkit(Policy::new());
    let session = toolkit.await.unwrap().session().clone();
    let (fix, tone) =
        (session.activate("fix").await.unwrap(), session.activate("tone").await.unwrap());
    assert_eq!((fix.is_user_invocable(), fix.argument_hint()), (true, Some("[issue-number]")));
    assert_eq!((tone.is_user_invocable(), tone.argument_hint()), (false, None));
    assert!(codes(&session).is_empty());
}

#[tokio::test]
async fn validate_names_the_conventions_that_do_nothing_here() {
    let tree = Tree::new();
    let body = "Say `hi!` and `x`.\n${CLAUDE_SKILL_DIR} ${CLAUDE_SESSION_ID}\nDiff: !`git diff`";
    tree.file("pdf/SKILL.md", with("pdf", "context: fork") + body);
    let expected = ["4 unknown_key", "8 convention_ignored", "9 convention_ignored"];
    assert_eq!(findings(&tree).await, expected.map(|end| format!("pdf/SKILL.md:{end}")));
}

#[test]
fn with_no_skills_the_command_points_to_those_of_coding_agents() {
    let tree = Tree::new();
    tree.skill(".claude/skills/pdf", "");
    for command in ["list", "validate", "plan"] {
        let said = String::from_utf8(tree.run(&[command]).stderr).unwrap();
        assert!(said.contains("--source .claude/skills") && !said.contains(".agents"), "{said}");
    }
    assert!(tree.skill("skills/tone", "").run(&["list"]).stderr.is_empty());
}

#[tokio::test]
async fn a_settings_file_is_read_as_yaml() {
    for (settings, is_hidden) in [
        ("policy:\n  allow_implicit_invocation:\n    false", true),
        (r##"{"ui": {"color": "#fff"}, "policy": {"allow_implicit_invocation": false}}"##, true),
        ("ui:\n  text: 'Never, allow_implicit_invocation: false'", false),
    ] {
        let tree = Tree::new();
        let client = tree.skill("pdf", "").file("pdf/agents/openai.yaml", settings).client();
        let session = client.session("here").await.unwrap();
        assert_eq!(session.catalog().get("pdf").unwrap().hidden, is_hidden, "{settings}");
    }
}
