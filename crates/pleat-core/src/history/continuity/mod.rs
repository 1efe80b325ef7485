//! Follows one conversation through a client's edits of its history.
//!
//! Clients move reminders, rewrite clocks, clear old results, strip thinking and slide windows, so a request often
//! extends no earlier one. An [`EditedHistory`] gives each item one position and one link for life, whatever the
//! client later does to it. Decisions refer to positions, so they outlast the edits.
//!
//! 1. [`anchors`] names the earlier requests that a request could follow.
//! 2. [`Alignment::of`] pairs its items with those of one candidate, and classifies each difference.
//! 3. [`Alignment::verdict`] says whether that shows the two to be one conversation.
//! 4. [`Alignment::applied_to`] gives the history that the ladder then works on.

mod align;
mod anchor;
mod change;
mod history;
mod pairing;
#[cfg(test)]
mod tests;
mod verdict;

pub use self::align::Alignment;
pub use self::anchor::{Anchor, anchors, reply_starts};
pub use self::change::Change;
pub use self::history::{EditedHistory, EditedItem, Revision};
pub use self::verdict::{Verdict, summary_position};
