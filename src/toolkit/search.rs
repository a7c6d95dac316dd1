//! Searching an agent's skills, and no others: not even their word counts have a part in it.
//!
//! The index is built on the first search, and shared by all agents that have the same skills of
//! the same catalog revision.

use std::collections::HashSet;
use std::sync::Arc;

use super::calls::Answer;
use super::{Agent, Toolkit};
use crate::delivery::{Delivery, Layout, Listing, Prompt, Selection};
use crate::error::{Diagnostic, Result};
use crate::search::{Document, Hit, Index, Results, Scores, Vector};
use crate::skill::Digest;
use crate::sync::{Memo, blocking};

/// The size of `search_skills`'s answer, unless `page_tokens` is lower.
const ANSWER_TOKENS: usize = 2000;
const ANSWER_HITS: usize = 10;
const HITS_PER_QUERY: usize = 5;

/// The skills that a model may know of, in name order.
struct Corpus {
    /// By document.
    members: Vec<usize>,
    index: Index,
    /// Their vectors.
    memo: Memo,
}

/// How well each of an agent's skills matches one query.
pub(super) struct Ranking {
    corpus: Arc<Corpus>,
    scores: Scores,
}

impl Ranking {
    /// Members and their scores.
    pub(super) fn best(&self, limit: usize, wanted: impl Fn(usize) -> bool) -> Vec<(usize, f32)> {
        let member = |document: usize| self.corpus.members[document];
        let best = self.scores.best(limit, |document| wanted(member(document)));
        best.into_iter().map(|(document, score)| (member(document), score)).collect()
    }
}

impl Toolkit {
    /// The `limit` best matches for `query` among the skills that this agent's model may load,
    /// listed or not. No skill is downloaded.
    ///
    /// ```
    /// # #[tokio::main] async fn main() -> skillbelt::Result<()> {
    /// let toolkit = skillbelt::Toolkit::from_folder("examples/skills").await?;
    /// let found = toolkit.search("the customer wants a refund", 3).await?;
    /// assert_eq!(found.hits[0].name, "refund-policy");
    /// # Ok(()) }
    /// ```
    pub async fn search(&self, query: &str, limit: usize) -> Result<Results> {
        let selection = self.agent.selection.clone();
        let hits = move |rankings: &[Ranking]| {
            let hit = |(member, score): (usize, f32)| {
                let member = &selection.members[member];
                Hit {
                    name: member.id.clone(),
                    description: member.entry.description.clone(),
                    score,
                }
            };
            rankings.iter().flat_map(|ranking| ranking.best(limit, |_| true)).map(hit).collect()
        };
        let (hits, warning) = self.agent.rank(vec![query.to_owned()], hits).await?;
        Ok(Results { hits, warnings: warning.into_iter().collect() })
    }

    /// Answers `search_skills`.
    pub(super) async fn answer_search(&self, queries: Vec<String>) -> Answer<String> {
        let (selection, layout) = (self.agent.selection.clone(), self.layout.clone());
        let answer = move |rankings: &[Ranking]| answer(&selection, &layout, rankings);
        let ranked = self.agent.rank(queries, answer).await;
        ranked.map(|(text, _)| text).map_err(|error| {
            tracing::warn!(code = %error.code(), "search failed: {error}");
            self.agent.say(Prompt::NoMatches, &[])
        })
    }
}

/// The queries take turns, so that each has its best match shown.
fn answer(selection: &Selection, layout: &Layout, rankings: &[Ranking]) -> String {
    let Selection { renderer, meter, settings, members, .. } = selection;
    let limit = ANSWER_HITS.max(HITS_PER_QUERY * rankings.len());
    let best: Vec<_> = rankings.iter().map(|ranking| ranking.best(limit, |_| true)).collect();
    let turns = (0..limit).flat_map(|rank| best.iter().filter_map(move |best| best.get(rank)));
    let mut seen = HashSet::new();
    let hits = turns.map(|(member, _)| *member).filter(|member| seen.insert(*member)).take(limit);
    let (loaded, hits): (Vec<_>, Vec<_>) =
        hits.partition(|member| layout.reasons[*member].delivery() == Delivery::Eager);

    // A skill that is in the prompt whole is worth a word only if it leads a query.
    let leads =
        |member: &&usize| best.iter().any(|best| best.first().is_some_and(|b| b.0 == **member));
    let note = loaded
        .iter()
        .find(leads)
        .map(|at| renderer.fill(Prompt::AlreadyLoaded, &[("name", &members[*at].id)]));
    if hits.is_empty() {
        return note.unwrap_or_else(|| renderer.fill(Prompt::NoMatches, &[]));
    }
    let note = note.map_or_else(String::new, |note| note + "\n");
    let frame =
        |entries: &str| note.clone() + &renderer.fill(Prompt::Matches, &[("entries", entries)]);
    let cap = meter.limit(ANSWER_TOKENS.min(settings.page_tokens()));
    frame(&Listing::of_hits(selection, &hits, cap.saturating_sub(frame("").len())))
}

impl Agent {
    /// Gives `read` a ranking for each query that isn't blank, off the async threads.
    pub(super) async fn rank<T: Send + 'static>(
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
