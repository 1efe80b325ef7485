//! A conversation, as its client keeps it.

use std::collections::VecDeque;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};

use crate::item::{as_blocks, list, string};
use crate::request::history_field;
use crate::signature::is_thinking;
use crate::wire::Completion;
use crate::{Dialect, Edit, Reply, Response, gemini};

/// The output limit that a [`Transcript`] writes, by which a provider knows the agent's requests.
pub const AGENT_OUTPUT_LIMIT: u64 = 1_234;

/// Builds the same conversation in any dialect.
///
/// Thinking, text and calls given in that order make one reply, and each [`result`](Self::result) answers
/// the oldest open call.
#[derive(Clone, Debug)]
pub struct Transcript {
    dialect: Dialect,
    fields: Value,
    items: Vec<String>,
    /// The id of each unanswered call, and the type of the Responses item that answers it, or in Gemini its name.
    open_calls: VecDeque<(String, String)>,
    unfinished: Option<Unfinished>,
    replies: usize,
    moves_cache_mark: bool,
    is_streamed: bool,
    service: Option<Service>,
    is_snake_case: bool,
}

/// A service that has a route and a body of its own for a dialect.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Service {
    /// Messages, on Bedrock's Invoke routes.
    Bedrock,
    /// Messages or Gemini, on Vertex AI.
    Vertex,
    /// Gemini, behind Gemini CLI's login.
    CodeAssist,
}

/// What the last items hold, while the next piece may still join them.
#[derive(Clone, Debug)]
enum Unfinished {
    Reply { start: usize, reply: Reply },
    Results(Vec<Value>),
}

impl Transcript {
    /// An empty conversation with `fake-model`.
    pub fn new(dialect: Dialect) -> Self {
        let mut transcript = Self {
            dialect,
            fields: json!({"model": "fake-model"}),
            items: Vec::new(),
            open_calls: VecDeque::new(),
            unfinished: None,
            replies: 0,
            moves_cache_mark: false,
            is_streamed: false,
            service: None,
            is_snake_case: false,
        };
        transcript.output_limit(AGENT_OUTPUT_LIMIT);
        transcript
    }

    /// Sets the limit on output tokens.
    pub fn output_limit(&mut self, tokens: u64) -> &mut Self {
        match self.dialect {
            Dialect::Gemini => self.field("generationConfig", json!({"maxOutputTokens": tokens})),
            Dialect::Responses => self.field("max_output_tokens", tokens),
            _ => self.field("max_tokens", tokens),
        }
    }

    /// Writes each request as `service` wants it.
    pub fn through(&mut self, service: Service) -> &mut Self {
        self.service = Some(service);
        self
    }

    /// In Gemini, spells the fields of each request in snake case.
    pub fn in_snake_case(&mut self) -> &mut Self {
        self.is_snake_case = self.dialect == Dialect::Gemini;
        self
    }

    /// Sets the model.
    pub fn model(&mut self, name: &str) -> &mut Self {
        self.field("model", name)
    }

    /// Sets a top-level field, or with `null` removes it.
    pub fn field(&mut self, name: &str, value: impl Into<Value>) -> &mut Self {
        self.fields[name] = value.into();
        self.fields.as_object_mut().unwrap().retain(|_, value| !value.is_null());
        self
    }

    /// Asks for a stream, with its usage.
    pub fn streamed(&mut self) -> &mut Self {
        if self.dialect == Dialect::Chat {
            self.field("stream_options", json!({"include_usage": true}));
        }
        self.is_streamed = true;
        if self.dialect == Dialect::Gemini { self } else { self.field("stream", true) }
    }

    /// Sets or replaces the system prompt. In Chat that is the first item.
    pub fn system(&mut self, text: impl AsRef<str>) -> &mut Self {
        match self.dialect {
            Dialect::Messages => self.field("system", text.as_ref()),
            Dialect::Responses => self.field("instructions", text.as_ref()),
            Dialect::Gemini => self.field("systemInstruction", json!({"parts": [{"text": text.as_ref()}]})),
            _ => {
                let old = self.items.first().is_some_and(|item| item.starts_with(r#"{"role":"system""#));
                let message = json!({"role": "system", "content": text.as_ref()});
                self.items.splice(..usize::from(old), [message.to_string()]);
                self.unfinished = None;
                self
            }
        }
    }

    /// Declares a tool that takes any arguments.
    pub fn tool(&mut self, name: &str) -> &mut Self {
        let (description, schema) = (format!("Runs {name}."), json!({"type": "object", "properties": {}}));
        let tool = match self.dialect {
            Dialect::Messages => json!({"name": name, "description": description, "input_schema": schema}),
            Dialect::Gemini => {
                json!({"functionDeclarations": [{"name": name, "description": description, "parameters": schema}]})
            }
            Dialect::Responses => {
                json!({"type": "function", "name": name, "description": description, "parameters": schema})
            }
            _ => {
                json!({"type": "function", "function": {"name": name, "description": description, "parameters": schema}})
            }
        };
        let tools = [list(&self.fields["tools"]), &[tool]].concat();
        self.field("tools", tools)
    }

    /// In Messages, marks the last message of each body for the cache, as Claude Code does. Text is one block
    /// while it has the mark, and a string afterwards.
    pub fn moving_cache_mark(&mut self) -> &mut Self {
        self.moves_cache_mark = self.dialect == Dialect::Messages;
        self
    }

    /// Adds a user message.
    pub fn user(&mut self, text: impl AsRef<str>) -> &mut Self {
        self.message("user", text.as_ref())
    }

    /// Adds a system message to the history; in Responses, a developer message. Gemini has none, and gets a
    /// client's note in a user message.
    pub fn system_message(&mut self, text: impl AsRef<str>) -> &mut Self {
        if self.dialect == Dialect::Gemini {
            return self.user(format!("<system-reminder>{}</system-reminder>", text.as_ref()));
        }
        self.message(if self.dialect == Dialect::Responses { "developer" } else { "system" }, text.as_ref())
    }

    /// Adds a user message that holds one PNG.
    pub fn image(&mut self, png: impl AsRef<[u8]>) -> &mut Self {
        let data = STANDARD.encode(png);
        let url = format!("data:image/png;base64,{data}");
        self.push_raw(match self.dialect {
            Dialect::Messages => {
                let source = json!({"type": "base64", "media_type": "image/png", "data": data});
                json!({"role": "user", "content": [{"type": "image", "source": source}]})
            }
            Dialect::Responses => {
                json!({"type": "message", "role": "user", "content": [{"type": "input_image", "image_url": url}]})
            }
            Dialect::Gemini => {
                json!({"role": "user", "parts": [{"inlineData": {"mimeType": "image/png", "data": data}}]})
            }
            _ => json!({"role": "user", "content": [{"type": "image_url", "image_url": {"url": url}}]}),
        })
    }

    /// Opens a reply with thinking. Its signature holds after any history: for one that is bound, take the
    /// reply from a provider with [`Rule::BoundThinking`](crate::Rule::BoundThinking).
    pub fn thinking(&mut self, text: impl AsRef<str>) -> &mut Self {
        self.reply(Reply::default().with_thinking(text.as_ref()))
    }

    /// Adds the assistant's text.
    pub fn assistant(&mut self, text: impl AsRef<str>) -> &mut Self {
        let opening = self.reopen(|reply| reply.text.is_empty() && reply.calls.is_empty());
        self.reply(Reply { text: text.as_ref().to_owned(), ..opening })
    }

    /// Adds a tool call.
    pub fn call(&mut self, name: &str, arguments: Value) -> &mut Self {
        let opening = self.reopen(|_| true);
        self.reply(opening.and_call(name, arguments))
    }

    /// Adds several calls to one reply.
    pub fn parallel_calls<'a>(&mut self, calls: impl IntoIterator<Item = (&'a str, Value)>) -> &mut Self {
        calls.into_iter().fold(self, |transcript, (name, arguments)| transcript.call(name, arguments))
    }

    /// Answers the oldest open call.
    #[track_caller]
    pub fn result(&mut self, output: impl AsRef<str>) -> &mut Self {
        let (id, kind) = self.open_calls.pop_front().expect("a result needs an open call");
        let output = output.as_ref();
        match self.dialect {
            Dialect::Messages => {
                self.result_block(json!({"type": "tool_result", "tool_use_id": id, "content": output}))
            }
            Dialect::Gemini => {
                let mut result = json!({"name": kind, "response": {"output": output}});
                if !id.is_empty() {
                    result["id"] = id.into();
                }
                self.result_block(json!({"functionResponse": result}))
            }
            Dialect::Responses => self.push_raw(json!({"type": kind, "call_id": id, "output": output})),
            _ => self.push_raw(json!({"role": "tool", "tool_call_id": id, "content": output})),
        }
    }

    /// Adds a call and its result.
    pub fn exchange(&mut self, name: &str, arguments: Value, output: impl AsRef<str>) -> &mut Self {
        self.call(name, arguments).result(output)
    }

    /// Adds a whole reply, with no provider.
    pub fn reply(&mut self, reply: Reply) -> &mut Self {
        self.replies += 1;
        let start = self.items.len();
        let completion = Completion::new(self.dialect, reply, format!("t{}", self.replies));
        self.push_reply(&Response::new(200, completion.body().to_string()));
        self.unfinished = Some(Unfinished::Reply { start, reply: completion.reply });
        self
    }

    /// Adds a provider's reply, streamed or not, and panics if it is an error.
    #[track_caller]
    pub fn push_reply(&mut self, response: &Response) -> &mut Self {
        for item in response.items() {
            let blocks = list(&item["content"]).iter().filter(|block| block["type"] == "tool_use");
            let ids =
                blocks.chain(list(&item["tool_calls"])).map(|call| &call["id"]).chain(item.get("call_id"));
            self.open_calls
                .extend(ids.map(|id| (string(id).to_owned(), format!("{}_output", string(&item["type"])))));
            let named = |call: &Value| (string(&call["id"]).to_owned(), string(&call["name"]).to_owned());
            self.open_calls.extend(gemini::parts_of(&item, "functionCall").map(named));
            self.push_raw(item);
        }
        self
    }

    /// Adds an item with exactly these bytes. It takes a string of JSON or a `json!` value.
    pub fn push_raw(&mut self, item: impl ToString) -> &mut Self {
        self.items.push(item.to_string());
        self.unfinished = None;
        self
    }

    /// Adds each of `items`.
    pub fn extend(&mut self, items: &[Value]) -> &mut Self {
        items.iter().fold(self, |transcript, item| transcript.push_raw(item))
    }

    /// The history as a client that makes `edits` would send it.
    #[must_use]
    pub fn edited(&self, edits: &[Edit]) -> Self {
        self.with_items(|items| edits.iter().for_each(|edit| edit.apply(self.dialect, items)))
    }

    /// A copy with `change` made to its items. Those that it leaves alone keep their bytes.
    #[must_use]
    pub fn with_items(&self, change: impl FnOnce(&mut Vec<Value>)) -> Self {
        let parsed: Vec<Value> = self.items.iter().map(|item| serde_json::from_str(item).unwrap()).collect();
        let mut items = parsed.clone();
        change(&mut items);
        let spelled = |item: &Value| {
            parsed
                .iter()
                .position(|own| own == item)
                .map_or_else(|| item.to_string(), |at| self.items[at].clone())
        };
        Self { items: items.iter().map(spelled).collect(), unfinished: None, ..self.clone() }
    }

    /// Rewinds to the first `items` items, and forgets any open call.
    pub fn truncate(&mut self, items: usize) -> &mut Self {
        self.items.truncate(items);
        self.open_calls.clear();
        self.unfinished = None;
        self
    }

    /// The dialect.
    pub fn dialect(&self) -> Dialect {
        self.dialect
    }

    /// The JSON of each item, without the moving cache mark.
    pub fn items(&self) -> &[String] {
        &self.items
    }

    /// How many calls await their result.
    pub fn open_calls(&self) -> usize {
        self.open_calls.len()
    }

    /// The request that the client would send now.
    pub fn body(&self) -> Vec<u8> {
        let mut items: Vec<&str> = self.items.iter().map(String::as_str).collect();
        let marked = items.last().filter(|_| self.moves_cache_mark).and_then(|last| with_cache_mark(last));
        if let (Some(last), Some(marked)) = (items.last_mut(), &marked) {
            *last = marked;
        }
        let fields = self.fields_in_body().to_string();
        let (fields, comma) = (&fields[..fields.len() - 1], if fields == "{}" { "" } else { "," });
        let mut body = format!(r#"{fields}{comma}"{}":[{}]}}"#, history_field(self.dialect), items.join(","));
        if self.service == Some(Service::CodeAssist) {
            body = format!(r#"{{"model":{},"project":"p","request":{body}}}"#, self.fields["model"]);
        }
        if self.is_snake_case { gemini::in_snake_case(body) } else { body }.into_bytes()
    }

    /// The path that the request goes to, with its query.
    pub fn path(&self) -> String {
        let model = string(&self.fields["model"]);
        let by_stream = |whole, streamed| if self.is_streamed { streamed } else { whole };
        let generate = by_stream("generateContent", "streamGenerateContent?alt=sse");
        let vertex = "/v1/projects/p/locations/us-east5/publishers";
        match (self.service, self.dialect) {
            (Some(Service::Bedrock), _) => {
                let id = model.replace(':', "%3A").replace('/', "%2F");
                format!("/model/{id}/{}", by_stream("invoke", "invoke-with-response-stream"))
            }
            (Some(Service::CodeAssist), _) => format!("/v1internal:{generate}"),
            (Some(Service::Vertex), Dialect::Gemini) => format!("{vertex}/google/models/{model}:{generate}"),
            (Some(Service::Vertex), _) => {
                format!("{vertex}/anthropic/models/{model}:{}", by_stream("rawPredict", "streamRawPredict"))
            }
            (None, Dialect::Gemini) => format!("/v1beta/models/{model}:{generate}"),
            (None, dialect) => dialect.path().to_owned(),
        }
    }

    /// A service takes the model from elsewhere. AI Studio takes it in the body too, which serves calls in process.
    fn fields_in_body(&self) -> Value {
        let mut fields = self.fields.as_object().unwrap().clone();
        if let Some(service) = self.service {
            fields.retain(|name, _| name != "model" && (name != "stream" || service != Service::Bedrock));
            if self.dialect == Dialect::Messages {
                fields.insert("anthropic_version".to_owned(), "2026-10-21".into());
            }
        }
        fields.into()
    }

    fn message(&mut self, role: &str, text: &str) -> &mut Self {
        self.push_raw(match self.dialect {
            Dialect::Responses => {
                json!({"type": "message", "role": role, "content": [{"type": "input_text", "text": text}]})
            }
            Dialect::Gemini => gemini::text_item(role, text),
            _ => json!({"role": role, "content": text}),
        })
    }

    /// In Messages and Gemini, the results of parallel calls share one message.
    fn result_block(&mut self, block: Value) -> &mut Self {
        let mut blocks = Vec::new();
        if let Some(Unfinished::Results(earlier)) = self.unfinished.take() {
            self.items.pop();
            blocks = earlier;
        }
        blocks.push(block);
        let field = if self.dialect == Dialect::Gemini { "parts" } else { "content" };
        self.push_raw(json!({"role": "user", field: blocks}));
        self.unfinished = Some(Unfinished::Results(blocks));
        self
    }

    /// Takes the last reply back, if the next piece can join it. Otherwise gives an empty one.
    fn reopen(&mut self, can_join: impl Fn(&Reply) -> bool) -> Reply {
        match self.unfinished.take() {
            Some(Unfinished::Reply { start, reply }) if can_join(&reply) => {
                self.items.truncate(start);
                self.open_calls.truncate(self.open_calls.len() - reply.calls.len());
                self.replies -= 1;
                reply
            }
            _ => Reply::default(),
        }
    }
}

fn with_cache_mark(item: &str) -> Option<String> {
    let mut item: Value = serde_json::from_str(item).ok()?;
    let mut blocks = as_blocks(&item["content"]).into_owned();
    blocks.last_mut().filter(|block| !is_thinking(block))?["cache_control"] = json!({"type": "ephemeral"});
    item["content"] = blocks.into();
    Some(item.to_string())
}
