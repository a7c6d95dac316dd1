//! `skillbelt search`

use std::io::{self, BufRead};

use serde_json::json;
use skillbelt::search::Hit;
use skillbelt::{Error, ErrorCode, Result, Toolkit};

use crate::Context;
use crate::output::{self, BOLD, DIM, PLAIN, paint};

#[derive(clap::Args)]
pub struct Args {
    /// Words or a whole task. Each argument is one search, and `-` reads one from each line
    #[arg(value_name = "QUERY", required = true)]
    queries: Vec<String>,
    /// Show at most this many skills for each
    #[arg(long, value_name = "N", default_value_t = 10)]
    limit: usize,
}

pub async fn run(context: &Context, args: Args) -> Result<()> {
    // With nothing eager and no cap, nothing is downloaded or counted.
    let toolkit = context.toolkit(|policy| policy.eager([""; 0]).budget(usize::MAX)).await?;
    output::warn_of_losses(toolkit.session());
    let has_titles = args.queries.len() > 1 || args.queries[0] == "-";
    let mut searches = Searches { context, toolkit, limit: args.limit, has_titles, warned: false };
    for query in &args.queries {
        if query != "-" {
            searches.run(query).await?;
            continue;
        }
        for line in io::stdin().lock().split(b'\n') {
            let line =
                line.map_err(|e| Error::new(ErrorCode::Io, format!("standard input: {e}")))?;
            searches.run(encoding_rs::UTF_8.decode(&line).0.trim()).await?;
        }
    }
    Ok(())
}

struct Searches<'a> {
    context: &'a Context,
    toolkit: Toolkit,
    limit: usize,
    has_titles: bool,
    warned: bool,
}

impl Searches<'_> {
    async fn run(&mut self, query: &str) -> Result<()> {
        let found = self.toolkit.search(query, self.limit).await?;
        if !found.warnings.is_empty() && !std::mem::replace(&mut self.warned, true) {
            found.warnings.iter().for_each(output::warn);
        }
        if self.context.json {
            // Through `f64`, a score would get digits that it doesn't have.
            let number = |value: f32| value.to_string().parse::<f64>().unwrap_or_default();
            let hit = |hit: &Hit| {
                json!({
                    "name": hit.name,
                    "score": number(hit.score),
                    "confidence": number(hit.confidence),
                    "description": hit.description,
                })
            };
            let hits: Vec<_> = found.hits.iter().map(hit).collect();
            output::json(
                &json!({ "hits": hits, "warnings": output::diagnostics_json(&found.warnings) }),
            );
            return Ok(());
        }
        if self.has_titles {
            output::line(paint(BOLD, format_args!("> {query}")));
        }
        let row = |hit: Hit| {
            let [score, confidence] = [hit.score, hit.confidence].map(|n| format!("{n:.2}"));
            vec![(BOLD, hit.name), (DIM, score), (DIM, confidence), (PLAIN, hit.description)]
        };
        match found.hits.is_empty() {
            true => output::note("No skill matches."),
            false => output::table(
                &["NAME", "SCORE", "CONFIDENCE", "DESCRIPTION"],
                found.hits.into_iter().map(row).collect(),
            ),
        }
        Ok(())
    }
}
