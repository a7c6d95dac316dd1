//! Ranking an agent's skills, and no others: not even their word counts have a part in it.
//!
//! The index is built on the first search, and shared by all agents that have the same skills of
//! the same catalog revision.

use std::sync::Arc;

use super::Offer;
use crate::delivery::Selection;
use crate::error::{Diagnostic, Result};
use crate::search::{Document, Index, Scores, Vector};
use crate::skill::Digest;
use crate::sync::{Memo, blocking};

/// The skills that a model may know of, in name order.
struct Corpus {
    /// By document.
    members: Vec<usize>,
    index: Index,
    /// Their vectors.
    memo: Memo,
}

/// How well each of an agent's skills matches one query.
pub(crate) struct Ranking {
    corpus: Arc<Corpus>,
    scores: Scores,
}

/// A skill that matches a query.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Match {
    pub member: usize,
    /// Relative to the best match.
    pub score: f32,
    /// The chance that the query needs this skill.
    pub confidence: f32,
}

impl Ranking {
    /// The best first.
    pub(crate) fn best(&self, limit: usize, wanted: impl Fn(usize) -> bool) -> Vec<Match> {
        let member = |document: usize| self.corpus.members[document];
        let best = self.scores.best(limit, |document| wanted(member(document)));
        let total: f32 = best.iter().map(|(_, score)| score.powi(6)).sum();
        let found = |(document, score): (usize, f32)| Match {
            member: member(document),
            score,
            confidence: 0.9 * score.powi(6) / total,
        };
        best.into_iter().map(found).collect()
    }
}

impl Offer {
    /// Gives `read` a ranking for each query that isn't blank, off the async threads.
    pub(crate) async fn rank<T: Send + 'static>(
        &self,
        mut queries: Vec<String>,
        read: impl FnOnce(&[Ranking]) -> T + Send + 'static,
    ) -> Result<(T, Option<Diagnostic>)> {
        queries.retain(|query| !query.trim().is_empty());
        let (corpus, selection) = (self.corpus().await?, self.selection.clone());
        let (vectors, warning) = match Box::pin(self.vectors(&corpus, &queries)).await {
            Ok(vectors) => (vectors, None),
            Err(error) => {
                let message = format!("searching by words alone: {error}");
                tracing::warn!(code = "embeddings_unavailable", "{message}");
                (None, Some(Diagnostic::warning("embeddings_unavailable", message)))
            }
        };
        let rank = move |(at, query): (usize, &String)| {
            let mut scores = corpus.index.scores(query);
            if let Some((queries, documents)) = &vectors {
                let similarities = documents.iter().map(|v| v.similarity(&queries[at])).collect();
                scores = scores.fused(similarities, corpus.index.has_bodies());
            }
            if let Some(document) = corpus.named(&selection, query) {
                scores = scores.led_by(document);
            }
            Ranking { corpus: corpus.clone(), scores }
        };
        let read = move || Ok(read(&queries.iter().enumerate().map(rank).collect::<Vec<_>>()));
        Ok((blocking(read).await?, warning))
    }

    async fn corpus(&self) -> Result<Arc<Corpus>> {
        let own = || self.selection.clone();
        let (for_key, for_index) = (own(), own());
        let key = blocking(move || {
            let members = for_key.members.iter();
            Ok(Digest::of_parts(members.flat_map(|member| [member.entry.id(), &member.id])))
        });
        let key = self.selection.memo.get([0; 32], key).await?;
        self.session.catalog().memo.get(*key, blocking(move || Ok(Corpus::new(&for_index)))).await
    }

    /// The queries' vectors and the documents', if there is an embedder.
    async fn vectors(
        &self,
        corpus: &Corpus,
        queries: &[String],
    ) -> Result<Option<(Vec<Vector>, Arc<Vec<Vector>>)>> {
        let client = self.session.client();
        let Some(embeddings) = client.embeddings().filter(|_| !corpus.members.is_empty()) else {
            return Ok(None);
        };
        let queries: Vec<_> = queries.iter().map(String::as_str).collect();
        let queries = embeddings.queries(&queries).await?;
        let Some(dimensions) = queries.first().map(Vector::dimensions) else { return Ok(None) };
        let embed = async {
            let documents: Vec<_> = documents(&self.selection, &corpus.members).collect();
            embeddings.documents(&documents, dimensions, client.cache()).await
        };
        let documents = corpus.memo.get(Digest::of(dimensions.to_le_bytes()), embed).await?;
        Ok(Some((queries, documents)))
    }
}

impl Corpus {
    fn new(selection: &Selection) -> Self {
        let mut members: Vec<_> = selection.visible().map(|(at, _)| at).collect();
        members.sort_by_key(|member| &selection.members[*member].id);
        Self { index: Index::new(documents(selection, &members)), members, memo: Memo::default() }
    }

    /// The document that `query` is the very name of. Other scripts lose too much in a name.
    fn named(&self, selection: &Selection, query: &str) -> Option<usize> {
        let id = |member: usize| &selection.members[member].id;
        let name = id(selection.position(Some(query).filter(|query| query.is_ascii())?)?);
        self.members.binary_search_by_key(&name, |member| id(*member)).ok()
    }
}

fn documents<'a>(
    selection: &'a Selection,
    members: &'a [usize],
) -> impl Iterator<Item = Document<'a>> + Clone {
    members.iter().map(|member| selection.members[*member].document())
}
