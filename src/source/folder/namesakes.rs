//! Skills of one folder that come to the same name: which of them keeps it, and which are different
//! skills that need names of their own.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use super::disk;
use crate::catalog::Entry;
use crate::error::{Diagnostic, Result};
use crate::skill::{SkillName, essence, standing};

/// The folders in which a plugin keeps its `plugin.json`.
pub(super) const PLUGIN_FOLDERS: [&str; 3] = [".claude-plugin", ".codex-plugin", ".cursor-plugin"];

/// The original beats the copies that repositories keep of old versions, for other tools, in other
/// languages and as templates.
pub(super) fn precedence(name: &SkillName, location: &str) -> (bool, bool, bool, usize) {
    let mut parts = location.split('/');
    let depth = parts.clone().count();
    let in_dot_folder = parts.clone().any(|part| part.starts_with('.') && part != ".");
    let is_misnamed = parts.next_back().is_none_or(|last| last != "." && *name != last);
    (standing::retirement_by_place(location).is_some(), in_dot_folder, is_misnamed, depth)
}

/// The same, but a name is first of all the skill's whose author typed it so.
pub(super) fn rank(entry: &Entry) -> impl Ord + use<> {
    let (is_retired, in_dot_folder, is_misnamed, depth) =
        precedence(&entry.name, &entry.release.location);
    (is_retired, in_dot_folder, entry.declared.is_some(), is_misnamed, depth)
}

/// Renames each entry that is no copy of the earlier one whose name it has, with a warning.
pub(super) fn distinguish(entries: &mut [Entry]) -> Vec<Diagnostic> {
    let declared = |entry: &Entry| entry.declared.clone().unwrap_or_else(|| entry.name.to_string());
    let taken: HashSet<_> = entries.iter().map(|entry| entry.name.clone()).collect();
    let (mut firsts, mut warnings) = (HashMap::new(), Vec::new());
    for at in 0..entries.len() {
        let first = *firsts.entry(entries[at].name.clone()).or_insert(at);
        if first == at {
            continue;
        }
        let (first, entry) = (&entries[first], &entries[at]);
        let is_copy = first.description == entry.description && first.body == entry.body;
        let name = match &entry.plugin {
            _ if essence(&declared(first)) != essence(&declared(entry)) => {
                Some(entry.name.marked(&declared(entry)))
            }
            Some(plugin)
                if first.plugin != entry.plugin && (first.plugin.is_some() || !is_copy) =>
            {
                let name = SkillName::transliterate(&format!("{plugin}-{}", entry.name));
                let marked = || entry.name.marked(plugin.as_str());
                Some(name.filter(|name| !taken.contains(name)).unwrap_or_else(marked))
            }
            _ => None,
        };
        if let Some(name) = name.filter(|name| !taken.contains(name)) {
            let message = format!("another skill is `{}` too; this one is `{name}`", entry.name);
            let warning = Diagnostic::warning("name_taken", message);
            warnings.push(Diagnostic { file: entry.file.clone(), ..warning });
            let entry = &mut entries[at];
            entry.declared = Some(declared(entry));
            entry.name = name;
        }
    }
    warnings
}

/// The name of the plugin whose `plugin.json` is in `settings`, if there is one.
pub(super) fn plugin(settings: &Path) -> Result<Option<SkillName>> {
    let Some(bytes) = disk::settings(&settings.join("plugin.json"))? else { return Ok(None) };
    let json: serde_json::Value =
        serde_json::from_str(&encoding_rs::UTF_8.decode(&bytes).0).unwrap_or_default();
    let folder = || settings.parent()?.file_name()?.to_str();
    Ok([json["name"].as_str(), folder()].into_iter().flatten().find_map(SkillName::normalise))
}
