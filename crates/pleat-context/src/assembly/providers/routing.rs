//! Matches the sort of question to one of the agent's own search tools.

use super::query;
use crate::assembly::{Block, BlockKind, Provider, ProviderError, Turn};

/// Tells the model which of its search or recall tools suits the question, and nothing if none does.
///
/// Questions are recognised by their wording, mostly in English, and tools by their names.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct RetrievalRouting;

/// A sort of question, and the tools that answer it.
struct Route {
    name: &'static str,
    /// Phrases that mark such a question, parted by `|`.
    cues: &'static str,
    /// Or something in its shape that does.
    shape: fn(&str) -> bool,
    /// How such tools' names end, in lower case and without punctuation, best first.
    tools: &'static [&'static str],
    advice: &'static str,
}

/// The first route that fits both the prompt and the agent's tools is taken.
const ROUTES: &[Route] = &[
    Route {
        name: "handle",
        cues: "",
        shape: has_handle,
        tools: &["pleatread"],
        advice: "The request gives a handle. To see the exact text that it names",
    },
    Route {
        name: "history",
        cues: "earlier|previously|last time|you said|i said|i told you|you told me|we discussed|we decided|did we|\
               remind me|do you remember|之前|刚才|さっき|先ほど|아까",
        shape: |_| false,
        tools: &[
            "pleatsearch",
            "conversationsearch",
            "sessionsearch",
            "memorysearch",
            "searchmemory",
            "recall",
        ],
        advice: "The request refers to something from earlier. If it is no longer in view",
    },
    Route {
        name: "web",
        cues: "latest version|latest release|release notes|news|on the web|online|cve|最新版本",
        shape: |_| false,
        tools: &["websearch", "searchweb", "websearchpreview", "googlesearch", "tavilysearch"],
        advice: "The answer may be newer than what you know. To check",
    },
    Route {
        name: "file_name",
        cues: "files named|file named|files called|file called|list the files|list all files|find the file",
        shape: |prompt| prompt.contains("**/") || prompt.contains(" *."),
        tools: &["glob", "findfiles", "findfile", "findbyname", "filesearch", "find", "listfiles", "listdir"],
        advice: "The request is about files with certain names. To list them",
    },
    Route {
        name: "exact_text",
        cues: "grep|usages of|references to|occurrences of|callers of|who calls",
        shape: seeks_identifier,
        tools: TEXT_SEARCH,
        advice: "The request names exact text. To find it without reading whole files",
    },
    Route {
        name: "concept",
        cues: "how does|how do we|how is|how are|where do we|where does|where is|explain|responsible for",
        shape: |_| false,
        tools: &[
            "semanticsearch",
            "codebasesearch",
            "vectorsearch",
            "searchdocs",
            "docssearch",
            "searchknowledge",
        ],
        advice: "The request describes an idea, not exact text. To search by meaning",
    },
];

const TEXT_SEARCH: &[&str] =
    &["grep", "ripgrep", "rg", "grepsearch", "grepfiles", "searchfilecontent", "searchfiles", "searchcode"];

impl RetrievalRouting {
    /// Routes among the tools that each request declares.
    pub fn new() -> Self {
        Self
    }
}

impl Provider for RetrievalRouting {
    fn name(&self) -> &str {
        "routing"
    }

    fn is_shared(&self) -> bool {
        true
    }

    fn provide(&self, turn: &Turn) -> Result<Vec<Block>, ProviderError> {
        let prompt = query::ends(turn.prompt()).join(" ");
        let mut routes = ROUTES.iter().filter(|route| has_cue(&prompt, route.cues) || (route.shape)(&prompt));
        Ok(routes.find_map(|route| route.hint(turn.tools())).into_iter().collect())
    }
}

impl Route {
    fn hint(&self, tools: &[String]) -> Option<Block> {
        let tool = self.tools.iter().find_map(|known| tools.iter().find(|tool| is_called(tool, known)))?;
        let block = Block::new(BlockKind::RetrievalHint, format!("{}, call `{tool}`.", self.advice));
        Some(block.metadata("route", self.name).metadata("tool", tool.as_str()))
    }
}

/// Whether `tool` is `known`, in any style of spelling, perhaps after a server's prefix such as `mcp__docs__`.
fn is_called(tool: &str, known: &str) -> bool {
    let plain = |name: &str| name.replace(['_', '-'], "").eq_ignore_ascii_case(known);
    let mut tails = tool.match_indices(['_', '-', '.', '/', ':']).map(|(at, _)| &tool[at + 1..]);
    // Despite its name, this one searches a stored item and not the workspace.
    tool.len() <= 128 && !tool.ends_with("pleat_grep") && (plain(tool) || tails.any(plain))
}

fn has_cue(prompt: &str, cues: &str) -> bool {
    let prompt = prompt.to_lowercase();
    let is_letter = |c: char| c.is_ascii_alphanumeric() || c == '_';
    let stands_alone = |(at, cue): (usize, &str)| {
        !cue.is_ascii()
            || !(prompt[..at].ends_with(is_letter) || prompt[at + cue.len()..].starts_with(is_letter))
    };
    cues.split_terminator('|').any(|cue| prompt.match_indices(cue).any(stands_alone))
}

fn has_handle(prompt: &str) -> bool {
    let code_length = |after: &str| after.bytes().take_while(u8::is_ascii_alphanumeric).count();
    prompt.split("pleat:").skip(1).any(|after| code_length(after) >= 8)
}

fn seeks_identifier(prompt: &str) -> bool {
    let is_joint = |pair: &[u8]| matches!(pair, [b'a'..=b'z', b'A'..=b'Z'] | [b'a'..=b'z' | b'A'..=b'Z', b'_'] | [b':', b':'] | [b'(', b')']);
    let has_identifier = prompt.contains(['`', '"']) || prompt.as_bytes().windows(2).any(is_joint);
    has_identifier && has_cue(prompt, "where|find|search|locate|defined|used|uses|rename|哪里|どこ|어디")
}
