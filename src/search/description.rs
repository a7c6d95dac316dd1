//! Descriptions often say what a skill is not for. Those words belong to its rivals.

/// Each disowns the rest of its sentence.
const DISCLAIMERS: [&str; 5] =
    ["do not use", "don't use", "do not trigger", "do not invoke", "not for "];

/// `description` without its disclaimers, and without sentences such as "For invoices, see
/// billing" that send the reader to another skill. The first sentence always stays whole.
pub(super) fn claims(description: &str, is_other_skill: impl Fn(&str) -> bool) -> String {
    let mut sentences = sentences(description);
    let mut kept = sentences.next().unwrap_or_default().to_owned();
    for sentence in sentences {
        let lower = sentence.to_ascii_lowercase();
        let end = DISCLAIMERS.iter().filter_map(|words| lower.find(words)).min();
        let end = end.unwrap_or(sentence.len());
        if !refers(&lower[..end], &is_other_skill) {
            kept.push_str(&sentence[..end]);
        }
    }
    kept
}

/// Each but the first begins with its space.
fn sentences(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let is_break = |three: &[u8]| matches!(three, [b'.' | b'!' | b'?', b' ', b'A'..=b'Z']);
        let end = text.as_bytes().windows(3).position(is_break).map_or(text.len(), |at| at + 1);
        let sentence;
        (sentence, text) = text.split_at(end);
        (!sentence.is_empty()).then_some(sentence)
    })
}

/// "Use docker to…" names a tool as likely as a skill, so after "use" a name needs a hyphen.
fn refers(sentence: &str, is_other_skill: impl Fn(&str) -> bool) -> bool {
    let words = sentence.split(|c: char| !c.is_ascii_alphanumeric() && c != '-');
    let words = words.filter(|word| !word.is_empty());
    words.clone().zip(words.skip(1)).any(|(verb, name)| {
        (verb == "see" || verb == "use" && name.contains('-')) && is_other_skill(name)
    })
}
