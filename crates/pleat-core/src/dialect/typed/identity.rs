//! An item's identity: a hash of what the provider reads, not of how the client spelled it.
//!
//! Chains are built from these hashes, so this is part of the stored format and must not change.

use blake3::Hasher;

use super::{blocks, marks};
use crate::Digest;
use crate::wire::json::{Json, Object, surrogates};

pub(super) fn identity(item: Json<'_>) -> Digest {
    let mut hasher = Hasher::new();
    value(&mut hasher, item, ValueKind::Structure);
    Digest(*hasher.finalize().as_bytes())
}

/// Hashes a value of which all counts but its formatting and the order of its members.
pub(in crate::dialect) fn hash_data(hasher: &mut Hasher, json: Json<'_>) {
    value(hasher, json, ValueKind::Data);
}

/// Inside a call's arguments, `cache_control` and `content` are the tool's data like any other.
#[derive(Clone, Copy, PartialEq)]
enum ValueKind {
    Structure,
    Data,
}

fn value(hasher: &mut Hasher, json: Json<'_>, kind: ValueKind) {
    if json.is_object() {
        object(hasher, &json.object(), kind);
    } else if json.is_array() {
        hasher.update(b"[");
        json.elements().for_each(|element| value(hasher, element, kind));
        hasher.update(b"]");
    } else {
        match json.as_str() {
            // Decoding makes all lone surrogates alike, so a text that has any is known by its spelling.
            Some(text) if !text.contains('\u{fffd}') || surrogates::repair(json.raw()) == json.raw() => {
                framed(hasher, b"s", &text);
            }
            _ => framed(hasher, b"r", json.raw()),
        }
    }
}

fn object(hasher: &mut Hasher, object: &Object<'_>, kind: ValueKind) {
    let is_mark = |name: &str| kind == ValueKind::Structure && marks::FIELDS.contains(&name);
    let mut members: Vec<_> = object.iter().filter(|(name, _)| !is_mark(name)).collect();
    members.sort_by_key(|(name, _)| *name);
    hasher.update(b"{");
    for (name, member) in members {
        framed(hasher, b"k", name);
        if kind == ValueKind::Structure && matches!(name, "content" | "output") {
            value(hasher, sole_text(member).unwrap_or(member), ValueKind::Structure);
        } else {
            value(hasher, member, ValueKind::Data);
        }
    }
    hasher.update(b"}");
}

/// The string of content that is one plain text block.
fn sole_text(content: Json<'_>) -> Option<Json<'_>> {
    let mut blocks = content.elements();
    let block = blocks.next().filter(|_| blocks.next().is_none())?.object();
    let is_plain =
        block.iter().all(|(name, _)| matches!(name, "type" | "text") || marks::FIELDS.contains(&name));
    block.get("text").filter(|_| is_plain && blocks::is_text(&block))
}

pub(in crate::dialect) fn framed(hasher: &mut Hasher, tag: &[u8], text: &str) {
    hasher.update(tag).update(&(text.len() as u64).to_le_bytes()).update(text.as_bytes());
}

#[cfg(test)]
mod tests {
    use super::*;

    fn id(raw: &str) -> Digest {
        identity(Json::parse(raw).unwrap())
    }

    #[test]
    fn spelling_and_cache_marks_do_not_count() {
        let plain = id(r#"{"role":"user","content":"é"}"#);
        assert_eq!(plain, id(r#"{ "content": "\u00e9", "role": "user" }"#));
        let marked =
            r#"{"role":"user","content":[{"type":"text","text":"é","cache_control":{"type":"ephemeral"}}]}"#;
        assert_eq!(plain, id(marked));
    }

    #[test]
    fn content_counts() {
        let call = |input| {
            id(&format!(r#"{{"role":"assistant","content":[{{"type":"tool_use","input":{input}}}]}}"#))
        };
        assert_ne!(call(r#"{"cache_control":1}"#), call(r#"{"cache_control":2}"#));
        assert_ne!(call(r#"{"a":"1"}"#), call(r#"{"a":1}"#));
        assert_ne!(id(r#"{"content":"\ud83d"}"#), id(r#"{"content":"\ud83e"}"#));
    }
}
