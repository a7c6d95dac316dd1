//! `skillbelt serve`

use std::net::IpAddr;

use serde_json::json;
use skillbelt::{Error, ErrorCode, Result};
use tokio::net::TcpListener;

use crate::Context;
use crate::output::{self, count};

#[derive(clap::Args)]
pub struct Args {
    /// 0 takes a free one
    #[arg(long, default_value_t = 8787, value_name = "N")]
    port: u16,
    /// The address to listen on; whoever can reach it can read every skill
    #[arg(long, default_value = "127.0.0.1", value_name = "ADDRESS")]
    bind: IpAddr,
}

pub async fn run(context: &Context, Args { port, bind }: Args) -> Result<()> {
    if context.agent.is_some() || context.locked {
        let message =
            "`serve` follows whole sources; for one agent's skills or a lock's, use `build`";
        return Err(Error::new(ErrorCode::ConfigurationInvalid, message));
    }
    let sessions = context.session(&context.skills().await?)?;
    let session = sessions.clone().await?;
    output::warn_of_catalog(&session);

    let failed = |error| Error::new(ErrorCode::Io, format!("port {port}: {error}; try --port 0"));
    let listener = TcpListener::bind((bind, port)).await.map_err(failed)?;
    let url = format!("http://{}", listener.local_addr().map_err(failed)?);
    let skills = session.catalog().entries().count();
    match context.json {
        true => output::json(&json!({ "url": url, "skills": skills })),
        false => output::line(format_args!("Serving {} at {url}", count(skills, "skill"))),
    }
    skillbelt::server::serve_origin(listener, sessions, output::warn).await
}
