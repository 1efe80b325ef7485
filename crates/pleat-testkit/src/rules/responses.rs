//! OpenAI Responses.

use std::collections::HashSet;

use super::{Rules, Verdict, ties};
use crate::item::string;
use crate::wire::{encrypted_reasoning, reasoning_behind};
use crate::{Item, Request};

/// The calls that the client answers, each with an item of the type `<call>_output`.
const CALLS: &[&str] = &[
    "function_call",
    "custom_tool_call",
    "shell_call",
    "local_shell_call",
    "apply_patch_call",
    "computer_call",
    "program",
];
const CODEX_METADATA: &str = "internal_chat_message_metadata_passthrough";
const MESSAGE_FIELDS: &[&str] = &["type", "id", "role", "content", "status", "phase", CODEX_METADATA];
const TOOL_FIELDS: &[&str] = &[
    "type",
    "id",
    "call_id",
    "name",
    "namespace",
    "arguments",
    "input",
    "output",
    "status",
    "async",
    "caller",
    CODEX_METADATA,
];
const MAX_STRING: usize = 10_485_760;

pub(super) fn check(request: &Request, rules: &Rules) -> Verdict {
    let resumes = |field: &str| !request.fields[field].is_null();
    require!(
        !(resumes("previous_response_id") && resumes("conversation")),
        "Mutually exclusive parameters: 'previous_response_id' and 'conversation'."
    );
    let server_has_history = resumes("previous_response_id") || resumes("conversation");
    require!(server_has_history || !request.items.is_empty(), "Missing required parameter: 'input'.");
    for (index, item) in request.items.iter().enumerate() {
        shape(request, index, item)?;
        if let Some(field) = known_fields(item).and_then(|known| rules.unknown_field(&item.json, known)) {
            return Err(format!("Unknown parameter: 'input[{index}].{field}'."));
        }
        if item.kind() == "reasoning" {
            reasoning(index, item, request.items.get(index + 1).map(AsRef::as_ref))?;
        }
    }
    ids(request)?;
    ties::responses(request)?;
    pairing(request, server_has_history)
}

fn known_fields(item: &Item) -> Option<&'static [&'static str]> {
    match item.kind().trim_end_matches("_output") {
        "message" => Some(MESSAGE_FIELDS),
        "function_call" | "custom_tool_call" => Some(TOOL_FIELDS),
        _ => None,
    }
}

fn shape(request: &Request, index: usize, item: &Item) -> Verdict {
    let required = match item.kind() {
        "message" => "content",
        "reasoning" => "summary",
        "function_call" => "arguments",
        "function_call_output" | "custom_tool_call_output" => "output",
        "compaction" => "encrypted_content",
        "item_reference" => "id",
        _ => "type",
    };
    require!(!item.json[required].is_null(), "Missing required parameter: 'input[{index}].{required}'.");
    require!(
        item.kind() != "item_reference" || request.fields["store"] != false,
        "Item with id '{}' not found. Items are not persisted when `store` is set to false.",
        string(&item.json["id"])
    );
    require!(
        item.kind() != "compaction_trigger" || index + 1 == request.items.len(),
        "Invalid 'input[{index}]': a 'compaction_trigger' must be the last item."
    );
    let fits = |text: &str| text.len() <= MAX_STRING || text.chars().count() <= MAX_STRING;
    let texts = item.blocks().iter().map(|block| &block["text"]);
    require!(
        texts.chain([&item.json["content"], &item.json["output"]]).map(string).all(fits),
        "Invalid 'input[{index}]': string too long. Expected a string with maximum length {MAX_STRING}."
    );
    if item.kind() == "message" { message(index, item) } else { Ok(()) }
}

fn message(index: usize, item: &Item) -> Verdict {
    let foreign = match item.role() {
        "assistant" => "input_text",
        "user" | "system" | "developer" => "output_text",
        role => return Err(format!("Invalid value: '{role}' for 'input[{index}].role'.")),
    };
    for kind in item.blocks().iter().map(|block| string(&block["type"])) {
        require!(kind != foreign && kind != "text", "Invalid value: '{kind}' in 'input[{index}].content'.");
    }
    Ok(())
}

fn reasoning(index: usize, item: &Item, next: Option<&Item>) -> Verdict {
    let (id, encrypted) = (string(&item.json["id"]), string(&item.json["encrypted_content"]));
    // Codex's recordings show that the encrypted content can stand in for the id.
    require!(!id.is_empty() || !encrypted.is_empty(), "Missing required parameter: 'input[{index}].id'.");
    require!(
        id.is_empty() || !encrypted.starts_with("fake.") || encrypted == encrypted_reasoning(id),
        "The encrypted content for item {id} could not be verified."
    );
    let is_the_models = |next: &Item| {
        next.role() == "assistant"
            || next.kind().ends_with("_call")
            || matches!(next.kind(), "reasoning" | "program")
    };
    require!(
        next.is_some_and(is_the_models),
        "Item '{id}' of type 'reasoning' was provided without its required following item."
    );
    Ok(())
}

fn ids(request: &Request) -> Verdict {
    let mut seen = HashSet::new();
    for item in request.items.iter().filter(|item| item.kind() != "local_shell_call_output") {
        let Some(id) = item.json["id"].as_str() else { continue };
        require!(
            seen.insert(id),
            "Duplicate item found with id {id}. Remove duplicate items from your input."
        );
        if let Some(reasoning) = reasoning_behind(id) {
            require!(
                seen.contains(reasoning),
                "Item '{id}' of type '{}' was provided without its required 'reasoning' item: '{reasoning}'.",
                item.kind()
            );
        }
    }
    Ok(())
}

fn pairing(request: &Request, server_has_history: bool) -> Verdict {
    let mut open: Vec<(&str, &Item)> = Vec::new();
    for item in &request.items {
        let id = item.json["call_id"].as_str().unwrap_or_else(|| string(&item.json["id"]));
        if CALLS.contains(&item.kind()) {
            open.push((id, item));
        } else if let Some(kind) = item.kind().strip_suffix("_output").filter(|kind| CALLS.contains(kind)) {
            let call = open.iter().position(|(call_id, call)| *call_id == id && call.kind() == kind);
            require!(
                call.map(|call| open.remove(call)).is_some() || server_has_history,
                "No tool call found for {} output with call_id {id}.",
                kind.replace('_', " ")
            );
        }
    }
    // A program is still running when the client answers its calls.
    match open.iter().find(|(_, call)| call.json["async"] != true && call.kind() != "program") {
        Some((id, call)) => Err(format!("No tool output found for {} {id}.", call.kind().replace('_', " "))),
        None => Ok(()),
    }
}
