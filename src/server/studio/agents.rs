//! Agents. A preview is planned from the very text that saving would write, so the two agree.

use axum::Json;
use axum::extract::{Query, State};
use serde::Deserialize;
use serde_json::json;

use super::browse::address;
use super::failure::Answer;
use super::workspace::{Current, Shared, Workspace};
use crate::server::AgentSkills;
use crate::{ErrorCode, Result, Toolkit};

#[derive(Deserialize)]
pub(super) struct Named {
    agent: String,
}

/// An agent with settings that may not be saved yet.
#[derive(Deserialize)]
pub(super) struct Trial {
    agent: String,
    settings: AgentSkills,
    /// The user's first message, which `eager: auto` and a listing that doesn't fit depend on.
    #[serde(default)]
    pub task: String,
}

#[derive(Deserialize)]
pub(super) struct Change {
    #[serde(flatten)]
    trial: Trial,
    /// The settings that the page started from.
    base: AgentSkills,
}

impl Trial {
    pub(super) async fn toolkit(&self, workspace: &Workspace) -> Result<Toolkit> {
        self.apply(workspace, workspace.current().await?).await?.skills.toolkit(&self.agent).await
    }

    async fn apply(&self, workspace: &Workspace, current: Current) -> Result<Current> {
        let Current { mut file, skills } = current;
        file.set_agent(&self.agent, &self.settings)?;
        Ok(Current { skills: skills.with_agents_of(&workspace.build(&file).await?), file })
    }
}

pub(super) async fn read(State(workspace): Shared, Query(named): Query<Named>) -> Answer {
    Ok(Json(json!(workspace.current().await?.file.agent(&named.agent)?)))
}

pub(super) async fn plan(State(workspace): Shared, Json(trial): Json<Trial>) -> Answer {
    let mut toolkit = trial.toolkit(&workspace).await?;
    if !trial.task.trim().is_empty() {
        toolkit = toolkit.for_task(&trial.task).await?;
    }
    let plan = toolkit.plan().await?;
    let mut answer = json!(plan);
    let decisions = answer["skills"].as_array_mut().into_iter().flatten();
    for (decision, (entry, _)) in decisions.zip(toolkit.skills()) {
        decision["address"] = address(entry).into();
    }
    answer["warnings"] = workspace.findings(&plan.warnings);
    Ok(Json(answer))
}

pub(super) async fn save(State(workspace): Shared, Json(change): Json<Change>) -> Answer {
    let Change { trial, base } = change;
    let _turn = workspace.saving.lock().await;
    let current = workspace.current().await?;
    if current.file.agent(&trial.agent)? != base {
        let message = format!("`{}` was changed in the file after this page read it", trial.agent);
        return Err(ErrorCode::Conflict.error(message).into());
    }
    let changed = trial.apply(&workspace, current).await?;
    workspace.plan_as_host(&changed, &trial.agent).await?;
    let saved = changed.file.agent(&trial.agent)?;
    workspace.save_agents(changed).await?;
    Ok(Json(json!(saved)))
}
