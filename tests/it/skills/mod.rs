//! Skills as people write them and keep them in folders.

mod commands;
mod discovery;
mod files;
mod forms;
mod git;
mod invisible;
mod invoking;
mod naming;
mod paths;
mod real;
mod references;
mod sessions;
mod standing;
mod validate;
mod watching;

use skillbelt::{Diagnostic, Session, Skill};

use crate::support::Tree;

pub fn names(session: &Session) -> Vec<&str> {
    session.catalog().entries().map(|entry| entry.id()).collect()
}

pub fn codes(session: &Session) -> Vec<&str> {
    session.warnings().map(|warning| warning.code.as_str()).collect()
}

/// What `validate` finds in a folder, each as `file:line code`.
pub async fn findings(tree: &Tree) -> Vec<String> {
    let show = |finding: Diagnostic| {
        let file = finding.file.unwrap().replace('\\', "/");
        let line = finding.line.map(|line| format!(":{line}")).unwrap_or_default();
        format!("{}{line} {}", &file[tree.root().as_os_str().len() + 1..], finding.code)
    };
    tree.session().await.validate().await.into_iter().map(show).collect()
}

pub fn paths(skill: &Skill) -> Vec<&str> {
    skill.resources().map(|resource| resource.path).collect()
}

#[cfg(unix)]
pub fn link(tree: &Tree, path: &str, target: impl AsRef<std::path::Path>) {
    let path = tree.path(path);
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::os::unix::fs::symlink(target, path).unwrap();
}
