//! One query's score for every document, the order that they make, and how sure each match is.
//!
//! "No skill" competes like any skill, with a fixed score. Each contender's chance goes with a
//! power of its score, so a match is sure only if it beats both chance and its rivals.

/// What "no skill" scores, and the power.
#[derive(Clone, Copy, Debug)]
struct Contest {
    none: f32,
    sharpness: u32,
}

const BY_WORDS: Contest = Contest { none: 1.0, sharpness: 6 };
const WITH_MEANING: Contest = Contest { none: 1.75, sharpness: 8 };

/// What a standard deviation of similarity above chance adds.
const MEANING_WEIGHT: f32 = 0.15;

#[derive(Debug)]
pub(crate) struct Scores {
    /// By document: 0 for no match.
    values: Vec<f32>,
    contest: Contest,
    is_small_talk: bool,
}

/// A document that matches.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Scored {
    pub document: usize,
    /// 1 for the best match.
    pub score: f32,
    pub confidence: f32,
}

impl Scores {
    /// In `values`, 1 is what chance gives.
    pub(super) fn of_words(values: Vec<f32>, is_small_talk: bool) -> Self {
        Self { values, contest: BY_WORDS, is_small_talk }
    }

    /// Adds each document's similarity to the query, in standard deviations above chance.
    pub(crate) fn with_meaning(mut self, similarities: impl Iterator<Item = f32>) -> Self {
        for (value, similarity) in self.values.iter_mut().zip(similarities) {
            *value += MEANING_WEIGHT * similarity.max(0.0);
        }
        Self { contest: WITH_MEANING, ..self }
    }

    /// Puts `document` well ahead of all others, and of chance.
    pub(crate) fn led_by(mut self, document: usize) -> Self {
        self.values[document] += 1.5 * self.top().max(self.contest.none);
        self
    }

    /// The best matches that are `wanted`. Of equals, the earlier document is first. Those that
    /// aren't wanted still compete, so neither argument changes a score or a confidence.
    pub(crate) fn best(&self, limit: usize, wanted: impl Fn(usize) -> bool) -> Vec<Scored> {
        let order = |a: &(usize, f32), b: &(usize, f32)| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0));
        let (mut best, mut floor) = (Vec::new(), 0.0);
        for (document, value) in self.values.iter().copied().enumerate() {
            if value > floor && wanted(document) {
                best.push((document, value));
                if best.len() / 2 > limit {
                    floor = best.select_nth_unstable_by(limit, order).1.1;
                    best.truncate(limit);
                }
            }
        }
        best.sort_unstable_by(order);
        best.truncate(limit);

        // Multiplied out, since `powi` may round differently on another platform.
        let odds = |value: f32| (0..self.contest.sharpness).fold(1.0, |n, _| n * f64::from(value));
        let total = odds(self.contest.none) + self.values.iter().copied().map(odds).sum::<f64>();
        let top = self.top();
        let scored = |(document, value)| Scored {
            document,
            score: value / top,
            confidence: if self.is_small_talk { 0.0 } else { (odds(value) / total) as f32 },
        };
        best.into_iter().map(scored).collect()
    }

    fn top(&self) -> f32 {
        self.values.iter().copied().fold(0.0, f32::max)
    }
}
