//! Search quality and speed. `docs/search.md` has the method.
//!
//! It takes `SKILLBELT_TEST_ROUTING`, `SKILLBELT_TEST_CATALOGS` and, optionally,
//! `SKILLBELT_TEST_EMBEDDINGS`.
#![allow(clippy::unwrap_used, clippy::expect_used)]

#[path = "../../tests/it/search/catalogs.rs"]
mod catalogs;
#[allow(dead_code)]
#[path = "../../tests/it/search/routing.rs"]
mod routing;
mod scale;
#[allow(dead_code)]
#[path = "../../tests/it/search/shelf.rs"]
mod shelf;
mod teams;

use std::env;
use std::process::Command;

use routing::Set;

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let data = env::var("SKILLBELT_TEST_ROUTING").expect("set SKILLBELT_TEST_ROUTING");
    let tasks = Set::load(&data, "tasks");
    if let Some(size) = env::args().nth(1).and_then(|argument| argument.parse().ok()) {
        let has_bodies = env::args().nth(2).is_some_and(|kind| kind == "bodies");
        return scale::row(&tasks, &Set::load(&data, "toole"), size, has_bodies).await;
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

    let catalogs = env::var("SKILLBELT_TEST_CATALOGS").expect("set SKILLBELT_TEST_CATALOGS");
    teams::report(&catalogs, &toole.queries, url.as_deref()).await;

    // A process for each size, so that one's freed memory doesn't hide the next one's.
    println!("\n{}", scale::HEADER);
    let with_bodies = ["10", "1000", "10000"].map(|size| [size, "bodies"]);
    for row in with_bodies.into_iter().chain(["10000", "100000"].map(|size| [size, "none"])) {
        assert!(Command::new(env::current_exe().unwrap()).args(row).status().unwrap().success());
    }
}
