//! Scoring by words: three fields of each skill, added up and measured against what chance gives.
//!
//! Terms are added in a fixed order, which makes the scores the same in every process.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};

use super::field::{Field, Weighting, rarity};
use super::terms::{fold, stem, words};
use super::{Profile, Scores, chatter, description};

/// In a body, repeats and length say more than they do in a description.
const SUMMARY: Weighting = Weighting { k1: 1.2, b: 0.75, share: 1.0 };
const WHOLE: Weighting = Weighting { k1: 3.0, b: 0.9, share: 1.5 };
const PAIRS: Weighting = Weighting { k1: 1.2, b: 0.75, share: 1.0 };

/// How many times a word of the name counts, and one of a case's prompt.
const NAME_COUNT: f32 = 3.0;
const CASE_COUNT: f32 = 2.0;

/// BM25's k3: a long task repeats words, such as those of its paths, that say little.
const QUERY_SATURATION: f32 = 2.0;
const FILLER_WEIGHT: f32 = 0.1;

/// The score at which a lone match is as likely to be needed as not, in units of the rarest
/// word's weight. It grows with the root of the query's length, and slowly with the amount of text.
const CHANCE: f32 = 0.275;
const CHANCE_GROWTH: f64 = 0.15;

/// Added to a query's length, so that one of its two words is not enough to be sure of.
const BASE_LENGTH: f32 = 2.0;

#[derive(Clone, Copy)]
pub(super) struct Document<'a> {
    pub name: &'a str,
    pub description: &'a str,
    pub profile: &'a Profile,
}

#[derive(Debug)]
pub(super) struct Index {
    terms: HashMap<String, u32>,
    documents: usize,
    /// The name, the description and the keywords.
    summary: Field<()>,
    /// The summary, the body and the cases.
    whole: Field<()>,
    /// Neighbouring words of the summary and of the body's opening, in either order.
    pairs: Field<u32>,
    /// What chance scores for a query of length 1.
    chance: f32,
}

/// A word of a query: its term, if any document has that, and how much it says.
type Asked = (Option<u32>, f32);

impl Index {
    pub(crate) fn new(documents: &[Document<'_>]) -> Self {
        let names: HashSet<_> = documents.iter().map(|document| document.name).collect();
        let (mut summary, mut whole, mut pairs) = (Field::new(), Field::new(), Field::new());
        let mut vocabulary = Vocabulary::default();
        for Document { name, description, profile } in documents {
            let is_other = |word: &str| word != *name && names.contains(word);
            let description = description::claims(description, is_other);
            let [name, description, keywords, opening, cases] =
                [*name, &description, &profile.keywords, &profile.opening, &profile.cases]
                    .map(|text| vocabulary.read(text));

            let head = [(&name, NAME_COUNT), (&description, 1.0), (&keywords, 1.0)];
            summary.add(singles(&head), 0.0);

            let body = [(&opening, 1.0), (&cases, CASE_COUNT)];
            let mut keys: Vec<_> = singles(&head).chain(singles(&body)).collect();
            for (count, words) in &profile.rest {
                let terms = words.split(' ').filter_map(|word| vocabulary.term(word));
                keys.extend(terms.map(|term| ((term, ()), *count as f32)));
            }
            whole.add(keys, profile.omitted as f32);

            let texts = head.iter().chain(&body[..1]);
            let mut keys = Vec::new();
            for (terms, count) in texts {
                keys.extend(terms.windows(2).map(|two| (pair(two[0], two[1]), *count)));
            }
            keys.sort_unstable_by_key(|(key, _)| *key);
            pairs.add(keys, 0.0);
        }

        let rarest = rarity(1, documents.len().max(1));
        let growth = f64::from(rarest * whole.mean_length()).powf(CHANCE_GROWTH) as f32;
        Self {
            terms: vocabulary.terms,
            documents: documents.len(),
            summary: summary.weigh(SUMMARY),
            whole: whole.weigh(WHOLE),
            pairs: pairs.weigh(PAIRS),
            chance: CHANCE * rarest * growth,
        }
    }

    pub(crate) fn scores(&self, query: &str) -> Scores {
        let (mut folded, mut is_small_talk) = (Vec::new(), true);
        words(query, |word| folded.extend(fold(word).map(String::from)));
        let mut spellings = BTreeMap::<&str, (Asked, f32)>::new();
        let mut sequence = Vec::with_capacity(folded.len());
        for word in &folded {
            let (asked, count) = spellings.entry(word).or_insert_with(|| {
                is_small_talk &= chatter::is_small_talk(word);
                let weight = if chatter::is_filler(word) { FILLER_WEIGHT } else { 1.0 };
                ((self.terms.get(&stem(word)).copied(), weight), 0.0)
            });
            *count += 1.0;
            sequence.push(*asked);
        }

        // Words that no skill has make a query longer, and so any match a smaller part of it.
        let (mut length, mut singles) = (BASE_LENGTH, BTreeMap::<_, f32>::new());
        for ((term, weight), count) in spellings.into_values() {
            match term {
                Some(term) => *singles.entry(term).or_default() += weight * count,
                None => length += emphasis(weight * count),
            }
        }
        let mut pairs = BTreeMap::<_, f32>::new();
        for two in sequence.windows(2) {
            if let [(Some(a), a_weight), (Some(b), b_weight)] = *two {
                *pairs.entry(pair(a, b)).or_default() += (a_weight + b_weight) / 2.0;
            }
        }

        let mut scores = vec![0.0; self.documents];
        for (term, count) in singles {
            length += emphasis(count);
            self.summary.score((term, ()), emphasis(count), &mut scores);
            self.whole.score((term, ()), emphasis(count), &mut scores);
        }
        for (key, count) in pairs {
            self.pairs.score(key, emphasis(count), &mut scores);
        }
        let chance = self.chance * length.sqrt();
        scores.iter_mut().for_each(|score| *score /= chance);
        Scores::of_words(scores, is_small_talk)
    }
}

/// 1 for what a query says once, and at most 3.
fn emphasis(count: f32) -> f32 {
    (1.0 + QUERY_SATURATION) * count / (count + QUERY_SATURATION)
}

fn pair(a: u32, b: u32) -> (u32, u32) {
    (a.max(b), a.min(b))
}

fn singles<'a>(texts: &'a [(&Vec<u32>, f32)]) -> impl Iterator<Item = ((u32, ()), f32)> + 'a {
    texts.iter().flat_map(|(terms, count)| terms.iter().map(|term| ((*term, ()), *count)))
}

/// Numbers the terms. Stemming is the slow step, so it is done once for each spelling.
#[derive(Default)]
struct Vocabulary {
    terms: HashMap<String, u32>,
    spellings: HashMap<Box<str>, Option<u32>>,
}

impl Vocabulary {
    fn read(&mut self, text: &str) -> Vec<u32> {
        let mut terms = Vec::new();
        words(text, |word| terms.extend(self.term(word)));
        terms
    }

    fn term(&mut self, word: &str) -> Option<u32> {
        if let Some(known) = self.spellings.get(word) {
            return *known;
        }
        let next = self.terms.len() as u32;
        let term = fold(word).map(|folded| *self.terms.entry(stem(&folded)).or_insert(next));
        self.spellings.insert(word.into(), term);
        term
    }
}
