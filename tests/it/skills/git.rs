//! Skills that live in a git repository, read as a folder.

use serde_json::Value;
use skillbelt::Client;
use skillbelt::library::Upload;
use skillbelt::source::Folder;

use super::{findings, names, paths};
use crate::support::{Tree, manifest};

fn repository() -> Tree {
    let tree = Tree::new();
    tree.git(&["init", "--initial-branch=main"]);
    tree
}

/// The files of the skill `pdf` in the source at `folder`.
async fn served(tree: &Tree, folder: &str) -> Vec<String> {
    let client = Client::builder().source("here", Folder::new(tree.path(folder))).memory_only();
    let session = client.build().unwrap().session("here").await.unwrap();
    paths(&session.activate("pdf").await.unwrap()).into_iter().map(Into::into).collect()
}

#[tokio::test]
async fn what_git_ignores_is_left_out_and_named_until_it_is_asked_for() {
    let tree = repository();
    tree.file(".gitignore", "token.json\r\nout/\n*.csv\n[bad\n").file(".git/info/exclude", "*.key");
    tree.skill("skills/pdf", "Fill it.").file("skills/pdf/data/.gitignore", "!rates.csv\n");
    for file in ["token.json", "server.key", "out/a.js", "out/b.js", "data/rates.csv", "data/x.csv"]
    {
        tree.file(&format!("skills/pdf/{file}"), "secret");
    }
    assert_eq!(served(&tree, "skills").await, ["data/.gitignore", "data/rates.csv"]);
    let left_out = ["data/x.csv", "out", "server.key", "token.json"];
    assert_eq!(findings(&tree).await, left_out.map(|f| format!("skills/pdf/{f} git_ignored")));

    tree.file("skills/.skillignore", "!a.js\n").git(&["add", "--force", "skills/pdf/data/x.csv"]);
    let files = ["data/.gitignore", "data/rates.csv", "data/x.csv", "out/a.js"];
    assert_eq!(served(&tree, "skills").await, files);
}

#[tokio::test]
async fn neither_build_nor_push_nor_an_upload_publishes_it() {
    let tree = repository();
    tree.file(".gitignore", "token.json")
        .skill("skills/pdf", "")
        .file("skills/pdf/token.json", "S");
    for command in [&["build", "--out", "site"][..], &["push", "skills", "--to", "library:lib"]] {
        let report = tree.json(command)["warnings"].to_string();
        assert!(report.contains("git_ignored") && report.contains("token.json"), "{report}");
    }
    assert!(!tree.files().iter().any(|file| file.ends_with(".tar.gz")));
    assert!(tree.json(&["show", "pdf", "--source", "library:lib"])["resources"][0].is_null());

    let text = manifest("pdf", "Forms.", "");
    let files = [("x/.gitignore", "*.key"), ("x/pdf/SKILL.md", &text), ("x/pdf/a.key", "S")];
    let upload = Upload::files(files.map(|(path, text)| (path, text.to_owned()))).await.unwrap();
    assert_eq!(Vec::from_iter(upload.paths(&"pdf".parse().unwrap())), ["SKILL.md"]);
    assert_eq!(upload.diagnostics()[0].code, "git_ignored");
}

#[tokio::test]
async fn a_skills_folder_that_is_itself_ignored_loads_whole() {
    for rule in [".claude/", "skills", ".claude/skills/*", "**/skills/**", "*"] {
        let tree = repository();
        tree.file(".gitignore", format!("*.json\n{rule}\n")).skill(".claude/skills/pdf", "");
        tree.file(".claude/skills/pdf/fields.json", "{}");
        assert_eq!(served(&tree, ".claude/skills").await, ["fields.json"], "{rule}");
        assert_eq!(served(&tree, ".claude/skills/pdf").await, ["fields.json"], "{rule}");
    }
}

#[tokio::test]
async fn an_ignored_skill_among_others_is_left_out_and_named() {
    let tree = repository();
    tree.file(".gitignore", "/mine/").skill("mine", "").skill("pdf", "Fill it.");
    assert_eq!(names(&tree.session().await), ["pdf"]);
    assert_eq!(findings(&tree).await, ["mine/SKILL.md git_ignored"]);
    assert_eq!(names(&tree.file(".skillignore", "!mine/").session().await), ["mine", "pdf"]);
}

#[cfg(unix)]
#[tokio::test]
async fn a_link_brings_no_ignored_file_in() {
    let tree = repository();
    tree.file(".gitignore", "/shared/token.json\n/key").file("shared/.skillignore", "draft.md");
    tree.file("shared/token.json", "S").file("shared/draft.md", "S").file("key", "S");
    tree.skill("pdf", "").file("shared/rules.md", "Rules.").file("shared/.env", "S");
    for (path, target) in [("all", "../shared"), ("a", "../key"), ("b", "../shared/draft.md")] {
        super::link(&tree, &format!("pdf/{path}"), target);
    }
    assert_eq!(served(&tree, "").await, ["all/rules.md"]);
}

#[cfg(unix)]
#[test]
fn a_commit_gives_the_same_findings_from_git_as_from_a_folder() {
    let tree = repository();
    tree.file("pdf/SKILL.md", manifest("PDF Tools", "Forms.", "[gone](x.md) !`date`"));
    tree.file("pdf/model.bin", "version https://git-lfs.github.com/spec/v1\noid sha256:0\n");
    tree.file("pdf/menu.csv", b"caf\xe9").file(".gitignore", "*.csv").skill("tone", "");
    super::link(&tree, "copies/a/SKILL.md", "../../nowhere/SKILL.md");
    super::link(&tree, "copies/b", "../nowhere");
    super::link(&tree, "pdf/outside", "../..");
    tree.file(".gitmodules", "[submodule \"v\"]\n\tpath = vendor\n").git(&["add", "--force", "."]);
    std::fs::create_dir(tree.path("vendor")).unwrap();
    tree.git(&[
        "update-index",
        "--add",
        "--cacheinfo",
        &format!("160000,{},vendor", "1".repeat(40)),
    ]);
    tree.git(&["commit", "--message", "Add"]);

    let findings = |source: &str| -> Vec<String> {
        let output = Tree::new().run(&["validate", "--json", "--source", source]).stdout;
        let report: Value = serde_json::from_slice(&output).unwrap();
        let show = |d: &Value| {
            let file =
                d["file"].as_str().unwrap().trim_start_matches(tree.root().to_str().unwrap());
            let file = file.split_once('/').unwrap().1;
            let (_, message) = d["message"].as_str().unwrap().split_once(": ").unwrap();
            format!("{} {file} {} {} {message}", d["code"], d["line"], d["severity"])
        };
        report["diagnostics"].as_array().unwrap().iter().map(show).collect()
    };
    let from_folder = findings(tree.root().to_str().unwrap());
    assert_eq!(findings(&format!("git+{}", tree.root().display())), from_folder);
    let codes = from_folder.iter().map(|finding| finding.split('"').nth(1).unwrap());
    let expected = "skill_invalid link_dangling name_normalised convention_ignored link_broken \
        file_not_text lfs_pointer file_omitted body_empty submodule_missing";
    assert_eq!(Vec::from_iter(codes).join(" "), expected);
}

/// Git's own setting sends the address to a folder on this machine.
#[test]
fn a_github_repository_is_a_source() {
    let (tree, hub) = (repository(), Tree::new());
    tree.skill("skills/pdf", "").skill("drafts/tone", "").git(&["add", "."]);
    tree.git(&["commit", "--message", "Add"]);
    tree.git(&["clone", "--bare", ".", hub.path("acme/tools.git").to_str().unwrap()]);
    for (spec, count) in
        [("", 2), ("#main", 2), ("/skills", 1), ("/skills@main", 1), ("#main:skills", 1)]
    {
        let mut command =
            hub.command(&["list", "--json", "--source", &format!("github:acme/tools{spec}")]);
        command.env("GIT_CONFIG_COUNT", "1").env("GIT_CONFIG_VALUE_0", "https://github.com/");
        command.env("GIT_CONFIG_KEY_0", format!("url.{}/.insteadOf", hub.root().display()));
        let listed: Value = serde_json::from_slice(&command.output().unwrap().stdout).unwrap();
        assert_eq!(listed["skills"].as_array().unwrap().len(), count, "{spec}");
        assert_eq!(listed["skills"][0]["source"], "tools");
    }
    assert!(hub.failure(&["list", "--source", "github:acme"]).contains("github:OWNER/REPO"));
}

#[cfg(unix)]
#[test]
fn short_of_file_descriptors_a_folder_or_a_repository_lists_all_or_fails() {
    let tree = repository();
    for at in 0..20 {
        tree.skill(&format!("{}s{at}", "deep/".repeat(at % 8)), "");
    }
    tree.git(&["add", "."]);
    tree.git(&["commit", "--message", "Add"]);
    for source in [".".to_owned(), format!("git+{}", tree.root().display())] {
        let (cache, mut failures) = (Tree::new(), 0);
        let whole = (9..40).any(|limit| {
            let mut command = std::process::Command::new("sh");
            command.args(["-c", &format!("ulimit -n {limit} && exec \"$@\""), "sh"]);
            command.args([env!("CARGO_BIN_EXE_skillbelt"), "list", "--json", "--source", &source]);
            let output = command
                .current_dir(tree.root())
                .env("SKILLBELT_CACHE_DIR", cache.root())
                .output()
                .unwrap();
            let said = String::from_utf8_lossy(&output.stderr);
            assert!(!said.contains("configuration_invalid"), "{said}");
            failures += usize::from(said.contains("io_failed"));
            if output.status.success() {
                let listed: Value = serde_json::from_slice(&output.stdout).unwrap();
                assert_eq!(listed["skills"].as_array().unwrap().len(), 20, "{source} {limit}");
            }
            output.status.success()
        });
        assert!(whole && failures > 0, "{source}");
    }
}

#[tokio::test]
async fn a_repositorys_own_settings_hold() {
    let tree = repository();
    tree.git(&["config", "core.excludesFile", "private.txt"]);
    tree.git(&["config", "core.ignoreCase", "true"]);
    tree.file("private.txt", "*.key").file(".gitignore", "Token.json").skill("skills/pdf", "");
    for file in ["server.key", "token.json", "a.md"] {
        tree.file(&format!("skills/pdf/{file}"), "");
    }
    assert_eq!(served(&tree, "skills").await, ["a.md"]);
}

#[tokio::test]
async fn a_rule_for_every_folder_brings_back_no_secret() {
    let tree = repository();
    tree.file(".gitignore", "*.key\nout/").file("skills/.skillignore", "!*/\ncaf\u{e9}.txt");
    for file in ["data/server.key", "out/a.js", "cafe\u{301}.txt"] {
        tree.skill("skills/pdf", "").file(&format!("skills/pdf/{file}"), "");
    }
    assert_eq!(served(&tree, "skills").await, ["out/a.js"]);
    tree.file("skills/.skillignore", b"caf\xe9.txt");
    assert!(tree.failure(&["list", "--source", "./skills"]).contains("isn't UTF-8"));
}
