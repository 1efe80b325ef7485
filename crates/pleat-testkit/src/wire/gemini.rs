//! Gemini's replies.

use serde_json::{Value, json};

use super::{Completion, Stream, pieces, with};
use crate::item::string;
use crate::signature::digest;

pub(super) fn body(completion: &Completion) -> Value {
    reply(completion, parts(completion), true)
}

/// Texts come in pieces, and a signature on a text comes last, on an empty one. Calls come whole.
pub(super) fn stream(completion: &Completion) -> Stream {
    let mut stream = Stream::default();
    stream.push(reply(completion, vec![json!({"text": ""})], false));
    let (texts, mut last): (Vec<_>, Vec<_>) =
        parts(completion).into_iter().partition(|part| part["text"].is_string());
    for mut part in texts {
        if let Some(signature) = part.as_object_mut().unwrap().shift_remove("thoughtSignature") {
            last.push(json!({"text": "", "thoughtSignature": signature}));
        }
        for piece in pieces(string(&part["text"])) {
            stream.push(reply(completion, vec![with(&part, json!({"text": piece}))], false));
            stream.mark_content();
        }
    }
    stream.push(reply(completion, if last.is_empty() { vec![json!({"text": ""})] } else { last }, true));
    stream
}

fn reply(completion: &Completion, parts: Vec<Value>, is_last: bool) -> Value {
    let mut reply = json!({
        "candidates": [{"content": {"role": "model", "parts": parts}}],
        "modelVersion": completion.model,
        "responseId": completion.tag,
    });
    if is_last {
        reply["candidates"][0]["finishReason"] =
            json!(if completion.reply.cut_off { "MAX_TOKENS" } else { "STOP" });
        reply["usageMetadata"] = usage(completion);
    }
    if completion.is_wrapped { json!({"response": reply, "traceId": completion.tag}) } else { reply }
}

/// The first call is signed, or else the text that follows a thought. Only Gemini 3 gives its calls ids.
fn parts(completion: &Completion) -> Vec<Value> {
    let reply = &completion.reply;
    let mut parts = Vec::from_iter(reply.thinking.iter().map(|text| json!({"text": text, "thought": true})));
    if !reply.text.is_empty() {
        parts.push(json!({"text": reply.text}));
    }
    let signed = if reply.calls.is_empty() { reply.thinking.as_ref().map(|_| 1) } else { Some(parts.len()) };
    for (index, call) in reply.calls.iter().enumerate() {
        let mut call = json!({"name": call.name, "args": call.arguments});
        if completion.model.starts_with("gemini-3") {
            call["id"] = completion.call_id(index).into();
        }
        parts.push(json!({"functionCall": call}));
    }
    if let Some(part) = signed.and_then(|index| parts.get_mut(index)) {
        // SDKs decode it as base64.
        part["thoughtSignature"] = digest(&completion.tag).into();
    }
    parts
}

fn usage(completion: &Completion) -> Value {
    let usage = completion.usage;
    let thoughts = if completion.reply.thinking.is_some() { usage.output / 2 } else { 0 };
    json!({
        "promptTokenCount": usage.prompt,
        "cachedContentTokenCount": usage.cache_read,
        "candidatesTokenCount": usage.output - thoughts,
        "thoughtsTokenCount": thoughts,
        "totalTokenCount": usage.prompt + usage.output,
    })
}
