//! One conversation's toolkit, and its reading of a framework's messages.

use pyo3::prelude::*;
use serde_json::Value;
use skillbelt::{Api, Error, ErrorCode, ToolCall, ToolResult};

use crate::process::{Owned, Process};
use crate::skill::Skill;
use crate::task::Task;
use crate::{exception, json};

#[pyclass(frozen, module = "skillbelt._native")]
pub struct Toolkit {
    process: &'static Process,
    inner: Owned<skillbelt::Toolkit>,
}

impl Toolkit {
    pub fn new(process: &'static Process, toolkit: skillbelt::Toolkit) -> Self {
        Self { process, inner: Owned::new(process, toolkit) }
    }

    fn get(&self) -> PyResult<skillbelt::Toolkit> {
        self.inner.get("toolkit")
    }
}

#[pymethods]
impl Toolkit {
    fn system_prompt(&self) -> PyResult<String> {
        Ok(self.get()?.system_prompt().to_owned())
    }

    fn prompt_blocks(&self) -> PyResult<(String, String)> {
        let toolkit = self.get()?;
        let (stable, task) = toolkit.prompt_blocks();
        Ok((stable.to_owned(), task.to_owned()))
    }

    fn tools(&self, api: Option<&str>) -> PyResult<String> {
        let toolkit = self.get()?;
        Ok(match api.map(str::parse::<Api>).transpose().map_err(exception)? {
            Some(api) => json(&api.tool_definitions(toolkit.tools())),
            None => json(&toolkit.tools()),
        })
    }

    fn handles(&self, tool: &str) -> PyResult<bool> {
        Ok(self.get()?.handles(tool))
    }

    fn warnings(&self) -> PyResult<String> {
        let toolkit = self.get()?;
        Ok(json(&toolkit.session().warnings().chain(toolkit.warnings()).collect::<Vec<_>>()))
    }

    fn call(&self, tool: String, arguments: String) -> PyResult<Task> {
        let (toolkit, call) = (self.get()?, ToolCall::new("", tool, arguments.into()));
        Ok(Task::new(self.process, async move { Ok(fields(toolkit.call(&call).await)) }))
    }

    fn note(&self, message: String) -> PyResult<Task> {
        let toolkit = self.get()?;
        Ok(Task::new(self.process, async move { toolkit.note(&message).await }))
    }

    fn invoke(&self, name: String) -> PyResult<Task> {
        let toolkit = self.get()?;
        Ok(Task::new(self.process, async move { toolkit.invoke(&name).await }))
    }

    fn activate(&self, name: String) -> PyResult<Task> {
        let (toolkit, process) = (self.get()?, self.process);
        Ok(Task::new(
            process,
            async move { Ok(Skill::new(process, toolkit.activate(&name).await?)) },
        ))
    }

    fn search(&self, query: String, limit: usize) -> PyResult<Task> {
        let toolkit = self.get()?;
        let search = async move { Ok(json(&toolkit.search(&query, limit).await?.hits)) };
        Ok(Task::new(self.process, search))
    }

    fn plan(&self, messages: Vec<String>) -> PyResult<Task> {
        let toolkit = self.get()?;
        Ok(Task::new(self.process, async move { Ok(json(&toolkit.plan_turns(&messages).await?)) }))
    }

    fn snapshot(&self) -> PyResult<Task> {
        let toolkit = self.get()?;
        Ok(Task::new(self.process, async move { Ok(toolkit.snapshot().await?.to_json()) }))
    }

    fn history(&self, messages: String) -> PyResult<Task> {
        let (toolkit, process) = (self.get()?, self.process);
        Ok(Task::new(process, async move {
            let messages: Vec<Value> = serde_json::from_str(&messages).map_err(|error| {
                Error::new(ErrorCode::RequestInvalid, format!("these aren't messages: {error}"))
            })?;
            let inner = Owned::new(process, toolkit.history(messages).await?);
            Ok(History { process, inner })
        }))
    }

    fn close(&self) {
        self.inner.close();
    }
}

#[pyclass(frozen, module = "skillbelt._native")]
pub struct History {
    process: &'static Process,
    inner: Owned<skillbelt::History>,
}

#[pymethods]
impl History {
    fn notes(&self) -> PyResult<Vec<(usize, String)>> {
        Ok(self.inner.get("history")?.notes().to_vec())
    }

    fn call(&self, tool: String, arguments: String) -> PyResult<Task> {
        let (history, call) =
            (self.inner.get("history")?, ToolCall::new("", tool, arguments.into()));
        Ok(Task::new(self.process, async move { Ok(fields(history.call(&call).await)) }))
    }
}

/// The text, whether it reports a failure, and any image or PDF with its type.
fn fields(result: ToolResult) -> (String, bool, Option<(&'static str, Vec<u8>)>) {
    (result.text, result.is_error, result.media.map(|it| (it.media_type, it.bytes.into())))
}
