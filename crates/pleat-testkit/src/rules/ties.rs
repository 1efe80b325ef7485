//! What an item needs of others, or of the request that came before, beyond the pairing of calls and results.

use serde_json::Value;

use super::Verdict;
use crate::Request;
use crate::item::{list, string};

/// The browser's tools whose whole answer is its state.
const TAB_TOOLS: [&str; 4] = ["new_tab", "list_tabs", "switch_tab", "close_tab"];

pub(super) fn messages(request: &Request) -> Verdict {
    let blocks: Vec<_> = request.items.iter().flat_map(|item| item.blocks()).collect();
    for (index, block) in blocks.iter().enumerate() {
        let earlier = &blocks[..index];
        list(&block["citations"]).iter().try_for_each(|citation| source_of(citation, earlier))?;
        if let Some(program) = block["caller"]["tool_id"].as_str() {
            require!(
                earlier.iter().any(|block| block["type"] == "server_tool_use" && block["id"] == program),
                "source tool `{program}` not found for tool use block `{}`",
                string(&block["id"])
            );
        }
        if block["type"] == "tool_result" {
            result_content(block, earlier)?;
        }
        require!(
            block["type"] != "compaction"
                || block["signature"].is_null()
                || std::ptr::eq(*block, request.items[0].blocks().first().unwrap_or(&Value::Null)),
            "A signed `compaction` block must be the first block of the first message."
        );
    }
    let token = &request.fields["resumption"]["token"];
    require!(
        token.is_null() || *token == request.token_over(request.items.len() - 1),
        "resumption_request_changed: `messages` differs from the paused request."
    );
    Ok(())
}

fn source_of(citation: &Value, earlier: &[&Value]) -> Verdict {
    let mut known = earlier.iter().flat_map(|block| [*block].into_iter().chain(list(&block["content"])));
    match citation["document_index"].as_u64() {
        Some(index) => {
            let document = known.filter(|block| block["type"] == "document").nth(index as usize);
            require!(
                document.is_some_and(|document| document["title"] == citation["document_title"]),
                "Invalid document index {index} in a citation."
            );
        }
        None => require!(
            known.any(|block| block["type"] == "web_search_result" && block["url"] == citation["url"]),
            "Could not find search result for citation index."
        ),
    }
    Ok(())
}

fn result_content(result: &Value, earlier: &[&Value]) -> Verdict {
    let kinds: Vec<_> = list(&result["content"]).iter().map(|block| string(&block["type"])).collect();
    require!(
        !kinds.contains(&"tool_reference") || kinds.iter().all(|kind| *kind == "tool_reference"),
        "Tool definitions/code execution functions cannot be mixed with other content"
    );
    let call = || earlier.iter().rfind(|block| block["id"] == result["tool_use_id"]);
    let is_of_tabs = result["toolset_name"] == "browser"
        && call().is_some_and(|call| TAB_TOOLS.contains(&string(&call["name"])));
    require!(
        !is_of_tabs || result["is_error"] == true || kinds == ["browser_state"],
        "The result of a tab tool must be exactly one `browser_state` block."
    );
    Ok(())
}

pub(super) fn responses(request: &Request) -> Verdict {
    for (index, item) in request.items.iter().enumerate() {
        let earlier = &request.items[..index];
        let follows = |kind: &str| earlier.last().is_some_and(|previous| previous.kind() == kind);
        if let Some(program) = item.json["caller"]["caller_id"].as_str() {
            require!(
                earlier.iter().any(|item| item.kind() == "program" && item.json["call_id"] == program),
                "No program found for caller_id {program}."
            );
        }
        require!(
            item.kind() != "configuration_update" || !follows("configuration_update"),
            "Invalid 'input[{index}]': consecutive 'configuration_update' items are not allowed."
        );
        let is_hosted_output = item.kind() == "tool_search_output" && item.json["execution"] == "server";
        require!(
            is_hosted_output
                == (follows("tool_search_call") && earlier[index - 1].json["execution"] == "server"),
            "Invalid 'input[{index}]': a hosted 'tool_search_call' must be followed by its output."
        );
    }
    Ok(())
}
