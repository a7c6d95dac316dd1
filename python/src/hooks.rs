//! Python callables as hooks. One that raises delivers nothing, and its exception reaches the
//! caller whose task it ran in.

use std::cell::RefCell;

use pyo3::prelude::*;
use skillbelt::{Hooks, Trigger};

use crate::process::Process;
use crate::skill::Skill;

thread_local! {
    static RAISED: RefCell<Option<PyErr>> = const { RefCell::new(None) };
}

/// `refusal` gives a reason or `None`.
pub fn from_callables(refusal: Option<Py<PyAny>>, observe: Option<Py<PyAny>>) -> Hooks {
    let mut hooks = Hooks::new();
    if let Some(refusal) = refusal {
        hooks = hooks.allow(move |skill, trigger| {
            let ask = |py: Python<'_>| {
                let skill = Skill::new(Process::current(py)?, skill.clone());
                refusal.call1(py, (skill, name(trigger)))?.extract::<Option<String>>(py)
            };
            match run(ask) {
                Some(None) => Ok(()),
                Some(Some(reason)) => Err(reason),
                None => Err("the host couldn't check it".into()),
            }
        });
    }
    if let Some(observe) = observe {
        hooks = hooks.observe(move |event| {
            run(|py| {
                let skill = Skill::new(Process::current(py)?, event.skill.clone());
                observe.call1(py, (skill, name(event.trigger), event.path, event.tokens)).map(drop)
            });
        });
    }
    hooks
}

/// Raises what a hook has raised on this thread.
pub fn raise_pending() -> PyResult<()> {
    RAISED.take().map_or(Ok(()), Err)
}

/// After one exception, the rest of that poll calls no hook.
fn run<T>(hook: impl FnOnce(Python<'_>) -> PyResult<T>) -> Option<T> {
    if RAISED.with_borrow(Option::is_some) {
        return None;
    }
    Python::try_attach(hook)?.map_err(|error| RAISED.set(Some(error))).ok()
}

fn name(trigger: Trigger) -> String {
    format!("{trigger:?}").to_lowercase()
}
