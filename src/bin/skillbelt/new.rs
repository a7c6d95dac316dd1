//! `skillbelt new`: a skill that is valid and passes its cases, to be rewritten.

use std::path::PathBuf;

use serde_json::json;
use skillbelt::{Error, ErrorCode, Result, SkillName, Skills};

use crate::Context;
use crate::init::{chosen_folder, create};
use crate::output::{self, GREEN, paint, safe};

#[derive(clap::Args)]
pub struct Args {
    /// Lower-case letters, digits and hyphens, such as `refund-policy`
    name: String,
    /// What it does and when to use it
    #[arg(long, value_name = "TEXT")]
    description: Option<String>,
}

pub async fn run(context: &Context, args: Args) -> Result<()> {
    let name = valid(&args.name)?;
    let skills = context.skills().await?;
    context.agent.as_deref().map(|agent| skills.policy(agent)).transpose()?;
    let home = folder(context, &skills)?.join(name.as_str());
    let session = context.open(&skills).await.ok();
    let namesake = session.as_ref().and_then(|it| it.catalog().local_file(name.as_str()));
    if let Some(taken) = namesake.map(PathBuf::from).or_else(|| home.exists().then(|| home.clone()))
    {
        let message = format!("`{name}` is taken by {}", taken.display());
        return Err(Error::new(ErrorCode::Conflict, message));
    }

    let topic = name.as_str().replace('-', " ");
    let description = args.description.filter(|text| !text.trim().is_empty());
    let description = description.unwrap_or_else(|| format!("Use for {topic}."));
    // A JSON string is valid YAML, whatever is in it.
    let (quoted, description) = (json!(name), json!(output::one_line(&description)));
    let manifest = format!(
        "---\nname: {quoted}\ndescription: {description}\n---\n\n\
         Write the steps here. A model sees only the description until it loads the skill, so say\n\
         there what the skill does and when to use it.\n"
    );
    let cases = format!(
        "# Write these in a user's words. `skillbelt eval` runs them.\n\
         should_trigger:\n  - Help me with {topic}\n\
         should_not_trigger:\n  - How tall is Kilimanjaro?\n"
    );
    let created =
        [create(&home.join("SKILL.md"), &manifest)?, create(&home.join("eval.yaml"), &cases)?];

    if context.json {
        output::json(&json!({ "created": created }));
        return Ok(());
    }
    for path in &created {
        output::line(format_args!("{} {}", paint(GREEN, "Created"), safe(path)));
    }
    output::line("\nEdit both, and then:\n  skillbelt validate\n  skillbelt eval");
    Ok(())
}

fn valid(typed: &str) -> Result<SkillName> {
    let hint = match SkillName::normalise(typed) {
        Some(name) if name == typed => return Ok(name),
        Some(name) => format!("; try `{name}`"),
        None => String::new(),
    };
    let message = format!("a name has up to 64 lower-case letters, digits and hyphens{hint}");
    Err(Error::new(ErrorCode::ConfigurationInvalid, message))
}

/// The first source that is a folder.
fn folder(context: &Context, skills: &Skills) -> Result<PathBuf> {
    let folder = skills.sources().find_map(|source| match source.kind {
        "folder" => Some(PathBuf::from(source.location)),
        "default" => Some(chosen_folder().unwrap_or_else(|| "skills".into())),
        _ => None,
    });
    folder.ok_or_else(|| {
        let whose = if context.sources.is_empty() { "configured" } else { "given" };
        let message = format!("no {whose} source is a folder; name one with --source");
        Error::new(ErrorCode::ConfigurationInvalid, message)
    })
}
