//! The config file: sources, and each agent's skills, beside whatever keys the host keeps there.

mod agent;
mod backend;
mod builder;
mod cache;
mod default;
mod embeddings;
#[cfg(feature = "server")]
mod file;
mod keys;
mod named;
mod node;
mod remote;
mod sources;

use std::sync::Arc;

use agent::AgentConfig;
pub use builder::SkillsBuilder;
#[cfg(feature = "server")]
pub use file::{AgentSkills, Chosen, ConfigFile};
pub use named::NamedSource;

use crate::delivery::Policy;
use crate::error::{ErrorCode, Result};
use crate::library::Library;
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
    agents: Arc<[AgentConfig]>,
    /// What a session without an agent opens on.
    sources: Arc<[String]>,
}

impl Skills {
    /// Reads a config file. No source is contacted until a toolkit needs it.
    pub async fn from_config(path: impl Into<std::path::PathBuf>) -> Result<Self> {
        Self::builder().config(path).build().await
    }

    /// Reads a config from its text. See [`SkillsBuilder::config_str`].
    pub async fn from_config_str(yaml: impl Into<String>) -> Result<Self> {
        Self::builder().config_str(yaml).build().await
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

    /// The sources that a session without an agent opens on, in order of precedence.
    #[doc(hidden)] // For the command and Studio.
    pub fn sources(&self) -> impl Iterator<Item = NamedSource> {
        self.sources.iter().filter_map(|name| self.source(name).ok())
    }

    /// The library behind a source, to write to. That of `default` is the hosted library.
    ///
    /// A source that is read-only gives [`PolicyDenied`](ErrorCode::PolicyDenied).
    pub fn library(&self, source: &str) -> Result<Library> {
        self.source(source)?.library
    }

    /// The client underneath.
    pub fn client(&self) -> &Client {
        &self.client
    }

    fn source(&self, name: &str) -> Result<NamedSource> {
        let found = self.client.sources().find(|(taken, _)| *taken == name);
        found.map(|(name, source)| NamedSource::new(name, source)).ok_or_else(|| {
            let hint = suggest::hint(name, self.client.sources().map(|(name, _)| name));
            ErrorCode::ConfigurationInvalid.error(format_args!("there is no source `{name}`{hint}"))
        })
    }

    fn agent(&self, name: &str) -> Result<&AgentConfig> {
        self.agents.iter().find(|agent| agent.name == name).ok_or_else(|| {
            let hint = match self.agents.is_empty() {
                true => "; no config file with `agents` was read".to_owned(),
                false => suggest::hint(name, self.agents()),
            };
            ErrorCode::ConfigurationInvalid.error(format_args!("there is no agent `{name}`{hint}"))
        })
    }
}
