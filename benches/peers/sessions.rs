//! A thousand sessions at once, on the large skill.

use std::time::{Duration, Instant};

use futures_util::future::try_join_all;
use skillbelt::{Client, Session};
use tempfile::tempdir;
use tokio::runtime::{Builder, Runtime};

use crate::common::inputs::Real;
use crate::common::{median, origin, shown, table};
use crate::{child, client};

const SESSIONS: usize = 1000;

pub fn report(real: &Real) {
    let skill = real.large();
    let (url, name) = (origin::serve(&skill, real.catalog(999)), skill.name);
    table(&["1,000 concurrent sessions", ""]);
    println!(
        "| Memory of each, beyond the skill | {} bytes |",
        child::<u64>(&["hold", &url, &name])
    );
    let stall = runtime(1).block_on(median(9, async || stall(&url, &name).await));
    println!("| Longest stall of a one-thread runtime, from a cold start | {} |", shown(stall));
    for threads in [1, 2] {
        let rate = runtime(threads).block_on(throughput(&url, &name));
        println!("| Warm tasks a second, threads: {threads} | {rate:.0} |");
    }
}

fn runtime(threads: usize) -> Runtime {
    Builder::new_multi_thread().worker_threads(threads).enable_all().build().unwrap()
}

async fn activated(client: &Client, name: &str) -> Session {
    let session = client.session("team").await.unwrap();
    session.activate(name).await.unwrap();
    session
}

/// Opens them all at once, and has each go on to do `tasks` more.
async fn crowd(client: &Client, name: &str, tasks: usize) -> Vec<Session> {
    let start = |_| {
        let (client, name) = (client.clone(), name.to_owned());
        tokio::spawn(async move {
            let mut session = activated(&client, &name).await;
            for _ in 0..tasks {
                tokio::task::yield_now().await;
                session = activated(&client, &name).await;
            }
            session
        })
    };
    try_join_all((0..SESSIONS).map(start)).await.unwrap()
}

/// How many bytes the process grows by for each session. Ten crowds outweigh the memory that
/// start-up left free.
pub async fn hold(url: &str, name: &str) -> usize {
    let resident = || {
        let status = std::fs::read_to_string("/proc/self/status").expect("this needs Linux");
        let kib = status.split_once("VmRSS:").unwrap().1.split_whitespace().next().unwrap();
        kib.parse::<usize>().unwrap() * 1024
    };
    let cache = tempdir().unwrap();
    let client = client(url, cache.path());
    let mut held = vec![vec![activated(&client, name).await]];
    let before = resident();
    for _ in 0..10 {
        held.push(crowd(&client, name, 0).await);
    }
    (resident() - before) / (10 * SESSIONS)
}

/// The longest that a task which is always ready waits for its turn.
async fn stall(url: &str, name: &str) -> Duration {
    let (cache, name) = (tempdir().unwrap(), name.to_owned());
    let client = client(url, cache.path());
    let work = tokio::spawn(async move { crowd(&client, &name, 0).await });
    let watch = tokio::spawn(async move {
        let mut longest = Duration::ZERO;
        while !work.is_finished() {
            let start = Instant::now();
            tokio::task::yield_now().await;
            longest = longest.max(start.elapsed());
        }
        longest
    });
    watch.await.unwrap()
}

async fn throughput(url: &str, name: &str) -> f64 {
    let cache = tempdir().unwrap();
    let client = client(url, cache.path());
    activated(&client, name).await;
    let time = median(5, async || crate::common::time(crowd(&client, name, 199)).await).await;
    (SESSIONS * 200) as f64 / time.as_secs_f64()
}
