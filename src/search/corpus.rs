//! Some skills, ready to be searched by their words and, with an embedder, by their meaning.

use std::collections::HashMap;
use std::sync::Arc;

use super::index::{Document, Index};
use super::meaning::Meanings;
use super::vectors::Vector;
use super::{Embeddings, Profile, Scores};
use crate::cache::Cache;
use crate::catalog::Entry;
use crate::error::{Diagnostic, Result};
use crate::skill::Digest;
use crate::sync::Memo;

pub(crate) struct Corpus {
    index: Index,
    /// What to embed for each document. Empty without an embedder.
    texts: Vec<Vec<String>>,
    /// Their [`Meanings`], by the length of a vector.
    memo: Memo,
}

/// A query with all that scoring it had to wait for.
pub(crate) struct Query {
    pub text: String,
    meaning: Option<(Vector, Arc<Meanings>)>,
}

impl Corpus {
    /// Documents are numbered as `entries` are. `profiles` are by [`Entry::id`].
    pub(crate) fn new(
        entries: &[Arc<Entry>],
        profiles: &HashMap<String, Profile>,
        has_embedder: bool,
    ) -> Self {
        let mut documents = Vec::with_capacity(entries.len());
        let none = Profile::default();
        for entry in entries {
            let profile = profiles.get(entry.id()).unwrap_or(&none);
            let (name, description) = (entry.name.as_str(), entry.description.as_str());
            documents.push(Document { name, description, profile });
        }
        let texts = match has_embedder {
            true => documents.iter().map(Document::texts).collect(),
            false => Vec::new(),
        };
        Self { index: Index::new(&documents), texts, memo: Memo::default() }
    }

    /// If the embedder fails, the queries go by words alone and there is a warning.
    pub(crate) async fn prepare(
        &self,
        texts: Vec<String>,
        embeddings: Option<&Embeddings>,
        cache: Option<&dyn Cache>,
    ) -> (Vec<Query>, Option<Diagnostic>) {
        let mut queries: Vec<_> =
            texts.into_iter().map(|text| Query { text, meaning: None }).collect();
        if let Some(embeddings) = embeddings
            && !self.texts.is_empty()
            && let Err(error) = self.embed(&mut queries, embeddings, cache).await
        {
            let message = format!("searching by words alone: {error}");
            tracing::warn!(code = "embeddings_unavailable", "{message}");
            return (queries, Some(Diagnostic::warning("embeddings_unavailable", message)));
        }
        (queries, None)
    }

    pub(crate) fn scores(&self, query: &Query) -> Scores {
        let scores = self.index.scores(&query.text);
        match &query.meaning {
            Some((vector, meanings)) => scores.with_meaning(meanings.similarities(vector)),
            None => scores,
        }
    }

    async fn embed(
        &self,
        queries: &mut [Query],
        embeddings: &Embeddings,
        cache: Option<&dyn Cache>,
    ) -> Result<()> {
        let texts: Vec<_> = queries.iter().map(|query| query.text.as_str()).collect();
        let vectors = embeddings.queries(&texts).await?;
        let Some(dimensions) = vectors.first().map(Vector::dimensions) else { return Ok(()) };
        let embed = Meanings::new(embeddings, &self.texts, dimensions, cache);
        let meanings = self.memo.get(Digest::of(dimensions.to_le_bytes()), embed).await?;
        for (query, vector) in queries.iter_mut().zip(vectors) {
            query.meaning = Some((vector, meanings.clone()));
        }
        Ok(())
    }
}
