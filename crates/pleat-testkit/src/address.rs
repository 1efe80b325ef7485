//! What the URL of a model call says: its dialect, the cloud that serves it, and what that takes out of the body.

use crate::{Dialect, Request};

/// The route of a model call.
#[derive(Clone, Debug)]
pub(crate) struct Address {
    pub(crate) dialect: Dialect,
    pub(crate) framing: Framing,
    model: Option<String>,
    /// `None` where the body decides.
    streamed: Option<bool>,
}

/// How the events of a stream are written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Framing {
    #[default]
    ServerSentEvents,
    /// Gemini's, without `alt=sse`.
    JsonArray,
    /// Bedrock's binary frames.
    Aws,
}

impl Address {
    /// The route of a call that is made in process, whose body says all.
    pub(crate) fn plain(dialect: Dialect) -> Self {
        Self { dialect, framing: Framing::default(), model: None, streamed: None }
    }

    /// Matching the end of the path serves any base URL, with or without `/v1`.
    pub(crate) fn of(path: &str, query: &str) -> Option<Self> {
        let segments: Vec<_> = path.rsplit('/').collect();
        let at = |dialect, model: &str, streamed, framing| {
            let model = Some(model.replace("%3A", ":").replace("%2F", "/").replace("%40", "@"));
            Some(Self { dialect, framing, model: model.filter(|name| name != "v1internal"), streamed })
        };
        let events = Framing::ServerSentEvents;
        let gemini = if query.contains("alt=sse") { events } else { Framing::JsonArray };
        match (segments[0].rsplit_once(':'), &segments[..]) {
            (Some((model, "generateContent")), _) => at(Dialect::Gemini, model, Some(false), events),
            (Some((model, "streamGenerateContent")), _) => at(Dialect::Gemini, model, Some(true), gemini),
            (Some((model, "rawPredict" | "streamRawPredict")), _) if model != "count-tokens" => {
                at(Dialect::Messages, model, None, events)
            }
            (_, ["invoke", model, "model", ..]) => at(Dialect::Messages, model, Some(false), Framing::Aws),
            (_, ["invoke-with-response-stream", model, "model", ..]) => {
                at(Dialect::Messages, model, Some(true), Framing::Aws)
            }
            (_, ["completions", "chat", ..]) => Some(Self::plain(Dialect::Chat)),
            (_, ["responses", ..]) => Some(Self::plain(Dialect::Responses)),
            (_, ["messages", ..]) => Some(Self::plain(Dialect::Messages)),
            _ => None,
        }
    }

    /// Adds to `request` what the URL says, unless its body has what this cloud refuses there.
    pub(crate) fn complete(&self, mut request: Request) -> Result<Request, String> {
        if self.dialect == Dialect::Messages && self.model.is_some() {
            let fields = request.fields.as_object_mut().unwrap();
            fields.remove("anthropic_version").ok_or("anthropic_version: Field required")?;
            let in_url = ["model"].into_iter().chain(self.streamed.map(|_| "stream"));
            if let Some(name) = { in_url }.find(|name| fields.contains_key(*name)) {
                return Err(format!("{name}: Extra inputs are not permitted"));
            }
        }
        if self.dialect == Dialect::Gemini
            && self.streamed.is_some()
            && request.is_wrapped != self.model.is_none()
        {
            let name = if request.is_wrapped { "request" } else { "contents" };
            return Err(format!(
                "Invalid JSON payload received. Unknown name \"{name}\": Cannot find field."
            ));
        }
        if let Some(model) = &self.model {
            request.fields["model"] = model.as_str().into();
        }
        request.is_streamed = self.streamed.unwrap_or(request.is_streamed);
        Ok(request)
    }
}
