//! Conversations that pleat keeps, judged by what the strict provider receives.

mod assembly;
mod example;
mod folds;
mod history;
mod rewrites;

use std::sync::Arc;

use pleat_context::{Conversation, Dialect, Engine, NewItem, Recovery, Report};
use pleat_testkit::{Provider, Received, Reply, Rule, Transcript, json, log, png};

const WINDOW: u64 = 12_000;

/// A conversation, and the provider that it talks to.
struct Agent {
    chat: Conversation,
    provider: Arc<Provider>,
}

impl Agent {
    fn new(dialect: Dialect) -> Self {
        Self::on(&engine(), dialect)
    }

    fn on(engine: &Engine, dialect: Dialect) -> Self {
        let provider = Provider::builder().window(WINDOW).enforce(Rule::BoundThinking).build();
        Self::resume(engine, dialect, Arc::new(provider))
    }

    fn resume(engine: &Engine, dialect: Dialect, provider: Arc<Provider>) -> Self {
        let chat = engine.conversation("main", dialect).unwrap();
        let model = if dialect == Dialect::Messages { "claude-next" } else { "local" };
        let fields = Transcript::new(dialect).model(model).system("Be careful.").tool("bash").body();
        chat.set_fields(String::from_utf8(fields).unwrap()).unwrap();
        Self { chat, provider }
    }

    /// One model call, answered with `reply`.
    #[track_caller]
    fn call(&self, reply: Reply) -> Report {
        let prepared = self.chat.prepare().unwrap();
        self.provider.queue_reply(reply.with_thinking("Let me see."));
        let response = self.provider.call(self.chat.dialect(), &prepared.body);
        assert_eq!(response.error(), None);
        assert_eq!(prepared.receipt.report_reply(&response.body).unwrap(), Recovery::None);
        self.chat.append_reply(&response.body).unwrap();
        prepared.report
    }

    /// A turn in which the model runs `commands` commands of 600 tokens each. Returns how many folds it took.
    #[track_caller]
    fn turn(&self, item: NewItem, commands: u64) -> usize {
        self.chat.append(item).unwrap();
        let mut reports = Vec::new();
        for number in 0..commands {
            reports.push(self.call(Reply::call("bash", json!({"command": format!("make step{number}")}))));
            self.chat.append(NewItem::result(self.open_call(), log(number, 600))).unwrap();
        }
        reports.push(self.call(Reply::text("Done.")));
        reports.iter().filter(|report| report.fold.is_some()).count()
    }

    #[track_caller]
    fn say(&self, text: &str, commands: u64) -> usize {
        self.turn(NewItem::user(text), commands)
    }

    fn open_call(&self) -> String {
        let item: serde_json::Value =
            serde_json::from_str(&self.chat.items().unwrap().pop().unwrap().display).unwrap();
        let block = item["content"].as_array().and_then(|blocks| blocks.last());
        let id = item
            .get("call_id")
            .or(item.pointer("/tool_calls/0/id"))
            .or(block.and_then(|block| block.get("id")))
            .or(item["parts"].as_array().and_then(|parts| parts.last()?.pointer("/functionCall/name")));
        id.unwrap().as_str().unwrap().to_owned()
    }

    fn seen(&self) -> Arc<Received> {
        self.provider.last_request()
    }

    fn displayed(&self) -> String {
        self.chat.items().unwrap().into_iter().map(|item| item.display).collect()
    }
}

fn engine() -> Engine {
    Engine::builder().window(WINDOW).build().unwrap()
}

/// How every PNG starts, in base64.
const PNG_DATA: &str = "iVBORw0KGgo";

/// A user's item that holds a question and an image.
fn captioned_picture(dialect: Dialect) -> String {
    let mut item: serde_json::Value =
        serde_json::from_str(&Transcript::new(dialect).image(png(64, 64)).items()[0]).unwrap();
    let kind = if dialect == Dialect::Responses { "input_text" } else { "text" };
    match dialect {
        Dialect::Gemini => item["parts"].as_array_mut().unwrap().push(json!({"text": "What is this?"})),
        _ => item["content"].as_array_mut().unwrap().push(json!({"type": kind, "text": "What is this?"})),
    }
    item.to_string()
}

fn in_each_dialect(case: impl Fn(Dialect)) {
    Dialect::ALL.iter().copied().for_each(case);
}
