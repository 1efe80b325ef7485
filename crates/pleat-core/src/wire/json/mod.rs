//! A lazy view of raw JSON.
//!
//! pleat must send back the bytes that it was given, so it never builds a tree and prints it again: it looks
//! at slices, and edits by joining slices. `serde_json` validates and decodes; this module only navigates.

mod indexed;
pub mod scan;
pub mod surrogates;

use std::borrow::Cow;

use serde::de::IgnoredAny;

pub(crate) use self::indexed::IndexedObject;

/// One valid JSON value, as it was written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Json<'a>(&'a str);

impl<'a> Json<'a> {
    /// Validates `text`. Lone surrogates are accepted, since real clients send them.
    pub fn parse(text: &'a str) -> Result<Self, serde_json::Error> {
        serde_json::from_str::<IgnoredAny>(text)?;
        Ok(Self::trusted(text))
    }

    /// Wraps text that was validated before, or that was built from valid parts.
    pub fn trusted(text: &'a str) -> Self {
        Self(text.trim_ascii())
    }

    /// The value's bytes.
    pub fn raw(self) -> &'a str {
        self.0
    }

    /// Whether it is a string.
    pub fn is_string(self) -> bool {
        self.0.starts_with('"')
    }

    /// Whether it is an array.
    pub fn is_array(self) -> bool {
        self.0.starts_with('[')
    }

    /// Whether it is an object.
    pub fn is_object(self) -> bool {
        self.0.starts_with('{')
    }

    /// Whether it is `null`.
    pub fn is_null(self) -> bool {
        self.0 == "null"
    }

    /// Whether it is `true`.
    pub fn is_true(self) -> bool {
        self.0 == "true"
    }

    /// Its value, if it is a whole number that is not negative.
    pub fn as_u64(self) -> Option<u64> {
        self.0.parse().ok()
    }

    /// Its text, if it is a string. A lone surrogate reads as U+FFFD.
    pub fn as_str(self) -> Option<Cow<'a, str>> {
        let inner = self.0.strip_prefix('"')?.strip_suffix('"')?;
        if !inner.contains('\\') {
            return Some(Cow::Borrowed(inner));
        }
        let decoded =
            serde_json::from_str(self.0).or_else(|_| serde_json::from_str(&surrogates::repair(self.0)));
        decoded.ok().map(Cow::Owned)
    }

    /// A string's text. Any other value is printed afresh, so that the result does not depend on its formatting.
    pub(crate) fn to_text(self) -> String {
        let compact = || serde_json::from_str::<serde_json::Value>(self.0).map(|value| value.to_string());
        self.as_str().map_or_else(|| compact().unwrap_or_else(|_| self.0.to_owned()), Cow::into_owned)
    }

    /// An array's elements. Any other value has none.
    pub fn elements(self) -> impl Iterator<Item = Json<'a>> {
        self.children(self.is_array())
    }

    /// An object's members. Any other value has none.
    pub fn object(self) -> Object<'a> {
        let mut children = self.children(self.is_object());
        let members = std::iter::from_fn(|| {
            let (key, value) = (children.next()?, children.next()?);
            Some(Member { name: key.as_str()?, key, value })
        });
        Object { members: members.collect() }
    }

    /// The member called `name`. For several look-ups in one object, use [`Json::object`].
    pub fn get(self, name: &str) -> Option<Json<'a>> {
        self.object().get(name)
    }

    /// Every string within the value, in order, except those under the names that `skip` picks.
    pub(crate) fn strings(self, skip: fn(&str) -> bool) -> Vec<Cow<'a, str>> {
        if self.is_string() {
            return self.as_str().into_iter().collect();
        }
        let members = self.object().members.into_iter().filter(|member| !skip(&member.name));
        let children = members.map(|member| member.value).chain(self.elements());
        children.flat_map(|child| child.strings(skip)).collect()
    }

    /// The values between the brackets; an object's keys and values alternate.
    fn children(self, has_any: bool) -> impl Iterator<Item = Json<'a>> {
        let text = if has_any { self.0 } else { "" };
        let mut at = 0;
        std::iter::from_fn(move || {
            let start = scan::skip_space(text.as_bytes(), at + 1);
            let end = scan::value(text.as_bytes(), start)?.end;
            at = scan::skip_space(text.as_bytes(), end);
            text.get(start..end).map(Json)
        })
    }
}

/// An object's members, in the order in which they were written.
#[derive(Clone, Debug, Default)]
pub struct Object<'a> {
    members: Vec<Member<'a>>,
}

#[derive(Clone, Debug)]
struct Member<'a> {
    name: Cow<'a, str>,
    key: Json<'a>,
    value: Json<'a>,
}

impl<'a> Object<'a> {
    /// The member called `name`, unless it is `null`. Of repeated names the last counts, as in most parsers.
    pub fn get(&self, name: &str) -> Option<Json<'a>> {
        let found = self.members.iter().rfind(|member| member.name == name);
        found.map(|member| member.value).filter(|value| !value.is_null())
    }

    /// Whether it has a member called `name` that is not `null`.
    pub fn has(&self, name: &str) -> bool {
        self.get(name).is_some()
    }

    /// The text of the string member called `name`; empty if there is none.
    pub fn text(&self, name: &str) -> Cow<'a, str> {
        self.get(name).and_then(Json::as_str).unwrap_or_default()
    }

    /// The elements of the array member called `name`; none if there is none.
    pub fn elements(&self, name: &str) -> impl Iterator<Item = Json<'a>> + use<'a> {
        self.get(name).into_iter().flat_map(Json::elements)
    }

    /// Each name with its value.
    pub fn iter(&self) -> impl Iterator<Item = (&str, Json<'a>)> {
        self.members.iter().map(|member| (member.name.as_ref(), member.value))
    }

    /// The object with `name` set to the raw JSON `value`.
    pub fn with(&self, name: &str, value: &str) -> String {
        self.edited(&[(name, Some(value))])
    }

    /// The object without the members called `names`.
    pub fn without(&self, names: &[&str]) -> String {
        self.edited(&names.iter().map(|name| (*name, None)).collect::<Vec<_>>())
    }

    /// The object with each named member set to raw JSON, or removed. The others keep their place and bytes.
    pub fn edited(&self, changes: &[(&str, Option<&str>)]) -> String {
        let kept = self.members.iter().filter_map(|member| {
            let change = changes.iter().find(|(name, _)| *name == member.name);
            let value = change.map_or(Some(member.value.raw()), |(_, value)| *value)?;
            Some(format!("{}:{value}", member.key.raw()))
        });
        let is_new = |name: &str| self.members.iter().all(|member| member.name != name);
        let added = changes.iter().filter(|(name, _)| is_new(name));
        let added = added.filter_map(|(name, value)| Some(format!("{}:{}", quote(name), (*value)?)));
        format!("{{{}}}", kept.chain(added).collect::<Vec<_>>().join(","))
    }
}

/// `text` as a JSON string.
pub fn quote(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

/// One string of two, with a blank line between. Each keeps its escapes. `None` unless both are strings.
pub(crate) fn paragraphs(first: Json<'_>, second: Json<'_>) -> Option<String> {
    Some(format!(r"{}\n\n{}", first.0.strip_suffix('"')?, second.0.strip_prefix('"')?))
}

/// An array of raw JSON values.
pub fn array<T: AsRef<str>>(elements: impl IntoIterator<Item = T>) -> String {
    let mut array = String::from("[");
    for element in elements {
        if array.len() > 1 {
            array.push(',');
        }
        array.push_str(element.as_ref());
    }
    array + "]"
}

/// `value` with `change` applied to every string that is not a key; `None` if it changed nothing. `change` also
/// gets the name that the string stands under, which is `opaque` for all that is within a member of that name.
pub(crate) fn map_strings(
    value: Json<'_>,
    opaque: &str,
    change: &mut dyn FnMut(&str, &str) -> Option<String>,
) -> Option<String> {
    map_under(None, value, opaque, change)
}

fn map_under(
    name: Option<&str>,
    value: Json<'_>,
    opaque: &str,
    change: &mut dyn FnMut(&str, &str) -> Option<String>,
) -> Option<String> {
    if let Some(text) = value.as_str() {
        return change(name.unwrap_or_default(), &text).map(|text| quote(&text));
    }
    if value.is_array() {
        return map_elements(value, |element| map_under(name, element, opaque, change));
    }
    let object = value.object();
    let mut map_member =
        |key, value| map_under(name.filter(|name| *name == opaque).or(Some(key)), value, opaque, change);
    let changed: Vec<_> =
        object.iter().filter_map(|(key, value)| Some((key, map_member(key, value)?))).collect();
    let changes: Vec<_> = changed.iter().map(|(name, value)| (*name, Some(value.as_str()))).collect();
    (!changes.is_empty()).then(|| object.edited(&changes))
}

/// The array with each element replaced for which `change` gives raw JSON. `None` if it changed nothing.
pub(crate) fn map_elements<'a>(
    elements: Json<'a>,
    mut change: impl FnMut(Json<'a>) -> Option<String>,
) -> Option<String> {
    let mapped: Vec<Cow<'_, str>> =
        elements.elements().map(|element| change(element).map_or(element.raw().into(), Cow::Owned)).collect();
    mapped.iter().any(|element| matches!(element, Cow::Owned(_))).then(|| array(mapped))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn json(text: &str) -> Json<'_> {
        Json::parse(text).unwrap()
    }

    #[test]
    fn navigation_keeps_each_values_bytes() {
        let value = json(r#" { "a" : [ 1.50 , "x\"]" , {"b":[]} ] , "n\u0061me" : null } "#);
        let elements: Vec<_> = value.get("a").unwrap().elements().map(Json::raw).collect();
        assert_eq!(elements, ["1.50", r#""x\"]""#, r#"{"b":[]}"#]);
        assert_eq!(value.object().iter().map(|(name, _)| name).collect::<Vec<_>>(), ["a", "name"]);
        assert_eq!(value.get("name"), None);
        assert_eq!(json("[ ]").elements().count() + json(r#""[1]""#).elements().count(), 0);
    }

    #[test]
    fn an_edit_leaves_the_other_members_as_written() {
        let object = json(r#"{"a":1.50,"b":"\u00e9","c":3}"#).object();
        let edited = object.edited(&[("a", None), ("c", Some("[]")), ("d", Some("true")), ("e", None)]);
        assert_eq!(edited, r#"{"b":"\u00e9","c":[],"d":true}"#);
    }

    #[test]
    fn only_lone_surrogates_are_repaired() {
        let raw = r#""\ud83d\ude00 \ud83d \\ud83d \ude00\ud83d""#;
        assert_eq!(surrogates::repair(raw), r#""\ud83d\ude00 \ufffd \\ud83d \ufffd\ufffd""#);
        assert_eq!(json(raw).as_str().unwrap(), "😀 \u{fffd} \\ud83d \u{fffd}\u{fffd}");
    }

    #[test]
    fn strings_are_mapped_at_any_depth_and_keys_are_not() {
        let mut upper = |name: &str, text: &str| (name != "type").then(|| text.to_uppercase());
        let mapped = map_strings(json(r#"{"type":"a","k":["b",{"type":"d"},1]}"#), "k", &mut upper);
        assert_eq!(mapped.unwrap(), r#"{"type":"a","k":["B",{"type":"D"},1]}"#);
    }
}
