//! Near matches for a mistyped name, for people and models alike.

/// Up to `limit` candidates, nearest first, each with its similarity from 0 to 1.
fn ranked<'a>(
    typed: &str,
    candidates: impl IntoIterator<Item = &'a str>,
    limit: usize,
) -> Vec<(f64, &'a str)> {
    // Edit distance is quadratic, and no real name or path is longer.
    let typed: String = typed.chars().take(128).flat_map(char::to_lowercase).collect();
    let score = |candidate: &str| {
        let candidate = candidate.to_lowercase();
        let shared = typed.len() > 2 && (candidate.contains(&typed) || typed.contains(&candidate));
        let similarity = strsim::normalized_damerau_levenshtein(&typed, &candidate);
        if shared { 0.5 + similarity / 2.0 } else { similarity }
    };
    let mut scored: Vec<_> = candidates.into_iter().map(|name| (score(name), name)).collect();
    scored.sort_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(b.1)));
    scored.truncate(limit);
    scored
}

/// The `limit` candidates nearest to `typed`, however far they are.
pub(crate) fn nearest<'a>(
    typed: &str,
    candidates: impl IntoIterator<Item = &'a str>,
    limit: usize,
) -> Vec<&'a str> {
    ranked(typed, candidates, limit).into_iter().map(|(_, name)| name).collect()
}

/// The end of an error message: a close match if there is one, or else some of the choices.
pub(crate) fn hint<'a>(typed: &str, candidates: impl IntoIterator<Item = &'a str>) -> String {
    match ranked(typed, candidates, 5).as_slice() {
        [] => String::new(),
        [(similarity, name), ..] if *similarity >= 0.5 => format!("; did you mean `{name}`?"),
        choices => {
            let names: Vec<_> = choices.iter().map(|(_, name)| format!("`{name}`")).collect();
            format!("; the nearest are {}", names.join(", "))
        }
    }
}
