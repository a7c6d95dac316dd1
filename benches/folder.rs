//! What an unchanged folder costs as it grows, and what it costs after an edit: to open a session,
//! and to ask a live origin whether its index still stands.
#![allow(clippy::unwrap_used)]

use std::fs;
use std::path::Path;
use std::time::{Duration, Instant};

use reqwest::header::{ETAG, IF_NONE_MATCH};
use skillbelt::Client;
use skillbelt::server::serve_origin;
use skillbelt::source::Folder;
use tempfile::TempDir;
use tokio::net::TcpListener;

const SIZES: [usize; 3] = [10, 1000, 10_000];

fn write(root: &Path, at: usize, description: &str) {
    let folder = root.join(format!("s{at}"));
    fs::create_dir_all(&folder).unwrap();
    let text = format!("---\nname: s{at}\ndescription: {description}\n---\nDo it.\n");
    fs::write(folder.join("SKILL.md"), text).unwrap();
}

fn client(root: &Path) -> Client {
    Client::builder().source("here", Folder::new(root)).memory_only().build().unwrap()
}

fn median(mut times: Vec<Duration>) -> Duration {
    times.sort();
    times[times.len() / 2]
}

/// Times `ask`, which is given the place of a folder among `roots`.
async fn report(title: &str, roots: &[TempDir; 3], mut ask: impl AsyncFnMut(usize)) {
    // Files that are this new are read again by every search.
    tokio::time::sleep(Duration::from_secs(3)).await;
    let mut time = async |at| {
        let began = Instant::now();
        ask(at).await;
        began.elapsed()
    };
    // The sizes take turns, so that whatever else the machine does falls on all alike.
    let mut unchanged = [const { Vec::new() }; 3];
    for _ in 0..2000 {
        for (at, times) in unchanged.iter_mut().enumerate() {
            times.push(time(at).await);
        }
    }
    let unchanged = unchanged.map(median);
    println!("\n| {title}: skills | Unchanged | Against 10 | After an edit |\n|--:|--:|--:|--:|");
    for (at, size) in SIZES.into_iter().enumerate() {
        let mut edited = Vec::new();
        for edit in 0..5 {
            write(roots[at].path(), 0, &format!("Edit {edit}."));
            edited.push(time(at).await);
        }
        let (time, ratio) = (unchanged[at], unchanged[at].div_duration_f64(unchanged[0]));
        println!("| {size} | {time:.1?} | {ratio:.2}x | {:.1?} |", median(edited));
    }
}

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let roots = SIZES.map(|size| {
        let root = tempfile::tempdir().unwrap();
        (0..size).for_each(|at| write(root.path(), at, "About it."));
        root
    });
    let clients = roots.each_ref().map(|root| client(root.path()));
    report("A session", &roots, async |at| drop(clients[at].session("here").await.unwrap())).await;

    let mut origins = Vec::new();
    for client in &clients {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = listener.local_addr().unwrap();
        tokio::spawn(serve_origin(listener, client.session("here"), |_| {}));
        origins.push((format!("http://{address}/.well-known/agent-skills/index.json"), None));
    }
    let http = reqwest::Client::builder().no_proxy().build().unwrap();
    let revalidate = async |at: usize| {
        let (url, etag) = &mut origins[at];
        let headers = etag.take().into_iter().map(|tag| (IF_NONE_MATCH, tag)).collect();
        let response = http.get(&*url).headers(headers).send().await.unwrap();
        *etag = Some(response.headers()[ETAG].clone());
        response.bytes().await.unwrap();
    };
    report("The index from `serve`", &roots, revalidate).await;
}
