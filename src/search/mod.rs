//! Finding skills by what they are for. See [`Toolkit::search`](crate::Toolkit::search).
//!
//! Ranking is lexical, and needs no model or network. With an [`Embedder`], meaning counts too.

mod alike;
mod chatter;
mod corpus;
mod description;
mod field;
mod index;
mod meaning;
#[cfg(feature = "http")]
mod openai;
mod pack;
mod profile;
mod scores;
mod terms;
mod vectors;

pub(crate) use alike::alike;
use async_trait::async_trait;
pub(crate) use corpus::Corpus;
#[cfg(feature = "http")]
pub use openai::OpenAiEmbedder;
pub(crate) use pack::Pack;
pub(crate) use profile::Profile;
pub(crate) use scores::{Scored, Scores};
use serde::Serialize;
pub(crate) use vectors::Embeddings;

use crate::error::{Diagnostic, Result};

/// What a search found.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Results {
    /// The best match first. Equal scores are in name order.
    pub hits: Vec<Hit>,
    /// What the ranking had to do without: an embedder that failed, or a source's search profiles.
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
    /// The chance, from 0 to 1, that the query needs this very skill. It is comparable between
    /// queries, and allows for no skill fitting.
    pub confidence: f32,
}

/// Turns texts into vectors that are near when the texts mean the same.
/// Give one to [`ClientBuilder::embedder`](crate::ClientBuilder::embedder).
///
/// Report an outage as [`OriginUnavailable`](crate::ErrorCode::OriginUnavailable) or
/// [`RequestTimeout`](crate::ErrorCode::RequestTimeout): after those two, it is left alone for
/// 30 seconds. Report too many texts at once as
/// [`RequestInvalid`](crate::ErrorCode::RequestInvalid), and it gets fewer. After any other error,
/// that search is lexical.
#[async_trait]
pub trait Embedder: Send + Sync + 'static {
    /// Names the model. Vectors are cached under it, so it must change when they would.
    fn identity(&self) -> &str;

    /// One vector for each text, in order. It gets up to 32 texts of up to 1,500 bytes each.
    async fn embed(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>>;

    /// As [`embed`](Self::embed), for what users ask. Implement it for a model that embeds queries
    /// and documents differently.
    async fn embed_queries(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>> {
        self.embed(texts).await
    }
}

#[async_trait]
impl<E: Embedder + ?Sized> Embedder for std::sync::Arc<E> {
    fn identity(&self) -> &str {
        (**self).identity()
    }

    async fn embed(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>> {
        (**self).embed(texts).await
    }
}
