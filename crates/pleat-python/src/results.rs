//! The tool calls in a reply, and the items that answer them.

use std::collections::BTreeMap;

use pleat_context::Dialect;
use pleat_core::dialect::edit;
use pleat_core::history::item::Item;
use pleat_core::history::message::Part;
use pleat_core::wire::{json, request};
use pyo3::prelude::*;

use crate::error::{argument, exception, raised};

/// A call's id, its tool's name, and its arguments as text.
type ToolCall = (String, String, BTreeMap<String, String>);

/// The dialect of a whole reply, and its calls.
#[pyfunction]
pub(crate) fn calls_in(reply: &[u8]) -> PyResult<(String, Vec<ToolCall>)> {
    let reply = request::validate(reply).map_err(|cause| raised(cause.into()))?;
    let readings = Dialect::ALL.iter().map(|&dialect| (dialect, edit::reply_items(dialect, reply)));
    let (dialect, items) = { readings }
        .find(|(_, items)| !items.is_empty())
        .ok_or_else(|| exception::InvalidInputError::new_err("this is no whole reply of a model"))?;
    let parts =
        items.iter().flat_map(|item| Item::parse(dialect, item)).flat_map(|item| item.message().parts);
    let calls = parts.filter_map(|part| match part {
        Part::Call(call) => {
            let id = edit::pairing_key(dialect, &call).to_owned();
            Some((id, call.name, call.arguments.into_iter().collect()))
        }
        _ => None,
    });
    Ok((dialect.to_string(), calls.collect()))
}

/// The items for `results`, each of which is a call's id and a text, as a JSON array.
#[pyfunction]
pub(crate) fn result_items(dialect: &str, results: Vec<(String, String)>) -> PyResult<String> {
    let dialect = argument(dialect)?;
    let items = results.iter().map(|(id, text)| edit::tool_result(dialect, id, text));
    let items: Vec<_> = if edit::batches_results(dialect) {
        items.reduce(|batch, item| edit::joined(&batch, &item)).into_iter().collect()
    } else {
        items.collect()
    };
    Ok(json::array(items.iter().map(Item::raw)))
}
