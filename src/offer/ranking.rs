//! Ranking an agent's skills, and no others: not even their word counts have a part in it.
//!
//! The index is built on the first search, and shared by all agents that have the same skills of
//! the same catalog revision.

use std::sync::Arc;

use super::Offer;
use crate::catalog::Entry;
use crate::delivery::{MemberId, Selection};
use crate::error::{Diagnostic, Result};
use crate::search::{Corpus, Profile, Scored, Scores};
use crate::skill::{Digest, Files, SkillName};
use crate::sync::blocking;

/// The skills that a model may know of, in name order.
struct Searched {
    /// By document.
    members: Vec<MemberId>,
    corpus: Corpus,
}

/// How well each of an agent's skills matches one query.
pub(crate) struct Ranking {
    searched: Arc<Searched>,
    scores: Scores,
}

/// A skill that matches a query.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Match {
    pub member: MemberId,
    /// Relative to the best match.
    pub score: f32,
    /// The chance that the query needs this skill.
    pub confidence: f32,
}

impl Ranking {
    /// The best first.
    pub(crate) fn best(&self, limit: usize, wanted: impl Fn(MemberId) -> bool) -> Vec<Match> {
        let member = |document: usize| self.searched.members[document];
        let best = self.scores.best(limit, |document| wanted(member(document)));
        let found = |Scored { document, score, confidence }| Match {
            member: member(document),
            score,
            confidence,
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
        let (searched, selection) = (self.searched().await?, self.selection.clone());
        let client = self.session.client();
        let prepare = searched.corpus.prepare(queries, client.embeddings(), client.cache());
        let (queries, warning) = Box::pin(prepare).await;
        let rank = move |query| {
            let mut scores = searched.corpus.scores(&query);
            if let Some(document) = searched.named(&selection, &query.text) {
                scores = scores.led_by(document);
            }
            Ranking { searched: searched.clone(), scores }
        };
        let read = move || Ok(read(&queries.into_iter().map(rank).collect::<Vec<_>>()));
        Ok((blocking(read).await?, warning))
    }

    async fn searched(&self) -> Result<Arc<Searched>> {
        let selection = self.selection.clone();
        let key = blocking(move || {
            let members = selection.members().map(|(_, member)| member);
            Ok(Digest::of_parts(members.flat_map(|member| [member.entry.id(), &member.name])))
        });
        let key = self.selection.memo.get([0; 32], key).await?;
        let (selection, is_embedded) =
            (self.selection.clone(), self.session.client().embeddings().is_some());
        let build = blocking(move || {
            let mut members: Vec<_> = selection.visible().map(|(at, _)| at).collect();
            members.sort_by_key(|member| &selection[*member].name);
            let entries: Vec<_> = members.iter().map(|at| selection[*at].entry.clone()).collect();
            let profile = |entry: &Arc<Entry>| {
                Profile::new(
                    &entry.name,
                    "",
                    entry.body.as_deref().unwrap_or_default(),
                    &Files::new(),
                )
            };
            let profiles: Vec<_> = entries.iter().map(profile).collect();
            Ok(Searched { members, corpus: Corpus::new(&entries, &profiles, is_embedded) })
        });
        self.session.catalog().memo.get(*key, build).await
    }
}

impl Searched {
    /// The document that `query` is the very name of.
    fn named(&self, selection: &Selection, query: &str) -> Option<usize> {
        let id = |member: MemberId| &selection[member].name;
        let name =
            id(selection
                .exactly(SkillName::normalise(query.get(..256).unwrap_or(query))?.as_str())?);
        self.members.binary_search_by_key(&name, |member| id(*member)).ok()
    }
}
