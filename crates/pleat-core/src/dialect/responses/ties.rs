//! What ties an item of Responses to others.

use super::Responses;
use crate::dialect::format::TieFormat;
use crate::dialect::ties::Ties;
use crate::history::item::{CallId, Item};
use crate::wire::json::Object;

impl TieFormat for Responses {
    fn ties(&self, item: &Object<'_>) -> Ties {
        let kind = item.text("type");
        let program = item.get("caller").and_then(|caller| caller.get("caller_id")?.as_str());
        Ties {
            starts: (kind == "program").then(|| CallId::of(&item.text("call_id"))).into_iter().collect(),
            continues: program.iter().map(|id| CallId::of(id)).collect(),
            serves_a_program: program.is_some(),
            is_reference: kind == "item_reference" || !(item.has("type") || item.has("role")),
            ..Ties::default()
        }
    }

    fn refuses_a_like_neighbour(&self, item: &Item) -> bool {
        item.json().object().text("type") == "configuration_update"
    }
}
