//! The list of conversations, a search, and what stands in for a view that could not be read.

use std::collections::HashMap;

use askama::Template;
use pleat_context::Error;
use pleat_context::archive::{Archive, ConversationGroup, ConversationKind, Hit, SearchOptions};
use pleat_context::internal::folder_name;

use super::costs::{CostCells, CostChart, Grouping};
use super::link;
use crate::excerpt::visible;
use crate::frame;
use crate::numbers::{counted, time};

const MOST_CONVERSATIONS: usize = 100;
const HITS_A_PAGE: usize = 25;
const MOST_HITS: usize = 1_000;

#[derive(Template)]
#[template(path = "list.html")]
pub(super) struct List {
    groups: Vec<ConversationGroup>,
    has_more: bool,
    chart: Option<CostChart>,
    /// By the id of each conversation that has a row.
    costs: HashMap<String, CostCells>,
}

#[derive(Template)]
#[template(path = "search.html")]
pub(super) struct Search<'a> {
    query: &'a str,
    conversation: Option<&'a str>,
    hits: Vec<Hit>,
    /// How many hits the next page skips.
    next: Option<usize>,
}

#[derive(Template)]
#[template(path = "problem.html")]
pub(super) struct Problem {
    pub(super) title: &'static str,
    pub(super) message: String,
}

impl List {
    pub(super) fn of(archive: &Archive, by: Grouping) -> Result<Self, Error> {
        let mut groups = archive.list_groups(MOST_CONVERSATIONS + 1)?;
        let has_more = groups.len() > MOST_CONVERSATIONS;
        groups.truncate(MOST_CONVERSATIONS);
        let rows = groups.iter().flat_map(|group| {
            group.of_kind(ConversationKind::Subagent).into_iter().chain([&group.conversation])
        });
        let latest = rows.clone().map(|row| row.updated).max();
        let chart = latest.map(|latest| CostChart::of(archive, by, latest)).transpose()?.flatten();
        let costs = rows.map(|row| Ok((row.id.clone(), CostCells::of(&archive.totals_of(&row.id)?))));
        let costs = costs.collect::<Result<_, Error>>()?;
        Ok(Self { groups, has_more, chart, costs })
    }
}

impl<'a> Search<'a> {
    pub(super) fn of(
        archive: &Archive,
        query: &'a str,
        conversation: Option<&'a str>,
        skip: usize,
    ) -> Result<Self, Error> {
        let skip = skip.min(MOST_HITS);
        let options = SearchOptions::new().skip(skip).limit(HITS_A_PAGE + 1);
        let mut hits =
            archive.search(query, &conversation.into_iter().fold(options, SearchOptions::conversation))?;
        let next = Some(skip + HITS_A_PAGE).filter(|next| hits.len() > HITS_A_PAGE && *next <= MOST_HITS);
        hits.truncate(HITS_A_PAGE);
        Ok(Self { query, conversation, hits, next })
    }
}
