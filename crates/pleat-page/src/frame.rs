//! What every page is made of: the style, the policy that allows nothing else, figures and tables.

use std::sync::LazyLock;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use sha2::{Digest, Sha256};

/// A browser hashes a style sheet as it has parsed it, with plain line ends.
static STYLE: LazyLock<String> = LazyLock::new(|| include_str!("../templates/style.css").replace('\r', ""));

pub(crate) fn style() -> &'static str {
    &STYLE
}

/// The policy of every page. `data:` is for the icon, without which a browser would ask the upstream for one.
pub fn content_security_policy() -> String {
    let hash = STANDARD.encode(Sha256::digest(style()));
    format!(
        "default-src 'none'; style-src 'sha256-{hash}'; img-src data:; base-uri 'none'; form-action 'self'"
    )
}

/// A number worth seeing first.
#[derive(Clone, Debug)]
pub struct KeyFigure {
    pub(crate) label: String,
    pub(crate) value: String,
    pub(crate) note: String,
    pub(crate) is_warning: bool,
}

impl KeyFigure {
    /// `note` says what `value` is measured against.
    pub fn new(label: impl Into<String>, value: impl ToString, note: impl Into<String>) -> Self {
        Self { label: label.into(), value: value.to_string(), note: note.into(), is_warning: false }
    }

    /// Sets it apart if it is bad news, such as a loss.
    #[must_use]
    pub fn warning_if(self, is_warning: bool) -> Self {
        Self { is_warning, ..self }
    }
}

/// Figures in rows, each named by its first cell.
#[derive(Clone, Debug)]
pub struct Table {
    /// The headings.
    pub columns: Vec<String>,
    /// The columns after the first that hold words, and so are set to the left.
    pub word_columns: Vec<usize>,
    /// The rows.
    pub rows: Vec<Row>,
}

/// A row of a [`Table`].
#[derive(Clone, Debug)]
pub struct Row {
    /// One for each column.
    pub cells: Vec<String>,
    /// A column whose cell is also drawn as a bar, and the share of it that is filled.
    pub bar: Option<(usize, f64)>,
}

impl Table {
    /// Whether the column with this `index` is set to the left.
    pub fn has_words_in(&self, index: &usize) -> bool {
        *index == 0 || self.word_columns.contains(index)
    }
}

impl Row {
    /// The filled part of the bar in `column`, in percent.
    pub(crate) fn bar_in(&self, column: &usize) -> Option<f64> {
        self.bar.filter(|(own, _)| own == column).map(|(_, share)| (share.clamp(0.0, 1.0) * 100.0).round())
    }
}
