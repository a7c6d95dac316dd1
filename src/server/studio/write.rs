//! Creating and editing the skills of a library, checked by the rules that pack them.

use std::collections::BTreeMap;

use axum::Json;
use axum::extract::State;
use serde::Deserialize;
use serde_json::json;

use super::failure::Answer;
use super::markdown;
use super::shadow::Shadows;
use super::workspace::Shared;
use crate::library::{Draft, Library, Outcome, Upload};
use crate::sync::blocking;
use crate::{Digest, ErrorCode, Result};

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

/// A path as it was typed, and those that the editor has.
#[derive(Deserialize)]
pub(super) struct NewFile {
    path: String,
    paths: Vec<String>,
}

impl Edit {
    async fn draft(&self, library: &Library, base: &Base) -> Result<Draft> {
        let read = library.read(&base.name, Some(base.digest)).await;
        let mut draft = read.map_err(|error| match error.code() {
            code @ ErrorCode::VersionUnavailable => code.error(
                "the revision that this edit began with is gone; copy your text, and open the skill again",
            ),
            _ => error,
        })?;
        for (path, text) in &self.files {
            match text {
                // Under a second spelling, it would replace a file that the editor shows unchanged.
                Some(_) if Draft::path(path)? != *path => {
                    let message = format!("write `{path}` as `{}`", Draft::path(path)?);
                    return Err(ErrorCode::PathInvalid.error(message));
                }
                Some(text) => draft.write(path, text.clone())?,
                None if draft.read_bytes(path).is_ok() => draft.delete(path)?,
                None => {}
            }
        }
        Ok(draft)
    }

    /// A new skill, whose name must be free: publishing would replace the one that has it. It comes
    /// with the library to publish it to, which holds that to be so.
    async fn creation(&self, library: &Library) -> Result<(Upload, Library)> {
        let files =
            self.files.iter().filter_map(|(path, text)| Some((path.clone(), text.clone()?)));
        let upload = Upload::one(files.collect::<Vec<_>>()).await?;
        let name = upload.skills().next().map(|skill| skill.name);
        let taken =
            library.skills().await?.into_iter().find(|old| Some(&old.name) == name.as_ref());
        // A save whose answer was lost is sent again, and finds its own files there.
        if let Some(taken) = &taken
            && library.preview(&upload).await?.iter().any(|it| it.outcome != Outcome::Unchanged)
        {
            return Err(ErrorCode::SkillInvalid.error(format_args!(
                "`{}` already has a skill `{}`; choose another name, or edit that one",
                self.source, taken.name
            )));
        }
        Ok((upload, library.expecting(name.map(|name| (name, taken.map(|same| same.digest))))))
    }
}

/// What saving would say, and the preview.
pub(super) async fn check(State(workspace): Shared, Json(edit): Json<Edit>) -> Answer {
    let library = workspace.library(&edit.source).await?;
    let upload = match &edit.base {
        Some(base) => async { Upload::draft(&edit.draft(&library, base).await?).await }.await,
        None => edit.creation(&library).await.map(|(upload, _)| upload),
    };
    let findings = upload.map_or_else(|error| vec![error.into()], |u| u.diagnostics().to_vec());
    let body = blocking(move || Ok(markdown::steps(&edit.preview))).await?;
    Ok(Json(json!({ "findings": workspace.findings(&findings), "body": body })))
}

/// The path at which a new file would be kept, if a skill can hold it beside the others.
pub(super) async fn path(Json(new): Json<NewFile>) -> Answer {
    let (path, mut paths) = (Draft::path(&new.path)?, new.paths);
    if !paths.contains(&path) {
        paths.push(path.clone());
        Upload::one(paths.into_iter().map(|path| (path, ""))).await?;
    }
    Ok(Json(path.into()))
}

pub(super) async fn save(State(workspace): Shared, Json(edit): Json<Edit>) -> Answer {
    let library = workspace.library(&edit.source).await?;
    let published = match &edit.base {
        Some(base) => Some(library.edit(&edit.draft(&library, base).await?).await?),
        None => {
            let (upload, library) = edit.creation(&library).await?;
            library.publish(&upload).await?.pop()
        }
    };
    let nothing = || ErrorCode::SkillInvalid.error("there is no SKILL.md");
    let revision = published.ok_or_else(nothing)?.revision;
    let address = Shadows::of(&workspace, &edit.source).await.address(&revision.name);
    let mut answer = workspace.written(&library);
    answer["revision"] = json!(revision);
    answer["address"] = address.into();
    Ok(Json(answer))
}
