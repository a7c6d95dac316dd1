//! `skillbelt export`

use std::path::PathBuf;

use serde_json::json;
use skillbelt::Result;

use crate::{Context, output};

#[derive(clap::Args)]
pub struct Args {
    /// The skill, such as `howdy` or `howdy@^1.4`
    #[arg(value_name = "NAME[@RANGE]")]
    skill: String,
    /// A new or empty folder, which gets SKILL.md and the skill's files
    dir: PathBuf,
}

pub async fn run(context: &Context, args: Args) -> Result<()> {
    let (session, skill) = context.skill(&args.skill).await?;
    output::warn_of_sources(&session);
    skill.warnings().for_each(|warning| output::warn(&warning));
    skill.export(&args.dir).await?;
    let (files, dir) = (skill.resources().count() + 1, args.dir.display().to_string());
    if context.json {
        output::json(
            &json!({ "name": skill.name(), "digest": skill.digest(), "dir": dir, "files": files }),
        );
    } else {
        let files = output::count(files, "file");
        output::line(output::safe(format_args!("Wrote {} to {dir}: {files}", skill.name())));
    }
    Ok(())
}
