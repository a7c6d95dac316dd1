//! Searching an agent's skills, for the host and for the model.

use std::collections::HashSet;

use super::Toolkit;
use super::calls::Answer;
use crate::delivery::{Delivery, Layout, Listing, Prompt, Selection};
use crate::error::Result;
use crate::offer::{Match, Ranking};
use crate::search::{Hit, Results};

/// The size of `search_skills`'s answer, unless `page_tokens` is lower.
const ANSWER_TOKENS: usize = 2000;
const ANSWER_HITS: usize = 10;
const HITS_PER_QUERY: usize = 5;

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
            let hit = |Match { member, score, .. }| {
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
    let hits = turns.map(|found| found.member).filter(|member| seen.insert(*member)).take(limit);
    let (loaded, hits): (Vec<_>, Vec<_>) =
        hits.partition(|member| layout.reasons[*member].delivery() == Delivery::Eager);

    // A skill that is in the prompt whole is worth a word only if it leads a query.
    let leads = |member: &&usize| {
        best.iter().any(|best| best.first().is_some_and(|b| b.member == **member))
    };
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
