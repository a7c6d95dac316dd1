//! Search quality and speed. `docs/search.md` has the method.
//!
//! `SKILLBELT_TEST_ROUTING=DATA [SKILLBELT_TEST_EMBEDDINGS=URL] cargo bench --bench search`
#![allow(clippy::unwrap_used, clippy::expect_used)]

#[path = "../../tests/it/search/routing.rs"]
mod routing;
mod scale;
#[allow(dead_code)]
#[path = "../../tests/it/search/shelf.rs"]
mod shelf;

use std::env;
use std::process::Command;

use routing::Set;
use skillbelt::{Client, Policy};

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let data = env::var("SKILLBELT_TEST_ROUTING").expect("set SKILLBELT_TEST_ROUTING");
    let tasks = Set::load(&data, "tasks");
    if let Some(size) = env::args().nth(1).and_then(|argument| argument.parse().ok()) {
        return scale::row(&tasks, &Set::load(&data, "toole"), size).await;
    }
    let url = env::var("SKILLBELT_TEST_EMBEDDINGS").ok();
    let toole = Set::load(&data, "toole");
    let mut clients = vec![
        ("words", tasks.client(None), Some(toole.client(None))),
        ("words, no bodies", tasks.shelf().builder().build().unwrap(), None),
    ];
    match url.as_deref() {
        None => println!("Set SKILLBELT_TEST_EMBEDDINGS to measure with embeddings too.\n"),
        url => clients.push(("words and embeddings", tasks.client(url), Some(toole.client(url)))),
    }

    println!("| Ranking | Set | hit@1 | recall@10 |\n|---|---|--:|--:|");
    for (ranking, for_tasks, for_toole) in &clients {
        let sets = [("tasks", &tasks, Some(for_tasks)), ("toole", &toole, for_toole.as_ref())];
        for (name, set, client) in sets {
            let Some(client) = client else { continue };
            let (hits, recall) = set.ranked(client).await;
            println!("| {ranking} | {name} | {hits:.1} | {recall:.1} |");
        }
    }

    let count = tasks.queries.len();
    println!("\n| Listing in 2,000 tokens | Tasks of {count} with a right skill |\n|---|--:|");
    let by_name = std::iter::once(("name order", &clients[0].1, false));
    for (order, client, by_task) in by_name.chain(clients.iter().map(|c| (c.0, &c.1, true))) {
        let toolkit = shelf::toolkit(client, &Policy::new().budget(2000)).await.unwrap();
        println!("| {order} | {} |", tasks.served(&toolkit, by_task).await.listed);
    }
    auto(&tasks, &clients[0].1).await;

    // A process for each size, so that one's freed memory doesn't hide the next one's.
    println!("\n{}", scale::HEADER);
    for size in ["10", "1000", "10000", "100000"] {
        assert!(Command::new(env::current_exe().unwrap()).arg(size).status().unwrap().success());
    }
}

async fn auto(tasks: &Set, client: &Client) {
    println!(
        "\n| Budget with `auto` | Right skill listed | Right skill inline | Right tokens a task | Wrong tokens a task |"
    );
    println!("|---|--:|--:|--:|--:|");
    for budget in [Some(2000), Some(4000), Some(8000), Some(16_000), None] {
        let policy = budget.into_iter().fold(Policy::new().eager(["auto"]), Policy::budget);
        let served = tasks.served(&shelf::toolkit(client, &policy).await.unwrap(), true).await;
        let [right, wrong] =
            [served.right_tokens, served.wrong_tokens].map(|n| n / tasks.queries.len());
        let budget = budget.map_or("none".into(), |budget| budget.to_string());
        println!("| {budget} | {} | {} | {right} | {wrong} |", served.listed, served.inline);
    }
}
