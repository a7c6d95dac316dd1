//! The Markdown links and backticked paths of a skill that a model may not be able to follow.

use std::ops::Range;

use pulldown_cmark::{Event, LinkType, Options, Parser, Tag};

use super::resolve::resolve_exactly;
use super::{Files, MANIFEST, ResourcePath, SkillName, Target, Whose, resolve};
use crate::error::Diagnostic;

pub(crate) struct Link {
    pub path: String,
    /// For a path in backticks, the words around it that may name a skill, the likeliest first.
    pub names: Vec<String>,
    file: ResourcePath,
    line: usize,
    /// Whether it is only a path in backticks, which may not be meant for reading.
    is_code: bool,
}

impl Link {
    /// The finding, if `target` is nothing to read. It names its file relative to the skill.
    pub(crate) fn fault<T>(&self, target: &Target<T>) -> Option<Diagnostic> {
        let why = match target {
            Target::File(_) | Target::Folder(_) | Target::Elsewhere(..) => return None,
            Target::Ambiguous(_) | Target::Outside if self.is_code => return None,
            Target::Ambiguous(paths) => format!("could be `{}`", paths[..2].join("` or `")),
            Target::Outside => "is in no skill that a model can read".to_owned(),
            Target::Missing => "is not a file in the skill".to_owned(),
        };
        let code = if self.is_code { "path_missing" } else { "link_broken" };
        let warning = Diagnostic::warning(code, format!("`{:.200}` {why}", self.path));
        Some(warning.in_file(&self.file).at_line(self.line))
    }
}

/// The findings for a skill that is checked alone, whose neighbours may yet be there.
pub(crate) fn broken(files: &Files) -> Vec<Diagnostic> {
    let fault = |link: &Link| {
        let neighbour = link.path.strip_prefix("../").and_then(|rest| rest.split('/').next());
        let whose = |way: &[&str]| {
            let name = *way.last()?;
            (Some(name) == neighbour && !name.contains('.')).then_some(Whose::Other(()))
        };
        link.fault(&resolve(files, &link.path, whose))
    };
    doubtful(files).iter().filter_map(fault).collect()
}

/// Those that are no web address, and don't plainly lead from their file to another of the skill.
pub(crate) fn doubtful(files: &Files) -> Vec<Link> {
    // Each may cost a pass over the skill's text.
    const MAX: usize = 1000;
    let mut found = Vec::new();
    for (file, content) in files.iter().filter(|(path, _)| path.is_markdown()) {
        let Some(text) = content.text() else { continue };
        let (mut line, mut counted, mut link_end) = (1, 0, 0);
        let options = Options::ENABLE_YAML_STYLE_METADATA_BLOCKS | Options::ENABLE_FOOTNOTES;
        for (event, span) in Parser::new_ext(text, options).into_offset_iter() {
            let (target, is_code) = match event {
                Event::Start(
                    Tag::Link { link_type, dest_url, .. } | Tag::Image { link_type, dest_url, .. },
                ) if link_type != LinkType::Email => {
                    link_end = span.end;
                    (dest_url, false)
                }
                Event::Code(code) if span.start >= link_end && is_own_path(files, &code) => {
                    (code, true)
                }
                _ => continue,
            };
            // One long definition can be used by any number of links.
            let path = &target[..target.floor_char_boundary(4096)];
            if found.len() < MAX && !is_plain(files, file, path) {
                line += text[counted..span.start.max(counted)].matches('\n').count();
                counted = span.start.max(counted);
                let names = if is_code { names_near(text, span) } else { Vec::new() };
                found.push(Link {
                    path: path.to_owned(),
                    names,
                    file: file.clone(),
                    line,
                    is_code,
                });
            }
        }
    }
    found
}

fn names_near(text: &str, span: Range<usize>) -> Vec<String> {
    const REACH: usize = 120;
    let before = &text[text.floor_char_boundary(span.start.saturating_sub(REACH))..span.start];
    let after = &text[span.end..text.floor_char_boundary(span.end + REACH)];
    let is_break = |c: char| !c.is_alphanumeric() && c != '-';
    let words = before.rsplit(is_break).chain(after.split(is_break));
    words.filter(|word| word.contains('-') && SkillName::is_valid(word)).map(Into::into).collect()
}

/// Whether `code` names a file in one of the skill's own folders that isn't there as it is written.
/// Most paths in backticks are the user's project's, whose `scripts/` a skill may not share.
fn is_own_path(files: &Files, code: &str) -> bool {
    let path = code.trim_start_matches("./");
    let Some((folder, _)) = path.split_once('/') else { return false };
    let is_literal = path.chars().all(|c| c.is_alphanumeric() || "._-/".contains(c));
    let name = path.rsplit('/').next().and_then(|name| name.rsplit_once('.'));
    let is_file = name.is_some_and(|(stem, ending)| !stem.is_empty() && !ending.is_empty());
    let find = |path| resolve_exactly::<()>(files, path);
    let is_own = || folder == "references" || matches!(find(folder), Some(Target::Folder(_)));
    is_literal && is_file && !folder.is_empty() && is_own() && find(path).is_none()
}

fn is_plain(files: &Files, from: &ResourcePath, link: &str) -> bool {
    let target = link.split(['#', '?']).next().unwrap_or_default();
    if target.is_empty() || target.contains(':') || target.starts_with("//") {
        return true;
    }
    let target = percent_encoding::percent_decode_str(target).decode_utf8_lossy();
    let is_root = from.resolve(&format!("{target}/{MANIFEST}")) == Some(ResourcePath::manifest());
    is_root
        || from
            .resolve(&target)
            .is_some_and(|to| resolve_exactly::<()>(files, to.as_str()).is_some())
}
