//! Searching an agent's skills, for the host and for the model.

use std::collections::HashSet;

use super::{Answer, Match, Offer, Ranking};
use crate::delivery::{Held, Kind, Prompt, Selection, search_answer};
use crate::error::{Diagnostic, Result};
use crate::search::{Hit, Results};

const ANSWER_HITS: usize = 10;
const HITS_PER_QUERY: usize = 5;

impl Offer {
    pub(crate) async fn search(&self, query: &str, limit: usize) -> Result<Results> {
        let selection = self.selection.clone();
        let hits = move |rankings: &[Ranking]| -> (usize, Vec<Hit>) {
            let hit = |Match { member, score, confidence }| {
                let member = &selection[member];
                let (name, description) =
                    (member.name.to_string(), member.entry.description.clone());
                Hit { name, description, score, confidence }
            };
            let hits = rankings.iter().flat_map(|ranking| ranking.best(limit, |_| true));
            let hits: Vec<_> = hits.map(hit).collect();
            (hits.len(), hits)
        };
        let (hits, warning) = self.traced(vec![query.to_owned()], hits).await?;
        Ok(Results { hits, warnings: warning.into_iter().collect() })
    }

    /// Answers `search_skills` for a model whose prompt holds `prompt`.
    pub(crate) async fn answer_search(&self, queries: Vec<String>, prompt: Held) -> Answer<String> {
        let selection = self.selection.clone();
        let answer = move |rankings: &[Ranking]| answer(&selection, &prompt, rankings);
        self.traced(queries, answer).await.map(|(text, _)| text).map_err(|error| {
            tracing::warn!(code = %error.code(), "search failed: {error}");
            self.fail(Prompt::NoMatches, &[])
        })
    }

    /// `read` gives the number of hits too. The queries may be a user's words, and stay out of it.
    #[tracing::instrument(name = "search", target = "skillbelt::search", skip_all, fields(gen_ai.operation.name = "retrieval"))]
    async fn traced<T: Send + 'static>(
        &self,
        queries: Vec<String>,
        read: impl FnOnce(&[Ranking]) -> (usize, T) + Send + 'static,
    ) -> Result<(T, Option<Diagnostic>)> {
        let count = queries.len();
        let ((hits, outcome), warning) = self.rank(queries, read).await?;
        tracing::info!(target: "skillbelt::search", queries = count, hits, "searched");
        Ok((outcome, warning))
    }
}

/// The queries take turns, so that each has its best match shown.
fn answer(selection: &Selection, prompt: &Held, rankings: &[Ranking]) -> (usize, String) {
    let limit = ANSWER_HITS.max(HITS_PER_QUERY * rankings.len());
    let best: Vec<_> = rankings.iter().map(|ranking| ranking.best(limit, |_| true)).collect();
    let turns = (0..limit).flat_map(|rank| best.iter().filter_map(move |best| best.get(rank)));
    let mut seen = HashSet::new();
    let hits = turns.map(|found| found.member).filter(|id| seen.insert(*id)).take(limit);
    let (loaded, hits): (Vec<_>, Vec<_>) =
        hits.partition(|id| prompt.has(Kind::Body, &selection[*id].name));

    // A skill that is in the prompt whole is worth a word only if it leads a query.
    let leaders: Vec<_> = best.iter().filter_map(|best| Some(best.first()?.member)).collect();
    let say = |prompt, values: &[_]| selection.renderer.fill(prompt, values);
    let lead = loaded.iter().find(|id| leaders.contains(id));
    let lead = lead.map(|id| say(Prompt::AlreadyLoaded, &[("name", &*selection[*id].name)]));
    let text = match (lead, &hits[..]) {
        (Some(lead), []) => lead,
        (None, []) => say(Prompt::NoMatches, &[]),
        (Some(lead), hits) => search_answer(selection, &(lead + "\n"), hits),
        (None, hits) => search_answer(selection, "", hits),
    };
    (loaded.len() + hits.len(), text)
}
