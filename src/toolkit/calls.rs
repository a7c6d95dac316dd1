//! Answering the model's tool calls. Every failure is a result that helps it recover, and tells
//! it nothing of the host, or of skills that it may not see.

use serde::de::DeserializeOwned;

use super::deliver::Admitted;
use super::{Offer, Toolkit, Trigger};
use crate::delivery::{Delivery, LoadArguments, Prompt, SearchArguments, Tool};
use crate::error::ErrorCode;
use crate::skill::one_line;
use crate::suggest;
use crate::sync::blocking;
use crate::tool::{ToolCall, ToolResult};

/// Whether the transcript still holds a text whole.
pub(super) type Holds<'a> = &'a (dyn Fn(&str) -> bool + Sync);

/// The error is text for the model.
pub(super) type Answer<T> = Result<T, String>;

impl Toolkit {
    /// Answers a call of one of the skill tools. It doesn't fail: a failure is a result with
    /// `is_error`, worded for the model.
    pub async fn call(&self, call: &ToolCall) -> ToolResult {
        self.answer(call, &|_| false).await
    }

    pub(crate) async fn answer(&self, call: &ToolCall, holds: Holds<'_>) -> ToolResult {
        let outcome = async {
            match self.tool(&call.name)? {
                tool @ Tool::Load => {
                    let LoadArguments { name } = self.agent.arguments(tool, call)?;
                    Ok(call.result(self.load(&name, holds).await?))
                }
                tool @ Tool::Read => self.agent.read(call, self.agent.arguments(tool, call)?).await,
                tool @ Tool::Search => {
                    let SearchArguments { queries } = self.agent.arguments(tool, call)?;
                    Ok(call.result(Box::pin(self.answer_search(queries)).await?))
                }
            }
        };
        outcome.await.unwrap_or_else(|text: String| call.error(text))
    }

    /// A tool that wasn't offered still works, as `load_skill_reference` does for an eager skill.
    pub(super) fn tool(&self, name: &str) -> Answer<Tool> {
        let offered = self.layout.offered.iter().copied().zip(self.tools());
        let others = Tool::ALL.map(|tool| (tool, self.agent.selection.renderer.spec(tool)));
        let found = offered.chain(others).find(|(_, spec)| spec.name == name);
        found.map(|(tool, _)| tool).ok_or_else(|| {
            let names: Vec<_> = self.tools().iter().map(|spec| spec.name.as_str()).collect();
            self.agent
                .say(Prompt::UnknownTool, &[("name", &quote(name)), ("names", &names.join(", "))])
        })
    }

    async fn load(&self, name: &str, holds: Holds<'_>) -> Answer<String> {
        let agent = &self.agent;
        let admitted = agent.find(name, Trigger::Load).await?;
        let member = admitted.member;
        let note =
            || agent.say(Prompt::AlreadyLoaded, &[("name", &agent.selection.members[member].id)]);
        if self.layout.reasons[member].delivery() == Delivery::Eager {
            return Ok(note());
        }
        agent.note_loaded(member);
        let text = agent.frame(&admitted);
        if holds(&text) {
            return Ok(note());
        }
        agent.announce(&admitted.skill, Trigger::Load, None, &text).await;
        Ok(text)
    }
}

impl Offer {
    pub(super) fn say(&self, prompt: Prompt, values: &[(&str, &str)]) -> String {
        self.selection.renderer.fill(prompt, values)
    }

    pub(super) fn arguments<T: DeserializeOwned>(&self, tool: Tool, call: &ToolCall) -> Answer<T> {
        let parsed = match call.arguments.is_object() {
            true => T::deserialize(&call.arguments)
                .map_err(|error| format!("{:.300}", error.to_string())),
            false => Err("expected a JSON object".to_owned()),
        };
        parsed.map_err(|problem| {
            let schema = self.selection.renderer.spec(tool).parameters.to_string();
            self.say(Prompt::BadArguments, &[("problem", &problem), ("schema", &schema)])
        })
    }

    /// Admits the skill that the model means by `name`.
    pub(super) async fn find(&self, name: &str, trigger: Trigger) -> Answer<Admitted> {
        let members = &self.selection.members;
        // Once the host has invoked a hidden skill, the model needs its files.
        let is_known = |member: &usize| !members[*member].entry.hidden || self.has_loaded(*member);
        let Some(member) = self.selection.position(name).filter(is_known) else {
            let (selection, typed) = (self.selection.clone(), name.to_owned());
            let nearest = blocking(move || {
                let ids = selection.visible().map(|(_, member)| member.id.as_str());
                Ok(suggest::nearest(&typed, ids, 10).join(", "))
            });
            let names = nearest.await.unwrap_or_default();
            return Err(
                self.say(Prompt::UnknownSkill, &[("name", &quote(name)), ("names", &names)])
            );
        };
        self.admit(member, trigger).await.map_err(|error| {
            let name = ("name", members[member].id.as_str());
            tracing::warn!(skill = name.1, code = %error.code(), "not delivered: {error}");
            match error.code() {
                ErrorCode::LoadRefused => {
                    self.say(Prompt::Refused, &[name, ("reason", &error.to_string())])
                }
                code => self.say(Prompt::Unavailable, &[name, ("code", code.as_str())]),
            }
        })
    }
}

/// A model's own words, short enough to hand back.
pub(super) fn quote(text: &str) -> String {
    format!("\"{}\"", one_line(&format!("{text:.200}")))
}
