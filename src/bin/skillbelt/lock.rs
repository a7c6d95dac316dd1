//! `skillbelt lock`

use std::collections::HashSet;

use serde_json::{Value, json};
use skillbelt::{Diagnostic, Error, ErrorCode, Result};

use crate::{Context, output, progress};

pub async fn run(context: &Context) -> Result<()> {
    let toolkit = context.toolkit(|policy| policy).await?;
    output::warn_of_losses(toolkit.session());
    let snapshot = progress::spin("Pinning", toolkit.lock()).await?.to_json();

    let file = context.lock_file();
    let failed = |why: String| Error::new(ErrorCode::Io, format!("{}: {why}", file.display()));
    // Indented, since a lock file is reviewed in diffs.
    let lock: Value = serde_json::from_str(&snapshot).map_err(|error| failed(error.to_string()))?;
    let staged = file.with_added_extension("new");
    std::fs::write(&staged, format!("{lock:#}\n"))
        .and_then(|()| std::fs::rename(&staged, &file))
        .map_err(|error| failed(error.to_string()))?;

    let pins = lock["skills"].as_array().into_iter().flatten();
    let ids: HashSet<_> = pins.map(|pin| pin.get("id").unwrap_or(&pin["name"]).as_str()).collect();
    for (entry, _) in toolkit.skills().filter(|(entry, _)| !ids.contains(&Some(entry.id()))) {
        if let Err(error) = toolkit.session().activate(entry.id()).await {
            output::warn(&Diagnostic::warning("not_locked", format!("left out {error}")));
        }
    }
    let pinned = ids.len();
    if context.json {
        output::json(&json!({ "file": file.display().to_string(), "skills": pinned }));
    } else {
        let skills = output::count(pinned, "skill");
        output::line(output::safe(format_args!("Pinned {skills} in {}", file.display())));
    }
    Ok(())
}
