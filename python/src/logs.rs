//! The library's `tracing` events, as records of the logger `skillbelt`.
//!
//! They are queued, and logged between polls. An event may come from under a lock or from a thread
//! that outlives the interpreter, and neither may wait for the GIL.

use std::cell::RefCell;
use std::fmt::{self, Write};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{IntoPyDict, PyDict};
use pyo3::{IntoPyObjectExt, intern};
use tracing::field::{Field, Visit};
use tracing::subscriber::Interest;
use tracing::{Event, Level, Metadata, Subscriber, span};

use crate::process::lock;

const INFO: u8 = 20;
const WARNING: u8 = 30;
/// How many records from our own threads wait for the next call.
const MAX_WAITING: usize = 10_000;

/// A delivery's tokens are counted only for a listener, so the library has to know.
static WANTS_INFO: AtomicBool = AtomicBool::new(false);
static WAITING: Mutex<Vec<Record>> = Mutex::new(Vec::new());

thread_local! {
    /// The records of the poll that this thread is in, if it is in one.
    static OWN: RefCell<Option<Vec<Record>>> = const { RefCell::new(None) };
}

/// The extension has its own copy of `tracing`, so no other module's subscriber is in the way.
pub fn install() {
    tracing::subscriber::set_global_default(Queue).ok();
}

/// Runs `poll`, and then logs its events and those of our own threads.
pub fn forwarded<T>(py: Python<'_>, poll: impl FnOnce() -> T) -> PyResult<T> {
    static LOGGER: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    let find = || py.import("logging")?.call_method1("getLogger", ("skillbelt",))?.into_py_any(py);
    let logger = LOGGER.get_or_try_init(py, find)?.bind(py);
    let wants_info = logger.call_method1(intern!(py, "isEnabledFor"), (INFO,))?.is_truthy()?;
    WANTS_INFO.store(wants_info, Ordering::Relaxed);

    // A hook may call us from within a poll.
    let outer = OWN.replace(Some(Vec::new()));
    let outcome = poll();
    let own = OWN.replace(outer).unwrap_or_default();
    let waiting = std::mem::take(&mut *lock(&WAITING));
    waiting.into_iter().chain(own).try_for_each(|record| record.log(logger))?;
    Ok(outcome)
}

struct Record {
    level: u8,
    message: String,
    fields: Vec<(&'static str, Scalar)>,
}

#[derive(IntoPyObject)]
enum Scalar {
    Text(String),
    Count(u64),
}

impl Record {
    fn log(self, logger: &Bound<'_, PyAny>) -> PyResult<()> {
        let (py, mut message) = (logger.py(), self.message);
        let fields = PyDict::new(py);
        for (name, value) in self.fields {
            match &value {
                Scalar::Text(text) => write!(message, " {name}={text}"),
                Scalar::Count(count) => write!(message, " {name}={count}"),
            }
            .ok();
            fields.set_item(name, value)?;
        }
        let extra = [("extra", [("skillbelt", fields)].into_py_dict(py)?)].into_py_dict(py)?;
        logger.call_method("log", (self.level, message), Some(&extra)).map(drop)
    }
}

impl Visit for Record {
    fn record_debug(&mut self, field: &Field, value: &dyn fmt::Debug) {
        self.record_str(field, &format!("{value:?}"));
    }

    fn record_str(&mut self, field: &Field, value: &str) {
        match field.name() {
            "message" => self.message = value.to_owned(),
            name => self.fields.push((name, Scalar::Text(value.to_owned()))),
        }
    }

    fn record_u64(&mut self, field: &Field, value: u64) {
        self.fields.push((field.name(), Scalar::Count(value)));
    }
}

/// Takes our events and no spans. A dependency's events are left out, since they may hold URLs.
struct Queue;

impl Subscriber for Queue {
    fn register_callsite(&self, callsite: &'static Metadata<'static>) -> Interest {
        let is_ours = callsite.target().starts_with("skillbelt") && !callsite.is_span();
        match is_ours && *callsite.level() <= Level::INFO {
            true => Interest::sometimes(),
            false => Interest::never(),
        }
    }

    fn enabled(&self, callsite: &Metadata<'_>) -> bool {
        *callsite.level() <= Level::WARN || WANTS_INFO.load(Ordering::Relaxed)
    }

    fn event(&self, event: &Event<'_>) {
        let level = if *event.metadata().level() <= Level::WARN { WARNING } else { INFO };
        let mut record = Record { level, message: String::new(), fields: Vec::new() };
        event.record(&mut record);
        OWN.with_borrow_mut(|own| match own {
            Some(own) => own.push(record),
            None => {
                let mut waiting = lock(&WAITING);
                if waiting.len() < MAX_WAITING {
                    waiting.push(record);
                }
            }
        });
    }

    fn new_span(&self, _: &span::Attributes<'_>) -> span::Id {
        span::Id::from_u64(1)
    }

    fn record(&self, _: &span::Id, _: &span::Record<'_>) {}

    fn record_follows_from(&self, _: &span::Id, _: &span::Id) {}

    fn enter(&self, _: &span::Id) {}

    fn exit(&self, _: &span::Id) {}
}
