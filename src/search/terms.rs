//! From text to search terms, the same way for skills and for queries.
//!
//! Scripts that are written without spaces, or with particles attached, are cut into overlapping
//! pairs of characters, which needs no dictionary.

use std::borrow::Cow;
use std::sync::LazyLock;

use foldhash::HashSet;
use icu_normalizer::ComposingNormalizerBorrowed;
use rust_stemmers::{Algorithm, Stemmer};

/// Anything longer is a hash or encoded data.
const MAX_WORD_BYTES: usize = 64;

const STOP_WORDS: &str = "a about after all also am an and any are as at be been before being \
    but by can could d did do does for from had has have he her here him his how i if in into is \
    it its just ll m me more most my no nor not of on only or other our out please re s she should \
    so some such t than that the their them then there these they this those to too us ve very was \
    we were what when where which while who whom why will with would you your";

#[derive(Clone, Copy, PartialEq, Eq)]
enum Script {
    None,
    Spaced,
    Unspaced,
}

fn script(c: char) -> Script {
    match c {
        _ if c.is_ascii_alphanumeric() => Script::Spaced,
        _ if c.is_ascii() || c == '・' => Script::None,
        // Thai and Lao, Burmese, Khmer, kana.
        '\u{e00}'..='\u{eff}'
        | '\u{1000}'..='\u{109f}'
        | '\u{1780}'..='\u{17ff}'
        | '\u{3040}'..='\u{30ff}' => Script::Unspaced,
        _ if is_han(c) || is_hangul(c) => Script::Unspaced,
        _ if c.is_alphanumeric() => Script::Spaced,
        _ => Script::None,
    }
}

fn is_han(c: char) -> bool {
    matches!(c, '々' | '\u{3400}'..='\u{9fff}' | '\u{20000}'..='\u{323af}')
}

fn is_hangul(c: char) -> bool {
    matches!(c, '\u{ac00}'..='\u{d7a3}')
}

/// Gives each word of `text` as it is written.
pub(super) fn words(text: &str, mut each: impl FnMut(&str)) {
    runs(text, |run| words_of_run(run, &mut each));
}

/// Gives each stretch of letters and digits in one kind of script.
pub(super) fn runs(text: &str, mut each: impl FnMut(&str)) {
    let text = match text.is_ascii() {
        true => Cow::Borrowed(text),
        false => ComposingNormalizerBorrowed::new_nfkc().normalize(text),
    };
    let mut rest = &*text;
    while let Some(kind) = rest.chars().next().map(script) {
        let (run, after) = rest.split_at(rest.find(|c| script(c) != kind).unwrap_or(rest.len()));
        match kind {
            Script::Spaced if run.len() <= MAX_WORD_BYTES => {
                // C++ and C# are not C.
                let sign = ["++", "#"].into_iter().find(|s| run.len() == 1 && after.starts_with(s));
                each(&rest[..run.len() + sign.map_or(0, str::len)]);
            }
            Script::Unspaced => each(run),
            _ => {}
        }
        rest = after;
    }
}

pub(super) fn words_of_run(run: &str, each: &mut impl FnMut(&str)) {
    match run.chars().next().map(script) {
        Some(Script::Unspaced) => pairs(run, each),
        _ => humps(run, each),
    }
}

/// `BigQuery` is found as `bigquery` and as `big query`.
fn humps(word: &str, each: &mut impl FnMut(&str)) {
    each(word);
    let mut start = 0;
    for (at, pair) in word.as_bytes().windows(2).enumerate() {
        if pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase() {
            each(&word[start..=at]);
            start = at + 1;
        }
    }
    if start > 0 {
        each(&word[start..]);
    }
}

/// A Han character can be a word by itself, and so can the syllable before a Korean particle.
fn pairs(run: &str, each: &mut impl FnMut(&str)) {
    let mut previous = None;
    for (at, c) in run.char_indices() {
        let end = at + c.len_utf8();
        if is_han(c) || at == 0 && is_hangul(c) {
            each(&run[at..end]);
        }
        if let Some(start) = previous.replace(at) {
            each(&run[start..end]);
        }
    }
}

/// `word` without case or accents, unless it is too common to mean anything.
pub(super) fn fold(word: &str) -> Option<Cow<'_, str>> {
    static STOPS: LazyLock<HashSet<&str>> = LazyLock::new(|| STOP_WORDS.split(' ').collect());
    let folded = if !word.is_ascii() {
        Cow::Owned(without_case_or_accents(word))
    } else if word.bytes().any(|letter| letter.is_ascii_uppercase()) {
        Cow::Owned(word.to_ascii_lowercase())
    } else {
        Cow::Borrowed(word)
    };
    (!folded.is_empty() && !STOPS.contains(&*folded)).then_some(folded)
}

fn without_case_or_accents(word: &str) -> String {
    let mut folded = String::with_capacity(word.len());
    for c in word.chars().flat_map(char::to_lowercase) {
        match c {
            // Latin and Greek.
            '\u{c0}'..='\u{3ff}' | '\u{1e00}'..='\u{1fff}' => {
                folded.extend(deunicode::deunicode_char(c))
            }
            'ё' => folded.push('е'),
            _ => folded.push(c),
        }
    }
    folded
}

/// What all forms of a folded word have in common.
pub(super) fn stem(word: &str) -> String {
    let language = match word.chars().next() {
        Some('a'..='z') if is_plural_acronym(word) => return word[..word.len() - 1].into(),
        Some('a'..='z') => Algorithm::English,
        Some('а'..='я') => Algorithm::Russian,
        _ => return word.into(),
    };
    Stemmer::create(language).stem(word).into_owned()
}

/// The stemmer leaves the `s` on a word with no vowel, such as `pdfs`, or none but the letter before
/// that, such as `gpus`. `bus` and `css` are no plurals.
fn is_plural_acronym(word: &str) -> bool {
    let is_consonant = |letter: &u8| letter.is_ascii_lowercase() && !b"aeiouy".contains(letter);
    match word.as_bytes() {
        [start @ .., last, b's'] if *last != b's' && start.iter().all(is_consonant) => {
            start.len() > usize::from(!is_consonant(last))
        }
        _ => false,
    }
}
