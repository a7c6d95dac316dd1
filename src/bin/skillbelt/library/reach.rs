//! Whom a change to a library reaches: a namesake that comes first can hide it from agents.

use std::time::Duration;

use futures_util::future::join_all;
use skillbelt::library::Revision;
use skillbelt::source::Source;
use skillbelt::{Diagnostic, Entry, Error, ErrorCode, Result, Skills, Toolkit};

use super::Target;
use crate::Context;

/// A source that hangs mustn't hold up a removal for long.
const PATIENCE: Duration = Duration::from_secs(5);

impl Target {
    /// A warning for each of `names` that the default source takes from its folder instead.
    pub async fn folder_wins(&self, names: impl IntoIterator<Item = &str>) -> Vec<Diagnostic> {
        if self.skills.sources().all(|source| source.kind != "default") {
            return Vec::new();
        }
        let Ok(session) = self.skills.client().session(&self.source).await else {
            return Vec::new();
        };
        let warn = |name: &str| {
            let file = session.catalog().local_file(name)?;
            let message = format!("agents get `{name}` from {file}, and not from the library");
            Some(Diagnostic::warning("skill_shadowed", message))
        };
        names.into_iter().filter_map(warn).collect()
    }

    /// Fails if no agent on this source would notice a change to `name` in the library.
    pub async fn require_effect(&self, name: &str) -> Result<()> {
        let Some(warning) = self.folder_wins([name]).await.pop() else { return Ok(()) };
        let message = format!(
            "{warning}, so nothing was changed; edit or delete that skill, \
             or name the library alone with --source {}",
            self.library.location()
        );
        Err(Error::new(ErrorCode::Conflict, message))
    }
}

/// The configured agents, with the skills that each is offered.
#[derive(Default)]
pub struct Agents {
    skills: Option<Skills>,
    offers: Vec<(String, Toolkit)>,
    /// One for each agent that can't be told about.
    unknown: Vec<Diagnostic>,
}

impl Agents {
    /// Never fails, since a fault in an agent is no reason to keep a bad skill on offer.
    pub async fn read(context: &Context) -> Self {
        let unknown = |why| Diagnostic::warning("agent_unchecked", why);
        let skills = match context.skills_from(&[]).await {
            Ok(skills) => skills,
            Err(error) => {
                let unknown = vec![unknown(format!("no agent was checked: {error}"))];
                return Self { unknown, ..Self::default() };
            }
        };
        let offer = async |agent: &str| {
            let policy = skills.policy(agent)?.eager(Vec::<String>::new()).budget(usize::MAX);
            let toolkit = tokio::time::timeout(PATIENCE, skills.toolkit(agent).policy(policy));
            let late = |_| Error::new(ErrorCode::RequestTimeout, "its sources didn't answer");
            toolkit.await.map_err(late)?
        };
        let mut agents = Self::default();
        for (agent, offer) in skills.agents().zip(join_all(skills.agents().map(offer)).await) {
            match offer {
                Ok(toolkit) => agents.offers.push((agent.to_owned(), toolkit)),
                Err(error) => {
                    agents
                        .unknown
                        .push(unknown(format!("agent `{agent}` wasn't checked: {error}")));
                }
            }
        }
        Self { skills: Some(skills), ..agents }
    }

    /// Those that get one of `revisions`.
    pub fn using(&self, revisions: &[Revision]) -> Vec<&str> {
        let is_meant = |digest| revisions.iter().any(|revision| Some(revision.digest) == digest);
        self.those(|toolkit| toolkit.skills().any(|(_, release)| is_meant(release.digest)))
    }

    /// Warns of those that name a version of `name` which is gone.
    pub fn stranded(&self, name: &str) -> Option<Diagnostic> {
        let is_about = |it: &Diagnostic| {
            it.code == "skill_withdrawn" && it.message.contains(&format!("`{name}`"))
        };
        let agents = self.those(|toolkit| toolkit.warnings().iter().any(is_about));
        let message = format!("no version of `{name}` is left for {}", list(&agents));
        (!agents.is_empty()).then(|| Diagnostic::warning("skill_in_use", message))
    }

    /// Warns of those that read the library but get the skill of `revisions` from elsewhere, and of
    /// those that couldn't be checked.
    pub fn unreached(&self, target: &Target, revisions: &[Revision]) -> Vec<Diagnostic> {
        let mut warnings = self.unknown.clone();
        let (Some(skills), Some(Revision { name, .. })) = (&self.skills, revisions.first()) else {
            return warnings;
        };
        let is_ours = |entry: &Entry| {
            let library = skills.library(entry.source());
            entry.release.digest.is_some()
                && library.is_ok_and(|library| library.identity() == target.library.identity())
        };
        let agents = self.those(|toolkit| {
            let mut shadowed = toolkit.session().catalog().shadowed();
            let offered = toolkit.skills().map(|(entry, _)| entry);
            let offered: Vec<_> = offered.filter(|entry| entry.name == *name).collect();
            !offered.is_empty()
                && !offered.into_iter().any(is_ours)
                && shadowed.any(|entry| entry.name == *name && is_ours(entry))
        });
        if !agents.is_empty() {
            let agents = list(&agents);
            let message = format!("nothing changes for {agents}: an earlier source has a `{name}`");
            warnings.push(Diagnostic::warning("skill_shadowed", message));
        }
        warnings
    }

    fn those(&self, is_meant: impl Fn(&Toolkit) -> bool) -> Vec<&str> {
        let meant = self.offers.iter().filter(|(_, toolkit)| is_meant(toolkit));
        meant.map(|(agent, _)| agent.as_str()).collect()
    }
}

/// ``agent `a` `` or ``agents `a`, `b` ``.
pub fn list(agents: &[&str]) -> String {
    let noun = if agents.len() == 1 { "agent" } else { "agents" };
    format!("{noun} `{}`", agents.join("`, `"))
}
