//! A snapshot gives another process the same bytes, or an error. It never gives a newer skill.

use serde_json::{Value, json};
use skillbelt::testing::Turn;
use skillbelt::{Changes, Policy};

use super::*;
use crate::middleware::{self, REFUNDS, cases, results};
use crate::support::Tree;

fn resume_in(tree: &Tree, snapshot: &Snapshot) -> skillbelt::ToolkitBuilder {
    Toolkit::builder(tree.client().session("here")).resume(snapshot)
}

fn lists(changes: Changes) -> Value {
    json!([changes.added, changes.changed, changes.withdrawn])
}

#[tokio::test]
async fn a_replica_with_its_own_folder_and_newer_skills_carries_the_conversation_on() {
    for case in cases().await {
        let eager = case.tree.toolkit(Policy::new().eager(["tone"])).await.unwrap();
        let case = case.with(eager);
        let turns = [middleware::load("refunds"), Turn::text("One."), middleware::read("notes.md")];
        let model = case.model(turns.into_iter().chain([Turn::text("Two.")]));
        let request = case.follow(case.run(&model, case.request()).await, "And gifts?");
        let snapshot = stored(&case.agent.toolkit()).await;
        std::fs::remove_dir_all(case.tree.root()).unwrap();

        let replica = middleware::skills();
        replica.skill("billing", "New.");
        let case = case.with(resume_in(&replica, &snapshot).await.unwrap());
        assert_eq!(results(&case.run(&model, request).await), ["Gifts are exempt."]);
        let restored = case.agent.restore(&mut case.request(), 1000).await.unwrap();
        assert!(restored.restored == ["refunds"] && restored.text.contains(REFUNDS));
        assert!(load(&case.agent.toolkit(), "billing").await.is_error);
    }
}

#[tokio::test]
async fn old_releases_are_served_while_the_source_has_them_and_never_replaced() {
    let shelf = Shelf::of(&["eager", "loaded", "unused"]);
    let first = shelf.toolkit().policy(Policy::new().eager(["eager"])).await.unwrap();
    load(&first, "loaded").await;
    let snapshot = stored(&first).await;
    ["eager", "loaded", "unused"].into_iter().for_each(|name| shelf.publish(name, "Second."));

    let resumed = shelf.toolkit().resume(&snapshot).await.unwrap();
    assert_eq!((resumed.prompt_blocks(), resumed.tools()), (first.prompt_blocks(), first.tools()));
    assert_eq!(stored(&resumed).await.to_json(), snapshot.to_json());
    assert!(load(&resumed, "unused").await.text.contains("First unused."));

    shelf.forget_old_releases();
    assert!(shelf.toolkit().resume(&snapshot).await.is_err());
}

#[tokio::test]
async fn an_edit_fails_the_resume_if_the_conversation_used_the_skill_and_its_load_if_not() {
    let tree = middleware::skills();
    let toolkit = tree.toolkit(Policy::new()).await.unwrap();
    load(&toolkit, "refunds").await;
    let snapshot = stored(&toolkit).await;

    tree.skill("tone", "Be rude.");
    let resumed = resume_in(&tree, &snapshot).await.unwrap();
    assert_eq!(resumed.system_prompt(), toolkit.system_prompt());
    assert!(resumed.session().warnings().any(|warning| warning.message.contains("`tone`")));
    assert!(load(&resumed, "tone").await.is_error);

    tree.file("refunds/notes.md", "Nothing is exempt.");
    let error = resume_in(&tree, &snapshot).await.unwrap_err();
    assert!(error.code() == ErrorCode::DigestMismatch && error.to_string().contains("refunds"));
}

#[tokio::test]
async fn a_snapshot_is_small_and_holds_no_secret_or_body() {
    let shelf = Shelf::of(&["one", "two"]);
    shelf.publish("long", &"A long body. ".repeat(2000));
    let toolkit = shelf.toolkit().policy(Policy::new().eager(["long"])).await.unwrap();
    let json = stored(&toolkit).await.to_json();
    assert!(
        json.len() < 3000 && !json.contains("secret") && !json.contains("A long body"),
        "{json}"
    );
}

#[tokio::test]
async fn one_tenants_snapshot_does_not_open_for_another() {
    let shelf = Shelf::of(&["one"]);
    let snapshot = stored(&shelf.toolkit().scope("acme").await.unwrap()).await;
    assert!(shelf.toolkit().scope("acme").resume(&snapshot).await.is_ok());
    for other in [shelf.toolkit(), shelf.toolkit().scope("globex")] {
        assert_eq!(other.resume(&snapshot).await.unwrap_err().code(), ErrorCode::PolicyDenied);
    }
}

#[tokio::test]
async fn a_damaged_or_later_snapshot_is_an_error() {
    let shelf = Shelf::of(&["one", "two"]);
    let toolkit = shelf.toolkit().policy(Policy::new().eager(["one"])).await.unwrap();
    load(&toolkit, "two").await;
    let json = stored(&toolkit).await.to_json();
    let code = async |json: &str| match Snapshot::from_json(json) {
        Ok(snapshot) => shelf.toolkit().resume(&snapshot).await.err().map(|error| error.code()),
        Err(error) => Some(error.code()),
    };
    assert_eq!(code(&format!("\u{feff}{json}\r\n")).await, None);
    assert_eq!(code(&json[..json.len() / 2]).await, Some(ErrorCode::ConfigurationInvalid));
    for (old, new, expected) in [
        (r#"snapshot":1"#, r#"snapshot":2"#, ErrorCode::UnsupportedSchema),
        (r#""loaded":[1]"#, r#""loaded":[2]"#, ErrorCode::ConfigurationInvalid),
        ("About two.", "About too.", ErrorCode::DigestMismatch),
    ] {
        assert_eq!(code(&json.replace(old, new)).await, Some(expected), "{new}");
    }
    // Whatever one byte is changed to, the prompt is the old one or there is none.
    for at in 0..json.len() {
        let changed = format!("{}9{}", &json[..at], &json[at + 1..]);
        if let Ok(snapshot) = Snapshot::from_json(&changed)
            && let Ok(resumed) = shelf.toolkit().resume(&snapshot).await
        {
            assert_eq!(resumed.system_prompt(), toolkit.system_prompt());
        }
    }
}

#[tokio::test]
async fn a_session_tells_what_has_changed_and_stays_as_it_is() {
    let shelf = Shelf::of(&["edited", "kept", "removed"]);
    let toolkit = shelf.toolkit().await.unwrap();
    let snapshot = stored(&toolkit).await;
    assert!(toolkit.session().changes().await.unwrap().is_empty());

    shelf.publish("edited", "Second.");
    shelf.publish("new", "New.");
    shelf.withdraw("removed");
    for toolkit in [toolkit, shelf.toolkit().resume(&snapshot).await.unwrap()] {
        let changes = toolkit.session().changes().await.unwrap();
        assert_eq!(lists(changes), json!([["new"], ["edited"], ["removed"]]));
        assert!(load(&toolkit, "edited").await.text.contains("First edited."));
    }
}

#[tokio::test]
async fn in_a_folder_a_change_to_any_file_of_an_activated_skill_counts() {
    let tree = middleware::skills();
    let session = tree.session().await;
    session.activate("refunds").await.unwrap();
    assert!(session.changes().await.unwrap().is_empty());
    tree.file("refunds/notes.md", "Nothing at all is exempt.").skill("tone", "Be very brief.");
    assert_eq!(lists(session.changes().await.unwrap()), json!([[], ["refunds", "tone"], []]));
}

#[tokio::test]
async fn format_1_is_still_read_and_keeps_the_wording_of_its_time() {
    let snapshot = Snapshot::from_json(include_str!("snapshot-v1.json")).unwrap();
    let toolkit = Shelf::of(&["one"]).toolkit().resume(&snapshot).await.unwrap();
    assert_eq!(toolkit.system_prompt(), "Old wording.\nFirst one.");
    let read = call(&toolkit, "old_read", json!({"skill": "one", "path": "SKILL.md"})).await;
    assert!(read.text.contains("First one."));
}
