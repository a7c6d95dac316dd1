//! `skillbelt mcp`

use std::net::IpAddr;

use skillbelt::Result;

use crate::{Context, plan};

#[derive(clap::Args)]
pub struct Args {
    /// Serve streamable HTTP on this port instead of stdio; 0 takes a free one
    #[arg(long, value_name = "N")]
    port: Option<u16>,
    /// The address to listen on; any but loopback needs a token in SKILLBELT_MCP_TOKEN
    #[arg(long, default_value = "127.0.0.1", value_name = "ADDRESS", requires = "port")]
    bind: IpAddr,
    /// Also accept requests with this Origin header; repeat it for several
    #[arg(long, value_name = "ORIGIN", requires = "port")]
    allow_origin: Vec<String>,
    #[command(flatten)]
    options: plan::Options,
}

#[cfg(feature = "mcp")]
pub async fn run(context: &Context, args: Args) -> Result<()> {
    use std::collections::HashSet;
    use std::sync::Mutex;

    use skillbelt::mcp::{Http, Server};

    use crate::output;

    let toolkits =
        context.toolkits(&context.skills().await?, |policy| args.options.adjust(policy))?;
    let first = toolkits.clone().await?;
    output::warn_of_skills(first.session().catalog().warnings());
    if first.system_prompt().is_empty() {
        output::note("No skills. A host may start this in any folder: give a full path.");
        output::point_to_other_folders(first.session());
    }
    drop(first);

    let said = Mutex::new(HashSet::new());
    let server = Server::new(toolkits).on_warning(move |warning| {
        if said.lock().is_ok_and(|mut said| said.insert(warning.to_string())) {
            output::warn(warning);
        }
    });
    let Some(port) = args.port else { return server.serve_stdio().await };

    let token = std::env::var("SKILLBELT_MCP_TOKEN").unwrap_or_default();
    let http = Http::new((args.bind, port)).token(&token);
    let http = args.allow_origin.iter().fold(http, |http, origin| http.allow_origin(origin));
    let lacks_token = !args.bind.is_loopback() && token.trim().is_empty();
    let server = server.listen(http).await.map_err(|error| match error.code() {
        code @ skillbelt::ErrorCode::ConfigurationInvalid if lacks_token => {
            skillbelt::Error::new(code, format!("{error}: set SKILLBELT_MCP_TOKEN"))
        }
        _ => error,
    })?;
    match context.json {
        true => output::json(&serde_json::json!({ "url": server.url() })),
        false => output::line(format_args!("Serving MCP at {}", server.url())),
    }
    server.serve().await
}

#[cfg(not(feature = "mcp"))]
pub async fn run(_: &Context, _: Args) -> Result<()> {
    let message = "this build has no MCP server: install with `--features mcp`, or `full`";
    Err(skillbelt::Error::new(skillbelt::ErrorCode::ConfigurationInvalid, message))
}
