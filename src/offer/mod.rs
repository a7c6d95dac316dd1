//! What an agent offers: a session's skills under a policy, and the ways to get at them. It is
//! immutable, and knows nothing of any conversation.

mod deliver;
mod failure;
mod hooks;
mod matching;
mod planning;
mod ranking;
mod read;
mod search;

use std::sync::Arc;

pub(crate) use deliver::{Admitted, Named};
#[cfg(feature = "mcp")]
pub(crate) use failure::Failure;
pub(crate) use failure::{Answer, quote};
pub use hooks::{Event, Hooks, Trigger};
pub(crate) use matching::Message;
use ranking::{Match, Ranking};

use crate::delivery::{Leeway, MemberId, Policy, Selection};
use crate::error::{ErrorCode, Result};
use crate::session::Session;
use crate::skill::Digest;
use crate::suggest;
use crate::sync::blocking;

pub(crate) struct Offer {
    pub session: Session,
    pub policy: Policy,
    pub selection: Arc<Selection>,
    pub hooks: Hooks,
    leeway: Leeway,
}

impl Offer {
    pub(crate) async fn new(
        session: Session,
        policy: Policy,
        hooks: Hooks,
        leeway: Leeway,
    ) -> Result<Arc<Self>> {
        let settings = policy.settings();
        let select = async {
            let (session, settings) = (session.clone(), settings.clone());
            blocking(move || Selection::new(session.catalog(), settings, leeway)).await
        };
        let key = match leeway {
            Leeway::Withdrawn => settings.key(),
            _ => Digest::of_parts([&<[u8; 32]>::from(settings.key())[..], &[leeway as u8]]),
        };
        let selection = session.catalog().memo.get(key, select).await;
        let selection = selection.map_err(|error| session.explain(error))?;
        Ok(Arc::new(Self { session, policy, selection, hooks, leeway }))
    }

    /// The same under another policy.
    pub(crate) async fn under(&self, policy: Policy) -> Result<Arc<Self>> {
        Self::new(self.session.clone(), policy, self.hooks.clone(), self.leeway).await
    }

    pub(crate) fn position(&self, name: &str) -> Option<MemberId> {
        self.selection.position(self.session.catalog(), name)
    }

    /// The member that the host means by `name`.
    pub(crate) fn member(&self, name: &str) -> Result<MemberId> {
        self.position(name).ok_or_else(|| {
            let hint = suggest::hint(name, self.selection.members().map(|(_, it)| &*it.name));
            ErrorCode::SkillNotFound.error(format_args!("this agent has no skill `{name}`{hint}"))
        })
    }

    pub(crate) async fn activate(&self, id: MemberId) -> Result<Named> {
        let member = &self.selection[id];
        let skill = self.session.activate_entry(&member.entry, member.range.as_ref()).await?;
        Ok(Named { name: member.name.clone(), skill })
    }

    /// Whether the config allows a skill that was activated earlier, and may have been withdrawn.
    pub(crate) fn allows(&self, Named { name, skill }: &Named) -> bool {
        match self.selection.exactly(name) {
            Some(id) if self.selection[id].entry.source() == skill.source() => true,
            _ => self.session.is_on(skill.source()) && self.selection.allows(skill.entry()),
        }
    }
}
