//! Changing the config file in place. What isn't meant to change keeps its bytes, and a `${NAME}`
//! is never resolved.

mod json;
mod patch;
mod skills;

use std::fmt;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::Value;
pub use skills::{AgentSkills, Chosen};

use super::node::{Document, Node};
use super::{Skills, SkillsBuilder, backend};
use crate::error::{Error, ErrorCode, Result};
use crate::skill::Digest;
use crate::sync::blocking;

/// A copy of a config file, to change and [save](Self::save). Comments, layout and the host's own
/// keys stay as they are. A change that can't be made without altering another value is refused.
///
/// ```
/// use skillbelt::server::{Chosen, ConfigFile};
///
/// # #[tokio::main] async fn main() -> skillbelt::Result<()> {
/// # let folder = tempfile::tempdir().unwrap();
/// # let path = folder.path().join("skillbelt.yaml");
/// let mut file = ConfigFile::read(path).await?;
/// let mut support = file.agent("support")?;
/// support.names = Some(vec!["tone-rules".into(), "refund-policy@^2".into()]);
/// support.eager = Chosen::Named(vec!["tone-rules".into()]);
/// file.set_agent("support", &support)?;
/// file.save().await?;
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct ConfigFile {
    document: Arc<Document>,
    /// The text on disk when it was read.
    read: Digest,
}

impl ConfigFile {
    /// Reads the file. One that doesn't exist is empty, and is created when it is saved.
    pub async fn read(path: impl Into<PathBuf>) -> Result<Self> {
        let path = path.into();
        let document = blocking(move || read_or_empty(&path)).await?;
        Ok(Self { read: Digest::of(&document.text), document })
    }

    /// Where it was read from.
    pub fn path(&self) -> &Path {
        &self.document.file
    }

    /// Its text, with the changes so far.
    pub fn text(&self) -> &str {
        &self.document.text
    }

    /// The names under `sources`.
    pub fn sources(&self) -> impl Iterator<Item = &str> {
        let section = self.document.root().value.get("sources").and_then(Value::as_object);
        section.into_iter().flat_map(|sources| sources.keys().map(String::as_str))
    }

    /// Adds a source at `location`, which is a folder or a URL.
    pub fn add_source(&mut self, name: &str, location: &str) -> Result<()> {
        if self.sources().any(|taken| taken == name) {
            return Err(self.error(format_args!("there is already a source `{name}`")));
        }
        self.say(&self.changed(|root| root["sources"][name] = location.into())?)
    }

    /// Removes a source's entry. Nothing in the source is deleted.
    pub fn remove_source(&mut self, name: &str) -> Result<()> {
        if !self.sources().any(|taken| taken == name) {
            return Err(self.error(format_args!("there is no source `{name}` in the file")));
        }
        self.say(&self.changed(|root| skills::remove(&mut root["sources"], name))?)
    }

    /// An agent's settings as they are written. One that isn't in the file has no skills.
    pub fn agent(&self, name: &str) -> Result<AgentSkills> {
        AgentSkills::read(self.agent_node(name).as_ref())
    }

    /// The keys of an agent's `skills` that [`agent`](Self::agent) leaves out, as they are written.
    pub(crate) fn other_keys(&self, name: &str) -> Value {
        let skills = self.agent_node(name).and_then(|agent| agent.get("skills"));
        let keys = skills.and_then(|skills| skills.value.as_object()).into_iter().flatten();
        let others = keys.filter(|(key, _)| !skills::KEYS.contains(&key.as_str()));
        others.map(|(key, value)| (key, value.clone())).collect()
    }

    /// Writes those of `settings` that differ from the file's, adding the agent if it is new.
    pub fn set_agent(&mut self, name: &str, settings: &AgentSkills) -> Result<()> {
        self.say(&self.with_agent(name, settings)?)
    }

    /// What `builder` would make of the file with these settings, whether or not they can be saved.
    pub(crate) async fn try_agent(
        &self,
        name: &str,
        settings: &AgentSkills,
        builder: SkillsBuilder,
    ) -> Result<Skills> {
        let document = self.document.saying(self.with_agent(name, settings)?);
        blocking(move || builder.read(Some(document))).await
    }

    /// What `builder` would make of the file if it were saved now.
    pub async fn build(&self, builder: SkillsBuilder) -> Result<Skills> {
        let document = self.document.clone();
        blocking(move || builder.read(Some(document))).await
    }

    /// Replaces the file in one step. If it has changed since it was read, that is a
    /// [`Conflict`](ErrorCode::Conflict) and nothing is written.
    pub async fn save(&mut self) -> Result<()> {
        let (file, written) = (self.clone(), Digest::of(self.text()));
        if written != self.read {
            blocking(move || file.write()).await?;
        }
        self.read = written;
        Ok(())
    }

    /// The values of the variables that the file names, each with the `${NAME}` that stands for it.
    pub(crate) fn variables(&self) -> Vec<(String, String)> {
        let names = self.text().split("${").skip(1).filter_map(|at| at.split(['}', ':']).next());
        let pair = |name| Some((backend::variable(name)?.trim().into(), format!("${{{name}}}")));
        names.filter_map(pair).collect()
    }

    fn agent_node(&self, name: &str) -> Option<Node<'_>> {
        self.document.root().get("agents")?.get(name)
    }

    fn with_agent(&self, name: &str, settings: &AgentSkills) -> Result<Value> {
        let before = self.agent(name)?;
        settings.check(&before)?;
        self.changed(|root| {
            if self.agent_node(name).is_none() || before != *settings {
                settings.write(&before, &mut root["agents"][name]);
            }
        })
    }

    fn changed(&self, edit: impl FnOnce(&mut Value)) -> Result<Value> {
        // Indexing a JSON value panics unless it is a mapping or null.
        let root = self.document.root();
        for (key, section) in root.entries()? {
            if matches!(key, "sources" | "agents") {
                section.entries()?;
            }
        }
        let mut wanted = root.value.clone();
        edit(&mut wanted);
        Ok(wanted)
    }

    /// Changes the text so that it says `wanted`.
    fn say(&mut self, wanted: &Value) -> Result<()> {
        let root = self.document.root();
        if root.value == wanted {
            return Ok(());
        }
        let text = patch::apply(self.text(), root.value, wanted).ok_or_else(|| {
            self.error(
                "this change can't be made without altering other settings, as when they are \
                 shared through a YAML anchor; make it in an editor",
            )
        })?;
        self.document = Document::parse(self.path(), text)?;
        Ok(())
    }

    fn write(&self) -> Result<()> {
        let failed = |error| Error::io(self.path(), error);
        // A link stays a link, and its target is replaced.
        let target = self.path().canonicalize().or_else(|_| std::path::absolute(self.path()));
        let target = target.map_err(failed)?;
        let folder = target.parent().unwrap_or(&target);
        let is_new = !target.try_exists().map_err(failed)?;
        if is_new {
            // Created in the ordinary way, so that it has the permissions of any new file.
            std::fs::File::create_new(&target).map_err(failed)?;
        }
        let permissions = target.metadata().map_err(failed)?.permissions();
        if permissions.readonly() {
            return Err(ErrorCode::Io.error("the file is read-only").at(self.path().display()));
        }
        let mut staged = tempfile::NamedTempFile::new_in(folder).map_err(failed)?;
        let bytes = encode_like(&std::fs::read(&target).map_err(failed)?, self.text());
        staged.write_all(&bytes).map_err(failed)?;
        staged.as_file().set_permissions(permissions).map_err(failed)?;
        staged.as_file().sync_all().map_err(failed)?;
        if !Document::read(&target).is_ok_and(|now| Digest::of(&now.text) == self.read) {
            let message = "the file was changed by someone else, so it was not saved; try again";
            return Err(ErrorCode::Conflict.error(message).at(self.path().display()));
        }
        staged.persist(&target).map(drop).map_err(|error| failed(error.error))
    }

    fn error(&self, message: impl fmt::Display) -> Error {
        ErrorCode::ConfigurationInvalid.error(message).at(self.path().display())
    }
}

impl Skills {
    /// These sources, with all that has been read from them, under the agents of `other`.
    pub(crate) fn with_agents_of(&self, other: &Self) -> Self {
        Self { agents: other.agents.clone(), ..self.clone() }
    }
}

fn read_or_empty(path: &Path) -> Result<Arc<Document>> {
    match path.try_exists() {
        Ok(false) => Document::parse(path, String::new()),
        _ => Document::read(path),
    }
}

/// `text` with the byte order mark and the encoding that `original` has.
fn encode_like(original: &[u8], text: &str) -> Vec<u8> {
    let marked = format!("\u{feff}{text}");
    match original {
        [0xEF, 0xBB, 0xBF, ..] => marked.into(),
        [0xFF, 0xFE, ..] => marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        [0xFE, 0xFF, ..] => marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        _ => text.into(),
    }
}

/// Leaves out the text, which may hold a password.
impl fmt::Debug for ConfigFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("ConfigFile").field(&self.path()).finish()
    }
}
