//! The system prompt and the tools.

use super::layout::Section;
use super::spelling::{EitherSpelling, is_spelling_of};
use super::{Gemini, parts};
use crate::dialect::format::HeadFormat;
use crate::dialect::head::Head;
use crate::history::message::Part;
use crate::wire::json::{Json, array, map_elements};
use crate::wire::request::Envelope;

const PROMPT: &str = "systemInstruction";
/// Where remote tools, and the options of Google's SDKs, keep credentials.
const SECRET_FIELDS: [&str; 5] = ["apiAuth", "apiKey", "authConfig", "headers", "httpOptions"];

impl HeadFormat for Gemini {
    fn prompt_fields<'a>(&self, envelope: &'a Envelope) -> Vec<Option<Json<'a>>> {
        vec![Section::Head.of(envelope).field(PROMPT)]
    }

    fn tool_fields<'a>(&self, envelope: &'a Envelope) -> Vec<Option<Json<'a>>> {
        let generation = Section::Generation.of(envelope);
        let schema = generation.field("responseSchema").or_else(|| generation.field("responseJsonSchema"));
        vec![Section::Head.of(envelope).field("tools"), schema]
    }

    fn prompt(&self, envelope: &Envelope) -> Vec<Part> {
        parts::read(&Json::trusted(&prompt_as_item(envelope)).object())
    }

    fn loaded_tools<'a>(&self, envelope: &'a Envelope) -> Vec<Json<'a>> {
        self.tool_fields(envelope).into_iter().flatten().collect()
    }

    fn tool_names(&self, head: &Head) -> Vec<String> {
        let tools = Section::Head.of(&head.envelope).list("tools");
        let functions = tools.iter().flat_map(|tool| tool.object().list("functionDeclarations"));
        functions.map(|function| function.object().text("name").into_owned()).collect()
    }

    fn read_only_hints(&self, _head: &Head) -> Vec<(String, bool)> {
        Vec::new()
    }

    fn standalone(&self, envelope: &Envelope, keeps_prompt: bool) -> Envelope {
        let dropped = ["tools", "toolConfig"].into_iter().chain((!keeps_prompt).then_some(PROMPT));
        Section::Head.edited(envelope, &Vec::from_iter(dropped.map(|name| (name, None))))
    }

    fn without_credentials(&self, envelope: &Envelope) -> Option<Envelope> {
        Some(envelope.respelled(&without_secrets(envelope.json())?))
    }
}

/// `envelope` with `text` as the last part of its system prompt.
pub(super) fn with_instructions(envelope: &Envelope, text: &str) -> Envelope {
    let prompt = parts::with_text_after(&Json::trusted(&prompt_as_item(envelope)).object(), text);
    Section::Head.edited(envelope, &[(PROMPT, Some(&prompt))])
}

/// The system prompt as an object with parts. Google's SDKs also take a text, a part or a list of those.
fn prompt_as_item(envelope: &Envelope) -> String {
    let given = Section::Head.of(envelope).list(PROMPT);
    let as_part =
        |part: &Json<'_>| part.as_str().map_or(part.raw().to_owned(), |text| parts::text_part(&text));
    match given[..] {
        [item] if item.get("parts").is_some() => item.raw().to_owned(),
        _ => format!(r#"{{"parts":{}}}"#, array(given.iter().map(as_part))),
    }
}

/// `value` without its secrets, at any depth. `None` if it has none.
fn without_secrets(value: Json<'_>) -> Option<String> {
    if value.is_array() {
        return map_elements(value, without_secrets);
    }
    let is_any = |name: &str, fields: &[&str]| fields.iter().any(|field| is_spelling_of(name, field));
    // A schema may well describe an argument called `headers`.
    let schemas = ["functionDeclarations", "responseSchema", "responseJsonSchema"];
    let object = value.object();
    let changes = object.iter().filter(|(name, _)| !is_any(name, &schemas)).filter_map(|(name, value)| {
        Some((name, if is_any(name, &SECRET_FIELDS) { None } else { Some(without_secrets(value)?) }))
    });
    let changes: Vec<_> = changes.collect();
    let changes: Vec<_> = changes.iter().map(|(name, value)| (*name, value.as_deref())).collect();
    (!changes.is_empty()).then(|| object.edited(&changes))
}
