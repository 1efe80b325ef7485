//! Reads what a tool call did to files, commands and the plan, whichever client made it.

pub(crate) mod background;
mod effect;
pub(crate) mod fields;
mod key_line;
mod listing;
mod outcome;
mod patch;
mod script;
mod shapes;
mod shell;
mod speech;
mod syntax;

pub(crate) use effect::Effect;
pub(crate) use listing::{Passage, is_unchanged_notice};
pub(crate) use outcome::{Outcome, Status};
pub(crate) use shapes::describe;
pub use shapes::{ToolKind, ToolShape, ToolShapes};
pub(crate) use speech::addressed_text;

/// One thing that a call asked for. Whether it happened is for its [`Outcome`] to say.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Operation {
    /// The output is the file's text, if there is a `range`; otherwise it holds other things too.
    Read {
        path: String,
        range: Option<ReadRange>,
    },
    Write {
        path: String,
        text: String,
    },
    /// With no hunks, the file changed in a way that the call does not spell out. With no path, the tool
    /// works on the file last opened.
    Edit {
        path: Option<String>,
        hunks: Vec<Hunk>,
    },
    Move {
        from: String,
        to: String,
    },
    Delete {
        path: String,
    },
    /// A build or a test has an unknown effect. Where a script has several steps, its status speaks only for the last one that ran.
    Run {
        command: String,
        effect: Effect,
        has_steps: bool,
    },
    /// A request for more output from a command that was left running.
    Poll {
        session: String,
    },
    /// A whole plan, as a JSON list of steps or as prose.
    Plan(String),
    /// A request to work from this plan, which ends plan mode if the person agrees. It is empty if the plan is in a file.
    ProposePlan(String),
    EnterPlanMode,
    AddTask(String),
    UpdateTask {
        id: String,
        status: String,
    },
    /// Words for the person: a question, or the report that ends a task.
    Address,
    /// A call that is about no file, command or plan.
    Other(Effect),
}

/// The part of a file that a read asked for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct ReadRange {
    pub(crate) first_line: Option<usize>,
    pub(crate) is_whole: bool,
    /// Whether the output may carry line numbers that are no part of the file.
    pub(crate) may_be_numbered: bool,
}

/// A replacement of `old` by `new`. An empty `old` stands for a place that is not known.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Hunk {
    pub(crate) old: String,
    pub(crate) new: String,
    pub(crate) matching: HunkMatch,
}

/// How a [`Hunk`] finds its place.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum HunkMatch {
    /// The one place where the text occurs.
    #[default]
    Once,
    Everywhere,
    /// The first whole lines that match, after the hunk before.
    NextLines,
}

impl Operation {
    /// The file that the operation is about.
    pub(crate) fn path(&self) -> Option<&str> {
        match self {
            Self::Read { path, .. } | Self::Write { path, .. } | Self::Delete { path } => Some(path),
            Self::Move { to, .. } => Some(to),
            Self::Edit { path, .. } => path.as_deref(),
            _ => None,
        }
    }
}

/// `path` as seen from `directory`, without its `.` and `..` steps.
fn resolve(directory: Option<&str>, path: &str) -> String {
    let joined = match directory {
        Some(directory) if !path.starts_with(['/', '~', '$']) => format!("{directory}/{path}"),
        _ => path.to_owned(),
    };
    let mut steps: Vec<&str> = Vec::new();
    for step in joined.split('/') {
        match step {
            "" if steps.is_empty() && joined.starts_with('/') => steps.push(step),
            "" | "." => {}
            ".." if steps.last().is_some_and(|last| !["", ".."].contains(last)) => drop(steps.pop()),
            _ => steps.push(step),
        }
    }
    if steps.is_empty() { ".".to_owned() } else { steps.join("/") }
}

/// Whether `path` ends in an extension. In a shell command, that is the best sign of a file and not a directory.
pub(crate) fn has_extension(path: &str) -> bool {
    path.rsplit_once('.').is_some_and(|(_, extension)| {
        extension.starts_with(|c: char| c.is_ascii_alphabetic()) && !extension.contains('/')
    })
}
