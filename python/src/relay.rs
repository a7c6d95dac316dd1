//! A request on its way through the relay, for `wrap`.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures_util::FutureExt;
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use skillbelt::ErrorCode;
use skillbelt::relay::{CREDENTIAL_HEADERS, Ledger, Relay, Report, Step};
use tokio::sync::{Mutex, OwnedMutexGuard};

use crate::process::{Process, lock};
use crate::task::Task;

const FLUSH_WAIT: Duration = Duration::from_secs(5);

#[pyclass(frozen, module = "skillbelt._native")]
pub struct Trip {
    process: &'static Process,
    inner: Arc<Mutex<skillbelt::relay::Trip>>,
}

impl Trip {
    /// Gives `None` for a request that is to go as it is.
    pub fn open(
        process: &'static Process,
        relay: Relay,
        path: String,
        headers: &[(PyBackedBytes, PyBackedBytes)],
        body: PyBackedBytes,
    ) -> Task {
        let mut credential = Vec::new();
        for wanted in CREDENTIAL_HEADERS {
            let found = headers.iter().filter(|it| it.0.eq_ignore_ascii_case(wanted.as_bytes()));
            found.for_each(|(_, value)| credential.extend_from_slice(value));
            credential.push(b'\n');
        }
        Task::new(process, async move {
            match relay.open(&path, &credential, Bytes::from_owner(body)).await {
                Ok(trip) => Ok(trip.map(|it| Self { process, inner: Arc::new(it.into()) })),
                Err(error) if error.code() == ErrorCode::RequestInvalid => {
                    let code = error.code().as_str();
                    tracing::warn!(target: "skillbelt::relay", code, "sent without skills: {error}");
                    Ok(None)
                }
                Err(error) => Err(error),
            }
        })
    }

    fn get(&self) -> PyResult<OwnedMutexGuard<skillbelt::relay::Trip>> {
        let busy = |_| PyRuntimeError::new_err("this response is being read elsewhere");
        self.inner.clone().try_lock_owned().map_err(busy)
    }
}

#[pymethods]
impl Trip {
    fn is_streamed(&self) -> PyResult<bool> {
        Ok(self.get()?.is_streamed())
    }

    fn body(&self, py: Python<'_>) -> PyResult<Bytes> {
        py.detach(|| Ok(self.get()?.body()))
    }

    fn push(&self, py: Python<'_>, chunk: &[u8]) -> PyResult<Bytes> {
        py.detach(|| Ok(self.get()?.push(chunk)))
    }

    fn recover(&self, status: u16) -> PyResult<bool> {
        Ok(self.get()?.recover(status))
    }

    fn fail(&self, error: &[u8]) -> PyResult<Bytes> {
        Ok(self.get()?.fail(error))
    }

    /// Gives the client's last bytes, or `None` if there is another body to send.
    fn end(&self) -> PyResult<Task> {
        let mut trip = self.get()?;
        Ok(Task::new(self.process, async move {
            let Step::Done(bytes) = trip.end().await? else { return Ok(None) };
            if tracing::enabled!(target: "skillbelt::relay", tracing::Level::INFO) {
                let Report { api, ledger, rounds, .. } = trip.report();
                let (api, ledger) = (api.as_str(), ledger.as_str());
                tracing::info!(target: "skillbelt::relay", api, ledger, rounds, "relayed");
            }
            Ok(Some(bytes))
        }))
    }
}

/// The ledgers that may have writes under way, which would be lost if the process ended.
#[derive(Default)]
pub struct Ledgers(std::sync::Mutex<Vec<Arc<Ledger>>>);

impl Ledgers {
    /// Keeps `ledger` until it is neither in use nor being written.
    pub fn keep(&self, ledger: Ledger) -> Arc<Ledger> {
        let (ledger, mut kept) = (Arc::new(ledger), lock(&self.0));
        kept.retain(|old| Arc::strong_count(old) > 1 || old.flush().now_or_never().is_none());
        kept.push(ledger.clone());
        ledger
    }
}

/// Waits for the ledgers' writes, unless their cache has stopped answering.
#[pyfunction]
pub fn flush(py: Python<'_>) -> PyResult<()> {
    let Some(process) = Process::started(py) else { return Ok(()) };
    let ledgers = lock(&process.ledgers.0).clone();
    Task::finish(py, async move {
        for ledger in ledgers {
            tokio::time::timeout(FLUSH_WAIT, ledger.flush()).await.ok();
        }
        Ok(())
    })
}

/// Whether a request is one for the relay.
#[pyfunction]
pub fn handles(method: &str, path: &str) -> bool {
    Relay::handles(method, path)
}
