//! The `skillbelt` command: one file per subcommand, on the library's public API alone.

mod build;
mod cache;
mod call;
mod completions;
mod context;
mod costs;
mod eval;
mod export;
mod help;
mod init;
mod library;
mod list;
mod lock;
mod mcp;
mod new;
mod output;
mod plan;
mod progress;
mod proxy;
mod run;
mod search;
mod serve;
mod show;
mod studio;
mod validate;
mod verify;

use std::ffi::OsString;
use std::process::ExitCode;

use clap::{FromArgMatches, Parser, Subcommand};
use context::Context;
use skillbelt::Result;

/// Agent Skills for any LLM agent loop: see, check and try what a model will get.
#[derive(Parser)]
#[command(name = "skillbelt", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    context: Context,
}

#[derive(Subcommand)]
enum Command {
    /// Start a project: a config file and a first skill
    Init(init::Args),
    /// Add a skill, with a case file, to this project
    New(new::Args),
    /// List the skills on offer
    List(list::Args),
    /// Print a skill's instructions and files, and what a reviewer should see
    Show(show::Args),
    /// Show how each skill is delivered, at what cost, and why
    Plan(plan::Args),
    /// Call a skill tool as a model would
    Call(call::Args),
    /// Run a task through a model, with the skills
    Run(run::Args),
    /// Find the skills that match a query
    Search(search::Args),
    /// Check skills against the specification, and their links
    Validate(validate::Args),
    /// Test that skills trigger on their cases, with or without a model
    Eval(eval::Args),
    /// Write a skill's files to a folder
    Export(export::Args),
    /// Manage skills, sources and agents in a web page, and compare eager with lazy
    Studio(studio::Args),
    /// Pin the current releases in a lock file, for --locked
    Lock(lock::Args),
    /// Write the skills as a static origin, for any web server
    Build(build::Args),
    /// Serve the skills as an origin that follows edits
    Serve(serve::Args),
    /// Download and check every release that an origin lists
    Verify(verify::Args),
    /// Inspect or empty the cache of downloads
    #[command(subcommand)]
    Cache(cache::Action),
    #[command(flatten)]
    Library(library::Command),
    /// Serve the skills to an MCP host, over stdio or HTTP
    Mcp(mcp::Args),
    /// Give skills to any program, by standing between it and its model
    Proxy(proxy::Args),
    /// Print completions for a shell
    Completions(completions::Args),
}

impl Command {
    async fn run(self, context: &Context) -> Result<()> {
        match self {
            Self::Init(args) => init::run(context, args),
            Self::Mcp(args) => mcp::run(context, args).await,
            Self::Proxy(args) => proxy::run(context, args).await,
            Self::Completions(args) => completions::run(args),
            Self::New(args) => new::run(context, args).await,
            Self::Eval(args) => eval::run(context, args).await,
            Self::List(args) => list::run(context, args).await,
            Self::Show(args) => show::run(context, args).await,
            Self::Plan(args) => plan::run(context, args).await,
            Self::Call(args) => call::run(context, args).await,
            Self::Run(args) => run::run(context, args).await,
            Self::Search(args) => search::run(context, args).await,
            Self::Validate(args) => validate::run(context, args).await,
            Self::Export(args) => export::run(context, args).await,
            Self::Library(command) => library::run(context, command).await,
            Self::Build(args) => build::run(context, args).await,
            Self::Serve(args) => serve::run(context, args).await,
            Self::Verify(args) => verify::run(context, args).await,
            Self::Cache(action) => cache::run(context, action).await,
            Self::Studio(args) => studio::run(context, args).await,
            Self::Lock(args) => lock::run(context, args).await,
        }
    }
}

/// Runs the process's command line.
pub fn main() -> ExitCode {
    execute(std::env::args_os().collect())
}

/// Runs a command line, from the program's name on. The Python package's script starts here.
#[tokio::main(flavor = "current_thread")]
pub async fn execute(arguments: Vec<OsString>) -> ExitCode {
    let found = help::command().try_get_matches_from(&arguments);
    let Cli { command, mut context } = match found.and_then(|it| Cli::from_arg_matches(&it)) {
        Ok(cli) => cli,
        Err(error) => return output::usage(&error, &arguments),
    };
    context.gather_sources(arguments.iter().map(|word| word.to_string_lossy().into_owned()));
    context.locked |= context.lock_file.is_some() && !matches!(command, Command::Lock(_));
    match command.run(&context).await {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => output::failure(&error),
    }
}
