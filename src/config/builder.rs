//! Putting together the config file, the environment and what the program overrides.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use super::agent::AgentConfig;
use super::node::Document;
use super::sources::Sources;
use super::{Skills, cache};
use crate::cache::Cache;
use crate::error::Result;
use crate::search::Embedder;
use crate::session::Client;
use crate::source::Source;
use crate::sync::blocking;

const SECTIONS: &[&str] = &["sources", "agents", "skills_cache", "skills_limits", "embeddings"];

/// Sets up [`Skills`].
#[derive(Clone, Default)]
#[must_use]
pub struct SkillsBuilder {
    config: Option<Config>,
    sources: Vec<(String, Arc<dyn Source>)>,
    specs: Vec<String>,
    working_dir: PathBuf,
    cache_dir: Option<PathBuf>,
    stale: Option<Duration>,
    cache: Option<Arc<dyn Cache>>,
    embedder: Option<Arc<dyn Embedder>>,
}

#[derive(Clone)]
enum Config {
    File(PathBuf),
    Text(String),
}

impl Config {
    fn read(&self, base: &Path) -> Result<Arc<Document>> {
        match self {
            Self::File(path) => Document::read(&base.join(path)),
            Self::Text(text) => Document::parse(
                &base.join("config"),
                text.trim_start_matches('\u{feff}').to_owned(),
            ),
        }
    }
}

impl SkillsBuilder {
    /// Reads sources and agents from a YAML file.
    pub fn config(self, path: impl Into<PathBuf>) -> Self {
        Self { config: Some(Config::File(path.into())), ..self }
    }

    /// Reads them from YAML or JSON text instead. Its relative paths start from the working
    /// directory, and its `${NAME}`s come from the environment, so it must be the operator's own.
    pub fn config_str(self, yaml: impl Into<String>) -> Self {
        Self { config: Some(Config::Text(yaml.into())), ..self }
    }

    /// Registers a source that agents can name. It replaces one of that name in the file.
    pub fn source(mut self, name: impl Into<String>, source: impl Source) -> Self {
        self.sources.push((name.into(), Arc::new(source)));
        self
    }

    /// Opens every session on these sources instead of the configured ones, as `--source` does.
    /// Each is a source's name, a folder or a URL.
    pub fn use_sources(self, specs: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { specs: specs.into_iter().map(Into::into).collect(), ..self }
    }

    /// Finds the config and the sources as if `folder` were the working directory, for a program
    /// that may leave it.
    pub fn working_dir(self, folder: impl Into<PathBuf>) -> Self {
        Self { working_dir: folder.into(), ..self }
    }

    /// Keeps the disk cache in `folder`, whatever the file and the environment say.
    pub fn cache_dir(self, folder: impl Into<PathBuf>) -> Self {
        Self { cache_dir: Some(folder.into()), ..self }
    }

    /// Keeps downloads in `cache`, instead of wherever the config or the environment would.
    pub fn cache(self, cache: impl Cache) -> Self {
        Self { cache: Some(Arc::new(cache)), ..self }
    }

    /// Has search use `embedder`, instead of any in the config.
    pub fn embedder(self, embedder: impl Embedder) -> Self {
        Self { embedder: Some(Arc::new(embedder)), ..self }
    }

    /// Sets every source's `stale`.
    pub fn stale(self, max_age: Duration) -> Self {
        Self { stale: Some(max_age), ..self }
    }

    /// Reads and checks the config. No source is contacted.
    pub async fn build(self) -> Result<Skills> {
        blocking(move || {
            let document = self.config.as_ref().map(|it| it.read(&self.working_dir)).transpose()?;
            self.read(document)
        })
        .await
    }

    /// The same without [`use_sources`](Self::use_sources), if that was given any.
    #[cfg(feature = "server")]
    pub(crate) fn as_configured(&self) -> Option<Self> {
        (!self.specs.is_empty()).then(|| Self { specs: Vec::new(), ..self.clone() })
    }

    pub(super) fn read(self, document: Option<Arc<Document>>) -> Result<Skills> {
        let root = document.as_ref().map(Document::root);
        root.iter().try_for_each(|root| root.no_near_miss(SECTIONS))?;
        let section = |key| root.as_ref()?.get(key);

        let mut sources = Sources::read(section("sources"), &self.working_dir)?;
        self.sources.into_iter().for_each(|(name, source)| sources.insert(name, source, None));
        sources.choose(&self.specs, &self.working_dir)?;
        let client = Client::builder().limits(cache::limits(section("skills_limits").as_ref())?);
        let client =
            cache::configure(client, section("skills_cache").as_ref(), self.cache_dir, self.cache)?;

        let agents = section("agents").map_or(Ok(Vec::new()), |agents| agents.entries())?;
        let agents = agents.iter().map(|(name, agent)| AgentConfig::read(name, agent, &sources));
        let mut client = super::embeddings::register(section("embeddings"), client)?;
        if let Some(embedder) = self.embedder {
            client = client.embedder(embedder);
        }
        Ok(Skills {
            agents: agents.collect::<Result<_>>()?,
            sources: sources.all().into(),
            client: sources.register(client, self.stale).build()?,
        })
    }
}

impl fmt::Debug for SkillsBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut shown = f.debug_struct("SkillsBuilder");
        // A config's text may hold secrets.
        if let Some(Config::File(path)) = &self.config {
            shown.field("config", path);
        }
        shown.finish_non_exhaustive()
    }
}
