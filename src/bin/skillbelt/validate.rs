//! `skillbelt validate`

use serde_json::json;
use skillbelt::{Error, ErrorCode, Result, Severity};

use crate::output::{self, count};
use crate::{Context, progress};

#[derive(clap::Args)]
pub struct Args {
    /// Folders to check, as with --source
    #[arg(value_name = "PATH")]
    paths: Vec<String>,
    /// Fail on warnings too
    #[arg(long)]
    strict: bool,
}

pub async fn run(context: &Context, args: Args) -> Result<()> {
    let skills = context.skills_from(&[context.sources.clone(), args.paths].concat()).await?;
    let session = context.open(&skills).await?;
    let findings = progress::spin("Checking", session.validate()).await;
    let checked = session.catalog().entries().count() + session.catalog().shadowed().count();
    let errors = findings.iter().filter(|finding| finding.severity == Severity::Error).count();
    let warnings = findings.len() - errors;
    let is_valid = errors == 0 && !(args.strict && (warnings > 0 || checked == 0));

    output::point_to_other_folders(&session);
    output::set_verdict(is_valid);
    let summary = format!(
        "{}: {}, {}",
        count(checked, "skill"),
        count(errors, "error"),
        count(warnings, "warning")
    );
    if context.json {
        let diagnostics = output::diagnostics_json(&findings);
        output::json(&json!({ "valid": is_valid, "skills": checked, "diagnostics": diagnostics }));
    } else {
        output::write(
            findings.iter().map(|finding| output::diagnostic(finding) + "\n").collect::<String>(),
        );
        if is_valid {
            output::line(&summary);
        }
    }
    if is_valid { Ok(()) } else { Err(Error::new(ErrorCode::SkillInvalid, summary)) }
}
