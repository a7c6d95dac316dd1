//! A cache that is damaged, unwritable or abandoned never costs the task.

use std::pin::pin;
use std::task::Poll;
use std::time::Duration;

use skillbelt::ErrorCode;
use skillbelt::cache::{Cache, Disk};

use super::files;
use crate::origin::{Host, code, open, task};
use crate::support::Tree;

#[tokio::test]
async fn a_flipped_bit_in_any_file_heals_and_is_never_served() {
    let (host, tree) = (Host::start().await, Tree::new());
    host.caching(&[("cache-control", "max-age=600")]).publish("howdy", "Hi.");
    let run = async || {
        let client = host.builder().cache(Disk::new(tree.root())).build().unwrap();
        task(&client, "howdy").await
    };
    run().await.unwrap();
    let flip = |file: &std::path::Path, percent: usize| {
        let mut bytes = std::fs::read(file).unwrap();
        let at = (bytes.len() - 1) * percent / 100;
        bytes[at] ^= 1;
        std::fs::write(file, bytes).unwrap();
    };
    for file in [files(&tree, "records"), files(&tree, "artifacts")].concat() {
        for percent in (0..=100).step_by(10) {
            host.asked();
            flip(&file, percent);
            for requests in [1, 0] {
                assert_eq!(run().await.unwrap(), "Hi.");
                assert_eq!(host.asked().len(), requests, "{file:?}");
            }
        }
    }
    host.fail(Some(503));
    flip(&files(&tree, "artifacts")[0], 50);
    assert_eq!(code(run().await), ErrorCode::OriginUnavailable);
}

#[tokio::test]
async fn a_folder_that_cannot_be_made_costs_a_warning() {
    let (host, tree) = (Host::start().await, Tree::new());
    host.publish("howdy", "Hi.");
    let disk = Disk::new(tree.file("taken", "By a file.").path("taken"));
    let session = open(&host.builder().cache(disk).build().unwrap()).await;
    let skill = session.activate("howdy").await.unwrap();
    assert_eq!(skill.warnings().map(|w| w.code).collect::<Vec<_>>(), ["cache_unavailable"]);
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "mounts a small file system, in a namespace of its own"]
async fn a_full_or_read_only_disk_costs_a_warning() {
    let host = Host::start().await;
    host.publish("cached", "Cached.");
    host.publish("new", "New.");
    for fault in ["cat /dev/zero > disk/filler", "mount -o remount,ro disk"] {
        let tree = Tree::new();
        let script = format!(
            r#"show() {{ "$0" show "$1" --source {} --cache-dir disk; }}
            mkdir disk && mount -t tmpfs -o size=256k none disk && show cached > first || exit 1
            {fault}
            show cached && show new && ls -A disk/*/tmp > leftovers"#,
            host.url
        );
        let mut shell = std::process::Command::new("unshare");
        shell.args(["-rm", "sh", "-c", &script, env!("CARGO_BIN_EXE_skillbelt")]);
        let output = shell.current_dir(tree.root()).output().unwrap();
        let text = format!("{output:?}");
        assert!(output.status.success(), "{text}");
        assert!(
            ["Cached.", "New.", "nothing was cached"].iter().all(|s| text.contains(s)),
            "{text}"
        );
        assert_eq!(host.traffic().iter().filter(|line| line.starts_with("artifact")).count(), 2);
        assert_eq!(std::fs::read(tree.path("leftovers")).unwrap(), b"");
    }
}

#[tokio::test]
async fn a_task_cancelled_at_any_point_leaves_no_pin_or_file() {
    let host = Host::start().await;
    host.publish("howdy", "Hi.");
    for polls in 1.. {
        let tree = Tree::new();
        let client = host.builder().cache(Disk::new(tree.root())).build().unwrap();
        let has_finished = {
            let (mut task, mut left) = (pin!(task(&client, "howdy")), polls);
            let cut = std::future::poll_fn(|context| {
                left -= 1;
                match task.as_mut().poll(context) {
                    Poll::Pending if left > 0 => Poll::Pending,
                    outcome => Poll::Ready(outcome.is_ready()),
                }
            });
            cut.await
        };
        // A write that had begun runs to its end.
        let is_clean = async || {
            let usage = Disk::new(tree.root()).usage().await.unwrap();
            usage.pinned == 0 && files(&tree, "tmp").is_empty()
        };
        let settled = async {
            while !is_clean().await {
                tokio::task::yield_now().await;
            }
        };
        tokio::time::timeout(Duration::from_secs(30), settled).await.unwrap();
        assert_eq!(task(&client, "howdy").await.unwrap(), "Hi.");
        if has_finished {
            return assert!(polls > 2, "it must have waited for both requests");
        }
    }
}
