//! The items of Gemini.

use super::parts::{self, RESULT};
use super::spelling::EitherSpelling;
use super::{Gemini, results};
use crate::Tokens;
use crate::dialect::edit::Replacement;
use crate::dialect::format::{HistoryRules, ItemFormat, TieFormat};
use crate::history::item::Item;
use crate::history::message::{Call, Media, Message, Part, Role, ToolEvent};
use crate::text::count::media::{self, ImageSize};
use crate::wire::json::Object;

impl ItemFormat for Gemini {
    fn rules(&self) -> HistoryRules {
        HistoryRules {
            roles_must_alternate: true,
            batches_results: true,
            pairs_by_name: true,
            // A signature belongs to its part, whatever comes before that.
            signs_thinking: false,
            refuses_lone_surrogates: true,
            opens_with_user_turn: true,
        }
    }

    fn check_shape(&self, item: &Object<'_>) -> Result<(), &'static str> {
        // A reply that a filter stopped has a role alone.
        let is_item = item.has("parts") || item.text("role") == "model";
        if is_item { Ok(()) } else { Err("it has no \"parts\"") }
    }

    fn read(&self, item: &Object<'_>) -> Message {
        let parts = parts::read(item);
        let role = match &*item.text("role").to_ascii_lowercase() {
            _ if parts.iter().any(|part| matches!(part, Part::Result(_))) => Role::Tool,
            "model" | "assistant" => Role::Assistant,
            _ => Role::User,
        };
        Message::new(role, parts)
    }

    fn setting(&self, _item: &Item) -> Option<String> {
        None
    }

    /// What a hosted tool reads is counted apart from the prompt.
    fn may_use_hosted_tool(&self, _item: &Item) -> bool {
        false
    }

    fn tool_events(&self, _item: &Item) -> Vec<ToolEvent> {
        Vec::new()
    }

    fn media_tokens(&self, media: &Media) -> Tokens {
        media::tokens(media, image_tokens)
    }

    fn tool_result(&self, call_id: &str, text: &str) -> String {
        results::item("", call_id, text)
    }

    fn result_for(&self, _caller: &Item, call: &Call, text: &str) -> Option<String> {
        Some(results::item(&call.id, &call.name, text))
    }

    fn replace_results(&self, item: &Item, next: &mut dyn FnMut() -> Option<Replacement>) -> Option<String> {
        parts::map(&item.json().object(), |part| {
            let (result, new) = (part.field(RESULT)?.object(), next()?);
            let kept = if matches!(new, Replacement::Text(_)) { result.list("parts") } else { Vec::new() };
            Some(part.with_field(RESULT, &results::rewritten(&result, new.text(), &kept)))
        })
    }
}

/// A server's tool has its call and its result in one reply.
impl TieFormat for Gemini {}

/// Gemini 3 takes 1,120 for any image at its default resolution, and earlier models count tiles.
fn image_tokens(size: ImageSize) -> Tokens {
    Tokens((258 * size.with_long_side_within(3_072).squares(768)).max(1_120))
}
