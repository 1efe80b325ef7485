//! A request for a narrative to the agent's own model is one that the agent could have sent.

use pleat_core::dialect::fields::Fields;
use pleat_core::dialect::head::Head;
use pleat_core::dialect::summary_request;
use pleat_core::{TokenCounter, Tokens, summary};

use crate::engine::decide::DecisionInput;
use crate::engine::profile::ModelProfile;

/// How the agent asks its model.
pub(super) struct AgentRequest {
    pub(super) head: Head,
    pub(super) fields: Fields,
    /// The highest output limit that the model takes.
    max_output: Option<Tokens>,
    /// Whether the whole output limit must fit beside the prompt.
    output_counts: bool,
}

impl AgentRequest {
    pub(super) fn of(input: &DecisionInput<'_>, profile: &ModelProfile) -> Self {
        Self {
            head: input.head.repaired().into_owned(),
            fields: input.fields.clone(),
            max_output: profile.facts.max_output,
            output_counts: profile.output_counts(),
        }
    }

    /// The output limit for a reply that may take up to `wanted`, where the prompt leaves `left` of the window.
    pub(super) fn output_limit(&self, wanted: Tokens, left: Tokens) -> Tokens {
        let limit = summary_request::output_limit(wanted, &self.fields, self.max_output);
        if self.output_counts { limit.min(left) } else { limit }
    }

    /// The head for requests about a transcript, and what it leaves of `window`.
    pub(super) fn standalone_head(&self, counter: &dyn TokenCounter, window: Tokens) -> (Head, Tokens) {
        let head = summary_request::standalone_head(&self.head, true);
        match summary::with_margin(head.tokens(counter).0) {
            size if size <= window / 2 => (head, window - size),
            _ => (summary_request::standalone_head(&self.head, false), window),
        }
    }
}
