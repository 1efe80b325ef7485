//! A tenant's stored conversations. Every view is the one route with another query, so links are relative and
//! any id can stand in one.

mod calls;
mod conversation;
mod costs;
mod original;
mod views;

use askama::Template;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use pleat_context::archive::Archive;
use pleat_context::{Error, Handle};
use serde::Deserialize;

use self::conversation::Conversation;
use self::costs::Grouping;
use self::original::Original;
use self::views::{List, Problem, Search};
use crate::RenderError;

/// The page's query string, which says which view is asked for.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct ViewQuery {
    q: String,
    conversation: Option<String>,
    fold: Option<u64>,
    by: Grouping,
    /// The page of each of a conversation's lists.
    folds: usize,
    caps: usize,
    breaks: usize,
    calls: usize,
    handle: Option<String>,
    /// The line of the original in which `q` was found.
    hit: Option<usize>,
    line: usize,
    offset: usize,
    skip: usize,
}

/// The HTML of the view that is `asked` for. The outer error is the archive's.
pub fn view(archive: &Archive, asked: &ViewQuery) -> Result<Result<String, RenderError>, Error> {
    let (query, conversation) = (asked.q.trim(), asked.conversation.as_deref());
    // A handle that is pasted into the search box is read, not searched for.
    let handle = asked
        .handle
        .as_deref()
        .or(Some(query).filter(|query| query.parse::<Handle>().is_ok() && query.starts_with("pleat:")));
    Ok(match (handle, conversation) {
        (Some(handle), _) => Original::of(archive, handle, asked)?.render(),
        _ if !query.is_empty() => Search::of(archive, query, conversation, asked.skip)?.render(),
        (None, Some(id)) => Conversation::of(archive, id, asked)?.render(),
        (None, None) => List::of(archive, asked.by)?.render(),
    })
}

/// The HTML that stands in for a view that could not be read.
pub fn problem(title: &'static str, message: String) -> Result<String, RenderError> {
    Problem { title, message }.render()
}

fn link(conversation: &str) -> String {
    format!("?conversation={}", utf8_percent_encode(conversation, NON_ALPHANUMERIC))
}
