//! Reading values out of the config file, so that every error names its line and its path.

use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;

use crate::error::{Error, ErrorCode, Result};
use crate::skill::too_large;
use crate::{suggest, yaml};

const MAX_BYTES: u64 = 4 << 20;
/// Room for many agents that share settings through an anchor.
pub(super) const ALIAS_BYTES: usize = 4 << 20;

const NO_BREAK: &str = "; there is a no-break space where YAML needs a plain one";

pub(super) struct Document {
    pub file: PathBuf,
    pub text: String,
    value: Value,
}

impl Document {
    pub(super) fn read(file: &Path) -> Result<Arc<Self>> {
        Self::parse(file, read_text(file).map_err(|error| error.at(file.display()))?)
    }

    pub(super) fn parse(file: &Path, text: String) -> Result<Arc<Self>> {
        let value = yaml::parse(&text, ALIAS_BYTES).map_err(|fault| {
            let yaml::Fault { line, message, is_limit } = fault;
            let advice = advice(&text, line);
            let code =
                if is_limit { ErrorCode::LimitExceeded } else { ErrorCode::ConfigurationInvalid };
            code.error(format_args!("{}:{line}: {message}{advice}", file.display()))
        })?;
        Ok(Arc::new(Self { file: file.to_owned(), text, value }))
    }

    /// The same file as if it held `value`. Errors still name the lines that it has.
    #[cfg(feature = "server")]
    pub(super) fn saying(&self, value: Value) -> Arc<Self> {
        Arc::new(Self { file: self.file.clone(), text: self.text.clone(), value })
    }

    pub(super) fn root(self: &Arc<Self>) -> Node<'_> {
        Node { document: self, path: Vec::new(), value: &self.value }
    }

    /// `file:line: the.path`. It parses the file again, so no error should be made to be dropped.
    fn place(&self, path: &[String]) -> String {
        let file = self.file.display();
        // A key that was merged in with `<<` has no line of its own.
        let mut holders = (1..=path.len()).rev().map(|depth| &path[..depth]);
        match holders.find_map(|path| yaml::line_of(&self.text, path)) {
            Some(line) => format!("{file}:{line}: {}", path.join(".")),
            None => file.to_string(),
        }
    }
}

/// The cause of a syntax error, where it is hard to see. The parser may notice it a line late.
fn advice(text: &str, line: usize) -> &'static str {
    let near =
        |mark| text.lines().take(line).skip(line.saturating_sub(2)).any(|l| l.contains(mark));
    let causes = [
        ("\t", "; YAML can't be indented with tabs"),
        ("\u{a0}", NO_BREAK),
        ("```", "; remove the Markdown code fence"),
    ];
    causes.into_iter().find(|(mark, _)| near(*mark)).map_or("", |(_, advice)| advice)
}

/// A small text file, such as the config or a prompt.
pub(super) fn read_text(file: &Path) -> Result<String> {
    use std::io::Read;
    let mut bytes = Vec::new();
    let read =
        std::fs::File::open(file).and_then(|f| f.take(MAX_BYTES + 1).read_to_end(&mut bytes));
    if read.map_err(|error| ErrorCode::ConfigurationInvalid.error(error))? as u64 > MAX_BYTES {
        return Err(too_large("the file", MAX_BYTES));
    }
    match encoding_rs::UTF_8.decode(&bytes) {
        (text, _, false) if !text.contains('\0') => Ok(text.into_owned()),
        _ => {
            Err(ErrorCode::ConfigurationInvalid
                .error("the file is not UTF-8 text; save it as UTF-8"))
        }
    }
}

#[derive(Clone)]
pub(super) struct Node<'a> {
    document: &'a Arc<Document>,
    path: Vec<String>,
    pub value: &'a Value,
}

impl<'a> Node<'a> {
    pub(super) fn error(&self, message: impl Display) -> Error {
        self.locate(ErrorCode::ConfigurationInvalid.error(message))
    }

    pub(super) fn locate(&self, error: Error) -> Error {
        error.at(self.document.place(&self.path))
    }

    /// Says later where a key under this one is, without the cost of finding out now.
    pub(super) fn places(&self) -> impl Fn(&str) -> String + Send + Sync + 'static {
        let (document, path) = (self.document.clone(), self.path.clone());
        let keys: Vec<_> =
            self.value.as_object().into_iter().flat_map(|map| map.keys().cloned()).collect();
        move |key| {
            let below = keys.iter().filter(|present| *present == key);
            document.place(&path.iter().chain(below).cloned().collect::<Vec<_>>())
        }
    }

    /// The folder that the file's relative paths start from.
    pub(super) fn folder(&self) -> &'a Path {
        self.document.file.parent().unwrap_or(Path::new(""))
    }

    /// A key without a value counts as absent.
    pub(super) fn get(&self, key: &str) -> Option<Self> {
        Some(self.child(key, self.value.get(key).filter(|value| !value.is_null())?))
    }

    /// Reads a key with `read`, if it is there.
    pub(super) fn read<T>(
        &self,
        key: &str,
        read: impl FnOnce(&Self) -> Result<T>,
    ) -> Result<Option<T>> {
        self.get(key).as_ref().map(read).transpose()
    }

    pub(super) fn entries(&self) -> Result<Vec<(&'a str, Self)>> {
        match self.value {
            Value::Object(map) => {
                Ok(map.iter().map(|(k, v)| (k.as_str(), self.child(k, v))).collect())
            }
            Value::Null => Ok(Vec::new()),
            other => {
                let advice = other.as_str().filter(|text| text.contains('\u{a0}'));
                let advice = advice.map_or("", |_| NO_BREAK);
                Err(self.error(format_args!("expected `key: value` lines here{advice}")))
            }
        }
    }

    /// Refuses any key but these.
    pub(super) fn only(&self, keys: &[&str]) -> Result<()> {
        match self.entries()?.into_iter().find(|(key, _)| !keys.contains(key)) {
            Some((key, node)) => {
                Err(node
                    .error(format_args!("unknown key{}", suggest::hint(key, keys.iter().copied()))))
            }
            None => Ok(()),
        }
    }

    /// Among the host's keys, refuses one that is almost certainly meant to be one of `ours`.
    pub(super) fn no_near_miss(&self, ours: &[&str]) -> Result<()> {
        let fold = |key: &str| key.to_lowercase().replace(['_', '-'], "");
        for (key, node) in self.entries()?.into_iter().filter(|(key, _)| !ours.contains(key)) {
            let is_meant = |our: &&&str| {
                // `agent` and `source` are likely keys of a host's; `skils` is not.
                let slips = usize::from(our.starts_with("skills"));
                self.value.get(**our).is_none()
                    && key.len() < 64
                    && strsim::osa_distance(&fold(our), &fold(key)) <= slips
            };
            if let Some(meant) = ours.iter().find(is_meant) {
                return Err(node.error(format_args!("did you mean `{meant}`?")));
            }
        }
        Ok(())
    }

    pub(super) fn text(&self) -> Result<String> {
        match self.value {
            Value::String(text) => Ok(text.trim().to_owned()),
            // `1.10` would come out as `1.1`.
            Value::Number(number) if number.is_f64() => {
                Err(self.error("expected text or a whole number; put text in quotes"))
            }
            Value::Number(_) | Value::Bool(_) => Ok(self.value.to_string()),
            _ => Err(self.error("expected one value")),
        }
    }

    /// Text with `${NAME}` and `${NAME:-default}` taken from the environment.
    pub(super) fn expanded(&self) -> Result<String> {
        let text = self.text()?;
        let mut pieces = text.split("${");
        let mut expanded = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            let (variable, rest) =
                piece.split_once('}').ok_or_else(|| self.error("`${` has no `}`"))?;
            let (name, default) =
                variable.split_once(":-").map_or((variable, None), |(n, d)| (n, Some(d)));
            let value = std::env::var(name).ok().filter(|value| !value.trim().is_empty());
            let unset = || self.error(format_args!("the environment variable {name} is not set"));
            expanded.extend([value.as_deref().or(default).ok_or_else(unset)?.trim(), rest]);
        }
        Ok(expanded)
    }

    /// A list, a single value, or values with commas between them.
    pub(super) fn list(&self) -> Result<Vec<String>> {
        match self.value {
            Value::Array(items) => {
                let items = items.iter().filter(|item| !item.is_null());
                items.map(|value| Self { value, ..self.clone() }.text()).collect()
            }
            Value::Null => Ok(Vec::new()),
            Value::Object(_) => Err(self.error("expected a list of names")),
            _ => {
                let text = self.text()?;
                Ok(text
                    .split(',')
                    .map(str::trim)
                    .filter(|s| !s.is_empty())
                    .map(Into::into)
                    .collect())
            }
        }
    }

    pub(super) fn flag(&self) -> Result<bool> {
        let text = if self.value.is_string() { self.expanded()? } else { self.value.to_string() };
        parse_flag(&text).ok_or_else(|| self.error("expected `true` or `false`"))
    }

    /// For a key that takes a flag or something else.
    pub(super) fn as_flag(&self) -> Option<bool> {
        self.value.as_bool().or_else(|| parse_flag(self.value.as_str()?))
    }

    pub(super) fn number(&self) -> Result<usize> {
        let text = self.expanded()?.replace('_', "");
        text.parse().map_err(|_| self.error("expected a whole number, such as 4000"))
    }

    pub(super) fn duration(&self) -> Result<Duration> {
        let parsed = humantime::parse_duration(&self.expanded()?);
        parsed.map_err(|_| self.error("expected a duration with its unit, such as `30s` or `1h`"))
    }

    pub(super) fn size(&self) -> Result<u64> {
        let parsed = self.expanded()?.parse::<bytesize::ByteSize>();
        Ok(parsed.map_err(|_| self.error("expected a size, such as `512MiB`"))?.as_u64())
    }

    pub(super) fn path(&self) -> Result<PathBuf> {
        Ok(resolve(self.folder(), &self.expanded()?))
    }

    fn child(&self, key: &str, value: &'a Value) -> Self {
        let path = self.path.iter().cloned().chain([key.to_owned()]).collect();
        Self { document: self.document, path, value }
    }
}

fn parse_flag(text: &str) -> Option<bool> {
    match text.trim().to_lowercase().as_str() {
        "true" | "yes" | "on" => Some(true),
        "false" | "no" | "off" => Some(false),
        _ => None,
    }
}

/// A path as typed, from `base` or from `~`.
pub(super) fn resolve(base: &Path, typed: &str) -> PathBuf {
    match (typed.strip_prefix("~/"), dirs::home_dir()) {
        (Some(rest), Some(home)) => home.join(rest),
        _ if base.as_os_str().is_empty() => typed.into(),
        _ => base.join(typed).components().collect(),
    }
}
