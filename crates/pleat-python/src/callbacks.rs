//! The Engine's extension points, each as a question to Python.

use std::sync::mpsc::{self, Receiver, Sender};

use parking_lot::Mutex;
use pleat_context::assembly::{self, Block, BlockKind, ProviderError, Turn};
use pleat_context::{Event, Summary, SummaryFailure, SummaryRequest, Tokens};
use pyo3::prelude::*;
use serde::Deserialize;
use serde_json::json;

use crate::task;

type Answer = Result<Vec<u8>, String>;

/// A callback that is due.
#[pyclass(frozen, module = "pleat_context._native")]
pub(crate) struct Question {
    /// `summarize`, `call_model`, `provide` or `event`.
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

fn ask(kind: &'static str, payload: impl Into<Vec<u8>>) -> Answer {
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

pub(crate) struct Provider {
    pub(crate) index: usize,
    pub(crate) name: String,
}

impl assembly::Provider for Provider {
    fn name(&self) -> &str {
        &self.name
    }

    fn provide(&self, turn: &Turn) -> Result<Vec<Block>, ProviderError> {
        let turn = json!({"prompt": turn.prompt(), "tools": turn.tools(), "budget": turn.budget(), "user": turn.user(), "session": turn.session()});
        let answer = ask("provide", json!([self.index, turn]).to_string())?;
        Ok(serde_json::from_slice::<Vec<Provided>>(&answer)?.into_iter().map(Block::from).collect())
    }
}

/// A `pleat_context.Block`.
#[derive(Deserialize)]
struct Provided {
    text: String,
    kind: BlockKind,
    source: Option<String>,
    priority: Option<i32>,
    standing: bool,
}

impl From<Provided> for Block {
    fn from(provided: Provided) -> Self {
        let mut block = Self::new(provided.kind, provided.text);
        block.source = provided.source;
        block.priority = provided.priority.unwrap_or(block.priority);
        block.standing = provided.standing;
        block
    }
}
