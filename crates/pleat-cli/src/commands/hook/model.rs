//! The conversation's own model, reached through the plugin.

use std::marker::PhantomData;

use pleat_context::{AgentModel, SummaryFailure};
use serde_json::{Value, json};

use super::History;
use super::protocol::{self, Message, Reply};

/// The client has the request that is cached, and the key. So of the Engine's request only the new words are passed on.
pub(super) struct ClientsModel<H>(pub(super) PhantomData<fn() -> H>);

impl<H: History> AgentModel for ClientsModel<H> {
    fn call(&self, body: Vec<u8>) -> Result<Vec<u8>, SummaryFailure> {
        let question = question(&body).ok_or(SummaryFailure::Empty)?;
        let reply = protocol::send(&question).and_then(|()| protocol::receive());
        match reply.map_err(|error| SummaryFailure::Unavailable(error.into_words().0))? {
            Reply::Failed { error } => Err(SummaryFailure::Unavailable(error)),
            Reply::Text { text, usage, is_cut_off } => {
                let stop_reason = if is_cut_off { "max_tokens" } else { "end_turn" };
                let content = [json!({"type": "text", "text": text})];
                let reply = json!({"content": content, "stop_reason": stop_reason, "usage": H::usage(usage)});
                Ok(reply.to_string().into_bytes())
            }
        }
    }
}

fn question(body: &[u8]) -> Option<Message> {
    let request: Value = serde_json::from_slice(body).ok()?;
    let content = &request["messages"].as_array()?.last()?["content"];
    let prompt = content.as_str().or_else(|| content.as_array()?.last()?["text"].as_str())?;
    Some(Message::Question {
        prompt: prompt.to_owned(),
        max_tokens: request["max_tokens"].as_u64()?,
        // A request about a transcript stands alone, and has none of the agent's tools.
        continues: request.get("tools").is_some(),
    })
}
