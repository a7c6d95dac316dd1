//! `skillbelt remove`

use serde_json::json;
use skillbelt::Result;

use super::{label, short};
use crate::Context;
use crate::output::{self, BOLD, DIM};

#[derive(clap::Args)]
pub struct Args {
    /// The skill, in the hosted library or that of --source
    #[arg(value_name = "NAME[@VERSION]")]
    skill: String,
}

pub async fn run(context: &Context, args: Args) -> Result<()> {
    let (library, skill) = super::locate(context, &args.skill).await?;
    let removed = library.remove(skill).await?;
    if context.json {
        output::json(&json!({ "removed": removed }));
        return Ok(());
    }
    for revision in &removed {
        let (label, digest) = (label(revision), short(revision.digest));
        let (label, digest) = (output::paint(BOLD, label), output::paint(DIM, digest));
        output::line(format_args!("removed {label} {digest}"));
    }
    Ok(())
}
