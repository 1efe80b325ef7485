//! What is wrong with a setting, and where it was set.

use std::fmt::{self, Display};
use std::ops::Range;
use std::path::Path;

/// How alike two names must be, from 0 to 1, for one to be taken for a slip of the other.
const LIKENESS: f64 = 0.8;

const FOUND_FILE: &str = "a file that is only found in the working folder";

/// A setting is wrong, or its file cannot be read. The message names the line, the variable or the key.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ConfigError {
    message: String,
    line: Option<usize>,
    needs_trust: bool,
}

impl ConfigError {
    /// The line of the file that is wrong, counted from 1.
    pub fn line(&self) -> Option<usize> {
        self.line
    }

    /// Whether the file is refused only because it was found and not named.
    #[doc(hidden)]
    pub fn needs_trust(&self) -> bool {
        self.needs_trust
    }

    pub(super) fn unreadable(path: &Path, cause: impl Display) -> Self {
        Self::new(format!("cannot read {}: {cause}", path.display()))
    }

    pub(super) fn untrusted(path: &Path, limit: &str) -> Self {
        Self { needs_trust: true, ..Self::new(format!("{}: {FOUND_FILE} {limit}", path.display())) }
    }

    fn new(message: String) -> Self {
        Self { message, line: None, needs_trust: false }
    }
}

impl Display for ConfigError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for ConfigError {}

/// A [`ConfigError`] that does not yet know which layer it is about.
#[derive(Debug)]
pub(super) struct Fault {
    message: String,
    span: Option<Range<usize>>,
    needs_trust: bool,
}

impl Fault {
    pub(super) fn at(span: Range<usize>, message: impl Into<String>) -> Self {
        Self { message: message.into(), span: Some(span), needs_trust: false }
    }

    /// A file that was merely found has gone beyond `limit`, such as "may not set `store`".
    pub(super) fn untrusted(span: Range<usize>, limit: impl Display) -> Self {
        Self { needs_trust: true, ..Self::at(span, format!("{FOUND_FILE} {limit}")) }
    }

    pub(super) fn unknown_key(span: Range<usize>, key: &str, known: &[&str]) -> Self {
        Self::at(span, unknown("key", key, known))
    }

    pub(super) fn in_variable(self, name: &str) -> ConfigError {
        ConfigError::new(format!("{name}: {}", self.message))
    }

    pub(super) fn in_key(self, key: &str) -> ConfigError {
        let names_it = self.message.contains(&format!("`{key}`"));
        let message = if names_it { self.message } else { format!("{key}: {}", self.message) };
        ConfigError::new(message)
    }

    /// Adds the line's number, and the line itself with the fault underlined.
    pub(super) fn in_text(self, name: &str, text: &str) -> ConfigError {
        let Some((span, (before, rest))) =
            self.span.and_then(|span| Some((span.len(), text.split_at_checked(span.start)?)))
        else {
            return ConfigError::new(format!("{name}: {}", self.message));
        };
        let line = before.matches('\n').count() + 1;
        let lead = before.rsplit('\n').next().unwrap_or_default();
        let rest = rest.lines().next().unwrap_or_default();
        let indent = " ".repeat(lead.chars().count());
        let marks = "^".repeat(rest.get(..span).unwrap_or(rest).chars().count().max(1));
        let shown = format!("{lead}{rest}").replace(char::is_control, " ");
        let message = format!("{name}, line {line}: {}\n    {shown}\n    {indent}{marks}", self.message);
        ConfigError { message, line: Some(line), needs_trust: self.needs_trust }
    }
}

impl From<toml::de::Error> for Fault {
    fn from(error: toml::de::Error) -> Self {
        let message = reworded(error.message()).unwrap_or_else(|| without_rust_types(error.message()));
        Self { message, span: error.span(), needs_trust: false }
    }
}

fn without_rust_types(message: &str) -> String {
    match message.rsplit_once(", expected ") {
        Some((found, "f64")) => format!("{found}, expected a number"),
        Some((found, "u32" | "u64" | "usize")) => format!("{found}, expected a whole number, zero or more"),
        _ => message.to_owned(),
    }
}

/// Serde gives the names that it expected only as text: ``unknown field `a`, expected one of `b`, `c` ``.
fn reworded(message: &str) -> Option<String> {
    let kinds = [("unknown field `", "key"), ("unknown variant `", "value")];
    let (rest, kind) =
        kinds.into_iter().find_map(|(opening, kind)| Some((message.strip_prefix(opening)?, kind)))?;
    let (name, expected) = rest.rsplit_once("`, expected ")?;
    Some(unknown(kind, name, &expected.split('`').skip(1).step_by(2).collect::<Vec<_>>()))
}

fn unknown(kind: &str, name: &str, known: &[&str]) -> String {
    let scored = known.iter().map(|known| (strsim::jaro_winkler(&name.to_lowercase(), known), known));
    match scored.filter(|(score, _)| *score >= LIKENESS).max_by(|a, b| a.0.total_cmp(&b.0)) {
        Some((_, nearest)) => format!("unknown {kind} `{name}`; did you mean `{nearest}`?"),
        None => format!("unknown {kind} `{name}`; expected one of {}", known.join(", ")),
    }
}
