//! A toolkit for a host whose prompt and transcript are out of sight, as an MCP host's are.
//!
//! The prompt block travels in the load tool's description. Where each request has a toolkit of
//! its own, a load names its version, and a read gets that version or a refusal.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use crate::delivery::{Held, LoadArguments, Prompt, ReadArguments, Tool};
use crate::error::{ErrorCode, Result};
use crate::offer::{Answer, Named, Trigger};
use crate::session::Skill;
use crate::sync::lock;
use crate::tool::{ToolCall, ToolResult, ToolSpec};
use crate::toolkit::Toolkit;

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
        self.toolkit.offer.say(Prompt::McpInstructions, &[])
    }

    /// The tools, the first with the prompt block in its description.
    pub(crate) async fn tools(&self) -> Result<Vec<ToolSpec>> {
        let toolkit = &self.toolkit;
        if toolkit.system_prompt().is_empty() {
            return Ok(Vec::new());
        }
        for named in &toolkit.opening.inlined {
            self.keep(named);
        }
        let mut load = toolkit.offer.selection.renderer.spec(Tool::Load).clone();
        load.description.extend(["\n\n", toolkit.system_prompt()]);
        let others = toolkit.tools().iter().filter(|spec| spec.name != load.name).cloned();
        Ok([load.clone()].into_iter().chain(others).collect())
    }

    pub(crate) async fn call(&self, call: &ToolCall) -> ToolResult {
        let outcome = match self.toolkit.tool(&call.name) {
            Ok(Tool::Load) => self.load(call).await,
            Ok(Tool::Read) => self.read(call).await,
            _ => return self.toolkit.call(call).await,
        };
        outcome.unwrap_or_else(|failure| call.error(failure.text))
    }

    /// An eager skill is sent too, since the host may have cut the description that held it.
    async fn load(&self, call: &ToolCall) -> Answer<ToolResult> {
        let (toolkit, mut call) = (&self.toolkit, call.clone());
        let Ok(LoadArguments { name }) = toolkit.offer.arguments(Tool::Load, &call) else {
            return Ok(toolkit.call(&call).await);
        };
        let name = self.split(&name).0;
        call.arguments = serde_json::json!({ "name": name });
        let mut result = toolkit.answer(&call, &Held::default()).await;
        if let Some(named) = toolkit.own_version(name).filter(|_| !result.is_error)
            && let Some(tag) = self.keep(&named)
            && named.skill.resources().next().is_some()
        {
            let name = format!("{}@{tag}", named.name);
            result.text.extend(["\n", &toolkit.offer.say(Prompt::Version, &[("name", &name)])]);
        }
        Ok(result)
    }

    /// Puts this request's conversation on the version that the call names.
    async fn read(&self, call: &ToolCall) -> Answer<ToolResult> {
        let (toolkit, mut call) = (&self.toolkit, call.clone());
        if let Some(kept) = &self.versions
            && let Ok(ReadArguments { skill, .. }) = toolkit.offer.arguments(Tool::Read, &call)
        {
            let (name, tag) = self.split(&skill);
            let current = toolkit.find(name, Trigger::Read).await?.named;
            let id = current.name.clone();
            let unknown = || toolkit.offer.fail(Prompt::UnknownVersion, &[("name", &id)]);
            // The load may have gone to another replica, or come before a restart.
            if tag.is_none() && !kept.has(&id) {
                return Err(unknown());
            }
            let named = self.rewind(current, tag).ok_or_else(unknown)?;
            toolkit.conversation().load(named);
            call.arguments["skill"] = name.into();
        }
        Ok(toolkit.call(&call).await)
    }

    /// The ids of the skills that the model may know of.
    pub(crate) fn ids(&self) -> impl Iterator<Item = &str> {
        self.toolkit.offer.selection.visible().map(|(_, member)| &*member.name)
    }

    /// The current version of a skill, and the tag to ask for it again by, if one is needed.
    pub(crate) async fn latest(&self, id: &str) -> Result<(Skill, Option<String>)> {
        let named = self.admit(id).await?;
        let tag = self.keep(&named);
        Ok((named.skill, tag))
    }

    /// A version that was handed out earlier.
    pub(crate) async fn version(&self, id: &str, tag: Option<&str>) -> Result<Skill> {
        let superseded = || {
            let message = format!("`{id}` has been updated; list the skills again");
            ErrorCode::VersionUnavailable.error(message)
        };
        Ok(self.rewind(self.admit(id).await?, tag).ok_or_else(superseded)?.skill)
    }

    async fn admit(&self, id: &str) -> Result<Named> {
        let offer = &self.toolkit.offer;
        let unknown = || ErrorCode::SkillNotFound.error(format!("there is no skill {id:.80?}"));
        let member = offer.selection.exactly(id).filter(|it| !offer.selection[*it].entry.hidden);
        Ok(offer.admit_member(member.ok_or_else(unknown)?, Trigger::Read).await?.named)
    }

    /// Goes by way of the current version, so that withdrawing a skill ends its older ones too.
    fn rewind(&self, mut current: Named, wanted: Option<&str>) -> Option<Named> {
        match &self.versions {
            Some(kept) => {
                current.skill = kept.find(&current.name, wanted, &current.skill)?;
                Some(current)
            }
            None => wanted.is_none_or(|wanted| tag(&current.skill) == wanted).then_some(current),
        }
    }

    fn keep(&self, Named { name, skill }: &Named) -> Option<String> {
        Some(self.versions.as_ref()?.keep(name, skill))
    }

    fn split<'a>(&self, name: &'a str) -> (&'a str, Option<&'a str>) {
        match name.split_once('@') {
            Some((name, tag)) if self.versions.is_some() => (name, Some(tag)),
            _ => (name, None),
        }
    }
}
