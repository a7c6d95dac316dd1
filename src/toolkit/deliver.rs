//! The one way from a skill to the model, whatever asked for it: admitted, framed, announced.

use std::path::{self, PathBuf};

use super::{Event, Offer, Toolkit, Trigger};
use crate::delivery::Member;
use crate::error::{Error, ErrorCode, Result};
use crate::session::Skill;
use crate::skill::Digest;
use crate::suggest;
use crate::sync::{blocking, lock};

/// A skill that may go to the model.
#[derive(Clone)]
pub(super) struct Admitted {
    pub member: usize,
    pub skill: Skill,
    exported: Option<PathBuf>,
}

impl Toolkit {
    /// A skill's instructions in their frame, for a host that loads one itself, as on a user's
    /// `/name`. It works for skills that are hidden from the model too.
    pub async fn invoke(&self, name: &str) -> Result<String> {
        let member = self.agent.member(name.trim_start_matches('/'))?;
        let admitted = self.agent.admit(member, Trigger::Invoke).await?;
        let text = self.agent.frame(&admitted);
        self.agent.note_loaded(member);
        self.agent.announce(&admitted.skill, Trigger::Invoke, None, &text).await;
        Ok(text)
    }
}

impl Offer {
    /// The member that the host means by `name`.
    pub(super) fn member(&self, name: &str) -> Result<usize> {
        self.selection.position(name).ok_or_else(|| {
            let hint = suggest::hint(name, self.selection.members.iter().map(|m| m.id.as_str()));
            ErrorCode::SkillNotFound.error(format_args!("this agent has no skill `{name}`{hint}"))
        })
    }

    pub(super) async fn activate(&self, member: usize) -> Result<Skill> {
        let Member { entry, range, .. } = &self.selection.members[member];
        self.session.activate_entry(entry, range.as_ref()).await
    }

    pub(super) async fn admit(&self, member: usize, trigger: Trigger) -> Result<Admitted> {
        let skill = self.activate(member).await?;
        // An origin's index may not say what the SKILL.md itself does.
        if skill.is_hidden() && trigger != Trigger::Invoke && !self.has_loaded(member) {
            return Err(ErrorCode::LoadRefused.error("only the user can invoke it"));
        }
        if let Some(gate) = &self.hooks.gate {
            gate(&skill, trigger).map_err(|reason| ErrorCode::LoadRefused.error(reason))?;
        }
        let exported = if trigger == Trigger::Read { None } else { self.export(&skill).await? };
        Ok(Admitted { member, skill, exported })
    }

    /// Puts a skill's files on disk if the policy asks for that. The path is absolute, since the
    /// model's shell may be in any folder.
    pub(super) async fn export(&self, skill: &Skill) -> Result<Option<PathBuf>> {
        match &self.selection.settings.export_dir {
            Some(parent) if skill.resources().next().is_some() => {
                let parent = path::absolute(parent).map_err(|error| Error::io(parent, error))?;
                skill.export_under(&parent).await.map(Some)
            }
            _ => Ok(None),
        }
    }

    pub(super) fn frame(&self, Admitted { member, skill, exported }: &Admitted) -> String {
        let id = &self.selection.members[*member].id;
        self.selection.renderer.skill(id, skill.bundle(), exported.as_deref())
    }

    pub(super) fn has_loaded(&self, member: usize) -> bool {
        lock(&self.loaded).contains(&member)
    }

    pub(super) fn note_loaded(&self, member: usize) {
        let mut loaded = lock(&self.loaded);
        loaded.retain(|earlier| *earlier != member);
        loaded.push(member);
    }

    /// Tokens are counted only if somebody is listening.
    pub(super) async fn announce(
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
    pub(super) async fn count(&self, skill: &Skill, text: &str) -> usize {
        let meter = &self.selection.meter;
        let count = async {
            let (meter, text) = (meter.clone(), text.to_owned());
            blocking(move || Ok(meter.count(&text))).await
        };
        let key = Digest::of_parts([meter.counter.name(), text]);
        skill.bundle().memo.get(key, count).await.map_or(text.len(), |tokens| *tokens)
    }
}
