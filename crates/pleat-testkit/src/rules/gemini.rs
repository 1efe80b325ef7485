//! Gemini's `generateContent`.

use serde_json::Value;

use super::{Rules, Verdict};
use crate::gemini::{parts_of, starts_turn};
use crate::item::{list, string};
use crate::{Item, Request};

const FIELDS: &[&str] = &[
    "cachedContent",
    "generationConfig",
    "labels",
    "model",
    "safetySettings",
    "sessionId",
    "systemInstruction",
    "toolConfig",
    "tools",
];
/// A part has one of these.
const DATA: &[&str] = &[
    "codeExecutionResult",
    "executableCode",
    "fileData",
    "functionCall",
    "functionResponse",
    "inlineData",
    "text",
    "toolCall",
    "toolResponse",
];
const BESIDE_DATA: &[&str] = &["mediaResolution", "thought", "thoughtSignature", "videoMetadata"];

pub(super) fn check(request: &Request, rules: &Rules) -> Verdict {
    let fields = &request.fields;
    known(rules, fields, FIELDS)?;
    require!(
        fields["cachedContent"].is_null()
            || ["systemInstruction", "tools", "toolConfig"].iter().all(|name| fields[name].is_null()),
        "CachedContent can not be used with GenerateContent request setting system_instruction, tools or tool_config."
    );
    require!(!request.items.is_empty(), "* GenerateContentRequest.contents: contents is not specified");
    require!(
        !request.parts().any(|part| part.has_lone_surrogate),
        "Invalid JSON payload received. Missing low surrogate."
    );
    request.items.iter().enumerate().try_for_each(|(index, item)| shape(index, item, rules))?;
    require!(
        request.items.last().is_some_and(|last| last.json["role"] != "model"),
        "Please ensure that single turn requests end with a user role or the role field is empty."
    );
    pairing(request)
}

fn known(rules: &Rules, holder: &Value, names: &[&str]) -> Verdict {
    let unknown = rules.unknown_field(holder, names);
    unknown.map_or(Ok(()), |name| {
        Err(format!("Invalid JSON payload received. Unknown name \"{name}\": Cannot find field."))
    })
}

fn shape(index: usize, item: &Item, rules: &Rules) -> Verdict {
    known(rules, &item.json, &["role", "parts"])?;
    require!(
        matches!(string(&item.json["role"]), "" | "user" | "model"),
        "Please use a valid role: user, model."
    );
    let parts = list(&item.json["parts"]);
    require!(!parts.is_empty(), "contents[{index}].parts: contents.parts must not be empty.");
    for part in parts {
        known(rules, part, &[DATA, BESIDE_DATA].concat())?;
        let is_data = |name: &&String| DATA.contains(&name.as_str()) || name.starts_with("x_");
        let data = part.as_object().map_or(0, |fields| fields.keys().filter(is_data).count());
        // Google's SDK sends back each piece of a stream, the empty ones too.
        let has_content = data == 1 && (part["text"] != "" || item.json["role"] == "model");
        require!(
            data <= 1 && (part["thoughtSignature"].is_string() || has_content),
            "contents[{index}].parts: required oneof field 'data' must have one initialized field"
        );
    }
    for result in parts_of(&item.json, "functionResponse") {
        require!(
            result["name"].is_string(),
            "contents[{index}].parts.function_response.name: Name cannot be empty."
        );
        require!(
            result["response"].is_object(),
            "Invalid value at 'contents[{index}].parts.function_response.response'"
        );
        list(&result["parts"]).iter().try_for_each(|part| known(rules, part, &["inlineData", "fileData"]))?;
    }
    Ok(())
}

/// Items of the model's that follow one another are one step, as a client keeps the pieces of a stream.
fn pairing(request: &Request) -> Verdict {
    let items: Vec<_> = request.items.iter().map(|item| &item.json).collect();
    let turn = items.iter().rposition(|item| starts_turn(item)).unwrap_or(0);
    let mut calls: Vec<&Value> = Vec::new();
    for (index, item) in items.iter().enumerate() {
        if item["role"] != "model" {
            answers(std::mem::take(&mut calls), item)?;
            continue;
        }
        for part in list(&item["parts"]).iter().filter(|part| part["functionCall"].is_object()) {
            require!(
                items[..index].iter().any(|item| item["role"] != "model"),
                "Please ensure that function call turn comes immediately after a user turn or after a function \
                 response turn."
            );
            require!(
                index < turn || !calls.is_empty() || part["thoughtSignature"].is_string(),
                "Function call is missing a thought_signature in functionCall parts."
            );
            calls.push(&part["functionCall"]);
        }
    }
    Ok(())
}

fn answers(mut calls: Vec<&Value>, item: &Value) -> Verdict {
    let results: Vec<_> = parts_of(item, "functionResponse").collect();
    require!(
        results.is_empty() || !calls.is_empty(),
        "Please ensure that function response turn comes immediately after a function call turn."
    );
    require!(
        results.len() == calls.len(),
        "Please ensure that the number of function response parts is equal to the number of function call parts of \
         the function call turn."
    );
    for result in results {
        let has_its_id =
            |call: &Value| call["id"].is_null() || result["id"].is_null() || call["id"] == result["id"];
        let found = calls.iter().position(|call| call["name"] == result["name"] && has_its_id(call));
        calls.remove(
            found.ok_or_else(|| format!("The function response {} answers no call.", result["name"]))?,
        );
    }
    Ok(())
}
