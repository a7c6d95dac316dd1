//! `skillbelt plan`, and the delivery options that `run` shares.

use serde_json::json;
use skillbelt::{Decision, Delivery, Plan, Policy, Result, Toolkit};

use crate::Context;
use crate::costs::{self, Costs};
use crate::output::{self, BOLD, DIM, GREEN, PLAIN, YELLOW, count, paint, safe};

const MAX_UNLISTED_ROWS: usize = 20;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    options: Options,
    /// Plan for this model, whose family sets the margin
    #[arg(long)]
    model: Option<String>,
    /// Also plan the note for this user message; repeat it for a conversation
    #[arg(long = "task", value_name = "TEXT")]
    tasks: Vec<String>,
    /// Show the skills that are not in the prompt, however many they are
    #[arg(long)]
    all: bool,
    /// Also print the exact text that goes into the system prompt and the notes
    #[arg(long)]
    prompt: bool,
    #[command(flatten)]
    costs: costs::Options,
}

/// Overrides of the agent's policy.
#[derive(clap::Args)]
pub struct Options {
    /// Put these skills in the prompt whole, in this order of priority; `auto` adds likely ones
    #[arg(long, value_name = "A,B|all|auto", value_delimiter = ',')]
    eager: Option<Vec<String>>,
    /// Cap the prompt block and the tool definitions at this many tokens
    #[arg(long, value_name = "N")]
    budget: Option<usize>,
    /// Cap each message's note at this many tokens [default: the budget]
    #[arg(long, value_name = "N")]
    note_budget: Option<usize>,
    /// Allow for the model counting this many percent more tokens [default: by its family]
    #[arg(long, value_name = "PERCENT")]
    margin: Option<usize>,
}

impl Options {
    pub fn adjust(&self, policy: Policy) -> Policy {
        let mut policy = match self.eager.as_deref() {
            None => policy,
            Some([all]) if all == "all" => policy.eager_all(),
            Some(names) => policy.eager(names.iter().filter(|name| !name.trim().is_empty())),
        };
        if let Some(tokens) = self.budget {
            policy = policy.budget(tokens);
        }
        if let Some(tokens) = self.note_budget {
            policy = policy.note_budget(tokens);
        }
        if let Some(percent) = self.margin {
            policy = policy.margin(percent);
        }
        policy
    }

    pub async fn toolkit(&self, context: &Context, model: Option<&str>) -> Result<Toolkit> {
        let adjust = |policy| match model {
            Some(model) => self.adjust(policy).model(model),
            None => self.adjust(policy),
        };
        let toolkit = context.toolkit(adjust).await?;
        output::warn_of_losses(toolkit.session());
        toolkit.warnings().iter().for_each(output::warn);
        Ok(toolkit)
    }
}

pub async fn run(context: &Context, args: Args) -> Result<()> {
    let toolkit = args.options.toolkit(context, args.model.as_deref()).await?;
    let mut plan = toolkit.plan_turns(&args.tasks).await?;
    plan.warnings.iter().filter(|it| !toolkit.warnings().contains(it)).for_each(output::warn);
    let costs = args.costs.of(&toolkit).await;
    if context.json {
        plan.warnings.extend(output::losses(toolkit.session()).cloned());
        let mut report = json!(plan);
        let names = plan.skills.iter().map(|skill| &skill.name);
        report["load_tokens"] = names.map(|name| (name, costs.tokens(name))).collect();
        output::json(&report);
        return Ok(());
    }
    if plan.prompt.is_empty() {
        output::line("The model has no skills, so nothing is added to a request.");
        return Ok(());
    }
    if args.prompt {
        output::line(format_args!("{}\n", safe(&plan.prompt)));
        for (turn, number) in plan.turns.iter().zip(1..).filter(|(turn, _)| !turn.text.is_empty()) {
            output::line(paint(DIM, format_args!("After message {number}:")));
            output::line(format_args!("{}\n", safe(&turn.text)));
        }
    }
    let unlisted = |skill: &&Decision| !matches!(skill.delivery, Delivery::Eager | Delivery::Lazy);
    let folded = Some(plan.skills.iter().filter(unlisted).count());
    let folded = folded.filter(|count| *count > MAX_UNLISTED_ROWS && !args.all);
    let shown = plan.skills.iter().filter(|skill| folded.is_none() || !unlisted(skill));
    let rows = shown.map(|skill| row(skill, &costs)).collect();
    output::table(&["SKILL", "DELIVERY", "TOKENS", "TO LOAD", "REASON"], rows);
    if let Some(count) = folded {
        output::line(paint(
            DIM,
            format_args!("and {count} name-only, search-only or hidden skills; --all shows them"),
        ));
    }
    let opening = if plan.turns.is_empty() { plan.clone() } else { toolkit.plan().await? };
    output::line(format_args!("\n{}", summary(&opening)));
    for (turn, number) in plan.turns.iter().zip(1..) {
        output::line(match turn.tokens {
            0 => format!("Message {number} gets no note"),
            tokens => format!("Message {number} gets a note of {tokens} tokens"),
        });
    }
    Ok(())
}

fn row(decision: &Decision, costs: &Costs) -> Vec<(anstyle::Style, String)> {
    let style = match decision.delivery {
        Delivery::Eager => GREEN,
        Delivery::Lazy | Delivery::NameOnly => PLAIN,
        Delivery::SearchOnly => YELLOW,
        _ => DIM,
    };
    vec![
        (BOLD, decision.name.clone()),
        (style, decision.delivery.to_string()),
        (PLAIN, format!("{:>6}", decision.tokens)),
        match decision.delivery {
            Delivery::Eager => (PLAIN, String::new()),
            _ => costs.cell(&decision.name),
        },
        (DIM, decision.reason.clone()),
    ]
}

fn summary(plan: &Plan) -> String {
    let spent = |delivery| -> usize {
        plan.skills
            .iter()
            .filter(|skill| skill.delivery == delivery)
            .map(|skill| skill.tokens)
            .sum()
    };
    let (eager, listing) =
        (spent(Delivery::Eager), spent(Delivery::Lazy) + spent(Delivery::NameOnly));
    let fixed = plan.tokens.saturating_sub(eager + listing);
    let tools = count(plan.tools.len(), "tool");
    let total = match plan.budget {
        Some(budget) => format!("{} of {budget} tokens", plan.tokens),
        None => format!("{} tokens, with no budget", plan.tokens),
    };
    let mut text = format!(
        "{}: {eager} eager, {listing} listing, {fixed} fixed text and {tools}",
        paint(BOLD, total)
    );
    if let Some(limit) = plan.limit.filter(|_| plan.margin > 0) {
        let (margin, tokenizer) = (plan.margin, &plan.tokenizer);
        let note = format!(
            "\nAt most {limit} are used, since the model may count {margin}% more than {tokenizer}. \
             Set `model` or `margin` to change that."
        );
        text += &paint(DIM, note);
    }
    text
}
