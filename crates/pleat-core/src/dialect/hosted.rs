//! Tools that the provider runs by itself. It bills what they read as input, which was never in the request.

use super::Dialect;
use crate::history::item::Item;
use crate::wire::json::{Json, Object};

/// How their types start. Most end in a date.
const TYPES: [&str; 6] =
    ["web_search", "web_fetch", "file_search", "code_interpreter", "code_execution", "mcp"];

pub(super) fn are_offered(body: &Object<'_>) -> bool {
    let is_hosted = |tool: Json<'_>| {
        let kind = tool.object().text("type");
        TYPES.iter().any(|start| kind.starts_with(start))
    };
    body.has("mcp_servers") || body.has("web_search_options") || body.elements("tools").any(is_hosted)
}

/// Whether `item`, a part of a reply to a request that offered some, may have used one.
pub fn may_be_used_in(item: &Item) -> bool {
    let fields = item.json().object();
    match item.dialect() {
        // Its replies do not say.
        Dialect::Chat => true,
        Dialect::Responses => fields.text("type").ends_with("_call") && !fields.has("call_id"),
        Dialect::Messages => {
            fields.elements("content").any(|block| block.object().text("type").ends_with("_tool_use"))
        }
    }
}
