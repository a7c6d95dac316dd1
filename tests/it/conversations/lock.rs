//! A lock starts new conversations on the releases of a deployment.

use skillbelt::Policy;

use super::*;
use crate::support::Tree;

#[tokio::test]
async fn a_lock_fixes_the_releases_and_leaves_the_plan_to_the_policy() {
    let shelf = Shelf::of(&["one", "two"]);
    let lock = stored(&shelf.toolkit().await.unwrap()).await;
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
    assert_eq!(
        here.json(&["lock", "--agent", "small"]),
        json!({"file": "skillbelt.small.lock", "skills": 1})
    );
    let lock = std::fs::read_to_string(here.path("skillbelt.lock")).unwrap();
    assert!(!lock.contains(here.root().to_str().unwrap()), "{lock}");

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
