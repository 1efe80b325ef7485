//! One change to JSON, which may have comments.

use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstInputValue, CstRootNode};
use serde_json::Value;

/// `None` if there is no place for the value.
pub(super) fn with_value(text: &str, keys: &[String], value: Option<&Value>) -> Option<String> {
    let root = CstRootNode::parse(text, &ParseOptions::default()).ok()?;
    let (key, parents) = keys.split_last()?;
    let table =
        parents.iter().try_fold(root.object_value_or_create()?, |it, key| it.object_value_or_create(key))?;
    match (table.get(key), value) {
        (Some(member), Some(value)) => member.set_value(input(value)),
        (Some(member), None) => member.remove(),
        (None, Some(value)) => drop(table.append(key, input(value))),
        (None, None) => {}
    }
    Some(root.to_string())
}

fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => CstInputValue::Bool(*flag),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(values) => CstInputValue::Array(values.iter().map(input).collect()),
        Value::Object(members) => {
            CstInputValue::Object(members.iter().map(|(key, value)| (key.clone(), input(value))).collect())
        }
    }
}
