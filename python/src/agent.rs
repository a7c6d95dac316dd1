//! One agent of a loaded config: what makes its toolkits, in whichever process asks.

use std::path::PathBuf;
use std::sync::Arc;

use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use skillbelt::relay::{Ledger, Relay};
use skillbelt::{Hooks, Skills, SkillsBuilder, Snapshot, ToolkitBuilder};

use crate::process::{PerProcess, Process};
use crate::relay::Trip;
use crate::task::Task;
use crate::toolkit::Toolkit;
use crate::{exception, hooks, json};

/// What all of one `load`'s agents share.
struct Config {
    builder: SkillsBuilder,
    /// What tells it from another `load` that shares the ledger.
    identity: String,
    caches_ledger: bool,
    live: PerProcess<Live>,
}

#[derive(Clone)]
struct Live {
    skills: Skills,
    ledger: Arc<Ledger>,
}

impl Config {
    fn live(&self, py: Python<'_>) -> PyResult<Live> {
        self.live.get(py, "`Skills`", || {
            let skills = Task::finish(py, self.builder.clone().build())?;
            let ledger = match self.caches_ledger {
                true => Ledger::new(skills.client()),
                false => Ledger::memory_only(),
            };
            Ok(Live { skills, ledger: Process::current(py)?.ledgers.keep(ledger) })
        })
    }
}

#[pyclass(frozen, module = "skillbelt._native")]
pub struct Agent {
    config: Arc<Config>,
    name: Option<String>,
    scope: Option<String>,
    lock: Option<Snapshot>,
    hooks: Hooks,
    relay: PerProcess<Relay>,
}

impl Agent {
    fn toolkits(&self, skills: &Skills) -> skillbelt::Result<ToolkitBuilder> {
        let mut toolkits = match &self.name {
            Some(name) => skills.toolkit(name),
            None => skillbelt::Toolkit::builder(skills.session(None)?),
        };
        if let Some(scope) = &self.scope {
            toolkits = toolkits.scope(scope);
        }
        if let Some(lock) = &self.lock {
            toolkits = toolkits.locked(lock);
        }
        Ok(toolkits.hooks(self.hooks.clone()))
    }
}

#[pymethods]
impl Agent {
    #[new]
    fn new(
        py: Python<'_>,
        file: Option<PathBuf>,
        text: Option<String>,
        sources: Vec<String>,
        cache_dir: Option<PathBuf>,
        caches_ledger: bool,
        identity: String,
    ) -> PyResult<Self> {
        let mut builder =
            Skills::builder().working_dir(std::env::current_dir()?).use_sources(sources);
        if let Some(file) = file {
            builder = builder.config(file);
        }
        if let Some(text) = text {
            builder = builder.config_str(text);
        }
        if let Some(folder) = cache_dir {
            builder = builder.cache_dir(folder);
        }
        let config = Arc::new(Config { builder, identity, caches_ledger, live: PerProcess::new() });
        config.live(py)?;
        let (hooks, relay) = (Hooks::new(), PerProcess::new());
        Ok(Self { config, name: None, scope: None, lock: None, hooks, relay })
    }

    /// An agent with these options, on the same client.
    fn choose(
        &self,
        py: Python<'_>,
        name: Option<String>,
        scope: Option<String>,
        lock: Option<&str>,
        refusal: Option<Py<PyAny>>,
        observe: Option<Py<PyAny>>,
    ) -> PyResult<Self> {
        if let Some(name) = &name {
            drop(self.config.live(py)?.skills.policy(name).map_err(exception)?);
        }
        let lock = lock.map(Snapshot::from_json).transpose().map_err(exception)?;
        let hooks = hooks::from_callables(refusal, observe);
        Ok(Self { config: self.config.clone(), name, scope, lock, hooks, relay: PerProcess::new() })
    }

    fn toolkit(&self, py: Python<'_>, snapshot: Option<&str>) -> PyResult<Task> {
        let mut toolkits = self.toolkits(&self.config.live(py)?.skills).map_err(exception)?;
        if let Some(snapshot) = snapshot {
            toolkits = toolkits.resume(&Snapshot::from_json(snapshot).map_err(exception)?);
        }
        let process = Process::current(py)?;
        Ok(Task::new(process, async move { Ok(Toolkit::new(process, toolkits.await?)) }))
    }

    /// Begins to relay a request.
    fn open(
        &self,
        py: Python<'_>,
        path: String,
        headers: Vec<(PyBackedBytes, PyBackedBytes)>,
        body: PyBackedBytes,
    ) -> PyResult<Task> {
        let Live { skills, ledger } = self.config.live(py)?;
        let relay = self.relay.get(py, "`Skills`", || {
            // One tenant never gets another's rounds.
            let name = json(&(&self.config.identity, &self.name, &self.scope));
            Ok(Relay::new(&name, self.toolkits(&skills).map_err(exception)?, (*ledger).clone()))
        })?;
        Ok(Trip::open(Process::current(py)?, relay, path, &headers, body))
    }

    fn close(&self, py: Python<'_>) -> PyResult<()> {
        self.relay.close(py)?;
        self.config.live.close(py)
    }
}
