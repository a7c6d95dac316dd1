//! Files that were picked or packed from a folder, held to the rules of that folder.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use crate::catalog::index;
use crate::error::{Diagnostic, ErrorCode, Result};
use crate::skill::{
    File, Files, IGNORE_FILE, Limits, MANIFEST, Quota, ResourcePath, ignore_rules, ignore_verdict,
    is_manifest,
};
use crate::source::folder::gitignore::{self, GitRules};

/// The files to keep, and a warning for each that is left out because git would ignore it.
pub(super) fn gather(given: Vec<(ResourcePath, File)>) -> Result<(Files, Vec<Diagnostic>)> {
    let (mut rules, mut git_rules, mut skills) = (HashMap::new(), HashMap::new(), HashSet::new());
    for (path, File { bytes, .. }) in &given {
        let file = Path::new(path.as_str());
        let folder = file.parent().unwrap_or(file);
        match path.as_str().rsplit('/').next().unwrap_or_default() {
            IGNORE_FILE => {
                drop(rules.insert(folder, ignore_rules(bytes).map_err(|error| error.at(path))?))
            }
            gitignore::FILE => {
                git_rules.entry(folder).or_insert_with(GitRules::default).add(folder, bytes)
            }
            name if is_manifest(name) => drop(skills.insert(folder)),
            _ => {}
        }
    }
    let verdict = |path: &Path, is_folder| {
        let layers = path.ancestors().skip(1).filter_map(|at| Some((at, rules.get(at)?)));
        ignore_verdict(layers, path, is_folder)
    };
    let ignores = |path: &Path, is_folder| verdict(path, is_folder) == Some(true);
    // A skill that was picked is wanted, even if git ignores it whole.
    let git_ignores = |file: &Path| match file.ancestors().find(|folder| skills.contains(folder)) {
        Some(skill) if verdict(file, false).is_none() => {
            let layers = Vec::from_iter(file.ancestors().filter_map(|at| git_rules.get(at)));
            let rules = GitRules::nested(layers.into_iter().rev());
            rules.sparing(&skill.join(MANIFEST))?.ignore(file, false)
        }
        _ => Ok(false),
    };
    // A SKILL.md is left out only with its whole folder.
    let is_left_out = |file: &Path| match file.file_name().zip(file.parent()) {
        _ if file.ancestors().any(|folder| folder.ends_with(index::FOLDER)) => true,
        Some((name, folder)) if is_manifest(&name.to_string_lossy()) => ignores(folder, true),
        _ => ignores(file, false),
    };

    let (mut files, mut quota) = (Files::new(), Quota::new(&Limits::default()));
    let mut warnings = Vec::new();
    for (path, file) in &given {
        if path.is_private() || is_left_out(Path::new(path.as_str())) {
            continue;
        }
        if git_ignores(Path::new(path.as_str()))? {
            warnings.push(gitignore::finding().in_file(path));
        } else {
            quota.admit(file.bytes.len() as u64)?;
            insert(&mut files, path.clone(), file.clone())?;
        }
    }
    Ok((files, warnings))
}

pub(super) fn insert(files: &mut Files, path: ResourcePath, file: File) -> Result<()> {
    if files.contains_key(&path) {
        return Err(ErrorCode::PathInvalid.error(format_args!("`{path}` is given twice")));
    }
    files.insert(path, file);
    Ok(())
}
