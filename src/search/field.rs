//! BM25 over one part of every document.
//!
//! Each posting holds its finished weight, so a query is one addition for each posting of its terms.

/// A key is a term and an `S`: nothing for single words, and the other term for pairs.
#[derive(Debug)]
pub(super) struct Field<S> {
    /// By term, and then in order of `second`.
    postings: Vec<Vec<Posting<S>>>,
    /// By document.
    lengths: Vec<f32>,
}

#[derive(Debug)]
struct Posting<S> {
    second: S,
    document: u32,
    /// Until the field is weighed, how often the key occurs.
    weight: f32,
}

/// BM25's constants, and how much a field counts beside the others.
pub(super) struct Weighting {
    pub k1: f32,
    pub b: f32,
    pub share: f32,
}

impl<S: Copy + Ord> Field<S> {
    pub(super) fn new() -> Self {
        Self { postings: Vec::new(), lengths: Vec::new() }
    }

    /// Adds the next document: its keys with their counts, and how many more words it has.
    pub(super) fn add(&mut self, keys: impl IntoIterator<Item = ((u32, S), f32)>, omitted: f32) {
        let (document, mut length) = (self.lengths.len() as u32, omitted);
        for ((term, second), count) in keys {
            length += count;
            if self.postings.len() <= term as usize {
                self.postings.resize_with(term as usize + 1, Vec::new);
            }
            let postings = &mut self.postings[term as usize];
            match postings.last_mut() {
                Some(last) if (last.document, last.second) == (document, second) => {
                    last.weight += count;
                }
                _ => postings.push(Posting { second, document, weight: count }),
            }
        }
        self.lengths.push(length);
    }

    pub(super) fn weigh(mut self, Weighting { k1, b, share }: Weighting) -> Self {
        let (documents, mean) = (self.lengths.len(), self.mean_length());
        for postings in &mut self.postings {
            postings.sort_by_key(|posting| posting.second);
            for of_key in postings.chunk_by_mut(|a, b| a.second == b.second) {
                let most = share * rarity(of_key.len(), documents);
                for Posting { document, weight, .. } in of_key {
                    let length = self.lengths[*document as usize] / mean;
                    *weight = most * *weight / (*weight + k1 * (1.0 - b + b * length));
                }
            }
            postings.shrink_to_fit();
        }
        self
    }

    /// At least 1.
    pub(super) fn mean_length(&self) -> f32 {
        let total: f64 = self.lengths.iter().copied().map(f64::from).sum();
        ((total / self.lengths.len().max(1) as f64) as f32).max(1.0)
    }

    /// Adds to the score of each document that has the key.
    pub(super) fn score(&self, (term, second): (u32, S), emphasis: f32, scores: &mut [f32]) {
        let Some(postings) = self.postings.get(term as usize) else { return };
        let from = &postings[postings.partition_point(|posting| posting.second < second)..];
        for posting in from.iter().take_while(|posting| posting.second == second) {
            scores[posting.document as usize] += emphasis * posting.weight;
        }
    }
}

/// BM25's inverse document frequency.
pub(super) fn rarity(holders: usize, documents: usize) -> f32 {
    // Platforms' logarithms differ in the last bit, which rounding to `f32` takes away.
    ((documents as f64 + 1.0) / (holders as f64 + 0.5)).ln() as f32
}
