//! Messages as Bedrock and Vertex AI serve it. The model is named in the URL, and the body has `anthropic_version`.

use std::ops::ControlFlow;

use aws_smithy_eventstream::frame::{DecodedFrame, MessageFrameDecoder};
use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;

use crate::dialect::api::{Purpose, Route, UrlFields};
use crate::wire::json::Json;
use crate::wire::reply::{Decoder, Event};
use crate::wire::request::Envelope;

/// The route of a cloud that `path` ends in.
pub(super) fn route(path: &str) -> Option<Route> {
    let call = |model, streamed| Route {
        purpose: Purpose::Call,
        url_fields: UrlFields::of_segment(Some(model), streamed),
    };
    if let Some((_, rest)) = path.split_once("/publishers/anthropic/models/") {
        return match rest.rsplit_once(':')? {
            ("count-tokens", "rawPredict") => {
                Some(Route { purpose: Purpose::Count, url_fields: UrlFields::default() })
            }
            (model, "rawPredict" | "streamRawPredict") => Some(call(model, None)),
            _ => None,
        };
    }
    // The model may be an ARN, whose slashes not every client encodes.
    match path.split_once("/model/")?.1.rsplit_once('/')? {
        (model, "invoke") => Some(call(model, Some(false))),
        (model, "invoke-with-response-stream") => Some(call(model, Some(true))),
        _ => None,
    }
}

/// Other makers' models are called on the same routes, each with a body of its own.
pub(super) fn sign_of_another_model(envelope: &Envelope) -> Option<&'static str> {
    (envelope.url_fields().model.is_some() && !envelope.members().has("anthropic_version")).then_some(
        "it goes to Bedrock or Vertex AI without \"anthropic_version\", so its model is not Claude",
    )
}

/// Decodes Bedrock's binary stream. Each frame holds one ordinary event, or an exception.
#[derive(Debug)]
pub(super) struct BedrockDecoder {
    frames: MessageFrameDecoder,
    /// What has arrived of the next frame.
    unread: Vec<u8>,
}

impl BedrockDecoder {
    /// A frame opens with its length in four bytes, and none that is worth holding needs the first of them.
    pub(super) const FIRST_BYTE: u8 = 0;

    pub(super) fn new() -> Self {
        Self { frames: MessageFrameDecoder::new_with_size_limits(), unread: Vec::new() }
    }
}

impl Decoder for BedrockDecoder {
    fn feed(&mut self, chunk: &[u8], emit: &mut dyn FnMut(Event<'_>)) -> ControlFlow<()> {
        self.unread.extend_from_slice(chunk);
        let mut rest = &self.unread[..];
        loop {
            let frame = match self.frames.decode_frame(&mut rest) {
                Ok(DecodedFrame::Complete(frame)) => frame,
                Ok(DecodedFrame::Incomplete) => break,
                Err(_) => {
                    emit(Event::Unreadable);
                    return ControlFlow::Break(());
                }
            };
            let kind = frame.headers().iter().find(|header| header.name().as_str() == ":message-type");
            match kind.and_then(|header| header.value().as_string().ok()).map(|kind| kind.as_str()) {
                Some("exception" | "error") => emit(Event::Error(frame.payload())),
                _ => emit(event_in(frame.payload()).as_deref().map_or(Event::Unreadable, Event::Data)),
            }
        }
        self.unread.drain(..self.unread.len() - rest.len());
        ControlFlow::Continue(())
    }

    /// A frame that was cut off cannot be read.
    fn finish(&mut self, _emit: &mut dyn FnMut(Event<'_>)) {}
}

fn event_in(payload: &[u8]) -> Option<Vec<u8>> {
    let encoded = Json::parse(str::from_utf8(payload).ok()?).ok()?.get("bytes")?.as_str()?;
    STANDARD.decode(&*encoded).ok()
}
