//! A lock starts new conversations on the releases of a deployment.

use skillbelt::Policy;

use super::*;
use crate::support::Tree;

#[tokio::test]
async fn a_lock_fixes_the_releases_and_leaves_the_plan_to_the_policy() {
    let shelf = Shelf::of(&["one", "two"]);
    let lock = shelf.toolkit().await.unwrap().lock().await.unwrap();
    let lock = Snapshot::from_json(&lock.to_json()).unwrap();
    shelf.publish("one", "Second.");
    shelf.publish("three", "New.");

    let locked = || shelf.toolkit().locked(&lock);
    let toolkit = locked().policy(Policy::new().eager(["one"])).await.unwrap();
    assert!(
        toolkit.system_prompt().contains("First one.")
            && !toolkit.system_prompt().contains("three")
    );
    let unlocked = locked().policy(Policy::new().names(["three"])).await.unwrap_err();
    assert!(unlocked.to_string().contains("under the lock"));

    shelf.forget_old_releases();
    assert!(locked().await.unwrap_err().to_string().contains("`one`"));
}

#[test]
fn the_command_writes_a_lock_that_holds_in_another_checkout() {
    let checkout = || {
        let tree = Tree::new();
        tree.skill("skills/one", "First.").skill("skills/two", "Second.");
        tree.file("skillbelt.yaml", "agents: {small: {skills: [one]}}");
        tree
    };
    let (here, there) = (checkout(), checkout());
    assert!(here.failure(&["list", "--locked"]).contains("`skillbelt lock` writes it"));
    assert_eq!(here.json(&["lock"])["skills"], 2);
    let small = here.json(&["lock", "--agent", "small"]);
    assert_eq!([&small["file"], &small["skills"]], [&json!("skillbelt.small.lock"), &json!(1)]);
    let lock = std::fs::read_to_string(here.path("skillbelt.lock")).unwrap();
    assert!(!lock.contains(here.root().to_str().unwrap()), "{lock}");
    assert!(!lock.contains("About one") && !lock.contains("prompt"), "{lock}");

    there.file("skillbelt.lock", lock.replace('\n', "\r\n")).skill("skills/three", "New.");
    assert_eq!(there.json(&["plan", "--locked"]), here.json(&["plan"]));
    there.skill("skills/two", "Edited.");
    let error = there.failure(&["plan", "--locked"]);
    assert!(error.starts_with("error[digest_mismatch]") && error.contains("`two`"), "{error}");
}

#[test]
fn a_lock_on_a_library_outlasts_later_pushes() {
    let tree = Tree::new();
    let push = |body| tree.skill("one", body).json(&["push", "one", "--to", "library:store"]);
    push("First.");
    tree.json(&["lock", "--source", "library:store"]);
    push("Second.");
    let shown = tree.json(&["show", "one", "--source", "library:store", "--locked"]);
    assert_eq!(shown["instructions"], "First.");
}

#[test]
fn a_skill_that_cant_be_loaded_is_left_out_with_a_warning() {
    let tree = Tree::new();
    tree.skill("skills/fine", "Fine.").skill("skills/huge", "Huge.");
    std::fs::File::create(tree.path("skills/huge/data.bin")).unwrap().set_len(1 << 32).unwrap();
    let output = tree.run(&["lock"]);
    let [said, warned] =
        [output.stdout, output.stderr].map(|text| String::from_utf8(text).unwrap());
    assert!(said.contains("Pinned 1 skill"), "{said}{warned}");
    assert!(warned.contains("not_locked") && warned.contains("`huge`"), "{warned}");
}

#[tokio::test]
async fn a_lock_and_a_conversation_are_never_taken_for_each_other() {
    let shelf = Shelf::of(&["one", "two"]);
    let toolkit = shelf.toolkit().await.unwrap();
    let (lock, snapshot) = (toolkit.lock().await.unwrap(), stored(&toolkit).await);
    let error = shelf.toolkit().locked(&snapshot).await.unwrap_err();
    assert!(error.to_string().contains("`Toolkit::lock`"), "{error}");
    assert!(shelf.toolkit().resume(&lock).await.unwrap_err().to_string().contains("`locked`"));

    let snapshot = stored(&shelf.toolkit().locked(&lock).await.unwrap()).await;
    shelf.publish("two", "Second.");
    let error = shelf.toolkit().resume(&snapshot).await.unwrap_err();
    assert!(error.to_string().contains("began under a lock"), "{error}");
    let resumed = shelf.toolkit().locked(&lock).resume(&snapshot).await.unwrap();
    assert!(load(&resumed, "two").await.text.contains("First two."));
}

#[tokio::test]
async fn a_lock_file_of_format_1_still_locks() {
    let (shelf, lock) = (Shelf::of(&["one"]), include_str!("snapshot-v1.json"));
    shelf.publish("one", "Second.");
    let toolkit = shelf.toolkit().locked(&Snapshot::from_json(lock).unwrap()).await.unwrap();
    assert!(load(&toolkit, "one").await.text.contains("First one."));
}

#[test]
fn an_enormous_lock_file_is_refused_unread() {
    let tree = Tree::new();
    tree.skill("skills/one", "First.");
    std::fs::File::create(tree.path("skillbelt.lock")).unwrap().set_len(1 << 40).unwrap();
    assert!(tree.failure(&["list", "--locked"]).starts_with("error[limit_exceeded]"));
}
