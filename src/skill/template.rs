//! The placeholders that skills written for coding agents use: a command's arguments, and the
//! skill's own folder. They are filled in one pass, so a value is never read as a placeholder.

use super::too_large;
use crate::error::{Diagnostic, Result};

const ARGUMENTS: &str = "$ARGUMENTS";
/// How much longer filling may make a body.
const MAX_GROWTH: usize = 4 << 20;

/// Longer spellings come before those that they begin with.
const FOLDER: [&str; 10] = [
    "${CLAUDE_SKILL_DIR}",
    "$CLAUDE_SKILL_DIR",
    "${SKILL_DIR}",
    "$SKILL_DIR",
    "{SKILL_DIR}",
    "{{baseDir}}",
    "{baseDir}",
    "{skillDir}",
    "<this-skill-dir>",
    "<skill-dir>",
];

/// What the placeholders stand for. One without a value stays as it is.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Values<'a> {
    /// What the user typed after the skill's name.
    pub arguments: Option<&'a str>,
    pub folder: Option<&'a str>,
}

pub(crate) struct Filled {
    pub text: String,
    /// Whether the body had a place for the arguments.
    pub took_arguments: bool,
}

pub(crate) fn fill(body: &str, values: Values<'_>) -> Result<Filled> {
    let words = values.arguments.map(words).unwrap_or_default();
    // A script that sets the variable means its own value.
    let sets_variable = body.contains("SKILL_DIR=");
    let (mut text, mut copied, mut took_arguments) = (String::new(), 0, false);
    for (at, _) in body.match_indices(['$', '{', '<']) {
        if at < copied || body[..at].ends_with(['\\', '$']) {
            continue;
        }
        let rest = &body[at..];
        let argument = values.arguments.and_then(|all| argument(rest, all, &words));
        took_arguments |= argument.is_some();
        let folder = || {
            let name = FOLDER.iter().find(|name| begins_with_word(rest, name))?;
            let is_set = sets_variable && name.starts_with('$') && !name.contains("CLAUDE");
            if is_set { None } else { Some((name.len(), values.folder?)) }
        };
        if let Some((length, value)) = argument.or_else(folder) {
            text.extend([&body[copied..at], value]);
            copied = at + length;
        }
        if text.len() > body.len() + MAX_GROWTH {
            return Err(too_large("what its placeholders add", MAX_GROWTH as u64));
        }
    }
    Ok(Filled { text: text + &body[copied..], took_arguments })
}

/// The length and the value of the `$ARGUMENTS`, `$ARGUMENTS[0]` or `$0` that `text` begins with.
fn argument<'a>(text: &str, all: &'a str, words: &'a [String]) -> Option<(usize, &'a str)> {
    let digits = |text: &str| text.bytes().take_while(u8::is_ascii_digit).count();
    if let Some(rest) = text.strip_prefix(ARGUMENTS).and_then(|rest| rest.strip_prefix('[')) {
        let (number, rest) = rest.split_at(digits(rest));
        if let (Ok(index), true) = (number.parse::<usize>(), rest.starts_with(']')) {
            let word = words.get(index).map_or("", String::as_str);
            return Some((ARGUMENTS.len() + number.len() + 2, word));
        }
    }
    if begins_with_word(text, ARGUMENTS) {
        return Some((ARGUMENTS.len(), all));
    }
    let rest = text.strip_prefix('$')?;
    let (number, rest) = rest.split_at(digits(rest));
    // `$0.06`, `$1,000`, `$2M` and `$05` are prices.
    let goes_on = rest.strip_prefix(['.', ',']).is_some_and(|rest| digits(rest) > 0);
    if number.len() != 1 || goes_on || rest.starts_with(is_in_word) {
        return None;
    }
    Some((2, words.get(number.parse::<usize>().ok()?)?))
}

fn begins_with_word(text: &str, word: &str) -> bool {
    let is_cut = |rest: &str| word.ends_with(is_in_word) && rest.starts_with(is_in_word);
    text.strip_prefix(word).is_some_and(|rest| !is_cut(rest))
}

fn is_in_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

/// Splits at white space. Quotes around a word keep it whole; an apostrophe in one is just that.
fn words(arguments: &str) -> Vec<String> {
    let (mut words, mut rest) = (Vec::new(), arguments.trim());
    while !rest.is_empty() {
        let quoted = ['"', '\''].iter().find_map(|q| rest.strip_prefix(*q)?.split_once(*q));
        let (word, after) =
            quoted.or_else(|| rest.split_once(char::is_whitespace)).unwrap_or((rest, ""));
        words.push(word.to_owned());
        rest = after.trim_start();
    }
    words
}

/// The first use of each convention of other hosts' that does nothing here.
pub(super) fn ignored(manifest: &str) -> impl Iterator<Item = Diagnostic> {
    let is_command = |line: &str| {
        let mut marks = line.match_indices("!`").map(|(at, _)| &line[..at]);
        let begins_word = |before: &str| before.is_empty() || before.ends_with(char::is_whitespace);
        line.trim() == "```!" || marks.any(|b| begins_word(b) && b.matches('`').count() % 2 == 0)
    };
    let command = manifest.lines().position(is_command);
    let command =
        command.map(|at| (at, "a command after `!` is not run; the model sees it as text".into()));
    let variable = manifest.lines().enumerate().find_map(|(at, line)| {
        let names = line.split("${CLAUDE_").skip(1).filter_map(|rest| rest.split_once('}'));
        let name = names.map(|(name, _)| name).find(|name| *name != "SKILL_DIR")?;
        Some((at, format!("`${{CLAUDE_{name:.40}}}` is not filled in")))
    });
    let warn = |(at, message): (usize, String)| {
        Diagnostic::warning("convention_ignored", message).at_line(at + 1)
    };
    command.into_iter().chain(variable).map(warn)
}
