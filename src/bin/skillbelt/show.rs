//! `skillbelt show`

use bytesize::ByteSize;
use serde_json::json;
use skillbelt::{Audit, Resource, Result, Skill};

use crate::Context;
use crate::output::{self, BOLD, DIM, PLAIN, YELLOW, paint, safe};

#[derive(clap::Args)]
pub struct Args {
    /// The skill, such as `howdy`, `team/howdy` or `howdy@^1.4`
    #[arg(value_name = "NAME[@RANGE]")]
    skill: String,
}

pub async fn run(context: &Context, args: Args) -> Result<()> {
    let (session, skill) = context.skill(&args.skill).await?;
    output::warn_of_sources(&session);
    skill.warnings().for_each(|warning| output::warn(&warning));
    let resources: Vec<_> = skill.resources().collect();
    let audit = skill.audit();
    if context.json {
        output::json(&json!({
            "name": skill.name(), "description": skill.description(), "version": skill.version(),
            "digest": skill.digest(), "instructions": skill.instructions(), "resources": resources,
            "source": skill.source(), "frontmatter": skill.frontmatter(),
            "allowed_tools": skill.allowed_tools(), "stale": session.is_stale(),
            "executables": audit.executables, "hosts": audit.hosts, "hidden_text": audit.hidden_text,
        }));
        return Ok(());
    }

    let version = skill.version().map(|version| format!(" {version}")).unwrap_or_default();
    let origin = paint(DIM, format_args!("{} from {}", skill.digest(), skill.source()));
    output::line(format_args!("{}{}\n{origin}", paint(BOLD, skill.name()), safe(version)));
    output::line(safe(format_args!("{}\n\n{}", skill.description(), skill.instructions())));
    if !resources.is_empty() {
        let row = |file: Resource<'_>| {
            vec![(PLAIN, file.path.to_owned()), (DIM, ByteSize(file.size as u64).to_string())]
        };
        output::line("");
        output::table(&["FILE", "SIZE"], resources.into_iter().map(row).collect());
    }
    review(&skill, &audit);
    Ok(())
}

/// Last, so that nothing in the skill's own text can pass for it.
fn review(skill: &Skill, audit: &Audit) {
    let line = |label: &str, items: &[String]| {
        let items = if items.is_empty() { "none".into() } else { items.join(", ") };
        output::line(format_args!("{} {}", paint(BOLD, format_args!("{label:<16}")), safe(items)));
    };
    output::line("");
    line("Requested tools", skill.allowed_tools());
    // Another host runs the commands under `hooks`.
    let hooks = skill.frontmatter().get("hooks").map(ToString::to_string);
    if let Some(hooks) = hooks {
        line("Hooks", &[hooks]);
    }
    line("Executable files", &audit.executables);
    line("Hosts", &audit.hosts);
    match audit.hidden_text.len() {
        0 => line("Hidden text", &[]),
        places => line("Hidden text", &[output::count(places, "place")]),
    }
    for hidden in &audit.hidden_text {
        let fate = if hidden.reaches_model { "the model sees it" } else { "kept from the model" };
        let place = paint(YELLOW, format_args!("{}:{}, {fate}:", hidden.file, hidden.line));
        output::line(format_args!("  {place} {}", safe(output::one_line(&hidden.text))));
    }
}
