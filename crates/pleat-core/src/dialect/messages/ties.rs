//! What ties an item of Messages to others.

use std::collections::HashSet;

use super::Messages;
use crate::dialect::format::TieFormat;
use crate::dialect::ties::Ties;
use crate::history::item::{CallId, Item};
use crate::wire::json::{Json, Object, array, map_elements};

impl TieFormat for Messages {
    fn ties(&self, item: &Object<'_>) -> Ties {
        let blocks: Vec<_> = item.elements("content").map(Json::object).collect();
        let of_type =
            |ending: &'static str| blocks.iter().filter(move |block| block.text("type").ends_with(ending));
        let answered = |block: &Object<'_>| CallId::of(&block.text("tool_use_id"));

        // The types of a server's own calls and results have a prefix, as in `server_tool_use`.
        let started: HashSet<_> = of_type("_tool_use").map(|block| CallId::of(&block.text("id"))).collect();
        let ended: HashSet<_> = of_type("_tool_result").map(answered).collect();
        let programs = of_type("tool_use").filter_map(program_behind);
        let mut calls = blocks.iter().filter(|block| block.text("type") == "tool_use").peekable();
        Ties {
            starts: started.difference(&ended).copied().collect(),
            continues: ended.iter().copied().chain(programs).filter(|id| !started.contains(id)).collect(),
            leaves_running: of_type("tool_result")
                .filter(|block| block.text("status") == "running")
                .map(answered)
                .collect(),
            serves_a_program: calls.peek().is_some() && calls.all(|call| program_behind(call).is_some()),
            has_citations: blocks.iter().any(cites),
            is_reference: false,
        }
    }

    fn without_citations(&self, item: &Item) -> Option<String> {
        let item = item.json().object();
        let blocks = map_elements(item.get("content")?, |block| {
            Some(block.object()).filter(cites).map(|block| block.without(&["citations"]))
        })?;
        Some(item.with("content", &blocks))
    }

    fn without_results(&self, item: &Item, calls: &[CallId]) -> Option<String> {
        let item = item.json().object();
        let stays = |block: &Json<'_>| !calls.contains(&CallId::of(&block.object().text("tool_use_id")));
        Some(item.with("content", &array(item.elements("content").filter(stays).map(Json::raw))))
    }

    fn server_summary(&self, item: &Item) -> Option<String> {
        let item = item.raw().contains(r#""compaction""#).then(|| item.json().object())?;
        // A block without content stands for a compaction that failed.
        let is_summary =
            |block: &Json<'_>| block.object().text("type") == "compaction" && block.get("content").is_some();
        let block = item.elements("content").filter(is_summary).last()?;
        Some(item.with("content", &array([block.raw()])))
    }
}

/// The program that made `call`. A call that the model made itself may have a `caller` too, with no id.
fn program_behind(call: &Object<'_>) -> Option<CallId> {
    Some(CallId::of(&call.get("caller")?.get("tool_id")?.as_str()?))
}

/// A document has `citations` too, as an object that turns them on.
fn cites(block: &Object<'_>) -> bool {
    block.elements("citations").next().is_some()
}
