//! What the opening of a conversation shows of it: its client, its project folder and its title.

use std::sync::LazyLock;

use regex::Regex;

use super::item::Item;
use super::message::Role;
use super::speakers::Speakers;
use crate::dialect::head::Head;
use crate::text::clip;
use crate::text::pattern::pattern;

const TITLE_CHARS: usize = 80;
const FOLDER_CHARS: usize = 1_000;
/// A client has said where it works within this many items of the start.
const OPENING_ITEMS: usize = 8;

/// A client's name, how its `User-Agent` starts, and a phrase of its system prompt.
const CLIENTS: [(&str, &str, &str); 6] = [
    ("claude-code", "claude-cli/", "You are Claude Code"),
    ("codex", "codex", "You are Codex"),
    ("opencode", "opencode/", "You are opencode"),
    ("gemini-cli", "geminicli", "You are Gemini CLI"),
    ("cline", "cline/", "You are Cline"),
    ("pi", "pi/", "operating inside pi"),
];

/// Each way in which a client states its folder, up to the folder itself.
static FOLDER: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"(?m)(?:<cwd>|^[ \t-]*(?:Primary w|Current [wW]|W)orking [dD]irectory: |",
        r"^I'm currently working in the directory: |\*\*Workspace Directories:\*\*\s+- )",
        r"((?:/|[A-Za-z]:[\\/]|\\\\)[^\r\n<]*)"
    ))
});

/// What a client says of itself before the model's first reply.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Introduction {
    /// The client's name, if it is one that pleat knows.
    pub client: Option<&'static str>,
    /// The folder that it works in.
    pub folder: Option<String>,
}

impl Introduction {
    /// Reads `head`, and the opening of `chain`.
    pub fn of(head: &Head, chain: &[Item]) -> Self {
        let text = |item: &Item| item.message().text();
        let mut texts: Vec<_> = [head.prompt()].into_iter().chain(head.items.iter().map(text)).collect();
        let is_named = |phrase: &str| texts.iter().any(|text| text.contains(phrase));
        let client = CLIENTS.iter().find(|(_, _, phrase)| is_named(phrase)).map(|(name, ..)| *name);

        let opening = chain.iter().take(OPENING_ITEMS).take_while(|item| item.role() != Role::Assistant);
        texts.extend(opening.map(text));
        let folder = texts.iter().find_map(|text| FOLDER.captures(text)?.get(1));
        let folder = folder.map(|found| found.as_str().trim_end().chars().take(FOLDER_CHARS).collect());
        Self { client, folder }
    }
}

/// The name of the client that sends this `User-Agent`, if it is one that pleat knows.
pub fn client_of_user_agent(user_agent: &str) -> Option<&'static str> {
    let starts = |start: &str| user_agent.get(..start.len()).is_some_and(|it| it.eq_ignore_ascii_case(start));
    CLIENTS.iter().find(|(_, start, _)| starts(start)).map(|(name, ..)| *name)
}

/// The last part of a project's folder, whichever system it is from.
pub fn folder_name(folder: &str) -> &str {
    folder.rsplit(['/', '\\']).find(|part| !part.is_empty()).unwrap_or(folder)
}

/// The start of the first thing that a person typed in `items`; empty if they typed nothing.
pub fn title(items: &[Item], speakers: &Speakers) -> String {
    let mut users = items.iter().filter(|item| item.role() == Role::User);
    users
        .find_map(|item| speakers.typed_text(None, &item.message()))
        .map(|text| title_of(&text))
        .unwrap_or_default()
}

/// Skips what many requests open with alike: attachments, markup, and a line that only introduces the next.
fn title_of(request: &str) -> String {
    let is_markup = |line: &str| line.starts_with('<') && line.find('>') == Some(line.len() - 1);
    let only_introduces = |line: &str| line.ends_with(':') && line.contains("following");
    let mut lines = without_attachment(request)
        .lines()
        .map(|line| line.trim().trim_start_matches('#').trim_start())
        .filter(|line| !(line.is_empty() || is_markup(line) || only_introduces(line) || *line == "[image]"));
    let title = match lines.next() {
        Some(label) if label.ends_with(':') => format!("{label} {}", lines.next().unwrap_or_default()),
        line => line.unwrap_or(request).to_owned(),
    };
    clip::first_line(&title, TITLE_CHARS)
}

/// `request` without a leading element that lists files, as in `<uploaded_files>`.
fn without_attachment(request: &str) -> &str {
    let tag = request.trim_start().strip_prefix('<').and_then(|rest| rest.split(['>', ' ']).next());
    let end = tag.filter(|tag| tag.contains("file")).and_then(|tag| request.split_once(&format!("</{tag}>")));
    end.map_or(request, |(_, rest)| rest)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::Dialect;
    use crate::wire::request::Request;

    fn introduction(system: &str, user: &str) -> Introduction {
        let body = json!({"system": system, "messages": [{"role": "user", "content": user}]}).to_string();
        let request = Request::parse(Dialect::Messages, body.as_bytes()).unwrap();
        Introduction::of(&Head { envelope: request.envelope().clone(), items: Vec::new() }, request.items())
    }

    #[test]
    fn each_clients_way_to_state_its_folder_is_read() {
        for (statement, folder) in [
            ("# Environment\n - Primary working directory: /srv/my shop\n - Platform: linux", "/srv/my shop"),
            ("<env>\r\n  Working directory: C:\\shop \r\n</env>", "C:\\shop"),
            ("<environment_context>\n  <cwd>/srv/shop</cwd>", "/srv/shop"),
            ("Current date: today\nCurrent working directory: /srv/shop", "/srv/shop"),
            ("Current Working Directory: /srv/shop", "/srv/shop"),
            ("I'm currently working in the directory: /srv/shop\nHere is", "/srv/shop"),
            ("- **Workspace Directories:**\n  - /srv/shop\n  - /srv/blog", "/srv/shop"),
        ] {
            assert_eq!(introduction(statement, "Hi.").folder.as_deref(), Some(folder), "{statement}");
            assert_eq!(introduction("", statement).folder.as_deref(), Some(folder), "{statement}");
        }
        assert_eq!(introduction("Working directory: the one that you are in.", "Hi.").folder, None);
    }

    #[test]
    fn a_client_is_known_by_its_prompt_or_its_header_and_not_by_what_a_person_types() {
        assert_eq!(introduction("You are Claude Code, a CLI.", "Hi.").client, Some("claude-code"));
        assert_eq!(introduction("Be brief.", "You are Codex.").client, None);
        assert_eq!(client_of_user_agent("codex_exec/0.177.3 (Debian)"), Some("codex"));
        assert_eq!(client_of_user_agent("OpenAI/Python 2.1"), None);
    }

    #[test]
    fn a_title_skips_what_many_requests_share() {
        for (request, title) in [
            ("Fix the build.\nIt is red.", "Fix the build."),
            (
                "<uploaded_files>\n/a\n</uploaded_files>\nSee the following issue:\n<issue>\nIt crashes\n",
                "It crashes",
            ),
            ("Implement the following plan:\n\n# Retry uploads", "Retry uploads"),
            ("fix this:\n\nKeyError: 'id'", "fix this: KeyError: 'id'"),
            ("[image]\nWhy is it blue?", "Why is it blue?"),
            ("<b>bold</b> is not shown", "<b>bold</b> is not shown"),
            ("[image]", "[image]"),
        ] {
            assert_eq!(title_of(request), title);
        }
    }
}
