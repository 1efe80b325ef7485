//! A conversation whose history pleat keeps.

use pleat_context::{Dialect, Error, Handle, NewItem, Rewrite, StoredItem};
use pleat_core::dialect::edit;
use pleat_core::wire::json::Json;
use pyo3::prelude::*;
use serde::Serialize;

use crate::archive::Archive;
use crate::call::Call;
use crate::engine::Options;
use crate::error::{detached, parsed};
use crate::prepared::Prepared;
use crate::task::Task;

#[pyclass(frozen, module = "pleat_context._native")]
pub(crate) struct Conversation(pub(crate) pleat_context::Conversation);

impl Conversation {
    fn task<T: Serialize>(
        &self,
        work: impl FnOnce(&pleat_context::Conversation) -> Result<T, Error> + Send + 'static,
    ) -> Task {
        let conversation = self.0.clone();
        Task::json(move || work(&conversation))
    }

    fn request(
        &self,
        work: impl FnOnce(&pleat_context::Conversation) -> Result<pleat_context::Prepared, Error> + Send + 'static,
    ) -> Task {
        let conversation = self.0.clone();
        Task::new(move || work(&conversation).map(|prepared| Prepared::new(prepared, &[])))
    }

    fn rewrite(&self, handle: String, change: impl FnOnce(&Handle) -> Rewrite + Send + 'static) -> Task {
        self.task(move |conversation| conversation.rewrite(&change(&parsed(&handle)?)))
    }

    /// An item's JSON, for which a string stands in as a message from the user.
    fn item_json(&self, item: &[u8]) -> String {
        item_json(self.0.dialect(), Json::trusted(&String::from_utf8_lossy(item)))
    }

    /// `items` is an array of `pleat_context.NewItem`.
    fn new_items(&self, items: &[u8]) -> Vec<NewItem> {
        let items = String::from_utf8_lossy(items);
        Json::trusted(&items).elements().filter_map(|item| new_item(self.0.dialect(), item)).collect()
    }
}

#[pymethods]
impl Conversation {
    fn id(&self, py: Python<'_>) -> String {
        py.detach(|| self.0.id())
    }

    fn dialect(&self) -> String {
        self.0.dialect().to_string()
    }

    fn archive(&self, py: Python<'_>) -> Archive {
        Archive(py.detach(|| self.0.archive()))
    }

    fn set_fields(&self, py: Python<'_>, fields: &[u8]) -> PyResult<()> {
        detached(py, || self.0.set_fields(String::from_utf8_lossy(fields)))
    }

    fn fold_into_child(&self, py: Python<'_>, enabled: bool) {
        py.detach(|| self.0.fold_into_child(enabled));
    }

    fn parent(&self) -> Task {
        self.task(pleat_context::Conversation::parent)
    }

    fn continued_in(&self) -> Task {
        self.task(pleat_context::Conversation::continued_in)
    }

    fn extend(&self, items: &[u8]) -> Task {
        let items = self.new_items(items);
        self.task(move |conversation| conversation.extend(items))
    }

    fn replace(&self, items: &[u8]) -> Task {
        let items = self.new_items(items);
        self.task(move |conversation| conversation.replace(items))
    }

    fn append_reply(&self, reply: Vec<u8>) -> Task {
        self.task(move |conversation| conversation.append_reply(&reply))
    }

    /// `seen` is what [`item`](Self::item) gave.
    fn attach_sent(&self, seen: String, sent: &[u8]) -> Task {
        let sent = self.item_json(sent);
        self.task(move |conversation| {
            let seen: StoredItem =
                serde_json::from_str(&seen).map_err(|cause| Error::Invalid(cause.to_string()))?;
            conversation.attach_sent(&seen, sent)
        })
    }

    fn call(&self, options: &Options) -> Call {
        Call::new(self.0.call(&options.0))
    }

    fn prepare(&self, options: &Options) -> Task {
        let options = options.0.clone();
        self.request(move |conversation| conversation.prepare_with(&options))
    }

    fn prepare_closing(&self, instruction: String) -> Task {
        self.request(move |conversation| conversation.prepare_closing(&instruction))
    }

    fn preview_fold(&self, options: &Options) -> Task {
        let options = options.0.clone();
        self.request(move |conversation| conversation.preview_fold(&options))
    }

    fn fold(&self, options: &Options) -> Task {
        let options = options.0.clone();
        self.task(move |conversation| conversation.fold(&options))
    }

    fn undo_fold(&self) -> Task {
        self.task(pleat_context::Conversation::undo_fold)
    }

    fn store_artifact(&self, kind: String, label: String, text: String) -> Task {
        self.task(move |conversation| conversation.store_artifact(&kind, &label, &text))
    }

    fn items(&self) -> Task {
        self.task(pleat_context::Conversation::items)
    }

    fn item(&self, handle: String) -> Task {
        self.task(move |conversation| {
            Ok(conversation.items()?.into_iter().find(|item| item.handle.as_str() == handle))
        })
    }

    fn pop(&self) -> Task {
        self.task(pleat_context::Conversation::pop)
    }

    fn clear(&self) -> Task {
        self.task(pleat_context::Conversation::clear)
    }

    fn pin(&self, handle: String) -> Task {
        self.task(move |conversation| conversation.pin(&parsed(&handle)?))
    }

    fn fork(&self, id: String) -> Task {
        let conversation = self.0.clone();
        Task::new(move || conversation.fork(&id).map(Self))
    }

    fn redact(&self, text: String, replacement: String) -> Task {
        self.task(move |conversation| conversation.rewrite(&Rewrite::redact(text, replacement)))
    }

    fn strip_media(&self, handle: String) -> Task {
        self.rewrite(handle, Rewrite::strip_media)
    }

    fn merge_with_next(&self, handle: String) -> Task {
        self.rewrite(handle, Rewrite::merge_with_next)
    }

    fn replace_item(&self, handle: String, item: &[u8]) -> Task {
        let item = self.item_json(item);
        self.rewrite(handle, move |handle| Rewrite::replace(handle, item))
    }

    fn expire_confirmations(&self) -> Task {
        self.task(pleat_context::Conversation::expire_confirmations)
    }
}

fn new_item(dialect: Dialect, given: Json<'_>) -> Option<NewItem> {
    let (item, set) = (given.get("item")?, |name| given.get(name).filter(|value| !value.is_null()));
    let item = item.as_str().map_or_else(|| NewItem::json(item.raw()), NewItem::user);
    Some(match (set("sent_as"), set("note").and_then(Json::as_str)) {
        (Some(sent), _) => item.sent_as(item_json(dialect, sent)),
        (None, Some(note)) => item.note(note),
        (None, None) if given.get("sent_elsewhere")?.raw() == "true" => item.sent_elsewhere(),
        (None, None) => item,
    })
}

fn item_json(dialect: Dialect, item: Json<'_>) -> String {
    item.as_str()
        .map_or_else(|| item.raw().to_owned(), |text| edit::user_text(dialect, &text).raw().to_owned())
}
