//! Sources, the cache and the limits, from the file, the environment and the command line.

use std::process::Command;

use serde_json::Value;

use super::*;
use crate::input::Site;
use crate::support::manifest;

/// Each listed skill, as `source/name`.
fn listed(command: &mut Command) -> String {
    let output = command.args(["list", "--json"]).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let list: Value = serde_json::from_slice(&output.stdout).unwrap();
    let skills = list["skills"].as_array().unwrap().iter();
    skills
        .map(|s| format!("{}/{}", s["source"], s["name"]))
        .collect::<Vec<_>>()
        .join(" ")
        .replace('"', "")
}

#[test]
fn the_default_source_needs_no_file_and_the_environment_moves_it() {
    let tree = project();
    assert_eq!(listed(&mut tree.command(&[])), "default/a default/b default/c");
    assert_eq!(
        listed(tree.command(&[]).env("SKILLBELT_SKILLS_DIR", "team")),
        "default/a default/x"
    );
    for empty in ["", "# nothing yet\n", "---\n", "agents:\nsources:\n"] {
        tree.file("skillbelt.yaml", empty);
        assert_eq!(listed(&mut tree.command(&[])), "default/a default/b default/c");
    }
}

#[test]
fn paths_start_at_the_file_and_take_variables() {
    let tree = project();
    let yaml = "sources:\n  t: ../${WHICH:-team}\nagents: { bot: { skills: { sourceName: t } } }";
    tree.file("etc/app.yaml", yaml);
    let command = || tree.command(&["--config", "etc/app.yaml", "--agent", "bot"]);
    assert_eq!(listed(command().env_remove("WHICH")), "t/a t/x");
    assert_eq!(listed(command().env("WHICH", "skills")), "t/a t/b t/c");
    assert_eq!(listed(command().args(["--source", "skills/b"])), "b/b");
}

#[test]
fn the_earlier_source_wins_a_name_and_the_other_stays_reachable() {
    let tree = project();
    tree.file("skillbelt.yaml", "sources: { team: team }");
    assert_eq!(tree.json(&["list"])["warnings"][0]["code"], "skill_shadowed");
    assert_eq!(tree.json(&["show", "a"])["instructions"], "Body of skills/a.");
    assert_eq!(tree.json(&["show", "team/a"])["instructions"], "Body of team/a.");
}

#[test]
fn an_unset_variable_fails_only_the_agents_that_use_its_source() {
    let tree = project();
    let agents = "agents: { local: { skills: [a] }, far: { skills: { sourceName: far } } }";
    tree.file("skillbelt.yaml", format!("sources:\n  far: ${{SKILLBELT_UNSET}}\n{agents}"));
    assert_eq!(listed(&mut tree.command(&["--agent", "local"])), "default/a");
    let error = tree.failure(&["list", "--agent", "far"]);
    assert!(error.contains(":2: sources.far: the environment variable SKILLBELT_UNSET"), "{error}");
}

#[test]
fn the_cache_is_where_the_flag_then_the_environment_then_the_file_says() {
    let (tree, site) = (Tree::new(), Site::start());
    site.offer(manifest("pdf", "Forms.", "Body."));
    let show = |arguments: &[&str], variable: &str| {
        let mut command = tree.command(&["show", "pdf", "--source", &site.url]);
        assert!(
            command
                .args(arguments)
                .env("SKILLBELT_CACHE_DIR", variable)
                .output()
                .unwrap()
                .status
                .success()
        );
        ["flag", "variable", "file"].map(|folder| tree.path(folder).exists())
    };
    tree.file("skillbelt.yaml", "skills_cache: { dir: file, memory_only: true }");
    assert_eq!(show(&[], ""), [false, false, false]);
    tree.file("skillbelt.yaml", "skills_cache: { dir: file }");
    assert_eq!(show(&["--cache-dir", "flag"], "variable"), [true, false, false]);
    assert_eq!(show(&[], "variable"), [true, true, false]);
    assert_eq!(show(&[], ""), [true, true, true]);
}

#[test]
fn each_limit_in_the_file_takes_effect() {
    let site = Site::start();
    site.offer(manifest("pdf", "Forms.", &"x".repeat(2000)));
    for limit in ["artifact_size: 1KB", "unpacked_size: 1 KiB", "catalog_size: 100", "files: 0"] {
        let tree = Tree::new();
        tree.file("skillbelt.yaml", format!("skills_limits:\n  {limit}"));
        let error = tree.failure(&["show", "pdf", "--source", &site.url]);
        assert!(error.starts_with("error[limit_exceeded]"), "{limit}: {error}");
    }
}
