//! All that search knows of a skill beside its name and description.
//!
//! A folder's skills are reduced to this too, though their whole text is at hand, so that the same
//! skills rank alike from every source. Its size is bounded, and its words aren't stemmed, so a
//! stored one outlasts changes to the ranking.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::terms::{fold, runs, words_of_run};
use crate::skill::{Bundle, Files, SkillName, cases};

/// About 800 words.
const OPENING_BYTES: usize = 6000;
const REST_WORDS: usize = 400;
const KEYWORD_BYTES: usize = 2000;
const CASE_BYTES: usize = 4000;

/// Its texts have neither punctuation nor stop words.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Profile {
    /// The frontmatter's tags, keywords and triggers.
    pub(super) keywords: String,
    /// How the body begins.
    pub(super) opening: String,
    /// The most frequent words after the opening, folded, by how often they occur.
    pub(super) rest: BTreeMap<u32, String>,
    /// How many words after the opening `rest` leaves out.
    pub(super) omitted: u32,
    /// The prompts that the skill's own case files say it is for.
    pub(super) cases: String,
}

impl Profile {
    /// `files` need hold no more than the skill's case files.
    pub(crate) fn new(name: &SkillName, keywords: &str, body: &str, files: &Files) -> Self {
        let mut counts = HashMap::<String, u32>::default();
        let opening = condense(body, OPENING_BYTES, |run| {
            words_of_run(run, &mut |word| {
                let Some(word) = fold(word) else { return };
                match counts.get_mut(&*word) {
                    Some(count) => *count += 1,
                    None => _ = counts.insert(word.into_owned(), 1),
                }
            });
        });
        let mut counts = Vec::from_iter(counts);
        counts.sort_unstable_by(|a, b| (Reverse(a.1), &a.0).cmp(&(Reverse(b.1), &b.0)));
        let omitted = counts.iter().skip(REST_WORDS).map(|(_, count)| count).sum();
        let mut rest = BTreeMap::new();
        for (word, count) in counts.iter().take(REST_WORDS) {
            append(rest.entry(*count).or_default(), word);
        }
        let keywords = condense(keywords, KEYWORD_BYTES, |_| {});
        let cases = condense(&prompts_for(name, files).join("\n"), CASE_BYTES, |_| {});
        Self { keywords, opening, rest, omitted, cases }
    }

    pub(crate) fn of(name: &SkillName, bundle: &Bundle) -> Self {
        Self::new(name, &bundle.manifest.keywords, &bundle.manifest.body, &bundle.files)
    }

    /// For measuring a ranking on those very cases.
    pub(crate) fn forget_cases(&mut self) {
        self.cases.clear();
    }
}

/// A file that can't be read as cases costs the ranking only that file's prompts.
fn prompts_for(name: &SkillName, files: &Files) -> Vec<String> {
    let files = files.iter().filter(|(path, _)| cases::is_case_file(path.as_str()));
    let all = files.filter_map(|(_, file)| cases::CaseFile::parse(&file.bytes).ok());
    all.flat_map(|file| file.cases)
        .filter(|case| case.fires_for(name))
        .map(|case| case.prompt)
        .collect()
}

/// The first `limit` bytes of the words that say something. `overflow` gets the runs after them.
fn condense(text: &str, limit: usize, mut overflow: impl FnMut(&str)) -> String {
    let mut kept = String::new();
    runs(text, |run| {
        if kept.len() >= limit {
            overflow(run);
        } else if fold(run).is_some() {
            // Text without spaces can be one run of any length.
            let (fits, after) = run.split_at(run.floor_char_boundary(limit));
            append(&mut kept, fits);
            overflow(after);
        }
    });
    kept
}

fn append(text: &mut String, word: &str) {
    if !text.is_empty() {
        text.push(' ');
    }
    text.push_str(word);
}
