//! What a skill is: its SKILL.md, name, digest and files. Nothing here does I/O.

pub(crate) mod archive;
mod bundle;
pub(crate) mod cases;
mod digest;
mod files;
mod frontmatter;
mod limits;
pub(crate) mod links;
mod manifest;
mod name;
mod path;

pub(crate) use bundle::Bundle;
pub use digest::Digest;
pub use files::Resource;
pub(crate) use files::{File, Files, Quota, check_layout};
pub use limits::Limits;
pub(crate) use limits::too_large;
pub(crate) use manifest::{Manifest, one_line};
pub use name::SkillName;
pub(crate) use path::{
    IGNORE_FILE, MANIFEST, ResourcePath, ignore_rules, ignore_verdict, is_manifest, is_private,
};
