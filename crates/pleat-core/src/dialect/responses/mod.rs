//! OpenAI Responses: reasoning, each call and each result are items of their own.

mod items;
mod reply;
mod request;
mod ties;

use super::api::{Provider, Purpose, Route};
use super::format::WireFormat;
use super::typed::{TypedBlocks, openai};
use crate::history::message::Role;
use crate::wire::json::Json;

pub(super) struct Responses;

impl WireFormat for Responses {
    fn provider(&self) -> &'static Provider {
        &openai::PROVIDER
    }

    fn path(&self) -> &'static str {
        "/v1/responses"
    }

    fn route(&self, path: &str) -> Option<Route> {
        let endings = [
            ("/responses", Purpose::Call),
            ("/responses/input_tokens", Purpose::Count),
            ("/responses/compact", Purpose::Compact),
        ];
        Route::by_ending(path, &endings)
    }

    fn claims_base_url(&self, _host: &str, _path: &str) -> bool {
        false
    }
}

impl TypedBlocks for Responses {
    const TEXT_TYPE: &'static str = "input_text";

    /// An assistant's text blocks have a type of their own.
    fn joins_strings(role: Role) -> bool {
        role == Role::Assistant
    }

    fn takes_mark(_block: Json<'_>) -> bool {
        true
    }
}
