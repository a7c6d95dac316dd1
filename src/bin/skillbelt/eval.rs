//! `skillbelt eval`

use std::collections::HashMap;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use serde_json::json;
use skillbelt::eval::{Asking, Outcome, Report, SkillScore, Suite, Trial};
use skillbelt::testing::Model;
use skillbelt::{Error, ErrorCode, Result};

use crate::output::{self, BOLD, DIM, GREEN, PLAIN, RED, count, paint, safe};
use crate::run::ModelOptions;
use crate::{Context, plan, progress};

const PROMPT_WIDTH: usize = 200;
const MOST_UNTESTED: usize = 30;

const NOTES: &str = "\
A model is asked only if --api, --base-url or --model is given; its key is read as for `run`.
Otherwise no request is made, and the figures are those of skillbelt's own matching.";

#[derive(clap::Args)]
#[command(after_help = NOTES)]
pub struct Args {
    /// Case files, or folders of them [default: those in the skills' own folders]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Fail unless at least this share of the cases pass
    #[arg(long, value_name = "PERCENT", value_parser = percent)]
    min: Option<f64>,
    /// Also write the results to this file, as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    #[command(flatten)]
    model: ModelOptions,
    /// Put each case to the model this many times
    #[arg(long, value_name = "N", default_value = "1")]
    repeats: NonZeroUsize,
    /// Have this many conversations with the model at once
    #[arg(long, value_name = "N", default_value = "4")]
    concurrency: NonZeroUsize,
    /// Judge what the model has loaded after this many requests for one message
    #[arg(long, value_name = "N", default_value = "4")]
    max_rounds: NonZeroUsize,
    #[command(flatten)]
    options: plan::Options,
}

fn percent(text: &str) -> Result<f64, &'static str> {
    let number = text.trim_end_matches('%').parse().ok();
    number.filter(|number| (0.0..=100.0).contains(number)).ok_or("expected 0 to 100")
}

pub async fn run(context: &Context, args: Args) -> Result<()> {
    let model = args.model.is_given().then(|| args.model.choose()).transpose()?;
    if model.as_ref().is_some_and(Model::is_scripted) {
        let message = "that API has no key in the environment; set one, or give --base-url";
        return Err(Error::new(ErrorCode::ConfigurationInvalid, message));
    }
    let toolkit = args.options.toolkit(context, model.as_ref().map(Model::name)).await?;
    let suite = match &args.paths[..] {
        [] => progress::spin("Reading the cases", Suite::of(&toolkit)).await?,
        paths => Suite::read(&toolkit, paths).await?,
    };
    let report = match &model {
        Some(model) => ask(&suite, model, &args).await?,
        None => progress::spin("Matching", suite.run()).await?,
    };

    let verdict = verdict(&report, args.min);
    output::set_verdict(verdict.is_ok());
    let written = args.junit.iter().try_for_each(|file| {
        let folder = file.parent().map_or(Ok(()), std::fs::create_dir_all);
        let written = folder.and_then(|()| std::fs::write(file, report.to_junit()));
        written.map_err(|error| Error::new(ErrorCode::Io, format!("{}: {error}", file.display())))
    });
    if context.json {
        output::json(&json!(report));
    } else {
        show(&report);
    }
    written.and(verdict)
}

async fn ask(suite: &Suite, model: &Model, args: &Args) -> Result<Report> {
    let mut asking = Asking::default();
    asking.repeats = args.repeats.get();
    asking.concurrency = args.concurrency.get();
    asking.max_rounds = args.max_rounds.get();
    let (cases, (fewest, most)) = (count(suite.cases().len(), "case"), suite.requests(asking));
    output::note(format_args!("Putting {cases} to {model}: {fewest} to {most} requests"));
    suite.ask(model, asking, progress::bar("Asking")).await
}

/// A run that couldn't judge every case fails, whatever `min` is.
fn verdict(report: &Report, min: Option<f64>) -> Result<()> {
    let fail = |code, message: String| Err(Error::new(code, message));
    if let [first, others @ ..] = &report.unread()[..] {
        let more =
            if others.is_empty() { String::new() } else { format!(" (and {} more)", others.len()) };
        return fail(ErrorCode::SkillInvalid, format!("some cases can't be run: {first}{more}"));
    }
    if report.errors > 0 {
        let message = format!("the model's provider failed in {}", count(report.errors, "case"));
        return fail(ErrorCode::OriginUnavailable, message);
    }
    match min {
        Some(_) if report.cases == 0 => fail(ErrorCode::SkillInvalid, "there are no cases".into()),
        Some(min) if (report.passed as f64) * 100.0 < min * report.cases as f64 => {
            let message =
                format!("{} passed, under --min {min}", share(report.passed, report.cases));
            fail(ErrorCode::SkillInvalid, message)
        }
        _ => Ok(()),
    }
}

/// Rounded down, so that no failure reads as 100%.
fn share(part: usize, all: usize) -> String {
    match (part * 1000).checked_div(all) {
        Some(permille) => format!("{part} of {all} ({}%)", permille as f64 / 10.0),
        None => "-".into(),
    }
}

fn show(report: &Report) {
    show_failures(&report.failures());
    let section = |header: &[&str], rows: Vec<_>| {
        if !rows.is_empty() {
            output::table(header, rows);
            output::line("");
        }
    };
    section(&["SKILL", "RECALL", "FALSE TRIGGERS"], report.skills.iter().map(score).collect());
    let confused = report.confused.iter().map(|pair| {
        let cells = [pair.expected.clone(), pair.triggered.clone(), pair.count.to_string()];
        cells.map(|cell| (PLAIN, cell)).into()
    });
    section(&["EXPECTED", "TRIGGERED INSTEAD", "TIMES"], confused.collect());
    let costs = report.deliveries.iter().map(|cost| {
        let (tokens, rounds) = (cost.tokens / cost.cases, cost.rounds as f64 / cost.cases as f64);
        let passed = share(cost.passed, cost.cases);
        let cells = [cost.delivery.to_string(), passed, tokens.to_string(), format!("{rounds:.1}")];
        cells.map(|cell| (PLAIN, cell)).into()
    });
    section(&["DELIVERY", "RECALL", "MEAN TOKENS", "MEAN ROUNDS"], costs.collect());

    if !report.untested.is_empty() {
        let (shown, rest) = report.untested.split_at(report.untested.len().min(MOST_UNTESTED));
        let more =
            if rest.is_empty() { String::new() } else { format!(" and {} more", rest.len()) };
        output::line(safe(format_args!("No cases for {}{more}", shown.join(", "))));
    }
    report.diagnostics.iter().for_each(|it| output::line(output::diagnostic(it)));
    if report.cases == 0 {
        return output::line(
            "No cases. Put an eval.yaml with `should_trigger` prompts beside a SKILL.md, or give PATHs.",
        );
    }
    let passed = paint(BOLD, format_args!("{} passed", share(report.passed, report.cases)));
    output::line(format_args!("{passed}, from {}", count(report.files, "case file")));
    output::line(match &report.model {
        Some(model) => paint(DIM, format_args!("This measures what {model} loaded.")),
        None => paint(DIM, "This measures skillbelt's matching, not a model; --model asks one."),
    });
}

/// The repeats of a case that fail alike are shown once.
fn show_failures(failures: &[&Trial]) {
    let mut times = HashMap::<_, usize>::new();
    let key = |it: &Trial| (it.case.file.clone(), it.case.number, it.reason.clone());
    failures.iter().for_each(|trial| *times.entry(key(trial)).or_default() += 1);
    for trial in failures {
        let Some(times) = times.remove(&key(trial)) else { continue };
        let times = if times > 1 { format!(", {times} times") } else { String::new() };
        let label = if trial.outcome == Outcome::Error { "error" } else { "failed" };
        let reason = safe(trial.reason.as_deref().unwrap_or_default());
        output::line(format_args!("{}: {reason}{times}", paint(RED, label)));
        for turn in &trial.case.turns {
            let turn = output::cut(&output::one_line(turn), PROMPT_WIDTH);
            output::line(format_args!("  > {}", safe(turn)));
        }
        let place = format_args!("  {}, case {}\n", trial.case.file, trial.case.number);
        output::line(paint(DIM, place));
    }
}

fn score(skill: &SkillScore) -> Vec<(anstyle::Style, String)> {
    let style = |is_right| if is_right { GREEN } else { RED };
    vec![
        (BOLD, skill.name.clone()),
        (
            style(skill.triggered == skill.should_trigger),
            share(skill.triggered, skill.should_trigger),
        ),
        (style(skill.false_triggers == 0), share(skill.false_triggers, skill.should_not_trigger)),
    ]
}
