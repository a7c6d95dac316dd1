//! `skillbelt verify`

use serde_json::json;
use skillbelt::publish::{self, Verified};
use skillbelt::{Error, ErrorCode, Result, Severity};

use crate::output::{self, count};
use crate::{Context, progress};

#[derive(clap::Args)]
pub struct Args {
    /// Origins to check, as with --source
    #[arg(value_name = "URL")]
    urls: Vec<String>,
}

pub async fn run(context: &Context, args: Args) -> Result<()> {
    let skills = context.skills_from(&[context.sources.clone(), args.urls].concat()).await?;
    let session = match context.locked {
        true => context.only_selected(&skills).await?,
        false => context.session(&skills)?.refresh().await?,
    };
    let Verified { releases, findings, .. } =
        publish::verify(&session, progress::bar("Checking")).await;
    let errors: Vec<_> = findings.iter().filter(|f| f.severity == Severity::Error).collect();
    if releases == 0 && errors.is_empty() {
        findings.iter().for_each(output::warn);
        let message = "there is no release to check; for a built site, give the URL that serves it";
        return Err(Error::new(ErrorCode::SkillNotFound, message));
    }
    output::set_verdict(errors.is_empty());
    let summary = format!(
        "{}: {}, {}",
        count(releases, "release"),
        count(errors.len(), "error"),
        count(findings.len() - errors.len(), "warning")
    );
    if context.json {
        let (valid, diagnostics) = (errors.is_empty(), output::diagnostics_json(&findings));
        output::json(&json!({ "valid": valid, "releases": releases, "diagnostics": diagnostics }));
    } else {
        findings.iter().for_each(|finding| output::line(output::diagnostic(finding)));
        if errors.is_empty() {
            output::line(&summary);
        }
    }
    let Some(first) = errors.first() else { return Ok(()) };
    let code = ErrorCode::parse(&first.code).unwrap_or(ErrorCode::CatalogInvalid);
    Err(Error::new(code, format!("{summary}; the first is {first}")))
}
