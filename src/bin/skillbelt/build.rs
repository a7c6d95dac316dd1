//! `skillbelt build`

use std::path::PathBuf;

use serde_json::json;
use skillbelt::publish::Site;
use skillbelt::{Error, ErrorCode, Result};

use crate::output::{self, count, safe};
use crate::{Context, progress};

const INDEX: &str = ".well-known/agent-skills/index.json";

#[derive(clap::Args)]
pub struct Args {
    /// The site's root; the origin goes in its .well-known/agent-skills
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// The site as last published, whose releases are kept [default: the one in --out]
    #[arg(long, value_name = "DIR")]
    prior: Option<PathBuf>,
    /// Start afresh: keep no earlier release, and allow other content under a published version
    #[arg(long, conflicts_with = "prior")]
    fresh: bool,
    /// Withdraw earlier releases; repeat it for several
    #[arg(long, value_name = "NAME@RANGE")]
    drop: Vec<String>,
}

pub async fn run(context: &Context, args: Args) -> Result<()> {
    let session = context.only_selected(&context.skills().await?).await?;
    let mut site = Site::build(&session, progress::bar("Packing")).await?;
    if site.skills().next().is_none() {
        site.warnings().iter().for_each(output::warn);
        output::point_to_other_folders(&session);
        let message = "there are no skills to publish; check --source";
        return Err(Error::new(ErrorCode::SkillNotFound, message));
    }
    if let Some(prior) = args.prior {
        site = site.after(prior).await?;
    } else if args.fresh {
        site = site.fresh();
    } else if args.out.join(INDEX).exists() {
        site = site.after(&args.out).await.map_err(|error| {
            Error::new(error.code(), format!("{error} (--fresh discards the site's history)"))
        })?;
    }
    let site = args.drop.iter().try_fold(site, |site, reference| site.without(reference))?;
    let withdrawn = site.write(&args.out).await?;

    let warnings = site.warnings().iter().chain(&withdrawn);
    let (skills, releases) = (site.skills().count(), site.skills().map(|(_, n)| n).sum());
    if context.json {
        let warnings = output::diagnostics_json(warnings);
        output::json(&json!({ "skills": skills, "releases": releases, "warnings": warnings }));
    } else {
        warnings.for_each(output::warn);
        let (skills, releases) = (count(skills, "skill"), count(releases, "release"));
        output::line(safe(format_args!("Wrote {skills}, {releases}, to {}", args.out.display())));
    }
    Ok(())
}
