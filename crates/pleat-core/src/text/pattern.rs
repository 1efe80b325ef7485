//! Regular expressions that are written in the source.

use regex::Regex;

/// Compiles a pattern that is part of the program. A user's pattern goes through [`Regex::new`] instead.
#[expect(clippy::expect_used, reason = "the pattern is a literal, so any test that uses it finds a mistake")]
pub(crate) fn pattern(source: &'static str) -> Regex {
    Regex::new(source).expect("a pattern in the source is valid")
}
