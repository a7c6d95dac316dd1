//! A long conversation on a folder of real skills, under `eager: auto`: its notes, and carrying it
//! on elsewhere or with other skills.

use std::convert::Infallible;
use std::future::ready;
use std::time::Duration;

use serde_json::{Value, json};
use skillbelt::cache::Disk;
use skillbelt::source::Folder;
use skillbelt::{Api, Client, Middleware, Policy, Snapshot, Toolkit};
use tempfile::tempdir;

use crate::common::inputs::{self, Input, Real};
use crate::common::{median, shown, table, time};

const API: Api = Api::OpenAiChat;
const TURNS: usize = 100;
const ROWS: [&str; 9] = [
    "First turn in a process: listing, planning and indexing",
    "First turn of a later conversation",
    "Turn 100",
    "Turn 100, where the host keeps only its own messages",
    "Serialising that request",
    "`snapshot`, to JSON",
    "`resume`, from JSON",
    "`update`, with nothing changed",
    "`update` after an edit, with the new toolkit",
];

pub async fn report(real: &Real) {
    skillbelt::TokenCounter::count(&skillbelt::O200k, "The tokenizer loads once a process.");
    let [few, many] = [measure(real, 10).await, measure(real, 10_000).await];
    table(&["A conversation", "10 skills", "10,000"]);
    for (at, row) in ROWS.iter().enumerate() {
        println!("| {row} | {} | {} |", shown(few[at]), shown(many[at]));
    }
}

async fn measure(real: &Real, size: usize) -> [Duration; ROWS.len()] {
    let (folder, cache) = (tempdir().unwrap(), tempdir().unwrap());
    inputs::write(real.catalog(size), folder.path());
    // Files that are this new are read again by every search.
    tokio::time::sleep(Duration::from_secs(3)).await;
    let client = Client::builder().source("team", Folder::new(folder.path()));
    let client = client.cache(Disk::new(cache.path())).build().unwrap();
    let policy = Policy::new().eager(["auto"]);
    let toolkit = || Toolkit::builder(client.session("team")).policy(policy.clone());
    let agent = async || Middleware::new(toolkit().await.unwrap(), API);

    // The topics are among the first ten skills. No message comes twice, so each is ranked.
    let (topics, mut said): (Vec<_>, _) = (real.catalog(10).collect(), 0);
    let mut say = |request: &Value| {
        said += 1;
        let text = format!("Request {said}: {:.200}", topics[said / 10 % 10].description);
        let mut request = request.clone();
        API.add_user_text(&mut request, &text).unwrap();
        (request, text)
    };
    let answer = json!({"role": "assistant", "content": format!("{:.5000}", body(&real.at(50)))});
    let response = json!({"choices": [{"message": answer, "finish_reason": "stop"}]});
    let run = async |agent: &Middleware, request| {
        agent.run(request, |_| ready(Ok::<_, Infallible>(response.clone()))).await.unwrap()
    };

    let empty = json!({"model": "gpt-5", "messages": []});
    let cold = time(async { run(&agent().await, say(&empty).0).await }).await;
    let mut first = async || time(async { run(&agent().await, say(&empty).0).await }).await;
    let first = median(101, &mut first).await;

    let (long, mut whole, mut own) = (agent().await, empty.clone(), empty);
    for _ in 1..TURNS {
        let (request, text) = say(&whole);
        whole = run(&long, request).await.into_request([]).unwrap();
        API.add_user_text(&mut own, &text).unwrap();
        own["messages"].as_array_mut().unwrap().push(answer.clone());
    }
    let forgetful = agent().await;
    let turn = median(101, async || time(run(&long, say(&whole).0)).await).await;
    let own_turn = median(21, async || time(run(&forgetful, say(&own).0)).await).await;
    let serialising = median(101, async || time(async { whole.to_string() }).await).await;

    let write = async || long.toolkit().snapshot().await.unwrap().to_json();
    let (json, snapshot) = (write().await, median(101, async || time(write()).await).await);
    let resume = async || toolkit().resume(&Snapshot::from_json(&json).unwrap()).await.unwrap();
    let resumed = median(101, async || time(resume()).await).await;

    let mut update = async || long.update(&mut whole, toolkit().await.unwrap()).await.unwrap();
    let same = median(21, async || time(update()).await).await;
    let mut edited = topics[0].clone();
    let edit = async || {
        edited.body = format!("{} Again.", body(&edited)).into();
        inputs::write([edited.clone()], folder.path());
        time(update()).await
    };
    [cold, first, turn, own_turn, serialising, snapshot, resumed, same, median(5, edit).await]
}

fn body(skill: &Input) -> &str {
    str::from_utf8(&skill.body).unwrap()
}
