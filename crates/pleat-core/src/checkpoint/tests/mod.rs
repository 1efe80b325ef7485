//! Each test folds a small conversation and reads the checkpoint's text.

mod actions;
mod budgets;
mod dialogue;
mod excerpts;
mod rules;
mod standing;
mod state;

use super::*;
use crate::history::message::{Call, Part, Role, ToolResult};
use crate::id::Digest;
use crate::text::count::{O200k, tokens};

fn said(role: Role, text: &str) -> Message {
    Message::new(role, vec![Part::Text(text.to_owned())])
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
        by_name: None,
        id: "call".to_owned(),
        text: text.to_owned(),
        media: Vec::new(),
        is_error: None,
    })
}

fn exchange(name: &str, arguments: &[(&str, &str)], answer: &str) -> [Message; 2] {
    [
        Message::new(Role::Assistant, vec![Part::Call(call(name, arguments))]),
        Message::new(Role::Tool, vec![result(answer)]),
    ]
}

fn chatter(turn: usize) -> [Message; 2] {
    let request =
        format!("Now look at part {turn} of the report and tell me what the figures there come to.");
    [user(&request), assistant(&format!("Part {turn} adds up."))]
}

/// A sentence that has few pairs of words in common with that of any other `number`.
fn finding(number: usize) -> String {
    let words: Vec<String> =
        ["cache", "drops", "every", "stale", "entry", "early"].map(|word| format!("{word} {number}")).into();
    format!("The {}.", words.join(" "))
}

fn handle() -> Handle {
    Handle::of_item(&Digest::of(b"item"))
}

/// A conversation being folded, with the settings of its next checkpoint.
struct Case {
    ledger: Ledger,
    shapes: ToolShapes,
    speakers: Speakers,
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
            speakers: Speakers::default(),
            budget: 8_000,
            recall: Recall::Command("pleat".to_owned()),
            narrative: None,
            tail: vec![user("go on")],
            sections: Vec::new(),
        }
    }

    /// Folds `messages`, and stores and resumes the ledger as the engine does.
    fn fold(&mut self, messages: impl IntoIterator<Item = Message>) -> &mut Self {
        let items = messages.into_iter().map(|message| Retired {
            message,
            sent: None,
            tool_events: Vec::new(),
            handle: handle(),
        });
        self.ledger.absorb(items, &self.shapes, &self.speakers);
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
            narrative: self.narrative.clone().map(|text| Narrative { text, covers: 12 }).as_ref(),
            speakers: &self.speakers,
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
