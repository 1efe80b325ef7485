//! Every way in which pleat changes or makes an item. Whatever an edit does not name keeps its bytes.

use super::Dialect;
use crate::history::item::{CallId, Item};
use crate::history::message::{Call, Media, Part, Role, ToolResult};
use crate::wire::json::{Json, surrogates};

/// A message of plain text from the user.
pub fn user_text(dialect: Dialect, text: &str) -> Item {
    text_message(dialect, Role::User, text)
}

/// A message of plain text.
pub(crate) fn text_message(dialect: Dialect, role: Role, text: &str) -> Item {
    Item::built(dialect, &dialect.format().text_message(role, text))
}

/// The answer to the function call `call_id`, as an item of its own.
pub fn tool_result(dialect: Dialect, call_id: &str, text: &str) -> Item {
    Item::built(dialect, &dialect.format().tool_result(call_id, text))
}

/// What [`tool_result`] takes to answer `call`: its id, or its name where results name their tool.
pub fn pairing_key(dialect: Dialect, call: &Call) -> &str {
    if dialect.format().rules().pairs_by_name { &call.name } else { &call.id }
}

/// Whether some servers of `dialect` refuse two user messages in a row.
pub(crate) fn roles_must_alternate(dialect: Dialect) -> bool {
    dialect.format().rules().roles_must_alternate
}

/// Whether the results of parallel calls share one item.
pub fn batches_results(dialect: Dialect) -> bool {
    dialect.format().rules().batches_results
}

/// One message with the content of `first` and then of `second`, and the other fields of `second`.
pub fn joined(first: &Item, second: &Item) -> Item {
    second.rewritten(&second.format().joined(first, second))
}

/// The message `item` with `text` after its content.
pub fn with_text_after(item: &Item, text: &str) -> Item {
    item.rewritten(&item.format().with_text_after(item, text))
}

/// The message `item` with the images and documents of the message `lender` after its content.
pub(crate) fn with_media_of(item: &Item, lender: &Item) -> Item {
    item.rewritten(&item.format().with_media_of(item, lender))
}

/// What takes a result's place.
pub(crate) enum Replacement {
    /// New text; its images stay.
    Text(String),
    /// Text in place of all that it holds.
    Whole(String),
}

impl Replacement {
    pub(super) fn text(&self) -> &str {
        let (Self::Text(text) | Self::Whole(text)) = self;
        text
    }
}

/// `item` with each result replaced for which `replace` gives a replacement. `None` if nothing changed.
pub(crate) fn replace_results(
    item: &Item,
    mut replace: impl FnMut(&ToolResult) -> Option<Replacement>,
) -> Option<Item> {
    let message = item.message();
    let mut results = message.results();
    Some(item.rewritten(&item.format().replace_results(item, &mut || replace(results.next()?))?))
}

/// `item` with each of its own texts replaced for which `replace` gives one. `None` if nothing changed.
pub fn replace_texts(item: &Item, mut replace: impl FnMut(&str) -> Option<String>) -> Option<Item> {
    Some(item.rewritten(&item.format().replace_texts(item, &mut replace)?))
}

/// `item` with text in place of each image or document, its results' too, for which `replace` gives any.
pub fn replace_media(item: &Item, mut replace: impl FnMut(&Media) -> Option<String>) -> Option<Item> {
    Some(item.rewritten(&item.format().replace_media(item, &mut replace)?))
}

/// `item` with `change` applied to all that a person or a tool wrote in it: texts, results and arguments.
/// Signed thinking cannot be edited, so thinking that `change` would touch is removed.
pub fn replace_strings(item: &Item, change: impl Fn(&str) -> Option<String>) -> Option<Item> {
    let is_touched_thinking =
        |part: &Part| matches!(part, Part::Thinking { text, .. } if change(text).is_some());
    let rest = item.message().parts.iter().any(is_touched_thinking).then(|| {
        without_thinking(item).unwrap_or_else(|| text_message(item.dialect(), Role::Assistant, "[removed]"))
    });
    let changed = item.format().replace_strings(rest.as_ref().unwrap_or(item), &change);
    changed.map(|raw| item.rewritten(&raw)).or(rest)
}

/// Whether the provider of `dialect` may bind thinking to the history before it.
pub fn signs_thinking(dialect: Dialect) -> bool {
    dialect.format().rules().signs_thinking
}

/// `item` without its signed thinking; `None` if nothing else is left of it.
pub(crate) fn without_thinking(item: &Item) -> Option<Item> {
    if !signs_thinking(item.dialect()) || !item.has_thinking() {
        return Some(item.clone());
    }
    Some(item.rewritten(&item.format().without_thinking(item)?))
}

/// `item`, opened with the thinking of `lender`.
pub(crate) fn with_thinking_of(item: &Item, lender: &Item) -> Item {
    item.rewritten(&item.format().with_thinking_of(item, lender))
}

/// `item` without its citations. `None` if it has none.
pub(crate) fn without_citations(item: &Item) -> Option<Item> {
    Some(item.rewritten(&item.format().without_citations(item)?))
}

/// `item` with its answers to `calls` as plain text under `heading`, after any results that stay.
pub(crate) fn results_as_text(item: &Item, calls: &[CallId], heading: &str) -> Option<Item> {
    let message = item.message();
    if item.answers().iter().all(|id| calls.contains(id)) {
        return Some(user_text(item.dialect(), &format!("{heading}\n{}", message.text())));
    }
    let results = message.results().zip(item.answers()).filter(|(_, id)| calls.contains(id));
    let texts: Vec<_> = results.map(|(result, _)| Part::Result(result.clone()).text()).collect();
    let rest = item.rewritten(&item.format().without_results(item, calls)?);
    Some(with_text_after(&rest, &format!("{heading}\n{}", texts.join("\n"))))
}

/// Whether the provider of `dialect` refuses half of a surrogate pair.
pub(crate) fn refuses_lone_surrogates(dialect: Dialect) -> bool {
    dialect.format().rules().refuses_lone_surrogates
}

/// `item` with U+FFFD for each lone surrogate.
pub(crate) fn without_lone_surrogates(item: &Item) -> Item {
    item.rewritten(&surrogates::repair(item.raw()))
}

/// Adds `text` as the result of the `call` of `caller`, to `last`: the items that end its exchange.
/// Says whether that type of call can be answered so.
pub(crate) fn add_result(last: &mut Vec<Item>, caller: &Item, call: &Call, text: &str) -> bool {
    let Some(raw) = caller.format().result_for(caller, call, text) else { return false };
    let result = Item::built(caller.dialect(), &raw);
    match last.last_mut().filter(|batch| batch.role() == Role::Tool && batches_results(caller.dialect())) {
        // Results without ids answer the calls in their order.
        Some(batch) if caller.pairs_by_name() => *batch = joined(batch, &result),
        Some(batch) => *batch = joined(&result, batch),
        None => last.push(result),
    }
    true
}

/// The assistant's part of a whole reply `body`, as the items that go into the next request.
pub fn reply_items(dialect: Dialect, body: Json<'_>) -> Vec<String> {
    dialect.format().reply_items(&body.object())
}
