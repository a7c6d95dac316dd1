//! `eager: auto`: which bodies are worth sending before the model asks.
//!
//! A body that is needed saves a model round, and one that isn't wastes its tokens. So the clearer
//! a match is, the larger its body may be.

use std::cmp::Reverse;

use super::{Body, Layout, Reason, Selection};
use crate::error::Result;

/// What a saved round is worth, in prompt tokens.
const ROUND_TOKENS: f32 = 1500.0;

/// A match's chance goes with this power of its score: one at 70% of the best has an eighth of its.
const SHARPNESS: usize = 6;

/// Less likely matches aren't downloaded. No match is taken to be more likely than the maximum.
const MIN_CHANCE: f32 = 0.15;
const MAX_CHANCE: f32 = 0.9;

/// How many of the best matches compete.
pub(crate) const CONTENDERS: usize = 10;

/// By how much a body may exceed its description and be hardly longer, and how many such are taken.
const SMALL_BYTES: usize = 256;
const MAX_SMALL: usize = 16;

/// A skill that is worth fetching to see its size.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Candidate {
    pub member: usize,
    /// That the task needs it. A small body goes in whatever the task.
    chance: Option<f32>,
}

impl Candidate {
    /// The listed skills whose bodies are known to be small without fetching them.
    pub(crate) fn small(selection: &Selection, layout: &Layout) -> Vec<Self> {
        let slack = |member: usize| {
            let entry = &selection.members[member].entry;
            (entry.description.len() + SMALL_BYTES).checked_sub(entry.body.as_ref()?.len())
        };
        let members = (0..layout.reasons.len()).filter(|member| is_undecided(layout, *member));
        let mut small: Vec<_> = members.filter(|member| slack(*member).is_some()).collect();
        small.sort_by_key(|member| Reverse(slack(*member)));
        small.into_iter().take(MAX_SMALL).map(|member| Self { member, chance: None }).collect()
    }

    /// The skills that stand out among `best`, the members that best match `task` and their scores.
    pub(crate) fn likely(
        selection: &Selection,
        layout: &Layout,
        task: &str,
        best: &[(usize, f32)],
    ) -> Vec<Self> {
        let weight = |score: f32| std::iter::repeat_n(score, SHARPNESS).product::<f32>();
        let total: f32 = best.iter().map(|(_, score)| weight(*score)).sum();
        let chances = best.iter().map(|(at, score)| (*at, MAX_CHANCE * weight(*score) / total));
        chances
            .filter(|(member, chance)| *chance >= MIN_CHANCE && is_undecided(layout, *member))
            .filter(|(member, _)| selection.members[*member].document().is_about(task))
            .map(|(member, chance)| Self { member, chance: Some(chance) })
            .collect()
    }

    /// Takes its body and the tokens for it out of `share`, or says why not.
    pub(super) fn judge(
        self,
        selection: &Selection,
        body: Result<Body>,
        share: &mut usize,
    ) -> (Reason, Option<Body>) {
        let claim = match self.chance {
            None => "its body is hardly longer than its listing",
            Some(chance) if chance >= 0.5 => "it is a clear match for the task",
            Some(_) => "it is a possible match for the task",
        };
        let decline = |why: String| (Reason::NotAuto(format!("{claim}, but {why}").into()), None);
        let body = match body {
            Ok(body) => body,
            Err(error) => return decline(format!("it can't be loaded ({})", error.code())),
        };
        let needs = body.cost(selection);
        let worth = self.chance.map_or(usize::MAX, |p| (ROUND_TOKENS * p / (1.0 - p)) as usize);
        if needs > worth {
            decline(format!("it needs {needs} tokens and such a match is worth {worth}"))
        } else if needs > *share {
            decline(format!("it needs {needs} tokens and auto's share has {share} left"))
        } else {
            *share -= needs;
            (Reason::Auto(claim.into()), Some(body))
        }
    }

    pub(super) fn is_small(&self) -> bool {
        self.chance.is_none()
    }
}

/// Whether the operator has left the delivery of `member` to us.
fn is_undecided(layout: &Layout, member: usize) -> bool {
    use Reason::*;
    matches!(layout.reasons[member].core(), Lazy | Filler | NoRoom | NotAuto(_))
}
