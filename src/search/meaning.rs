//! Scoring by meaning: how near a query is to each skill, on a scale that suits any model.
//!
//! Models differ widely in how similar they find unrelated texts. So a few messages that need no
//! skill are embedded too, and their similarity to the skills is taken for what chance gives.

use super::index::Document;
use super::vectors::{Embeddings, Role, Vector};
use crate::cache::Cache;
use crate::error::Result;
use crate::sync::blocking;

const UNRELATED: [&str; 8] = [
    "Hi, how are you today?",
    "Thanks, that's all for now.",
    "Who won the match last night?",
    "Explain why the sky is blue.",
    "Tell me a story about a lighthouse keeper.",
    "What is seventeen times twelve?",
    "My neighbour's cat keeps sitting on the fence.",
    "When did the Roman Empire fall?",
];

/// Real models spread several times as widely.
const MIN_DEVIATION: f64 = 0.005;

/// About 100 words, which the smallest models still read whole.
const PASSAGE_BYTES: usize = 750;
const PASSAGES: usize = 6;

pub(super) struct Meanings {
    /// By document: the mean of its texts' vectors.
    vectors: Vec<Vector>,
    mean: f32,
    deviation: f32,
}

impl Document<'_> {
    /// What is embedded for it: the description, and the first passages of the body.
    pub(super) fn texts(&self) -> Vec<String> {
        let name = self.name.replace('-', " ");
        let mut texts = vec![format!("{name}: {}", self.description)];
        let mut rest = self.profile.opening.as_str();
        while !rest.is_empty() && texts.len() <= PASSAGES {
            let most = &rest[..rest.floor_char_boundary(PASSAGE_BYTES)];
            let end = match most.rfind(' ') {
                Some(space) if most.len() < rest.len() => space + 1,
                _ => most.len(),
            };
            texts.push(format!("{name}: {}", rest[..end].trim_end()));
            rest = &rest[end..];
        }
        texts
    }
}

impl Meanings {
    /// `documents` holds each one's texts.
    pub(crate) async fn new(
        embeddings: &Embeddings,
        documents: &[Vec<String>],
        dimensions: usize,
        cache: Option<&dyn Cache>,
    ) -> Result<Self> {
        let unrelated = UNRELATED.map(|text| vec![text.to_owned()]);
        let unrelated = embeddings.means(&unrelated, Role::Query, dimensions, cache).await?;
        let vectors = embeddings.means(documents, Role::Document, dimensions, cache).await?;
        blocking(move || {
            let mut chance = Vec::new();
            for query in &unrelated {
                chance.extend(vectors.iter().map(|vector| f64::from(vector.similarity(query))));
            }
            let mean = chance.iter().sum::<f64>() / chance.len() as f64;
            let squares: f64 = chance.iter().map(|x| (x - mean) * (x - mean)).sum();
            let deviation = (squares / chance.len() as f64).sqrt().max(MIN_DEVIATION);
            Ok(Self { vectors, mean: mean as f32, deviation: deviation as f32 })
        })
        .await
    }

    /// By document, in standard deviations above chance.
    pub(crate) fn similarities(&self, query: &Vector) -> impl Iterator<Item = f32> {
        self.vectors.iter().map(|vector| (vector.similarity(query) - self.mean) / self.deviation)
    }
}
