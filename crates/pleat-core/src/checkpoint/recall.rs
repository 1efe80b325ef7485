//! How the agent can get back what was folded away.

use crate::id::Handle;

/// The way to recall that this agent has. A checkpoint names no other.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Recall {
    /// Originals are not kept: nothing is offered and no handle is shown.
    None,
    /// Handles are shown, and no way to open them is named.
    Handles,
    /// A program, such as `pleat`, with the subcommands `read`, `search` and `grep`.
    Command(String),
    /// Tools, by their exact names.
    Tools {
        /// Takes `query`.
        search: Option<String>,
        /// Takes `handle`.
        read: String,
        /// Takes `pattern` and `handle`.
        grep: Option<String>,
    },
}

impl Recall {
    /// A few words on how to open `handle`, for a stub or a gap; empty if there is no way.
    pub fn hint(&self, handle: &Handle) -> String {
        match self {
            Self::None => String::new(),
            Self::Handles => format!("stored as {handle}"),
            Self::Command(program) => format!("run `{program} read {handle}`"),
            Self::Tools { read, .. } => format!("call {read} with handle {handle}"),
        }
    }

    /// The notice's sentences on opening `span`.
    pub fn directions(&self, span: &Handle) -> Option<String> {
        let ways = match self {
            Self::None => return None,
            Self::Handles => String::new(),
            Self::Command(program) => format!(
                " For an exact detail, run `{program} search QUERY`, `{program} read HANDLE` or \
                 `{program} grep PATTERN HANDLE`."
            ),
            Self::Tools { search, read, grep } => {
                let search = search.iter().map(|tool| format!("{tool}(query, handle)"));
                let grep = grep.iter().map(|tool| format!("{tool}(pattern, handle)"));
                let calls: Vec<String> = search.chain([format!("{read}(handle)")]).chain(grep).collect();
                format!(" For an exact detail, call {}.", calls.join(" or "))
            }
        };
        Some(format!("The originals are stored as {span}.{ways}"))
    }
}
