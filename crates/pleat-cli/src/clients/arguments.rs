//! Finds options in a client's arguments, without knowing all that it takes.

use std::ffi::OsString;
use std::ops::Range;

pub(crate) struct Arguments(Vec<OsString>);

/// One use of an option.
pub(super) struct OptionUse<'a> {
    /// The one or two arguments that it takes up.
    pub(super) place: Range<usize>,
    pub(super) value: &'a str,
}

impl Arguments {
    pub(crate) fn new(arguments: Vec<OsString>) -> Self {
        Self(arguments)
    }

    /// Each use of an option with one of these `names`: `--name value`, `--name=value` or `-nvalue`.
    pub(super) fn find(&self, names: &[&str]) -> Vec<OptionUse<'_>> {
        let found = self.options().enumerate().filter_map(|(at, argument)| {
            if names.contains(&argument) {
                return Some(OptionUse { place: at..at + 2, value: self.0.get(at + 1)?.to_str()? });
            }
            let value = names.iter().find_map(|name| {
                let rest = argument.strip_prefix(name)?;
                rest.strip_prefix('=').or(Some(rest).filter(|_| !name.starts_with("--")))
            });
            Some(OptionUse { place: at..at + 1, value: value? })
        });
        found.collect()
    }

    /// The value of the last use of an option.
    pub(super) fn value(&self, names: &[&str]) -> Option<&str> {
        self.find(names).pop().map(|found| found.value)
    }

    /// The arguments before `--`.
    pub(super) fn options(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|argument| argument.to_str().unwrap_or_default()).take_while(|text| *text != "--")
    }

    /// The arguments that are no options and follow none, so that they cannot be an option's value.
    pub(super) fn words(&self) -> Vec<&str> {
        let options: Vec<_> = self.options().collect();
        let may_take_a_value = |at: &usize| options[*at].starts_with('-') && !options[*at].contains('=');
        let is_word =
            |at: &usize| !options[*at].starts_with('-') && !at.checked_sub(1).iter().any(may_take_a_value);
        (0..options.len()).filter(is_word).map(|at| options[at]).collect()
    }

    /// All of them, with `new` instead of those at `place`.
    pub(super) fn replacing(
        &self,
        place: Range<usize>,
        new: impl IntoIterator<Item = String>,
    ) -> Vec<OsString> {
        let mut arguments = self.0.clone();
        arguments.splice(place, new.into_iter().map(OsString::from));
        arguments
    }

    /// All of them but the uses of the options with these `names`.
    pub(crate) fn without(&self, names: &[&str]) -> Vec<OsString> {
        let uses = self.find(names);
        let is_kept = |at: &usize| !uses.iter().any(|found| found.place.contains(at));
        (0..self.0.len()).filter(is_kept).map(|at| self.0[at].clone()).collect()
    }

    pub(super) fn unchanged(&self) -> Vec<OsString> {
        self.0.clone()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_option_is_found_in_each_spelling_up_to_the_separator() {
        let line = "-c a --config=b --configure -cc exec -c=d -- -c e";
        let arguments = Arguments::new(line.split(' ').map(OsString::from).collect());
        let found = arguments.find(&["-c", "--config"]).into_iter().map(|found| (found.place, found.value));
        assert_eq!(found.collect::<Vec<_>>(), [(0..2, "a"), (2..3, "b"), (4..5, "c"), (6..7, "d")]);
    }

    #[test]
    fn an_option_without_its_value_is_left_to_the_client() {
        assert_eq!(Arguments::new(vec!["--settings".into()]).value(&["--settings"]), None);
    }
}
