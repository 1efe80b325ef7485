//! Takes the place of the agent's model when a narrative is asked for. Its answer is as long as a narrative
//! and holds no facts, so it costs what a summary costs and earns pleat nothing.

use std::sync::Arc;

use parking_lot::Mutex;
use pleat_context::internal::{O200k, text_reply, tokens};
use pleat_context::{AgentModel, Dialect, SummaryFailure, Tokens};

use super::provider::SimulatedProvider;
use super::recording::HEAD_PADDING;

const FIRST_LINE: &str = "A model would tell the story so far here. A replay asks none.";
const PADDING: &str = "\nThis line only takes the room of that story.";

/// `length` is by pleat's count.
pub(super) fn new(
    dialect: Dialect,
    length: Tokens,
    provider: &Arc<Mutex<SimulatedProvider>>,
) -> Arc<dyn AgentModel> {
    let narrative = narrative(length);
    let size = tokens(&O200k, &narrative);
    let (reply, provider) = (text_reply(dialect, &narrative), Arc::clone(provider));
    Arc::new(move |body: Vec<u8>| match provider.lock().answer_summary(&body, size) {
        Ok(()) => Ok(reply.clone()),
        Err(error) => Err(SummaryFailure::Unavailable(error.to_string())),
    })
}

/// `text` for a person to read.
pub(crate) fn without_padding(text: &str) -> String {
    text.replace(PADDING, "").replace(HEAD_PADDING, "")
}

fn narrative(length: Tokens) -> String {
    let lines = (length - tokens(&O200k, FIRST_LINE)) / tokens(&O200k, PADDING).0;
    [FIRST_LINE, &PADDING.repeat(lines.0 as usize)].concat()
}
