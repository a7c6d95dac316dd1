//! A name gives the skill that was meant, or an error.

use serde_json::json;
use skillbelt::library::{Directory, Library, Upload};
use skillbelt::{Client, Digest, ErrorCode, Policy, Snapshot, Toolkit};

use super::names;
use crate::support::{Tree, call, manifest};

/// The body that a model gets for `name`, if any.
async fn load(toolkit: &Toolkit, name: &str) -> Option<String> {
    let result = call(toolkit, "load_skill_reference", json!({"name": name})).await;
    (!result.is_error).then(|| result.text.lines().nth(1).unwrap().to_owned())
}

const ALIKE: [&str; 6] = ["公式", "公示", "C#", "C++", "má", "mà"];

fn alike() -> Tree {
    let tree = Tree::new();
    for name in ALIKE {
        tree.file(&format!("skills/{name}/SKILL.md"), manifest(name, "Alike.", name));
    }
    tree
}

#[tokio::test]
async fn names_with_one_latin_spelling_stay_apart() {
    let tree = alike();
    let toolkit = tree.toolkit(Policy::new()).await.unwrap();
    assert_eq!(names(toolkit.session()).len(), ALIKE.len());
    for name in ALIKE {
        assert_eq!(load(&toolkit, name).await.as_deref(), Some(name));
        assert_eq!(toolkit.session().activate(name).await.unwrap().instructions(), name);
    }
    for other in ["工事", "gong-shi", "c", "C*"] {
        assert_eq!(load(&toolkit, other).await, None, "{other}");
    }
}

#[tokio::test]
async fn they_stay_apart_in_a_library_and_an_origin() {
    let tree = alike();
    for name in &ALIKE[..4] {
        tree.json(&["push", &format!("skills/{name}"), "--to", "library:lib"]);
    }
    let (_server, url) = tree.serve().await;
    for (source, names) in [("library:lib", &ALIKE[..4]), (&url, &ALIKE)] {
        for name in names {
            assert_eq!(tree.json(&["show", name, "--source", source])["instructions"], *name);
        }
    }
}

#[tokio::test]
async fn the_declared_name_comes_before_another_skills_folder() {
    let tree = Tree::new();
    tree.file("gong-shi/SKILL.md", manifest("公式", "A.", "Formula."));
    tree.file("notice/SKILL.md", manifest("公示", "B.", "Notice."));
    let toolkit = tree.toolkit(Policy::new()).await.unwrap();
    assert_eq!(names(toolkit.session()), ["gong-shi", "notice"]);
    assert_eq!(load(&toolkit, "公示").await.unwrap(), "Notice.");
    assert_eq!(load(&toolkit, "公式").await.unwrap(), "Formula.");
}

#[tokio::test]
async fn each_plugins_skill_is_offered_and_found_under_the_plugins_name() {
    let tree = Tree::new();
    tree.skill("plugins/go/skills/review", "Go.").skill("plugins/rust/skills/review", "Rust.");
    tree.skill("vendor/x/y/skills/review", "Zig.");
    tree.file("vendor/x/y/.claude-plugin/plugin.json", r#"{"name": "zig"}"#);
    let toolkit = tree.toolkit(Policy::new()).await.unwrap();
    assert_eq!(names(toolkit.session()), ["review", "rust-review", "zig-review"]);
    for (name, body) in [
        ("go:review", "Go."),
        ("rust:review", "Rust."),
        ("zig:review", "Zig."),
        ("here/plugins/rust/skills/review", "Rust."),
    ] {
        assert_eq!(toolkit.session().activate(name).await.unwrap().instructions(), body);
        assert_eq!(load(&toolkit, name).await.unwrap(), body);
    }
    assert_eq!(load(&toolkit, "java:review").await, None);
}

#[tokio::test]
async fn a_model_may_qualify_a_name_but_not_as_another_skill() {
    let tree = Tree::new();
    tree.skill("office/pdf", "Forms.").skill("tone", "Brief.").skill("z/old/tone", "Long.");
    let toolkit = tree.skill("plan", "Plan.").toolkit(Policy::new()).await.unwrap();
    for (name, body) in [
        ("office/pdf", Some("Forms.")),
        ("here/pdf", Some("Forms.")),
        ("/pdf", Some("Forms.")),
        ("superpowers:plan", Some("Plan.")),
        ("legal/pdf", None),
        ("old/tone", None),
        ("other:tone", None),
    ] {
        assert_eq!(load(&toolkit, name).await.as_deref(), body, "{name}");
    }
    let aliased = call(&toolkit, "load_skill_reference", json!({"skill": "tone"})).await;
    assert!(aliased.text.contains("Brief."));

    let toolkit = tree.toolkit(Policy::new().names(["here/z/old/tone"])).await.unwrap();
    assert_eq!(load(&toolkit, "here/z/old/tone").await.unwrap(), "Long.");
    assert_eq!(load(&toolkit, "Tone").await.unwrap(), "Long.");
    assert_eq!(load(&toolkit, "here/tone").await, None);
}

/// A library of format 1 has such a skill under its bare Latin spelling, as this folder makes it.
#[tokio::test]
async fn a_stored_latin_spelling_is_found_by_its_own_name_and_no_other() {
    let tree = Tree::new();
    tree.file("gong-shi/SKILL.md", manifest("公式", "A.", "Formula."));
    tree.json(&["push", "gong-shi", "--to", "library:lib"]);
    let client = Client::builder().source("lib", Library::new(Directory::new(tree.path("lib"))));
    let session = client.memory_only().build().unwrap().session("lib").await.unwrap();
    assert_eq!(session.activate("lib/公式").await.unwrap().warnings().count(), 0);
    assert_eq!(session.activate("公示").await.unwrap_err().code(), ErrorCode::SkillNotFound);
    let toolkit = Toolkit::new(session, &Policy::new().names(["公式"])).await.unwrap();
    assert_eq!(load(&toolkit, "公示").await, None);
    assert_eq!(load(&toolkit, "公式").await.unwrap(), "Formula.");
}

#[tokio::test]
async fn a_snapshot_of_format_1_opens_with_its_names_and_its_prompt() {
    let (tree, body) = (Tree::new(), "Bo\u{200b}dy.");
    let skill = tree.file("cpp/SKILL.md", manifest("C++", "A.", body)).session().await;
    let digest = skill.activate("C++").await.unwrap().digest();
    let stored = json!({
        "skillbelt_snapshot": 1, "complete": true,
        "skills": [{"name": "c", "source": "here", "digest": digest, "location": "cpp"}],
        "plan": {
            "members": [["c", "eager"]], "prompt": [0], "prompt_digest": Digest::of(body),
            "stable_bytes": 0, "tools": [], "has_task": true, "loaded": [],
        },
    });
    let snapshot = Snapshot::from_json(&stored.to_string()).unwrap();
    let build = || Toolkit::builder(tree.client().session("here"));
    assert_eq!(build().resume(&snapshot).await.unwrap().system_prompt(), body);
    let locked = build().policy(Policy::new().names(["C++"])).locked(&snapshot).await.unwrap();
    assert_eq!(load(&locked, "c").await.unwrap(), "Body.");
}

#[tokio::test]
async fn a_skill_that_was_published_under_its_plugins_name_can_be_edited() {
    let tree = Tree::new();
    tree.skill("plugins/a/skills/review", "A.").skill("plugins/b/skills/review", "B.");
    let library = Library::new(Directory::new(tree.path("lib")));
    library.publish(&Upload::path(tree.path("plugins")).await.unwrap()).await.unwrap();
    let mut draft = library.read("b-review", None).await.unwrap();
    draft.write("notes.md", "Notes.").unwrap();
    let names = |upload: Upload| Vec::from_iter(upload.skills().map(|it| it.name.to_string()));
    assert_eq!(names(Upload::draft(&draft).await.unwrap()), ["b-review"]);
    draft.write("SKILL.md", manifest("other", "A.", "")).unwrap();
    assert!(Upload::draft(&draft).await.unwrap().check().is_err());
}

#[tokio::test]
async fn a_valid_name_is_its_own_skills_and_may_come_with_arguments() {
    let tree = Tree::new();
    tree.file("dotnet/SKILL.md", manifest(".NET", "Runtime.", "Dot."));
    tree.file("networking/SKILL.md", manifest("net", "Sockets.", "Net."));
    let toolkit = tree.toolkit(Policy::new()).await.unwrap();
    assert_eq!(load(&toolkit, "net").await.as_deref(), Some("Net."));
    assert_eq!(load(&toolkit, ".NET").await.as_deref(), Some("Dot."));
    let arguments = json!({"skill": "net", "args": "port 80"});
    assert!(!call(&toolkit, "load_skill_reference", arguments).await.is_error);
}
