//! Looks up the fields of a log's record. A field of the wrong type reads as a missing one.

use std::borrow::Cow;

use pleat_core::wire::json::{Json, Object};

/// A JSON object, split once into its fields. The default has none.
#[derive(Default)]
pub(super) struct Fields<'a> {
    raw: &'a str,
    members: Object<'a>,
}

impl<'a> Fields<'a> {
    pub(super) fn of(json: Json<'a>) -> Option<Self> {
        json.is_object().then(|| Self { raw: json.raw(), members: json.object() })
    }

    pub(super) fn json(&self) -> Json<'a> {
        Json::trusted(self.raw)
    }

    /// Whether the field is there, even as `null`.
    pub(super) fn has(&self, name: &str) -> bool {
        self.members.iter().any(|(key, _)| key == name)
    }

    pub(super) fn get(&self, name: &str) -> Option<Json<'a>> {
        self.members.get(name)
    }

    /// A string field as it was written, quotes included.
    pub(super) fn string(&self, name: &str) -> Option<Json<'a>> {
        self.get(name).filter(|value| value.is_string())
    }

    pub(super) fn text(&self, name: &str) -> Option<Cow<'a, str>> {
        self.get(name)?.as_str()
    }

    /// A string field that is not empty.
    pub(super) fn owned(&self, name: &str) -> Option<String> {
        self.text(name).filter(|text| !text.is_empty()).map(Cow::into_owned)
    }

    pub(super) fn is(&self, name: &str, text: &str) -> bool {
        self.text(name).is_some_and(|found| found == text)
    }

    pub(super) fn flag(&self, name: &str) -> bool {
        self.get(name).is_some_and(Json::is_true)
    }

    pub(super) fn number(&self, name: &str) -> Option<i64> {
        self.get(name)?.raw().parse().ok()
    }

    pub(super) fn object(&self, name: &str) -> Self {
        self.get(name).and_then(Self::of).unwrap_or_default()
    }

    /// The elements of an array field. One that is no object has no fields.
    pub(super) fn objects(&self, name: &str) -> impl Iterator<Item = Self> + use<'a> {
        let list = self.get(name).and_then(elements).unwrap_or_default();
        list.into_iter().map(|element| Self::of(element).unwrap_or_default())
    }
}

/// The elements of `json`, if it is an array.
pub(super) fn elements(json: Json<'_>) -> Option<Vec<Json<'_>>> {
    json.is_array().then(|| json.elements().collect())
}

/// Whether `json` is anything but a string with something to read in it.
pub(super) fn is_blank(json: Json<'_>) -> bool {
    // Decoding copies the string, and nearly every text shows at its first character that it is not blank.
    let opens_visibly = matches!(json.raw().as_bytes(), [b'"', first, ..] if first.is_ascii_alphanumeric());
    !opens_visibly && json.as_str().is_none_or(|text| text.trim().is_empty())
}
