//! Changing a config that is JSON, so that it stays JSON and keeps its layout.

use std::collections::HashMap;
use std::ops::Range;

use serde_json::Value;
use serde_json::value::RawValue;

/// `text`, a JSON value that says `old`, changed to say `new`. `None` if it isn't JSON.
pub(super) fn apply(text: &str, old: &Value, new: &Value) -> Option<String> {
    let members: HashMap<String, &RawValue> = serde_json::from_str(text).ok()?;
    let (old, new) = (old.as_object()?, new.as_object()?);
    let span = |key: &String| -> Option<Range<usize>> {
        let value = members.get(key)?.get();
        let start = value.as_ptr().addr() - text.as_ptr().addr();
        Some(start..start + value.len())
    };

    // Each member is taken with the space and the key before its value, and without its comma.
    let open = text.find('{')? + 1;
    let (mut written, mut end) = (Vec::new(), open);
    for (key, before) in old {
        let value = span(key)?;
        let lead = text.get(end..value.start)?;
        let lead = if end == open { lead } else { lead.split_once(',')?.1 };
        end = value.end;
        let Some(after) = new.get(key) else { continue };
        let value = match &text[value] {
            same if before == after => same.to_owned(),
            other => apply(other, before, after).unwrap_or_else(|| one_line(after)),
        };
        written.push(format!("{lead}{value}"));
    }
    let first = &text[open..];
    let indent = &first[..first.len() - first.trim_start().len()];
    for (key, value) in new.iter().filter(|(key, _)| !old.contains_key(*key)) {
        let space = if indent.is_empty() && !written.is_empty() { " " } else { indent };
        written.push(format!("{space}{}", member(key, value)));
    }
    Some(format!("{}{}{}", &text[..open], written.join(","), &text[end..]))
}

fn member(key: &str, value: &Value) -> String {
    format!("{}: {}", Value::from(key), one_line(value))
}

fn one_line(value: &Value) -> String {
    match value {
        Value::Array(items) => {
            format!("[{}]", items.iter().map(one_line).collect::<Vec<_>>().join(", "))
        }
        Value::Object(members) => {
            let members: Vec<_> = members.iter().map(|(key, value)| member(key, value)).collect();
            format!("{{{}}}", members.join(", "))
        }
        scalar => scalar.to_string(),
    }
}
