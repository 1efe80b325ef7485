//! A prepared request, and the ways to report its answer.

use std::sync::Arc;

use pleat_context::Recovery;
use pleat_core::wire::reply::usage_of;
use pyo3::prelude::*;

use crate::error::to_json;
use crate::task::Task;

#[pyclass(frozen, module = "pleat_context._native")]
pub(crate) struct Prepared {
    prepared: Arc<pleat_context::Prepared>,
    is_as_it_came: bool,
}

impl Prepared {
    pub(crate) fn new(prepared: pleat_context::Prepared, original: &[u8]) -> Self {
        Self { is_as_it_came: std::ptr::eq(&*prepared.body, original), prepared: Arc::new(prepared) }
    }
}

#[pymethods]
impl Prepared {
    /// The bytes to send; `None` if they are the very ones that came in.
    fn new_body(&self) -> Option<&[u8]> {
        (!self.is_as_it_came).then_some(&self.prepared.body)
    }

    fn report(&self) -> PyResult<String> {
        to_json(&self.prepared.report)
    }

    fn warnings(&self) -> Vec<String> {
        self.prepared.report.warnings.clone()
    }

    /// `reply` is a whole reply, one event or a bare usage object.
    fn report_usage(&self, reply: Vec<u8>) -> Task {
        let prepared = Arc::clone(&self.prepared);
        Task::json(move || prepared.receipt.report_usage(usage_of(prepared.report.dialect, &reply)))
    }

    /// Returns whether to prepare and send the request again.
    fn report_error(&self, status: Option<u16>, body: Vec<u8>) -> Task {
        let prepared = Arc::clone(&self.prepared);
        Task::new(move || Ok(prepared.receipt.report_error(status, &body)? == Recovery::Retry))
    }
}
