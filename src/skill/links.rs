//! Markdown links that lead to no file in the skill.

use pulldown_cmark::{Event, LinkType, Options, Parser, Tag};

use super::{Files, MANIFEST, ResourcePath};
use crate::error::Diagnostic;

/// Each finding names its file relative to the skill.
pub(crate) fn broken(files: &Files) -> Vec<Diagnostic> {
    let mut found = Vec::new();
    for (path, file) in files.iter().filter(|(path, _)| path.media_type() == "text/markdown") {
        let Some(text) = file.text() else { continue };
        let (mut line, mut counted) = (1, 0);
        let options = Options::ENABLE_YAML_STYLE_METADATA_BLOCKS | Options::ENABLE_FOOTNOTES;
        for (event, span) in Parser::new_ext(text, options).into_offset_iter() {
            let Event::Start(
                Tag::Link { link_type, dest_url, .. } | Tag::Image { link_type, dest_url, .. },
            ) = event
            else {
                continue;
            };
            if let Some(why) =
                fault(files, path, &dest_url).filter(|_| link_type != LinkType::Email)
            {
                line += text[counted..span.start.max(counted)].matches('\n').count();
                counted = span.start.max(counted);
                let warning =
                    Diagnostic::warning("link_broken", format!("`{:.200}` {why}", &*dest_url));
                found.push(warning.in_file(path).at_line(line));
            }
        }
    }
    found
}

fn fault(files: &Files, from: &ResourcePath, link: &str) -> Option<&'static str> {
    // One long definition can be used by any number of links.
    let link = &link[..link.floor_char_boundary(4096)];
    let target = link.split(['#', '?']).next().unwrap_or_default();
    if target.is_empty() || target.contains(':') || target.starts_with("//") {
        return None;
    }
    let target = percent_encoding::percent_decode_str(target).decode_utf8_lossy();
    let exists = |path: &ResourcePath| {
        path.spellings()
            .any(|path| files.contains_key(&path) || path.contents(files).next().is_some())
    };
    // Authors write paths from the file or from the skill's root, and a model can follow both.
    let readings = [from.resolve(&target), ResourcePath::manifest().resolve(&target)];
    let is_root =
        || from.resolve(&format!("{target}/{MANIFEST}")) == Some(ResourcePath::manifest());
    match readings {
        _ if readings.iter().flatten().any(exists) || is_root() => None,
        [None, _] => Some("is outside the skill, so a model can't read it"),
        _ => Some("is not a file in the skill"),
    }
}
