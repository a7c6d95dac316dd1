//! Skills for [rig](https://docs.rs/rig-agent)'s agents, behind the `rig` feature.
//!
//! ```
//! use rig_agent::core::{DynModel, operation::Completion};
//! use rig_agent::{Agent, AgentBuilder};
//! use skillbelt::{Toolkit, rig::WithSkills};
//!
//! fn support(model: impl Into<DynModel<Completion>>, toolkit: &Toolkit) -> Agent {
//!     AgentBuilder::new(model).preamble("You work at a kettle shop.").skills(toolkit).build()
//! }
//! ```

use base64::prelude::{BASE64_STANDARD, Engine};
use rig_agent::AgentBuilder;
use rig_agent::agent::{NoToolConfig, WithBuilderTools};
use rig_agent::core::message::{ImageMediaType, MimeType, ToolName, ToolResultContent};
use rig_agent::core::tool::{DynamicTool, ToolExecutionError, ToolOutput};

use crate::tool::{ToolCall, ToolResult, ToolSpec};
use crate::toolkit::Toolkit;

/// rig's default is one model call, which leaves none for the answer after a load.
const MAX_TURNS: usize = 16;

/// Adds [`skills`](Self::skills) to rig's `AgentBuilder`.
pub trait WithSkills {
    /// Appends the toolkit's prompt block to the preamble, adds its tools, and allows 16 model
    /// calls a prompt. Call `preamble` before this and `default_max_turns` after it, since each
    /// replaces what was set.
    ///
    /// The agent keeps the toolkit's versions for good, so build one for each conversation.
    fn skills(self, toolkit: &Toolkit) -> AgentBuilder<WithBuilderTools>;
}

impl WithSkills for AgentBuilder<NoToolConfig> {
    fn skills(self, toolkit: &Toolkit) -> AgentBuilder<WithBuilderTools> {
        self.dynamic_tools(Vec::new()).skills(toolkit)
    }
}

impl WithSkills for AgentBuilder<WithBuilderTools> {
    fn skills(self, toolkit: &Toolkit) -> Self {
        if toolkit.system_prompt().is_empty() {
            return self;
        }
        let tools = toolkit.tools().iter().filter_map(|spec| tool(toolkit, spec));
        self.append_preamble(toolkit.system_prompt())
            .dynamic_tools(tools.collect())
            .default_max_turns(MAX_TURNS)
    }
}

/// rig refuses only an empty name, which no toolkit has.
fn tool(toolkit: &Toolkit, spec: &ToolSpec) -> Option<DynamicTool> {
    let ToolSpec { name, description, parameters } = spec.clone();
    let toolkit = toolkit.clone();
    Some(DynamicTool::new(ToolName::new(&name).ok()?, description, parameters, move |arguments| {
        let (toolkit, call) = (toolkit.clone(), ToolCall::new("", &name, arguments));
        Box::pin(async move { output(toolkit.call(&call).await) })
    }))
}

/// rig's results carry images but no PDFs, which the model gets only a description of.
fn output(result: ToolResult) -> Result<ToolOutput, ToolExecutionError> {
    if result.is_error {
        return Err(ToolExecutionError::other(result.text));
    }
    let image = result.media.and_then(|media| {
        let media_type = ImageMediaType::from_mime_type(media.media_type)?;
        let data = BASE64_STANDARD.encode(media.bytes);
        Some(ToolResultContent::image_base64(data, Some(media_type), None))
    });
    ToolOutput::content([ToolResultContent::text(result.text)].into_iter().chain(image).collect())
}
