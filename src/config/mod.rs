//! The config file: sources, and each agent's skills, beside whatever keys the host keeps there.

mod agent;
mod backend;
mod builder;
mod node;
mod sources;

use std::sync::Arc;

use agent::Agent;
pub use builder::SkillsBuilder;

use crate::delivery::Policy;
use crate::error::{ErrorCode, Result};
use crate::session::{Client, SessionBuilder};
use crate::suggest;
use crate::toolkit::ToolkitBuilder;

/// A client and its agents, as a config file sets them up. Make one per process.
///
/// ```
/// # #[tokio::main] async fn main() -> skillbelt::Result<()> {
/// let skills = skillbelt::Skills::from_config("examples/skillbelt.yaml").await?;
/// let toolkit = skills.toolkit("support").await?;
/// # Ok(()) }
/// ```
#[derive(Clone, Debug)]
pub struct Skills {
    client: Client,
    agents: Arc<[Agent]>,
    /// What a session without an agent opens on.
    sources: Arc<[String]>,
}

impl Skills {
    /// Reads a config file. No source is contacted until a toolkit needs it.
    pub async fn from_config(path: impl Into<std::path::PathBuf>) -> Result<Self> {
        Self::builder().config(path).build().await
    }

    /// Starts with the default source alone, for adding a config file, sources and overrides.
    pub fn builder() -> SkillsBuilder {
        SkillsBuilder::default()
    }

    /// Makes a toolkit for one of `agent`'s tasks when awaited.
    pub fn toolkit(&self, agent: &str) -> ToolkitBuilder {
        let policy = self.policy(agent).unwrap_or_default();
        ToolkitBuilder::new(self.session(Some(agent))).policy(policy)
    }

    /// A session on the sources of `agent` or, without one, on every source.
    pub fn session(&self, agent: Option<&str>) -> Result<SessionBuilder> {
        let sources = match agent {
            Some(agent) => &self.agent(agent)?.sources,
            None => &*self.sources,
        };
        let session = SessionBuilder::new(self.client.clone());
        Ok(sources.iter().fold(session, |session, source| session.source(source)))
    }

    /// The policy that the config gives `agent`.
    pub fn policy(&self, agent: &str) -> Result<Policy> {
        Ok(self.agent(agent)?.policy.clone())
    }

    /// The agents' names, in the file's order.
    pub fn agents(&self) -> impl Iterator<Item = &str> {
        self.agents.iter().map(|agent| agent.name.as_str())
    }

    /// The client underneath.
    pub fn client(&self) -> &Client {
        &self.client
    }

    fn agent(&self, name: &str) -> Result<&Agent> {
        self.agents.iter().find(|agent| agent.name == name).ok_or_else(|| {
            let hint = match self.agents.is_empty() {
                true => "; no config file with `agents` was read".to_owned(),
                false => suggest::hint(name, self.agents()),
            };
            ErrorCode::ConfigurationInvalid.error(format_args!("there is no agent `{name}`{hint}"))
        })
    }
}
