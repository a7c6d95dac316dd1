//! BM25 over two fields: a skill's name and description, and its whole text where that is at hand.
//!
//! Each posting holds its finished weight, so a query is one addition for each posting of its
//! terms. They are added in a fixed order, which makes the scores the same in every process.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::Scores;
use super::terms::{term, words};

/// BM25's k1 and b. In a body, repeats and length say more than they do in a description.
const SUMMARY: (f32, f32) = (1.2, 0.75);
const WHOLE: (f32, f32) = (2.0, 0.9);

/// How many times the whole text counts beside the summary, and the name within each.
const WHOLE_WEIGHT: f32 = 2.0;
const NAME_WEIGHT: usize = 2;

/// BM25's k3: a long task repeats words, such as those of its paths, that say little.
const QUERY_SATURATION: f32 = 2.0;

#[derive(Clone, Copy)]
pub(crate) struct Document<'a> {
    pub name: &'a str,
    pub description: &'a str,
    pub body: &'a str,
}

#[derive(Debug)]
pub(crate) struct Index {
    terms: HashMap<String, u32>,
    summary: Field,
    /// Left out when there are no bodies.
    whole: Option<Field>,
}

#[derive(Debug, Default)]
struct Field {
    /// By term: each document that has it, with first its count there and then its weight.
    postings: Vec<Vec<(u32, f32)>>,
    /// By document.
    lengths: Vec<u32>,
}

impl Index {
    pub(crate) fn new<'a>(documents: impl Iterator<Item = Document<'a>> + Clone) -> Self {
        let has_bodies = documents.clone().any(|document| !document.body.is_empty());
        let (mut summary, mut whole) = (Field::default(), has_bodies.then(Field::default));
        let mut terms = HashMap::new();
        // Stemming is the slow step, so it is done once for each spelling.
        let mut spellings: HashMap<Box<str>, Option<u32>> = HashMap::new();
        let mut read = |text: &str, found: &mut Vec<u32>| {
            words(text, |word| {
                found.extend(spellings.get(word).copied().unwrap_or_else(|| {
                    let next = terms.len() as u32;
                    let id = term(word).map(|term| *terms.entry(term).or_insert(next));
                    spellings.insert(word.into(), id);
                    id
                }));
            });
        };
        let mut found = Vec::new();
        for document in documents {
            found.clear();
            (0..NAME_WEIGHT).for_each(|_| read(document.name, &mut found));
            read(document.description, &mut found);
            summary.add(&found);
            if let Some(whole) = &mut whole {
                read(document.body, &mut found);
                whole.add(&found);
            }
        }
        Self { terms, summary: summary.weigh(SUMMARY), whole: whole.map(|f| f.weigh(WHOLE)) }
    }

    pub(crate) fn has_bodies(&self) -> bool {
        self.whole.is_some()
    }

    pub(crate) fn scores(&self, query: &str) -> Scores {
        let mut counts = BTreeMap::new();
        for (id, count) in terms_of(query).filter_map(|(t, n)| Some((*self.terms.get(&t)?, n))) {
            *counts.entry(id).or_default() += count;
        }
        let summary = self.summary.scores(&counts);
        match &self.whole {
            Some(whole) => summary.plus(&whole.scores(&counts), WHOLE_WEIGHT),
            None => summary,
        }
    }
}

impl Document<'_> {
    /// Whether more than chance links it to `query`: a word of its name, or two of its description.
    /// Scores can't tell, since the best of a few skills leads however poor a match it is.
    pub(crate) fn is_about(&self, query: &str) -> bool {
        let set = |text| terms_of(text).map(|(term, _)| term).collect::<HashSet<_>>();
        let asked = set(query);
        !set(self.name).is_disjoint(&asked)
            || set(self.description).intersection(&asked).count() > 1
    }
}

/// The term of each spelling in `text`, and how often that spelling occurs.
fn terms_of(text: &str) -> impl Iterator<Item = (String, u32)> + use<> {
    let mut spellings: HashMap<String, u32> = HashMap::new();
    words(text, |word| *spellings.entry(word.into()).or_default() += 1);
    spellings.into_iter().filter_map(|(word, count)| Some((term(&word)?, count)))
}

impl Field {
    fn add(&mut self, terms: &[u32]) {
        let document = self.lengths.len() as u32;
        self.lengths.push(terms.len() as u32);
        for term in terms.iter().map(|term| *term as usize) {
            if self.postings.len() <= term {
                self.postings.resize_with(term + 1, Vec::new);
            }
            match self.postings[term].last_mut() {
                Some((last, count)) if *last == document => *count += 1.0,
                _ => self.postings[term].push((document, 1.0)),
            }
        }
    }

    fn weigh(mut self, (k1, b): (f32, f32)) -> Self {
        let documents = self.lengths.len() as f64;
        let mean = (self.lengths.iter().map(|n| f64::from(*n)).sum::<f64>() / documents) as f32;
        for postings in &mut self.postings {
            // Platforms' logarithms differ in the last bit, which rounding to `f32` takes away.
            let rarity = ((documents + 1.0) / (postings.len() as f64 + 0.5)).ln() as f32;
            for (document, count) in postings.iter_mut() {
                let length = self.lengths[*document as usize] as f32 / mean;
                *count = rarity * *count / (*count + k1 * (1.0 - b + b * length));
            }
            postings.shrink_to_fit();
        }
        self
    }

    fn scores(&self, query: &BTreeMap<u32, u32>) -> Scores {
        let mut scores = vec![0.0; self.lengths.len()];
        for (term, count) in query {
            let emphasis = *count as f32 / (*count as f32 + QUERY_SATURATION);
            for (document, weight) in self.postings.get(*term as usize).into_iter().flatten() {
                scores[*document as usize] += emphasis * weight;
            }
        }
        Scores::new(scores)
    }
}
