//! The names of the skills in a folder that can't be loaded, which no namesake may take.

use std::collections::{BTreeSet, HashMap};
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use super::namesakes::precedence;
use crate::catalog::{Entry, Failed};
use crate::error::{Diagnostic, Severity};
use crate::skill::{Manifest, SkillName, is_manifest};

const MISMATCH: &str = "name_mismatch";

/// The names that each failed SKILL.md, folder or link may have cost, except where a skill among
/// `entries`, which are in order of precedence, would have won the name anyway.
pub(super) fn among(warnings: &[Diagnostic], entries: &[Entry], root: &Path) -> Vec<Failed> {
    let mut best = HashMap::new();
    for entry in entries {
        best.entry(&entry.name).or_insert(entry);
    }
    let mut failed = Vec::new();
    for why in warnings.iter().filter(|why| may_hide_a_skill(why)) {
        let Some(file) = why.file.as_deref().map(Path::new) else { continue };
        let is_file = is_manifest(&file.file_name().unwrap_or_default().to_string_lossy());
        let folder = if is_file { file.parent().unwrap_or(file) } else { file };
        let location =
            folder.strip_prefix(root).unwrap_or(folder).to_string_lossy().replace('\\', "/");
        // Either may be the one that agents know it by, since the typo may be in its name.
        let own = SkillName::normalise(&folder.file_name().unwrap_or_default().to_string_lossy());
        let mut names = BTreeSet::from_iter(stated_name(file).into_iter().chain(own.clone()));
        if why.code == MISMATCH {
            // The skill loads, so it has lost its folder's name only if that looks like a slip.
            let is_near = |own: &SkillName| names.iter().any(|name| is_slip(name, own));
            names = own.into_iter().filter(is_near).collect();
        }
        for name in names {
            let rank = |location| precedence(&name, location);
            if best.get(&name).is_none_or(|entry| rank(&entry.release.location) >= rank(&location))
            {
                failed.push(Failed { name, why: why.clone() });
            }
        }
    }
    failed
}

fn may_hide_a_skill(why: &Diagnostic) -> bool {
    let codes = ["link_dangling", "git_ignored", "submodule_missing", MISMATCH];
    why.severity == Severity::Error || codes.contains(&why.code.as_str())
}

fn is_slip(typed: &SkillName, meant: &SkillName) -> bool {
    strsim::damerau_levenshtein(typed.as_str(), meant.as_str()) == 1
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
