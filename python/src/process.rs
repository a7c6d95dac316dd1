//! What belongs to one process: the runtime, and every handle that was made on it.
//!
//! A forked child has none of the runtime's threads, and shares its parent's connections and the
//! locks that pin cached skills. So it never uses or drops what it inherits.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use pyo3::exceptions::{PyRuntimeError, PyValueError};
use pyo3::prelude::*;
use tokio::runtime::{Builder, Runtime};

use crate::relay::Ledgers;

/// `os.fork` holds the GIL, as every user of this lock does, so it is never inherited shut.
static LATEST: Mutex<Option<&Process>> = Mutex::new(None);

pub struct Process {
    id: u32,
    pub runtime: Runtime,
    pub ledgers: Ledgers,
}

impl Process {
    pub fn started(_: Python<'_>) -> Option<&'static Self> {
        lock(&LATEST).filter(|process| process.is_current())
    }

    pub fn current(py: Python<'_>) -> PyResult<&'static Self> {
        if let Some(process) = Self::started(py) {
            return Ok(process);
        }
        crate::logs::install();
        // Callers poll their own tasks. The worker runs only sockets, timers and late writes.
        let mut builder = Builder::new_multi_thread();
        let runtime = builder.worker_threads(1).thread_name("skillbelt").enable_all().build()?;
        let process = Self { id: std::process::id(), runtime, ledgers: Ledgers::default() };
        Ok(lock(&LATEST).insert(Box::leak(Box::new(process))))
    }

    fn is_current(&self) -> bool {
        self.id == std::process::id()
    }
}

/// A handle that can be closed, and that only the process which made it uses or drops.
pub struct Owned<T> {
    process: &'static Process,
    value: Mutex<Option<T>>,
}

impl<T> Owned<T> {
    pub fn new(process: &'static Process, value: T) -> Self {
        Self { process, value: Mutex::new(Some(value)) }
    }

    fn is_inherited(&self) -> bool {
        !self.process.is_current()
    }

    /// A clone of the handle, or an error about this `kind` of thing.
    pub fn get(&self, kind: &str) -> PyResult<T>
    where
        T: Clone,
    {
        if self.is_inherited() {
            return Err(PyRuntimeError::new_err(format!(
                "this {kind} was made before a fork; make a new one in this process"
            )));
        }
        let value = lock(&self.value).clone();
        value.ok_or_else(|| PyValueError::new_err(format!("this {kind} is closed")))
    }

    pub fn close(&self) {
        let Some(value) = lock(&self.value).take() else { return };
        if self.is_inherited() {
            std::mem::forget(value);
        } else {
            let _context = self.process.runtime.enter();
            drop(value);
        }
    }
}

impl<T> Drop for Owned<T> {
    fn drop(&mut self) {
        self.close();
    }
}

/// A handle that each process makes for itself, when it first needs one.
pub struct PerProcess<T>(Mutex<Option<Arc<Owned<T>>>>);

impl<T: Clone> PerProcess<T> {
    pub fn new() -> Self {
        Self(Mutex::new(None))
    }

    pub fn get(
        &self,
        py: Python<'_>,
        kind: &str,
        make: impl FnOnce() -> PyResult<T>,
    ) -> PyResult<T> {
        let own = || lock(&self.0).clone().filter(|it| !it.is_inherited());
        if let Some(own) = own() {
            return own.get(kind);
        }
        let made = Arc::new(Owned::new(Process::current(py)?, make()?));
        // `make` may have let go of the GIL, and another thread been quicker.
        let first = own().unwrap_or(made);
        *lock(&self.0) = Some(first.clone());
        first.get(kind)
    }

    pub fn close(&self, py: Python<'_>) -> PyResult<()> {
        let closed = Owned { process: Process::current(py)?, value: Mutex::new(None) };
        let open = lock(&self.0).replace(Arc::new(closed));
        drop(open);
        Ok(())
    }
}

/// No lock here guards anything that a panic could leave half done.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
