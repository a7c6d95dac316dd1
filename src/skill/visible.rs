//! Text as a person sees it. What shows as nothing can still instruct a model, so it is removed,
//! unless it shapes the emoji or the letter beside it.

use std::borrow::Cow;

use icu_properties::props::{
    DefaultIgnorableCodePoint, Emoji, EmojiModifier, ExtendedPictographic, Ideographic, Script,
};
use icu_properties::{CodePointMapData, CodePointSetData};

use crate::error::Diagnostic;

const JOINER: char = '\u{200d}';
const AS_EMOJI: char = '\u{fe0f}';

/// `text` without its invisible characters.
pub(crate) fn visible(text: &str) -> Cow<'_, str> {
    let (mut kept, mut copied) = (String::new(), 0);
    for (at, c) in invisible(text) {
        kept += &text[copied..at];
        copied = at + c.len_utf8();
    }
    if copied == 0 { text.into() } else { (kept + &text[copied..]).into() }
}

/// Tells an author where the first invisible character is, and how many there are.
pub(super) fn finding(text: &str) -> Option<Diagnostic> {
    let mut found = invisible(text);
    let (at, first) = found.next()?;
    let which = match (u32::from(first), found.count()) {
        (code, 0) => format!("the invisible character U+{code:04X} is"),
        (code, more) => format!("the invisible character U+{code:04X} and {more} more are"),
    };
    let warning = Diagnostic::warning("invisible_text", format!("{which} kept from the model"));
    Some(warning.at_line(text[..at].matches('\n').count() + 1))
}

pub(super) fn invisible(text: &str) -> impl Iterator<Item = (usize, char)> {
    const CHUNK: usize = 32;
    // Most chunks are plain, and a scan that never stops early is vectorised.
    let is_plain = |byte: &u8| (b' '..=b'~').contains(byte) | (*byte == b'\n');
    let chunks = text.as_bytes().chunks(CHUNK).enumerate();
    let others = chunks.filter(move |(_, it)| !it.iter().fold(true, |all, b| all & is_plain(b)));
    let characters = others.flat_map(|(number, _)| {
        let [start, end] = [number, number + 1].map(|n| text.ceil_char_boundary(n * CHUNK));
        text[start..end].char_indices().map(move |(at, c)| (start + at, c))
    });
    characters.filter(|(at, c)| {
        shows_nothing(*c) && !has_a_job(&text[..*at], *c, &text[at + c.len_utf8()..])
    })
}

fn shows_nothing(c: char) -> bool {
    match c {
        ' '..='~' => false,
        // Han and Hangul, of which whole texts are made.
        '\u{4e00}'..='\u{d7a3}' => false,
        '\u{fff9}'..='\u{fffb}' => true,
        _ if c.is_control() => !c.is_whitespace(),
        _ => CodePointSetData::new::<DefaultIgnorableCodePoint>().contains(c),
    }
}

/// Only one in a row ever has, so a run of them can't spell anything.
fn has_a_job(before: &str, c: char, after: &str) -> bool {
    let mut earlier = before.chars().rev();
    let (previous, next) = (earlier.next().unwrap_or(' '), after.chars().next().unwrap_or(' '));
    let is_picture = |c| CodePointSetData::new::<ExtendedPictographic>().contains(c);
    let is_tone = |c| CodePointSetData::new::<EmojiModifier>().contains(c);
    match c {
        JOINER if is_picture(next) => {
            let base = if previous == AS_EMOJI { earlier.next().unwrap_or(' ') } else { previous };
            is_picture(base) || is_tone(base)
        }
        '\u{fe0e}' | AS_EMOJI => {
            let is_keycap = next == '\u{20e3}';
            CodePointSetData::new::<Emoji>().contains(previous)
                && (!previous.is_ascii() || is_keycap)
        }
        // The variants of a Han character, as in Japanese names.
        '\u{fe00}'..='\u{fe02}' | '\u{e0100}'..='\u{e011f}' => {
            CodePointSetData::new::<Ideographic>().contains(previous)
        }
        '\u{e0020}'..='\u{e007f}' => is_in_flag(before, c, after),
        // Joiners, word breaks, marks of direction and Mongolian's selectors.
        '\u{200b}'..='\u{200f}' | '\u{61c}' | '\u{180b}'..='\u{180f}' => {
            !shows_nothing(previous) && (needs_marks(previous) || needs_marks(next))
        }
        _ => false,
    }
}

/// Whether `c` is of a script that joins its letters, runs right to left or has no spaces to break at.
fn needs_marks(c: char) -> bool {
    const PLAIN: [Script; 9] = [
        Script::Common,
        Script::Unknown,
        Script::Latin,
        Script::Greek,
        Script::Cyrillic,
        Script::Han,
        Script::Hiragana,
        Script::Katakana,
        Script::Hangul,
    ];
    let script = CodePointMapData::<Script>::new().get(c);
    // Arabic's vowel signs are letters without a script of their own.
    !shows_nothing(c)
        && !PLAIN.contains(&script)
        && (script != Script::Inherited || c.is_alphabetic())
}

/// Tags can spell any text, so only the flags that fonts draw are kept: England, Scotland and Wales.
fn is_in_flag(before: &str, c: char, after: &str) -> bool {
    const FLAGS: [&str; 3] = [
        "\u{1f3f4}\u{e0067}\u{e0062}\u{e0065}\u{e006e}\u{e0067}\u{e007f}",
        "\u{1f3f4}\u{e0067}\u{e0062}\u{e0073}\u{e0063}\u{e0074}\u{e007f}",
        "\u{1f3f4}\u{e0067}\u{e0062}\u{e0077}\u{e006c}\u{e0073}\u{e007f}",
    ];
    FLAGS.iter().any(|flag| {
        let mut places = flag.match_indices(c).map(|(at, _)| at);
        places.any(|at| before.ends_with(&flag[..at]) && after.starts_with(&flag[at + 4..]))
    })
}
