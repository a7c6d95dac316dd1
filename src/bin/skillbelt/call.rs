//! `skillbelt call`

use serde_json::json;
use skillbelt::{Result, ToolCall};

use crate::{Context, output, plan};

#[derive(clap::Args)]
pub struct Args {
    /// The tool: `load_skill_reference`, `read_resource` or `search_skills`
    tool: String,
    /// Its arguments, such as '{"name": "howdy"}'
    #[arg(value_name = "ARGUMENTS_JSON")]
    arguments: String,
    #[command(flatten)]
    options: plan::Options,
}

pub async fn run(context: &Context, args: Args) -> Result<()> {
    let toolkit = args.options.toolkit(context, None).await?;
    let result = toolkit.call(&ToolCall::new("cli", args.tool, args.arguments.into())).await;
    if context.json {
        let (text, is_error, next_offset) = (result.text, result.is_error, result.next_offset);
        output::json(&json!({ "text": text, "is_error": is_error, "next_offset": next_offset }));
    } else {
        if result.is_error {
            output::note("The model would get this as an error result:");
        }
        output::line(output::safe(result.text.trim_end_matches('\n')));
    }
    Ok(())
}
