//! What changed between two revisions, and merging an edit with one that was saved meanwhile.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use axum::Json;
use axum::extract::{Query, State};
use serde::Deserialize;
use serde_json::{Value, json};
use similar::{TextDiff, TextMerge};

use super::failure::Answer;
use super::workspace::Shared;
use super::write::Edit;
use crate::library::Draft;
use crate::sync::blocking;
use crate::{Digest, ErrorCode};

/// Past this, a file's diff is coarser but still correct.
const DIFF_TIME: Duration = Duration::from_millis(250);
const MAX_LINES: usize = 5_000;

#[derive(Deserialize)]
pub(super) struct Between {
    source: String,
    name: String,
    /// With none, every file is new.
    from: Option<Digest>,
    /// With none, the current revision.
    to: Option<Digest>,
}

pub(super) async fn diff(State(workspace): Shared, Query(between): Query<Between>) -> Answer {
    let library = workspace.library(&between.source).await?;
    let new = library.read(&between.name, between.to).await?;
    let old = match between.from {
        Some(digest) => Some(library.read(&between.name, Some(digest)).await?),
        None => None,
    };
    Ok(Json(blocking(move || Ok(compare(old.as_ref(), &new))).await?))
}

/// Moves an edit on to the current revision. Where both changed the same lines, both texts are
/// kept between conflict markers.
pub(super) async fn merge(State(workspace): Shared, Json(edit): Json<Edit>) -> Answer {
    let library = workspace.library(&edit.source).await?;
    let base = edit.base.ok_or_else(|| ErrorCode::RequestInvalid.error("there is no base"))?;
    let theirs = library.read(&base.name, None).await?;
    let base = library.read(&base.name, Some(base.digest)).await?;
    let merge = move || {
        let (mut files, mut conflicts) = (BTreeMap::new(), Vec::new());
        for (path, mine) in edit.files {
            let (before, other) = (base.read(&path).ok(), theirs.read(&path).ok());
            let merged = match (mine, other) {
                (mine, _) if before == other => mine,
                (Some(mine), Some(other)) => {
                    let mut merged = TextMerge::from_lines(before.unwrap_or(""), &mine, other);
                    conflicts.extend(merged.is_conflicted().then(|| path.clone()));
                    Some(merged.labels("before", "yours", "theirs").to_string())
                }
                // A file that one deleted and the other changed stays.
                (mine, other) => mine.or(other.map(str::to_owned)),
            };
            files.insert(path, merged);
        }
        Ok(json!({ "digest": theirs.base(), "files": files, "conflicts": conflicts }))
    };
    Ok(Json(blocking(merge).await?))
}

fn compare(old: Option<&Draft>, new: &Draft) -> Value {
    let paths: BTreeSet<_> =
        old.into_iter().chain([new]).flat_map(Draft::files).map(|file| file.path).collect();
    let mut room = MAX_LINES;
    let changed = paths.into_iter().filter_map(|path| {
        let (before, after) =
            (old.and_then(|o| o.read_bytes(path).ok()), new.read_bytes(path).ok());
        let change = match (&before, &after) {
            _ if before == after => return None,
            (None, _) => "added",
            (_, None) => "deleted",
            _ => "changed",
        };
        let (before, after) = (before.unwrap_or_default(), after.unwrap_or_default());
        let texts = str::from_utf8(&before).ok().zip(str::from_utf8(&after).ok());
        let lines = texts.filter(|_| room > 0).map(|(before, after)| lines(before, after));
        let lines = lines.filter(|lines| {
            let fits = lines.len() <= room;
            room = room.saturating_sub(lines.len());
            fits
        });
        Some(json!({ "path": path, "change": change, "binary": texts.is_none(), "lines": lines }))
    });
    changed.collect()
}

/// Each starts with `+`, `-` or a space, or is the `@@` header of a hunk.
fn lines(before: &str, after: &str) -> Vec<String> {
    let diff = TextDiff::configure().timeout(DIFF_TIME).diff_lines(before, after);
    diff.unified_diff().missing_newline_hint(false).to_string().lines().map(Into::into).collect()
}
