//! The HTML that shows conversations and their folds: the [`live`] page, and a [`ReplayReport`] as one file.
//!
//! Invariant: conversation text stays text. It reaches a page only through the templates' escaping, and a
//! page has no script and a policy under which it can neither run one nor load anything.
//!
//! It is an internal part of the `pleat` command and has no stable interface of its own.

mod chart;
mod excerpt;
mod fold;
mod frame;
mod listing;
pub mod live;
mod numbers;
mod replay;
pub mod spending;
mod timeline;

pub use askama::Error as RenderError;

pub use crate::frame::{KeyFigure, Row, Table, content_security_policy};
pub use crate::numbers::{CostUnit, dollars, percent, saving};
pub use crate::replay::{RecordingDetails, ReplayReport};
pub use crate::timeline::{CallFigures, Timeline};
