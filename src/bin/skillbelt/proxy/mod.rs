//! `skillbelt proxy`

mod agents;
mod log;

use std::net::IpAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use agents::Agents;
use log::Log;
use serde_json::json;
use signal_hook::consts::{SIGINT, SIGTERM};
use skillbelt::relay::Ledger;
use skillbelt::server::Proxy;
use skillbelt::{Error, ErrorCode, Result};
use tokio::net::TcpListener;

use crate::{Context, output, plan};

const TOKEN: &str = "SKILLBELT_PROXY_TOKEN";
/// Two for each connection that is allowed, and some for the cache.
const OPEN_FILES: u64 = 10_240;

#[derive(clap::Args)]
pub struct Args {
    /// The model server; each request's own path is appended, so leave out a `/v1` that clients send
    #[arg(long, value_name = "URL")]
    upstream: String,
    /// 0 takes a free one
    #[arg(long, default_value_t = 8789, value_name = "N")]
    port: u16,
    /// The address to listen on; any but loopback needs a token in SKILLBELT_PROXY_TOKEN
    #[arg(long, default_value = "127.0.0.1", value_name = "ADDRESS")]
    bind: IpAddr,
    /// Where to keep skill rounds, which hold conversations' text
    #[arg(long, value_name = "PLACE", default_value = "cache")]
    ledger: Place,
    /// How long to remember a conversation after its last request
    #[arg(long, value_name = "DURATION", default_value = "1d", value_parser = humantime::parse_duration)]
    ledger_ttl: Duration,
    #[command(flatten)]
    options: plan::Options,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Place {
    /// On disk, or in Redis if the config has the cache there
    Cache,
    /// Nowhere but in this process
    Memory,
}

pub async fn run(context: &Context, args: Args) -> Result<()> {
    let log = Log::start();
    let token = std::env::var(TOKEN).unwrap_or_default();
    let proxy = Proxy::new(&args.upstream)?.token(&token).log(log.writer());
    proxy
        .check_address(args.bind)
        .map_err(|e| Error::new(e.code(), format!("{e}: set {TOKEN}")))?;

    let mut agents = Agents::new(context, &args.options);
    let skills = context.skills().await?;
    let ledger = match args.ledger {
        Place::Cache => Ledger::new(skills.client()),
        Place::Memory => Ledger::memory_only(),
    };
    let ledger = ledger.lifetime(args.ledger_ttl);
    proxy.set_agents(agents.start(&skills, &ledger).await?);

    let port = args.port;
    let failed = |error| Error::new(ErrorCode::Io, format!("port {port}: {error}; try --port 0"));
    let listener = std::net::TcpListener::bind((args.bind, port)).map_err(failed)?;
    listener.set_nonblocking(true).map_err(failed)?;
    let url = format!("http://{}", listener.local_addr().map_err(failed)?);
    rlimit::increase_nofile_limit(OPEN_FILES).ok();
    let stop = signalled().map_err(io_failed)?;
    // Other commands start sooner on one thread.
    let runtime = tokio::runtime::Runtime::new().map_err(io_failed)?;
    let serving = runtime.spawn({
        let (proxy, ledger) = (proxy.clone(), ledger.clone());
        async move {
            proxy.serve(TcpListener::from_std(listener).map_err(io_failed)?, stop).await?;
            ledger.flush().await;
            Ok(())
        }
    });
    match context.json {
        true => output::json(&json!({ "url": url })),
        false => output::line(format_args!("Proxying at {url}")),
    }

    let outcome = tokio::select! {
        outcome = serving => outcome.unwrap_or_else(|error| Err(io_failed(error.into()))),
        never = agents.follow(&proxy, &ledger, &log) => match never {},
    };
    runtime.shutdown_background();
    log.flush();
    outcome
}

/// Ends at the first signal to stop. A second one ends the process.
fn signalled() -> std::io::Result<impl Future<Output = ()> + use<>> {
    let is_signalled = Arc::new(AtomicBool::new(false));
    for signal in [SIGTERM, SIGINT] {
        signal_hook::flag::register_conditional_shutdown(signal, 1, is_signalled.clone())?;
        signal_hook::flag::register(signal, is_signalled.clone())?;
    }
    Ok(async move {
        while !is_signalled.load(Ordering::Relaxed) {
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
    })
}

fn io_failed(error: std::io::Error) -> Error {
    Error::new(ErrorCode::Io, error.to_string())
}
