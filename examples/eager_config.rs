//! Sets the eager list in config, and shows what it changes: the prompt, and the rounds it takes.
//!
//!     cargo run --example eager_config
//!
//! The two agents in `skillbelt.yaml` have the same skills. The model is scripted.

use skillbelt::testing::{Model, ScriptedModel};
use skillbelt::{Api, Skills};

const CONFIG: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/skillbelt.yaml");
const TASK: &str = "A customer has made a legal threat. Who takes over?";

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let skills = Skills::from_config(CONFIG).await?;
    println!("Task: {TASK}");

    for agent in ["support-lazy", "support"] {
        let toolkit = skills.toolkit(agent).await?;
        let plan = toolkit.plan().await?;
        println!("\n{agent}: {} tokens in every request", plan.tokens);
        for skill in plan.skills {
            let delivery = skill.delivery.to_string();
            println!("  {:<18} {delivery:<7} {:>4}  {}", skill.name, skill.tokens, skill.reason);
        }

        let model = Model::from(ScriptedModel::skill_reader(Api::Anthropic));
        let reply =
            model.middleware(toolkit).run(model.request(TASK), |body| model.send(body)).await?;
        println!("  Model requests: {}\n  {}", reply.rounds().len(), reply.text());
    }
    Ok(())
}
