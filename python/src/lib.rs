//! `skillbelt._native`: the public Rust API, for the Python package around it.
//!
//! Whatever may wait is a [`Task`](task::Task), which Python finishes with or without `await`.
//! Reports cross as JSON. `_native.pyi` has the types.

mod agent;
mod hooks;
mod logs;
mod process;
mod relay;
mod skill;
mod task;
mod toolkit;

use pyo3::prelude::*;

#[pymodule]
mod _native {
    use std::ffi::OsString;
    use std::process::ExitCode;

    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::{
        agent::Agent,
        relay::{Trip, flush, handles},
        skill::Skill,
        task::Task,
        toolkit::{History, Toolkit},
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    /// Runs the command, and gives its exit status.
    #[pyfunction]
    fn command(py: Python<'_>, arguments: Vec<OsString>) -> u8 {
        u8::from(py.detach(|| skillbelt_command::execute(arguments)) != ExitCode::SUCCESS)
    }
}

pyo3::import_exception!(skillbelt._types, SkillbeltError);

fn exception(error: skillbelt::Error) -> PyErr {
    SkillbeltError::new_err((error.to_string(), error.code().as_str()))
}

/// Our reports have only strings for keys, so this can't fail.
fn json(report: &impl serde::Serialize) -> String {
    serde_json::to_string(report).unwrap_or_default()
}
