//! Pushing to each store and opening sessions on it. `docs/library.md` has the method.
//!
//! `SKILLBELT_TEST_SKILLS=DATA cargo bench --all-features --bench library [-- STORE…]`, on Linux with
//! the servers on PATH as in `.ci/stages/stores`.
#![allow(clippy::unwrap_used, clippy::expect_used, dead_code)]

#[path = "../tests/it/library/handles.rs"]
mod handles;
#[path = "../tests/it/library/relay.rs"]
mod relay;
#[path = "../tests/it/library/server.rs"]
mod server;
#[path = "../tests/it/support.rs"]
mod support;

use std::fs::{self, File};
use std::path::Path;
use std::time::{Duration, Instant};

use handles::{numbered, open};
use relay::Relay;
use server::Server;
use skillbelt::Skills;
use support::{Tree, required};

const PUSHES: &str = "\
| Store | Skills | Push, s | Peak MiB | Same again, s | One more, s | First `show`, s |
|---|--:|--:|--:|--:|--:|--:|";
const SESSIONS: &str = "\
| Store | Skills | Session, µs | Round trips | Bytes | Cold skill, round trips | Hot skill |
|---|--:|--:|--:|--:|--:|--:|";

#[tokio::main]
async fn main() {
    let real = required("SKILLBELT_TEST_SKILLS");
    let tenfold = tenfold(Path::new(&real));
    let chosen: Vec<_> = std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    let mut sessions = vec![SESSIONS.to_owned()];
    println!("{PUSHES}");
    for store in ["embedded", "redis", "cluster", "postgres", "mongodb", "s3"] {
        let server = match store {
            _ if !chosen.is_empty() && !chosen.iter().any(|name| name == store) => continue,
            "redis" => Some(Server::redis().await),
            "cluster" => Some(Server::redis_cluster().await),
            "postgres" => Some(Server::postgres().await),
            "mongodb" => Some(Server::mongodb().await),
            "s3" => Some(Server::s3().await),
            _ => None,
        };
        let tree = Tree::new();
        let spec = |name: &str| match &server {
            Some(server) => server.url(name),
            None => format!("library:{}", tree.path(name).display()),
        };
        for (name, folder) in
            [("real", real.as_str()), ("tenfold", tenfold.root().to_str().unwrap())]
        {
            println!("| {store} | {} |", pushes(folder, &spec(name)));
        }
        // A cluster's client finds the nodes by itself, and so goes round a relay.
        let is_relayed = server.is_some() && store != "cluster";
        for size in [10, 10_000] {
            let spec = spec(&format!("sized{size}"));
            open(&spec).await.publish(&numbered(size).await).await.unwrap();
            let wire = if is_relayed { traffic(&spec).await } else { "| | |".into() };
            sessions.push(format!("| {store} | {size} | {} | {wire} |", latency(&spec).await));
        }
    }
    println!("\n{}", sessions.join("\n"));
}

/// Ten copies of every file, in which each skill has a name of its own.
fn tenfold(real: &Path) -> Tree {
    let tree = Tree::new();
    let entries = ignore::WalkBuilder::new(real).standard_filters(false).build();
    for (at, entry) in
        entries.map(Result::unwrap).filter(|entry| entry.path().is_file()).enumerate()
    {
        let (path, bytes) =
            (entry.path().strip_prefix(real).unwrap(), fs::read(entry.path()).unwrap());
        for copy in 0..10 {
            let target = format!("{copy}/{}", path.display());
            match String::from_utf8_lossy(&bytes).split_once("\nname:") {
                Some((before, rest)) if path.ends_with("SKILL.md") => {
                    let after = rest.split_once('\n').unwrap_or_default().1;
                    tree.file(&target, format!("{before}\nname: s{at}-{copy}\n{after}"))
                }
                _ => tree.file(&target, &bytes),
            };
        }
    }
    tree
}

fn pushes(folder: &str, spec: &str) -> String {
    let tree = Tree::new();
    let push = ["push", folder, "--skip-invalid", "--json", "--to", spec];
    let (first, peak) = run(&tree, &push);
    let report: serde_json::Value =
        serde_json::from_slice(&fs::read(tree.path("output")).unwrap()).unwrap();
    let skills = report["skills"].as_array().unwrap().len();
    let (again, _) = run(&tree, &push);
    let (one, _) = run(tree.skill("one-more", "Do it."), &["push", "one-more", "--to", spec]);
    let (show, _) = run(&tree, &["show", "one-more", "--source", spec]);
    format!("{skills} | {first:.2} | {peak} | {again:.2} | {one:.2} | {show:.2}")
}

/// The command's seconds, and its peak resident MiB as last seen before it ended.
fn run(tree: &Tree, arguments: &[&str]) -> (f64, u64) {
    let (output, began) = (File::create(tree.path("output")).unwrap(), Instant::now());
    let (mut child, mut peak) = (tree.command(arguments).stdout(output).spawn().unwrap(), 0);
    while child.try_wait().unwrap().is_none() {
        let status = fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap_or_default();
        let kib = status.split_once("VmHWM:").and_then(|(_, rest)| rest.split_whitespace().next());
        peak = kib.map_or(peak, |kib| kib.parse::<u64>().unwrap() / 1024);
        std::thread::sleep(Duration::from_millis(2));
    }
    assert!(child.wait().unwrap().success());
    (began.elapsed().as_secs_f64(), peak)
}

/// As a config file would set it up, with a disk cache.
async fn replica(spec: &str, cache: &Tree) -> Skills {
    Skills::builder().cache_dir(cache.root()).use_sources([spec]).build().await.unwrap()
}

/// The median microseconds of 1,001 sessions that each activate one skill.
async fn latency(spec: &str) -> u128 {
    let (cache, mut times) = (Tree::new(), Vec::new());
    let skills = replica(spec, &cache).await;
    for _ in 0..1001 {
        let began = Instant::now();
        skills.session(None).unwrap().await.unwrap().activate("s7").await.unwrap();
        times.push(began.elapsed().as_micros());
    }
    times.sort();
    times[500]
}

async fn traffic(spec: &str) -> String {
    let (cache, relay) = (Tree::new(), Relay::new(spec).await);
    let skills = replica(&relay.url, &cache).await;
    let open = async || skills.session(None).unwrap().await.unwrap();
    let session = relay.cost(async || drop(open().await)).await;

    let mut running = Vec::new();
    let builder = skillbelt::Client::builder().source("team", handles::open(&relay.url).await);
    let forgetful = builder.memory_only().memory_bytes(0).build().unwrap();
    for _ in 0..21 {
        running.push((forgetful.session("team").await.unwrap(), open().await));
    }
    let (mut cold, mut hot): (Vec<_>, Vec<_>) = running.into_iter().unzip();
    let cold = relay.cost(async || drop(cold.pop().unwrap().activate("s7").await.unwrap())).await;
    let hot = relay.cost(async || drop(hot.pop().unwrap().activate("s7").await.unwrap())).await;
    format!(
        "{} | {} | {} | {}",
        session.round_trips, session.bytes, cold.round_trips, hot.round_trips
    )
}
