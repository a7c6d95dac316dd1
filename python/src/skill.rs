//! One verified version of a skill, for the host to read.

use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyString};

use crate::process::{Owned, Process};
use crate::{exception, json};

/// One verified version of a skill. Its bytes never change.
#[pyclass(frozen, module = "skillbelt")]
pub struct Skill(Owned<skillbelt::Skill>);

impl Skill {
    pub fn new(process: &'static Process, skill: skillbelt::Skill) -> Self {
        Self(Owned::new(process, skill))
    }

    fn get(&self) -> PyResult<skillbelt::Skill> {
        self.0.get("skill")
    }
}

#[pymethods]
impl Skill {
    /// Its name in the catalog.
    #[getter]
    fn name(&self) -> PyResult<String> {
        Ok(self.get()?.name().to_string())
    }

    /// What it does and when to use it.
    #[getter]
    fn description(&self) -> PyResult<String> {
        Ok(self.get()?.description().to_owned())
    }

    /// The name of the source that it came from.
    #[getter]
    fn source(&self) -> PyResult<String> {
        Ok(self.get()?.source().to_owned())
    }

    /// Its `metadata.version`.
    #[getter]
    fn version(&self) -> PyResult<Option<String>> {
        Ok(self.get()?.version().map(str::to_owned))
    }

    /// The hash of its content, as `sha256:...`.
    #[getter]
    fn digest(&self) -> PyResult<String> {
        Ok(self.get()?.digest().to_string())
    }

    /// The body of its SKILL.md.
    #[getter]
    fn instructions(&self) -> PyResult<String> {
        Ok(self.get()?.instructions().to_owned())
    }

    /// Every field of its frontmatter.
    #[getter]
    fn frontmatter<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        py.import("json")?.call_method1("loads", (json(self.get()?.frontmatter()),))
    }

    /// The tools that its author says it needs.
    #[getter]
    fn allowed_tools(&self) -> PyResult<Vec<String>> {
        Ok(self.get()?.allowed_tools().to_vec())
    }

    /// The paths of the files that come with it.
    #[getter]
    fn resources(&self) -> PyResult<Vec<String>> {
        Ok(self.get()?.resources().map(|resource| resource.path.to_owned()).collect())
    }

    /// One of its text files.
    fn read<'py>(&self, py: Python<'py>, path: &str) -> PyResult<Bound<'py, PyString>> {
        Ok(PyString::new(py, self.get()?.read(path).map_err(exception)?))
    }

    /// Any one of its files.
    fn read_bytes<'py>(&self, py: Python<'py>, path: &str) -> PyResult<Bound<'py, PyBytes>> {
        Ok(PyBytes::new(py, &self.get()?.read_bytes(path).map_err(exception)?))
    }

    fn __repr__(&self) -> PyResult<String> {
        Ok(format!("<Skill {}>", self.name()?))
    }
}
