//! Every way in which pleat changes or makes an item. Whatever an edit does not name keeps its bytes.

use super::{Dialect, blocks, chat, messages, responses};
use crate::history::item::Item;
use crate::history::message::{Media, Part, Role, ToolResult};
use crate::wire::json::{self, Json, Object, array, map_elements, quote, surrogates};

/// A message of plain text from the user.
pub fn user_text(dialect: Dialect, text: &str) -> Item {
    text_message(dialect, Role::User, text)
}

/// A message of plain text.
pub(crate) fn text_message(dialect: Dialect, role: Role, text: &str) -> Item {
    Item::built(dialect, &format!(r#"{{"role":"{}","content":{}}}"#, role.as_str(), quote(text)))
}

/// The answer to the function call `call_id`, as an item of its own.
pub fn tool_result(dialect: Dialect, call_id: &str, text: &str) -> Item {
    let raw = match dialect {
        Dialect::Chat => chat::result(call_id, text),
        Dialect::Messages => {
            format!(r#"{{"role":"user","content":[{}]}}"#, messages::result_block(call_id, text))
        }
        Dialect::Responses => {
            format!(
                r#"{{"type":"function_call_output","call_id":{},"output":{}}}"#,
                quote(call_id),
                quote(text)
            )
        }
    };
    Item::built(dialect, &raw)
}

/// Whether some servers of `dialect` refuse two user messages in a row.
pub(crate) fn roles_must_alternate(dialect: Dialect) -> bool {
    dialect == Dialect::Chat
}

/// Whether the results of parallel calls share one item.
pub fn batches_results(dialect: Dialect) -> bool {
    dialect == Dialect::Messages
}

/// One message with the content of `first` and then of `second`, and the other fields of `second`.
pub fn joined(first: &Item, second: &Item) -> Item {
    with_contents(second, first.json().get("content"), second.json().get("content"))
}

/// The message `item` with `text` after its content.
pub fn with_text_after(item: &Item, text: &str) -> Item {
    with_contents(item, item.json().get("content"), Some(Json::trusted(&quote(text))))
}

fn with_contents(item: &Item, first: Option<Json<'_>>, second: Option<Json<'_>>) -> Item {
    let dialect = item.dialect();
    // Some Chat servers take strings only, and in Responses an assistant's blocks have a type of their own.
    let keeps_strings =
        dialect == Dialect::Chat || (dialect == Dialect::Responses && item.role() == Role::Assistant);
    let as_string = if keeps_strings { first.zip(second) } else { None };
    let as_blocks =
        || array([first, second].into_iter().flat_map(|content| blocks::as_blocks(dialect, content)));
    let content =
        as_string.and_then(|(first, second)| json::paragraphs(first, second)).unwrap_or_else(as_blocks);
    Item::built(dialect, &item.json().object().with("content", &content))
}

/// What takes a result's place.
pub(crate) enum Replacement {
    /// New text; its images stay.
    Text(String),
    /// Text in place of all that it holds.
    Whole(String),
}

/// `item` with each result replaced for which `replace` gives a replacement. `None` if nothing changed.
pub(crate) fn replace_results(
    item: &Item,
    mut replace: impl FnMut(&ToolResult) -> Option<Replacement>,
) -> Option<Item> {
    let (dialect, object) = (item.dialect(), item.json().object());
    let message = item.message();
    let mut results = message.results();
    let mut rewrite = |holder: &Object<'_>, field: &str| {
        let content = result_content(dialect, holder, field, replace(results.next()?)?)?;
        Some(holder.with(field, &content))
    };
    let raw = match dialect {
        Dialect::Chat => rewrite(&object, "content")?,
        Dialect::Responses => rewrite(&object, "output")?,
        Dialect::Messages => {
            let content = map_elements(object.get("content")?, |block| {
                let block = Some(block.object()).filter(|block| block.text("type") == "tool_result")?;
                rewrite(&block, "content")
            })?;
            object.with("content", &content)
        }
    };
    Some(Item::built(dialect, &raw))
}

fn result_content(dialect: Dialect, holder: &Object<'_>, field: &str, new: Replacement) -> Option<String> {
    let old = holder.get(field)?;
    let (text, keeps_media) = match &new {
        Replacement::Text(text) => (text, true),
        Replacement::Whole(text) => (text, false),
    };
    match &*holder.text("type") {
        // Its schema wants a screenshot, and has no place for text.
        "computer_call_output" => return None,
        "shell_call_output" => {
            let outcome = old.elements().last().and_then(|record| record.get("outcome"));
            return Some(responses::shell_output(&quote(text), outcome));
        }
        _ => {}
    }
    // A tool reference is what keeps a deferred tool callable.
    let stays = |block: &Object<'_>| {
        block.text("type") == "tool_reference" || (keeps_media && blocks::media(block).is_some())
    };
    let kept: Vec<_> =
        old.elements().filter(|block| stays(&block.object())).map(|block| block.raw().to_owned()).collect();
    Some(if kept.is_empty() {
        quote(text)
    } else {
        array([blocks::text_block(dialect, text)].into_iter().chain(kept))
    })
}

/// `item` with each of its own texts replaced for which `replace` gives one. `None` if nothing changed.
pub fn replace_texts(item: &Item, mut replace: impl FnMut(&str) -> Option<String>) -> Option<Item> {
    let object = item.json().object();
    let old = object.get("content")?;
    let content = match old.as_str() {
        Some(text) => quote(&replace(&text)?),
        None => map_elements(old, |block| {
            let block = Some(block.object()).filter(blocks::is_text)?;
            Some(block.with("text", &quote(&replace(&block.text("text"))?)))
        })?,
    };
    Some(Item::built(item.dialect(), &object.with("content", &content)))
}

/// `item` with text in place of each image or document, its results' too, for which `replace` gives any.
pub fn replace_media(item: &Item, mut replace: impl FnMut(&Media) -> Option<String>) -> Option<Item> {
    fn within(
        dialect: Dialect,
        holder: &Object<'_>,
        replace: &mut dyn FnMut(&Media) -> Option<String>,
    ) -> Option<String> {
        let field = ["content", "output"].into_iter().find(|name| holder.has(name))?;
        let content = map_elements(holder.get(field)?, |block| {
            let block = block.object();
            match blocks::media(&block) {
                Some(media) => Some(blocks::text_block(dialect, &replace(&media)?)),
                None => within(dialect, &block, replace),
            }
        })?;
        Some(holder.with(field, &content))
    }
    Some(Item::built(item.dialect(), &within(item.dialect(), &item.json().object(), &mut replace)?))
}

/// `item` with `change` applied to all that a person or a tool wrote in it: texts, results and arguments.
/// Signed thinking cannot be edited, so thinking that `change` would touch is removed.
pub fn replace_strings(item: &Item, change: impl Fn(&str) -> Option<String>) -> Option<Item> {
    let thinks_of_it = |part: &Part| matches!(part, Part::Thinking { text, .. } if change(text).is_some());
    let unthinking = item.message().parts.iter().any(thinks_of_it).then(|| {
        without_thinking(item).unwrap_or_else(|| text_message(item.dialect(), Role::Assistant, "[removed]"))
    });
    let mut by_field = |name: &str, text: &str| match name {
        "type" | "role" | "name" | "signature" | "encrypted_content" | "media_type" | "id" | "call_id"
        | "tool_call_id" | "tool_use_id" => None,
        // Encoded media may hold any run of letters by chance.
        "data" => None,
        "url" | "image_url" | "file_data" if text.starts_with("data:") => None,
        // JSON within a string: its own escapes must not hide the text.
        "arguments" => match crate::wire::request::validate(text.as_bytes()) {
            Ok(inner) => json::map_strings(inner, "", &mut |_, text| change(text)),
            Err(_) => change(text),
        },
        _ => change(text),
    };
    let changed = json::map_strings(unthinking.as_ref().unwrap_or(item).json(), "input", &mut by_field);
    changed.map(|raw| Item::built(item.dialect(), &raw)).or(unthinking)
}

/// Whether the provider of `dialect` may bind thinking to the history before it.
pub fn signs_thinking(dialect: Dialect) -> bool {
    dialect == Dialect::Messages
}

/// `item` without its signed thinking; `None` if nothing else is left of it.
pub(crate) fn without_thinking(item: &Item) -> Option<Item> {
    if !signs_thinking(item.dialect()) || !item.has_thinking() {
        return Some(item.clone());
    }
    let object = item.json().object();
    let rest: Vec<_> =
        object.elements("content").filter(|block| !messages::is_thinking(*block)).map(Json::raw).collect();
    (!rest.is_empty()).then(|| Item::built(item.dialect(), &object.with("content", &array(rest))))
}

/// `item`, opened with the thinking of `lender`.
pub(crate) fn with_thinking_of(item: &Item, lender: &Item) -> Item {
    let thinking = lender.json().object().elements("content").filter(|block| messages::is_thinking(*block));
    with_contents(item, Some(Json::trusted(&array(thinking.map(Json::raw)))), item.json().get("content"))
}

/// Whether the provider of `dialect` refuses half of a surrogate pair.
pub(crate) fn refuses_lone_surrogates(dialect: Dialect) -> bool {
    dialect == Dialect::Messages
}

/// `item` with U+FFFD for each lone surrogate.
pub(crate) fn without_lone_surrogates(item: &Item) -> Item {
    Item::built(item.dialect(), &surrogates::repair(item.raw()))
}

/// Adds `text` as the result of the call `call_id` of `caller`, to `last`: the items that end its exchange.
/// Says whether that type of call can be answered so.
pub(crate) fn add_result(last: &mut Vec<Item>, caller: &Item, call_id: &str, text: &str) -> bool {
    let dialect = caller.dialect();
    match (dialect, last.last_mut()) {
        (Dialect::Responses, _) => match responses::result_for(&caller.json().object(), text) {
            Some(raw) => last.push(Item::built(dialect, &raw)),
            None => return false,
        },
        (Dialect::Messages, Some(batch)) if batch.role() == Role::Tool => {
            *batch = joined(&tool_result(dialect, call_id, text), batch);
        }
        _ => last.push(tool_result(dialect, call_id, text)),
    }
    true
}

/// The assistant's part of a whole reply `body`, as the items that go into the next request.
pub fn reply_items(dialect: Dialect, body: Json<'_>) -> Vec<String> {
    let body = body.object();
    match dialect {
        Dialect::Chat => body
            .elements("choices")
            .take(1)
            .filter_map(|choice| choice.get("message"))
            .map(|message| message.raw().to_owned())
            .collect(),
        Dialect::Responses => body.elements("output").map(|item| item.raw().to_owned()).collect(),
        Dialect::Messages => {
            let content = body.get("content").filter(|content| content.elements().next().is_some());
            content
                .map(|content| format!(r#"{{"role":"assistant","content":{}}}"#, content.raw()))
                .into_iter()
                .collect()
        }
    }
}
