//! Chat's messages.

use super::Chat;
use crate::Tokens;
use crate::dialect::edit::Replacement;
use crate::dialect::format::{HistoryRules, ItemFormat, TieFormat};
use crate::dialect::typed::media::LooseContent;
use crate::dialect::typed::{self, blocks, content, openai};
use crate::history::item::Item;
use crate::history::message::{Call, Media, MediaKind, Message, Part, Role, ToolEvent};
use crate::text::count::media;
use crate::wire::json::{Json, Object, quote};

/// The fields that are read, or that only repeat or annotate those.
const KNOWN_FIELDS: [&str; 8] = [
    "annotations",
    "audio",
    "content",
    "function_call",
    "reasoning",
    "reasoning_content",
    "reasoning_details",
    "tool_calls",
];
/// A field of no more bytes is bookkeeping, such as a name or an id.
const SHORT_FIELD: usize = 128;

impl ItemFormat for Chat {
    fn rules(&self) -> HistoryRules {
        HistoryRules {
            roles_must_alternate: true,
            batches_results: false,
            pairs_by_name: false,
            signs_thinking: false,
            refuses_lone_surrogates: false,
            opens_with_user_turn: false,
        }
    }

    fn check_shape(&self, item: &Object<'_>) -> Result<(), &'static str> {
        typed::check_role(item)
    }

    fn read(&self, item: &Object<'_>) -> Message {
        let role = blocks::role(&item.text("role"));
        if role == Role::Tool {
            // The legacy `function` role answers by name.
            let id = item.text(if item.has("tool_call_id") { "tool_call_id" } else { "name" });
            return Message::new(role, vec![Part::Result(blocks::result(&id, item.get("content"), None))]);
        }
        let reasoning = ["reasoning_content", "reasoning"].iter().find_map(|name| item.get(name)?.as_str());
        let thinking = reasoning.map(|text| Part::Thinking { text: text.into_owned(), opaque_bytes: 0 });
        let mut content = blocks::parts(item.get("content"), |_| None);
        content.extend(item.get("audio").into_iter().flat_map(speech));
        let calls = item.elements("tool_calls").chain(item.get("function_call")).map(call);
        Message {
            role,
            name: blocks::speaker_name(item),
            parts: thinking.into_iter().chain(content).chain(calls).chain(unknown_fields(item)).collect(),
        }
    }

    fn setting(&self, item: &Item) -> Option<String> {
        openai::setting_tag(item)
    }

    /// Its replies do not say.
    fn tool_events(&self, _item: &Item) -> Vec<ToolEvent> {
        Vec::new()
    }

    fn may_use_hosted_tool(&self, _item: &Item) -> bool {
        true
    }

    fn media_tokens(&self, media: &Media) -> Tokens {
        media::tokens(media, openai::image_tokens)
    }

    fn tool_result(&self, call_id: &str, text: &str) -> String {
        format!(r#"{{"role":"tool","tool_call_id":{},"content":{}}}"#, quote(call_id), quote(text))
    }

    fn result_for(&self, _caller: &Item, call: &Call, text: &str) -> Option<String> {
        Some(self.tool_result(&call.id, text))
    }

    fn replace_results(&self, item: &Item, next: &mut dyn FnMut() -> Option<Replacement>) -> Option<String> {
        content::replace_result::<Self>(&item.json().object(), "content", &next()?)
    }
}

impl TieFormat for Chat {}

/// A server that knows a field may show it to its model, so a long text in one must not count for nothing.
fn unknown_fields(item: &Object<'_>) -> Vec<Part> {
    let others =
        item.iter().filter(|(name, value)| value.raw().len() > SHORT_FIELD && !KNOWN_FIELDS.contains(name));
    let is_opaque = |name: &str| name.contains("signature") || name.contains("encrypted");
    let found = LooseContent::within(others.map(|(_, value)| value), is_opaque);
    if found.is_empty() { Vec::new() } else { found.into_parts("fields") }
}

/// A reply that was spoken: what it says, and the recording.
fn speech(audio: Json<'_>) -> [Part; 2] {
    let audio = audio.object();
    let transcript = Part::Other { kind: "audio".to_owned(), text: audio.text("transcript").into_owned() };
    [transcript, Part::Media(Media::from_base64(MediaKind::Audio, &audio.text("data")))]
}

fn call(call: Json<'_>) -> Part {
    let outer = call.object();
    let inner = outer.get("function").or(outer.get("custom")).unwrap_or(call).object();
    let name = inner.text("name").into_owned();
    let id = outer.get("id").and_then(Json::as_str).map_or_else(|| name.clone(), Into::into);
    Part::Call(Call { id, name, arguments: blocks::arguments(inner.get("arguments").or(inner.get("input"))) })
}
