//! Finding skills by what they are for. See [`Toolkit::search`](crate::Toolkit::search).
//!
//! Ranking is lexical, and needs no model or network. With an [`Embedder`], meaning counts too.

mod index;
#[cfg(feature = "http")]
mod openai;
mod scores;
mod terms;
mod vectors;

use async_trait::async_trait;
pub(crate) use index::{Document, Index};
#[cfg(feature = "http")]
pub use openai::OpenAiEmbedder;
pub(crate) use scores::Scores;
use serde::Serialize;
pub(crate) use vectors::{Embeddings, Vector};

use crate::error::{Diagnostic, Result};

/// What a search found.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Results {
    /// The best match first. Equal scores are in name order.
    pub hits: Vec<Hit>,
    /// Why the embedder had no part in the ranking, if there is one and it failed.
    pub warnings: Vec<Diagnostic>,
}

/// A skill that matches a query.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Hit {
    /// What the model calls it.
    pub name: String,
    /// What it does and when to use it.
    pub description: String,
    /// From 0 to 1, relative to the best match for the same query.
    pub score: f32,
}

/// Turns texts into vectors that are near when the texts mean the same.
/// Give one to [`ClientBuilder::embedder`](crate::ClientBuilder::embedder).
///
/// Report an outage as [`OriginUnavailable`](crate::ErrorCode::OriginUnavailable) or
/// [`RequestTimeout`](crate::ErrorCode::RequestTimeout): after those two, it is left alone for
/// 30 seconds. After any error, that search is lexical.
#[async_trait]
pub trait Embedder: Send + Sync + 'static {
    /// Names the model. Vectors are cached under it, so it must change when they would.
    fn identity(&self) -> &str;

    /// One vector for each text, in order. It gets up to 32 texts of up to 1,500 bytes each.
    async fn embed(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>>;
}
