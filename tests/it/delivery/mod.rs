//! What the model gets: the plan, the tools and their answers.

mod budget;
mod customising;
mod definitions;
mod frames;
mod isolation;
mod policy;
mod properties;
mod reading;
mod recovery;

use serde_json::json;
use skillbelt::{ToolResult, Toolkit};

use crate::support::call;

async fn load(toolkit: &Toolkit, name: &str) -> ToolResult {
    call(toolkit, "load_skill_reference", json!({ "name": name })).await
}

async fn read(toolkit: &Toolkit, skill: &str, path: &str) -> ToolResult {
    call(toolkit, "read_resource", json!({ "skill": skill, "path": path })).await
}

fn tool_names(toolkit: &Toolkit) -> Vec<&str> {
    toolkit.tools().iter().map(|tool| tool.name.as_str()).collect()
}
