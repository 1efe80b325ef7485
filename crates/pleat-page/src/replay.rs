//! The page of a replay: one file that needs nothing else.

use askama::Template;

use crate::RenderError;
use crate::frame::{self, KeyFigure, Table};
use crate::timeline::Timeline;

/// The page of a replay.
#[derive(Debug, Template)]
#[template(path = "replay.html")]
pub struct ReplayReport {
    /// What to see first.
    pub figures: Vec<KeyFigure>,
    /// What the figures come to, in paragraphs.
    pub verdict: Vec<String>,
    /// What each policy does.
    pub policies: Vec<String>,
    /// How many recordings were replayed.
    pub recordings: usize,
    /// The policies over all of them, with captions.
    pub totals: Vec<(String, Table)>,
    /// The largest of them.
    pub listed: Table,
    /// Those that are shown with their charts and folds.
    pub detailed: Vec<RecordingDetails>,
    /// What the figures cannot show.
    pub notes: Vec<String>,
}

/// One recording under each policy.
#[derive(Debug)]
pub struct RecordingDetails {
    /// The start of its first request.
    pub title: String,
    /// Its file, its model and the like.
    pub facts: Vec<String>,
    /// The policies beside the client's own run.
    pub table: Table,
    /// One for each policy.
    pub timelines: Vec<Timeline>,
    /// The index of the timeline that is shown when the page opens.
    pub shown_first: usize,
}

impl ReplayReport {
    /// The whole file.
    pub fn to_html(&self) -> Result<String, RenderError> {
        self.render()
    }
}
