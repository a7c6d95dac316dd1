//! Making YAML text say something new with the fewest changes. The result is parsed again, and is
//! given out only if it means exactly what was wanted.

use std::collections::{HashMap, HashSet};

use serde_json::{Map, Value};
use similar::{Algorithm, DiffOp, capture_diff_slices};
use yaml_edit::{Mapping, Sequence, YamlFile};

use super::json;
use crate::config::node::ALIAS_BYTES;
use crate::yaml;

type Object = Map<String, Value>;

/// How many keys lead to an agent's `skills`. What lies above may hold the host's own values.
const OURS: usize = 3;

/// `text`, which says `old`, changed to say `new`.
pub(super) fn apply(text: &str, old: &Value, new: &Value) -> Option<String> {
    let patched = json::apply(text, old, new).or_else(|| edit_yaml(text, old, new))?;
    (yaml::parse(&patched, ALIAS_BYTES).ok()? == *new).then_some(patched)
}

fn edit_yaml(text: &str, old: &Value, new: &Value) -> Option<String> {
    let mut unix = text.replace("\r\n", "\n");
    if !unix.is_empty() && !unix.ends_with('\n') {
        unix.push('\n');
    }
    let edited = match old.as_object() {
        Some(old) => {
            let file: YamlFile = unix.parse().ok()?;
            update(&file.document()?.as_mapping()?, old, new.as_object()?, 1)?;
            file.to_string()
        }
        None => format!("{unix}{}", mapping(new.as_object()?, false)?),
    };
    Some(keep_lines(text, &edited))
}

fn update(node: &Mapping, old: &Object, new: &Object, depth: usize) -> Option<()> {
    for (key, value) in new.iter().filter(|(key, value)| old.get(*key) != Some(value)) {
        let key = key.as_str();
        match (old.get(key), value, node.get_mapping(key), node.get_sequence(key)) {
            (Some(Value::Object(old)), Value::Object(new), Some(inner), _) if !old.is_empty() => {
                update(&inner, old, new, depth + 1)?;
            }
            (Some(Value::Array(old)), Value::Array(new), _, Some(list)) if !new.is_empty() => {
                update_list(&list, old, new)?;
            }
            // The short form of `skills` becomes `names` in the long one, comments and all.
            (Some(names @ Value::Array(_)), Value::Object(new), _, Some(list)) => {
                let long = empty_mapping(node.is_flow_style());
                long.set("names", list);
                node.set(key, long);
                let old = Object::from_iter([("names".to_owned(), names.clone())]);
                update(&node.get_mapping(key)?, &old, new, depth + 1)?;
            }
            // Writing out an alias would copy the host's values, and drop their tags.
            (Some(Value::Object(old)), ..) if depth < OURS && !old.is_empty() => return None,
            _ => set(node, key, value, node.is_flow_style())?,
        }
    }
    for key in old.keys().filter(|key| !new.contains_key(*key)) {
        node.remove(key.as_str())?;
    }
    Some(())
}

fn update_list(list: &Sequence, old: &[Value], new: &[Value]) -> Option<()> {
    let texts = |items: &[Value]| items.iter().map(Value::to_string).collect::<Vec<_>>();
    let mut at = 0;
    for step in capture_diff_slices(Algorithm::Myers, &texts(old), &texts(new)) {
        if let DiffOp::Equal { len, .. } = step {
            at += len;
            continue;
        }
        for item in &new[step.new_range()] {
            list.insert(at, item.as_str()?);
            at += 1;
        }
        step.old_range().try_for_each(|_| list.remove(at).map(drop))?;
    }
    Some(())
}

fn set(node: &Mapping, key: &str, value: &Value, is_flow: bool) -> Option<()> {
    match value {
        Value::Object(entries) => node.set(key, mapping(entries, is_flow)?),
        Value::Array(items) => {
            let list = Sequence::new_flow();
            items.iter().try_for_each(|item| item.as_str().map(|item| list.push(item)))?;
            node.set(key, list);
        }
        Value::String(text) => node.set(key, text.as_str()),
        Value::Bool(flag) => node.set(key, *flag),
        other => node.set(key, other.as_i64()?),
    }
    Some(())
}

fn mapping(entries: &Object, is_flow: bool) -> Option<Mapping> {
    let node = empty_mapping(is_flow);
    entries.iter().try_for_each(|(key, value)| set(&node, key, value, is_flow))?;
    Some(node)
}

fn empty_mapping(is_flow: bool) -> Mapping {
    if is_flow { Mapping::new_flow() } else { Mapping::new_pending_block() }
}

/// Gives `edited` the line ends of `original`, the comments that went with a replaced value, and
/// the comment of a list item that moved.
fn keep_lines(original: &str, edited: &str) -> String {
    let newline = if original.contains("\r\n") { "\r\n" } else { "\n" };
    let whole: Vec<_> = original.split_inclusive('\n').collect();
    let (old, new): (Vec<_>, Vec<_>) = (original.lines().collect(), edited.lines().collect());
    let steps = capture_diff_slices(Algorithm::Patience, &old, &new);

    let kept: HashSet<_> = new.iter().collect();
    let dropped_items = old.iter().filter(|l| l.trim_start().starts_with('-') && !kept.contains(l));
    let mut commented: HashMap<_, _> = dropped_items
        .filter_map(|line| Some((line.split_once(" #")?.0.trim_end(), *line)))
        .collect();

    let mut text = String::new();
    let is_change = |step: &&DiffOp| !matches!(step, DiffOp::Equal { .. });
    let written = steps.iter().filter(is_change).flat_map(|step| &new[step.new_range()]);
    let moved: HashSet<_> = written.map(|line| line.trim()).collect();
    let is_lost = |comment: &str| !moved.iter().any(|line| line.ends_with(comment.trim()));
    for step in steps {
        if is_change(&&step) {
            let comments = old[step.old_range()].iter().filter_map(|line| lasting_comment(line));
            text.extend(comments.filter(|comment| is_lost(comment)).map(|line| line + newline));
        }
        for (offset, line) in new[step.new_range()].iter().enumerate() {
            match step {
                DiffOp::Equal { old_index, .. } => text += whole[old_index + offset],
                _ => text += commented.remove(line).unwrap_or(line),
            }
            if !text.ends_with('\n') || line.is_empty() && !matches!(step, DiffOp::Equal { .. }) {
                text += newline;
            }
        }
    }
    text
}

/// A comment that is about more than its line, as a line of its own: one that stands alone, or
/// follows a bracket of a list that spans several lines.
fn lasting_comment(line: &str) -> Option<String> {
    let content = line.trim_start();
    if content.starts_with('#') {
        return Some(line.to_owned());
    }
    let (code, comment) = content.split_once(" #")?;
    let is_open = code.matches(['[', '{']).count() != code.matches([']', '}']).count();
    is_open.then(|| format!("{}#{comment}", &line[..line.len() - content.len()]))
}
