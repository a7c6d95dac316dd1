//! The one way from a skill to the model, whatever asked for it: admitted, framed, announced.

use std::path::{self, Path, PathBuf};
use std::sync::Arc;

use super::{Event, Offer, Trigger};
use crate::delivery::{Block, Body, Kind, MemberId, Prompt};
use crate::error::{Error, ErrorCode, Result};
use crate::session::Skill;
use crate::skill::Digest;
use crate::skill::template::{self, Filled, Values};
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
    /// Where the model is told that its files are.
    folder: Option<PathBuf>,
    /// Its instructions, if there was anything to fill them with.
    filled: Option<String>,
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
        let folder = if trigger == Trigger::Read { None } else { self.folder(skill).await? };
        self.fill(Admitted { named, folder, filled: None }, None)
    }

    /// Fills its placeholders. Arguments that it has no place for follow its instructions.
    pub(crate) fn fill(&self, admitted: Admitted, arguments: Option<&str>) -> Result<Admitted> {
        let folder = admitted.folder.as_deref().map(Path::to_string_lossy);
        if folder.is_none() && arguments.is_none() {
            return Ok(admitted);
        }
        let values = Values { arguments, folder: folder.as_deref() };
        let Filled { mut text, took_arguments } =
            template::fill(admitted.named.skill.instructions(), values)?;
        if let Some(arguments) = arguments.filter(|given| !given.is_empty() && !took_arguments) {
            text.extend(["\n\n", &self.say(Prompt::Arguments, &[("arguments", arguments)])]);
        }
        Ok(Admitted { filled: Some(text), ..admitted })
    }

    /// Where the model finds a skill's files on disk, if the policy lets it.
    async fn folder(&self, skill: &Skill) -> Result<Option<PathBuf>> {
        let (entry, exported) = (skill.entry(), self.export(skill).await?);
        match entry.file.as_deref().map(Path::new) {
            Some(file)
                if exported.is_none()
                    && entry.is_on_disk
                    && self.selection.settings.local_folders =>
            {
                let file = path::absolute(file).map_err(|error| Error::io(file, error))?;
                Ok(file.parent().map(Path::to_owned))
            }
            _ => Ok(exported),
        }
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

    pub(crate) fn frame(&self, Admitted { named, folder, filled }: &Admitted) -> String {
        let body = filled.as_deref().unwrap_or(named.skill.instructions());
        self.selection.renderer.skill(&named.name, body, named.skill.bundle(), folder.as_deref())
    }

    pub(crate) fn body(&self, admitted: &Admitted) -> Body {
        let Named { name, skill } = &admitted.named;
        Body {
            block: Block::new(Kind::Body, name.clone(), self.frame(admitted)),
            has_files: skill.bundle().lists_files(),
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

    pub(crate) async fn load_tokens(&self, Named { name, skill }: &Named) -> usize {
        let text = self.selection.renderer.skill(name, skill.instructions(), skill.bundle(), None);
        self.count(skill, &text).await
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
