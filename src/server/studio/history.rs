//! Deleting, restoring and rolling back. Each names the revision that the user saw, and is a
//! conflict if the skill has moved on since.

use axum::Json;
use axum::extract::{Query, State};
use serde::Deserialize;
use serde_json::json;

use super::failure::Answer;
use super::sources::Named;
use super::workspace::Shared;
use crate::{Digest, ErrorCode, SkillName};

/// One skill of one library.
#[derive(Deserialize)]
pub(super) struct Stored {
    source: String,
    name: SkillName,
}

/// A skill, with the revision that the page shows of it.
#[derive(Deserialize)]
pub(super) struct Seen {
    source: String,
    name: SkillName,
    base: Digest,
}

#[derive(Deserialize)]
pub(super) struct Rollback {
    #[serde(flatten)]
    from: Seen,
    digest: Digest,
}

pub(super) async fn list(State(workspace): Shared, Query(at): Query<Stored>) -> Answer {
    Ok(Json(json!(workspace.library(&at.source).await?.history(at.name.as_str()).await?)))
}

pub(super) async fn removed(State(workspace): Shared, Query(named): Query<Named>) -> Answer {
    Ok(Json(json!(workspace.library(&named.source).await?.removed().await?)))
}

pub(super) async fn delete(State(workspace): Shared, Query(seen): Query<Seen>) -> Answer {
    let Seen { source, name, base } = seen;
    let library = workspace.library(&source).await?.expecting([(name.clone(), Some(base))]);
    library.remove(name.as_str()).await?;
    Ok(Json(workspace.written(&library)))
}

pub(super) async fn rollback(State(workspace): Shared, Json(to): Json<Rollback>) -> Answer {
    let Seen { source, name, base } = to.from;
    let library = workspace.library(&source).await?.expecting([(name.clone(), Some(base))]);
    library.rollback(name.as_str(), to.digest).await?;
    Ok(Json(workspace.written(&library)))
}

/// Brings a skill back as it was when it was last deleted, with the versions that it had.
pub(super) async fn restore(State(workspace): Shared, Json(seen): Json<Seen>) -> Answer {
    let Seen { source, name, base } = seen;
    let library = workspace.library(&source).await?.expecting([(name.clone(), None)]);
    if library.removed().await?.iter().any(|last| last.name == name && last.digest != base) {
        let message = format!("`{name}` was saved and deleted again by someone else meanwhile");
        return Err(ErrorCode::Conflict.error(message).into());
    }
    library.rollback(name.as_str(), base).await?;
    Ok(Json(workspace.written(&library)))
}
