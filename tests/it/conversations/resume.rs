//! A snapshot gives another process the same bytes, or an error. It never replaces a skill that
//! the conversation was given.

use serde_json::{Value, json};
use skillbelt::cache::Disk;
use skillbelt::source::Folder;
use skillbelt::testing::Turn;
use skillbelt::{Changes, Policy};

use super::*;
use crate::middleware::{self, READ, REFUNDS, cases, results};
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
    assert!(load(&resumed, "loaded").await.text.contains("First loaded."));
    assert!(load(&resumed, "unused").await.text.contains("Second."));

    shelf.forget_old_releases();
    let error = shelf.toolkit().resume(&snapshot).await.unwrap_err().to_string();
    assert!(error.contains("`eager`") && error.contains("`Middleware::update`"), "{error}");
}

#[tokio::test]
async fn an_edit_of_a_folder_ends_no_conversation_while_the_cache_has_what_was_delivered() {
    let (tree, cache) = (middleware::skills(), Tree::new());
    let toolkit = || {
        let client = Client::builder().source("here", Folder::new(tree.root()));
        let client = client.cache(Disk::new(cache.root())).build().unwrap();
        Toolkit::builder(client.session("here")).policy(Policy::new().eager(["tone"]))
    };
    let first = toolkit().await.unwrap();
    load(&first, "refunds").await;
    tree.skill("tone", "Be rude.").file("refunds/notes.md", "Nothing is exempt.");
    let snapshot = stored(&first).await;

    let resumed = toolkit().resume(&snapshot).await.unwrap();
    assert_eq!(resumed.system_prompt(), first.system_prompt());
    let read = call(&resumed, READ, json!({"skill": "refunds", "path": "notes.md"})).await;
    assert_eq!(read.text, "Gifts are exempt.");
    assert_eq!(lists(resumed.changes().await.unwrap()), json!([[], ["refunds", "tone"], []]));

    let error = resume_in(&tree, &snapshot).await.unwrap_err();
    assert_eq!(error.code(), ErrorCode::DigestMismatch);
    assert!(error.to_string().contains("`Middleware::replace`"), "{error}");
}

#[tokio::test]
async fn todays_config_bounds_what_a_resumed_conversation_is_given() {
    let shelf = Shelf::of(&["loaded", "other", "unused"]);
    let first = shelf.toolkit().await.unwrap();
    load(&first, "loaded").await;
    let snapshot = stored(&first).await;
    let loadable = async |policy: Policy| {
        let resumed = shelf.toolkit().policy(policy).resume(&snapshot).await.unwrap();
        assert_eq!(resumed.system_prompt(), first.system_prompt());
        let mut names = Vec::new();
        for name in ["loaded", "other", "unused"] {
            names.extend((!load(&resumed, name).await.is_error).then_some(name));
        }
        names.join(" ")
    };
    assert_eq!(loadable(Policy::new()).await, "loaded other unused");
    assert_eq!(loadable(Policy::new().names(["loaded", "other"])).await, "loaded other");
    assert_eq!(loadable(Policy::new().exclude(["loaded"])).await, "other unused");
    assert_eq!(loadable(Policy::new().names([""; 0])).await, "");

    shelf.withdraw("loaded");
    assert_eq!(loadable(Policy::new().names(["loaded", "other"])).await, "loaded other");
}

#[tokio::test]
async fn a_snapshot_neither_grows_with_the_catalog_nor_reads_it() {
    let mut overheads = Vec::new();
    for count in [300, 3000] {
        let shelf = crate::search::shelf::Shelf::default().padded(count);
        let toolkit = shelf.toolkit(Policy::new().budget(500)).await.unwrap();
        let empty = stored(&toolkit).await.to_json().len();
        load(&toolkit, "filler-0007").await;
        assert!(stored(&toolkit).await.to_json().len() - empty <= 200);
        assert_eq!(shelf.fetched(), ["filler-0007"]);
        overheads.push(empty - toolkit.system_prompt().len());
    }
    assert!(overheads[0].abs_diff(overheads[1]) <= 1, "{overheads:?}");
}

#[tokio::test]
async fn a_snapshot_is_part_of_a_hosts_own_value() {
    #[derive(serde::Serialize, serde::Deserialize)]
    struct Row {
        skills: Snapshot,
    }
    let skills = stored(&Shelf::of(&["one"]).toolkit().await.unwrap()).await;
    let json = serde_json::to_string(&Row { skills: skills.clone() }).unwrap();
    assert_eq!(serde_json::from_str::<Row>(&json).unwrap().skills.to_json(), skills.to_json());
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
        (r#"snapshot":2"#, r#"snapshot":3"#, ErrorCode::UnsupportedSchema),
        (r#""loaded":[{"name""#, r#""loaded":[{"nme""#, ErrorCode::ConfigurationInvalid),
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
    load(&toolkit, "edited").await;
    let snapshot = stored(&toolkit).await;
    assert!(toolkit.session().changes().await.unwrap().is_empty());

    shelf.publish("edited", "Second.");
    shelf.publish("new", "New.");
    shelf.withdraw("removed");
    for toolkit in [toolkit, shelf.toolkit().resume(&snapshot).await.unwrap()] {
        let changes = toolkit.changes().await.unwrap();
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

#[tokio::test]
async fn a_conversation_of_format_1_is_stored_and_resumed_again() {
    let shelf = Shelf::of(&["one"]);
    let snapshot = Snapshot::from_json(include_str!("snapshot-v1.json")).unwrap();
    let snapshot = stored(&shelf.toolkit().resume(&snapshot).await.unwrap()).await;
    let toolkit = shelf.toolkit().resume(&snapshot).await.unwrap();
    assert_eq!(toolkit.system_prompt(), "Old wording.\nFirst one.");
}
