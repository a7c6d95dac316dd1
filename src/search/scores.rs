//! One query's score for every document, and the order that they make.

/// How much meaning counts beside words. Words say more when they include the bodies.
const MEANING_WEIGHT: f32 = 1.5;
const MEANING_WEIGHT_WITH_BODIES: f32 = 1.0;

/// By document: 1 for the best match, and 0 for none.
#[derive(Debug)]
pub(crate) struct Scores(Vec<f32>);

impl Scores {
    pub(super) fn new(mut scores: Vec<f32>) -> Self {
        let top = scores.iter().fold(0.0, |top, score| if *score > top { *score } else { top });
        if top > 0.0 {
            scores.iter_mut().for_each(|score| *score /= top);
        }
        Self(scores)
    }

    pub(super) fn plus(mut self, other: &Self, weight: f32) -> Self {
        self.0.iter_mut().zip(&other.0).for_each(|(own, other)| *own += weight * other);
        Self::new(self.0)
    }

    /// Adds each document's similarity to the query. Models differ in their range, so both sides
    /// are measured in their own standard deviations, and an average similarity counts as none.
    pub(crate) fn fused(self, mut similarities: Vec<f32>, has_bodies: bool) -> Self {
        let ((_, words), (mean, meaning)) = (spread(&self.0), spread(&similarities));
        similarities.iter_mut().for_each(|s| *s = (*s - mean).max(0.0) / meaning);
        let weight = if has_bodies { MEANING_WEIGHT_WITH_BODIES } else { MEANING_WEIGHT };
        self.plus(&Self(similarities), weight * words)
    }

    /// Puts `document` ahead of all others.
    pub(crate) fn led_by(mut self, document: usize) -> Self {
        self.0[document] += 1.5;
        Self::new(self.0)
    }

    /// The best matches that are `wanted`. Of equals, the earlier document is first.
    pub(crate) fn best(&self, limit: usize, wanted: impl Fn(usize) -> bool) -> Vec<(usize, f32)> {
        let order = |a: &(usize, f32), b: &(usize, f32)| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0));
        let (mut best, mut floor) = (Vec::new(), 0.0);
        for (document, score) in self.0.iter().copied().enumerate() {
            if score > floor && wanted(document) {
                best.push((document, score));
                if best.len() / 2 > limit {
                    floor = best.select_nth_unstable_by(limit, order).1.1;
                    best.truncate(limit);
                }
            }
        }
        best.sort_unstable_by(order);
        best.truncate(limit);
        best
    }
}

/// The mean, and the standard deviation or 1 if there is none.
fn spread(values: &[f32]) -> (f32, f32) {
    let mean_of = |f: &dyn Fn(f64) -> f64| {
        values.iter().map(|value| f(f64::from(*value))).sum::<f64>() / values.len() as f64
    };
    let mean = mean_of(&|value| value);
    let deviation = mean_of(&|value| (value - mean) * (value - mean)).sqrt();
    (mean as f32, if deviation > 1e-6 { deviation as f32 } else { 1.0 })
}
