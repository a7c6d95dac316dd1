//! Agents. A preview is planned from the very settings that saving would write, so the two agree.

use axum::Json;
use axum::extract::{Query, State};
use serde::Deserialize;
use serde_json::json;

use super::browse::{address, outages};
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
    /// The user's message.
    #[serde(default)]
    pub task: String,
    /// Plans for the Playground's model, as `skillbelt run` does, whichever the config names.
    #[serde(default)]
    for_run: bool,
}

#[derive(Deserialize)]
pub(super) struct Change {
    agent: String,
    settings: AgentSkills,
    /// The settings that the page started from, unless the agent is new.
    base: Option<AgentSkills>,
}

impl Trial {
    pub(super) async fn toolkit(&self, workspace: &Workspace) -> Result<Toolkit> {
        let skills = workspace.try_agent(&self.agent, &self.settings).await?;
        let (mut policy, model) = (skills.policy(&self.agent)?, workspace.model());
        if self.for_run && !model.is_scripted() {
            policy = policy.model(model.name());
        }
        skills.toolkit(&self.agent).policy(policy).await
    }
}

/// An agent's settings, or null if the file has no such agent.
pub(super) async fn read(State(workspace): Shared, Query(named): Query<Named>) -> Answer {
    Ok(Json(json!(workspace.current().await?.agent(&named.agent)?)))
}

pub(super) async fn plan(State(workspace): Shared, Json(trial): Json<Trial>) -> Answer {
    let toolkit = trial.toolkit(&workspace).await?;
    let plan = toolkit.plan().await?;
    let mut answer = json!(plan);
    // The decisions stay those of the prompt, whose tokens they add up to.
    if !trial.task.trim().is_empty() {
        answer["turns"] = json!(toolkit.plan_turns(&[&trial.task]).await?.turns);
    }
    let decisions = answer["skills"].as_array_mut().into_iter().flatten();
    for (decision, (entry, _)) in decisions.zip(toolkit.skills()) {
        decision["address"] = address(entry).into();
    }
    answer["warnings"] = workspace.findings(&plan.warnings);
    answer["outages"] = outages(toolkit.session());
    answer["other_keys"] = workspace.current().await?.file.other_keys(&trial.agent);
    Ok(Json(answer))
}

pub(super) async fn save(State(workspace): Shared, Json(change): Json<Change>) -> Answer {
    let Change { agent, settings, base } = change;
    let _turn = workspace.saving.lock().await;
    let current = workspace.current().await?;
    if current.agent(&agent)? != base {
        let message = match base {
            Some(_) => format!("`{agent}` was changed in the file after this page read it"),
            None => format!("there is already an agent `{agent}`"),
        };
        return Err(ErrorCode::Conflict.error(message).into());
    }
    let Current { mut file, skills } = current;
    file.set_agent(&agent, &settings)?;
    let changed = Current { skills: skills.with_agents_of(&workspace.build(&file).await?), file };
    workspace.plan_as_host(&changed, &agent).await?;
    let saved = changed.agent(&agent)?;
    workspace.save_agents(changed).await?;
    Ok(Json(json!(saved)))
}
