//! Many skills: the first look at them, and what each later task costs.

use serde_json::json;
use skillbelt::source::Folder;
use skillbelt::{Client, Policy, ToolCall, Toolkit};
use tempfile::tempdir;

use crate::common::inputs::{self, Real};
use crate::common::{median, origin, shown, table, time};
use crate::{client, peer, versus};

pub async fn report(real: &Real) {
    let (skill, folder) = (real.at(50), tempdir().unwrap());
    inputs::write(real.catalog(1000), folder.path());
    let list = async || {
        let client = Client::builder().source("team", Folder::new(folder.path())).build().unwrap();
        let session = client.session("team").await.unwrap();
        assert_eq!(session.catalog().entries().count(), 1000);
        (client, session)
    };
    let listing = median(21, async || time(list()).await).await;
    let url = origin::serve(&skill, real.catalog(999));
    let opening = median(21, async || first_open(&url).await).await;

    table(&["1,000 skills", "Peer", "skillbelt / peer / ratio"]);
    println!("| First open of an origin | SDK | {} |", versus(opening, peer(&["open", &url])));
    for name in ["deepagents", "pydantic-ai-skills"] {
        let theirs = peer(&["list", name, folder.path().to_str().unwrap(), "1000"]);
        println!("| Listing a folder | {name} | {} |", versus(listing, theirs));
    }

    table(&[
        "Skills in an origin",
        "First open",
        "First toolkit",
        "Each later toolkit",
        "Tool call",
    ]);
    for size in [10, 1000, 10_000, 100_000] {
        let (url, cache) = (origin::serve(&skill, real.catalog(size - 1)), tempdir().unwrap());
        let opening = median(5, async || first_open(&url).await).await;
        let (client, policy) = (client(&url, cache.path()), Policy::new().budget(4000));
        let toolkit = async || Toolkit::new(client.session("team").await?, &policy).await;
        client.session("team").await.unwrap();
        skillbelt::TokenCounter::count(&skillbelt::O200k, "The tokenizer loads once a process.");
        let first = time(toolkit()).await;
        let later = median(5001, async || time(toolkit()).await).await;

        let call = ToolCall::new("1", "load_skill_reference", json!({ "name": skill.name }));
        let toolkit = toolkit().await.unwrap();
        assert!(!toolkit.call(&call).await.is_error);
        let called = median(5001, async || time(toolkit.call(&call)).await).await;
        println!("| {size} | {} |", [opening, first, later, called].map(shown).join(" | "));
    }
}

async fn first_open(url: &str) -> std::time::Duration {
    let cache = tempdir().unwrap();
    let client = client(url, cache.path());
    time(async { client.session("team").await.unwrap() }).await
}
