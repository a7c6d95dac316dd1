//! Sources: what there is, how each is doing, and registering one without giving a secret away.

use std::cmp::Reverse;

use axum::Json;
use axum::extract::{Query, State};
use serde::Deserialize;
use serde_json::json;
use url::Url;

use super::MAX_BODY;
use super::browse::outages;
use super::failure::Answer;
use super::workspace::{Current, Shared};
use crate::{ErrorCode, NamedSource, Result};

const MAX_FINDINGS: usize = 100;

#[derive(Deserialize)]
pub(super) struct Named {
    pub source: String,
}

#[derive(Deserialize)]
pub(super) struct NewSource {
    name: String,
    location: String,
}

/// All that is known without contacting a source.
pub(super) async fn overview(State(workspace): Shared) -> Answer {
    let Current { file, skills } = workspace.current().await?;
    let describe = |source: NamedSource| {
        json!({
            "name": source.name,
            "kind": source.kind,
            "location": workspace.mask(&source.location),
            "writable": source.library.is_ok(),
            "removable": file.sources().any(|name| name == source.name),
        })
    };
    let model = workspace.model();
    Ok(Json(json!({
        "config": file.path().display().to_string(),
        "sources": skills.sources().map(describe).collect::<Vec<_>>(),
        "agents": skills.agents().collect::<Vec<_>>(),
        "model": { "label": workspace.mask(&model), "scripted": model.is_scripted() },
        "max_upload": MAX_BODY,
    })))
}

pub(super) async fn health(State(workspace): Shared, Query(named): Query<Named>) -> Answer {
    let skills = workspace.current().await?.skills;
    // If this fails, the session says what agents get: a stale catalog, or the error.
    skills.client().refresh(&named.source).await.ok();
    let session = skills.client().session(&named.source).await?;
    let catalog = session.catalog();
    let mut findings: Vec<_> = session.warnings().collect();
    findings.sort_by_key(|finding| Reverse(finding.severity));
    Ok(Json(json!({
        "skills": catalog.entries().count() + catalog.shadowed().count(),
        "outages": outages(&session),
        "finding_count": findings.len(),
        "findings": workspace.findings(findings.into_iter().take(MAX_FINDINGS)),
    })))
}

/// Closing the request while the source is being tried saves nothing.
pub(super) async fn add(State(workspace): Shared, Json(new): Json<NewSource>) -> Answer {
    let (name, location) = (new.name.trim(), new.location.trim());
    check_registrable(location)?;
    let Current { mut file, skills } = workspace.current().await?;
    if skills.client().sources().any(|(taken, _)| taken == name) {
        let message = format!("there is already a source `{name}`");
        return Err(ErrorCode::ConfigurationInvalid.error(message).into());
    }
    file.add_source(name, location)?;
    let skills = workspace.build(&file).await?;
    if !skills.sources().any(|source| source.name == name) {
        let message = "Studio shows only what `--source` names; start it without that to add one";
        return Err(ErrorCode::PolicyDenied.error(message).into());
    }
    // A mistyped address is better refused than saved.
    skills.client().session(name).await?;
    let _turn = workspace.saving.lock().await;
    let mut file = workspace.current().await?.file;
    file.add_source(name, location)?;
    file.save().await?;
    Ok(Json(json!({})))
}

pub(super) async fn remove(State(workspace): Shared, Query(named): Query<Named>) -> Answer {
    let _turn = workspace.saving.lock().await;
    let before = workspace.current().await?;
    let mut file = before.file.clone();
    file.remove_source(&named.source)?;
    let still_used = |error| {
        ErrorCode::ConfigurationInvalid
            .error(format_args!("it is still in use. Without it, {error}"))
    };
    let mut after = Current { skills: workspace.build(&file).await.map_err(still_used)?, file };
    // The built-in `default` takes the place of a configured one, but needn't have its skills.
    if named.source == "default" {
        for agent in after.skills.agents() {
            if let Err(error) = workspace.plan_as_host(&after, agent).await
                && workspace.plan_as_host(&before, agent).await.is_ok()
            {
                return Err(still_used(error).into());
            }
        }
    }
    after.file.save().await?;
    Ok(Json(json!({})))
}

/// The page may name only places that this process approaches with nothing of its own. A variable
/// would be sent to the address around it, and git, S3 and the databases find credentials by
/// themselves.
fn check_registrable(location: &str) -> Result<()> {
    let deny = |why: &str| {
        let message = format!("{why}; add this source to the config file in an editor instead");
        Err(ErrorCode::PolicyDenied.error(message))
    };
    if location.is_empty() {
        return Err(ErrorCode::ConfigurationInvalid.error("give a folder or a URL"));
    }
    if location.contains("${") {
        return deny("the page can't use an environment variable");
    }
    // One letter before a colon is a Windows drive.
    let scheme = location.split_once(':').map(|(scheme, _)| scheme.to_ascii_lowercase());
    match scheme.as_deref().filter(|scheme| scheme.len() > 1 || location.contains("://")) {
        None | Some("library") => Ok(()),
        Some("http" | "https" | "redis" | "rediss") => {
            let invalid =
                |why| ErrorCode::ConfigurationInvalid.error(format_args!("the URL: {why}"));
            let url = Url::parse(location).map_err(invalid)?;
            match url.password().is_some() || !url.username().is_empty() || url.query().is_some() {
                true => deny("a URL with a password or options isn't saved from the page"),
                false => Ok(()),
            }
        }
        Some(_) => deny("this kind of source could be sent this machine's credentials"),
    }
}
