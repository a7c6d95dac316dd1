//! Writers that are killed part-way: no acknowledged write is lost, and none is seen in part.

use std::collections::BTreeSet;
use std::process::Stdio;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use futures_util::future::join_all;
use skillbelt::library::{Library, Retain};
use skillbelt::{Digest, ErrorCode};

use super::handles::open;
use crate::support::Tree;

const WRITERS: usize = 16;
/// How many skills each write has.
const BATCH: usize = 8;

#[tokio::test(flavor = "multi_thread")]
async fn killed_writers_lose_nothing_in_the_embedded_store() {
    let tree = Tree::new();
    under_fire(&format!("library:{}", tree.root().display()), async || {}).await;
}

/// Pushes from several processes, killing about half at seeded moments, while a reader looks for
/// partial writes and `disturb` runs three times.
pub async fn under_fire(spec: &str, mut disturb: impl AsyncFnMut()) {
    let (library, tree) = (open(spec).await, Tree::new());
    let (done, acknowledged, killed) =
        (AtomicBool::new(false), AtomicUsize::new(0), AtomicUsize::new(0));

    let write = async |writer: usize| {
        let (mut kept, mut usual) = (Vec::new(), Duration::from_millis(50));
        for round in (0..).take_while(|_| !done.load(Ordering::Relaxed)) {
            let batch = format!("w{writer}r{round}");
            for at in 0..BATCH {
                let folder = format!("{batch}/{batch}-{at}");
                tree.skill(&folder, "Do it.").file(&format!("{folder}/data.txt"), &batch);
            }
            let mut push =
                tokio::process::Command::from(tree.command(&["push", &batch, "--to", spec]));
            push.stdout(Stdio::null()).stderr(Stdio::null()).kill_on_drop(true);
            let (began, dice) = (Instant::now(), <[u8; 32]>::from(Digest::of(&batch)));
            let patience = match dice[0] % 2 {
                0 => usual.mul_f64(f64::from(dice[1]) / 255.0),
                _ => Duration::from_secs(300),
            };
            match tokio::time::timeout(patience, push.status()).await {
                Ok(status) if status.as_ref().unwrap().success() => {
                    usual = began.elapsed();
                    acknowledged.fetch_add(1, Ordering::Relaxed);
                    kept.push(batch);
                }
                Ok(_) => tokio::time::sleep(Duration::from_millis(200)).await,
                Err(_) => drop(killed.fetch_add(1, Ordering::Relaxed)),
            }
        }
        kept
    };
    let read = async {
        let mut verified = BTreeSet::new();
        while !done.load(Ordering::Relaxed) {
            if let Err(error) = verify(&library, &mut verified).await {
                assert_eq!(error.code(), ErrorCode::OriginUnavailable, "{error}");
            }
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    };
    let conduct = async {
        let deadline = Instant::now() + Duration::from_secs(600);
        for stage in 0..4 {
            let goals = [&acknowledged, &killed]
                .map(|count| (count, count.load(Ordering::Relaxed) + WRITERS));
            while goals.iter().any(|(count, goal)| count.load(Ordering::Relaxed) < *goal) {
                assert!(Instant::now() < deadline, "the writers make no progress");
                tokio::time::sleep(Duration::from_millis(7)).await;
            }
            if stage < 3 {
                disturb().await;
            }
        }
        done.store(true, Ordering::Relaxed);
    };
    let (kept, (), ()) = tokio::join!(join_all((0..WRITERS).map(write)), read, conduct);

    let collected = library.collect(Retain::default()).await.unwrap();
    let mut whole = BTreeSet::new();
    verify(&library, &mut whole).await.unwrap();
    let lost: Vec<_> = kept.iter().flatten().filter(|batch| !whole.contains(*batch)).collect();
    assert!(lost.is_empty(), "acknowledged and lost: {lost:?}");
    println!("{acknowledged:?} acknowledged, {killed:?} killed, {} orphans", collected.blobs);
}

/// Checks that each batch is there whole, and reads those that are new.
async fn verify(library: &Library, verified: &mut BTreeSet<String>) -> skillbelt::Result<()> {
    let skills = library.skills().await?;
    let names: Vec<_> = skills.iter().map(|s| s.name.as_str().split_once('-').unwrap()).collect();
    for batch in names.chunk_by(|a, b| a.0 == b.0) {
        assert_eq!(batch.len(), BATCH, "half of a write: {batch:?}");
        if !verified.contains(batch[0].0) {
            for (batch, at) in batch {
                let draft = library.read(&format!("{batch}-{at}"), None).await?;
                assert_eq!(draft.read("data.txt"), Ok(*batch));
            }
            verified.insert(batch[0].0.to_owned());
        }
    }
    Ok(())
}
