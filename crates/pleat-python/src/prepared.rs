//! A prepared request, and the ways to report its answer.

use parking_lot::Mutex;
use pleat_context::{Receipt, Recovery};
use pleat_core::wire::reply::{ReplyReader, ReplyStart, usage_of};
use pyo3::prelude::*;

use crate::error::{detached, to_json};

#[pyclass(frozen, module = "pleat_context._native")]
pub(crate) struct Prepared {
    prepared: pleat_context::Prepared,
    is_as_it_came: bool,
}

impl Prepared {
    pub(crate) fn new(prepared: pleat_context::Prepared, original: &[u8]) -> Self {
        Self { is_as_it_came: std::ptr::eq(&*prepared.body, original), prepared }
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
    fn report_usage(&self, py: Python<'_>, reply: &[u8]) -> PyResult<()> {
        detached(py, || self.prepared.receipt.report_usage(usage_of(self.prepared.report.dialect, reply)))
    }

    /// Returns whether to prepare and send the request again.
    fn report_error(&self, py: Python<'_>, status: Option<u16>, body: &[u8]) -> PyResult<bool> {
        detached(py, || Ok(self.prepared.receipt.report_error(status, body)? == Recovery::Retry))
    }

    fn watch(&self, streamed: bool) -> Watcher {
        let reader = ReplyReader::new(self.prepared.report.dialect, streamed);
        Watcher { reader: Mutex::new(Some(reader)), receipt: self.prepared.receipt.clone() }
    }
}

/// Reads a successful response as it passes, and reports what it came to.
#[pyclass(frozen, module = "pleat_context._native")]
pub(crate) struct Watcher {
    /// `None` once the reply has been reported.
    reader: Mutex<Option<ReplyReader>>,
    receipt: Receipt,
}

#[pymethods]
impl Watcher {
    /// Keeps the GIL: reading a chunk takes less time than getting the GIL back.
    fn feed(&self, chunk: &[u8]) {
        self.reader.lock().iter_mut().for_each(|reader| reader.feed(chunk));
    }

    /// `undecided`, `content` or `error`.
    fn opening(&self) -> &'static str {
        match self.reader.lock().as_ref().map(ReplyReader::opening) {
            Some(ReplyStart::Undecided) => "undecided",
            Some(ReplyStart::Error(_)) => "error",
            Some(ReplyStart::Content) | None => "content",
        }
    }

    /// Reports the reply, once. Returns whether the request would fare better if it were prepared again.
    fn finish(&self, py: Python<'_>) -> PyResult<bool> {
        let Some(reply) = self.reader.lock().take().map(ReplyReader::finish) else { return Ok(false) };
        detached(py, || match reply.error {
            Some(error) => Ok(self.receipt.report_error(Some(200), &error)? == Recovery::Retry),
            None => self.receipt.report_usage(reply.usage).map(|()| false),
        })
    }
}
