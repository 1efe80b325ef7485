//! One model call, from its first preparation to its last retry.

use std::sync::Arc;

use parking_lot::Mutex;
use pleat_context::{Dialect, Recovery};
use pleat_core::wire::reply::usage_of;
use pyo3::prelude::*;

use crate::error::to_json;
use crate::task::Task;

#[pyclass(frozen, module = "pleat_context._native")]
pub(crate) struct Call(Arc<Mutex<State>>);

struct State {
    call: pleat_context::Call,
    /// The dialect of its latest attempt, if that could be read.
    dialect: Option<Dialect>,
}

#[pyclass(frozen, module = "pleat_context._native")]
pub(crate) struct Attempt(pleat_context::Attempt);

impl Call {
    pub(crate) fn new(call: pleat_context::Call) -> Self {
        Self(Arc::new(Mutex::new(State { call, dialect: None })))
    }
}

/// The methods that never block keep the GIL: they take less time than getting it back.
#[pymethods]
impl Call {
    fn prepare(&self) -> Task {
        let state = Arc::clone(&self.0);
        Task::new(move || {
            let mut state = state.lock();
            let attempt = state.call.prepare()?;
            state.dialect = attempt.plan.as_ref().ok().map(|report| report.dialect);
            Ok(Attempt(attempt))
        })
    }

    fn begin_reply(&self, status: u16, is_stream: bool) {
        self.0.lock().call.begin_reply(status, is_stream);
    }

    fn read(&self, chunk: &[u8]) {
        self.0.lock().call.read(chunk);
    }

    fn holds_back(&self) -> bool {
        self.0.lock().call.holds_back().is_some()
    }

    fn is_refused(&self) -> bool {
        self.0.lock().call.is_refused()
    }

    fn retries(&self) -> u32 {
        self.0.lock().call.retries()
    }

    fn take_warnings(&self) -> Vec<String> {
        self.0.lock().call.take_warnings()
    }

    /// Its result is whether to prepare and send another attempt.
    fn finish(&self) -> Task {
        let state = Arc::clone(&self.0);
        Task::new(move || Ok(state.lock().call.finish()? == Recovery::Retry))
    }

    /// `reply` is a whole reply, one event or a bare usage object.
    fn accepted(&self, reply: Vec<u8>) -> Task {
        let state = Arc::clone(&self.0);
        Task::json(move || {
            let mut state = state.lock();
            let usage = state.dialect.and_then(|dialect| usage_of(dialect, &reply));
            state.call.accepted(usage);
            Ok(())
        })
    }

    /// Its result is whether to prepare and send another attempt.
    fn refused(&self, status: Option<u16>, body: Vec<u8>) -> Task {
        let state = Arc::clone(&self.0);
        Task::new(move || Ok(state.lock().call.refused(status, &body)? == Recovery::Retry))
    }
}

#[pymethods]
impl Attempt {
    /// The bytes to send; `None` if they are the very ones that came in.
    fn new_body(&self) -> Option<&[u8]> {
        self.0.is_changed.then_some(&self.0.body)
    }

    /// The report, or the reason for a bypass, as JSON.
    fn plan(&self) -> PyResult<String> {
        self.0.plan.as_ref().map_or_else(to_json, to_json)
    }
}
