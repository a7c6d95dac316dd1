//! `skillbelt list`

use serde_json::json;
use skillbelt::{Entry, Release, Result};

use crate::output::{self, BOLD, DIM, PLAIN};
use crate::{Context, costs};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    costs: costs::Options,
}

pub async fn run(context: &Context, args: Args) -> Result<()> {
    let skills = context.skills().await?;
    let selection = context.selection(&skills).await?;
    let session = match &selection {
        Some(toolkit) => toolkit.session().clone(),
        None => context.open(&skills).await?,
    };
    let costs = match &selection {
        Some(toolkit) => args.costs.of(toolkit).await,
        None => args.costs.of_session(&session).await?,
    };
    let skills: Vec<(&Entry, &Release)> = match &selection {
        Some(toolkit) => toolkit.skills().collect(),
        None => session.catalog().entries().map(|entry| (entry, &entry.release)).collect(),
    };

    if context.json {
        let describe = |(entry, release): (&Entry, &Release)| {
            json!({
                "name": entry.name, "description": entry.description, "version": release.version,
                "digest": release.digest, "source": entry.source(), "id": entry.id(), "hidden": entry.hidden,
                "load_tokens": costs.tokens(entry.id()),
            })
        };
        let shadowed = session.catalog().shadowed().filter(|_| selection.is_none());
        let mut report = json!({ "skills": null, "stale": session.is_stale() });
        report["skills"] = skills.into_iter().map(describe).collect();
        report["shadowed"] = shadowed.map(|entry| describe((entry, &entry.release))).collect();
        report["warnings"] = output::diagnostics_json(session.warnings());
        output::json(&report);
        return Ok(());
    }

    if skills.is_empty() {
        output::note(
            "No skills. Put SKILL.md folders in ./skills, or name a folder or URL with --source.",
        );
    } else {
        let row = |(entry, release): (&Entry, &Release)| {
            let hidden = if entry.hidden { "(hidden from the model) " } else { "" };
            vec![
                (BOLD, entry.id().to_owned()),
                (PLAIN, release.version.clone().unwrap_or_else(|| "-".into())),
                (DIM, entry.source().to_owned()),
                costs.cell(entry.id()),
                (PLAIN, format!("{hidden}{}", entry.description)),
            ]
        };
        output::table(
            &["NAME", "VERSION", "SOURCE", "TO LOAD", "DESCRIPTION"],
            skills.into_iter().map(row).collect(),
        );
    }
    output::warn_of_catalog(&session);
    Ok(())
}
