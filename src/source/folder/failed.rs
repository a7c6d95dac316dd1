//! The names of the skills in a folder that can't be loaded, which no namesake may take.

use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use super::precedence;
use crate::catalog::{Entry, Failed};
use crate::error::{Diagnostic, Severity};
use crate::skill::{Manifest, SkillName, is_manifest};

/// One for each error about a SKILL.md or a folder, unless a skill among `entries` would have won
/// its name anyway.
pub(super) fn among(warnings: &[Diagnostic], entries: &[Entry], root: &Path) -> Vec<Failed> {
    let failed = |why: &Diagnostic| {
        let file = Path::new(why.file.as_deref()?);
        let is_file = is_manifest(&file.file_name()?.to_string_lossy());
        let folder = if is_file { file.parent()? } else { file };
        let name = stated_name(file)
            .or_else(|| SkillName::normalise(&folder.file_name()?.to_string_lossy()))?;
        let location = folder.strip_prefix(root).ok()?.to_string_lossy().replace('\\', "/");
        let wins = |entry: &Entry| {
            entry.name == name
                && precedence(&name, &entry.release.location) < precedence(&name, &location)
        };
        if entries.iter().any(wins) { None } else { Some(Failed { name, why: why.clone() }) }
    };
    warnings
        .iter()
        .filter(|warning| warning.severity == Severity::Error)
        .filter_map(failed)
        .collect()
}

/// The `name:` line of a frontmatter that doesn't parse as a whole.
fn stated_name(manifest: &Path) -> Option<SkillName> {
    if manifest.is_symlink() || !manifest.is_file() {
        return None;
    }
    let file = std::fs::File::open(manifest).ok()?.take(Manifest::MAX_BYTES);
    let mut lines = BufReader::new(file).lines().map_while(Result::ok);
    lines.find_map(|line| SkillName::normalise(line.strip_prefix("name:")?.split(" #").next()?))
}
