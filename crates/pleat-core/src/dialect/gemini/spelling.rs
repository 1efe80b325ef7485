//! Google reads each field under two names, such as `functionCall` and `function_call`, and takes one value in place
//! of a list. The code here names fields in camel case, and an edit keeps the spelling that it finds.

use crate::wire::json::{Json, Object};

/// Whether `written` is a spelling of the field `name`.
pub(super) fn is_spelling_of(written: &str, name: &str) -> bool {
    plain(written).eq(plain(name))
}

/// The letters that both spellings of a name have in common.
pub(super) fn plain(name: &str) -> impl Iterator<Item = char> {
    name.chars().filter(|letter| *letter != '_').map(|letter| letter.to_ascii_lowercase())
}

/// An object whose fields may be spelled either way.
pub(super) trait EitherSpelling<'a> {
    /// The name under which it has the field `name`; `name` itself if it has none.
    fn spelling<'n>(&'n self, name: &'n str) -> &'n str;

    /// The field `name`, unless it is `null`.
    fn field(&self, name: &str) -> Option<Json<'a>>;

    /// The values of the list `name`.
    fn list(&self, name: &str) -> Vec<Json<'a>> {
        match self.field(name) {
            Some(list) if list.is_array() => list.elements().collect(),
            single => single.into_iter().collect(),
        }
    }

    /// The object with each named field set to raw JSON, or removed.
    fn with_fields(&self, changes: &[(&str, Option<&str>)]) -> String;

    /// The object with the field `name` set to raw JSON.
    fn with_field(&self, name: &str, value: &str) -> String {
        self.with_fields(&[(name, Some(value))])
    }
}

impl<'a> EitherSpelling<'a> for Object<'a> {
    fn spelling<'n>(&'n self, name: &'n str) -> &'n str {
        let spellings = self.iter().filter(|(written, _)| is_spelling_of(written, name));
        spellings.min_by_key(|(_, value)| value.is_null()).map_or(name, |(written, _)| written)
    }

    fn field(&self, name: &str) -> Option<Json<'a>> {
        self.get(self.spelling(name))
    }

    fn with_fields(&self, changes: &[(&str, Option<&str>)]) -> String {
        let changes: Vec<_> = changes.iter().map(|&(name, value)| (self.spelling(name), value)).collect();
        self.edited(&changes)
    }
}
