//! Wraps an agent loop around the example skills, and shows each step.
//!
//!     cargo run --example agent_loop -- "How much is the gooseneck kettle?"
//!
//! It needs no key: a scripted model then decides from what it is sent. With a provider's key or
//! base URL in the environment, such as `ANTHROPIC_API_KEY` or `OPENAI_BASE_URL`, a real model
//! does, and `SKILLBELT_MODEL` names it.

use std::env;

use skillbelt::testing::Model;
use skillbelt::{Reply, Skills};

const CONFIG: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/skillbelt.yaml");
const TASK: &str = "My kettle arrived damaged six weeks ago. Can I get a refund?";

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let task = env::args().nth(1).unwrap_or(TASK.into());
    let model = Model::choose(None, None, env::var("SKILLBELT_MODEL").ok().as_deref())?;

    // Once per process.
    let skills = Skills::from_config(CONFIG).await?;

    // Once per conversation. With your own client, this is `Middleware::new(toolkit, api)`.
    let toolkit = skills.toolkit("support").await?;
    println!("Skills");
    for skill in toolkit.plan().await?.skills {
        println!("  {:<18} {:<7} {}", skill.name, skill.delivery.to_string(), skill.reason);
    }
    let agent = model.middleware(toolkit);

    println!("\nModel\n  {model}\n\nTask\n  {task}");
    let mut request = model.request(&task);
    let answer = loop {
        // Calls of the skill tools are answered in here.
        let reply = agent.run(request, |body| model.send(body)).await?;
        show(&reply);
        if reply.calls().is_empty() {
            break reply.text();
        }
        // What is left is for your own tools. This agent has none.
        let results: Vec<_> =
            reply.calls().iter().map(|call| call.error("No such tool.")).collect();
        request = reply.into_request(results)?;
    };
    println!("\nAnswer\n  {}", answer.replace('\n', "\n  "));
    Ok(())
}

fn show(reply: &Reply) {
    for (call, result) in reply.rounds().iter().flat_map(|round| &round.answered) {
        println!("\nCall\n  {} {}", call.name, call.arguments);
        result.text.lines().for_each(|line| println!("  | {line}"));
    }
}
