//! Formats that keep their history under `messages` too, and that pleat does not know. Read as Chat or as Messages,
//! their calls and results would pass for text, and a fold would part them.

use crate::wire::json::Json;
use crate::wire::request::Request;

/// What shows that `request` is in such a format.
pub(crate) fn sign_in(request: &Request) -> Option<&'static str> {
    // Such a format shows in every message, so the first will do.
    let first = request.head_and_chain().1.first()?.json().object();
    let has_no_type = |block: Json<'_>| block.is_object() && block.get("type").is_none();
    let mut blocks = first.elements("content").peekable();
    if blocks.peek().is_some() && blocks.all(has_no_type) {
        Some("its content blocks have no \"type\", as in Bedrock's Converse")
    } else {
        (first.has("parts") && !first.has("content"))
            .then_some("its messages have \"parts\" and no \"content\"")
    }
}
