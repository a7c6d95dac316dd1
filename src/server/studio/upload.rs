//! Files from a picker or a drop. They are checked first and published by a second request, so
//! that the page can say what would be replaced.

use axum::Json;
use axum::extract::multipart::MultipartError;
use axum::extract::{Multipart, Query, State};
use axum::http::StatusCode;
use bytes::Bytes;
use serde::Deserialize;
use serde_json::{Value, json};

use super::failure::{Answer, over_limit};
use super::workspace::Shared;
use crate::library::{Revision, Upload};
use crate::{Error, ErrorCode, Limits, Result};

#[derive(Deserialize)]
pub(super) struct Target {
    source: String,
    /// Publishes the valid skills. Without it, nothing is written.
    #[serde(default)]
    publish: bool,
}

pub(super) async fn receive(
    State(workspace): Shared,
    Query(target): Query<Target>,
    parts: Multipart,
) -> Answer {
    let library = workspace.library(&target.source).await?;
    let mut upload = gather(read(parts).await?).await?;
    if target.publish {
        upload.skip_invalid();
        return Ok(Json(json!(library.publish(&upload).await?)));
    }
    let existing = library.skills().await?;
    let describe = |new: Revision| {
        let replaces = existing.binary_search_by(|old| old.name.cmp(&new.name)).is_ok();
        json!({ "name": new.name, "description": new.description, "replaces": replaces })
    };
    Ok(Json(json!({
        "skills": upload.skills().map(describe).collect::<Value>(),
        "findings": workspace.findings(upload.diagnostics()),
    })))
}

/// Each part's file name is its path within what was picked.
async fn read(mut parts: Multipart) -> Result<Vec<(String, Bytes)>> {
    let (mut files, most) = (Vec::new(), Limits::default().files);
    while let Some(part) = parts.next_field().await.map_err(unreadable)? {
        if files.len() == most {
            let message = format!("the upload is over the limit of {most} files");
            return Err(ErrorCode::LimitExceeded.error(message));
        }
        let path = part.file_name().unwrap_or_default().to_owned();
        files.push((path, part.bytes().await.map_err(unreadable)?));
    }
    Ok(files)
}

/// Files beside a SKILL.md belong to it. Otherwise each loose file is a skill or an archive.
async fn gather(files: Vec<(String, Bytes)>) -> Result<Upload> {
    let is_one_skill = files.iter().any(|(path, _)| path.eq_ignore_ascii_case("SKILL.md"));
    let (tree, loose): (Vec<_>, Vec<_>) =
        files.into_iter().partition(|(path, _)| is_one_skill || path.contains('/'));
    let mut upload = match tree.is_empty() && !loose.is_empty() {
        true => Upload::default(),
        false => Upload::files(tree).await?,
    };
    // Archives expand, so the limit on the request doesn't bound what they add up to.
    let mut room = Limits::default().unpacked_bytes;
    for (name, bytes) in loose {
        let next = Upload::bytes(&name, bytes).await?;
        room = room.checked_sub(next.skills().map(|s| s.size).sum()).ok_or_else(over_limit)?;
        upload.merge(next);
    }
    Ok(upload)
}

fn unreadable(error: MultipartError) -> Error {
    match error.status() {
        StatusCode::PAYLOAD_TOO_LARGE => over_limit(),
        _ => ErrorCode::RequestInvalid.error(error.body_text()),
    }
}
