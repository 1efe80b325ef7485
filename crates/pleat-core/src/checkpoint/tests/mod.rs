//! Each test folds a small conversation and reads the checkpoint's text.

mod budgets;
mod excerpts;
mod state;
mod words;

use super::*;
use crate::history::message::{Call, Part, Role, ToolResult};
use crate::id::Digest;
use crate::text::count::{O200k, tokens};

fn said(role: Role, text: &str) -> Message {
    Message { role, parts: vec![Part::Text(text.to_owned())] }
}

fn user(text: &str) -> Message {
    said(Role::User, text)
}

fn assistant(text: &str) -> Message {
    said(Role::Assistant, text)
}

fn call(name: &str, arguments: &[(&str, &str)]) -> Call {
    let arguments = arguments.iter().map(|(name, value)| ((*name).to_owned(), (*value).to_owned())).collect();
    Call { id: "call".to_owned(), name: name.to_owned(), arguments }
}

fn result(text: &str) -> Part {
    Part::Result(ToolResult {
        id: "call".to_owned(),
        text: text.to_owned(),
        media: Vec::new(),
        is_error: false,
    })
}

fn exchange(name: &str, arguments: &[(&str, &str)], answer: &str) -> [Message; 2] {
    [
        Message { role: Role::Assistant, parts: vec![Part::Call(call(name, arguments))] },
        Message { role: Role::Tool, parts: vec![result(answer)] },
    ]
}

fn handle() -> Handle {
    Handle::of_item(&Digest::of(b"item"))
}

/// A conversation being folded, with the settings of its next checkpoint.
struct Case {
    ledger: Ledger,
    shapes: ToolShapes,
    budget: u64,
    recall: Recall,
    narrative: Option<String>,
    tail: Vec<Message>,
    sections: Vec<(String, String)>,
}

impl Case {
    fn new() -> Self {
        Self {
            ledger: Ledger::default(),
            shapes: ToolShapes::default(),
            budget: 8_000,
            recall: Recall::Command("pleat".to_owned()),
            narrative: None,
            tail: vec![user("go on")],
            sections: Vec::new(),
        }
    }

    /// Folds `messages`, and stores and resumes the ledger as the engine does.
    fn fold(&mut self, messages: impl IntoIterator<Item = Message>) -> &mut Self {
        let items = messages.into_iter().map(|message| Retired { message, sent: None, handle: handle() });
        self.ledger.absorb(items, &self.shapes);
        self.ledger = serde_json::from_str(&self.stored()).unwrap();
        self
    }

    fn tool(&mut self, name: &str, arguments: &[(&str, &str)], answer: &str) -> &mut Self {
        self.fold(exchange(name, arguments, answer))
    }

    fn bash(&mut self, command: &str, output: &str) -> &mut Self {
        self.tool("Bash", &[("command", command)], output)
    }

    fn write(&mut self, path: &str, text: &str) -> &mut Self {
        self.tool("Write", &[("file_path", path), ("content", text)], "File created successfully")
    }

    fn stored(&self) -> String {
        serde_json::to_string(&self.ledger).unwrap()
    }

    fn text(&self) -> String {
        self.ledger.render(&Layout {
            counter: &O200k,
            budget: Tokens(self.budget),
            span: &Handle::of_span(&Digest::of(b"span")),
            items: 12,
            recall: &self.recall,
            narrative: self.narrative.as_deref(),
            narrative_is_partial: false,
            tail: &self.tail,
            shapes: &self.shapes,
            sections: &self.sections,
            live_request: Tokens(2_000),
        })
    }

    /// The text without the suffix of its tags.
    fn plain(&self) -> String {
        let text = self.text();
        text.replace(&format!("{}>", suffix(&text)), ">")
    }

    /// What one section holds after its preface; empty if it is absent.
    fn section(&self, tag: &str) -> String {
        let text = self.plain();
        let Some((_, rest)) = text.split_once(&format!("<{tag}>\n")) else { return String::new() };
        rest.split_once(&format!("</{tag}>")).unwrap().0.split_once('\n').unwrap().1.to_owned()
    }
}

fn suffix(text: &str) -> &str {
    text.strip_prefix("<checkpoint").unwrap().split_once('>').unwrap().0
}

#[track_caller]
fn assert_has(text: &str, expected: &str) {
    assert!(text.contains(expected), "{expected:?} is not in:\n{text}");
}

#[track_caller]
fn assert_lacks(text: &str, unwanted: &str) {
    assert!(!text.contains(unwanted), "{unwanted:?} is in:\n{text}");
}
