//! The Markdown links of a skill that a model may not be able to follow.

use pulldown_cmark::{Event, LinkType, Options, Parser, Tag};

use super::resolve::resolve_exactly;
use super::{Files, MANIFEST, ResourcePath, Target, Whose, resolve};
use crate::error::Diagnostic;

pub(crate) struct Link {
    pub path: String,
    file: ResourcePath,
    line: usize,
}

impl Link {
    /// The finding, if `target` is nothing to read. It names its file relative to the skill.
    pub(crate) fn fault<T>(&self, target: &Target<T>) -> Option<Diagnostic> {
        let why = match target {
            Target::File(_) | Target::Folder(_) | Target::Elsewhere(..) => return None,
            Target::Ambiguous(paths) => format!("could be `{}`", paths[..2].join("` or `")),
            Target::Outside => "is in no skill that a model can read".to_owned(),
            Target::Missing => "is not a file in the skill".to_owned(),
        };
        let warning = Diagnostic::warning("link_broken", format!("`{:.200}` {why}", self.path));
        Some(warning.in_file(&self.file).at_line(self.line))
    }
}

/// The findings for a skill that is checked alone, whose neighbours may yet be there.
pub(crate) fn broken(files: &Files) -> Vec<Diagnostic> {
    let fault = |link: &Link| {
        let neighbour = link.path.strip_prefix("../").and_then(|rest| rest.split('/').next());
        let whose = |name: &str| {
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
        let (mut line, mut counted) = (1, 0);
        let options = Options::ENABLE_YAML_STYLE_METADATA_BLOCKS | Options::ENABLE_FOOTNOTES;
        for (event, span) in Parser::new_ext(text, options).into_offset_iter() {
            let Event::Start(
                Tag::Link { link_type, dest_url, .. } | Tag::Image { link_type, dest_url, .. },
            ) = event
            else {
                continue;
            };
            // One long definition can be used by any number of links.
            let path = &dest_url[..dest_url.floor_char_boundary(4096)];
            if found.len() < MAX && link_type != LinkType::Email && !is_plain(files, file, path) {
                line += text[counted..span.start.max(counted)].matches('\n').count();
                counted = span.start.max(counted);
                found.push(Link { path: path.to_owned(), file: file.clone(), line });
            }
        }
    }
    found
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
