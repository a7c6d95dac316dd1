//! `skillbelt remove`

use serde_json::json;
use skillbelt::{Diagnostic, Result};

use super::reach::Agents;
use crate::Context;

#[derive(clap::Args)]
pub struct Args {
    /// The skill, in the hosted library or that of --source
    #[arg(value_name = "NAME[@VERSION]")]
    skill: String,
}

pub async fn run(context: &Context, args: Args) -> Result<()> {
    let (target, skill) = super::locate(context, &args.skill).await?;
    let name = skill.split_once('@').map_or(skill, |(name, _)| name);
    target.require_effect(name).await?;
    let agents = Agents::read(context).await;
    let removed = target.library.remove(skill).await?;
    if !context.json {
        removed.iter().for_each(|revision| super::announce("removed", revision));
    }
    let users = agents.using(&removed);
    let mut warnings = agents.unreached(&target, &removed);
    if !users.is_empty() {
        let message = format!("`{skill}` was in use by {}", super::reach::list(&users));
        warnings.push(Diagnostic::warning("skill_in_use", message));
    }
    warnings.extend(target.library.durability_warning());
    super::finish(context, json!({ "removed": removed, "agents": users }), &warnings);
    Ok(())
}
