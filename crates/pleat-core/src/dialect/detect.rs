//! Tells a request's dialect from its content.

use super::Dialect;
use crate::wire::json::{Json, Object};
use crate::wire::request::{self, RequestError};

/// The dialect of the request `body`. Plain text messages are valid in both Chat and Messages; such a request
/// is Messages if it names a Claude model, and Chat otherwise.
pub fn detect(body: &[u8]) -> Result<Dialect, RequestError> {
    let body = request::validate(body)?.object();
    if !body.has("messages") {
        return if body.has("input") { Ok(Dialect::Responses) } else { Err(RequestError::UnknownShape) };
    }
    let by_items =
        || body.elements("messages").enumerate().find_map(|(index, item)| of_item(index, &item.object()));
    let by_model = if body.text("model").starts_with("claude") { Dialect::Messages } else { Dialect::Chat };
    Ok(of_fields(&body).or_else(by_items).unwrap_or(by_model))
}

fn of_fields(body: &Object<'_>) -> Option<Dialect> {
    let tool = body.elements("tools").next().map(Json::object).unwrap_or_default();
    if body.has("system")
        || body.has("stop_sequences")
        || body.has("anthropic_version")
        || tool.has("input_schema")
    {
        return Some(Dialect::Messages);
    }
    let is_chat = body.has("max_completion_tokens") || body.has("stream_options") || tool.has("function");
    is_chat.then_some(Dialect::Chat)
}

fn of_item(index: usize, item: &Object<'_>) -> Option<Dialect> {
    let role = item.text("role");
    if item.has("tool_calls") || matches!(&*role, "tool" | "developer") || (index == 0 && role == "system") {
        return Some(Dialect::Chat);
    }
    item.elements("content").find_map(|block| match &*block.object().text("type") {
        "tool_use" | "tool_result" | "thinking" | "redacted_thinking" | "image" | "document"
        | "server_tool_use" | "tool_addition" | "compaction" => Some(Dialect::Messages),
        "image_url" | "input_audio" | "file" => Some(Dialect::Chat),
        _ => None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_dialect_is_known_by_what_only_it_has() {
        let cases = [
            (r#"{"input":"hi"}"#, Dialect::Responses),
            (r#"{"system":"s","messages":[]}"#, Dialect::Messages),
            (r#"{"messages":[{"role":"user","content":[{"type":"tool_result"}]}]}"#, Dialect::Messages),
            (r#"{"model":"claude-x","messages":[{"role":"user","content":"hi"}]}"#, Dialect::Messages),
            (r#"{"model":"claude-x","messages":[{"role":"system","content":"s"}]}"#, Dialect::Chat),
            (r#"{"messages":[{"role":"user","content":"hi"}]}"#, Dialect::Chat),
        ];
        for (body, dialect) in cases {
            assert_eq!(detect(body.as_bytes()).unwrap(), dialect, "{body}");
        }
        assert!(matches!(detect(br#"{"prompt":"hi"}"#), Err(RequestError::UnknownShape)));
    }
}
