//! The Engine's extension points, each as a question to Python.

use std::sync::mpsc::{self, Receiver, Sender};

use parking_lot::Mutex;
use pleat_context::internal::{O200k, system_time};
use pleat_context::{Event, Summary, SummaryFailure, SummaryRequest, Timestamp, TokenCounter, Tokens};
use pyo3::prelude::*;
use serde::de::DeserializeOwned;
use serde_json::json;

use crate::task;

type Answer = Result<Vec<u8>, String>;

/// A callback that is due.
#[pyclass(frozen, module = "pleat_context._native")]
pub(crate) struct Question {
    /// Which callback, such as `summarize` or `provide`.
    #[pyo3(get)]
    kind: &'static str,
    #[pyo3(get)]
    payload: Vec<u8>,
    asker: Mutex<Option<Sender<Answer>>>,
}

#[pymethods]
impl Question {
    fn answer(&self, answer: &[u8]) {
        self.settle(Ok(answer.to_vec()));
    }

    /// Has no effect on a question that was answered.
    fn fail(&self, cause: &[u8]) {
        self.settle(Err(String::from_utf8_lossy(cause).into_owned()));
    }
}

impl Question {
    fn settle(&self, answer: Answer) {
        if let Some(asker) = self.asker.lock().take() {
            let _nobody_waits = asker.send(answer);
        }
    }
}

fn tell(kind: &'static str, payload: impl Into<Vec<u8>>) -> Receiver<Answer> {
    let (asker, answer) = mpsc::channel();
    task::post(Question { kind, payload: payload.into(), asker: Mutex::new(Some(asker)) });
    answer
}

pub(crate) fn ask(kind: &'static str, payload: impl Into<Vec<u8>>) -> Answer {
    tell(kind, payload).recv().unwrap_or_else(|_| Err("the call was interrupted".to_owned()))
}

pub(crate) fn listener(event: &Event) {
    tell("event", json!(event).to_string());
}

pub(crate) fn agent_model(body: Vec<u8>) -> Result<Vec<u8>, SummaryFailure> {
    ask("call_model", body).map_err(SummaryFailure::Unavailable)
}

pub(crate) struct Summarizer {
    pub(crate) window: Option<Tokens>,
    pub(crate) model: Option<String>,
}

impl pleat_context::Summarizer for Summarizer {
    fn summarize(&self, request: &SummaryRequest) -> Result<Summary, SummaryFailure> {
        let text = ask("summarize", request.prompt.as_str()).map_err(SummaryFailure::Unavailable)?;
        Ok(Summary::new(String::from_utf8_lossy(&text)))
    }

    fn window(&self) -> Option<Tokens> {
        self.window
    }

    fn model(&self) -> Option<&str> {
        self.model.as_deref()
    }
}

/// The section at `index` of the keyword `sections`. One that fails is left out.
pub(crate) fn section(index: usize, conversation: &str) -> Option<String> {
    value_of("section", json!([index, conversation]).to_string()).flatten()
}

/// The Engine cannot do without the time, so the system's clock answers if Python's does not.
pub(crate) fn clock() -> Timestamp {
    value_of("clock", "").unwrap_or_else(system_time)
}

/// Python's counter. The default one answers if that does not.
pub(crate) struct Counter;

impl TokenCounter for Counter {
    fn count(&self, text: &str) -> u64 {
        value_of("count", text).unwrap_or_else(|| O200k.count(text))
    }
}

fn value_of<T: DeserializeOwned>(kind: &'static str, payload: impl Into<Vec<u8>>) -> Option<T> {
    serde_json::from_slice(&ask(kind, payload).ok()?).ok()
}
