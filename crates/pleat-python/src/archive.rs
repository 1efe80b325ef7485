//! The originals, and the recall tools.

use pleat_context::archive::SearchOptions;
use pyo3::prelude::*;

use crate::error::{detached, parsed, to_json};

#[pyclass(frozen, module = "pleat_context._native")]
pub(crate) struct Archive(pub(crate) pleat_context::archive::Archive);

#[pymethods]
impl Archive {
    fn within(&self, conversation: &str) -> Self {
        Self(self.0.within(conversation))
    }

    fn search(&self, py: Python<'_>, query: &str, limit: usize) -> PyResult<String> {
        to_json(&detached(py, || self.0.search(query, &SearchOptions::new().limit(limit)))?)
    }

    fn read(&self, py: Python<'_>, handle: &str) -> PyResult<String> {
        let handle = parsed(handle)?;
        detached(py, || self.0.text(&handle))
    }

    fn conversations(&self, py: Python<'_>, limit: usize) -> PyResult<Vec<String>> {
        detached(py, || Ok(self.0.list(limit)?.into_iter().map(|summary| summary.id).collect()))
    }

    fn forget(&self, py: Python<'_>, conversation: &str) -> PyResult<()> {
        detached(py, || self.0.forget(conversation))
    }

    fn forget_user(&self, py: Python<'_>, user: &str) -> PyResult<Vec<String>> {
        detached(py, || self.0.forget_user(user))
    }

    fn forget_session(&self, py: Python<'_>, session: &str) -> PyResult<Vec<String>> {
        detached(py, || self.0.forget_session(session))
    }

    fn tools(&self, dialect: &str) -> PyResult<String> {
        to_json(&self.0.recall_tools().definitions(parsed(dialect)?))
    }

    fn run_tool(&self, py: Python<'_>, name: &str, arguments: &[u8]) -> Option<String> {
        py.detach(|| self.0.run_tool(name, &String::from_utf8_lossy(arguments)))
    }
}
