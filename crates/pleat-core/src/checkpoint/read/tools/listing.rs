//! Recovers a file's exact lines from the output of a read: no line numbers, notices or truncation marks.

use std::sync::LazyLock;

use regex::Regex;

use super::ReadRange;
use crate::text::pattern::pattern;

/// Lines that follow one another in a file.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct Passage<'a> {
    pub(crate) first_line: Option<usize>,
    pub(crate) lines: Vec<&'a str>,
}

/// A line that a client put in place of some of the file, or in front of it.
static NOTICE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"(?:tokens|chars) truncated…|<response clipped>|(?:lines|characters) truncated\]|\[\.\.\. omitted ",
        r"|(?m:^(?:\[[0-9]+ more lines|\[Showing lines|Total output lines: |Warning: truncated output|\(no output\)",
        r"|</?output_(?:head|tail)>|</?elided_chars>|Read image file|<system-reminder>))",
    ))
});

/// Some tools stop here without saying so.
const SILENT_LINE_LIMIT: usize = 2_000;

/// Whether `output` only says that the file is as an earlier read showed it.
pub(crate) fn is_unchanged_notice(output: &str) -> bool {
    const LONGEST_NOTICE: usize = 500;
    let says_so = |lower: String| {
        let opening = lower.split("unchanged since").next().unwrap_or_default();
        opening.len() < lower.len() && !opening.trim().contains(['\n', '\t', '→'])
    };
    output.len() <= LONGEST_NOTICE && says_so(output.to_lowercase())
}

impl ReadRange {
    /// The passages in `output`, and whether they are all of the file.
    pub(crate) fn passages(self, output: &str) -> (Vec<Passage<'_>>, bool) {
        let is_cut = NOTICE.is_match(output);
        let lines =
            output.split_terminator('\n').map(|line| (!is_cut || !NOTICE.is_match(line)).then_some(line));
        let mut passages = if self.may_be_numbered && is_numbered(output) {
            // One client writes `12: text`; the one with this heading writes `12:text`, through a terminal.
            numbered(lines, output.starts_with("[File: "))
        } else {
            plain(lines, self.first_line)
        };
        passages.retain(|passage| passage.lines.iter().any(|line| !line.trim().is_empty()));
        let is_all = matches!(passages.as_slice(), [only] if only.lines.len() != SILENT_LINE_LIMIT);
        (passages, self.is_whole && is_all && !is_cut)
    }
}

fn plain<'a>(lines: impl Iterator<Item = Option<&'a str>>, first_line: Option<usize>) -> Vec<Passage<'a>> {
    let mut passages = vec![Passage { first_line, lines: Vec::new() }];
    for line in lines {
        let Some(last) = passages.last_mut() else { break };
        match line {
            Some(line) => last.lines.push(line),
            None => {
                // A blank line sets a notice off from the text.
                last.lines.pop_if(|line| line.is_empty());
                passages.push(Passage::default());
            }
        }
    }
    // This warning introduces output whose middle is gone.
    passages.retain(|passage| !passage.lines.iter().take(2).any(|line| *line == "<warning>"));
    passages.retain(|passage| !matches!(passage.lines[..], [line] if line.ends_with("characters elided")));
    passages
}

fn numbered<'a>(lines: impl Iterator<Item = Option<&'a str>>, is_terminal: bool) -> Vec<Passage<'a>> {
    let mut passages: Vec<Passage<'a>> = Vec::new();
    let (mut expected, mut blanks) = (None, 0);
    for line in lines {
        let Some((number, separator, mut text)) = line.and_then(split_number) else {
            // Plain `nl` gives blank lines no number.
            blanks += 1;
            expected = expected.filter(|_| line.is_some_and(|line| line.trim().is_empty()));
            continue;
        };
        if is_terminal {
            text = text.strip_suffix('\r').unwrap_or(text);
        } else if separator == ':' || separator == '|' {
            text = text.strip_prefix(' ').unwrap_or(text);
        }
        match passages.last_mut().filter(|_| expected == Some(number)) {
            Some(passage) => passage.lines.extend(std::iter::repeat_n("", blanks).chain([text])),
            None => passages.push(Passage { first_line: Some(number), lines: vec![text] }),
        }
        (expected, blanks) = (number.checked_add(1), 0);
    }
    passages
}

/// Whether the lines count upwards, after a heading of a few lines at most.
fn is_numbered(output: &str) -> bool {
    let lines = output.lines().filter(|line| !line.trim().is_empty()).take(6);
    let numbers: Vec<_> = lines.map(split_number).collect();
    matches!(
        numbers[..],
        [Some((_, '\t' | '→', _))] | [None, Some((1, ..))] | [None, Some((1, ..)), None, None, None]
    ) || numbers.windows(2).any(|pair| matches!(pair, [Some(a), Some(b)] if a.0.checked_add(1) == Some(b.0)))
}

fn split_number(line: &str) -> Option<(usize, char, &str)> {
    let line = line.trim_start_matches(' ');
    let (digits, rest) = line.split_at(line.find(|c: char| !c.is_ascii_digit())?);
    let separator = rest.chars().next().filter(|c| ['\t', '→', ':', '|'].contains(c))?;
    Some((digits.parse().ok()?, separator, &rest[separator.len_utf8()..]))
}
