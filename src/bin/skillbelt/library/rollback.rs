//! `skillbelt rollback`

use std::collections::BTreeSet;

use serde_json::json;
use skillbelt::library::{Outcome, Status};
use skillbelt::{Diagnostic, Error, ErrorCode, Result};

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
    let (library, name) = super::locate(context, &args.name).await?;
    let typed = args.digest.trim().to_lowercase();
    let digits = typed.trim_start_matches("sha256:");
    let history = library.history(name).await?;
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

    let published = library.rollback(name, digest).await?;
    if context.json {
        output::json(&json!(published));
    } else {
        let when = if published.outcome == Outcome::Unchanged { "already" } else { "now" };
        let label = output::paint(BOLD, label(&published.revision));
        output::line(format_args!("{label} {} is {when} current", short(digest)));
    }
    let later = history.iter().take_while(|revision| revision.digest != digest);
    let offered = later.filter(|revision| revision.status != Status::Withdrawn);
    for revision in
        offered.filter(|r| r.version.is_some() && r.version != published.revision.version)
    {
        let label = label(revision);
        let message = format!("a version range can still select {label}; `remove` withdraws it");
        output::warn(&Diagnostic::warning("version_still_offered", message));
    }
    Ok(())
}
