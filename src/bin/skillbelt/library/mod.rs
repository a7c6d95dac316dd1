//! The commands that change a library, and how they choose one.

mod collect;
mod history;
mod push;
mod reach;
mod remove;
mod rollback;

use std::fmt::Display;

use serde_json::Value;
use skillbelt::library::{Library, Revision};
use skillbelt::{Diagnostic, Digest, Error, ErrorCode, Result, Skills};

use crate::Context;
use crate::output::{self, BOLD, DIM};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Publish skills to a library, in one write
    Push(push::Args),
    /// Withdraw a skill, or one of its versions, from a library
    Remove(remove::Args),
    /// List a skill's revisions in a library
    History(history::Args),
    /// Go back to an earlier revision of a skill, withdrawing later ones
    Rollback(rollback::Args),
    /// Delete a library's old revisions for good
    Collect(collect::Args),
}

pub async fn run(context: &Context, command: Command) -> Result<()> {
    match command {
        Command::Push(args) => push::run(context, args).await,
        Command::Remove(args) => remove::run(context, args).await,
        Command::History(args) => history::run(context, args).await,
        Command::Rollback(args) => rollback::run(context, args).await,
        Command::Collect(args) => collect::run(context, args).await,
    }
}

/// The one library that a command is about.
struct Target {
    library: Library,
    /// Its source's name among `skills`.
    source: String,
    skills: Skills,
}

/// The library of `spec`, else that of `--source`, else the hosted one.
async fn open(context: &Context, spec: Option<&str>) -> Result<Target> {
    let invalid = |message| Error::new(ErrorCode::ConfigurationInvalid, message);
    let spec = match (spec, context.sources.as_slice()) {
        (Some(spec), _) => spec,
        (None, [spec]) => spec,
        // An agent's source isn't guessed at, and nor is the option ignored.
        (None, []) if context.agent.is_none() => "default",
        (None, _) => return Err(invalid("name one library, with a single --source")),
    };
    let skills = context.skills_from(&[spec.to_owned()]).await?;
    let named = skills.sources().next().ok_or_else(|| invalid("there is no such source"))?;
    Ok(Target { library: named.library?, source: named.name, skills })
}

/// The library and the name in `[SOURCE/]NAME`.
async fn locate<'a>(context: &Context, skill: &'a str) -> Result<(Target, &'a str)> {
    let (source, name) = skill.split_once('/').map_or((None, skill), |(s, name)| (Some(s), name));
    Ok((open(context, source).await?, name))
}

/// Prints `answer` with its warnings under `--json`, and otherwise only those.
fn finish(context: &Context, mut answer: Value, warnings: &[Diagnostic]) {
    if context.json {
        answer["warnings"] = output::diagnostics_json(warnings);
        output::json(&answer);
    } else {
        warnings.iter().for_each(output::warn);
    }
}

/// Prints a line such as `removed howdy@1.0.0 3085f9f032a6`.
fn announce(verb: impl Display, revision: &Revision) {
    let (label, digest) = (label(revision), short(revision.digest));
    let (label, digest) = (output::paint(BOLD, label), output::paint(DIM, digest));
    output::line(format_args!("{verb} {label} {digest}"));
}

/// `name` or `name@version`.
fn label(revision: &Revision) -> String {
    let version = revision.version.iter().map(|version| format!("@{version}"));
    std::iter::once(revision.name.to_string()).chain(version).collect()
}

/// Enough of a digest to give to `rollback`.
fn short(digest: Digest) -> String {
    digest.to_hex()[..12].to_owned()
}
