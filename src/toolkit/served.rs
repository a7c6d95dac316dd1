//! A toolkit for a host whose prompt and transcript are out of sight, as an MCP host's are.
//!
//! The prompt block travels in the load tool's description. Where each request has a toolkit of
//! its own, a load names its version, and a read gets that version or a refusal.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use super::calls::Answer;
use super::deliver::Admitted;
use super::{Toolkit, Trigger};
use crate::delivery::{LoadArguments, Prompt, ReadArguments, Tool};
use crate::error::{ErrorCode, Result};
use crate::session::Skill;
use crate::sync::lock;
use crate::tool::{ToolCall, ToolResult, ToolSpec};

/// How many versions of one skill stay readable.
const KEPT: usize = 4;

/// The versions that have been handed out, by the skill's id, the latest last.
#[derive(Clone, Default)]
pub(crate) struct Versions(Arc<Mutex<HashMap<String, Vec<Skill>>>>);

impl Versions {
    /// Keeps `skill` readable, and returns the tag that names it.
    fn keep(&self, id: &str, skill: &Skill) -> String {
        let mut all = lock(&self.0);
        let kept = all.entry(id.to_owned()).or_default();
        kept.retain(|earlier| earlier.digest() != skill.digest());
        kept.push(skill.clone());
        kept.drain(..kept.len().saturating_sub(KEPT));
        tag(skill)
    }

    fn has(&self, id: &str) -> bool {
        lock(&self.0).contains_key(id)
    }

    /// The version that `wanted` names. Without a tag that is the only one ever handed out.
    fn find(&self, id: &str, wanted: Option<&str>, current: &Skill) -> Option<Skill> {
        let kept = lock(&self.0).get(id).cloned().unwrap_or_default();
        let found = match (wanted, &kept[..]) {
            (Some(wanted), _) => kept.iter().chain([current]).find(|skill| tag(skill) == wanted)?,
            (None, []) => current,
            (None, [only]) => only,
            (None, _) => return None,
        };
        self.keep(id, found);
        Some(found.clone())
    }
}

fn tag(skill: &Skill) -> String {
    skill.digest().to_hex()[..12].to_owned()
}

#[derive(Clone)]
pub(crate) struct Served {
    pub toolkit: Toolkit,
    /// `None` where one toolkit answers every request.
    pub versions: Option<Versions>,
}

impl Served {
    pub(crate) fn instructions(&self) -> String {
        self.toolkit.agent.say(Prompt::McpInstructions, &[])
    }

    /// The tools, the first with the prompt block in its description.
    pub(crate) async fn tools(&self) -> Result<Vec<ToolSpec>> {
        let Toolkit { agent, layout, .. } = &self.toolkit;
        if layout.prompt.is_empty() {
            return Ok(Vec::new());
        }
        for (member, _) in &layout.inlined {
            self.keep(*member, &agent.activate(*member).await?);
        }
        let mut load = agent.selection.renderer.spec(Tool::Load).clone();
        load.description.extend(["\n\n", &layout.prompt]);
        let others = layout.tools.iter().filter(|spec| spec.name != load.name).cloned();
        Ok([load.clone()].into_iter().chain(others).collect())
    }

    pub(crate) async fn call(&self, call: &ToolCall) -> ToolResult {
        let outcome = match self.toolkit.tool(&call.name) {
            Ok(Tool::Load) => self.load(call).await,
            Ok(Tool::Read) => self.read(call).await,
            _ => return self.toolkit.call(call).await,
        };
        outcome.unwrap_or_else(|text| call.error(text))
    }

    /// An eager skill is sent too, since the host may have cut the description that held it.
    async fn load(&self, call: &ToolCall) -> Answer<ToolResult> {
        let agent = &self.toolkit.agent;
        let LoadArguments { name } = agent.arguments(Tool::Load, call)?;
        let admitted = agent.find(self.split(&name).0, Trigger::Load).await?;
        let mut text = agent.frame(&admitted);
        let tag = self.keep(admitted.member, &admitted.skill);
        if let Some(tag) = tag.filter(|_| admitted.skill.resources().next().is_some()) {
            let name = format!("{}@{tag}", self.id(admitted.member));
            text.extend(["\n", &agent.say(Prompt::Version, &[("name", &name)])]);
        }
        agent.announce(&admitted.skill, Trigger::Load, None, &text).await;
        Ok(call.result(text))
    }

    async fn read(&self, call: &ToolCall) -> Answer<ToolResult> {
        let agent = &self.toolkit.agent;
        let arguments: ReadArguments = agent.arguments(Tool::Read, call)?;
        let (name, tag) = self.split(&arguments.skill);
        let current = agent.find(name, Trigger::Read).await?;
        let id = self.id(current.member);
        let unknown = || agent.say(Prompt::UnknownVersion, &[("name", id)]);
        // The load may have gone to another replica, or come before a restart.
        if tag.is_none() && self.versions.as_ref().is_some_and(|kept| !kept.has(id)) {
            return Err(unknown());
        }
        agent.read_from(&self.rewind(current, tag).ok_or_else(unknown)?, call, arguments).await
    }

    /// The ids of the skills that the model may know of.
    pub(crate) fn ids(&self) -> impl Iterator<Item = &str> {
        self.toolkit.agent.selection.visible().map(|(_, member)| member.id.as_str())
    }

    /// The current version of a skill, and the tag to ask for it again by, if one is needed.
    pub(crate) async fn latest(&self, id: &str) -> Result<(Skill, Option<String>)> {
        let Admitted { member, skill, .. } = self.admit(id).await?;
        let tag = self.keep(member, &skill);
        Ok((skill, tag))
    }

    /// A version that was handed out earlier.
    pub(crate) async fn version(&self, id: &str, tag: Option<&str>) -> Result<Skill> {
        let superseded = || {
            let message = format!("`{id}` has been updated; list the skills again");
            ErrorCode::VersionUnavailable.error(message)
        };
        Ok(self.rewind(self.admit(id).await?, tag).ok_or_else(superseded)?.skill)
    }

    async fn admit(&self, id: &str) -> Result<Admitted> {
        let agent = &self.toolkit.agent;
        let is_it = |at: &usize| self.id(*at) == id && !agent.selection.members[*at].entry.hidden;
        let unknown = || ErrorCode::SkillNotFound.error(format!("there is no skill {id:.80?}"));
        let member = agent.selection.position(id).filter(is_it).ok_or_else(unknown)?;
        agent.admit(member, Trigger::Read).await
    }

    /// Goes by way of the current version, so that withdrawing a skill ends its older ones too.
    fn rewind(&self, mut current: Admitted, wanted: Option<&str>) -> Option<Admitted> {
        match &self.versions {
            Some(kept) => {
                current.skill = kept.find(self.id(current.member), wanted, &current.skill)?;
                Some(current)
            }
            None => wanted.is_none_or(|wanted| tag(&current.skill) == wanted).then_some(current),
        }
    }

    fn keep(&self, member: usize, skill: &Skill) -> Option<String> {
        Some(self.versions.as_ref()?.keep(self.id(member), skill))
    }

    fn split<'a>(&self, name: &'a str) -> (&'a str, Option<&'a str>) {
        let tagged = name.split_once('@').filter(|_| self.versions.is_some());
        tagged.map_or((name, None), |(name, tag)| (name, Some(tag)))
    }

    fn id(&self, member: usize) -> &str {
        &self.toolkit.agent.selection.members[member].id
    }
}
