//! Which keys each kind of source takes. None is accepted and then ignored.

use super::node::Node;
use crate::error::Result;

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Folder,
    Origin,
    Git,
    Library,
}

use Kind::{Folder, Git, Library, Origin};

type Check = fn(&Node<'_>) -> Result<()>;

const TEXT: Check = |node| node.text().map(drop);
const FLAG: Check = |node| node.flag().map(drop);
const DURATION: Check = |node| node.duration().map(drop);
const HOSTS: Check = |node| node.list().map(drop);

const KEYS: &[(&str, &[Kind], Check)] = &[
    ("url", &[Folder, Origin, Git, Library], TEXT),
    ("path", &[Folder, Origin, Git, Library], TEXT),
    ("optional", &[Folder], FLAG),
    ("stale", &[Origin, Git, Library], DURATION),
    ("timeout", &[Origin, Git, Library], DURATION),
    ("max_age", &[Git], DURATION),
    ("headers", &[Origin], |node| node.entries().map(drop)),
    ("scope", &[Origin], TEXT),
    ("retries", &[Origin], |node| node.number().map(drop)),
    ("allow_unverified", &[Origin], FLAG),
    ("allow_http", &[Origin], HOSTS),
    ("allow_private", &[Origin], HOSTS),
];

/// Whether a value comes from the environment, and so may be right on another machine.
pub(super) fn varies(node: &Node<'_>) -> bool {
    node.value.as_str().is_some_and(|text| text.contains("${"))
}

/// Refuses an unknown key, and a value that is wrong whatever the source and the machine.
pub(super) fn check_values(source: &Node<'_>) -> Result<()> {
    source.only(&Vec::from_iter(KEYS.iter().map(|(key, ..)| *key)))?;
    if let (Some(_), Some(path)) = (source.get("url"), source.get("path")) {
        return Err(path.error("give a `url` or a `path`, not both"));
    }
    for (key, _, check) in KEYS {
        if let Some(node) = source.get(key).filter(|node| !varies(node)) {
            check(&node)?;
        }
    }
    Ok(())
}

/// Refuses a key that would do nothing for a source of this [`kind`](crate::source::Source::kind).
pub(super) fn check_kind(source: &Node<'_>, kind: &str) -> Result<()> {
    let kind = match kind {
        "folder" => Folder,
        "origin" => Origin,
        "git" => Git,
        _ => Library,
    };
    for (key, kinds, _) in KEYS {
        if let Some(node) = source.get(key)
            && !kinds.contains(&kind)
        {
            let kinds: Vec<_> = kinds.iter().map(|kind| kind.name()).collect();
            let (this, others) = (kind.name(), kinds.join(" or "));
            return Err(node.error(format_args!("{this} has no such setting; it is for {others}")));
        }
    }
    Ok(())
}

impl Kind {
    fn name(self) -> &'static str {
        match self {
            Folder => "a folder",
            Origin => "an origin",
            Git => "a git source",
            Library => "a library",
        }
    }
}
