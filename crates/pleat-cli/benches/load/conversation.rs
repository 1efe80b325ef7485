//! A coding agent's requests, in the Messages dialect. They are written as text, which keeps the client cheap.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use pleat_testkit::{code, json, log, prose};

/// With this many turns of about 2 KB after a head of 200 KB, the mean request is about 370 KB.
pub(crate) const TURNS: usize = 170;
/// A coding agent's head has 40,000 tokens: its system prompt, and its tools.
const SYSTEM_TOKENS: u64 = 16_000;
const TOOLS: u64 = 24;
const TOOL_TOKENS: u64 = 1_000;
const RESULT_TOKENS: u64 = 500;
const CACHE_MARK: &str = r#","cache_control":{"type":"ephemeral"}"#;

static HEAD: LazyLock<String> = LazyLock::new(|| {
    let tool = |number: u64| {
        let name = ["Read", "Bash"]
            .get(number as usize)
            .map_or_else(|| format!("Tool{number}"), |name| (*name).to_owned());
        let property = |index: u64| {
            (
                format!("field_{index}"),
                json!({"type": "string", "description": prose(number * 8 + index, TOOL_TOKENS / 16)}),
            )
        };
        let properties: serde_json::Map<_, _> = (0..8).map(property).collect();
        json!({"name": name, "description": prose(number, TOOL_TOKENS / 2), "input_schema": {"type": "object", "properties": properties}})
    };
    let system =
        json!([{"type": "text", "text": prose(0, SYSTEM_TOKENS), "cache_control": {"type": "ephemeral"}}]);
    format!(r#""system":{system},"tools":{}"#, json!((0..TOOLS).map(tool).collect::<Vec<_>>()))
});
static RESULTS: LazyLock<Vec<String>> = LazyLock::new(|| {
    (0..128)
        .flat_map(|seed| [code(seed, RESULT_TOKENS), log(seed, RESULT_TOKENS)])
        .map(|text| escaped(&text))
        .collect()
});

/// Every item names its conversation and turn, so no store can share one.
pub(crate) struct Conversation {
    id: usize,
    turn: usize,
    /// The body up to the place of the cache mark, inside the last block.
    open_body: String,
    /// The place of the mark in the user message before the last.
    earlier_mark: Option<usize>,
}

impl Conversation {
    /// A new conversation that is already `turns` old.
    pub(crate) fn aged(turns: usize) -> Self {
        static NEXT_ID: AtomicUsize = AtomicUsize::new(0);
        let (id, head) = (NEXT_ID.fetch_add(1, Ordering::Relaxed), &*HEAD);
        let open_body = format!(
            r#"{{"model":"claude-sonnet-4-5","max_tokens":4096,"stream":true,{head},"messages":[{{"role":"user","content":[{{"type":"text","text":"Fix ticket {id}.""#
        );
        let mut conversation = Self { id, turn: 0, open_body, earlier_mark: None };
        (0..turns).for_each(|_| conversation.advance());
        conversation
    }

    /// Adds a call and its result, or at the end starts a new conversation.
    pub(crate) fn advance(&mut self) {
        if self.turn == TURNS {
            *self = Self::aged(0);
            return;
        }
        let Self { id, turn, .. } = *self;
        let (name, input) = match turn % 2 {
            0 => ("Read", format!(r#"{{"file_path":"src/part{turn}.rs"}}"#)),
            _ => ("Bash", format!(r#"{{"command":"make test{turn}"}}"#)),
        };
        let result = &RESULTS[(id * 2 + turn) % RESULTS.len()];
        self.earlier_mark = Some(self.open_body.len());
        self.open_body += &format!(
            r#"}}]}},{{"role":"assistant","content":[{{"type":"tool_use","id":"toolu_{id}_{turn}","name":"{name}","input":{input}}}]}},{{"role":"user","content":[{{"type":"tool_result","tool_use_id":"toolu_{id}_{turn}","content":"{result}""#
        );
        self.turn += 1;
    }

    /// The request, with a cache mark on each of its last two user messages.
    pub(crate) fn body(&self) -> String {
        let (earlier, last) = self.open_body.split_at(self.earlier_mark.unwrap_or_default());
        [earlier, self.earlier_mark.map_or("", |_| CACHE_MARK), last, CACHE_MARK, "}]}]}"].concat()
    }
}

fn escaped(text: &str) -> String {
    let quoted = json!(text).to_string();
    quoted[1..quoted.len() - 1].to_owned()
}
