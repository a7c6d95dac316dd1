//! Ranking an agent's skills, and no others: not even their word counts have a part in it.
//!
//! The index is built on the first search, and shared by all agents that have the same skills of
//! the same catalog revision.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::Offer;
use crate::delivery::{MemberId, Selection};
use crate::error::{Diagnostic, Result};
use crate::search::{Corpus, Profile, Scored, Scores};
use crate::skill::{Digest, SkillName};
use crate::sync::blocking;

/// How long an index that lacks some profiles serves before they are asked for again.
const RETRY: Duration = Duration::from_secs(30);

type Slot = tokio::sync::Mutex<Option<Arc<Searched>>>;

/// The skills that a model may know of, in name order.
struct Searched {
    /// By document.
    members: Vec<MemberId>,
    corpus: Corpus,
    /// Since when it lacks profiles that their source has, and why.
    gap: Option<(Instant, Diagnostic)>,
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
    /// Gives `read` a ranking for each query that isn't blank, off the async threads. The warning
    /// says what the ranking had to do without.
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
        let warning = warning.or_else(|| searched.gap.clone().map(|(_, warning)| warning));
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
        let cases = !self.selection.settings.ignores_cases;
        let selection = self.selection.clone();
        let key = blocking(move || {
            let members = selection.members().map(|(_, member)| member);
            Ok(Digest::of_parts(members.flat_map(|member| [member.entry.id(), &member.name])))
        });
        let key = <[u8; 32]>::from(*self.selection.memo.get([0; 32], key).await?);
        let key = Digest::of_parts([&key[..], &[u8::from(cases)]]);
        let slot = self.session.catalog().memo.get(key, async { Ok(Slot::default()) }).await?;
        let mut slot = slot.lock().await;
        match &*slot {
            Some(searched) if !searched.is_due() => Ok(searched.clone()),
            _ => Ok(slot.insert(Box::pin(self.index(cases)).await?.into()).clone()),
        }
    }

    async fn index(&self, cases: bool) -> Result<Searched> {
        let selection = self.selection.clone();
        let (members, entries) = blocking(move || {
            let mut members: Vec<_> = selection.visible().map(|(at, _)| at).collect();
            members.sort_by_key(|member| &selection[*member].name);
            let entries: Vec<_> = members.iter().map(|at| selection[*at].entry.clone()).collect();
            Ok((members, entries))
        })
        .await?;
        let gathered = self.session.profiles(&entries).await?;
        let mut profiles = gathered.profiles;
        let gap = gathered.failure.map(|error| {
            let message = format!("searching some skills by their descriptions alone: {error}");
            tracing::warn!(code = "profiles_unavailable", "{message}");
            (Instant::now(), Diagnostic::warning("profiles_unavailable", message))
        });
        let has_embedder = self.session.client().embeddings().is_some();
        blocking(move || {
            if !cases {
                profiles.values_mut().for_each(Profile::forget_cases);
            }
            Ok(Searched { members, corpus: Corpus::new(&entries, &profiles, has_embedder), gap })
        })
        .await
    }
}

impl Searched {
    fn is_due(&self) -> bool {
        self.gap.as_ref().is_some_and(|(since, _)| since.elapsed() >= RETRY)
    }

    /// The document that `query` is the very name of.
    fn named(&self, selection: &Selection, query: &str) -> Option<usize> {
        let id = |member: MemberId| &selection[member].name;
        let name =
            id(selection
                .exactly(SkillName::normalise(query.get(..256).unwrap_or(query))?.as_str())?);
        self.members.binary_search_by_key(&name, |member| id(*member)).ok()
    }
}
