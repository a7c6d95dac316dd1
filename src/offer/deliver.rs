//! The one way from a skill to the model, whatever asked for it: admitted, framed, announced.

use std::path::{self, PathBuf};
use std::sync::Arc;

use super::{Event, Offer, Trigger};
use crate::delivery::{Block, Body, Kind, MemberId};
use crate::error::{Error, ErrorCode, Result};
use crate::session::Skill;
use crate::skill::Digest;
use crate::sync::blocking;

/// One version of a skill, and what the model calls it.
#[derive(Clone, Debug)]
pub(crate) struct Named {
    pub name: Arc<str>,
    pub skill: Skill,
}

/// A skill that may go to the model.
#[derive(Clone)]
pub(crate) struct Admitted {
    pub named: Named,
    exported: Option<PathBuf>,
}

impl Offer {
    /// Admits a member that neither the host has invoked nor the conversation been given.
    pub(crate) async fn admit_member(&self, id: MemberId, trigger: Trigger) -> Result<Admitted> {
        let named = self.activate(id).await?;
        // An origin's index may not say what the SKILL.md itself does.
        if named.skill.is_hidden() {
            return Err(ErrorCode::LoadRefused.error("only the user can invoke it"));
        }
        self.admit(named, trigger).await
    }

    pub(crate) async fn admit(&self, named: Named, trigger: Trigger) -> Result<Admitted> {
        let skill = &named.skill;
        if let Some(gate) = &self.hooks.gate {
            gate(skill, trigger).map_err(|reason| ErrorCode::LoadRefused.error(reason))?;
        }
        let exported = if trigger == Trigger::Read { None } else { self.export(skill).await? };
        Ok(Admitted { named, exported })
    }

    /// Puts a skill's files on disk if the policy asks for that. The path is absolute, since the
    /// model's shell may be in any folder.
    pub(crate) async fn export(&self, skill: &Skill) -> Result<Option<PathBuf>> {
        match &self.selection.settings.export_dir {
            Some(parent) if skill.resources().next().is_some() => {
                let parent = path::absolute(parent).map_err(|error| Error::io(parent, error))?;
                skill.export_under(&parent).await.map(Some)
            }
            _ => Ok(None),
        }
    }

    pub(crate) fn frame(&self, Admitted { named, exported }: &Admitted) -> String {
        self.selection.renderer.skill(&named.name, named.skill.bundle(), exported.as_deref())
    }

    pub(crate) fn body(&self, admitted: &Admitted) -> Body {
        let Named { name, skill } = &admitted.named;
        Body {
            block: Block::new(Kind::Body, name.clone(), self.frame(admitted)),
            has_files: skill.resources().next().is_some(),
        }
    }

    /// Tokens are counted only if somebody is listening.
    pub(crate) async fn announce(
        &self,
        skill: &Skill,
        trigger: Trigger,
        path: Option<&str>,
        text: &str,
    ) {
        const TARGET: &str = "skillbelt::delivery";
        if self.hooks.observer.is_none() && !tracing::enabled!(target: TARGET, tracing::Level::INFO)
        {
            return;
        }
        let tokens = self.count(skill, text).await;
        let (name, digest) = (skill.name(), skill.digest());
        tracing::info!(target: TARGET, skill = %name, %digest, ?trigger, path, tokens, "delivered");
        if let Some(observer) = &self.hooks.observer {
            observer(&Event { skill, trigger, path, tokens });
        }
    }

    /// Counts a text from `skill`, once for all sessions.
    async fn count(&self, skill: &Skill, text: &str) -> usize {
        let meter = &self.selection.meter;
        let count = async {
            let (meter, text) = (meter.clone(), text.to_owned());
            blocking(move || Ok(meter.count(&text))).await
        };
        let key = Digest::of_parts([meter.counter.name(), text]);
        skill.bundle().memo.get(key, count).await.map_or(text.len(), |tokens| *tokens)
    }
}
