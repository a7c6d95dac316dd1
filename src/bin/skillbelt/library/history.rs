//! `skillbelt history`

use serde_json::json;
use skillbelt::Result;
use skillbelt::library::{Revision, Status};

use crate::Context;
use crate::output::{self, BOLD, DIM, GREEN, PLAIN};

#[derive(clap::Args)]
pub struct Args {
    /// The skill, in the hosted library or that of --source
    name: String,
}

pub async fn run(context: &Context, args: Args) -> Result<()> {
    let (target, name) = super::locate(context, &args.name).await?;
    let revisions = target.library.history(name).await?;
    if context.json {
        output::json(&json!({ "revisions": revisions }));
        return Ok(());
    }
    let row = |revision: Revision| {
        let (style, status) = match revision.status {
            Status::Current => (GREEN, "current"),
            Status::Available => (PLAIN, "available"),
            _ => (DIM, "withdrawn"),
        };
        vec![
            (BOLD, super::short(revision.digest)),
            (PLAIN, revision.version.unwrap_or_else(|| "-".into())),
            (style, status.to_owned()),
            (PLAIN, humantime::format_rfc3339_seconds(revision.published).to_string()),
            (PLAIN, revision.description),
        ]
    };
    let header = ["DIGEST", "VERSION", "STATUS", "PUBLISHED", "DESCRIPTION"];
    output::table(&header, revisions.into_iter().map(row).collect());
    Ok(())
}
