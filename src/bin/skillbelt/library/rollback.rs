//! `skillbelt rollback`

use std::collections::BTreeSet;

use serde_json::json;
use skillbelt::library::{Outcome, Status};
use skillbelt::{Error, ErrorCode, Result};

use super::reach::Agents;
use super::{label, short};
use crate::Context;
use crate::output::{self, BOLD};

#[derive(clap::Args)]
pub struct Args {
    /// The skill, in the hosted library or that of --source
    name: String,
    /// A digest from `skillbelt history`, or its first digits
    digest: String,
}

pub async fn run(context: &Context, args: Args) -> Result<()> {
    let (target, name) = super::locate(context, &args.name).await?;
    let typed = args.digest.trim().to_lowercase();
    let digits = typed.trim_start_matches("sha256:");
    let history = target.library.history(name).await?;
    let digests = history.iter().map(|revision| revision.digest);
    let mut matches: BTreeSet<_> = digests.filter(|d| d.to_hex().starts_with(digits)).collect();
    let digest = matches.pop_first().filter(|_| matches.is_empty() && digits.len() >= 4);
    let digest = digest.ok_or_else(|| {
        let message = format!(
            "`{typed:.80}` doesn't name one revision of `{name}`; \
             give at least 4 digits of a digest from `skillbelt history {name}`"
        );
        Error::new(ErrorCode::VersionUnavailable, message)
    })?;

    target.require_effect(name).await?;
    let published = target.library.rollback(name, digest).await?;
    if !context.json {
        published.withdrawn.iter().for_each(|revision| super::announce("withdrew", revision));
        let when = if published.outcome == Outcome::Unchanged { "already" } else { "now" };
        let what = match published.revision.status {
            Status::Current => "current",
            _ => "available to agents that ask for a prerelease",
        };
        let label = output::paint(BOLD, label(&published.revision));
        output::line(format_args!("{label} {} is {when} {what}", short(digest)));
    }
    let agents = Agents::read(context).await;
    let mut warnings = agents.unreached(&target, std::slice::from_ref(&published.revision));
    warnings.extend(agents.stranded(name));
    warnings.extend(target.library.durability_warning());
    super::finish(context, json!(published), &warnings);
    Ok(())
}
