//! `skillbelt push`

use serde_json::json;
use skillbelt::library::{Outcome, Status, Upload};
use skillbelt::source::Source;
use skillbelt::{Error, ErrorCode, Result, Severity};

use crate::output::{self, GREEN, count};
use crate::{Context, progress};

#[derive(clap::Args)]
pub struct Args {
    /// A SKILL.md, a skill's folder, a folder of skills, or a zip or tar.gz of either
    #[arg(value_name = "PATH", required = true)]
    paths: Vec<String>,
    /// The library: a configured name, library:DIR or a store's URL [default: the hosted library]
    #[arg(long, value_name = "SPEC")]
    to: Option<String>,
    /// Publish the valid skills even if others are invalid
    #[arg(long)]
    skip_invalid: bool,
}

pub async fn run(context: &Context, args: Args) -> Result<()> {
    let target = super::open(context, args.to.as_deref()).await?;
    let library = &target.library;
    let mut upload = Upload::default();
    for path in &args.paths {
        if path.contains("://") {
            let message = "a PATH can't be a URL; give the library with --to";
            return Err(Error::new(ErrorCode::ConfigurationInvalid, message));
        }
        upload.merge(progress::spin("Packing", Upload::path(path)).await?);
    }
    if args.skip_invalid && upload.skills().next().is_some() {
        upload.skip_invalid();
    }
    if let Err(error) = upload.check() {
        let errors = upload.diagnostics().iter().filter(|d| d.severity == Severity::Error);
        let rest: String = errors.skip(1).map(|error| format!("\n{error}")).collect();
        return Err(Error::new(error.code(), format!("{error}{rest}\nNothing was published.")));
    }

    let published = progress::spin("Publishing", library.publish(&upload)).await?;
    let names = published.iter().map(|skill| skill.revision.name.as_str());
    let mut warnings = Vec::from_iter(library.durability_warning());
    warnings.extend(target.folder_wins(names).await);
    if context.json {
        let warnings = output::diagnostics_json(upload.diagnostics().iter().chain(&warnings));
        let library = library.location();
        output::json(&json!({ "library": library, "skills": published, "warnings": warnings }));
        return Ok(());
    }
    let changed = published.iter().filter(|skill| skill.outcome != Outcome::Unchanged);
    for skill in changed.clone() {
        let verb = if skill.outcome == Outcome::Added { "added  " } else { "updated" };
        super::announce(output::paint(GREEN, verb), &skill.revision);
        if skill.revision.status == Status::Available {
            output::note("        a prerelease, for agents whose range asks for it");
        }
    }
    output::warn_of_skills(upload.diagnostics());
    output::warn_of_skills(&warnings);
    let changed = changed.count();
    output::line(output::safe(format_args!(
        "{} published to {}, {} unchanged",
        count(changed, "skill"),
        library.location(),
        published.len() - changed
    )));
    Ok(())
}
