//! genai has message types of its own, so the loop is the host's and the toolkit answers the calls.
//!
//!     ANTHROPIC_API_KEY=… cargo run -p skillbelt-clients --example genai

use std::error::Error;

use genai::chat::{ChatRequest, Tool, ToolResponse};
use genai::{Client, ModelSpec};
use skillbelt::{ToolCall, Toolkit};

pub async fn answer(
    client: &Client,
    model: ModelSpec,
    toolkit: Toolkit,
    task: &str,
) -> Result<String, Box<dyn Error>> {
    let toolkit = toolkit.for_task(task).await?;
    let tools = toolkit.tools().iter().cloned().map(|tool| {
        Tool::new(tool.name).with_description(tool.description).with_schema(tool.parameters)
    });
    let mut chat =
        ChatRequest::from_user(task).with_system(toolkit.system_prompt()).with_tools(tools);

    for _ in 0..16 {
        let response = client.exec_chat(model.clone(), chat.clone(), None).await?;
        if response.tool_calls().is_empty() {
            return Ok(response.texts().concat());
        }
        let mut results = Vec::new();
        for call in response.tool_calls() {
            let ours = ToolCall::new(&call.call_id, &call.fn_name, call.fn_arguments.clone());
            results.push(ToolResponse::from_tool_call(call, toolkit.call(&ours).await.text));
        }
        // The whole turn goes back, its signed reasoning included.
        chat = chat.append_messages(response.into_assistant_message_for_tool_use());
        chat = chat.append_message(results);
    }
    Err("the model kept calling tools".into())
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let toolkit = Toolkit::from_folder(concat!(env!("CARGO_MANIFEST_DIR"), "/../skills")).await?;
    let (model, task) = ("claude-haiku-4-5", "My kettle arrived damaged. Can I get a refund?");
    println!("{}", answer(&Client::new()?, ModelSpec::from_name(model), toolkit, task).await?);
    Ok(())
}
