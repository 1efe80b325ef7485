//! What providers refuse, in their own words.

/// Refuses the request with a formatted message, unless the condition holds.
macro_rules! require {
    ($condition:expr, $($message:tt)+) => {{
        let holds: bool = $condition;
        if !holds {
            return Err(format!($($message)+));
        }
    }};
}

mod cache_marks;
mod chat;
mod gemini;
mod messages;
mod responses;
mod servers;
mod thinking;
mod ties;

use serde_json::Value;

pub(crate) use self::cache_marks::is_marked;
use crate::{Dialect, Request};

pub(crate) const TOO_LARGE: &str = "Request exceeds the maximum allowed number of bytes.";

type Verdict = Result<(), String>;

/// Checks a request against the default [`Rules`]. The error is the provider's message.
pub fn check(dialect: Dialect, body: &[u8]) -> Result<(), String> {
    Rules::default().check(dialect, body)
}

/// A rule that only some providers or models have.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Rule {
    /// A message has no unknown field, except those named `x_…`, which stand for fields that the provider
    /// knows and pleat does not. On by default.
    KnownFields,
    /// A Messages request does not end with an assistant message. On by default.
    NoPrefill,
    /// A thinking block is valid only after the history that it was signed over.
    BoundThinking,
    /// As in a strict chat template: a system message only at the start, then a user message, and never two
    /// user or two assistant messages in a row.
    Alternation,
    /// As DeepSeek: an assistant message with calls keeps its `reasoning_content`.
    ReasoningContent,
    /// As Gemini: calls follow a user message or a result, and in the current turn keep their signatures.
    ThoughtSignatures,
    /// As Mistral: no `system` after a reply, no `user` after a result, and the last message is a user's or a tool's.
    MistralOrder,
    /// As a subscription's login: a request is streamed, and has a system prompt.
    Login,
}

/// The rules in force: those that always hold, the chosen [`Rule`]s, and the size limits.
#[derive(Clone, Debug)]
pub struct Rules {
    chosen: Vec<Rule>,
    pub(crate) max_bytes: usize,
    pub(crate) max_images: Option<usize>,
    pub(crate) max_output: u64,
}

impl Default for Rules {
    fn default() -> Self {
        Self {
            chosen: vec![Rule::KnownFields, Rule::NoPrefill],
            max_bytes: 32 << 20,
            max_images: None,
            max_output: u64::MAX,
        }
    }
}

impl Rules {
    /// Turns a rule on.
    pub fn with(mut self, rule: Rule) -> Self {
        self.chosen.push(rule);
        self
    }

    /// Turns a rule off.
    pub fn without(mut self, rule: Rule) -> Self {
        self.chosen.retain(|chosen| *chosen != rule);
        self
    }

    /// Checks a request. The error is the provider's message.
    pub fn check(&self, dialect: Dialect, body: &[u8]) -> Result<(), String> {
        self.judge(&Request::parse(dialect, body)?)
    }

    pub(crate) fn judge(&self, request: &Request) -> Verdict {
        self.sizes(request)?;
        match request.dialect {
            Dialect::Messages => messages::check(request, self)?,
            Dialect::Responses => responses::check(request, self)?,
            Dialect::Gemini => gemini::check(request, self)?,
            _ => chat::check(request, self)?,
        }
        servers::check(request, self)
    }

    pub(crate) fn has(&self, rule: Rule) -> bool {
        self.chosen.contains(&rule)
    }

    /// Whether thinking is held to its history. A request that names the control opts in.
    pub(crate) fn binds(&self, request: &Request) -> bool {
        request.dialect == Dialect::Messages
            && (self.has(Rule::BoundThinking) || !request.fields["thinking"]["block_binding"].is_null())
    }

    fn sizes(&self, request: &Request) -> Verdict {
        require!(request.bytes <= self.max_bytes, "{TOO_LARGE}");
        let limit = self.max_images.unwrap_or(if request.dialect == Dialect::Messages { 100 } else { 1_500 });
        let images: usize = request.parts().map(|part| part.images).sum();
        require!(images <= limit, "too many images and documents: {images} > {limit}");
        let (output, most) = (request.output_limit().unwrap_or_default(), self.max_output);
        require!(
            output <= most,
            "max_tokens: {output} > {most}, which is the maximum allowed number of output tokens"
        );
        Ok(())
    }

    /// The first field of `message` that a provider would not know.
    fn unknown_field<'a>(&self, message: &'a Value, known: &[&str]) -> Option<&'a str> {
        let mut fields = message.as_object().filter(|_| self.has(Rule::KnownFields))?.keys();
        fields.find(|field| !known.contains(&field.as_str()) && !field.starts_with("x_")).map(String::as_str)
    }
}
