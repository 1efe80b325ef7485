//! Work of the Engine that may need the caller's callbacks.
//!
//! Python either runs a task in place, when there is nobody to call, or starts it on a thread of its own and
//! answers its questions until it is done. A task that Python walks away from still ends in a whole commit or
//! in none: its questions fail, as those of a broken callback would.

use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread;
use std::time::Duration;

use parking_lot::Mutex;
use pleat_context::Error;
use pleat_context::internal::{caller, work_for};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use serde::Serialize;

use crate::callbacks::Question;
use crate::error::{detached, exception, raised};

/// How long Python goes without a chance to handle Ctrl-C.
const PATIENCE: Duration = Duration::from_millis(100);

type Work = Box<dyn FnOnce() -> Result<Value, Error> + Send>;
/// A result, until the GIL is at hand to convert it.
type Value = Box<dyn FnOnce(Python<'_>) -> PyResult<Py<PyAny>> + Send>;

enum Message {
    Question(Question),
    Done(Result<Value, Error>),
}

#[pyclass(frozen, module = "pleat_context._native")]
pub(crate) struct Task {
    work: Mutex<Option<Work>>,
    inbox: Mutex<Option<Receiver<Message>>>,
}

impl Task {
    pub(crate) fn new<T>(work: impl FnOnce() -> Result<T, Error> + Send + 'static) -> Self
    where
        T: for<'py> IntoPyObject<'py> + Send + 'static,
    {
        let work: Work = Box::new(move || {
            let value = work()?;
            Ok(Box::new(move |py: Python<'_>| value.into_py_any(py)) as Value)
        });
        Self { work: Mutex::new(Some(work)), inbox: Mutex::default() }
    }

    /// A task whose result goes to Python as JSON.
    pub(crate) fn json<T: Serialize>(work: impl FnOnce() -> Result<T, Error> + Send + 'static) -> Self {
        Self::new(|| serde_json::to_string(&work()?).map_err(|cause| Error::Invalid(cause.to_string())))
    }

    fn take_work(&self) -> PyResult<Work> {
        self.work.lock().take().ok_or_else(|| exception::PleatError::new_err("a task runs only once"))
    }
}

#[pymethods]
impl Task {
    /// Does the work on this thread, where no question can be answered.
    fn run(&self, py: Python<'_>) -> PyResult<Py<PyAny>> {
        detached(py, self.take_work()?)?(py)
    }

    fn start(&self) -> PyResult<()> {
        let (work, (outbox, inbox)) = (self.take_work()?, mpsc::channel());
        *self.inbox.lock() = Some(inbox);
        thread::Builder::new().name("pleat-task".to_owned()).spawn(move || {
            work_for(outbox.clone());
            let _abandoned = outbox.send(Message::Done(work()));
        })?;
        Ok(())
    }

    /// The next question, or the result, or `None` if neither came for a while.
    fn next(&self, py: Python<'_>) -> PyResult<Option<Py<PyAny>>> {
        match py.detach(|| self.inbox.lock().as_ref().map(|inbox| inbox.recv_timeout(PATIENCE))) {
            Some(Ok(Message::Question(question))) => question.into_py_any(py).map(Some),
            Some(Ok(Message::Done(result))) => result.map_err(raised)?(py).map(Some),
            Some(Err(RecvTimeoutError::Timeout)) => Ok(None),
            _ => Err(exception::PleatError::new_err("the Engine stopped without a result")),
        }
    }

    /// After the result: the next question of a thread that the work left running, or `None` once none is left.
    fn next_late(&self, py: Python<'_>) -> Option<Question> {
        match py.detach(|| self.inbox.lock().as_ref()?.recv().ok())? {
            Message::Question(question) => Some(question),
            Message::Done(_) => None,
        }
    }

    /// Stops listening, so that every further question fails at once.
    fn close(&self) {
        self.inbox.lock().take();
    }
}

/// Hands `question` to the Python code that this thread works for. If that has gone, the question is dropped.
pub(crate) fn post(question: Question) {
    if let Some(outbox) = caller::<Sender<Message>>() {
        let _abandoned = outbox.send(Message::Question(question));
    }
}
