//! Reads what is already in a provider's form: a request body, or its items as an array or one after another.

use pleat_core::history::item::Item;
use pleat_core::wire::json::{Json, Object};
use pleat_core::wire::request::{MAX_ITEMS, Request, RequestError};
use pleat_core::{Dialect, dialect};
use serde_json::value::RawValue;

use crate::{Format, InputError, Place};

/// How many of an unknown object's keys an error names, and how much of each.
const KEYS_NAMED: usize = 4;
const KEY_CHARACTERS: usize = 24;

/// Items that have none of these are some log's records, and would read as empty messages.
const CONTENT_KEYS: [&str; 4] = ["content", "parts", "tool_calls", "function_call"];

/// What a file in a provider's form turned out to be.
pub(crate) struct PlainFile {
    pub(crate) format: Format,
    pub(crate) dialect: Dialect,
    pub(crate) model: Option<String>,
    pub(crate) items: usize,
    /// The request around the items, unless the file is a request itself.
    pub(crate) wrapped: Option<Vec<u8>>,
}

pub(crate) fn read(bytes: &[u8], dialect: Option<Dialect>) -> Result<PlainFile, InputError> {
    let text = str::from_utf8(bytes).map_err(|error| InputError::Syntax {
        cause: "invalid UTF-8".to_owned(),
        place: Place::at(bytes, error.valid_up_to()),
    })?;
    if ["data:", "event:"].iter().any(|field| text.trim_ascii_start().starts_with(field)) {
        return Err(InputError::Reply);
    }
    let reader = PlainReader { text, dialect };
    match reader.values()?.as_slice() {
        [array] if array.is_array() => {
            reader.items(Format::Array, &array.elements().take(MAX_ITEMS + 1).collect::<Vec<_>>())
        }
        [body] if is_body(&body.object()) => reader.body(*body),
        [first, second, ..] if is_body(&first.object()) => {
            Err(reader.unknown("more JSON after the request body".to_owned(), *second))
        }
        values @ [first, ..] if is_reply(&first.object(), values.len()) => Err(InputError::Reply),
        values => reader.items(Format::Lines, values),
    }
}

struct PlainReader<'a> {
    text: &'a str,
    dialect: Option<Dialect>,
}

impl<'a> PlainReader<'a> {
    /// The top-level values, up to one past the limit.
    fn values(&self) -> Result<Vec<Json<'a>>, InputError> {
        let values = serde_json::Deserializer::from_str(self.text).into_iter::<&RawValue>();
        let values = values.take(MAX_ITEMS + 1).map(|value| value.map(|raw| Json::trusted(raw.get())));
        values.collect::<Result<_, _>>().map_err(|error| InputError::syntax(self.text.as_bytes(), &error))
    }

    fn body(&self, body: Json<'a>) -> Result<PlainFile, InputError> {
        let bytes = self.text.as_bytes();
        let dialect = self.dialect.map_or_else(|| dialect::detect(bytes), Ok).map_err(InputError::Request)?;
        let request = Request::parse(dialect, bytes).map_err(|error| match error {
            RequestError::Item { index, offset, source } => {
                InputError::Item { index, place: Place::at(bytes, offset), cause: source }
            }
            error => InputError::Request(error),
        })?;
        dialect::refuse_foreign(&request).map_err(InputError::Request)?;
        let model = body.get("model").and_then(Json::as_str).map(String::from);
        Ok(PlainFile { format: Format::Body, dialect, model, items: request.items().len(), wrapped: None })
    }

    fn items(&self, format: Format, items: &[Json<'a>]) -> Result<PlainFile, InputError> {
        let first = *items.first().ok_or(InputError::Empty)?;
        if items.len() > MAX_ITEMS {
            return Err(InputError::Request(RequestError::TooManyItems));
        }
        let is_responses = items.iter().any(|item| is_responses_item(&item.object()));
        let is_gemini = is_gemini_item(&first.object());
        if !is_responses && !is_gemini && !items.iter().any(|item| item.object().has("role")) {
            return Err(self.unknown(describe(first), first));
        }
        // Chat and Messages share their wrapping, so either may stand in until the items tell them apart.
        let assumed = self.dialect.unwrap_or(match (is_responses, is_gemini) {
            (true, _) => Dialect::Responses,
            (_, true) => Dialect::Gemini,
            _ => Dialect::Chat,
        });
        for (index, &item) in items.iter().enumerate() {
            Item::parse(assumed, item.raw()).map_err(|cause| InputError::Item {
                index,
                place: self.place_of(item),
                cause,
            })?;
        }
        if !is_responses && !items.iter().any(|item| CONTENT_KEYS.iter().any(|key| item.object().has(key))) {
            let is_cursors = first.get("message").is_some_and(|message| message.get("content").is_some());
            let found = if is_cursors { "a Cursor transcript".to_owned() } else { describe(first) };
            return Err(self.unknown(found, first));
        }
        let body = self.wrap(format, items, assumed);
        let dialect = self.dialect.map_or_else(|| dialect::detect(&body), Ok).map_err(InputError::Request)?;
        Ok(PlainFile { format, dialect, model: None, items: items.len(), wrapped: Some(body) })
    }

    fn wrap(&self, format: Format, items: &[Json<'a>], dialect: Dialect) -> Vec<u8> {
        let mut body = format!("{{\"{}\":", dialect.history_field());
        body.reserve_exact(self.text.len() + items.len() + "[]}".len());
        if format == Format::Array {
            body.push_str(self.text.trim_ascii());
        } else {
            for (index, item) in items.iter().enumerate() {
                body.extend([if index == 0 { "[" } else { "," }, item.raw()]);
            }
            body.push(']');
        }
        body.push('}');
        body.into_bytes()
    }

    fn unknown(&self, found: String, value: Json<'a>) -> InputError {
        InputError::UnknownShape { found, place: self.place_of(value) }
    }

    fn place_of(&self, value: Json<'a>) -> Place {
        Place::at(self.text.as_bytes(), value.raw().as_ptr().addr() - self.text.as_ptr().addr())
    }
}

/// A tool call has an `input` too.
fn is_body(object: &Object<'_>) -> bool {
    let is_gemini =
        object.has("contents") || object.get("request").is_some_and(|inner| inner.get("contents").is_some());
    is_gemini || object.has("messages") || object.has("input") && !object.has("type") && !object.has("role")
}

/// A Messages reply is also a fine assistant item, so it counts as a reply only when it stands alone.
fn is_reply(first: &Object<'_>, values: usize) -> bool {
    let is_message = first.text("type") == "message" && first.has("stop_reason");
    let is_error = first.get("error").is_some_and(Json::is_object) && !first.has("role");
    first.has("choices")
        || first.has("candidates")
        || first.text("object") == "response"
        || values == 1 && (is_message || is_error)
}

/// The messages of some frameworks have parts too, but those have a type.
fn is_gemini_item(item: &Object<'_>) -> bool {
    item.has("parts") && !item.has("content") && item.elements("parts").all(|part| part.get("type").is_none())
}

/// Whether only the Responses dialect has such an item.
fn is_responses_item(item: &Object<'_>) -> bool {
    let kind = item.text("type");
    if !item.has("role") {
        return matches!(&*kind, "reasoning" | "compaction" | "item_reference")
            || kind.ends_with("_call")
            || kind.ends_with("_call_output");
    }
    let is_typed_part = |part: Json<'_>| {
        matches!(&*part.object().text("type"), "input_text" | "input_image" | "input_file" | "output_text")
    };
    kind == "message" && item.text("role") != "assistant" || item.elements("content").any(is_typed_part)
}

fn describe(value: Json<'_>) -> String {
    let object = value.object();
    let clipped = |key: &str| format!("{:?}", key.chars().take(KEY_CHARACTERS).collect::<String>());
    let keys: Vec<_> = object.iter().take(KEYS_NAMED).map(|(key, _)| clipped(key)).collect();
    let more = if object.iter().count() > KEYS_NAMED { ", …" } else { "" };
    match value.raw().as_bytes().first() {
        Some(b'{') if keys.is_empty() => "an empty object".to_owned(),
        Some(b'{') => format!("an object with {}{more}", keys.join(", ")),
        Some(b'[') => "an array".to_owned(),
        Some(b'"') => "a string".to_owned(),
        Some(b't' | b'f' | b'n') => value.raw().to_owned(),
        _ => "a number".to_owned(),
    }
}
