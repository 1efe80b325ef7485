//! Formats that keep their history under `messages` too, and that pleat does not know. Read as Chat or as Messages,
//! their calls and results would pass for text, and a fold would part them.

use super::Dialect;
use crate::wire::json::Json;
use crate::wire::request::{Request, RequestError};

/// Refuses a request that only looks like one of its dialect.
pub fn refuse_foreign(request: &Request) -> Result<(), RequestError> {
    let envelope = request.envelope();
    if !matches!(envelope.dialect(), Dialect::Chat | Dialect::Messages) {
        return Ok(());
    }
    // Such a format shows in every message, so the first will do.
    let first = request.head_and_chain().1.first().map(|item| item.json().object()).unwrap_or_default();
    let has_no_type = |block: Json<'_>| block.is_object() && block.get("type").is_none();
    let mut blocks = first.elements("content").peekable();
    let sign = if blocks.peek().is_some() && blocks.all(has_no_type) {
        "its content blocks have no \"type\", as in Bedrock's Converse"
    } else if first.has("parts") && !first.has("content") {
        "its messages have \"parts\" and no \"content\""
    } else if envelope.url_fields().model.is_some() && !envelope.members().has("anthropic_version") {
        "it goes to Bedrock or Vertex AI without \"anthropic_version\", so its model is not Claude"
    } else {
        return Ok(());
    };
    Err(RequestError::ForeignFormat(sign))
}
