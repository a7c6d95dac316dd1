//! What a host is told before any call: the server's instructions, and the tools with the prompt
//! block. The block goes once, in the place from which that host passes it to its model whole.

use std::collections::HashSet;

use rmcp::model::{ClientCapabilities, Implementation, MetaObject, ToolAnnotations};
use serde_json::{Value, json};

use crate::delivery::{Kind, Prompt, Tool};
use crate::tool::ToolSpec;
use crate::toolkit::Toolkit;

/// By default, Codex shows its model this much of the instructions and nothing of the tools.
const HEADLINE: usize = 250;
/// Claude Code cuts a tool's description here, in UTF-16 units, and no parameter's.
const CLAUDE_CODE_DESCRIPTION: usize = 4096;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Host {
    /// Whether it lists the skills itself, through the Skills extension.
    has_extension: bool,
    is_claude_code: bool,
}

impl Host {
    pub(super) fn of(client: Option<&Implementation>, can: Option<&ClientCapabilities>) -> Self {
        let extensions = can.and_then(|can| can.extensions.as_ref());
        Self {
            has_extension: extensions
                .is_some_and(|all| all.contains_key(rmcp::model::SKILLS_EXTENSION_ID)),
            is_claude_code: client.is_some_and(|client| client.name == "claude-code"),
        }
    }

    /// One line that says how to get the block, with the names that fit, eager ones first.
    pub(super) fn instructions(self, toolkit: &Toolkit) -> Option<String> {
        if self.has_extension || toolkit.system_prompt().is_empty() {
            return None;
        }
        let selection = &toolkit.offer.selection;
        let count = selection.visible().count().to_string();
        let say = |names: &[&str], more| {
            let names = names.join(", ") + more;
            toolkit.offer.say(Prompt::McpInstructions, &[("count", &count), ("names", &names)])
        };
        let eager = toolkit.opening.inlined.iter().map(|named| &*named.name);
        let listed = selection.visible().map(|(_, member)| &*member.name);
        let listed = listed.filter(|name| toolkit.layout().held.mentions(name));
        let (mut names, mut seen) = (Vec::new(), HashSet::new());
        for name in eager.chain(listed).filter(|name| seen.insert(*name)) {
            names.push(name);
            if say(&names, " …").len() > HEADLINE {
                names.pop();
                break;
            }
        }
        Some(say(&names, if names.len().to_string() == count { "" } else { " …" }))
    }

    /// The load tool is there even if every skill is eager, since it carries the block.
    pub(super) fn tools(self, toolkit: &Toolkit) -> Vec<rmcp::model::Tool> {
        if toolkit.system_prompt().is_empty() {
            return Vec::new();
        }
        let load = self.load_tool(toolkit);
        let others = toolkit.tools().iter().filter(|spec| spec.name != load.name).cloned();
        [load.clone()].into_iter().chain(others).map(tool).collect()
    }

    fn load_tool(self, toolkit: &Toolkit) -> ToolSpec {
        let mut load = toolkit.offer.selection.renderer.spec(Tool::Load).clone();
        load.parameters["properties"]["page"] = json!({ "type": "integer" });
        if let Some(schema) = load.parameters.as_object_mut() {
            schema.shift_remove("required");
        }
        let block = if self.has_extension {
            let Some(eager) = eager_section(toolkit) else { return load };
            eager
        } else {
            load.description.extend([" ", &toolkit.offer.say(Prompt::McpOverview, &[])]);
            toolkit.system_prompt().to_owned()
        };
        let whole = format!("{}\n\n{block}", load.description);
        if self.is_claude_code && whole.encode_utf16().count() > CLAUDE_CODE_DESCRIPTION {
            load.parameters["properties"]["name"]["description"] = block.into();
        } else {
            load.description = whole;
        }
        load
    }
}

/// The block without its listing. The extension has no way to say that a skill is eager.
fn eager_section(toolkit: &Toolkit) -> Option<String> {
    let held = &toolkit.layout().held;
    let bodies = toolkit.opening.inlined.iter().filter_map(|it| held.get(Kind::Body, &it.name));
    let bodies: Vec<_> = bodies.map(|body| &*body.text).collect();
    let say = || toolkit.offer.say(Prompt::Eager, &[("skills", &bodies.join("\n"))]);
    (!bodies.is_empty()).then(say)
}

fn tool(ToolSpec { name, description, parameters }: ToolSpec) -> rmcp::model::Tool {
    let schema = if let Value::Object(schema) = parameters { schema } else { Default::default() };
    // Otherwise Claude Code keeps a tool from its model until that searches for it.
    let mut meta = MetaObject::default();
    meta.insert("anthropic/alwaysLoad".into(), true.into());
    rmcp::model::Tool::new(name, description, schema)
        .with_annotations(ToolAnnotations::new().read_only(true).open_world(false))
        .with_meta(meta)
}
