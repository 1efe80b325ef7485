//! Lines that the agent writes into one call after another, such as the trailer of its commits or the set-up of its
//! scripts. A call is listed only by its start, which would lose them.

use serde::{Deserialize, Serialize};

use super::{Step, recency_weight};

const MAX_LINES: usize = 200;
/// Of one text, only so many lines at each end are noted. What lies between is its own.
const LINES_AT_AN_END: usize = 8;
/// A shorter line is syntax, and a longer one is data.
const LINE_BYTES: std::ops::RangeInclusive<usize> = 25..=240;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct Habits(Vec<WrittenLine>);

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
struct WrittenLine {
    text: String,
    /// In how many calls it was, and when last.
    times: u32,
    last: Step,
}

impl Habits {
    /// Notes the lines of an argument, if it has several.
    pub(crate) fn note(&mut self, argument: &str, now: Step) {
        if !argument.trim().contains('\n') {
            return;
        }
        let lines: Vec<&str> =
            argument.lines().map(str::trim).filter(|line| LINE_BYTES.contains(&line.len())).collect();
        let (start, rest) = lines.split_at(lines.len().min(LINES_AT_AN_END));
        for &text in start.iter().chain(&rest[rest.len().saturating_sub(LINES_AT_AN_END)..]) {
            match self.0.iter_mut().find(|line| line.text == text) {
                Some(line) => {
                    (line.times, line.last) = (line.times.saturating_add((line.last != now).into()), now)
                }
                None => self.0.push(WrittenLine { text: text.to_owned(), times: 1, last: now }),
            }
        }
        while self.0.len() > MAX_LINES
            && let Some(least) = (0..self.0.len()).min_by_key(|index| self.0[*index].worth(now))
        {
            self.0.remove(least);
        }
    }

    /// The lines that were in more than one call, each with its worth.
    pub(crate) fn recurring(&self, now: Step) -> impl Iterator<Item = (&str, u64)> {
        self.0.iter().filter(|line| line.times > 1).map(move |line| (line.text.as_str(), line.worth(now)))
    }
}

impl WrittenLine {
    fn worth(&self, now: Step) -> u64 {
        (1_000.0 * f64::from(self.times) * recency_weight(now, self.last, 100.0)) as u64
    }
}
