//! Files from a picker or a drop. They are checked first and published by a second request, so
//! that the page can say what would be replaced.

use std::collections::{BTreeMap, HashMap};

use axum::Json;
use axum::extract::multipart::MultipartError;
use axum::extract::{Multipart, Query, State};
use axum::http::StatusCode;
use bytes::Bytes;
use percent_encoding::percent_decode_str;
use serde::Deserialize;
use serde_json::{Value, json};

use super::failure::{Answer, over_limit};
use super::shadow::Shadows;
use super::workspace::Shared;
use crate::library::{Published, Upload};
use crate::{Digest, Error, ErrorCode, Limits, Result, SkillName};

#[derive(Deserialize)]
pub(super) struct Target {
    source: String,
    /// Publishes the valid skills. Without it, nothing is written.
    #[serde(default)]
    publish: bool,
}

#[derive(Default)]
struct Form {
    files: Vec<(String, Bytes)>,
    /// The current revisions that the preview showed. A skill that isn't here was shown as new.
    bases: BTreeMap<SkillName, Option<Digest>>,
}

pub(super) async fn receive(
    State(workspace): Shared,
    Query(target): Query<Target>,
    parts: Multipart,
) -> Answer {
    let library = workspace.library(&target.source).await?;
    let Form { files, bases } = read(parts).await?;
    let mut upload = Upload::picked(files).await?;
    if target.publish {
        upload.skip_invalid();
        let base = |name: SkillName| (name.clone(), bases.get(&name).copied().flatten());
        let library = library.expecting(upload.skills().map(|skill| base(skill.name)));
        library.publish(&upload).await?;
        return Ok(Json(workspace.written(&library)));
    }
    // The bases are read first, so that a save between the two reads ends in a conflict.
    let current = library.skills().await?.into_iter().map(|skill| (skill.name, skill.digest));
    let current: HashMap<_, _> = current.collect();
    let outcomes = library.preview(&upload).await?;
    let shadows = Shadows::of(&workspace, &target.source).await;
    let describe = |Published { revision, outcome, .. }| {
        json!({
            "name": revision.name,
            "description": revision.description,
            "outcome": outcome,
            "status": revision.status,
            "base": current.get(&revision.name),
            "shadowed": shadows.covers(&revision.name),
            "paths": upload.paths(&revision.name).collect::<Value>(),
        })
    };
    Ok(Json(json!({
        "skills": outcomes.into_iter().map(describe).collect::<Value>(),
        "findings": workspace.findings(upload.diagnostics()),
    })))
}

/// A file's name is its path within what was picked. The page percent-encodes it, since a browser's
/// own escaping of quotes can't be undone.
async fn read(mut parts: Multipart) -> Result<Form> {
    let (mut form, most) = (Form::default(), Limits::default().files);
    while let Some(part) = parts.next_field().await.map_err(unreadable)? {
        let path = part.file_name().map(|name| percent_decode_str(name).decode_utf8_lossy().into());
        let bytes = part.bytes().await.map_err(unreadable)?;
        match path {
            Some(_) if form.files.len() == most => {
                let message = format!("the upload is over the limit of {most} files");
                return Err(ErrorCode::LimitExceeded.error(message));
            }
            Some(path) => form.files.push((path, bytes)),
            None => {
                let bases = serde_json::from_slice(&bytes);
                form.bases = bases.map_err(|error| ErrorCode::RequestInvalid.error(error))?;
            }
        }
    }
    Ok(form)
}

fn unreadable(error: MultipartError) -> Error {
    match error.status() {
        StatusCode::PAYLOAD_TOO_LARGE => over_limit(),
        _ => ErrorCode::RequestInvalid.error(error.body_text()),
    }
}
