//! Finding and reading skills. A list is a page at a time, and downloads no skill.

use std::collections::HashSet;

use axum::Json;
use axum::extract::{Query, State};
use bytes::Bytes;
use serde::Deserialize;
use serde_json::{Value, json};

use super::failure::Answer;
use super::markdown;
use super::workspace::{Shared, Workspace};
use crate::sync::{blocking, lock};
use crate::{Delivery, Digest, Entry, Policy, Result, Session, Skills, Toolkit};

const PAGE: usize = 100;
const MAX_RANKED: usize = 200;

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Filter {
    query: String,
    source: Option<String>,
    offset: usize,
    /// Typing and paging stay on the catalog in hand, and so wait for no source.
    reuse: bool,
}

/// A skill by its `source/name`, and perhaps one of its files.
#[derive(Deserialize)]
pub(super) struct Address {
    skill: String,
    #[serde(default)]
    path: String,
    /// The revision in its library to read the file from, whichever is current by now.
    digest: Option<Digest>,
}

impl Address {
    /// Asks the skill's own source alone, so that another that is down doesn't hold it up.
    async fn session(&self, skills: &Skills) -> Result<Session> {
        skills.client().session(self.source()).await
    }

    fn source(&self) -> &str {
        self.skill.split('/').next().unwrap_or_default()
    }
}

pub(super) async fn list(State(workspace): Shared, Query(filter): Query<Filter>) -> Answer {
    let skills = workspace.current().await?.skills;
    let toolkit = open(&workspace, &skills, &filter).await?;
    let session = toolkit.session();
    let (catalog, query) = (session.catalog(), filter.query.trim().to_lowercase());
    let mut all: Vec<_> = catalog.entries().chain(catalog.shadowed()).collect();
    all.sort_by_key(|entry| &entry.name);

    // Names that contain the query, then the library's ranking, then what is half typed or hidden.
    let mut found = all.clone();
    if !query.is_empty() {
        let ranked = toolkit.search(&query, MAX_RANKED).await?.hits;
        let slug = query.replace(' ', "-");
        found.retain(|entry| entry.name.as_str().contains(&slug));
        found.sort_by_key(|entry| !entry.name.as_str().starts_with(&slug));
        found.extend(ranked.iter().filter_map(|hit| catalog.get(&hit.name)));
        found.extend(all.iter().filter(|entry| entry.description.to_lowercase().contains(&query)));
        let mut seen = HashSet::new();
        found.retain(|entry| seen.insert(entry.id()));
    }
    let page = found.iter().skip(filter.offset).take(PAGE).map(|entry| summary(entry));
    Ok(Json(json!({
        "total": found.len(),
        "skills": page.collect::<Value>(),
        "outages": outages(session),
    })))
}

pub(super) async fn skill(State(workspace): Shared, Query(at): Query<Address>) -> Answer {
    let skills = workspace.current().await?.skills;
    let session = at.session(&skills).await?;
    // In the default source, what has no digest comes from the folder and not from the library.
    let is_stored = |entry: &&Entry| entry.release.digest.is_some();
    let stored = session.catalog().get(&at.skill).filter(is_stored);
    let stored = stored.filter(|_| skills.library(at.source()).is_ok());
    let skill = match (session.activate(&at.skill).await, stored) {
        (Ok(skill), _) => skill,
        // Its page is the way to roll it back or delete it.
        (Err(error), Some(entry)) => {
            let mut answer = summary(entry);
            answer["digest"] = json!(entry.release.digest);
            answer["broken"] = workspace.mask(error).into();
            return Ok(Json(answer));
        }
        (Err(error), None) => return Err(error.into()),
    };
    let writable = stored.is_some();
    let shadowed = session.catalog().shadowed().any(|entry| entry.id() == at.skill);
    let named = Policy::new().names([&at.skill]);
    let lazy = cost(&session, named.clone(), Delivery::Lazy).await?;
    let eager = cost(&session, named.eager([&at.skill]), Delivery::Eager).await?;
    let describe = move || {
        Ok(json!({
            "name": skill.name(),
            "source": skill.source(),
            "description": skill.description(),
            "version": skill.version(),
            "digest": skill.digest(),
            "hidden": skill.is_hidden(),
            "writable": writable,
            "shadowed": shadowed,
            "outages": outages(&session),
            "tokens": { "lazy": lazy, "eager": eager },
            "body": markdown::steps(skill.instructions()),
            "files": skill.resources().collect::<Vec<_>>(),
            "findings": workspace.findings(&skill.validate()),
        }))
    };
    Ok(Json(blocking(describe).await?))
}

/// Always `application/octet-stream`, so that no browser takes a skill's file for a page.
pub(super) async fn file(State(workspace): Shared, Query(at): Query<Address>) -> Answer<Bytes> {
    let skills = workspace.current().await?.skills;
    if at.digest.is_none() {
        return Ok(at.session(&skills).await?.activate(&at.skill).await?.read_bytes(&at.path)?);
    }
    let name = at.skill.rsplit('/').next().unwrap_or_default();
    Ok(skills.library(at.source())?.read(name, at.digest).await?.read_bytes(&at.path)?)
}

/// Why what a session shows may not be all that its sources have.
pub(super) fn outages(session: &Session) -> Value {
    // The default source goes on with its folder while its library is down.
    let describe = |(source, _)| {
        let partly = session.catalog().entries().any(|entry| entry.source() == source);
        json!({ "source": source, "partly": partly })
    };
    let unavailable: Value = session.failures().map(describe).collect();
    json!({ "unavailable": unavailable, "stale": session.is_stale() })
}

async fn open(workspace: &Workspace, skills: &Skills, filter: &Filter) -> Result<Toolkit> {
    let held = lock(&workspace.listed).clone();
    if let Some((_, toolkit)) = held.filter(|(source, _)| filter.reuse && *source == filter.source)
    {
        return Ok(toolkit);
    }
    let session = match &filter.source {
        Some(source) => skills.client().session(source).await?,
        None => skills.session(None)?.await?,
    };
    let toolkit = Toolkit::new(session, &Policy::new().search_only_all()).await?;
    *lock(&workspace.listed) = Some((filter.source.clone(), toolkit.clone()));
    // The index is built while the list is being read. Left to a search, it would be started
    // again whenever a keystroke cancelled the request before.
    let indexing = toolkit.clone();
    tokio::spawn(async move { indexing.search("", 0).await });
    Ok(toolkit)
}

/// What the planner charges for the one skill in `policy`, if it delivers it that way.
async fn cost(session: &Session, policy: Policy, delivery: Delivery) -> Result<Option<usize>> {
    let plan = Toolkit::new(session.clone(), &policy).await?.plan().await?;
    Ok(plan.skills.iter().find(|skill| skill.delivery == delivery).map(|skill| skill.tokens))
}

fn summary(entry: &Entry) -> Value {
    json!({
        "address": address(entry),
        "name": entry.name,
        "source": entry.source(),
        "description": entry.description,
        "hidden": entry.hidden,
        "shadowed": entry.id() != entry.name.as_str(),
    })
}

/// The id that finds `entry` whichever other sources a session has.
pub(super) fn address(entry: &Entry) -> String {
    match entry.id() {
        id if id.contains('/') => id.to_owned(),
        name => format!("{}/{name}", entry.source()),
    }
}
