//! `skillbelt run`: the answer goes to standard output, and the steps to standard error.

use std::time::Duration;

use futures_util::TryStreamExt;
use serde_json::{Value, json};
use skillbelt::testing::Model;
use skillbelt::{
    Api, Diagnostic, Error, ErrorCode, Middleware, Reply, Result, Round, RunError, StreamEvent,
};

use crate::output::{self, count, safe};
use crate::{Context, plan, progress};

#[derive(clap::Args)]
#[command(after_help = MODELS)]
pub struct Args {
    /// What to ask the model
    task: String,
    #[command(flatten)]
    model: ModelOptions,
    /// Print the answer as it arrives
    #[arg(long)]
    stream: bool,
    /// Give up after this many model requests
    #[arg(long, value_name = "N", default_value_t = 16)]
    max_rounds: usize,
    #[command(flatten)]
    options: plan::Options,
}

/// Which model to ask.
#[derive(clap::Args)]
pub struct ModelOptions {
    /// anthropic, openai-responses, openai-chat, gemini or bedrock-converse
    #[arg(long)]
    api: Option<Api>,
    /// The server, as the provider's own SDK takes it: with /v1 for OpenAI, without for the others
    #[arg(long, value_name = "URL")]
    base_url: Option<String>,
    /// The model's name [default: a small one of the provider's]
    #[arg(long)]
    model: Option<String>,
    /// Give up on a model request that isn't complete after this long
    #[arg(long, value_name = "DURATION", default_value = "10m", value_parser = humantime::parse_duration)]
    timeout: Duration,
}

impl ModelOptions {
    pub fn choose(&self) -> Result<Model> {
        let model = Model::choose(self.api, self.base_url.as_deref(), self.model.as_deref())?;
        Ok(model.timeout(self.timeout))
    }
}

pub const MODELS: &str = "\
Keys are read from ANTHROPIC_API_KEY, OPENAI_API_KEY, GEMINI_API_KEY or AWS_BEARER_TOKEN_BEDROCK.
A local server needs none. With no key, base URL or model, a scripted model answers.";

pub async fn run(context: &Context, args: Args) -> Result<()> {
    let model = args.model.choose()?;
    // The budget must hold for the model that is asked, whichever the config names.
    let name = (!model.is_scripted()).then(|| model.name());
    let toolkit = args.options.toolkit(context, name).await?;
    let agent = model.middleware(toolkit).max_rounds(args.max_rounds);
    let (request, is_for_person) = (model.request(&args.task), !context.json);
    if is_for_person {
        output::note(format_args!("Asking {model}"));
    }

    let reply = match args.stream {
        true => stream(&agent, &model, request, is_for_person).await?,
        false => {
            let run = agent.run(request, |body| model.send(body));
            progress::spin("Waiting for the model", run).await.map_err(RunError::into_error)?
        }
    };
    if let Some(call) = reply.calls().first() {
        let problem = format!("the model called `{}`, which it wasn't offered", call.name);
        return Err(Error::new(ErrorCode::ResponseInvalid, problem));
    }
    if context.json {
        output::json(&json!({
            "text": reply.text(),
            "rounds": reply.rounds().len(),
            "steps": reply.rounds().iter().map(step).collect::<Value>(),
            "cut_off": reply.is_cut_off(),
            "scripted": model.is_scripted(),
        }));
    } else {
        if !args.stream {
            reply.rounds().iter().for_each(show_calls);
            output::line(safe(reply.text()));
        }
        output::note(summary(&reply));
    }
    if reply.is_cut_off() {
        output::warn(&Diagnostic::warning("cut_off", "the model was stopped before it finished"));
    }
    Ok(())
}

async fn stream(agent: &Middleware, model: &Model, request: Value, show: bool) -> Result<Reply> {
    let mut events = agent.stream(request, |body| model.stream(body));
    let mut is_mid_line = false;
    while let Some(event) = events.try_next().await.map_err(RunError::into_error)? {
        match event {
            StreamEvent::Text(text) if show => {
                is_mid_line = !text.ends_with('\n');
                output::write(safe(text));
            }
            StreamEvent::Round(round) if show => {
                if std::mem::take(&mut is_mid_line) {
                    output::line("");
                }
                show_calls(&round);
            }
            StreamEvent::Done(reply) => return Ok(*reply),
            _ => {}
        }
    }
    Err(Error::new(ErrorCode::ResponseInvalid, "the stream ended without a reply"))
}

fn show_calls(round: &Round) {
    for (call, result) in &round.answered {
        let outcome = match result.is_error {
            true => format!("failed: {}", result.text.lines().next().unwrap_or_default()),
            false => count(result.text.lines().count(), "line"),
        };
        output::note(format_args!("{} {} -> {outcome}", call.name, call.arguments));
    }
}

fn step(round: &Round) -> Value {
    let calls = round.answered.iter().map(|(call, result)| {
        json!({"name": call.name, "arguments": call.arguments, "is_error": result.is_error})
    });
    json!({"calls": calls.collect::<Value>(), "usage": round.usage})
}

fn summary(reply: &Reply) -> String {
    let (rounds, usage) = (count(reply.rounds().len(), "round"), reply.usage());
    match usage.input() {
        0 => rounds,
        input => format!(
            "{rounds}; {input} tokens in ({} cached), {} out",
            usage.cache_read, usage.output
        ),
    }
}
