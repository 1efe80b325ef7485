//! Recall as tools for a model: their definitions, and the function that executes a call.

mod answer;
mod arguments;
mod reach;

use pleat_core::Dialect;
use pleat_core::dialect::head::tool_definition;
use serde::Serialize;
use serde_json::{Value, json};

pub use self::reach::Asker;
use super::Archive;

const PREFIX: &str = "pleat_";

/// The definitions of `pleat_search`, `pleat_read`, `pleat_grep` and `pleat_tail`.
/// [`Archive::run_tool`] executes their calls.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RecallTools {
    search_handle: SearchHandle,
}

/// Whether a search takes a handle.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum SearchHandle {
    None,
    Optional,
    Required,
}

/// A tool's definition, in no dialect.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct ToolSpec {
    /// Its name.
    pub name: String,
    /// What the model is told about it.
    pub description: &'static str,
    /// The JSON Schema of its arguments.
    pub schema: Value,
}

#[derive(Clone, Copy)]
enum Verb {
    Search,
    Read,
    Grep,
    Tail,
}

impl Archive {
    /// The recall tools that suit this archive. Unless it is restricted to one conversation, their search asks
    /// for a handle, so that a model finds only its own conversation.
    pub fn recall_tools(&self) -> RecallTools {
        let search_handle = match (&self.only, &self.asker) {
            (Some(_), _) => SearchHandle::None,
            (None, Some(_)) => SearchHandle::Optional,
            (None, None) => SearchHandle::Required,
        };
        RecallTools { search_handle }
    }

    /// Executes a call to a recall tool, with or without the `pleat_` in its name; `None` for any other tool.
    ///
    /// The result is bounded, and stored text in it is fenced as data. A failure is a result that says what
    /// went wrong.
    pub fn run_tool(&self, name: &str, arguments_json: &str) -> Option<String> {
        self.try_tool(name, arguments_json).map(|(Ok(text) | Err(text))| text)
    }

    /// Like [`run_tool`](Self::run_tool), for a protocol that flags a failure: that is an `Err` with the same text.
    pub fn try_tool(&self, name: &str, arguments_json: &str) -> Option<Result<String, String>> {
        let name = name.strip_prefix(PREFIX).unwrap_or(name);
        let verb = Verb::ALL.into_iter().find(|verb| verb.name() == name)?;
        Some(answer::to_call(self, verb, arguments_json))
    }
}

impl RecallTools {
    /// The definitions as a request of `dialect` lists them under `tools`.
    pub fn definitions(self, dialect: Dialect) -> Vec<Value> {
        let define = |spec: &ToolSpec| tool_definition(dialect, &spec.name, spec.description, &spec.schema);
        self.specs().iter().map(define).collect()
    }

    /// The definitions in no dialect, for MCP and for frameworks with a tool type of their own.
    pub fn specs(self) -> Vec<ToolSpec> {
        let spec = |verb: Verb| ToolSpec {
            name: format!("{PREFIX}{}", verb.name()),
            description: verb.description(),
            schema: self.schema(verb),
        };
        Verb::ALL.map(spec).into()
    }

    fn schema(self, verb: Verb) -> Value {
        let text = |description| json!({"type": "string", "description": description});
        let number = |description| json!({"type": "integer", "description": description});
        let flag = |description| json!({"type": "boolean", "description": description});
        let handle = ("handle", text("A handle from a checkpoint, a stub or a hit, such as pleat:k3v9…"));
        let skip = ("skip", number("How many results to leave out, for a later page"));
        let query = ("query", text("A question, or an exact name, path or part of an error"));
        let own = ("handle", text("Any pleat: handle from this conversation"));
        let (required, optional) = match verb {
            Verb::Search => match self.search_handle {
                SearchHandle::None => (vec![query], vec![skip]),
                SearchHandle::Optional => (vec![query], vec![own, skip]),
                SearchHandle::Required => (vec![query, own], vec![skip]),
            },
            Verb::Read => (
                vec![handle],
                vec![
                    ("line", number("The line to start at, from 1")),
                    ("offset", number("Bytes to skip from the start of that line")),
                    ("lines", number("The most lines to return")),
                    ("around", number("Items to show before and after it, as for a hit")),
                ],
            ),
            Verb::Grep => (
                vec![("pattern", text("A regular expression, matched against each line")), handle],
                vec![
                    ("literal", flag("Take the pattern as plain text")),
                    ("ignore_case", flag("Match upper and lower case alike")),
                    ("context", number("Lines to show on each side of a match")),
                    skip,
                ],
            ),
            Verb::Tail => (vec![handle], vec![("lines", number("The most lines to return"))]),
        };
        let names: Vec<_> = required.iter().map(|(name, _)| *name).collect();
        let properties: Value = required.into_iter().chain(optional).collect();
        json!({"type": "object", "properties": properties, "required": names})
    }
}

impl Verb {
    const ALL: [Self; 4] = [Self::Search, Self::Read, Self::Grep, Self::Tail];

    fn name(self) -> &'static str {
        match self {
            Self::Search => "search",
            Self::Read => "read",
            Self::Grep => "grep",
            Self::Tail => "tail",
        }
    }

    fn description(self) -> &'static str {
        match self {
            Self::Search => {
                "Search all of this conversation, including what was folded away or shortened. Use it before \
                 you guess at an earlier detail. Returns the best matches with their handles."
            }
            Self::Read => "Read the exact original behind a pleat: handle, one page at a time.",
            Self::Grep => "Find the lines that match a pattern in the original behind a pleat: handle.",
            Self::Tail => "Read the last lines of the original behind a pleat: handle.",
        }
    }
}
