//! Descriptions that say nearly the same.

use std::collections::{BTreeSet, HashMap};

use super::terms::{fold, stem, words};

/// The share of two descriptions' terms that both must have.
const ALIKE: f64 = 0.7;

/// How many earlier descriptions one term leads to, which keeps the work linear.
const CANDIDATES: usize = 32;

/// Pairs each name and description with an earlier one that is too like it, if there is one.
///
/// Siblings such as `convert-pdf` and `convert-word` share a template. They are told apart where
/// each description has a word of its own name that the other lacks.
pub(crate) fn alike(skills: &[(&str, &str)]) -> Vec<(usize, usize)> {
    let mut stems = HashMap::<String, Option<String>>::new();
    let mut terms_of = |text: &str| {
        let mut terms = BTreeSet::new();
        words(text, |word| {
            let term = stems.entry(word.into()).or_insert_with(|| fold(word).map(|it| stem(&it)));
            terms.extend(term.clone());
        });
        terms
    };
    let all: Vec<BTreeSet<String>> = skills.iter().map(|(_, text)| terms_of(text)).collect();
    let names: Vec<_> = skills.iter().map(|(name, _)| terms_of(name)).collect();
    let stands_out =
        |a: usize, b: usize| names[a].intersection(&all[a]).any(|it| !all[b].contains(it));
    let mut frequencies = HashMap::<&String, usize>::new();
    all.iter().flatten().for_each(|term| *frequencies.entry(term).or_default() += 1);

    let (mut pairs, mut holders) = (Vec::new(), HashMap::<&String, Vec<usize>>::new());
    for (at, terms) in all.iter().enumerate() {
        // Two sets that overlap so much have one of their rarest terms in common.
        let mut rarest = Vec::from_iter(terms);
        rarest.sort_by_cached_key(|term| frequencies[term]);
        rarest.truncate(terms.len() + 1 - (terms.len() as f64 * ALIKE) as usize);

        let mut candidates = BTreeSet::new();
        for term in rarest {
            let earlier = holders.entry(term).or_default();
            candidates.extend(earlier.iter().rev().take(CANDIDATES).copied());
            earlier.push(at);
        }
        let is_alike = |other: &usize| {
            let shared = terms.intersection(&all[*other]).count();
            shared as f64 >= ALIKE * (terms.len() + all[*other].len() - shared) as f64
                && !(stands_out(at, *other) && stands_out(*other, at))
        };
        pairs.extend(candidates.into_iter().find(is_alike).map(|other| (at, other)));
    }
    pairs
}
