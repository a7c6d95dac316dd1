//! What a path means, as a skill's author wrote it and a model repeats it. One with a single
//! possible meaning has that; one with two is never guessed at.

use std::collections::BTreeSet;

use super::{Files, MANIFEST, ResourcePath};

/// No real reference is longer, with its anchor.
const MAX_LEN: usize = 2048;

/// Which skill a folder's name in a path stands for.
pub(crate) enum Whose<T> {
    Own,
    Other(T),
}

#[derive(Debug)]
pub(crate) enum Target<T> {
    File(ResourcePath),
    /// With a `/` at its end, or empty for the skill's root.
    Folder(String),
    /// Another skill, and the rest of the path, to be resolved in that.
    Elsewhere(T, String),
    /// Each meaning, as a path that has only that one.
    Ambiguous(Vec<String>),
    /// It leaves the skill, and enters no other.
    Outside,
    Missing,
}

/// The meaning of `written` in the skill that has `files`. `whose` knows whether a path's first
/// parts end in a skill's folder.
pub(crate) fn resolve<T>(
    files: &Files,
    written: &str,
    whose: impl Fn(&[&str]) -> Option<Whose<T>>,
) -> Target<T> {
    // A path that looks like one of our tags was shown to the model escaped.
    let unescaped = || resolve_exactly(files, &written.replace("&lt;", "<"));
    if let Some(target) = resolve_exactly(files, written).or_else(unescaped) {
        return target;
    }
    let bare = undecorated(files, written);
    if written.len() > MAX_LEN || bare.is_empty() {
        return Target::Missing;
    }
    if bare.contains("://") {
        return Target::Outside;
    }
    let decoded = percent_encoding::percent_decode_str(&bare).decode_utf8_lossy();
    let Route { start, owner, parts } = Route::parse(&decoded);
    let path = parts.join("/");
    if let Some(Whose::Other(skill)) = owner.and_then(|name| whose(&[&name])) {
        return Target::Elsewhere(skill, path);
    }
    let mut meanings = match start {
        Start::Here => loosely(files, &path),
        Start::Root => from_root(files, &path),
        Start::Up(levels) => climbing(files, &bare, levels, &path),
        Start::Unknown => Vec::new(),
    };
    let named = if meanings.is_empty() || matches!(start, Start::Up(_)) {
        skill_in(&parts, start, whose)
    } else {
        None
    };
    match named {
        Some((at, Whose::Own)) if meanings.is_empty() => {
            let rest = parts[at + 1..].join("/");
            // A path from far away may be to a folder of the user's that has the skill's name.
            let is_far = at > 0 && matches!(start, Start::Root | Start::Unknown);
            meanings = if is_far { from_root(files, &rest) } else { loosely(files, &rest) };
            if meanings.is_empty() {
                return Target::Missing;
            }
        }
        Some((at, Whose::Other(skill))) if meanings.is_empty() => {
            let rest = parts[at + 1..].join("/");
            return Target::Elsewhere(skill, if rest.is_empty() { MANIFEST.into() } else { rest });
        }
        // A skill inside this one is among its files too, and so no second meaning.
        Some((at, Whose::Other(_)))
            if may_leave(files, &bare, start) && !is_nested(files, parts[at]) =>
        {
            meanings.push(format!("~/skills/{}", parts[at..].join("/")));
        }
        _ => {}
    }
    match (meanings.as_slice(), start) {
        ([one], _) => resolve_exactly(files, one).unwrap_or(Target::Missing),
        ([], Start::Here) => Target::Missing,
        ([], Start::Root) if !decoded.starts_with(['/', '\\']) => Target::Missing,
        ([], _) => Target::Outside,
        _ => Target::Ambiguous(meanings),
    }
}

/// The same, among one skill's files alone.
pub(crate) fn resolve_within<T>(files: &Files, written: &str) -> Target<T> {
    resolve(files, written, |_| None)
}

/// The file or folder that has exactly this path.
pub(crate) fn resolve_exactly<T>(files: &Files, path: &str) -> Option<Target<T>> {
    if matches!(path, "" | "." | "./" | "/") {
        return Some(Target::Folder(String::new()));
    }
    ResourcePath::parse(path).ok()?.spellings().find_map(|path| {
        if files.contains_key(&path) {
            return Some(Target::File(path));
        }
        let is_folder = path.contents(files).next().is_some();
        is_folder.then(|| Target::Folder(format!("{path}/")))
    })
}

/// Without the marks around it, its anchor or its line number.
fn undecorated(files: &Files, written: &str) -> String {
    let path = written.trim().trim_matches(['`', '"', '\'']);
    let path = path.trim_start_matches('@').trim_start_matches("file://");
    let path = path.trim_start_matches("skill://");
    let name = path.rfind('/').map_or(0, |at| at + 1);
    // As in `C#.md`.
    if path[name..].contains('#') && !loosely(files, &path[name..]).is_empty() {
        return path.to_owned();
    }
    let end = path[name..].find(['#', '?']).map_or(path.len(), |at| name + at);
    let is_line = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit() || byte == b'-');
    match path[..end].rsplit_once(':') {
        Some((path, line)) if is_line(line) => path.to_owned(),
        _ => path[..end].to_owned(),
    }
}

struct Route<'a> {
    start: Start,
    /// The name in a placeholder such as `${DOCX_SKILL_DIR}`.
    owner: Option<String>,
    /// Without `.` and `..`.
    parts: Vec<&'a str>,
}

#[derive(Clone, Copy)]
enum Start {
    /// The folder of whichever file has the path.
    Here,
    /// So many folders above that.
    Up(usize),
    /// A placeholder for the skill's folder, or a `/`.
    Root,
    /// A home folder, a drive, or another placeholder.
    Unknown,
}

impl<'a> Route<'a> {
    fn parse(path: &'a str) -> Self {
        let mut given = path.split(['/', '\\']).peekable();
        let is_anchor = |first: &&str| {
            first.is_empty()
                || first.starts_with(['$', '{', '<', '[', '%', '~'])
                || first.ends_with(':')
                || first.ends_with("SKILL_DIR")
        };
        let anchor = given.next_if(is_anchor).map(str::to_lowercase);
        let (mut parts, mut levels) = (Vec::new(), 0);
        for part in given {
            match part {
                "" | "." => {}
                ".." => levels += usize::from(parts.pop().is_none()),
                name => parts.push(name),
            }
        }
        let is_own = |anchor: &str| {
            let words = ["skill", "basedir", "base_dir"];
            // Authors mean either by it, and a file at its top is likelier the plugin's.
            (anchor.contains("plugin_root") && parts.len() > 1)
                || anchor.is_empty()
                || (words.iter().any(|w| anchor.contains(w)) && !anchor.contains("skills"))
        };
        let owner = anchor.as_deref().and_then(|anchor| Some(anchor.split_once("skill")?.0));
        let owner = owner.map(|name| name.trim_matches(|c: char| !c.is_alphanumeric()));
        let is_name = |name: &&str| !matches!(*name, "" | "claude" | "codex" | "this");
        let owner = owner.filter(is_name).map(|name| name.replace('_', "-"));
        let start = match (anchor, levels) {
            (None, 0) => Start::Here,
            (None, levels) => Start::Up(levels),
            (Some(anchor), 0) if is_own(&anchor) => Start::Root,
            (Some(_), _) => Start::Unknown,
        };
        Self { start, owner, parts }
    }
}

/// What `path` names from the skill's root, or else from any folder in it.
fn loosely(files: &Files, path: &str) -> Vec<String> {
    let found = from_root(files, path);
    if !found.is_empty() {
        return found;
    }
    let endings = [format!("/{path}"), format!("/{path}.md")];
    first_found(files, &endings, |name, ending| name.ends_with(ending))
}

/// What `path` names from the skill's root, in any letter case and with or without its `.md`.
fn from_root(files: &Files, path: &str) -> Vec<String> {
    if resolve_exactly::<()>(files, path).is_some() {
        return vec![path.to_owned()];
    }
    first_found(files, &[path.to_owned(), format!("{path}.md")], |name, path| name == path)
}

/// The files that `fit` the first of `forms` that any fits, whatever their letter case.
fn first_found(files: &Files, forms: &[String], fit: fn(&str, &str) -> bool) -> Vec<String> {
    let fitting = |form: &String| {
        let form = form.to_lowercase();
        let paths = files.keys().filter(|path| fit(&path.as_str().to_lowercase(), &form));
        paths.map(ResourcePath::to_string).collect::<Vec<_>>()
    };
    forms.iter().map(fitting).find(|found| !found.is_empty()).unwrap_or_default()
}

/// What `path` names `levels` above the files that have it as `written`, or if none has, above any.
fn climbing(files: &Files, written: &str, levels: usize, path: &str) -> Vec<String> {
    let mut starts: Vec<_> = writers(files, written).collect();
    if starts.is_empty() {
        starts = files.keys().collect();
    }
    let above = |file: &ResourcePath| {
        let parts: Vec<_> = file.as_str().split('/').collect();
        let kept = &parts[..parts.len().checked_sub(levels + 1)?];
        Some([kept, &[path]].concat().join("/"))
    };
    let readings: BTreeSet<_> = starts.into_iter().filter_map(above).collect();
    let exact = readings.iter().filter(|path| resolve_exactly::<()>(files, path).is_some());
    let exact: Vec<_> = exact.cloned().collect();
    if !exact.is_empty() {
        return exact;
    }
    let readings: BTreeSet<_> = readings.iter().map(|path| path.to_lowercase()).collect();
    let fits = |path: &String| {
        let path = path.to_lowercase();
        readings.contains(&path) || path.strip_suffix(".md").is_some_and(|p| readings.contains(p))
    };
    files.keys().map(ResourcePath::to_string).filter(fits).collect()
}

/// The Markdown files in which `path` stands, and not as the end of a longer one.
fn writers<'a>(files: &'a Files, path: &str) -> impl Iterator<Item = &'a ResourcePath> {
    let has =
        move |text: &str| text.match_indices(path).any(|(at, _)| !text[..at].ends_with("../"));
    let found =
        files.iter().filter(move |(path, file)| path.is_markdown() && file.text().is_some_and(has));
    found.map(|(path, _)| path)
}

/// Whether `written` climbs out of the skill from a file that has it, or none has it to tell by.
fn may_leave(files: &Files, written: &str, start: Start) -> bool {
    let depth = writers(files, written).map(|file| file.as_str().matches('/').count()).min();
    matches!(start, Start::Up(levels) if depth.is_none_or(|depth| depth < levels))
}

fn is_nested(files: &Files, folder: &str) -> bool {
    !loosely(files, &format!("{folder}/{MANIFEST}")).is_empty()
}

/// The part of a path that is a skill's folder. In a path that stays where it starts, only the first
/// part can be, or one in a folder of skills: `references/pdf/x.md` is not the skill `pdf`'s.
fn skill_in<T>(
    parts: &[&str],
    start: Start,
    whose: impl Fn(&[&str]) -> Option<Whose<T>>,
) -> Option<(usize, Whose<T>)> {
    let holds_skills = |at: &usize| parts[*at].to_lowercase().ends_with("skills");
    let shelves: Vec<_> = (0..parts.len()).filter(holds_skills).collect();
    let has_manifest = parts.last().is_some_and(|last| super::is_manifest(last));
    let may_be = |at: &usize| match start {
        Start::Up(_) => true,
        Start::Here if *at == 0 => parts.len() > 1,
        _ => {
            let is_parent = has_manifest && at + 2 == parts.len();
            *at == 0 || is_parent || shelves.first().is_some_and(|shelf| shelf < at)
        }
    };
    // A category can have a skill's name, so the surest places come first.
    let parent = parts.len().checked_sub(2).filter(|_| has_manifest);
    let shelved = shelves.iter().rev().map(|shelf| shelf + 1).filter(|at| *at < parts.len());
    let places = parent.into_iter().chain(shelved).chain(0..parts.len());
    let by_place = places.filter(may_be).find_map(|at| Some((at, whose(&parts[..=at])?)));
    // An export is known wherever it is, and so is the skill itself in a path from far away.
    let anywhere = |(at, part): (usize, &&str)| match (exported(part), start) {
        (Some(name), _) => Some((at, whose(&[name])?)),
        (None, Start::Root | Start::Unknown) => {
            matches!(whose(&parts[..=at])?, Whose::Own).then_some((at, Whose::Own))
        }
        _ => None,
    };
    by_place.or_else(|| parts.iter().enumerate().find_map(anywhere))
}

/// The skill's name in that of a folder that it was exported to: `NAME-` and 12 digits of its digest.
fn exported(folder: &str) -> Option<&str> {
    let (name, digest) = folder.rsplit_once('-')?;
    (digest.len() == 12 && digest.bytes().all(|byte| byte.is_ascii_hexdigit())).then_some(name)
}
