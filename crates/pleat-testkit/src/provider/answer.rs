//! The life of one request: judged, answered, recorded.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;

use super::{Builder, Kind, Outcome, Provider, Received, Usage};
use crate::address::Address;
use crate::signature::Binding;
use crate::wire::{self, Completion, Excess, Output};
use crate::{Fault, Reply, Request, Response, Rule, count_text};

const BINDING_BETA: &str = "thinking-binding-controls-2026-08-01";

pub(crate) struct Incoming {
    pub(crate) address: Address,
    pub(crate) path: String,
    pub(crate) headers: Vec<(String, String)>,
    pub(crate) body: Bytes,
    pub(crate) kind: Option<Kind>,
}

pub(crate) struct Answer {
    pub(crate) output: Output,
    pub(crate) wait: Wait,
}

/// How long the provider is silent before it answers.
pub(crate) enum Wait {
    No,
    For(Duration),
    Forever,
}

/// Why a request got no reply, and what it got.
struct Failure(Outcome, Output);

impl Provider {
    /// No lock is held while a test's closure runs, so the closure may block or ask the provider questions.
    pub(crate) fn answer(&self, incoming: Incoming, fault: Option<&Fault>) -> Answer {
        let Incoming { address, path, headers, body, kind } = incoming;
        let dialect = address.dialect;
        let (settings, parsed) = {
            let mut state = self.0.lock();
            (
                state.settings.clone(),
                state.parser.parse(dialect, &body).and_then(|request| address.complete(request)),
            )
        };
        let unreadable = parsed.as_ref().err().cloned();
        let request = parsed.unwrap_or_else(|_| Request::empty(dialect));
        let kind =
            kind.unwrap_or_else(|| if (settings.is_summary)(&request) { Kind::Summary } else { Kind::Agent });
        let (tokens, usage) = (settings.scaled(request.tokens()), Usage::default());
        let mut received =
            Received { request, path, headers, body, tokens, usage, kind, outcome: Outcome::Answered };
        let result =
            admit(&settings, &received, unreadable, fault).and_then(|()| self.reply_to(&settings, &received));
        let mut answer = match result {
            Ok((reply, wait)) => {
                received.kind = reply.kind.unwrap_or(kind);
                let completion = self.complete(&settings, &received, reply);
                received.usage = completion.usage;
                Answer { output: completion.output(received.is_streamed()), wait }
            }
            Err(Failure(outcome, output)) => {
                received.outcome = outcome;
                Answer { output, wait: Wait::No }
            }
        };
        if let Output::Stream(stream) = &mut answer.output {
            stream.framing = address.framing;
        }
        self.0.lock().received.push(Arc::new(received));
        answer
    }

    fn reply_to(&self, settings: &Builder, received: &Received) -> Result<(Reply, Wait), Failure> {
        let reply = match (&settings.brain, received.kind) {
            (Some(brain), _) => brain(received, &received.body),
            (None, Kind::Side) => (settings.reply)(received),
            (None, Kind::Agent) => {
                let queued = self.0.lock().replies.pop_front();
                queued.unwrap_or_else(|| (settings.reply)(received))
            }
            (None, Kind::Summary) => {
                return (settings.summarize)(received).play().map_err(|status| {
                    let error =
                        wire::error(received.dialect, status, "The model is unavailable. Try again later.");
                    Failure(Outcome::Faulted, Output::Whole(error))
                });
            }
        };
        Ok((reply, Wait::No))
    }

    fn complete(&self, settings: &Builder, received: &Received, mut reply: Reply) -> Completion {
        // A model under these rules always thinks, or its own reply would be refused when it came back.
        if received.fields["thinking"]["type"] == "enabled" || settings.rules.has(Rule::ReasoningContent) {
            reply.thinking.get_or_insert_with(|| "Let me work this out.".to_owned());
        }
        let (serial, (read, written)) = {
            let mut state = self.0.lock();
            state.serial += 1;
            (state.serial, state.cache.serve(received))
        };
        let prompt = reply.prompt_tokens.unwrap_or(received.tokens);
        let cache_read = settings.scaled(read).min(prompt);
        let cache_write = settings.scaled(written).min(prompt - cache_read);
        let usage = Usage { prompt, cache_read, cache_write, output: settings.scaled(output_tokens(&reply)) };
        let mut completion = Completion {
            model: received.model().to_owned(),
            usage,
            streams_usage: received.fields["stream_options"]["include_usage"] == true,
            signs_calls: settings.rules.has(Rule::ThoughtSignatures),
            is_wrapped: received.is_wrapped,
            // The digest keeps ids apart when a conversation moves from one provider to another.
            ..Completion::new(
                received.dialect,
                reply,
                format!("{serial}x{}", &blake3::hash(&received.body).to_hex()[..6]),
            )
        };
        if settings.rules.binds(received) {
            let binding = Binding::of(received);
            completion.signature = binding.sign(completion.reply.thinking.as_deref().unwrap_or_default());
            completion.dropped = binding.stale;
        }
        completion
    }
}

/// Rules come first, so that no queued fault hides an invalid request.
fn admit(
    settings: &Builder,
    received: &Received,
    unreadable: Option<String>,
    fault: Option<&Fault>,
) -> Result<(), Failure> {
    let (dialect, streamed) = (received.dialect, received.is_streamed());
    if let Some(message) = unreadable
        .or_else(|| settings.rules.judge(received).err())
        .or_else(|| missing_beta(received))
        .or_else(|| (settings.own_rule)(received))
    {
        let refusal = Output::Whole(wire::refusal(dialect, &message));
        return Err(Failure(Outcome::Refused(message), refusal));
    }
    let (prompt, window) = (received.tokens, settings.window);
    let output = received.output_limit().filter(|_| settings.counts_output && prompt <= window);
    if prompt.saturating_add(output.unwrap_or(0)) > window {
        let excess = Excess { prompt, output, window };
        return Err(Failure(Outcome::Overflowed, settings.overflow.output(dialect, &excess, streamed)));
    }
    let output = match fault {
        Some(Fault::Status(status)) => Output::Whole(wire::error(dialect, *status, "The provider failed.")),
        Some(Fault::Respond { status, body, .. }) => Output::Whole(Response::new(*status, body.clone())),
        Some(Fault::Overflow(form)) => {
            form.output(dialect, &Excess { prompt, output: None, window: prompt * 3 / 4 }, streamed)
        }
        _ => return Ok(()),
    };
    Err(Failure(Outcome::Faulted, output))
}

/// A call in process has no headers, and so is not asked for one.
fn missing_beta(received: &Received) -> Option<String> {
    let needs_beta = !received.fields["thinking"]["block_binding"].is_null() && !received.headers.is_empty();
    let has_beta =
        received.headers.iter().any(|(name, value)| name == "anthropic-beta" && value.contains(BINDING_BETA));
    // Bedrock takes betas in the body.
    let has_beta = has_beta || received.fields["anthropic_beta"].to_string().contains(BINDING_BETA);
    (needs_beta && !has_beta).then(|| "thinking.block_binding: Extra inputs are not permitted".to_owned())
}

fn output_tokens(reply: &Reply) -> u64 {
    let calls = reply.calls.iter().map(|call| {
        count_text(&call.name) + count_text(&call.input.clone().unwrap_or_else(|| call.arguments.to_string()))
    });
    count_text(&reply.text) + count_text(reply.thinking.as_deref().unwrap_or_default()) + calls.sum::<u64>()
}
