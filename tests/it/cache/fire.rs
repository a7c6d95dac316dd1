//! Four processes on one cache that is too small for them, while it is pruned and they are killed.
//!
//! The workers are this test binary again. `SKILLBELT_TEST_TASKS=10000` gives the long form.

use std::fs::File;
use std::io::Write;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use proptest::prelude::RngExt;
use proptest::test_runner::{RngAlgorithm, TestRng};
use skillbelt::Digest;
use skillbelt::cache::{Cache, Disk};
use skillbelt::source::Origin;

use super::files;
use crate::origin::{Host, client, open};
use crate::support::Tree;

const SKILLS: usize = 40;
/// About a quarter of them.
const ROOM: u64 = 60_000;

fn body(skill: usize) -> String {
    (0..100).map(|line| Digest::of(format!("{skill} {line}")).to_hex()).collect()
}

fn random(seed: &str) -> TestRng {
    TestRng::from_seed(RngAlgorithm::ChaCha, &<[u8; 32]>::from(Digest::of(seed)))
}

/// Runs tasks until `tally` has a byte for each of `tasks`, carrying on where a killed one stopped.
async fn work(url: &str, tally: &str, tasks: u64, is_deleted: bool) {
    let mut file = File::options().create(true).append(true).open(tally).unwrap();
    let done = file.metadata().unwrap().len();
    let mut random = random(&format!("{tally} {done}"));
    let bodies: Vec<_> = (0..SKILLS).map(body).collect();
    let client = client(Origin::new(url).unwrap()).cache(Disk::new("cache").max_bytes(ROOM));
    let client = client.memory_bytes(100_000).build().unwrap();
    for _ in done..tasks {
        let number = random.random_range(0..SKILLS);
        let (session, name) = (open(&client).await, format!("skill-{number}"));
        let digest = session.catalog().get(&name).unwrap().release.digest.unwrap();
        let stored = File::open(Path::new("cache/skillbelt-v1/artifacts").join(digest.to_hex()));
        let skill = session.activate(&name).await.unwrap();
        assert!(skill.instructions() == bodies[number]);
        assert!(skill.read("guide.md").unwrap() == bodies[number]);

        // A file that was there before the pin, and after it, must stay for as long as the pin does.
        let is_there = |file: &File| {
            let is_being_pruned = file.try_lock_shared().is_err() || file.unlock().is_err();
            !is_being_pruned && file.metadata().unwrap().nlink() > 0
        };
        if let Some(stored) = stored.ok().filter(|file| !is_deleted && is_there(file)) {
            tokio::time::sleep(Duration::from_millis(2)).await;
            assert!(stored.metadata().unwrap().nlink() > 0, "a pinned entry was evicted");
        }
        file.write_all(b".").unwrap();
    }
}

async fn trial(test: &str, is_deleted: bool) {
    let tasks = std::env::var("SKILLBELT_TEST_TASKS").map_or(400, |tasks| tasks.parse().unwrap());
    if let Ok(worker) = std::env::var("SKILLBELT_TEST_WORKER") {
        let (url, tally) = worker.split_once(' ').unwrap();
        return work(url, tally, tasks, is_deleted).await;
    }

    let (host, tree) = (Host::start().await, Tree::new());
    host.caching(&[("cache-control", "max-age=1")]);
    (0..SKILLS).for_each(|skill| _ = host.publish(&format!("skill-{skill}"), &body(skill)));
    let start = |worker: usize| {
        let mut command = Command::new(std::env::current_exe().unwrap());
        command.args(["--exact", &format!("cache::fire::{test}"), "--nocapture"]);
        command.env("SKILLBELT_TEST_WORKER", format!("{} tally-{worker}", host.url));
        command.current_dir(tree.root()).stdout(Stdio::null()).spawn().unwrap()
    };
    let mut workers: Vec<Child> = (0..4).map(start).collect();
    let tally = |worker| tree.path(&format!("tally-{worker}")).metadata().map_or(0, |m| m.len());
    let (disk, mut random) = (Disk::new(tree.path("cache")).max_bytes(ROOM), random(test));

    // Kills keep pace with the work: one for each 200 tasks.
    let mut kills = 0;
    loop {
        let statuses: Vec<_> = workers.iter_mut().map(|w| w.try_wait().unwrap()).collect();
        assert!(statuses.iter().flatten().all(|status| status.success()), "a task failed");
        let alive: Vec<_> = (0..4).filter(|worker| statuses[*worker].is_none()).collect();
        if alive.is_empty() {
            break;
        }
        tokio::time::sleep(Duration::from_micros(random.random_range(0..8000))).await;
        if kills <= (0..4).map(tally).sum::<u64>() / 200 && kills < tasks / 50 {
            let victim = alive[random.random_range(0..alive.len())];
            workers[victim].kill().unwrap();
            assert_ne!(workers[victim].wait().unwrap().code(), Some(101), "a task failed");
            workers[victim] = start(victim);
            kills += 1;
            if is_deleted {
                std::fs::remove_dir_all(tree.path("cache")).ok();
            }
        }
        disk.prune(Some(random.random_range(0..ROOM * 2))).await.unwrap();
        host.asked();
    }
    println!("{kills} kills");
    assert!(kills > 0 && (0..4).all(|worker| tally(worker) == tasks));

    // Until leftovers count as old.
    if !files(&tree, "tmp").is_empty() {
        tokio::time::sleep(Duration::from_millis(2100)).await;
    }
    let left = disk.prune(None).await.unwrap();
    assert!(left.pinned == 0 && left.bytes <= ROOM && files(&tree, "tmp").is_empty());
    for file in files(&tree, "artifacts") {
        assert!(file.ends_with(Digest::of(std::fs::read(&file).unwrap()).to_hex()));
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn no_task_fails_and_no_pin_is_evicted() {
    trial("no_task_fails_and_no_pin_is_evicted", false).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn no_task_fails_when_the_folder_keeps_being_deleted() {
    trial("no_task_fails_when_the_folder_keeps_being_deleted", true).await;
}
