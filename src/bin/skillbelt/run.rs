//! `skillbelt run`: the answer goes to standard output, and the steps to standard error.

use std::time::Duration;

use futures_util::TryStreamExt;
use futures_util::future::join_all;
use serde_json::{Value, json};
use skillbelt::testing::Model;
use skillbelt::{
    Api, Diagnostic, Error, ErrorCode, Middleware, Reply, Result, Round, RunError, StreamEvent,
    ToolCall, ToolResult, Usage,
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
    let toolkit = args.options.toolkit(context, name, Some(&args.task)).await?;
    let agent = model.middleware(toolkit);
    let (mut request, is_for_person) = (model.request(&args.task), !context.json);
    if is_for_person {
        output::note(format_args!("Asking {model}"));
    }

    let mut rounds = Vec::new();
    let reply = loop {
        let agent = agent.clone().max_rounds(args.max_rounds.saturating_sub(rounds.len()));
        let reply = match args.stream {
            true => stream(&agent, &model, request, is_for_person).await?,
            false => {
                let run = agent.run(request, |body| model.send(body));
                progress::spin("Waiting for the model", run).await.map_err(RunError::into_error)?
            }
        };
        rounds.extend_from_slice(reply.rounds());
        // There is no tool here but ours, so the model made this one up, and is told so.
        let Some(call) = reply.calls().first() else { break reply };
        if rounds.len() >= args.max_rounds {
            let problem = format!("the model called `{}`, which it wasn't offered", call.name);
            return Err(Error::new(ErrorCode::RoundsExceeded, problem));
        }
        let toolkit = agent.toolkit();
        let results = join_all(reply.calls().iter().map(|call| toolkit.call(call))).await;
        let answered: Vec<_> = reply.calls().iter().cloned().zip(results.clone()).collect();
        if args.stream && is_for_person {
            show_calls(&answered);
        }
        rounds.last_mut().into_iter().for_each(|round| round.answered.extend_from_slice(&answered));
        request = reply.into_request(results)?;
    };
    if context.json {
        output::json(&json!({
            "text": reply.text(),
            "rounds": rounds.len(),
            "steps": rounds.iter().map(step).collect::<Value>(),
            "cut_off": reply.is_cut_off(),
            "scripted": model.is_scripted(),
        }));
    } else {
        if !args.stream {
            rounds.iter().for_each(|round| show_calls(&round.answered));
            output::line(safe(reply.text()));
        }
        output::note(summary(&rounds));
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
                show_calls(&round.answered);
            }
            StreamEvent::Done(reply) => return Ok(*reply),
            _ => {}
        }
    }
    Err(Error::new(ErrorCode::ResponseInvalid, "the stream ended without a reply"))
}

fn show_calls(answered: &[(ToolCall, ToolResult)]) {
    for (call, result) in answered {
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

fn summary(rounds: &[Round]) -> String {
    let usage: Usage = rounds.iter().map(|round| round.usage).sum();
    let rounds = count(rounds.len(), "round");
    match usage.input() {
        0 => rounds,
        input => format!(
            "{rounds}; {input} tokens in ({} cached), {} out",
            usage.cache_read, usage.output
        ),
    }
}
