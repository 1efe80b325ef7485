//! Short finished turns that use the item types of today's APIs: hosted tools, programs, generated media and settings.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};

use crate::{Dialect, gemini, log, png, prose};

/// A turn that only some dialects can hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Episode {
    /// The model makes or fetches a picture.
    Media,
    /// A hosted search, a call of the client's, and an answer that rests on the search.
    Search,
    /// A program that makes two calls, one after the other.
    Program,
    /// A deferred tool is loaded and called.
    LoadedTool,
    /// A call that is left running, and whose result comes with that of a later call.
    Running,
    /// A tool is added for the rest of the conversation.
    Setting,
    /// The provider sums up the conversation by itself.
    Compaction,
}

impl Episode {
    /// Every episode.
    pub const ALL: [Self; 7] = [
        Self::Media,
        Self::Search,
        Self::Program,
        Self::LoadedTool,
        Self::Running,
        Self::Setting,
        Self::Compaction,
    ];

    /// Its items, from the user's message to the model's last; none if `dialect` has nothing of the kind. The ids in
    /// them are made from `number`, and each result takes about `tokens`.
    pub fn items(self, dialect: Dialect, number: u64, tokens: u64) -> Vec<Value> {
        let script = Script { number, tokens };
        let middle = match dialect {
            Dialect::Messages => script.messages(self),
            Dialect::Responses => script.responses(self),
            Dialect::Chat => script.chat(self),
            Dialect::Gemini => script.gemini(self),
            _ => Vec::new(),
        };
        let question = format!("A side question, number {number}.");
        let ask = match dialect {
            Dialect::Gemini => gemini::text_item("user", &question),
            _ => json!({"role": "user", "content": question}),
        };
        if middle.is_empty() { middle } else { [vec![ask], middle].concat() }
    }
}

struct Script {
    number: u64,
    tokens: u64,
}

impl Script {
    fn id(&self, name: &str) -> String {
        format!("{name}_e{}", self.number)
    }

    fn output(&self) -> String {
        log(self.number, self.tokens)
    }

    fn answer(&self) -> String {
        prose(self.number, 20)
    }

    fn messages(&self, episode: Episode) -> Vec<Value> {
        let says = |blocks: &[Value]| json!({"role": "assistant", "content": blocks});
        let gives = |blocks: &[Value]| json!({"role": "user", "content": blocks});
        let call = |id: &str| json!({"type": "tool_use", "id": self.id(id), "name": "bash", "input": {}});
        let result =
            |id: &str| json!({"type": "tool_result", "tool_use_id": self.id(id), "content": self.output()});
        let start =
            |name: &str| json!({"type": "server_tool_use", "id": self.id("srv"), "name": name, "input": {}});
        let end = |name: &str, content: Value| json!({"type": format!("{name}_tool_result"), "tool_use_id": self.id("srv"), "content": content});
        let (text, url) =
            (json!({"type": "text", "text": self.answer()}), format!("https://example.com/{}", self.number));
        match episode {
            Episode::Media => {
                let source = json!({"type": "base64", "media_type": "image/png", "data": picture()});
                let page = json!({"type": "web_fetch_result", "url": url, "content": {"type": "image", "source": source}});
                vec![says(&[start("web_fetch"), end("web_fetch", page), text])]
            }
            Episode::Search => {
                let found = end(
                    "web_search",
                    json!([{"type": "web_search_result", "url": url, "encrypted_content": "e"}]),
                );
                let cited =
                    with(text, "citations", json!([{"type": "web_search_result_location", "url": url}]));
                vec![says(&[start("web_search"), found, call("a")]), gives(&[result("a")]), says(&[cited])]
            }
            Episode::Program => {
                let caller = json!({"type": "code_execution_20260120", "tool_id": self.id("srv")});
                let its_call = |id| with(call(id), "caller", caller.clone());
                vec![
                    says(&[start("code_execution"), its_call("a")]),
                    gives(&[result("a")]),
                    says(&[its_call("b")]),
                    gives(&[result("b")]),
                    says(&[end("code_execution", json!({"stdout": "2 rows"})), text]),
                ]
            }
            Episode::LoadedTool => {
                let name = |index| format!("mcp__code_host__list_the_reviews_of_a_pull_request_{index}");
                let references =
                    (0..8).map(|index| json!({"type": "tool_reference", "tool_name": name(index)}));
                vec![
                    says(&[call("a")]),
                    gives(&[with(result("a"), "content", references.collect())]),
                    says(&[text]),
                ]
            }
            Episode::Running => vec![
                says(&[call("a")]),
                gives(&[with(result("a"), "status", "running".into())]),
                says(&[with(call("b"), "name", "wait".into())]),
                gives(&[with(result("a"), "status", "completed".into()), result("b")]),
                says(&[text]),
            ],
            Episode::Setting => {
                let addition =
                    json!({"type": "tool_addition", "tool": {"type": "tool_reference", "name": self.tool()}});
                vec![json!({"role": "system", "content": [addition]}), says(&[text])]
            }
            Episode::Compaction => {
                vec![says(&[json!({"type": "compaction", "content": self.answer()}), text])]
            }
        }
    }

    fn responses(&self, episode: Episode) -> Vec<Value> {
        let call = |id: &str| json!({"type": "function_call", "call_id": self.id(id), "name": "bash", "arguments": "{}"});
        let result = |id: &str| json!({"type": "function_call_output", "call_id": self.id(id), "output": self.output()});
        let tool = json!({"type": "function", "name": self.tool(), "parameters": {"type": "object"}});
        let mut items = match episode {
            Episode::Media => vec![
                json!({"type": "image_generation_call", "id": self.id("ig"), "status": "completed", "result": picture()}),
            ],
            Episode::Search => vec![
                json!({"type": "web_search_call", "id": self.id("ws"), "status": "completed"}),
                call("a"),
                result("a"),
            ],
            Episode::Program => {
                let its = |item| with(item, "caller", json!({"type": "program", "caller_id": self.id("p")}));
                vec![
                    json!({"type": "program", "call_id": self.id("p"), "code": "run()", "fingerprint": "f"}),
                    its(call("a")),
                    its(result("a")),
                    its(call("b")),
                    its(result("b")),
                    json!({"type": "program_output", "call_id": self.id("p"), "result": "2 rows", "status": "completed"}),
                ]
            }
            Episode::LoadedTool => vec![
                json!({"type": "tool_search_call", "id": self.id("tsc"), "call_id": null, "execution": "server", "arguments": {}}),
                json!({"type": "tool_search_output", "id": self.id("tso"), "call_id": null, "execution": "server", "tools": [tool]}),
                call("a"),
                result("a"),
            ],
            Episode::Running => {
                vec![with(call("a"), "async", true.into()), call("b"), result("b"), result("a")]
            }
            Episode::Setting => vec![json!({"type": "configuration_update", "tools": {"add": [tool]}})],
            Episode::Compaction => {
                vec![json!({"type": "compaction", "encrypted_content": self.id("summary")})]
            }
        };
        items.push(json!({"role": "assistant", "content": self.answer()}));
        items
    }

    fn gemini(&self, episode: Episode) -> Vec<Value> {
        let says = |parts: &[Value]| json!({"role": "model", "parts": parts});
        let signed = |part| with(part, "thoughtSignature", STANDARD.encode(self.id("signed")).into());
        let call = signed(json!({"functionCall": {"name": "bash", "args": {"episode": self.number}}}));
        let gives = |result: Value| json!({"role": "user", "parts": [{"functionResponse": result}]});
        let result = json!({"name": "bash", "response": {"output": self.output()}});
        let image = json!({"inlineData": {"mimeType": "image/png", "data": picture()}});
        let text = json!({"text": self.answer()});
        match episode {
            Episode::Media => vec![
                says(&[call]),
                gives(with(result, "parts", json!([image]))),
                says(&[signed(text), signed(image)]),
            ],
            Episode::Search => {
                let search = json!({"id": self.id("srv"), "toolType": "GOOGLE_SEARCH_WEB"});
                let asked = json!({"toolCall": with(search.clone(), "args", json!({"queries": ["ferry"]}))});
                let found =
                    json!({"toolResponse": with(search, "response", json!({"pages": self.answer()}))});
                vec![says(&[signed(asked), signed(found), call]), gives(result), says(&[text])]
            }
            Episode::Program => {
                let code = json!({"executableCode": {"language": "PYTHON", "code": "run()"}});
                let printed =
                    json!({"codeExecutionResult": {"outcome": "OUTCOME_OK", "output": self.output()}});
                vec![says(&[signed(code), printed, text])]
            }
            _ => Vec::new(),
        }
    }

    fn chat(&self, episode: Episode) -> Vec<Value> {
        let image = json!({"type": "image_url", "image_url": {"url": format!("data:image/png;base64,{}", picture())}});
        let reply = json!({"role": "assistant", "content": self.answer(), "x_images": [image]});
        (episode == Episode::Media).then_some(reply).into_iter().collect()
    }

    fn tool(&self) -> String {
        format!("deploy_{}", self.number % 3)
    }
}

/// Far more tokens as text than as a picture.
fn picture() -> String {
    STANDARD.encode([png(200, 200), vec![b'#'; 20_000]].concat())
}

fn with(mut object: Value, name: &str, value: Value) -> Value {
    object[name] = value;
    object
}
