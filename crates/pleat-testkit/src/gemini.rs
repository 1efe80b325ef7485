//! Gemini's items, as the rest of the test kit reads and writes them.

use serde_json::{Map, Value, json};

use crate::item::list;

/// The fields that the builders here write and that have a second spelling.
const SPELLINGS: [(&str, &str); 9] = [
    ("functionCall", "function_call"),
    ("functionDeclarations", "function_declarations"),
    ("functionResponse", "function_response"),
    ("generationConfig", "generation_config"),
    ("inlineData", "inline_data"),
    ("maxOutputTokens", "max_output_tokens"),
    ("mimeType", "mime_type"),
    ("systemInstruction", "system_instruction"),
    ("thoughtSignature", "thought_signature"),
];

/// A request `body`, as a client that writes snake case would have it.
pub(crate) fn in_snake_case(body: String) -> String {
    SPELLINGS
        .iter()
        .fold(body, |body, (camel, snake)| body.replace(&format!("\"{camel}\":"), &format!("\"{snake}\":")))
}

/// `value` with the names of its fields in camel case. A tool's own data and schemas stay as they are.
pub(crate) fn in_camel_case(value: Value) -> Value {
    match value {
        Value::Array(values) => values.into_iter().map(in_camel_case).collect(),
        Value::Object(fields) => {
            let field = |(name, value): (String, Value)| {
                let name = camel_case(&name);
                let is_data =
                    matches!(&*name, "args" | "response" | "parameters") || name.ends_with("Schema");
                (name, if is_data { value } else { in_camel_case(value) })
            };
            fields.into_iter().map(field).collect::<Map<_, _>>().into()
        }
        scalar => scalar,
    }
}

/// A name that starts with `x_` stands for a field that pleat does not know, and stays as it is.
pub(crate) fn camel_case(name: &str) -> String {
    let mut words = name.split('_').filter(|_| !name.starts_with("x_"));
    let first = words.next().unwrap_or(name).to_owned();
    words.fold(first, |name, word| {
        let (initial, rest) = word.split_at(word.ceil_char_boundary(1));
        name + &initial.to_uppercase() + rest
    })
}

pub(crate) fn text_item(role: &str, text: &str) -> Value {
    json!({"role": role, "parts": [{"text": text}]})
}

/// The value of the field `kind` in each part of `item` that has one.
pub(crate) fn parts_of<'a>(item: &'a Value, kind: &'a str) -> impl Iterator<Item = &'a Value> {
    list(&item["parts"]).iter().filter_map(move |part| part.get(kind)).filter(|value| !value.is_null())
}

/// Whether `item` starts a turn: it is the user's, and answers no call.
pub(crate) fn starts_turn(item: &Value) -> bool {
    item["role"] != "model" && parts_of(item, "functionResponse").next().is_none()
}

/// The item that a client makes of the `replies` in a stream, or of a whole reply.
pub(crate) fn joined(replies: &[Value]) -> Value {
    let mut parts: Vec<Value> = Vec::new();
    let replies = replies.iter().map(|reply| reply.get("response").unwrap_or(reply));
    for part in replies.flat_map(|reply| list(&reply["candidates"][0]["content"]["parts"])) {
        match (parts.last_mut(), part["text"].as_str()) {
            (_, Some("")) if part.get("thoughtSignature").is_none() => {}
            (Some(last), Some(text)) if last["text"].is_string() && last["thought"] == part["thought"] => {
                let whole = [last["text"].as_str().unwrap(), text].concat();
                *last = part.clone();
                last["text"] = whole.into();
            }
            _ => parts.push(part.clone()),
        }
    }
    json!({"role": "model", "parts": parts})
}
