//! The items of Messages.

use super::Messages;
use crate::Tokens;
use crate::dialect::edit::Replacement;
use crate::dialect::format::{HistoryRules, ItemFormat};
use crate::dialect::typed::{self, blocks, content};
use crate::history::item::Item;
use crate::history::message::{Call, Media, Message, Part, Role, ToolEvent, ToolResult};
use crate::text::count::media::{self, ImageSize};
use crate::wire::json::{Json, Object, map_elements, quote};

impl ItemFormat for Messages {
    fn rules(&self) -> HistoryRules {
        HistoryRules {
            roles_must_alternate: false,
            batches_results: true,
            pairs_by_name: false,
            signs_thinking: true,
            refuses_lone_surrogates: true,
            opens_with_user_turn: true,
        }
    }

    fn check_shape(&self, item: &Object<'_>) -> Result<(), &'static str> {
        typed::check_role(item)
    }

    fn read(&self, item: &Object<'_>) -> Message {
        let parts = blocks::parts(item.get("content"), own_block);
        let answers = parts.iter().any(|part| matches!(part, Part::Result(_)));
        Message {
            role: if answers { Role::Tool } else { blocks::role(&item.text("role")) },
            name: blocks::speaker_name(item),
            parts,
        }
    }

    fn setting(&self, item: &Item) -> Option<String> {
        let item = item.json().object();
        let changes_tools =
            |block: &Json<'_>| matches!(&*block.object().text("type"), "tool_addition" | "tool_removal");
        let tools = item.elements("content").filter(changes_tools);
        let mut settings: Vec<_> =
            tools.flat_map(|block| block.strings(|name| name == "cache_control")).collect();
        if let Some(config) = item.get("output_config") {
            settings.extend(config.object().iter().map(|(name, _)| format!("output_config.{name}").into()));
        }
        (!settings.is_empty()).then(|| settings.join("\n"))
    }

    fn tool_events(&self, item: &Item) -> Vec<ToolEvent> {
        if !item.raw().contains("tool_reference") && !item.raw().contains("mcp_tool_use") {
            return Vec::new();
        }
        let all: Vec<_> = item.json().object().elements("content").map(Json::object).collect();
        // A client's search lists its references as its content, and the provider's one level down.
        let contents = all.iter().filter_map(|block| block.get("content"));
        let references =
            contents.flat_map(|content| content.get("tool_references").unwrap_or(content).elements());
        let references = references.map(Json::object).filter(|block| block.text("type") == "tool_reference");
        let calls = all.iter().filter(|block| block.text("type") == "mcp_tool_use").filter_map(|block| {
            let answer = all.iter().find(|answer| answer.text("tool_use_id") == block.text("id"))?;
            Some(ToolEvent::Called(call(block), result(answer)))
        });
        references.map(|block| ToolEvent::Loaded(block.text("tool_name").into_owned())).chain(calls).collect()
    }

    fn may_use_hosted_tool(&self, item: &Item) -> bool {
        item.json()
            .object()
            .elements("content")
            .any(|block| block.object().text("type").ends_with("_tool_use"))
    }

    fn media_tokens(&self, media: &Media) -> Tokens {
        media::tokens(media, image_tokens)
    }

    fn tool_result(&self, call_id: &str, text: &str) -> String {
        let block =
            format!(r#"{{"type":"tool_result","tool_use_id":{},"content":{}}}"#, quote(call_id), quote(text));
        format!(r#"{{"role":"user","content":[{block}]}}"#)
    }

    fn result_for(&self, _caller: &Item, call: &Call, text: &str) -> Option<String> {
        Some(self.tool_result(&call.id, text))
    }

    fn replace_results(&self, item: &Item, next: &mut dyn FnMut() -> Option<Replacement>) -> Option<String> {
        let item = item.json().object();
        let blocks = map_elements(item.get("content")?, |block| {
            let result = Some(block.object()).filter(|block| block.text("type") == "tool_result")?;
            content::replace_result::<Self>(&result, "content", &next()?)
        })?;
        Some(item.with("content", &blocks))
    }
}

fn own_block(block: &Object<'_>) -> Option<Part> {
    let length = |name| block.get(name).map_or(0, |value| value.raw().len());
    Some(match &*block.text("type") {
        "tool_use" => Part::Call(call(block)),
        "tool_result" => Part::Result(result(block)),
        "thinking" | "redacted_thinking" => Part::Thinking {
            text: block.text("thinking").into_owned(),
            opaque_bytes: length("signature") + length("data"),
        },
        _ => return None,
    })
}

fn call(block: &Object<'_>) -> Call {
    Call {
        id: block.text("id").into_owned(),
        name: block.text("name").into_owned(),
        arguments: blocks::arguments(block.get("input")),
    }
}

fn result(block: &Object<'_>) -> ToolResult {
    let is_error = block.get("is_error").is_some_and(Json::is_true);
    blocks::result(&block.text("tool_use_id"), block.get("content"), Some(is_error))
}

/// Claude 4.7 and later.
fn image_tokens(size: ImageSize) -> Tokens {
    Tokens(size.with_long_side_within(2_576).squares(28).min(4_784))
}
