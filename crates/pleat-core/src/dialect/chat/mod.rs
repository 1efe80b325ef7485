//! OpenAI Chat Completions: calls hang on an assistant message, and each result is a `tool` message.

mod items;
mod reply;
mod request;

use super::api::{Provider, Purpose, Route};
use super::format::WireFormat;
use super::typed::{TypedBlocks, openai};
use crate::history::message::Role;
use crate::wire::json::Json;

pub(super) struct Chat;

impl WireFormat for Chat {
    fn provider(&self) -> &'static Provider {
        &openai::PROVIDER
    }

    fn path(&self) -> &'static str {
        "/v1/chat/completions"
    }

    fn route(&self, path: &str) -> Option<Route> {
        Route::by_ending(path, &[("/chat/completions", Purpose::Call)])
    }

    fn claims_base_url(&self, _host: &str, _path: &str) -> bool {
        false
    }
}

impl TypedBlocks for Chat {
    const TEXT_TYPE: &'static str = "text";

    /// Some servers take strings only.
    fn joins_strings(_role: Role) -> bool {
        true
    }

    fn takes_mark(_block: Json<'_>) -> bool {
        true
    }
}
