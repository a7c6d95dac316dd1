//! Whether a query is about a skill.

use std::collections::HashSet;

use super::terms::{fold, stem, words};

pub(crate) struct Document<'a> {
    pub name: &'a str,
    pub description: &'a str,
    #[allow(dead_code)]
    pub body: &'a str,
}

impl Document<'_> {
    /// Whether more than chance links it to `query`: a word of its name, or two of its description.
    pub(crate) fn is_about(&self, query: &str) -> bool {
        let set = |text| {
            let mut terms = HashSet::new();
            words(text, |word| terms.extend(fold(word).as_deref().map(stem)));
            terms
        };
        let asked = set(query);
        !set(self.name).is_disjoint(&asked)
            || set(self.description).intersection(&asked).count() > 1
    }
}
