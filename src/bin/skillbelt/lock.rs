//! `skillbelt lock`

use std::collections::{BTreeSet, HashSet};
use std::path::Path;
use std::time::Duration;

use serde_json::{Value, json};
use similar::TextDiff;
use skillbelt::{
    Audit, Diagnostic, Drift, DriftKind, Error, ErrorCode, Result, Skill, Snapshot, Toolkit,
};

use crate::output::{self, BOLD, DIM, GREEN, PLAIN, RED, YELLOW, count, paint, safe};
use crate::{Context, progress};

#[derive(clap::Args)]
pub struct Args {
    /// Update these skills alone, and keep the other pins
    #[arg(value_name = "NAME")]
    names: Vec<String>,
    /// Write nothing, and fail if locking would change the file
    #[arg(long)]
    check: bool,
    /// Show how each skill's files differ
    #[arg(long)]
    diff: bool,
}

pub async fn run(context: &Context, args: Args) -> Result<()> {
    // As for cargo, `--locked` forbids a change.
    let (is_check, file) = (args.check || context.locked, context.lock_file());
    let (text, earlier) = earlier(context, is_check || !args.names.is_empty())?.unzip();
    let toolkit = context.unlocked().toolkit(|policy| policy).await?;
    output::warn_of_losses(toolkit.session());
    let names: Vec<_> = args.names.iter().map(String::as_str).collect();
    let now = progress::spin("Pinning", toolkit.relock(earlier.as_ref(), &names)).await?;
    let lock = json!(now.lock);
    let pinned = lock["skills"].as_array().map_or(&[][..], Vec::as_slice);
    if names.is_empty() {
        warn_of_unpinned(&toolkit, pinned).await;
    }
    let has_passed = !(is_check && now.is_changed);
    if now.is_changed && !is_check {
        write(&file, &lock, text.as_deref())?;
    }

    output::set_verdict(has_passed);
    let mut changes = Vec::new();
    for drift in &now.drifts {
        let diff = if args.diff { Some(diff(drift).await) } else { None };
        if context.json {
            let mut change = json!(drift);
            change["diff"] = json!(diff);
            changes.push(change);
        } else {
            show(drift, diff.as_deref().unwrap_or_default());
        }
    }
    let (file, skills) = (file.display().to_string(), count(pinned.len(), "skill"));
    if context.json {
        output::json(&json!({
            "file": file, "skills": pinned.len(), "changed": now.is_changed, "changes": changes,
        }));
    } else if !now.is_changed {
        output::line(safe(format_args!("{file} is up to date, with {skills}")));
    } else if !is_check {
        output::line(safe(format_args!("Pinned {skills} in {file}")));
    }
    if has_passed {
        return Ok(());
    }
    let what = match now.drifts.len() {
        0 => "its scope, or whether the agent takes new skills".to_owned(),
        drifts => count(drifts, "skill"),
    };
    let message = format!("{file} is out of date in {what}; `skillbelt lock` updates it");
    Err(Error::new(ErrorCode::Conflict, message))
}

/// The lock file's text and lock. One that isn't needed may be missing, or damaged by a merge.
fn earlier(context: &Context, is_needed: bool) -> Result<Option<(String, Snapshot)>> {
    match context.read_lock() {
        Ok(earlier) => Ok(Some(earlier)),
        Err(error) if is_needed || error.code() != ErrorCode::ConfigurationInvalid => Err(error),
        Err(_) if !context.lock_file().exists() => Ok(None),
        Err(error) if was_a_lock(&context.lock_file()) => {
            let message = format!("{error}; it is written afresh");
            output::warn(&Diagnostic::warning("lock_replaced", message));
            Ok(None)
        }
        Err(error) => {
            let message = format!("{error}; name another file, or delete this one");
            Err(Error::new(error.code(), message))
        }
    }
}

fn was_a_lock(file: &Path) -> bool {
    let Ok(bytes) = std::fs::read(file) else { return false };
    let text = encoding_rs::UTF_8.decode(&bytes).0;
    text.trim().is_empty() || text.contains("skillbelt_snapshot") || text.contains("<<<<<<<")
}

async fn warn_of_unpinned(toolkit: &Toolkit, pins: &[Value]) {
    let ids: HashSet<_> =
        pins.iter().map(|pin| pin.get("id").unwrap_or(&pin["name"]).as_str()).collect();
    for (entry, _) in toolkit.skills().filter(|(entry, _)| !ids.contains(&Some(entry.id()))) {
        if let Err(error) = toolkit.session().activate(entry.id()).await {
            output::warn(&Diagnostic::warning("not_locked", format!("left out {error}")));
        }
    }
}

/// Indented and with the line ends that it had, since a lock file is reviewed in diffs.
fn write(file: &Path, lock: &Value, earlier: Option<&str>) -> Result<()> {
    let end = if earlier.is_some_and(|text| text.contains("\r\n")) { "\r\n" } else { "\n" };
    // A link stays one.
    let file = &file.canonicalize().unwrap_or_else(|_| file.to_owned());
    let staged = file.with_added_extension("new");
    std::fs::write(&staged, format!("{lock:#}\n").replace('\n', end))
        .and_then(|()| std::fs::rename(&staged, file))
        .map_err(|error| Error::new(ErrorCode::Io, format!("{}: {error}", file.display())))
}

fn show(drift: &Drift, diff: &str) {
    let style = match drift.change {
        DriftKind::Added => GREEN,
        DriftKind::Removed => RED,
        _ => YELLOW,
    };
    let versions = match (&drift.from, &drift.to) {
        (Some(from), Some(to)) if from != to => format!(" {from} -> {to}"),
        (_, Some(version)) | (Some(version), _) => format!(" {version}"),
        (None, None) => String::new(),
    };
    let (name, change) = (paint(BOLD, &drift.name), paint(style, drift.change));
    output::line(format_args!("{name}{}: {change}", safe(versions)));
    for line in diff.lines() {
        let style = match line.as_bytes().first() {
            Some(b'+') => GREEN,
            Some(b'-') => RED,
            Some(b' ') => PLAIN,
            _ => DIM,
        };
        output::line(paint(style, line));
    }
}

/// A unified diff of a skill's files, or why there is none.
async fn diff(drift: &Drift) -> String {
    if !matches!(drift.change, DriftKind::Added | DriftKind::Changed | DriftKind::Removed) {
        return String::new();
    }
    let sides = match (drift.before().await, drift.after().await) {
        (Ok(before), Ok(after)) => [before, after],
        (Err(error), _) => {
            return format!(
                "No diff: neither its source nor the cache has the pinned files ({})\n",
                error.code()
            );
        }
        (_, Err(error)) => return format!("No diff: {error}\n"),
    };
    let files = sides.iter().flatten().flat_map(Skill::resources).map(|file| file.path);
    let paths: BTreeSet<_> = files.chain(["SKILL.md"]).collect();
    let mut diff = String::new();
    for path in paths {
        let [old, new] = sides.each_ref().map(|skill| skill.as_ref()?.read_bytes(path).ok());
        if old != new {
            diff += &file_diff(&format!("{}/{path}", drift.name), old.as_deref(), new.as_deref());
        }
    }
    if let [Some(before), Some(after)] = &sides {
        diff += &unseen_in_diff(&before.audit(), &after.audit());
    } else if let [None, Some(added)] = &sides {
        diff += &unseen_in_diff(&Audit::default(), &added.audit());
    }
    if diff.is_empty() {
        diff += "No file's content differs: only an executable bit, the packing or whether it is hidden\n";
    }
    diff
}

/// What is new, and doesn't show in a diff of the text.
fn unseen_in_diff(before: &Audit, after: &Audit) -> String {
    let mut lines = String::new();
    for file in after.executables.iter().filter(|file| !before.executables.contains(file)) {
        lines += &format!("Now executable: {file}\n");
    }
    let known: HashSet<_> = before.hidden_text.iter().map(|it| (&it.file, &it.text)).collect();
    for new in after.hidden_text.iter().filter(|it| !it.reaches_model) {
        if !known.contains(&(&new.file, &new.text)) {
            lines += &format!("New invisible text at {}:{}: {}\n", new.file, new.line, new.text);
        }
    }
    lines
}

fn file_diff(path: &str, old: Option<&[u8]>, new: Option<&[u8]>) -> String {
    let text = |bytes| str::from_utf8(bytes).ok().filter(|text| !text.contains('\0'));
    let (Some(before), Some(after)) =
        (text(old.unwrap_or_default()), text(new.unwrap_or_default()))
    else {
        return format!("Binary file {path} differs\n");
    };
    let [before, after] = [before, after].map(|text| text.replace("\r\n", "\n"));
    if before == after && old.is_some() == new.is_some() {
        return format!("{path} differs only in line ends\n");
    }
    let label =
        |side, bytes: Option<_>| bytes.map_or("/dev/null".into(), |_| format!("{side}/{path}"));
    // Past the timeout, the diff is coarser but still correct.
    let diff = TextDiff::configure().timeout(Duration::from_secs(1)).diff_lines(&before, &after);
    format!("--- {}\n+++ {}\n{}", label("a", old), label("b", new), diff.unified_diff())
}
