//! A failed run hands back the host's own error, and the conversation to retry with.

use std::fmt;
use std::sync::Arc;

use serde_json::Value;

use super::Round;
use crate::error::Error;
use crate::provider::explain;

/// Why a run failed, and how far it got. `E` is the error of your `send`.
pub struct RunError<E> {
    cause: Cause<E>,
    request: Arc<Value>,
    rounds: Vec<Round>,
}

/// Whose failure a [`RunError`] is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Cause<E> {
    /// Your `send`, or the stream that it returned, failed with this.
    Send(E),
    /// The request can't carry skills, the response can't be read, or the rounds ran out.
    Skills(Error),
}

impl<E> RunError<E> {
    pub(crate) fn new(cause: Cause<E>, request: Arc<Value>, rounds: Vec<Round>) -> Self {
        Self { cause, request, rounds }
    }

    /// What went wrong.
    pub fn cause(&self) -> &Cause<E> {
        &self.cause
    }

    /// The rounds that were completed, and paid for, before that.
    pub fn rounds(&self) -> &[Round] {
        &self.rounds
    }

    /// What went wrong, and the request with every completed round in it. Running that again
    /// goes on from where this run stopped.
    pub fn into_parts(self) -> (Cause<E>, Value) {
        (self.cause, Arc::unwrap_or_clone(self.request))
    }
}

impl<E> From<Error> for Cause<E> {
    fn from(error: Error) -> Self {
        Self::Skills(error)
    }
}

impl RunError<Error> {
    /// The error itself, for a `send` that fails with this crate's errors too.
    pub fn into_error(self) -> Error {
        let (Cause::Send(error) | Cause::Skills(error)) = self.cause;
        match explain(&error.to_string()) {
            Some(advice) => error.and(format_args!("; {advice}")),
            None => error,
        }
    }
}

/// Adds what to do, where the error quotes a server's refusal that skills can cause.
impl<E: fmt::Display> fmt::Display for RunError<E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let message = match &self.cause {
            Cause::Send(error) => error.to_string(),
            Cause::Skills(error) => error.to_string(),
        };
        match explain(&message) {
            Some(advice) => write!(f, "{message}; {advice}"),
            None => f.write_str(&message),
        }
    }
}

/// Leaves out the conversation, which doesn't belong in a log.
impl<E: fmt::Debug> fmt::Debug for RunError<E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RunError").field("cause", &self.cause).finish_non_exhaustive()
    }
}

/// `E` needn't be an `Error` itself, so that `?` works when it is a boxed or `anyhow` error.
impl<E: fmt::Debug + fmt::Display> std::error::Error for RunError<E> {}
