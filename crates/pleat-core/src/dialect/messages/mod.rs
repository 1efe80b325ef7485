//! Anthropic Messages: calls and results are blocks, and all results of a batch share one user message.

mod clouds;
mod items;
mod reply;
mod request;
mod ties;

use super::api::{Provider, Purpose, Route};
use super::format::WireFormat;
use super::typed::{TypedBlocks, blocks};
use crate::history::message::Role;
use crate::wire::json::Json;

const ANTHROPIC: Provider = Provider {
    origin: "https://api.anthropic.com",
    base_has_version: false,
    key_variable: "ANTHROPIC_API_KEY",
    key_header: "x-api-key",
    key_prefix: "",
    headers: &[("anthropic-version", "2023-06-01")],
};

pub(super) struct Messages;

impl WireFormat for Messages {
    fn provider(&self) -> &'static Provider {
        &ANTHROPIC
    }

    fn path(&self) -> &'static str {
        "/v1/messages"
    }

    fn route(&self, path: &str) -> Option<Route> {
        Route::by_ending(path, &[("/messages", Purpose::Call), ("/messages/count_tokens", Purpose::Count)])
            .or_else(|| clouds::route(path))
    }

    fn claims_base_url(&self, host: &str, path: &str) -> bool {
        host == "api.anthropic.com" || path.split('/').any(|segment| segment == "anthropic")
    }
}

impl TypedBlocks for Messages {
    const TEXT_TYPE: &'static str = "text";

    fn joins_strings(_role: Role) -> bool {
        false
    }

    fn takes_mark(block: Json<'_>) -> bool {
        !blocks::is_thinking(block)
    }
}
