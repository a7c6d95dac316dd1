//! What the handlers share: the config as it is on disk now, and the sources that it sets up.

use std::cmp::Reverse;
use std::fmt::Display;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use axum::extract::State;
use serde_json::{Value, json};

use super::playground::Answers;
use crate::library::Library;
use crate::model::Model;
use crate::model::scripted::ScriptedModel;
use crate::server::{AgentSkills, ConfigFile};
use crate::sync::lock;
use crate::{Api, Diagnostic, Result, Skills, SkillsBuilder, Toolkit};

/// Shorter values, such as a port, turn up in ordinary text by chance.
const MIN_SECRET: usize = 6;

pub(super) type Shared = State<Arc<Workspace>>;

pub(super) struct Workspace {
    path: PathBuf,
    builder: SkillsBuilder,
    model: Option<Model>,
    current: tokio::sync::Mutex<Option<Current>>,
    /// Changes of the config take turns, so that two tabs don't conflict over different agents.
    pub saving: tokio::sync::Mutex<()>,
    /// What the list of skills was last read from, and for which source.
    pub listed: Mutex<Option<(Option<String>, Toolkit)>>,
    pub answers: Mutex<Answers>,
    variables: Mutex<Vec<(String, String)>>,
}

#[derive(Clone)]
pub(super) struct Current {
    pub file: ConfigFile,
    pub skills: Skills,
}

impl Current {
    pub(super) fn agent(&self, name: &str) -> Result<Option<AgentSkills>> {
        let exists = self.skills.agents().any(|agent| agent == name);
        exists.then(|| self.file.agent(name)).transpose()
    }
}

impl Workspace {
    pub(super) fn new(path: PathBuf, builder: SkillsBuilder, model: Option<Model>) -> Self {
        let (current, saving, listed, answers, variables) = Default::default();
        Self { path, builder, model, current, saving, listed, answers, variables }
    }

    /// Reads the file each time, so that a change made in an editor shows at once.
    pub(super) async fn current(&self) -> Result<Current> {
        let mut current = self.current.lock().await;
        let file = ConfigFile::read(&self.path).await?;
        if let Some(same) = current.as_ref().filter(|known| known.file.text() == file.text()) {
            return Ok(same.clone());
        }
        let mut variables = file.variables();
        variables.retain(|(value, _)| value.len() >= MIN_SECRET);
        variables.sort_by_key(|(value, _)| Reverse(value.len()));
        *lock(&self.variables) = variables;
        let skills = self.build(&file).await?;
        Ok(current.insert(Current { file, skills }).clone())
    }

    pub(super) async fn build(&self, file: &ConfigFile) -> Result<Skills> {
        file.build(self.builder.clone()).await
    }

    /// The sources in hand, under an agent whose settings aren't saved.
    pub(super) async fn try_agent(&self, name: &str, settings: &AgentSkills) -> Result<Skills> {
        let Current { file, skills } = self.current().await?;
        Ok(skills.with_agents_of(&file.try_agent(name, settings, self.builder.clone()).await?))
    }

    /// Plans an agent as a program on this config would, whatever `--source` has Studio show.
    pub(super) async fn plan_as_host(&self, config: &Current, agent: &str) -> Result<Toolkit> {
        let Some(builder) = self.builder.as_configured() else {
            return config.skills.toolkit(agent).await;
        };
        let planned = config.file.build(builder).await?.toolkit(agent).await;
        planned.map_err(|error| error.at("without `--source`"))
    }

    /// Saves a change that leaves the sources as they were, and keeps what was read from them.
    pub(super) async fn save_agents(&self, mut changed: Current) -> Result<()> {
        changed.file.save().await?;
        *self.current.lock().await = Some(changed);
        Ok(())
    }

    pub(super) async fn library(&self, source: &str) -> Result<Library> {
        self.current().await?.skills.library(source)
    }

    /// A scripted model serves one conversation, so each gets its own.
    pub(super) fn model(&self) -> Model {
        let real = self.model.clone().filter(|model| !model.is_scripted());
        let api = self.model.as_ref().map_or(Api::Anthropic, Model::api);
        real.unwrap_or_else(|| ScriptedModel::skill_reader(api).into())
    }

    /// Puts each `${NAME}` of the config back in place of its value. A source leaves its password
    /// out of what it says, but it can't know that a part of its path is a secret too.
    pub(super) fn mask(&self, text: impl Display) -> String {
        let variables = lock(&self.variables);
        variables.iter().fold(text.to_string(), |text, (value, name)| text.replace(value, name))
    }

    /// The answer to a write that was made, with a warning if the store may lose it.
    pub(super) fn written(&self, library: &Library) -> Value {
        json!({ "warnings": self.findings(&library.durability_warning()) })
    }

    pub(super) fn findings<'a>(&self, found: impl IntoIterator<Item = &'a Diagnostic>) -> Value {
        let describe = |finding: &Diagnostic| {
            json!({
                "severity": finding.severity,
                "message": self.mask(&finding.message),
                "file": finding.file.as_ref().map(|file| self.mask(file)),
                "line": finding.line,
            })
        };
        found.into_iter().map(describe).collect()
    }
}
