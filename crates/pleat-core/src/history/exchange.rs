//! Finds the call that a result answers.

use super::item::{CallId, Item};
use super::message::{Call, Role, ToolResult};

/// How far before its result a call is looked for.
const LARGEST_BATCH: usize = 20_000;

/// The call that `result` answers, if it is near enough to the end of the items `before` it.
pub(crate) fn call_answered(before: &[Item], result: &ToolResult) -> Option<Call> {
    let wanted = CallId::of_result(result);
    let near = &before[before.len().saturating_sub(LARGEST_BATCH)..];
    let last = near.iter().rposition(|item| item.calls().contains(&wanted))?;
    let Some(named) = &result.by_name else {
        let index = near[last].calls().iter().position(|id| *id == wanted)?;
        return near[last].decoded_calls().get(index).cloned();
    };
    // A client may keep each piece of a streamed reply as an item of its own.
    let pieces = near[..=last].iter().rev().take_while(|item| item.role() == Role::Assistant).count();
    let reply: Vec<_> = near[..=last][last + 1 - pieces..].iter().map(Item::decoded_calls).collect();
    let to_its_tool = || reply.iter().flat_map(|calls| calls.iter()).filter(|call| call.name == named.name);
    let by_id = to_its_tool().find(|call| !call.id.is_empty() && call.id == result.id);
    by_id.or_else(|| to_its_tool().nth(named.earlier)).cloned()
}
