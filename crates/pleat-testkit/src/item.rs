//! One element of a request's history, parsed and counted once.

use std::borrow::Cow;
use std::sync::OnceLock;

use blake3::Hash;
use serde_json::{Value, json};

use crate::tokens::{count_image, count_text};
use crate::{Dialect, gemini};

/// What a chat template adds around each item.
const FRAMING_TOKENS: u64 = 3;
/// Every video is taken to last five seconds.
const VIDEO_TOKENS: u64 = 1_500;

/// One element of a request's history.
#[derive(Debug)]
pub struct Item {
    /// The item exactly as it was sent.
    pub raw: String,
    /// The item parsed, with any lone surrogate as U+FFFD.
    pub json: Value,
    /// All the text that the model reads in it, a string a line.
    pub text: String,
    /// Its size, at a scale of 1.
    pub tokens: u64,
    /// How many images it holds.
    pub images: usize,
    pub(crate) has_lone_surrogate: bool,
    /// Ignores cache marks, and a string versus one text block.
    pub(crate) identity: Hash,
    /// What a thinking signature covers of each block, worked out when first needed.
    pub(crate) block_digests: OnceLock<Vec<Hash>>,
}

impl Item {
    pub(crate) fn parse(dialect: Dialect, raw: &str) -> serde_json::Result<Self> {
        let (json, has_lone_surrogate) = parse_lossy(raw)?;
        let json = if dialect == Dialect::Gemini { gemini::in_camel_case(json) } else { json };
        let identity = blake3::hash(normalized(&json).to_string().as_bytes());
        let mut view = View { dialect, text: String::new(), images: 0, other_tokens: FRAMING_TOKENS };
        view.read(&json);
        let View { text, images, other_tokens, .. } = view;
        let tokens = count_text(&text) + other_tokens;
        Ok(Self {
            raw: raw.to_owned(),
            json,
            text,
            tokens,
            images,
            has_lone_surrogate,
            identity,
            block_digests: OnceLock::new(),
        })
    }

    /// The item's role, or `""`. Gemini's `model` is `assistant`.
    pub fn role(&self) -> &str {
        match string(&self.json["role"]) {
            "model" if self.json["parts"].is_array() => "assistant",
            "" if self.json["parts"].is_array() => "user",
            role => role,
        }
    }

    /// The item's type. A message that names none is a `message`.
    pub fn kind(&self) -> &str {
        self.json["type"].as_str().unwrap_or(if self.role().is_empty() {
            "item_reference"
        } else {
            "message"
        })
    }

    /// The content blocks. Content given as a string has none.
    pub(crate) fn blocks(&self) -> &[Value] {
        list(&self.json["content"])
    }

    /// Whether `other` has the same bytes, cache marks and string versus one block aside.
    pub(crate) fn repeats(&self, other: &Self) -> bool {
        // Equal values in different bytes were encoded anew, which is a change.
        self.raw == other.raw || (self.identity == other.identity && self.json != other.json)
    }

    /// Whether it holds calls that a program makes.
    pub(crate) fn calls_for_a_program(&self) -> bool {
        self.json["caller"]["caller_id"].is_string() && !self.kind().ends_with("_output")
            || self.blocks().iter().any(|block| block["caller"]["tool_id"].is_string())
    }

    /// The item's words in an outline.
    pub(crate) fn outline(&self) -> Vec<&str> {
        let blocks = |kind| self.blocks().iter().filter(|block| block["type"] == kind).count();
        let parts = |kind| gemini::parts_of(&self.json, kind).count();
        let calls = blocks("tool_use") + list(&self.json["tool_calls"]).len() + parts("functionCall");
        let results = blocks("tool_result") + parts("functionResponse");
        match (self.kind(), self.role()) {
            ("message", "tool") => vec!["result"],
            ("message", "developer") => vec!["system"],
            ("message", _) if calls > 0 => vec!["call"; calls],
            ("message", role) if results > 0 => {
                let rest = (self.blocks().len() + list(&self.json["parts"]).len() > results).then_some(role);
                std::iter::repeat_n("result", results).chain(rest).collect()
            }
            ("message", role) => vec![role],
            ("function_call" | "custom_tool_call", _) => vec!["call"],
            ("function_call_output" | "custom_tool_call_output", _) => vec!["result"],
            (kind, _) => vec![kind],
        }
    }
}

/// What the model sees of an item: no ids, signatures or encoded bytes.
struct View {
    dialect: Dialect,
    text: String,
    images: usize,
    other_tokens: u64,
}

impl View {
    fn read(&mut self, value: &Value) {
        match value {
            Value::String(url) if url.starts_with("data:video/") => self.other_tokens += VIDEO_TOKENS,
            Value::String(text) => self.line(text),
            Value::Array(values) => values.iter().for_each(|value| self.read(value)),
            Value::Object(_) if image_data(value).is_some() => {
                self.images += 1;
                self.other_tokens += count_image(self.dialect, image_data(value).unwrap_or_default());
            }
            Value::Object(fields) => fields.iter().for_each(|(key, value)| self.field(key, value)),
            _ => {}
        }
    }

    fn field(&mut self, key: &str, value: &Value) {
        match key {
            "type"
            | "role"
            | "id"
            | "call_id"
            | "tool_call_id"
            | "tool_use_id"
            | "status"
            | "phase"
            | "signature"
            | "thought_signature"
            | "thoughtSignature"
            | "encrypted_content"
            | "data"
            | "file_data"
            | "cache_control"
            | "prompt_cache_breakpoint" => {}
            "input" | "input_schema" | "parameters" => self.structure(value),
            "args" | "parametersJsonSchema" | "response" if self.dialect == Dialect::Gemini => {
                self.structure(value)
            }
            _ => self.read(value),
        }
    }

    /// Arguments and schemas, whose keys and punctuation the model reads too.
    fn structure(&mut self, value: &Value) {
        match value {
            Value::Object(fields) => fields.iter().for_each(|(key, value)| {
                self.line(key);
                self.structure(value);
            }),
            Value::Array(values) => values.iter().for_each(|value| self.structure(value)),
            Value::String(text) => self.line(text),
            scalar => self.line(&scalar.to_string()),
        }
    }

    fn line(&mut self, text: &str) {
        self.text.push_str(text);
        self.text.push('\n');
    }
}

/// The base64 of an image block, which is empty for an image given by address.
fn image_data(block: &Value) -> Option<&str> {
    if string(&block["mimeType"]).starts_with("image/") {
        return Some(string(&block["data"]));
    }
    let source = match string(&block["type"]) {
        // A frame of a video.
        "" if block["timestamp_seconds"].is_number() => &block["image_url"],
        "image" => &block["source"]["data"],
        "image_url" => &block["image_url"]["url"],
        "input_image" | "computer_screenshot" => &block["image_url"],
        "image_generation_call" => &block["result"],
        _ => return None,
    };
    let source = string(source);
    Some(source.strip_prefix("data:").and_then(|url| url.split_once(',')).map_or(source, |(_, data)| data))
}

/// `value` without cache marks, and with a lone text block as its string.
pub(crate) fn normalized(value: &Value) -> Value {
    match value {
        Value::Array(values) => {
            let values: Vec<_> = values.iter().map(normalized).collect();
            match &values[..] {
                [block] if is_plain_text(block) => block["text"].clone(),
                _ => Value::Array(values),
            }
        }
        Value::Object(fields) => fields
            .iter()
            .filter(|(key, _)| !matches!(key.as_str(), "cache_control" | "prompt_cache_breakpoint"))
            .map(|(key, value)| (key.clone(), if key == "input" { value.clone() } else { normalized(value) }))
            .collect(),
        scalar => scalar.clone(),
    }
}

fn is_plain_text(block: &Value) -> bool {
    matches!(string(&block["type"]), "text" | "input_text" | "output_text")
        && block.as_object().is_some_and(|fields| fields.len() == 2)
}

/// Content as blocks, whether it was given so or as a string.
pub(crate) fn as_blocks(content: &Value) -> Cow<'_, [Value]> {
    match content {
        Value::String(text) => Cow::Owned(vec![json!({"type": "text", "text": text})]),
        blocks => Cow::Borrowed(list(blocks)),
    }
}

pub(crate) fn string(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub(crate) fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Parses JSON, and says whether a lone surrogate had to be replaced.
pub(crate) fn parse_lossy(raw: &str) -> serde_json::Result<(Value, bool)> {
    match serde_json::from_str(raw) {
        Ok(value) => Ok((value, false)),
        Err(_) => Ok((serde_json::from_str(&replace_lone_surrogates(raw))?, true)),
    }
}

fn replace_lone_surrogates(raw: &str) -> String {
    let unit = |at: usize| u16::from_str_radix(raw.get(at..at + 6)?.strip_prefix("\\u")?, 16).ok();
    let mut repaired = raw.to_owned();
    let mut at = 0;
    while at < raw.len() {
        at += match (raw.as_bytes()[at], unit(at), unit(at + 6)) {
            (_, Some(0xd800..0xdc00), Some(0xdc00..0xe000)) => 12,
            (_, Some(0xd800..0xe000), _) => {
                repaired.replace_range(at..at + 6, "\\ufffd");
                6
            }
            (b'\\', ..) => 2,
            _ => 1,
        };
    }
    repaired
}
