//! Skills as people write them and keep them in folders.

mod commands;
mod discovery;
mod files;
mod forms;
mod real;
mod sessions;
mod validate;

use skillbelt::{Session, Skill};

pub fn names(session: &Session) -> Vec<&str> {
    session.catalog().entries().map(|entry| entry.id()).collect()
}

pub fn codes(session: &Session) -> Vec<&str> {
    session.warnings().map(|warning| warning.code.as_str()).collect()
}

pub fn paths(skill: &Skill) -> Vec<&str> {
    skill.resources().map(|resource| resource.path).collect()
}

#[cfg(unix)]
pub fn link(tree: &crate::support::Tree, path: &str, target: impl AsRef<std::path::Path>) {
    let path = tree.path(path);
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::os::unix::fs::symlink(target, path).unwrap();
}
