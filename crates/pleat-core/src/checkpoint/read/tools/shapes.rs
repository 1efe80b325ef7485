//! The table that says what each tool does and which of its arguments mean what.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Effect, Hunk, HunkMatch, Operation, ReadRange, effect, patch, resolve, script, shell};
use crate::checkpoint::abridged::one_line;
use crate::history::message::Call;

/// The shapes of the tools that common agents have, and any that a user adds.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ToolShapes {
    added: BTreeMap<String, ToolShape>,
    /// Whether a tool only reads, where its definition says.
    is_read_only: BTreeMap<String, bool>,
}

/// What a tool does, and the names of its arguments. An argument left out is looked for under its usual names.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct ToolShape {
    /// What the tool does.
    pub kind: ToolKind,
    /// The file that is read, written or edited.
    pub path: Option<String>,
    /// The first line of a read, counted from 1.
    pub offset: Option<String>,
    /// The text of a written file.
    pub content: Option<String>,
    /// The text that an edit replaces.
    pub old: Option<String>,
    /// The text that an edit puts in its place.
    pub new: Option<String>,
    /// A patch.
    pub patch: Option<String>,
    /// A shell command, or a list of its words.
    pub command: Option<String>,
    /// The directory that relative paths start from.
    pub workdir: Option<String>,
    /// A plan: text, or a list of steps.
    pub plan: Option<String>,
}

/// What a tool does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ToolKind {
    /// Returns a file's text.
    Read,
    /// Creates or replaces a file.
    Write,
    /// Replaces some text in a file.
    Edit,
    /// Applies a unified diff, or a patch that starts with `*** Begin Patch`.
    Patch,
    /// Runs a shell command.
    Command,
    /// Sets the plan or the todo list.
    Plan,
    /// Changes something outside the files, so that every call is listed with its outcome.
    Action,
    /// Changes nothing, whatever its name suggests.
    Lookup,
}

const PATH: &[&str] = &["file_path", "path", "filePath", "filename", "target_file", "absolute_path", "file"];
const OFFSET: &[&str] = &["offset", "start_line"];
const CONTENT: &[&str] = &["content", "file_text", "contents", "text"];
const OLD: &[&str] = &["old_string", "oldText", "oldString", "old_str", "old_text", "search"];
const NEW: &[&str] = &["new_string", "newText", "newString", "new_str", "new_text", "replace"];
const PATCH: &[&str] = &["input", "patch", "patchText", "diff"];
const COMMAND: &[&str] = &["command", "cmd", "commands", "input"];
const WORKDIR: &[&str] = &["workdir", "cwd", "working_directory"];
const PLAN: &[&str] = &["todos", "plan", "steps"];

impl ToolShapes {
    /// Gives the tool called `name` a shape, in place of any built-in one.
    pub fn extend(&mut self, name: &str, shape: ToolShape) {
        self.added.insert(name.to_owned(), shape);
    }

    /// These shapes, for an agent whose tools' definitions say which of them only read.
    #[must_use]
    pub fn with_annotations(&self, is_read_only: impl IntoIterator<Item = (String, bool)>) -> Self {
        Self { added: self.added.clone(), is_read_only: is_read_only.into_iter().collect() }
    }

    /// One short line that says what `call` was: `Read src/a.rs`, `Bash: cargo test`.
    pub fn describe(&self, call: &Call) -> String {
        describe(call, &self.operations(call))
    }

    /// The path of the file that `call` only reads.
    pub(crate) fn file_read_by(&self, call: &Call) -> Option<String> {
        self.operations(call).into_iter().find_map(|operation| match operation {
            Operation::Read { path, .. } => Some(path),
            _ => None,
        })
    }

    /// What a call asks for that a provider made to an MCP server. Its `read` or `write` is not about local files.
    pub(crate) fn hosted_operations(&self, call: &Call, is_read_only: Option<bool>) -> Vec<Operation> {
        let configured = self.added.get(&call.name).and_then(|shape| shape.operations(call));
        configured.unwrap_or_else(|| vec![Operation::Other(effect::of_call(call, is_read_only))])
    }

    /// What `call` asks for, in order. A command comes first, then what it does to files.
    pub(crate) fn operations(&self, call: &Call) -> Vec<Operation> {
        let operations = match self.added.get(&call.name) {
            Some(shape) => shape.operations(call),
            None => built_in(call),
        };
        operations.filter(|operations| !operations.is_empty()).unwrap_or_else(|| {
            vec![Operation::Other(effect::of_call(call, self.is_read_only.get(&call.name).copied()))]
        })
    }
}

/// The line of [`ToolShapes::describe`], for a call whose `operations` are known.
pub(crate) fn describe(call: &Call, operations: &[Operation]) -> String {
    let paths: Vec<&str> = operations.iter().filter_map(Operation::path).take(4).collect();
    let line =
        match operations.first() {
            Some(Operation::Run { command, .. }) => format!("{}: {command}", call.name),
            _ if !paths.is_empty() => format!("{} {}", call.name, paths.join(", ")),
            Some(Operation::Plan(_) | Operation::ProposePlan(_)) => call.name.clone(),
            _ => call.arguments.iter().take(6).fold(call.name.clone(), |line, (name, value)| {
                format!("{line} {name}={}", one_line(value, 60))
            }),
        };
    one_line(&line, 140)
}

pub(super) fn built_in(call: &Call) -> Option<Vec<Operation>> {
    let owned = |name: &str| call.argument(name).map(str::to_owned);
    let kind = match call.name.to_ascii_lowercase().as_str() {
        "read" | "read_file" | "view" | "open" => ToolKind::Read,
        "write" | "write_file" | "write_to_file" | "create" | "create_file" => ToolKind::Write,
        "edit" | "multiedit" | "edit_file" | "replace" | "str_replace" | "replace_in_file" | "apply_diff"
        | "search_and_replace" | "insert_content" => ToolKind::Edit,
        "apply_patch" | "patch" => ToolKind::Patch,
        "bash" | "shell" | "shell_command" | "local_shell" | "exec_command" | "execute_bash" | "terminal"
        | "execute_command" | "run_command" | "run_shell_command" | "run_terminal_cmd" => ToolKind::Command,
        "todowrite" | "todo_write" | "write_todos" | "update_plan" | "update_todo_list" | "update_todo" => {
            ToolKind::Plan
        }
        "exitplanmode" | "exit_plan_mode" | "plan_exit" => {
            return Some(vec![Operation::ProposePlan(
                owned("plan").or_else(|| owned("summary")).unwrap_or_default(),
            )]);
        }
        "enterplanmode" | "enter_plan_mode" | "plan_enter" => return Some(vec![Operation::EnterPlanMode]),
        "attempt_completion" | "plan_mode_respond" => return Some(vec![Operation::Address]),
        "use_mcp_tool" => {
            let inner = Call { id: String::new(), name: owned("tool_name")?, arguments: Vec::new() };
            return Some(vec![Operation::Other(effect::of_call(&inner, None))]);
        }
        "toolsearch" | "tasklist" | "taskget" | "report_intent" => ToolKind::Lookup,
        "str_replace_editor" | "str_replace_based_edit_tool" | "file_editor" => {
            match call.argument("command")? {
                "view" => ToolKind::Read,
                "create" => ToolKind::Write,
                _ => ToolKind::Edit,
            }
        }
        "exec" => match call.argument("input") {
            Some(source) => return Some(script::operations(source)),
            None => ToolKind::Command,
        },
        "write_stdin" => return Some(vec![Operation::Poll { session: owned("session_id")? }]),
        "taskcreate" => return Some(vec![Operation::AddTask(owned("subject")?)]),
        "taskupdate" => {
            return Some(vec![Operation::UpdateTask { id: owned("taskId")?, status: owned("status")? }]);
        }
        _ => return None,
    };
    ToolShape::new(kind).operations(call)
}

impl ToolShape {
    /// A tool of this kind whose arguments have their usual names.
    pub fn new(kind: ToolKind) -> Self {
        Self {
            kind,
            path: None,
            offset: None,
            content: None,
            old: None,
            new: None,
            patch: None,
            command: None,
            workdir: None,
            plan: None,
        }
    }

    fn operations(&self, call: &Call) -> Option<Vec<Operation>> {
        let argument = |name, usual| find(name, usual, |name| call.argument(name));
        let workdir = argument(&self.workdir, WORKDIR);
        let path = argument(&self.path, PATH).map(|path| resolve(workdir, path));
        Some(match self.kind {
            ToolKind::Read => {
                let first_line = argument(&self.offset, OFFSET).map_or(Some(1), |line| line.parse().ok());
                // Any argument beyond the path, and an editor's `command`, may narrow the read.
                let is_whole = call.arguments.iter().filter(|(name, _)| name != "command").count() == 1;
                let range = ReadRange { first_line, is_whole, may_be_numbered: true };
                vec![Operation::Read { path: path?, range: Some(range) }]
            }
            ToolKind::Write => match argument(&self.content, CONTENT) {
                Some(text) => vec![Operation::Write { path: path?, text: text.to_owned() }],
                None => vec![Operation::Edit { path: Some(path?), hunks: Vec::new() }],
            },
            ToolKind::Edit => vec![Operation::Edit { path, hunks: self.hunks(call) }],
            ToolKind::Patch => patch::operations(argument(&self.patch, PATCH)?, workdir),
            ToolKind::Command => shell::operations(&command_line(argument(&self.command, COMMAND)?), workdir),
            ToolKind::Plan => vec![Operation::Plan(argument(&self.plan, PLAN)?.to_owned())],
            ToolKind::Action => vec![Operation::Other(Effect::Changes)],
            ToolKind::Lookup => vec![Operation::Other(Effect::Looks)],
        })
    }

    /// The call's one replacement, or each of those in its `edits` list or its `diff`.
    fn hunks(&self, call: &Call) -> Vec<Hunk> {
        if let Some(diff) = call.argument("diff") {
            return patch::search_and_replace(diff);
        }
        let Some(Ok(Value::Array(edits))) = call.argument("edits").map(serde_json::from_str) else {
            return self.hunk(|name| call.argument(name)).into_iter().collect();
        };
        let hunks = edits.iter().filter_map(|edit| {
            self.hunk(|name| match edit.get(name)? {
                Value::Bool(true) => Some("true"),
                value => value.as_str(),
            })
        });
        hunks.collect()
    }

    fn hunk<'a>(&self, get: impl Fn(&str) -> Option<&'a str>) -> Option<Hunk> {
        let everywhere = get("replace_all").or_else(|| get("replaceAll")) == Some("true");
        Some(Hunk {
            old: find(&self.old, OLD, &get).unwrap_or_default().to_owned(),
            new: find(&self.new, NEW, &get)?.to_owned(),
            matching: if everywhere { HunkMatch::Everywhere } else { HunkMatch::Once },
        })
    }
}

fn find<'a>(name: &Option<String>, usual: &[&str], get: impl Fn(&str) -> Option<&'a str>) -> Option<&'a str> {
    match name {
        Some(name) => get(name),
        None => usual.iter().find_map(|name| get(name)),
    }
}

/// A command as one would type it, also where it is given as a list of words.
fn command_line(argument: &str) -> String {
    let Ok(words) = serde_json::from_str::<Vec<String>>(argument) else { return argument.to_owned() };
    let quoted = |word: &String| match word.contains(|c: char| c.is_whitespace() || "'\"|&;<>".contains(c)) {
        true => format!("'{}'", word.replace('\'', r"'\''")),
        false => word.clone(),
    };
    match words.as_slice() {
        [_, flag, script] if flag == "-c" || flag == "-lc" => script.clone(),
        _ => words.iter().map(quoted).collect::<Vec<_>>().join(" "),
    }
}
