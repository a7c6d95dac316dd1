//! What a skill is: its SKILL.md, name, digest and files. Nothing here does I/O.

pub(crate) mod archive;
mod audit;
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
mod resolve;
pub(crate) mod standing;
pub(crate) mod template;
mod visible;

pub use audit::{Audit, HiddenText};
pub(crate) use bundle::{Bundle, review};
pub use digest::Digest;
pub use files::Resource;
pub(crate) use files::{File, Files, Quota, check_layout};
pub use limits::Limits;
pub(crate) use limits::too_large;
pub(crate) use manifest::{Manifest, describe, one_line};
pub use name::SkillName;
pub(crate) use name::essence;
pub(crate) use path::{
    IGNORE_FILE, MANIFEST, ResourcePath, ignore_rules, ignore_verdict, is_manifest, is_private,
};
pub(crate) use resolve::{Target, Whose, resolve, resolve_exactly, resolve_within};
pub(crate) use visible::visible;
