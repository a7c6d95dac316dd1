//! `skillbelt collect`

use std::time::Duration;

use serde_json::json;
use skillbelt::Result;
use skillbelt::library::Retain;

use crate::Context;
use crate::output::{self, count};

#[derive(clap::Args)]
pub struct Args {
    /// Spare what was replaced or removed less than this long ago [default: 30d]
    #[arg(long, value_name = "DURATION", value_parser = humantime::parse_duration)]
    grace: Option<Duration>,
    /// Spare this many withdrawn revisions of each remaining skill, however old [default: 10]
    #[arg(long, value_name = "N")]
    keep: Option<usize>,
}

pub async fn run(context: &Context, args: Args) -> Result<()> {
    let mut retain = Retain::default();
    if let Some(grace) = args.grace {
        retain = retain.grace(grace);
    }
    if let Some(keep) = args.keep {
        retain = retain.revisions(keep);
    }
    let collected = super::open(context, None).await?.library.collect(retain).await?;
    if context.json {
        output::json(&json!(collected));
    } else {
        let (revisions, blobs) = (collected.revisions, collected.blobs);
        let (revisions, blobs) = (count(revisions, "revision"), count(blobs, "blob"));
        output::line(format_args!("{revisions} forgotten, {blobs} deleted"));
    }
    Ok(())
}
