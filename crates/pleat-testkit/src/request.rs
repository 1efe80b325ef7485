//! A request body, as a provider reads it.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use blake3::Hash;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::item::{Item, list, parse_lossy, string};
use crate::{Dialect, gemini};

/// The fields that the model reads before the history, in the order that it reads them.
const HEAD_FIELDS: [&str; 4] = ["tools", "system", "instructions", "systemInstruction"];

/// The prompt tokens that the fake provider counts in a request, at a scale of 1.
#[track_caller]
pub fn count(dialect: Dialect, body: &[u8]) -> u64 {
    Request::parse(dialect, body).expect("the body is a request").tokens()
}

/// Whether `later` repeats the system prompt, the tools and every item of `earlier` byte for byte, cache
/// marks and string versus one text block aside.
#[track_caller]
pub fn extends(dialect: Dialect, earlier: &[u8], later: &[u8]) -> bool {
    let mut parser = Parser::default();
    let earlier = parser.parse(dialect, earlier).expect("the earlier body is a request");
    parser.parse(dialect, later).expect("the later body is a request").extends(&earlier)
}

/// A parsed request.
#[derive(Clone, Debug)]
pub struct Request {
    /// The format that it was read as.
    pub dialect: Dialect,
    /// Every top-level field but the history.
    pub fields: Value,
    /// The history.
    pub items: Vec<Arc<Item>>,
    pub(crate) head: Vec<Arc<Item>>,
    pub(crate) bytes: usize,
    pub(crate) is_streamed: bool,
    /// Whether it came in the wrapper of Gemini CLI's login.
    pub(crate) is_wrapped: bool,
}

impl Request {
    /// Reads a body, without checking it against any rule.
    pub fn parse(dialect: Dialect, body: &[u8]) -> Result<Self, String> {
        Parser::default().parse(dialect, body)
    }

    pub(crate) fn empty(dialect: Dialect) -> Self {
        Self {
            dialect,
            fields: json!({}),
            items: Vec::new(),
            head: Vec::new(),
            bytes: 0,
            is_streamed: false,
            is_wrapped: false,
        }
    }

    /// The model's name, or `""`.
    pub fn model(&self) -> &str {
        string(&self.fields["model"])
    }

    /// The limit on output tokens, under whichever name it was given.
    pub fn output_limit(&self) -> Option<u64> {
        let names = ["max_tokens", "max_completion_tokens", "max_output_tokens"];
        let geminis = self.fields["generationConfig"]["maxOutputTokens"].as_u64();
        names.iter().find_map(|name| self.fields[name].as_u64()).or(geminis)
    }

    /// Whether it asks for a stream.
    pub fn is_streamed(&self) -> bool {
        self.is_streamed
    }

    /// The names of the top-level tools.
    pub fn tool_names(&self) -> Vec<&str> {
        let tools = list(&self.fields["tools"]).iter();
        let tools = tools.flat_map(|tool| list(&tool["functionDeclarations"]).iter().chain([tool]));
        tools.filter_map(|tool| tool["name"].as_str().or(tool["function"]["name"].as_str())).collect()
    }

    /// Each item exactly as it was sent.
    pub fn raw_items(&self) -> Vec<&str> {
        self.items.iter().map(|item| item.raw.as_str()).collect()
    }

    /// All the text in view: tools, system prompt and history.
    pub fn text(&self) -> String {
        self.parts().map(|part| part.text.as_str()).collect()
    }

    /// Whether `text` is in view.
    pub fn shows(&self, text: &str) -> bool {
        self.parts().any(|part| memchr::memmem::find(part.text.as_bytes(), text.as_bytes()).is_some())
    }

    /// The text of the last item.
    pub fn last_text(&self) -> &str {
        self.items.last().map_or("", |item| item.text.strip_suffix('\n').unwrap_or(&item.text))
    }

    /// The request's shape, in the same words for every dialect: `"system user call result assistant"`.
    ///
    /// Each call and each result is one word. In Chat and Messages, text and thinking that share a message
    /// with a call are not named; in Responses they are items of their own, `assistant` and `reasoning`.
    pub fn outline(&self) -> String {
        let has_system = HEAD_FIELDS[1..].iter().any(|name| !self.fields[name].is_null());
        let items = self.items.iter().flat_map(|item| item.outline());
        has_system.then_some("system").into_iter().chain(items).collect::<Vec<_>>().join(" ")
    }

    /// Whether this request extends `earlier`, in the sense of [`extends`].
    pub fn extends(&self, earlier: &Self) -> bool {
        self.head.len() == earlier.head.len()
            && self.items.len() >= earlier.items.len()
            && self.parts().zip(earlier.parts()).all(|(now, before)| now.repeats(before))
    }

    pub(crate) fn tokens(&self) -> u64 {
        // The results of a program's calls go to the program, and not to the model.
        let for_programs = self.items.windows(2).filter(|pair| pair[0].calls_for_a_program());
        self.parts().map(|part| part.tokens).sum::<u64>()
            - for_programs.map(|pair| pair[1].tokens).sum::<u64>()
    }

    /// The token with which a reply to this request is taken up again after a pause.
    pub fn resumption_token(&self) -> String {
        self.token_over(self.items.len())
    }

    pub(crate) fn token_over(&self, items: usize) -> String {
        let parts = self.parts().take(self.head.len() + items);
        blake3::hash(&parts.flat_map(|part| *part.identity.as_bytes()).collect::<Vec<_>>()).to_string()
    }

    /// The head, then the history.
    pub(crate) fn parts(&self) -> impl Iterator<Item = &Item> {
        self.head.iter().chain(&self.items).map(Arc::as_ref)
    }
}

/// Remembers the items that it has read, since each request resends nearly all of the one before.
#[derive(Default)]
pub(crate) struct Parser(HashMap<(Dialect, Hash), Arc<Item>>);

impl Parser {
    pub(crate) fn parse(&mut self, dialect: Dialect, body: &[u8]) -> Result<Request, String> {
        self.read(dialect, body).map_err(|error| format!("The request body is not valid: {error}"))
    }

    fn read(&mut self, dialect: Dialect, body: &[u8]) -> serde_json::Result<Request> {
        let mut fields: BTreeMap<String, &RawValue> = serde_json::from_slice(body)?;
        let mut request = Request { bytes: body.len(), ..Request::empty(dialect) };
        if dialect == Dialect::Gemini {
            request.is_wrapped = fields.contains_key("request");
            fields = unwrapped(fields)?;
        }
        let history = fields.remove(history_field(dialect)).map_or("[]", RawValue::get);
        if dialect == Dialect::Responses && history.starts_with('"') {
            request.items.push(self.item(dialect, &format!(r#"{{"role":"user","content":{history}}}"#))?);
        } else {
            for raw in serde_json::from_str::<Vec<&RawValue>>(history)? {
                request.items.push(self.item(dialect, raw.get())?);
            }
        }
        for raw in HEAD_FIELDS.iter().filter_map(|name| fields.get(*name)) {
            request.head.push(self.item(dialect, raw.get())?);
        }
        for (name, raw) in fields {
            request.fields[name] = parse_lossy(raw.get())?.0;
        }
        if dialect == Dialect::Gemini {
            request.fields = gemini::in_camel_case(request.fields);
        }
        request.is_streamed = request.fields["stream"] == true;
        Ok(request)
    }

    fn item(&mut self, dialect: Dialect, raw: &str) -> serde_json::Result<Arc<Item>> {
        let key = (dialect, blake3::hash(raw.as_bytes()));
        if let Some(item) = self.0.get(&key) {
            return Ok(Arc::clone(item));
        }
        let item = Arc::new(Item::parse(dialect, raw)?);
        self.0.insert(key, Arc::clone(&item));
        Ok(item)
    }
}

pub(crate) fn history_field(dialect: Dialect) -> &'static str {
    match dialect {
        Dialect::Responses => "input",
        Dialect::Gemini => "contents",
        _ => "messages",
    }
}

/// The fields of a Gemini request under their names in camel case, from inside its wrapper if it has one.
fn unwrapped(mut fields: BTreeMap<String, &RawValue>) -> serde_json::Result<BTreeMap<String, &RawValue>> {
    if let Some(inner) = fields.remove("request").or_else(|| fields.remove("generateContentRequest")) {
        fields.retain(|name, _| name == "model");
        fields.extend(serde_json::from_str::<BTreeMap<String, &RawValue>>(inner.get())?);
    }
    Ok(fields.into_iter().map(|(name, value)| (gemini::camel_case(&name), value)).collect())
}
