//! An item's identity: a hash of what the provider reads, not of how the client spelled it.
//!
//! Chains are built from these hashes, so this is part of the stored format and must not change.

use blake3::Hasher;

use super::spelling::{EitherSpelling, plain};
use crate::Digest;
use crate::dialect::typed::identity::{framed, hash_data};
use crate::wire::json::{Json, Object};

/// The fields that hold a tool's own data, in which every name and every `null` counts.
const DATA_FIELDS: [&str; 2] = ["args", "response"];

pub(super) fn identity(item: Json<'_>) -> Digest {
    let (mut hasher, item) = (Hasher::new(), item.object());
    let role = item.get("role").and_then(Json::as_str).filter(|role| !role.is_empty());
    framed(&mut hasher, b"s", role.as_deref().unwrap_or("user"));
    item.list("parts").into_iter().for_each(|part| value(&mut hasher, part));
    fields(&mut hasher, &item, &["role", "parts"]);
    Digest(*hasher.finalize().as_bytes())
}

fn value(hasher: &mut Hasher, json: Json<'_>) {
    if json.is_object() {
        fields(hasher, &json.object(), &[]);
    } else if json.is_array() {
        hasher.update(b"[");
        json.elements().for_each(|element| value(hasher, element));
        hasher.update(b"]");
    } else {
        hash_data(hasher, json);
    }
}

fn fields(hasher: &mut Hasher, object: &Object<'_>, hashed_already: &[&str]) {
    let given = object.iter().filter(|(name, value)| !value.is_null() && !hashed_already.contains(name));
    let mut given: Vec<_> = given.map(|(name, value)| (String::from_iter(plain(name)), value)).collect();
    given.sort_by(|(one, _), (other, _)| one.cmp(other));
    hasher.update(b"{");
    for (name, field) in given {
        framed(hasher, b"k", &name);
        if DATA_FIELDS.contains(&name.as_str()) { hash_data(hasher, field) } else { value(hasher, field) }
    }
    hasher.update(b"}");
}
