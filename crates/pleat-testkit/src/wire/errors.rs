//! Errors and overflows.

use serde::Deserialize;
use serde_json::{Value, json};

use super::{Completion, Output, responses};
use crate::rules::TOO_LARGE;
use crate::{Dialect, Reply, Response};

/// How a provider says that a request is too large.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum Overflow {
    /// A 400 in the dialect's own wording. That of Responses has no numbers.
    #[default]
    BadRequest,
    /// llama.cpp's 400, which is the same in every dialect.
    LlamaCpp,
    /// A gateway's 502, with the provider's body as a string inside it.
    Wrapped,
    /// A 413, which says nothing about tokens.
    TooLarge,
    /// An error in a 200 stream, before any content.
    InStream,
    /// An error in a 200 stream, after some content.
    AfterContent,
}

/// By how much a request is too large.
pub(crate) struct Excess {
    pub(crate) prompt: u64,
    /// The output limit, where it is what tips the request over.
    pub(crate) output: Option<u64>,
    pub(crate) window: u64,
}

impl Overflow {
    pub(crate) fn output(self, dialect: Dialect, excess: &Excess, streamed: bool) -> Output {
        let body = envelope(dialect, 400, &wording(dialect, excess), Some("context_length_exceeded"));
        let whole = |status, body: Value| Output::Whole(Response::new(status, body.to_string()));
        match self {
            Self::BadRequest => whole(400, body),
            Self::LlamaCpp => whole(400, llama_cpp(excess)),
            Self::Wrapped => {
                let metadata = json!({"raw": body.to_string()});
                whole(
                    502,
                    json!({"error": {"message": "Provider returned error", "code": 502, "metadata": metadata}}),
                )
            }
            Self::TooLarge => Output::Whole(error(dialect, 413, TOO_LARGE)),
            Self::InStream | Self::AfterContent if streamed => self.in_stream(dialect, body),
            Self::InStream | Self::AfterContent => whole(200, body),
        }
    }

    fn in_stream(self, dialect: Dialect, body: Value) -> Output {
        let completion = Completion::new(dialect, Reply::text("Let me look at that."), "overflow".to_owned());
        let mut stream = completion.stream();
        stream.events.truncate(if self == Self::AfterContent { stream.middle() } else { 1 });
        if dialect == Dialect::Responses {
            let error = &body["error"];
            stream.push(json!({"type": "error", "sequence_number": stream.events.len(), "error": error}));
            let failed = json!({"status": "failed", "error": error, "output": [], "usage": null});
            responses::emit(
                &mut stream,
                "failed",
                json!({"response": super::with(&completion.body(), failed)}),
            );
        } else {
            stream.push(body);
        }
        Output::Stream(stream)
    }
}

fn wording(dialect: Dialect, &Excess { prompt, output, window }: &Excess) -> String {
    match (dialect, output) {
        (Dialect::Messages, None) => format!("prompt is too long: {prompt} tokens > {window} maximum"),
        (Dialect::Messages, Some(output)) => {
            format!("input length and `max_tokens` exceed context limit: {prompt} + {output} > {window}")
        }
        (Dialect::Responses, _) => "Your input exceeds the context window of this model.".to_owned(),
        (Dialect::Gemini, _) => format!(
            "The input token count ({}) exceeds the maximum number of tokens allowed ({window}).",
            prompt.saturating_add(output.unwrap_or(0))
        ),
        (_, None) => format!(
            "This model's maximum context length is {window} tokens. However, your messages resulted in \
             {prompt} tokens."
        ),
        (_, Some(output)) => format!(
            "This model's maximum context length is {window} tokens. However, you requested {} tokens \
             ({prompt} in the messages, {output} in the completion).",
            prompt.saturating_add(output)
        ),
    }
}

fn llama_cpp(&Excess { prompt, window, .. }: &Excess) -> Value {
    json!({"error": {
        "code": 400,
        "message": format!("request ({prompt} tokens) exceeds the available context size ({window} tokens)"),
        "type": "exceed_context_size_error",
        "n_prompt_tokens": prompt,
        "n_ctx": window,
    }})
}

/// The answer to a request that breaks a rule.
pub(crate) fn refusal(dialect: Dialect, message: &str) -> Response {
    error(dialect, if message == TOO_LARGE { 413 } else { 400 }, message)
}

pub(crate) fn error(dialect: Dialect, status: u16, message: &str) -> Response {
    Response::new(status, envelope(dialect, status, message, None).to_string())
}

fn envelope(dialect: Dialect, status: u16, message: &str, code: Option<&str>) -> Value {
    let kind = match status {
        401 => "authentication_error",
        413 => "request_too_large",
        429 => "rate_limit_error",
        529 => "overloaded_error",
        500.. => "api_error",
        _ => "invalid_request_error",
    };
    match dialect {
        Dialect::Messages => json!({"type": "error", "error": {"type": kind, "message": message}}),
        Dialect::Gemini => {
            let name = if status < 429 { "INVALID_ARGUMENT" } else { "UNAVAILABLE" };
            json!({"error": {"code": status, "message": message, "status": name}})
        }
        _ => json!({"error": {"message": message, "type": kind, "param": null, "code": code}}),
    }
}
