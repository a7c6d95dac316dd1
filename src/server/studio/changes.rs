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
/// kept between conflict markers. A file that can't be merged by lines is `disputed`: it stays as
/// the edit has it, for the user to decide.
pub(super) async fn merge(State(workspace): Shared, Json(edit): Json<Edit>) -> Answer {
    let library = workspace.library(&edit.source).await?;
    let base = edit.base.ok_or_else(|| ErrorCode::RequestInvalid.error("there is no base"))?;
    let theirs = library.read(&base.name, None).await?;
    let base = library.read(&base.name, Some(base.digest)).await?;
    let merge = move || {
        let (mut files, mut conflicts, mut disputed) = (BTreeMap::new(), Vec::new(), Vec::new());
        for (path, mut mine) in edit.files {
            let (before, other) = (base.read_bytes(&path).ok(), theirs.read_bytes(&path).ok());
            if mine.as_ref().map(String::as_bytes) == other.as_deref() {
                continue;
            }
            if before != other {
                let before = text(before.as_deref().unwrap_or_default());
                match (before, &mine, other.as_deref().and_then(text)) {
                    (Some(before), Some(own), Some(other)) => {
                        let mut merged = TextMerge::from_lines(before, own, other);
                        conflicts.extend(merged.is_conflicted().then(|| path.clone()));
                        mine = Some(merged.labels("before", "yours", "theirs").to_string());
                    }
                    _ => disputed.push(path.clone()),
                }
            }
            files.insert(path, mine);
        }
        Ok(json!({
            "digest": theirs.base(),
            "paths": theirs.files().map(|file| file.path).collect::<Value>(),
            "files": files,
            "conflicts": conflicts,
            "disputed": disputed,
        }))
    };
    Ok(Json(blocking(merge).await?))
}

/// What the editor can show, with its byte order mark if it has one.
fn text(bytes: &[u8]) -> Option<&str> {
    str::from_utf8(bytes).ok().filter(|text| !text.contains('\0'))
}

fn compare(old: Option<&Draft>, new: &Draft) -> Value {
    let paths: BTreeSet<_> =
        old.into_iter().chain([new]).flat_map(Draft::files).map(|file| file.path).collect();
    let mut room = MAX_LINES;
    let changed = paths.into_iter().filter_map(|path| {
        let (before, after) =
            (old.and_then(|o| o.read_bytes(path).ok()), new.read_bytes(path).ok());
        let modes = (old.is_some_and(|old| old.is_executable(path)), new.is_executable(path));
        let change = match (&before, &after, modes) {
            (None, ..) => "added",
            (_, None, _) => "deleted",
            (.., (false, true)) => "made executable",
            (.., (true, false)) => "no longer executable",
            _ if before == after => return None,
            _ => "changed",
        };
        let (before, after) = (before.unwrap_or_default(), after.unwrap_or_default());
        let texts = text(&before).zip(text(&after));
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
