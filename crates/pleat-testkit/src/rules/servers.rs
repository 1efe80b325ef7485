//! The further rules of compatible servers and chat templates.

use super::{Rule, Rules, Verdict};
use crate::{Dialect, Request};

pub(super) fn check(request: &Request, rules: &Rules) -> Verdict {
    let is_chat = request.dialect == Dialect::Chat;
    if rules.has(Rule::Alternation) {
        alternation(request)?;
    }
    if is_chat && rules.has(Rule::ReasoningContent) {
        reasoning_content(request)?;
    }
    if is_chat && rules.has(Rule::ThoughtSignatures) {
        thought_signatures(request)?;
    }
    if is_chat && rules.has(Rule::MistralOrder) {
        mistral_order(request)?;
    }
    if rules.has(Rule::Login) {
        require!(request.is_streamed(), "Stream must be set to true");
        require!(request.outline().starts_with("system"), "Instructions are required");
    }
    Ok(())
}

fn alternation(request: &Request) -> Verdict {
    let mut previous = None;
    for (index, role) in request.items.iter().map(|item| item.role()).enumerate() {
        if matches!(role, "system" | "developer") {
            require!(index == 0, "System message must be at the beginning.");
            continue;
        }
        let repeats = matches!(role, "user" | "assistant") && previous == Some(role);
        require!(
            !repeats && (previous.is_some() || role == "user"),
            "Conversation roles must alternate user/assistant/user/assistant/..."
        );
        previous = Some(role);
    }
    require!(previous.is_some(), "No user query found in messages.");
    Ok(())
}

fn reasoning_content(request: &Request) -> Verdict {
    let mut calls = request.items.iter().filter(|item| item.json["tool_calls"].is_array());
    require!(
        calls.all(|item| item.json["reasoning_content"].is_string()),
        "The `reasoning_content` in the thinking mode must be passed back to the API."
    );
    Ok(())
}

fn thought_signatures(request: &Request) -> Verdict {
    let items = &request.items;
    let turn_start = items.iter().rposition(|item| item.role() == "user").unwrap_or(0);
    for (index, item) in items.iter().enumerate().filter(|(_, item)| item.json["tool_calls"].is_array()) {
        require!(
            index > 0 && matches!(items[index - 1].role(), "user" | "tool"),
            "Please ensure that function call turn comes immediately after a user turn or after a function \
             response turn."
        );
        let signature = &item.json["tool_calls"][0]["extra_content"]["google"]["thought_signature"];
        require!(
            index < turn_start || signature.is_string(),
            "Function call is missing a thought_signature in functionCall parts."
        );
    }
    Ok(())
}

fn mistral_order(request: &Request) -> Verdict {
    for pair in request.items.windows(2) {
        let (before, role) = (pair[0].role(), pair[1].role());
        require!(
            (role != "system" || matches!(before, "system" | "user")) && (before, role) != ("tool", "user"),
            "Unexpected role '{role}' after role '{before}'"
        );
    }
    require!(
        request
            .items
            .last()
            .is_some_and(|last| matches!(last.role(), "user" | "tool") || last.json["prefix"] == true),
        "Expected last role User or Tool (or Assistant with prefix)"
    );
    Ok(())
}
