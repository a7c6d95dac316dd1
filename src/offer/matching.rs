//! A user message's best matches. They are remembered by the message's hash, since a host that
//! keeps only its own messages has every earlier note made again with each request.

use std::sync::{Arc, Mutex};

use lru::LruCache;

use super::{Match, Offer, Ranking};
use crate::delivery::{MOST_ENTRIES, Suggestion};
use crate::error::{Diagnostic, Result};
use crate::skill::Digest;
use crate::sync::{lock, lru};

/// A message this short, about eight words, may lean on the one before it.
const FOLLOW_UP_BYTES: usize = 50;

/// How far down a follow-up's own ranking a skill may be for the earlier message to lift it.
const IN_REACH: usize = 50;

const REMEMBERED: usize = 1 << 14;

/// What a user said, and what they said before that.
#[derive(Clone, Copy)]
pub(crate) struct Message<'a> {
    pub text: &'a str,
    pub previous: Option<&'a str>,
}

#[derive(Debug)]
pub(crate) struct Matches {
    /// The best first.
    pub best: Vec<Suggestion>,
    pub warning: Option<Diagnostic>,
}

struct Remembered(Mutex<LruCache<Digest, Arc<Matches>>>);

impl Offer {
    pub(crate) async fn matches(&self, message: Message<'_>) -> Result<Arc<Matches>> {
        let text = message.text.trim();
        let mut queries = vec![text.to_owned()];
        if let Some(previous) = message.previous
            && (1..=FOLLOW_UP_BYTES).contains(&text.len())
        {
            queries.push(format!("{text}\n{}", previous.trim()));
        }
        let key = Digest::of_parts(&queries);
        let empty = async { Ok(Remembered(Mutex::new(lru(REMEMBERED)))) };
        let remembered = self.selection.memo.get([0; 32], empty).await?;
        if let Some(matches) = lock(&remembered.0).get(&key) {
            return Ok(matches.clone());
        }
        let (best, warning) = self.rank(queries, best_of).await?;
        let matches = Arc::new(Matches { best, warning });
        lock(&remembered.0).put(key, matches.clone());
        Ok(matches)
    }
}

/// A follow-up that settles nothing alone is read with the message before it. That only chooses
/// among the skills that its own words touch, so small talk stays without a match.
fn best_of(rankings: &[Ranking]) -> Vec<Suggestion> {
    let suggest = |Match { member, confidence, .. }| Suggestion { member, confidence };
    let best = |ranking: &Ranking| ranking.best(MOST_ENTRIES, |_| true).into_iter().map(suggest);
    let mut found: Vec<_> = rankings.iter().take(1).flat_map(best).collect();
    if let [alone, together] = rankings
        && !found.iter().any(|it| it.is_confident())
    {
        let touched = alone.best(IN_REACH, |_| true);
        let touched: Vec<_> =
            touched.iter().filter(|it| it.confidence > 0.0).map(|it| it.member).collect();
        for lifted in best(together).filter(|it| touched.contains(&it.member)) {
            match found.iter_mut().find(|own| own.member == lifted.member) {
                Some(own) => own.confidence = own.confidence.max(lifted.confidence),
                None => found.push(lifted),
            }
        }
        found.sort_by(|a, b| b.confidence.total_cmp(&a.confidence));
        found.truncate(MOST_ENTRIES);
    }
    found
}
