//! Files that were picked or packed from a folder, held to the rules of that folder.

use std::collections::HashMap;
use std::path::Path;

use crate::catalog::index;
use crate::error::{ErrorCode, Result};
use crate::skill::{
    File, Files, IGNORE_FILE, Limits, Quota, ResourcePath, ignore_rules, ignore_verdict,
    is_manifest,
};

pub(super) fn gather(given: Vec<(ResourcePath, File)>) -> Result<Files> {
    let mut rules = HashMap::new();
    for (path, File { bytes, .. }) in &given {
        let file = Path::new(path.as_str());
        if let Some(folder) = file.parent().filter(|_| file.ends_with(IGNORE_FILE)) {
            rules.insert(folder, ignore_rules(bytes).map_err(|error| error.at(path))?);
        }
    }
    let ignores = |path: &Path, is_folder| {
        let layers = path.ancestors().skip(1).filter_map(|at| Some((at, rules.get(at)?)));
        ignore_verdict(layers, path, is_folder) == Some(true)
    };
    // A SKILL.md is left out only with its whole folder.
    let is_left_out = |file: &Path| match file.file_name().zip(file.parent()) {
        _ if file.ancestors().any(|folder| folder.ends_with(index::FOLDER)) => true,
        Some((name, folder)) if is_manifest(&name.to_string_lossy()) => ignores(folder, true),
        _ => ignores(file, false),
    };

    let (mut files, mut quota) = (Files::new(), Quota::new(&Limits::default()));
    for (path, file) in &given {
        if !path.is_private() && !is_left_out(Path::new(path.as_str())) {
            quota.admit(file.bytes.len() as u64)?;
            insert(&mut files, path.clone(), file.clone())?;
        }
    }
    Ok(files)
}

pub(super) fn insert(files: &mut Files, path: ResourcePath, file: File) -> Result<()> {
    if files.contains_key(&path) {
        return Err(ErrorCode::PathInvalid.error(format_args!("`{path}` is given twice")));
    }
    files.insert(path, file);
    Ok(())
}
