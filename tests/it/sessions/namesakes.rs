//! A skill or a source that fails never promotes a namesake.

use serde_json::json;
use skillbelt::{Policy, Toolkit};

use super::*;
use crate::origin::Host;

const TYPO: &str = "---\nname: refund\ndescription: [unclosed\n  : : \nOurs.\n";
const CONFIG: &str = "sources: { team: team, community: community }
agents: { bot: { skills: { sourceName: [team, community], eager: [refund] } } }";

#[tokio::test]
async fn a_broken_skill_keeps_its_name() {
    for folder in ["team/refund", "team/returns-and-refunds"] {
        let tree = two_shelves();
        std::fs::remove_dir_all(tree.path("team/refund")).unwrap();
        tree.file(&format!("{folder}/SKILL.md"), TYPO);
        let session = both(&client(&tree, Folder::new(tree.path("team")))).await;

        assert_eq!(ids(&session), ["poems", "pricing"]);
        let error = text(&session, "refund").await.unwrap_err().to_string();
        assert!(error.contains(&format!("{folder}/SKILL.md")), "{error}");
        assert_eq!(text(&session, "community/refund").await.unwrap(), "Theirs.");
        let all = Toolkit::new(session, &Policy::new().eager_all()).await.unwrap();
        assert!(all.system_prompt().contains("Roses.") && !all.system_prompt().contains("Theirs."));
    }
}

#[tokio::test]
async fn a_name_that_can_no_longer_be_read_is_remembered() {
    let tree = two_shelves();
    std::fs::rename(tree.path("team/refund"), tree.path("team/returns")).unwrap();
    let client = client(&tree, Folder::new(tree.path("team")));
    assert_eq!(text(&both(&client).await, "refund").await.unwrap(), "Ours.");

    tree.file("team/returns/SKILL.md", "");
    assert_eq!(ids(&both(&client).await), ["poems", "pricing"]);
    tree.skill("team/tone", "Another revision.");
    assert_eq!(ids(&both(&client).await), ["poems", "pricing", "tone"]);
    std::fs::remove_dir_all(tree.path("team/returns")).unwrap();
    assert_eq!(text(&both(&client).await, "refund").await.unwrap(), "Theirs.");
}

#[cfg(unix)]
#[tokio::test]
async fn a_link_that_has_lost_its_skill_keeps_its_name() {
    let tree = two_shelves();
    std::fs::remove_dir_all(tree.path("team/refund")).unwrap();
    std::os::unix::fs::symlink(tree.path("unmounted"), tree.path("team/refund")).unwrap();
    assert_eq!(
        ids(&both(&client(&tree, Folder::new(tree.path("team")))).await),
        ["poems", "pricing"]
    );
}

#[tokio::test]
async fn a_copy_neither_replaces_nor_takes_down_its_original() {
    let tree = Tree::new();
    tree.file("refund/SKILL.md", TYPO).skill(".cursor/skills/refund", "A copy.");
    let session = tree.session().await;
    assert_eq!(code(text(&session, "refund").await), ErrorCode::SkillNotFound);
    assert_eq!(code(text(&session, "here/refund").await), ErrorCode::SkillNotFound);

    tree.skill("refund", "Ours.").file(".cursor/skills/refund/SKILL.md", TYPO);
    assert_eq!(text(&tree.session().await, "refund").await.unwrap(), "Ours.");
}

#[tokio::test]
async fn a_bad_entry_of_an_origin_keeps_its_name() {
    let (tree, host) = (two_shelves(), Host::start().await);
    let mut entry = host.publish("refund", "Ours.");
    entry["digest"] = json!("sha256:oops");
    host.list(entry);
    let session = both(&client(&tree, host.origin().build().unwrap())).await;
    assert_eq!(ids(&session), ["poems"]);
}

#[tokio::test]
async fn a_source_that_goes_down_keeps_the_names_that_it_had() {
    let tree = two_shelves();
    let team = Remote::new(&tree, "team");
    let client = client(&tree, team.clone());
    both(&client).await;

    team.down.store(true, SeqCst);
    let session = both(&client).await;
    assert_eq!(ids(&session), ["poems"]);
    assert_eq!(code(text(&session, "refund").await), ErrorCode::RequestTimeout);
    assert_eq!(text(&session, "poems").await.unwrap(), "Roses.");

    team.down.store(false, SeqCst);
    assert_eq!(text(&both(&client).await, "refund").await.unwrap(), "Ours.");
}

#[tokio::test]
async fn after_a_source_that_never_answered_skills_go_by_their_long_ids() {
    let tree = two_shelves();
    let team = Remote::new(&tree, "team");
    team.down.store(true, SeqCst);
    let client = client(&tree, team);
    let session = both(&client).await;
    assert_eq!(ids(&session), ["community/poems", "community/refund"]);
    assert_eq!(code(text(&session, "refund").await), ErrorCode::RequestTimeout);
    assert_eq!(text(&session, "community/poems").await.unwrap(), "Roses.");
    let eager = Toolkit::new(session, &Policy::new().eager(["refund"])).await;
    assert_eq!(code(eager), ErrorCode::RequestTimeout);

    let reversed = client.session("community").source("team").await.unwrap();
    assert_eq!(ids(&reversed), ["poems", "refund"]);
}

#[test]
fn no_command_takes_the_namesake() {
    let tree = two_shelves();
    tree.file("skillbelt.yaml", CONFIG).file("team/refund/SKILL.md", TYPO);
    for command in ["plan", "lock"] {
        assert!(tree.failure(&[command, "--agent", "bot"]).contains("team/refund/SKILL.md"));
    }
    assert_eq!(tree.json(&["build", "--out", "site"])["skills"], 2);
    let index = tree.path("site/.well-known/agent-skills/index.json");
    assert!(!std::fs::read_to_string(index).unwrap().contains("refund"));

    std::fs::remove_dir_all(tree.path("team")).unwrap();
    for command in [&["plan", "--agent", "bot"][..], &["lock"], &["build", "--out", "other"]] {
        assert!(tree.failure(command).contains("source `team`"), "{command:?}");
    }
}

#[tokio::test]
async fn a_slip_in_a_name_or_a_rule_of_gits_keeps_the_name_too() {
    for (file, text) in [
        ("team/refund/SKILL.md", "---\nname: refnud\ndescription: Ours.\n---\nOurs."),
        ("team/.gitignore", "refund/"),
    ] {
        let tree = two_shelves();
        tree.file("skillbelt.yaml", CONFIG).file(file, text);
        assert!(tree.failure(&["plan", "--agent", "bot"]).contains("team/refund/SKILL.md"));
    }
}

#[test]
fn a_skill_that_only_fails_keeps_its_pin_and_its_releases_and_may_be_excluded() {
    let tree = Tree::new();
    tree.skill("skills/refund", "Ours.").skill("skills/tone", "Brief.");
    tree.json(&["lock"]);
    tree.json(&["build", "--out", "site"]);
    tree.file("skills/.gitignore", "refund/");
    assert!(tree.failure(&["build", "--out", "site"]).contains("would lose its releases"));
    tree.file("skills/.gitignore", "").file("skills/refund/SKILL.md", TYPO);
    assert!(tree.failure(&["lock"]).contains("would lose its pin"));
    tree.file("skillbelt.yaml", "agents: { bot: { skills: { exclude: [refund] } } }");
    assert_eq!(tree.json(&["plan", "--agent", "bot"])["skills"][0]["name"], "tone");
}
