//! A Rust future that Python finishes: by blocking, or from an event loop.
//!
//! Either way the caller's own thread polls it, without the GIL. So warm work changes no threads,
//! and hooks and log records have the caller's context.

use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Wake, Waker};
use std::thread::{self, Thread};
use std::time::Duration;

use pyo3::IntoPyObjectExt;
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;

use crate::process::{Process, lock};
use crate::{exception, hooks, logs};

/// How long Ctrl-C may go unnoticed.
const SIGNAL_CHECK: Duration = Duration::from_millis(50);

type Outcome = Box<dyn FnOnce(Python<'_>) -> PyResult<Py<PyAny>> + Send>;
type Work = Pin<Box<dyn Future<Output = skillbelt::Result<Outcome>> + Send>>;

#[pyclass(frozen, generic, module = "skillbelt._native")]
pub struct Task {
    process: &'static Process,
    work: Mutex<Option<Work>>,
}

impl Task {
    pub fn new<T>(
        process: &'static Process,
        work: impl Future<Output = skillbelt::Result<T>> + Send + 'static,
    ) -> Self
    where
        T: for<'py> IntoPyObject<'py> + Send + 'static,
    {
        let work = async move {
            let value = work.await?;
            Ok(Box::new(move |py: Python<'_>| value.into_py_any(py)) as Outcome)
        };
        Self { process, work: Mutex::new(Some(Box::pin(work))) }
    }

    fn step(&self, py: Python<'_>, waker: &Waker) -> PyResult<Option<Py<PyAny>>> {
        let work = lock(&self.work).take();
        let mut work = work.ok_or_else(|| PyRuntimeError::new_err("this task has ended"))?;
        let poll = logs::forwarded(py, || {
            py.detach(|| {
                let _context = self.process.runtime.enter();
                let poll = work.as_mut().poll(&mut Context::from_waker(waker));
                if poll.is_pending() {
                    *lock(&self.work) = Some(work);
                }
                poll
            })
        });
        hooks::raise_pending()?;
        match poll? {
            Poll::Ready(outcome) => outcome.map_err(exception)?(py).map(Some),
            Poll::Pending => Ok(None),
        }
    }

    /// Finishes `work` for Rust's own use.
    pub fn finish<T: Send + 'static>(
        py: Python<'_>,
        work: impl Future<Output = skillbelt::Result<T>> + Send + 'static,
    ) -> PyResult<T> {
        let (sender, receiver) = std::sync::mpsc::channel();
        let work = async move { Ok(sender.send(work.await?).is_ok()) };
        Self::new(Process::current(py)?, work).wait(py)?;
        receiver.recv().map_err(|error| PyRuntimeError::new_err(error.to_string()))
    }
}

#[pymethods]
impl Task {
    /// Blocks until there is a result, or a signal's handler raises.
    fn wait(&self, py: Python<'_>) -> PyResult<Py<PyAny>> {
        let waker = Arc::new(Unpark(thread::current())).into();
        let run = || loop {
            if let Some(value) = self.step(py, &waker)? {
                return Ok(value);
            }
            py.detach(|| thread::park_timeout(SIGNAL_CHECK));
            py.check_signals()?;
        };
        run().inspect_err(|_| self.cancel(py))
    }

    /// Gives `(result,)`, or else has some thread call `wake` once it is worth polling again.
    fn poll(&self, py: Python<'_>, wake: Py<PyAny>) -> PyResult<Option<(Py<PyAny>,)>> {
        Ok(self.step(py, &Arc::new(Callback(wake)).into())?.map(|value| (value,)))
    }

    /// Drops the work, and with it whatever it has pinned.
    fn cancel(&self, py: Python<'_>) {
        let Some(work) = lock(&self.work).take() else { return };
        py.detach(|| {
            let _context = self.process.runtime.enter();
            drop(work);
        });
    }
}

struct Unpark(Thread);

impl Wake for Unpark {
    fn wake(self: Arc<Self>) {
        self.0.unpark();
    }
}

struct Callback(Py<PyAny>);

impl Wake for Callback {
    /// It fails only once the event loop or the interpreter has ended, when nobody is waiting.
    fn wake(self: Arc<Self>) {
        Python::try_attach(|py| drop(self.0.call0(py)));
    }
}
