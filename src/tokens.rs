//! Counting tokens, and loading a tokenizer only when a text's size leaves the answer open.

use std::collections::HashSet;
use std::fmt;
use std::sync::Arc;

/// Counts a text's tokens for budgets and pages. It is called off the async threads.
///
/// A text must never count as more tokens than it has bytes, which holds for every byte-level
/// tokenizer: text that fits by its bytes is not counted at all.
pub trait TokenCounter: Send + Sync + 'static {
    /// Identifies the tokenizer. Counters with the same name share their results.
    fn name(&self) -> &str;

    /// The number of tokens in `text`.
    fn count(&self, text: &str) -> usize;
}

/// OpenAI's `o200k_base`, the default counter. Its tables load on first use.
#[derive(Clone, Copy, Debug, Default)]
pub struct O200k;

impl TokenCounter for O200k {
    fn name(&self) -> &str {
        "o200k_base"
    }

    fn count(&self, text: &str) -> usize {
        // The splitter gives up on enormous runs of whitespace; bytes are a safe upper bound.
        tiktoken_rs::o200k_base_singleton().count(text, &HashSet::new()).unwrap_or(text.len())
    }
}

/// About what [`O200k`] counts, with no tables to load and in one quick pass.
pub(crate) fn estimate(text: &str) -> usize {
    // In hundredths of a token: what starts a run of its kind, and each byte past its `free` ones.
    let (mut total, mut previous, mut run) = (0, 0, 0);
    for byte in text.bytes() {
        let (kind, first, free, each) = match byte {
            b'a'..=b'z' | b'A'..=b'Z' => (1, 100, 7, 20),
            b'0'..=b'9' => (2, 170, 2, 33),
            b' ' | b'\t' => (3, 0, 1, 20),
            b'\n' | b'\r' => (4, 50, 2, 5),
            0x80.. => (5, 50, 1, 22),
            _ => (6, 75, 2, 15),
        };
        run = if kind == previous { run + 1 } else { 0 };
        total += if run == 0 { first } else { usize::from(run >= free) * each };
        previous = kind;
    }
    total / 100
}

/// A counter, and how much higher the model's own counts may run.
#[derive(Clone)]
pub(crate) struct Meter {
    pub counter: Arc<dyn TokenCounter>,
    /// In percent.
    pub margin: usize,
}

impl Meter {
    pub(crate) fn count(&self, text: &str) -> usize {
        self.counter.count(text)
    }

    /// The most that we may count for the model to count no more than `budget`.
    pub(crate) fn limit(&self, budget: usize) -> usize {
        (budget as u128 * 100 / (100 + self.margin as u128)) as usize
    }

    /// The least budget that has this [limit](Self::limit).
    pub(crate) fn budget(&self, limit: usize) -> usize {
        (limit as u128 * (100 + self.margin as u128)).div_ceil(100) as usize
    }

    /// The length of a start of `text` that counts at most `limit`, ending with a line where it
    /// can. It is at least one character, so paging always advances.
    pub(crate) fn page(&self, text: &str, limit: usize) -> usize {
        let first = text.chars().next().map_or(0, char::len_utf8);
        // Few texts have over six bytes a token, so there is no need to count further.
        let mut end = limit.saturating_mul(6);
        loop {
            if end < text.len() {
                end = text.floor_char_boundary(end);
                end = text[..end].rfind('\n').filter(|at| *at >= end / 2).map_or(end, |at| at + 1);
            }
            end = end.clamp(first, text.len());
            if end <= limit.max(first) {
                return end;
            }
            match self.count(&text[..end]) {
                tokens if tokens <= limit => return end,
                tokens => end = (end as f64 * 0.97 * limit as f64 / tokens as f64) as usize,
            }
        }
    }
}

impl fmt::Debug for Meter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} + {}%", self.counter.name(), self.margin)
    }
}
