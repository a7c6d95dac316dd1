//! What a session on an unchanged folder costs as the folder grows, and the one after an edit.
#![allow(clippy::unwrap_used)]

use std::fs;
use std::path::Path;
use std::time::{Duration, Instant};

use skillbelt::Client;
use skillbelt::source::Folder;

fn write(root: &Path, at: usize, description: &str) {
    let folder = root.join(format!("s{at}"));
    fs::create_dir_all(&folder).unwrap();
    let text = format!("---\nname: s{at}\ndescription: {description}\n---\nDo it.\n");
    fs::write(folder.join("SKILL.md"), text).unwrap();
}

async fn session(client: &Client) -> Duration {
    let began = Instant::now();
    client.session("here").await.unwrap();
    began.elapsed()
}

fn median(mut times: Vec<Duration>) -> Duration {
    times.sort();
    times[times.len() / 2]
}

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let folders = [10, 1000, 10_000].map(|size| {
        let root = tempfile::tempdir().unwrap();
        (0..size).for_each(|at| write(root.path(), at, "About it."));
        let client = Client::builder().source("here", Folder::new(root.path())).memory_only();
        (size, client.build().unwrap(), root)
    });
    // Files that are this new are read again by every search.
    tokio::time::sleep(Duration::from_secs(3)).await;

    // The sizes take turns, so that whatever else the machine does falls on all alike.
    let mut unchanged = [const { Vec::new() }; 3];
    for _ in 0..2000 {
        for ((_, client, _), times) in folders.iter().zip(&mut unchanged) {
            times.push(session(client).await);
        }
    }
    let unchanged = unchanged.map(median);
    println!("\n| Skills | Unchanged | Against 10 | After an edit |\n|--:|--:|--:|--:|");
    for ((size, client, root), time) in folders.iter().zip(unchanged) {
        let mut edited = Vec::new();
        for edit in 0..5 {
            write(root.path(), 0, &format!("Edit {edit}."));
            edited.push(session(client).await);
        }
        let ratio = time.div_duration_f64(unchanged[0]);
        println!("| {size} | {time:.1?} | {ratio:.2}x | {:.1?} |", median(edited));
    }
}
