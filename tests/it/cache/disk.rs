//! What the disk cache keeps, and for how long.

use std::fs::File;
use std::path::Path;
use std::time::{Duration, SystemTime};

use bytes::Bytes;
use skillbelt::Digest;
use skillbelt::cache::{Cache, Disk, Key, WithRemoteSkills};
use skillbelt::testing::check_cache;

use super::files;
use crate::origin::{Host, open, task};
use crate::support::Tree;

const DAY: Duration = Duration::from_secs(24 * 3600);

/// Stores 10 KiB.
async fn put(disk: &Disk, number: u16) -> Key {
    let bytes = Bytes::from(number.to_le_bytes().repeat(5120));
    let key = Key::Artifact(Digest::of(&bytes));
    disk.put(key, bytes).await.unwrap();
    key
}

fn age(file: &Path, by: Duration) {
    let file = File::options().write(true).open(file).unwrap();
    let modified: SystemTime = file.metadata().unwrap().modified().unwrap();
    file.set_modified(modified - by).unwrap();
}

#[tokio::test]
async fn the_caches_on_disk_conform() {
    let tree = Tree::new();
    check_cache(Disk::new(tree.path("alone"))).await;
    check_cache(WithRemoteSkills::new(Disk::new(tree.path("own")), tree.path("sdk"))).await;
}

#[tokio::test]
async fn identical_downloads_share_one_file_and_a_lost_cache_is_refilled() {
    let (first, second, tree) = (Host::start().await, Host::start().await, Tree::new());
    let run = async |host: &Host| {
        host.publish("howdy", "Hi.");
        task(&host.builder().cache(Disk::new(tree.root())).build().unwrap(), "howdy")
            .await
            .unwrap();
        host.traffic()
    };
    assert_eq!(run(&first).await, ["index 200", "artifact 200"]);
    assert_eq!(run(&second).await, ["index 200"]);
    assert_eq!(files(&tree, "artifacts").len(), 1);
    std::fs::remove_dir_all(tree.root()).unwrap();
    assert_eq!(run(&second).await, ["index 200", "artifact 200"]);
}

#[tokio::test]
async fn a_hot_entry_outlasts_a_scan_but_not_endless_disuse() {
    let tree = Tree::new();
    let disk = Disk::new(tree.root()).max_bytes(100 << 10);
    let hot = put(&disk, 0).await;
    for _ in 0..3 {
        disk.get(hot).await.unwrap();
    }
    for (scan, is_kept) in [(1..100, true), (100..200, false)] {
        for cold in scan {
            put(&disk, cold).await;
            assert!(disk.usage().await.unwrap().bytes <= 100 << 10);
        }
        assert_eq!(disk.get(hot).await.unwrap().is_some(), is_kept);
    }
}

#[tokio::test]
async fn use_lengthens_an_entrys_life_up_to_a_bound() {
    let tree = Tree::new();
    let process = || Disk::new(tree.root()).lifetime(DAY);
    let (_, used) = (put(&process(), 1).await, put(&process(), 2).await);
    for _ in 0..100 {
        process().get(used).await.unwrap();
    }
    for (days, left) in [(2, 1), (5, 1), (2, 0)] {
        tree.files().iter().for_each(|file| age(file, DAY * days));
        // Any write will do: nobody has to prune.
        process().put(Key::Record(Digest::of("")), Bytes::new()).await.unwrap();
        assert_eq!(files(&tree, "artifacts").len(), left);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn another_process_spares_what_is_pinned_and_what_is_not_ours() {
    let (host, tree) = (Host::start().await, Tree::new());
    host.publish("held", "Hi.");
    host.publish("closed", "Hi.");
    let client = host.builder().cache(Disk::new(tree.path(".cache"))).build().unwrap();
    let session = open(&client).await;
    session.activate("held").await.unwrap();
    task(&client, "closed").await.unwrap();
    let foreign = [".cache/notes.txt", ".cache/skillbelt-v1/artifacts/notes.txt"];
    foreign.iter().for_each(|file| _ = tree.file(file, "Mine."));
    let counts = |action| {
        let usage = tree.json(&["cache", action]);
        ["artifacts", "pinned"].map(|key| usage[key].as_u64().unwrap())
    };

    assert_eq!((counts("prune"), counts("clear")), ([2, 1], [1, 1]));
    session.close();
    assert_eq!(counts("info"), [1, 0]);
    assert_eq!(tree.json(&["cache", "prune", "--max-size", "10B"])["bytes"], 0);
    assert!(foreign.iter().all(|file| tree.path(file).exists()));
}

#[tokio::test]
async fn only_leftovers_that_are_old_and_unused_are_reclaimed() {
    let tree = Tree::new();
    let disk = Disk::new(tree.root());
    put(&disk, 0).await;
    let [old, busy, new] = ["old", "busy", "new"].map(|name| {
        let path = format!("skillbelt-v1/tmp/.tmp{name}");
        tree.file(&path, "Half a").path(&path)
    });
    let writer = File::open(&busy).unwrap();
    writer.lock_shared().unwrap();
    age(&old, DAY);
    age(&busy, DAY);
    File::options().write(true).open(&new).unwrap().set_modified(SystemTime::now() + DAY).unwrap();
    disk.prune(None).await.unwrap();
    assert_eq!(files(&tree, "tmp"), [busy, new]);
}

#[tokio::test]
async fn a_pin_does_not_wait_for_another_process_and_holds_once_that_lets_go() {
    let tree = Tree::new();
    let disk = Disk::new(tree.root());
    let Key::Artifact(digest) = put(&disk, 0).await else { unreachable!() };
    let other = File::open(&files(&tree, "artifacts")[0]).unwrap();
    other.lock().unwrap();
    let _lease = disk.pin(digest);
    other.unlock().unwrap();

    let is_pinned = async {
        while Disk::new(tree.root()).usage().await.unwrap().pinned == 0 {
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(10), is_pinned).await.expect("the pin was given up");
}
