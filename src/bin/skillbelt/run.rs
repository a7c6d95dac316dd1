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
    /// What to ask the model; give several for a conversation
    #[arg(value_name = "MESSAGE", required = true)]
    messages: Vec<String>,
    #[command(flatten)]
    model: ModelOptions,
    /// Print the answer as it arrives
    #[arg(long)]
    stream: bool,
    /// Give up after this many model requests for one message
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
    pub fn is_given(&self) -> bool {
        self.api.is_some() || self.base_url.is_some() || self.model.is_some()
    }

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
    let agent = model.middleware(args.options.toolkit(context, name).await?);
    if !context.json {
        output::note(format_args!("Asking {model}"));
    }

    let (mut replies, mut rounds) = (Vec::<Reply>::new(), Vec::new());
    for message in &args.messages {
        let request = match replies.last() {
            None => model.request(message),
            Some(reply) => {
                let mut request = reply.clone().into_request([])?;
                model.api().add_user_text(&mut request, message)?;
                request
            }
        };
        let (reply, own_rounds) = answer(&agent, &model, request, &args, !context.json).await?;
        if !context.json && !args.stream {
            own_rounds.iter().for_each(|round| show_calls(&round.answered));
            output::line(safe(reply.text()));
        }
        if reply.is_cut_off() {
            output::warn(&Diagnostic::warning(
                "cut_off",
                "the model was stopped before it finished",
            ));
        }
        rounds.extend(own_rounds);
        replies.push(reply);
    }
    if !context.json {
        output::note(summary(&rounds));
        return Ok(());
    }
    output::json(&json!({
        "text": replies.last().map(Reply::text),
        "texts": replies.iter().map(Reply::text).collect::<Value>(),
        "rounds": rounds.len(),
        "steps": rounds.iter().map(step).collect::<Value>(),
        "cut_off": replies.iter().any(Reply::is_cut_off),
        "scripted": model.is_scripted(),
    }));
    Ok(())
}

/// The model's answer to one message, and every round that it took.
async fn answer(
    agent: &Middleware,
    model: &Model,
    mut request: Value,
    args: &Args,
    is_for_person: bool,
) -> Result<(Reply, Vec<Round>)> {
    let mut rounds = Vec::new();
    loop {
        let agent = agent.clone().max_rounds(args.max_rounds.saturating_sub(rounds.len()));
        let reply = match args.stream {
            true => stream(&agent, model, request, is_for_person).await?,
            false => {
                let run = agent.run(request, |body| model.send(body));
                progress::spin("Waiting for the model", run).await.map_err(RunError::into_error)?
            }
        };
        rounds.extend_from_slice(reply.rounds());
        // There is no tool here but ours, so the model made this one up, and is told so.
        let Some(call) = reply.calls().first() else { return Ok((reply, rounds)) };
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
    }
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
