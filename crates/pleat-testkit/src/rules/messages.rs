//! Anthropic Messages: structure.

use std::collections::HashSet;

use serde_json::Value;

use super::{Rule, Rules, Verdict, cache_marks, thinking, ties};
use crate::item::{list, string};
use crate::{Item, Request};

const FIELDS: &[&str] = &["role", "content"];
const SYSTEM_FIELDS: &[&str] = &["role", "content", "clear_at", "output_config"];

/// A run of messages with one role, which the provider reads as one.
pub(super) struct Turn<'a> {
    pub(super) index: usize,
    pub(super) role: &'a str,
    /// Content given as a string stands here as that string.
    pub(super) blocks: Vec<&'a Value>,
}

impl<'a> Turn<'a> {
    /// The `field` of each block of one type.
    pub(super) fn each(&self, kind: &str, field: &str) -> Vec<&'a str> {
        self.blocks.iter().filter(|block| block["type"] == kind).map(|block| string(&block[field])).collect()
    }

    fn ends_with(&self, is_wanted: impl Fn(&str) -> bool) -> bool {
        self.blocks.last().is_some_and(|block| is_wanted(string(&block["type"])))
    }
}

pub(super) fn check(request: &Request, rules: &Rules) -> Verdict {
    require!(
        !request.parts().any(|part| part.has_lone_surrogate),
        "The request body is not valid JSON: no low surrogate in string"
    );
    require!(!request.items.is_empty(), "messages: at least one message is required");
    require!(request.items.len() <= 100_000, "messages: at most 100000 messages are allowed");
    list(&request.fields["system"]).iter().try_for_each(|block| text_block("system", block))?;
    for (index, item) in request.items.iter().enumerate() {
        shape(index, item, index + 1 == request.items.len())?;
        let known = if item.role() == "system" { SYSTEM_FIELDS } else { FIELDS };
        if let Some(field) = rules.unknown_field(&item.json, known) {
            return Err(format!("messages.{index}.{field}: Extra inputs are not permitted"));
        }
    }
    let turns = turns(request);
    // A continued thread opens with answers to calls that only the server has.
    let continues = request.fields["thread"]["type"] == "continue";
    pairing(&turns, if continues { turns[0].each("tool_result", "tool_use_id") } else { Vec::new() })?;
    server_tools(&turns)?;
    system_placement(request, &turns)?;
    ends(request, &turns, rules)?;
    ties::messages(request)?;
    cache_marks::check(request)?;
    thinking::check(request, &turns, rules)
}

fn turns(request: &Request) -> Vec<Turn<'_>> {
    let mut turns: Vec<Turn<'_>> = Vec::new();
    for (index, item) in request.items.iter().enumerate() {
        let content = &item.json["content"];
        let blocks = if content.is_string() { std::slice::from_ref(content) } else { item.blocks() };
        match turns.last_mut() {
            Some(turn) if turn.role == item.role() => turn.blocks.extend(blocks),
            _ => turns.push(Turn { index, role: item.role(), blocks: blocks.iter().collect() }),
        }
    }
    turns
}

fn shape(index: usize, item: &Item, is_last: bool) -> Verdict {
    let (role, content) = (item.role(), &item.json["content"]);
    require!(matches!(role, "user" | "assistant" | "system"), "messages.{index}: Unexpected role \"{role}\"");
    let is_empty = string(content).is_empty() && item.blocks().is_empty();
    require!(
        !is_empty || (is_last && role == "assistant") || !item.json["output_config"].is_null(),
        "messages.{index}: all messages must have non-empty content except for the optional final assistant \
         message"
    );
    if !is_empty && let Some(text) = content.as_str() {
        not_blank("messages", text)?;
    }
    for block in item.blocks() {
        text_block("messages", block)?;
        list(&block["content"]).iter().try_for_each(|inner| text_block("messages", inner))?;
        let (kind, owner) = match string(&block["type"]) {
            kind @ ("tool_use" | "thinking" | "redacted_thinking") => (kind, "assistant"),
            kind @ "tool_result" => (kind, "user"),
            _ => continue,
        };
        require!(role == owner, "messages.{index}: `{kind}` blocks can only be in `{owner}` messages");
    }
    Ok(())
}

fn text_block(place: &str, block: &Value) -> Verdict {
    if block["type"] == "text" { not_blank(place, string(&block["text"])) } else { Ok(()) }
}

fn not_blank(place: &str, text: &str) -> Verdict {
    require!(!text.is_empty(), "{place}: text content blocks must be non-empty");
    require!(!text.trim_start().is_empty(), "{place}: text content blocks must contain non-whitespace text");
    Ok(())
}

fn pairing<'a>(turns: &[Turn<'a>], mut open: Vec<&'a str>) -> Verdict {
    let mut seen = HashSet::new();
    let (mut called_at, mut running) = (0, HashSet::new());
    for turn in turns {
        let (index, results) = (turn.index, turn.each("tool_result", "tool_use_id"));
        for (position, id) in results.iter().enumerate() {
            require!(
                running.remove(id) || open.contains(id),
                "messages.{index}: unexpected `tool_use_id` found in `tool_result` blocks: {id}. Each \
                 `tool_result` block must have a corresponding `tool_use` block in the previous message."
            );
            require!(
                turn.blocks[position]["type"] == "tool_result",
                "messages.{index}: `tool_result` blocks must come first in their message"
            );
            open.retain(|call| call != id);
            running.extend(Some(*id).filter(|_| turn.blocks[position]["status"] == "running"));
        }
        all_answered(called_at, &open)?;
        (open, called_at) = (turn.each("tool_use", "id"), index);
        require!(open.iter().all(|id| seen.insert(*id)), "messages.{index}: `tool_use` ids must be unique");
    }
    all_answered(called_at, &open)
}

fn all_answered(index: usize, open: &[&str]) -> Verdict {
    require!(
        open.is_empty(),
        "messages.{index}: `tool_use` ids were found without `tool_result` blocks immediately after: {}. Each \
         `tool_use` block must have a corresponding `tool_result` block in the next message.",
        open.join(", ")
    );
    Ok(())
}

fn server_tools(turns: &[Turn<'_>]) -> Verdict {
    let mut open: Vec<&Value> = Vec::new();
    for turn in turns {
        for block in &turn.blocks {
            let kind = string(&block["type"]);
            if is_server_call(kind) {
                open.push(block);
            } else if is_server_result(kind) {
                let call = open.iter().position(|call| call["id"] == block["tool_use_id"]);
                require!(
                    call.map(|call| open.remove(call)).is_some(),
                    "messages.{}: unexpected `tool_use_id` found in `{kind}` blocks: {}",
                    turn.index,
                    string(&block["tool_use_id"])
                );
            } else if let Some(call) = open.first() {
                let (name, id) = (string(&call["name"]), string(&call["id"]));
                require!(
                    turn.role != "user" || kind == "tool_result",
                    "`{name}` tool use with id `{id}` was found without a corresponding `{name}_tool_result` block"
                );
            }
        }
    }
    Ok(())
}

fn is_server_call(kind: &str) -> bool {
    kind.ends_with("_tool_use")
}

fn is_server_result(kind: &str) -> bool {
    kind.ends_with("_tool_result")
}

fn system_placement(request: &Request, turns: &[Turn<'_>]) -> Verdict {
    for (position, turn) in turns.iter().enumerate().filter(|(_, turn)| turn.role == "system") {
        require!(request.model() != "claude-sonnet-5", "role 'system' is not supported on this model");
        let before = turns[..position].last();
        require!(
            before.is_some_and(|before| before.role == "user" || before.ends_with(is_server_result)),
            "messages.{}: role 'system' must follow a user message, or an assistant message that ends in a \
             server tool result",
            turn.index
        );
        require!(
            turns.get(position + 1).is_none_or(|next| next.role == "assistant"),
            "messages.{}: role 'system' must precede an assistant message or end the array",
            turn.index
        );
    }
    Ok(())
}

fn ends(request: &Request, turns: &[Turn<'_>], rules: &Rules) -> Verdict {
    let (first, last) = (&turns[0], &turns[turns.len() - 1]);
    require!(
        first.role == "user" || first.blocks.first().is_some_and(|block| block["type"] == "compaction"),
        "messages: first message must use the \"user\" role"
    );
    let is_paused = request.fields["resumption"]["token"].is_string()
        || last.ends_with(|kind| is_server_call(kind) || is_server_result(kind));
    require!(
        last.role != "assistant" || is_paused || !rules.has(Rule::NoPrefill),
        "This model does not support assistant message prefill. The conversation must end with a user message."
    );
    Ok(())
}
