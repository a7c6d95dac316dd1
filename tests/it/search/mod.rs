//! Finding the right skill among more than the prompt can hold.

mod auto;
mod catalogs;
mod command;
mod confidence;
mod embeddings;
mod eval;
mod listing;
mod quality;
mod ranking;
mod routing;
pub mod shelf;
mod sources;
mod tool;

use shelf::Shelf;
use skillbelt::{Decision, Toolkit};

/// Three skills among far more than a small budget can list. They sort last.
pub fn crowd() -> Shelf {
    Shelf::default()
        .with("tax-returns", "File income tax returns and claim deductions.", "Use form 1040.")
        .with("video-editing", "Cut, join and caption video clips.", "Use ffmpeg.")
        .with("wine-pairing", "Choose a wine to go with a dish.", "Fish takes white.")
        .padded(300)
}

async fn found(toolkit: &Toolkit, query: &str) -> Vec<String> {
    toolkit.search(query, 10).await.unwrap().hits.into_iter().map(|hit| hit.name).collect()
}

pub async fn decision(toolkit: &Toolkit, name: &str) -> Decision {
    toolkit.plan().await.unwrap().skills.into_iter().find(|skill| skill.name == name).unwrap()
}
