//! `skillbelt studio`

use serde_json::json;
use skillbelt::Result;
use skillbelt::server::Studio;

use crate::output::{self, BOLD, paint};
use crate::{Context, run};

#[derive(clap::Args)]
#[command(after_help = run::MODELS)]
pub struct Args {
    /// The port on 127.0.0.1 [default: any free one]
    #[arg(long, value_name = "N")]
    port: Option<u16>,
    #[command(flatten, next_help_heading = "The Playground's model")]
    model: run::ModelOptions,
}

pub async fn run(context: &Context, args: Args) -> Result<()> {
    let model = args.model.choose()?;
    let skills = context.overrides().use_sources(&context.sources);
    let studio = Studio::builder(context.config()).skills(skills).model(model.clone());
    let studio = studio.bind(args.port.unwrap_or(0)).await?;
    if context.json {
        output::json(&json!({ "url": studio.link() }));
    } else {
        output::line(format_args!("Studio is at {}", paint(BOLD, studio.link())));
        output::note(format_args!("The Playground asks {model}. Ctrl-C stops Studio."));
    }
    studio.serve().await
}
