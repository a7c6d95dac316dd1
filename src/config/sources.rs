//! The named sources: the default one, those in the file, and those on the command line.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use super::backend::{self, Options};
use super::default::DefaultSource;
use super::node::Node;
use crate::error::{ErrorCode, Result};
use crate::session::ClientBuilder;
use crate::source::Source;
use crate::suggest;

const DEFAULT: &str = "default";

pub(super) struct Sources {
    named: Vec<Named>,
    /// The sources that replace every agent's own.
    chosen: Vec<String>,
}

struct Named {
    name: String,
    source: Arc<dyn Source>,
    stale: Option<Duration>,
}

impl Sources {
    pub(super) fn read(section: Option<Node<'_>>, base: &Path) -> Result<Self> {
        let mut sources = Self { named: Vec::new(), chosen: Vec::new() };
        let default = DefaultSource::from_environment(base).unwrap_or_else(backend::unusable);
        sources.insert(DEFAULT.to_owned(), default, None);
        for (name, node) in section.map_or(Ok(Vec::new()), |section| section.entries())? {
            sources.insert(
                name.to_owned(),
                backend::configured(&node)?,
                node.read("stale", Node::duration)?,
            );
        }
        Ok(sources)
    }

    pub(super) fn insert(
        &mut self,
        name: String,
        source: Arc<dyn Source>,
        stale: Option<Duration>,
    ) {
        match self.named.iter_mut().find(|named| named.name == name) {
            Some(named) => *named = Named { name, source, stale: stale.or(named.stale) },
            None => self.named.push(Named { name, source, stale }),
        }
    }

    /// A spec that isn't a source's name gets the last word of its path or host as one.
    pub(super) fn choose(&mut self, specs: &[String], base: &Path) -> Result<()> {
        for spec in specs {
            if self.has(spec) {
                self.chosen.push(spec.clone());
                continue;
            }
            let is_word = spec.chars().all(|c| c.is_alphanumeric() || "-_".contains(c));
            if is_word && !base.join(spec).exists() {
                let hint = suggest::hint(spec, self.names());
                let message = format!("there is no source or folder `{spec}`{hint}");
                return Err(ErrorCode::ConfigurationInvalid.error(message));
            }
            let source = backend::open(spec, base, &Options::default())?;
            let base = backend::short_name(spec);
            let numbered = (2..).map(|number| format!("{base}-{number}"));
            let mut names = std::iter::once(base.clone()).chain(numbered);
            let name = names.find(|name| !self.has(name)).unwrap_or(base.clone());
            self.chosen.push(name.clone());
            self.insert(name, source, None);
        }
        Ok(())
    }

    pub(super) fn all(&self) -> Vec<String> {
        if self.chosen.is_empty() {
            self.names().map(Into::into).collect()
        } else {
            self.chosen.clone()
        }
    }

    /// Its `sourceName` or the default, unless every name says its own source; then those.
    pub(super) fn of_agent(
        &self,
        skills: &Node<'_>,
        names: Option<&[String]>,
    ) -> Result<Vec<String>> {
        let mut used = match skills.get("sourceName") {
            Some(node) => {
                node.list()?.iter().map(|name| self.check(name, &node)).collect::<Result<_>>()?
            }
            None => vec![DEFAULT.to_owned()],
        };
        if !self.chosen.is_empty() {
            used.clone_from(&self.chosen);
        }
        if names.is_some_and(|names| names.iter().all(|name| name.contains('/'))) {
            used.clear();
        }
        for (source, _) in names.into_iter().flatten().filter_map(|name| name.split_once('/')) {
            let source = self.check(source, skills.get("names").as_ref().unwrap_or(skills))?;
            if !used.contains(&source) {
                used.push(source);
            }
        }
        Ok(used)
    }

    pub(super) fn register(
        self,
        mut client: ClientBuilder,
        stale: Option<Duration>,
    ) -> ClientBuilder {
        for named in self.named {
            client = client.source(&named.name, named.source);
            if let Some(max_age) = stale.or(named.stale) {
                client = client.stale(named.name, max_age);
            }
        }
        client
    }

    fn check(&self, name: &str, node: &Node<'_>) -> Result<String> {
        let hint = || suggest::hint(name, self.names());
        let unknown = || node.error(format_args!("there is no source `{name}`{}", hint()));
        self.has(name).then(|| name.to_owned()).ok_or_else(unknown)
    }

    fn has(&self, name: &str) -> bool {
        self.names().any(|taken| taken == name)
    }

    fn names(&self) -> impl Iterator<Item = &str> {
        self.named.iter().map(|named| named.name.as_str())
    }
}
