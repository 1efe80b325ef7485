//! A conversation whose history pleat keeps.

use pleat_context::{NewItem, Rewrite};
use pleat_core::wire::json::Json;
use pyo3::prelude::*;
use serde_json::json;

use crate::archive::Archive;
use crate::engine::Options;
use crate::error::{detached, parsed, to_json};
use crate::prepared::Prepared;
use crate::task::Task;

#[pyclass(frozen, module = "pleat_context._native")]
pub(crate) struct Conversation(pub(crate) pleat_context::Conversation);

#[pymethods]
impl Conversation {
    fn id(&self, py: Python<'_>) -> String {
        py.detach(|| self.0.id())
    }

    fn set_fields(&self, py: Python<'_>, fields: &[u8]) -> PyResult<()> {
        detached(py, || self.0.set_fields(String::from_utf8_lossy(fields)))
    }

    /// `items` is an array, in which a string stands for a message from the user.
    fn extend(&self, items: &[u8], sent_elsewhere: bool) -> Task {
        let (conversation, items) = (self.0.clone(), String::from_utf8_lossy(items).into_owned());
        Task::new(move || {
            let items = Json::trusted(&items).elements().map(|item| {
                let item = item.as_str().map_or_else(|| NewItem::json(item.raw()), NewItem::user);
                if sent_elsewhere { item.sent_elsewhere() } else { item }
            });
            Ok(json!(conversation.extend(items)?).to_string())
        })
    }

    fn append_reply(&self, py: Python<'_>, reply: &[u8]) -> PyResult<String> {
        to_json(&detached(py, || self.0.append_reply(reply))?)
    }

    fn prepare(&self, options: &Options) -> Task {
        let (conversation, options) = (self.0.clone(), options.0.clone());
        Task::new(move || conversation.prepare_with(&options).map(|prepared| Prepared::new(prepared, &[])))
    }

    fn fold(&self, options: &Options) -> Task {
        let (conversation, options) = (self.0.clone(), options.0.clone());
        Task::new(move || Ok(json!(conversation.fold(&options)?).to_string()))
    }

    fn store_artifact(&self, kind: String, label: String, text: String) -> Task {
        let conversation = self.0.clone();
        Task::new(move || conversation.store_artifact(&kind, &label, &text).map(String::from))
    }

    fn items(&self, py: Python<'_>) -> PyResult<String> {
        to_json(&detached(py, || self.0.items())?)
    }

    fn pop(&self, py: Python<'_>) -> PyResult<String> {
        to_json(&detached(py, || self.0.pop())?)
    }

    fn clear(&self, py: Python<'_>) -> PyResult<()> {
        detached(py, || self.0.clear())
    }

    fn pin(&self, py: Python<'_>, handle: &str) -> PyResult<()> {
        let handle = parsed(handle)?;
        detached(py, || self.0.pin(&handle))
    }

    fn undo_fold(&self, py: Python<'_>) -> PyResult<()> {
        detached(py, || self.0.undo_fold())
    }

    fn fork(&self, py: Python<'_>, id: &str) -> PyResult<Self> {
        detached(py, || self.0.fork(id)).map(Self)
    }

    fn redact(&self, py: Python<'_>, text: &str, replacement: &str) -> PyResult<bool> {
        detached(py, || self.0.rewrite(&Rewrite::redact(text, replacement)))
    }

    fn archive(&self, py: Python<'_>) -> Archive {
        Archive(py.detach(|| self.0.archive()))
    }
}
