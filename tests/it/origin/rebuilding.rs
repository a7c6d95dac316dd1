//! Building into a folder that holds a site, or that another build is writing to.

use std::process::Stdio;

use skillbelt::Digest;
use skillbelt::publish::Site;

use super::publishing::{contents, index, release, versions};
use crate::support::{Tree, versioned};

const BUILD: [&str; 3] = ["build", "--out", "site"];
const FOLDER: &str = "site/.well-known/agent-skills";

fn current(tree: &Tree) -> String {
    index(tree, "site")["skills"][0]["x-remote-skills"]["version"].as_str().unwrap().to_owned()
}

fn build_each(tree: &Tree, versions: &[&str]) {
    for version in versions {
        release(tree, version);
        tree.json(&BUILD);
    }
}

#[tokio::test]
async fn the_site_that_is_there_keeps_its_history_unless_a_fresh_one_is_asked_for() {
    let tree = Tree::new();
    build_each(&tree, &["1.0.0", "1.1.0"]);
    release(&tree, "1.2.0");
    let site = Site::build(&tree.session().await, |_, _| {}).await.unwrap();
    site.write(tree.path("site")).await.unwrap();
    assert_eq!(versions(&tree, "site"), ["1.2.0", "1.1.0", "1.0.0"]);

    let refusal = tree.file("skills/howdy/guide.md", "Edited.").failure(&BUILD);
    assert!(refusal.starts_with("error[conflict]") && refusal.contains("--fresh"), "{refusal}");
    tree.file(&format!("{FOLDER}/index.json"), "<<<<<<<");
    assert!(tree.failure(&BUILD).starts_with("error[catalog_invalid]"));
    tree.json(&[&BUILD[..], &["--fresh"]].concat());
    assert_eq!(versions(&tree, "site"), ["1.2.0"]);
}

#[test]
fn a_prerelease_does_not_become_current_and_going_back_reaches_ranges() {
    let tree = Tree::new();
    build_each(&tree, &["1.0.0", "1.1.0", "2.0.0-rc.1", "2.0.0-rc.1"]);
    assert_eq!(current(&tree), "1.1.0");
    assert_eq!(index(&tree, "site")["skills"][0]["description"], "About howdy.");
    build_each(&tree, &["1.0.0"]);
    assert_eq!(current(&tree), "1.0.0");
    assert_eq!(versions(&tree, "site"), ["2.0.0-rc.1", "1.0.0"]);
}

#[test]
fn a_site_follows_its_librarys_rollbacks_and_removals() {
    for collects in [false, true] {
        let tree = Tree::new();
        let pushed = ["0.9.0", "1.0.0", "1.1.0", "2.0.0-rc.1"].map(|version| {
            tree.file("new.md", versioned("howdy", version, version)).json(&["push", "new.md"])
        });
        tree.json(&BUILD);
        assert_eq!(current(&tree), "1.1.0");
        tree.json(&["remove", "howdy@0.9.0"]);
        tree.json(&["remove", "howdy@2.0.0-rc.1"]);
        tree.json(&BUILD);
        tree.json(&["rollback", "howdy", pushed[1]["skills"][0]["digest"].as_str().unwrap()]);
        if collects {
            tree.json(&["collect", "--grace", "0s", "--keep", "0"]);
        }
        tree.json(&BUILD);
        assert_eq!(versions(&tree, "site"), ["1.0.0"]);
    }
}

#[test]
fn moving_a_skill_to_a_library_loses_none_of_its_published_releases() {
    let tree = Tree::new();
    build_each(&tree, &["1.0.0", "1.1.0"]);
    tree.json(&["push", "skills", "--to", "library:lib"]);
    let built = tree.json(&[&BUILD[..], &["--source", "library:lib"]].concat());
    assert_eq!(built["warnings"][0]["code"], "release_kept");
    assert_eq!(versions(&tree, "site"), ["1.1.0", "1.0.0"]);
}

#[test]
fn builds_into_one_folder_take_turns_and_keep_each_others_releases() {
    let tree = Tree::new();
    build_each(&tree, &["0.9.0"]);
    let sources = ["1.0.0", "1.0.1", "1.0.2", "1.0.3", "1.0.4", "1.0.5"];
    for version in sources {
        tree.file(&format!("{version}/howdy/SKILL.md"), versioned("howdy", version, version));
    }
    let builds = sources.map(|source| {
        tree.command(&BUILD).args(["--source", source]).stdout(Stdio::null()).spawn().unwrap()
    });
    for mut build in builds {
        assert!(build.wait().unwrap().success());
    }
    let index = index(&tree, "site");
    let releases = index["skills"][0]["x-remote-skills"]["releases"].as_array().unwrap();
    assert_eq!(releases.len(), 7);
    for release in releases {
        assert!(tree.path(FOLDER).join(release["url"].as_str().unwrap()).exists());
    }
}

#[test]
fn what_a_killed_build_left_is_cleared_away() {
    let tree = Tree::new();
    build_each(&tree, &["1.0.0"]);
    let before = contents(tree.file(&format!("{FOLDER}/.tmpl"), "Mine."), "site");
    for leftover in [".tmpAb12Cd", "artifacts/.tmpEf34Gh"] {
        tree.file(&format!("{FOLDER}/{leftover}"), "Half a");
    }
    tree.json(&BUILD);
    assert!(contents(&tree, "site") == before);
}

#[test]
fn a_skill_that_clients_would_refuse_for_its_size_is_not_published() {
    let tree = Tree::new();
    // Too long a period for the compressor to notice.
    let noise = (0..4096_u32).flat_map(|at| <[u8; 32]>::from(Digest::of(at.to_le_bytes())));
    let noise = Vec::from_iter(noise).repeat(8 * 33);
    tree.skill("skills/big", "Hi.").skill("skills/small", "Hi.");
    let built = tree.file("skills/big/a.bin", &noise).file("skills/big/b.bin", &noise).json(&BUILD);
    assert_eq!(built["skills"], 1);
    assert!(built["warnings"][0]["message"].to_string().contains("clients would refuse"));
}

#[test]
fn a_site_is_kept_from_jekyll_unless_it_has_pages_that_need_it() {
    let tree = Tree::new();
    build_each(&tree, &["1.0.0"]);
    assert!(tree.path("site/.nojekyll").exists());
    let built = tree.file("blog/_config.yml", "").json(&["build", "--out", "blog"]);
    assert_eq!(built["warnings"][0]["code"], "jekyll_site");
    assert!(!tree.path("blog/.nojekyll").exists());
}

#[test]
fn a_library_that_cannot_be_read_is_not_published_without_its_skills() {
    let tree = Tree::new();
    let pushed = tree.skill("new/tone", "Hi.").skill("new/other", "Hi.").json(&["push", "new"]);
    let digest = &pushed["skills"][0]["digest"].as_str().unwrap()["sha256:".len()..];
    let blob = tree.path(&format!(".skillbelt/library/blobs/{digest}.0"));
    std::fs::remove_file(&blob).and_then(|()| std::fs::create_dir(&blob)).unwrap();
    assert!(tree.failure(&BUILD).starts_with("error[io_failed]"));
}
