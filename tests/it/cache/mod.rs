//! The disk cache: its limits, its pins, and the faults of disks and processes.

mod disk;
mod faults;
#[cfg(unix)]
mod fire;

use std::path::PathBuf;

use crate::support::Tree;

/// The files in one of the folders of a cache that is in `tree`.
fn files(tree: &Tree, folder: &str) -> Vec<PathBuf> {
    tree.files().into_iter().filter(|file| file.parent().unwrap().ends_with(folder)).collect()
}
