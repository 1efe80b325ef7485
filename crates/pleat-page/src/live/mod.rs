//! A tenant's stored conversations. Every view is the one route with another query, so links are relative and
//! any id can stand in one.

mod views;

use askama::Template;
use pleat_context::archive::Archive;
use pleat_context::{Error, Handle};
use serde::Deserialize;

use self::views::{Conversation, List, Original, Problem, Search};
use crate::RenderError;

/// The page's query string, which says which view is asked for.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct ViewQuery {
    q: String,
    conversation: Option<String>,
    fold: Option<u64>,
    handle: Option<String>,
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
        (Some(handle), _) => Original::of(archive, handle, asked.line, asked.offset)?.render(),
        _ if !query.is_empty() => Search::of(archive, query, conversation, asked.skip)?.render(),
        (None, Some(id)) => Conversation::of(archive, id, asked.fold)?.render(),
        (None, None) => List::of(archive)?.render(),
    })
}

/// The HTML that stands in for a view that could not be read.
pub fn problem(title: &'static str, message: String) -> Result<String, RenderError> {
    Problem { title, message }.render()
}
