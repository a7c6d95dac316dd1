//! Creating, editing, deleting and restoring the skills of a library.

use std::collections::BTreeMap;

use axum::Json;
use axum::extract::{Query, State};
use serde::Deserialize;
use serde_json::json;

use super::failure::Answer;
use super::markdown;
use super::sources::Named;
use super::workspace::Shared;
use crate::library::{Draft, Library, Upload};
use crate::sync::blocking;
use crate::{Digest, ErrorCode, Result};

const MANIFEST: &str = "SKILL.md";

/// One skill of one library.
#[derive(Deserialize)]
pub(super) struct Stored {
    pub source: String,
    pub name: String,
}

#[derive(Deserialize)]
pub(super) struct Rollback {
    source: String,
    name: String,
    digest: Digest,
}

/// What the editor holds.
#[derive(Deserialize)]
pub(super) struct Edit {
    pub source: String,
    /// The revision that it started from, unless the skill is new.
    pub base: Option<Base>,
    /// The files that were changed: each one's text, or `None` to delete it.
    pub files: BTreeMap<String, Option<String>>,
    /// The Markdown to render beside it.
    #[serde(default)]
    preview: String,
}

#[derive(Deserialize)]
pub(super) struct Base {
    pub name: String,
    pub digest: Digest,
}

impl Edit {
    async fn draft(&self, library: &Library, base: &Base) -> Result<Draft> {
        let mut draft = library.read(&base.name, Some(base.digest)).await?;
        for (path, text) in &self.files {
            match text {
                Some(text) => draft.write(path, text.clone())?,
                None if draft.read_bytes(path).is_ok() => draft.delete(path)?,
                None => {}
            }
        }
        Ok(draft)
    }

    /// A new skill, whose name must be free: publishing would replace the one that has it.
    async fn creation(&self, library: &Library) -> Result<Upload> {
        let files =
            self.files.iter().filter_map(|(path, text)| Some((path.clone(), text.clone()?)));
        let upload = Upload::files(files.collect::<Vec<_>>()).await?;
        let existing = library.skills().await?;
        let taken = upload.skills().find(|new| existing.iter().any(|old| old.name == new.name));
        match taken {
            Some(taken) => Err(ErrorCode::SkillInvalid.error(format_args!(
                "`{}` already has a skill `{}`; choose another name, or edit that one",
                self.source, taken.name
            ))),
            None => Ok(upload),
        }
    }
}

/// What saving would say, and the preview.
pub(super) async fn check(State(workspace): Shared, Json(edit): Json<Edit>) -> Answer {
    let library = workspace.library(&edit.source).await?;
    let upload = match &edit.base {
        Some(base) => async { Upload::draft(&edit.draft(&library, base).await?).await }.await,
        None => edit.creation(&library).await,
    };
    let findings = upload.map_or_else(|error| vec![error.into()], |u| u.diagnostics().to_vec());
    let body = blocking(move || Ok(markdown::steps(&edit.preview))).await?;
    Ok(Json(json!({ "findings": workspace.findings(&findings), "body": body })))
}

pub(super) async fn save(State(workspace): Shared, Json(edit): Json<Edit>) -> Answer {
    let library = workspace.library(&edit.source).await?;
    let published = match &edit.base {
        Some(base) => Some(library.edit(&edit.draft(&library, base).await?).await?),
        None => library.publish(&edit.creation(&library).await?).await?.pop(),
    };
    let nothing = || ErrorCode::SkillInvalid.error(format_args!("there is no {MANIFEST}"));
    let name = published.ok_or_else(nothing)?.revision.name;
    // An earlier skill of the same source, in the default one's folder, may have the plain name.
    let session = workspace.current().await?.skills.client().session(&edit.source).await?;
    let namesake =
        session.catalog().shadowed().find(|e| e.name == name && e.release.digest.is_some());
    let address = namesake.map_or(format!("{}/{name}", edit.source), |entry| entry.id().into());
    Ok(Json(json!({ "name": name, "address": address })))
}

pub(super) async fn delete(State(workspace): Shared, Query(at): Query<Stored>) -> Answer {
    Ok(Json(json!(workspace.library(&at.source).await?.remove(&at.name).await?)))
}

pub(super) async fn removed(State(workspace): Shared, Query(named): Query<Named>) -> Answer {
    Ok(Json(json!(workspace.library(&named.source).await?.removed().await?)))
}

pub(super) async fn history(State(workspace): Shared, Query(at): Query<Stored>) -> Answer {
    Ok(Json(json!(workspace.library(&at.source).await?.history(&at.name).await?)))
}

pub(super) async fn rollback(State(workspace): Shared, Json(to): Json<Rollback>) -> Answer {
    Ok(Json(json!(workspace.library(&to.source).await?.rollback(&to.name, to.digest).await?)))
}
