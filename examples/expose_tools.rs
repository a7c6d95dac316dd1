//! Offers the skill tools from a loop of your own, without the middleware.
//!
//!     cargo run --example expose_tools
//!
//! The model is scripted, so this needs no key. The loop is the same for a real one.

use serde_json::json;
use skillbelt::testing::ScriptedModel;
use skillbelt::{Api, Toolkit};

const SKILLS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/skills");

#[tokio::main]
async fn main() -> skillbelt::Result<()> {
    let api = Api::OpenAiResponses;
    let model = ScriptedModel::skill_reader(api);
    let toolkit = Toolkit::from_folder(SKILLS).await?;

    // The note is empty here, since every skill is described in the prompt.
    let message = "What is the price of the gooseneck kettle?";
    let message = [message, &toolkit.note(message).await?].join("\n\n");

    let mut request = json!({
        "model": "scripted",
        "tools": api.tool_definitions(toolkit.tools()),
        "input": [
            {"role": "developer", "content": toolkit.system_prompt()},
            {"role": "user", "content": message.trim_end()},
        ],
    });
    println!("{request:#}\n");

    loop {
        let response = model.send(request.clone().into()).await?;
        let calls = api.tool_calls(&response)?;
        if calls.is_empty() {
            println!("\n{}", api.text(&response)?);
            return Ok(());
        }
        let mut results = Vec::new();
        for call in &calls {
            println!("{} {}", call.name, call.arguments);
            // A failure is a result too, worded for the model.
            results.push(toolkit.call(call).await);
        }
        api.add_turn(&mut request, response, &results)?;
    }
}
