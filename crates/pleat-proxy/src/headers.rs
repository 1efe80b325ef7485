//! Which headers cross the proxy, and what the clients' own headers say.

use axum::http::{HeaderMap, HeaderName, header};
use pleat_context::PrepareOptions;
use pleat_context::internal::client_of_user_agent;

/// Headers that concern one connection and not the message.
const HOP_BY_HOP: [&str; 9] = [
    "connection",
    "keep-alive",
    "proxy-authenticate",
    "proxy-authorization",
    "proxy-connection",
    "te",
    "trailer",
    "transfer-encoding",
    "upgrade",
];

/// Where clients put the id of a conversation, the most specific first.
const SESSION_HEADERS: [&str; 6] =
    ["x-pleat-session", "x-claude-code-session-id", "thread-id", "x-session-id", "session_id", "session-id"];
/// Where clients put the id of the session that started a subagent.
const PARENT_HEADERS: [&str; 3] =
    ["x-pleat-parent-session", "x-codex-parent-thread-id", "x-parent-session-id"];
const CLAUDES_AGENT: &str = "x-claude-code-agent-id";
const LONGEST_ID: usize = 200;
const LONGEST_FOLDER: usize = 4_096;

/// Removes the headers that concern only the connection that they came over.
pub(crate) fn remove_hop_by_hop(headers: &mut HeaderMap) {
    let named = headers.get_all(header::CONNECTION).iter().filter_map(|value| value.to_str().ok());
    let named: Vec<HeaderName> =
        named.flat_map(|names| names.split(',')).filter_map(|name| name.trim().parse().ok()).collect();
    for name in named.into_iter().chain(HOP_BY_HOP.map(HeaderName::from_static)) {
        headers.remove(name);
    }
}

/// A client's headers as the upstream gets them. Those addressed to pleat stay here.
pub(crate) fn for_upstream(mut headers: HeaderMap) -> HeaderMap {
    remove_hop_by_hop(&mut headers);
    let own: Vec<HeaderName> =
        headers.keys().filter(|name| name.as_str().starts_with("x-pleat-")).cloned().collect();
    for name in own.into_iter().chain([header::HOST, header::EXPECT]) {
        headers.remove(name);
    }
    headers
}

/// `options` with what `headers` say of the conversation: its client, its session, its project and its parent.
pub(crate) fn describe(headers: &HeaderMap, mut options: PrepareOptions) -> PrepareOptions {
    let client = id(headers, "x-pleat-client").or_else(|| client_of_user_agent(text(headers, "user-agent")?));
    options = client.into_iter().fold(options, PrepareOptions::client);
    options = session(headers).as_deref().into_iter().fold(options, PrepareOptions::session);
    options = parent_session(headers).into_iter().fold(options, PrepareOptions::subagent_of);
    let project = headers.get("x-pleat-project").and_then(|folder| str::from_utf8(folder.as_bytes()).ok());
    let project = project.filter(|folder| (1..=LONGEST_FOLDER).contains(&folder.len()));
    project.into_iter().fold(options, PrepareOptions::project)
}

/// The client's id for this conversation. Claude Code's subagents share their parent's, so theirs is added.
pub(crate) fn session(headers: &HeaderMap) -> Option<String> {
    let session = SESSION_HEADERS.into_iter().find_map(|name| id(headers, name))?;
    Some(id(headers, CLAUDES_AGENT).map_or_else(|| session.to_owned(), |agent| format!("{session}/{agent}")))
}

fn parent_session(headers: &HeaderMap) -> Option<&str> {
    let names = if id(headers, CLAUDES_AGENT).is_some() { &SESSION_HEADERS[..] } else { &PARENT_HEADERS };
    names.iter().find_map(|name| id(headers, name))
}

fn id<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    text(headers, name).filter(|id| (1..=LONGEST_ID).contains(&id.len()))
}

/// The user that a request is for; empty if it names none. Names that are not UTF-8 are kept apart by their escapes.
pub(crate) fn user(headers: &HeaderMap) -> String {
    let name = headers.get("x-pleat-user").map_or(&[][..], |name| name.as_bytes());
    str::from_utf8(name).map_or_else(|_| name.escape_ascii().to_string(), str::to_owned)
}

pub(crate) fn are_anthropics(headers: &HeaderMap) -> bool {
    ["anthropic-version", "anthropic-beta", "x-api-key"].into_iter().any(|name| headers.contains_key(name))
}

pub(crate) fn are_googles(headers: &HeaderMap) -> bool {
    ["x-goog-api-key", "x-goog-api-client"].into_iter().any(|name| headers.contains_key(name))
}

/// Whether they have an AWS signature, which covers the host and the body.
pub(crate) fn are_signed(headers: &HeaderMap) -> bool {
    text(headers, "authorization").is_some_and(|credentials| credentials.starts_with("AWS4-"))
}

pub(crate) fn ask_for_websocket(headers: &HeaderMap) -> bool {
    text(headers, "upgrade").is_some_and(|protocols| protocols.to_ascii_lowercase().contains("websocket"))
}

pub(crate) fn text<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn session_of(headers: &[(&'static str, &str)]) -> Option<String> {
        let pair =
            |(name, value): &(&'static str, &str)| (HeaderName::from_static(name), value.parse().unwrap());
        session(&headers.iter().map(pair).collect())
    }

    #[test]
    fn each_clients_session_header_is_read() {
        for name in ["x-claude-code-session-id", "thread-id", "x-session-id", "session_id"] {
            assert_eq!(session_of(&[(name, "s1")]).as_deref(), Some("s1"), "{name}");
        }
        assert_eq!(session_of(&[("x-session-id", "")]), None);
        assert_eq!(session_of(&[("x-session-id", &"s".repeat(201))]), None);
    }

    #[test]
    fn a_subagent_has_a_session_of_its_own() {
        let claude = [("x-claude-code-session-id", "s1"), ("x-claude-code-agent-id", "a7")];
        assert_eq!(session_of(&claude).as_deref(), Some("s1/a7"));
        assert_eq!(session_of(&[("session-id", "parent"), ("thread-id", "child")]).as_deref(), Some("child"));
    }
}
