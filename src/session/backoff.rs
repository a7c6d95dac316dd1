//! Sparing sessions the wait for a source that has stopped answering.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::task::{AbortHandle, JoinHandle};
use tokio::time::{Instant, timeout};

use crate::error::{Error, Result};
use crate::sync::lock;

/// How long a stall is held against a source.
const REST: Duration = Duration::from_secs(15);

/// An outage that shows within this time costs too little to avoid.
const BRIEF: Duration = Duration::from_millis(100);

/// After a slow failure, one request at a time tries the source, in the background. Whoever starts
/// it waits briefly, so that a source that is back is used at once; the rest get the last error.
#[derive(Clone, Default)]
pub(crate) struct Backoff(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    stall: Option<(Instant, Error)>,
    probe: Option<AbortHandle>,
}

enum Attempt<F, T> {
    Direct(F),
    /// With the error that stands if it doesn't end soon.
    Probe(JoinHandle<Result<T>>, Error),
    Skipped(Error),
}

impl Backoff {
    /// For a caller that can go on without the answer.
    pub(crate) async fn ask<T: Send + 'static>(
        &self,
        request: impl Future<Output = Result<T>> + Send + 'static,
    ) -> Result<T> {
        let (task, error) = match self.plan(request) {
            Attempt::Direct(request) => return self.wait(request).await,
            Attempt::Skipped(error) => return Err(error),
            Attempt::Probe(task, error) => (task, error),
        };
        match timeout(BRIEF, task).await {
            Ok(Ok(outcome)) => outcome,
            _ => Err(error),
        }
    }

    fn plan<T, F>(&self, request: F) -> Attempt<F, T>
    where
        T: Send + 'static,
        F: Future<Output = Result<T>> + Send + 'static,
    {
        let State { stall, probe } = &mut *lock(&self.0);
        let is_probing = probe.as_ref().is_some_and(|probe| !probe.is_finished());
        match stall {
            Some((_, error)) if is_probing => Attempt::Skipped(error.clone()),
            Some((since, error)) if since.elapsed() < REST => {
                let backoff = self.clone();
                let task = tokio::spawn(async move { backoff.wait(request).await });
                *probe = Some(task.abort_handle());
                Attempt::Probe(task, error.clone())
            }
            _ => Attempt::Direct(request),
        }
    }

    /// For a caller that needs the answer, however long it takes.
    pub(crate) async fn wait<T>(&self, request: impl Future<Output = Result<T>>) -> Result<T> {
        let began = Instant::now();
        let outcome = request.await;
        lock(&self.0).stall = match &outcome {
            Err(error) if error.is_outage() && began.elapsed() >= BRIEF => {
                Some((Instant::now(), error.clone()))
            }
            _ => None,
        };
        outcome
    }
}
