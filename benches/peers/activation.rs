//! One skill from an origin: warm, cold and from disk, in the library and as a whole process.

use std::io::Read;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use bytesize::ByteSize;
use serde::Deserialize;
use skillbelt::Digest;
use tempfile::tempdir;

use crate::common::inputs::{Input, Real};
use crate::common::{median, origin, shown, table, time};
use crate::{child, client, peer, versus};

const ROWS: [&str; 9] = [
    "Archive, files",
    "Warm task; SDK with `MemoryCache`",
    "Warm task; SDK with its default cache",
    "Activate, cold",
    "Activate from disk, new process",
    "Whole `show` process, cold",
    "Whole `show` process, from disk",
    "Floor: SHA-256 and gunzip",
    "From disk, over the floor",
];

/// The SDK's times in seconds: for `activate` alone, and with opening and closing the session.
#[derive(Deserialize)]
struct Theirs {
    activate: f64,
    whole: f64,
}

pub async fn report(real: &Real) {
    let mut columns = Vec::new();
    for skill in [real.at(50), real.at(95), real.large(), real.thousand_files()] {
        columns.push(column(&skill, &origin::serve(&skill, real.catalog(9))).await);
    }
    table(&["skillbelt / SDK / ratio", "Typical", "95th percentile", "Large", "Many files"]);
    for (at, row) in ROWS.iter().enumerate() {
        let cells: Vec<_> = columns.iter().map(|column| column[at].as_str()).collect();
        println!("| {row} | {} |", cells.join(" | "));
    }
}

async fn column(skill: &Input, url: &str) -> [String; 9] {
    let (name, file, archive) = (&*skill.name, &*skill.resources[0].0, skill.archive());
    let (ours, theirs) = (tempdir().unwrap(), tempdir().unwrap());
    let (cache, their_cache) = (ours.path().to_str().unwrap(), theirs.path().to_str().unwrap());

    let warm_client = client(url, ours.path());
    let task = async || {
        let session = warm_client.session("team").await.unwrap();
        session.activate(name).await.unwrap().read(file).unwrap().len()
    };
    let warm = median(20_001, async || time(task()).await).await;
    let [in_memory, on_disk] = ["", their_cache].map(|at| peer(&["warm", url, name, file, at]));

    let cold = median(31, async || once(url, name, tempdir().unwrap().path()).await).await;
    let show_cold = median(31, async || show(url, name, tempdir().unwrap().path()).await).await;
    let their_cold: Theirs = peer(&["cold", url, name]);

    let new_process = async || Duration::from_secs_f64(child(&["activate", url, name, cache]));
    let from_disk = median(31, new_process).await;
    let show_from_disk = median(31, async || show(url, name, ours.path()).await).await;
    let runs: [Theirs; 7] = std::array::from_fn(|_| peer(&["once", url, name, their_cache]));
    let middle = |of: fn(&Theirs) -> f64| {
        let mut times = runs.each_ref().map(of);
        times.sort_by(f64::total_cmp);
        times[3]
    };

    // Into memory that is already there, which no new process has.
    let mut buffer = Vec::new();
    let mut unpack = async || {
        buffer.clear();
        flate2::bufread::GzDecoder::new(&*archive).read_to_end(&mut buffer).unwrap();
        Digest::of(&archive)
    };
    let floor = median(31, async || time(unpack()).await).await;
    [
        format!("{}, {}", ByteSize(archive.len() as u64), skill.resources.len() + 1),
        versus(warm, in_memory),
        versus(warm, on_disk),
        versus(cold, their_cold.activate),
        versus(from_disk, middle(|run| run.activate)),
        versus(show_cold, their_cold.whole),
        versus(show_from_disk, middle(|run| run.whole)),
        shown(floor),
        format!("{:.1}x", from_disk.div_duration_f64(floor)),
    ]
}

/// The time to activate, for a new client whose session is open.
pub async fn once(url: &str, name: &str, cache: &Path) -> Duration {
    let session = client(url, cache).session("team").await.unwrap();
    time(async { session.activate(name).await.unwrap() }).await
}

async fn show(url: &str, name: &str, cache: &Path) -> Duration {
    let mut command = Command::new(env!("CARGO_BIN_EXE_skillbelt"));
    command.args(["show", name, "--source", url, "--cache-dir"]).arg(cache).stdout(Stdio::null());
    time(async { assert!(command.status().unwrap().success()) }).await
}
