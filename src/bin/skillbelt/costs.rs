//! What loading each skill costs, for `list` and `plan`.

use std::collections::HashMap;

use anstyle::Style;
use futures_util::{StreamExt, stream};
use skillbelt::{Diagnostic, Entry, Policy, Result, Session, Toolkit};

use crate::output::{self, PLAIN};
use crate::progress;

const AT_ONCE: usize = 16;

#[derive(clap::Args)]
#[group(skip)]
pub struct Options {
    /// Fetch every skill and count what loading it costs, rather than estimate it from a folder
    #[arg(long)]
    costs: bool,
}

pub struct Costs {
    /// By id.
    tokens: HashMap<String, usize>,
    is_exact: bool,
}

impl Options {
    pub async fn of(&self, toolkit: &Toolkit) -> Costs {
        let entries = toolkit.skills().map(|(entry, _)| entry);
        if !self.costs {
            return Costs::estimate(entries);
        }
        let count = async |entry: &Entry| match toolkit.load_tokens(entry.id()).await {
            Ok(tokens) => Some((entry.id().to_owned(), tokens)),
            Err(error) => {
                output::warn(&Diagnostic::from(error));
                None
            }
        };
        let counts = stream::iter(entries).map(count).buffered(AT_ONCE).collect::<Vec<_>>();
        let tokens = progress::spin("Counting", counts).await.into_iter().flatten().collect();
        Costs { tokens, is_exact: true }
    }

    pub async fn of_session(&self, session: &Session) -> Result<Costs> {
        if !self.costs {
            return Ok(Costs::estimate(session.catalog().entries()));
        }
        Ok(self.of(&Toolkit::new(session.clone(), &Policy::new()).await?).await)
    }
}

impl Costs {
    fn estimate<'a>(entries: impl Iterator<Item = &'a Entry>) -> Self {
        let estimate = |entry: &Entry| Some((entry.id().to_owned(), entry.estimated_tokens()?));
        Self { tokens: entries.filter_map(estimate).collect(), is_exact: false }
    }

    pub fn tokens(&self, id: &str) -> Option<usize> {
        self.tokens.get(id).copied()
    }

    pub fn cell(&self, id: &str) -> (Style, String) {
        let mark = if self.is_exact { "" } else { "~" };
        let text = self.tokens(id).map_or("-".into(), |tokens| format!("{mark}{tokens}"));
        (PLAIN, format!("{text:>7}"))
    }
}
