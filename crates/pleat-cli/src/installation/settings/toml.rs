//! One change to TOML.

use serde::Serialize;
use serde_json::Value;
use toml_edit::ser::ValueSerializer;
use toml_edit::{DocumentMut, Item, Table, TableLike};

/// `None` if there is no place for the value.
pub(super) fn with_value(text: &str, keys: &[String], value: Option<&Value>) -> Option<String> {
    let mut document: DocumentMut = text.parse().ok()?;
    let (key, parents) = keys.split_last()?;
    let table = parents.iter().try_fold(document.as_table_mut() as &mut dyn TableLike, |table, key| {
        if !table.contains_key(key) {
            let mut inner = Table::new();
            inner.set_implicit(true);
            table.insert(key, Item::Table(inner));
        }
        table.get_mut(key)?.as_table_like_mut()
    })?;
    let value = value.map(|value| value.serialize(ValueSerializer::new())).transpose().ok()?;
    match (table.get_mut(key).and_then(Item::as_value_mut), value) {
        (Some(old), Some(mut new)) => {
            new.decor_mut().clone_from(old.decor());
            *old = new;
        }
        (None, Some(toml_edit::Value::InlineTable(new))) => {
            drop(table.insert(key, Item::Table(new.into_table())))
        }
        (None, Some(new)) => drop(table.insert(key, Item::Value(new))),
        (_, None) => drop(table.remove(key)),
    }
    Some(document.to_string())
}
