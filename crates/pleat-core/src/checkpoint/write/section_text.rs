//! A section as it was written, with a count of what did not fit.

use std::cmp::Reverse;

use foldhash::HashMap;

use super::page::{FittedText, Page, Room};
use crate::units::Tokens;

/// One section of the checkpoint, cut to its room.
#[derive(Debug, Default)]
pub(super) struct SectionText {
    pub(super) page: Page,
    /// What did not fit, such as `3 user messages`.
    pub(super) left_out: Vec<String>,
}

impl SectionText {
    /// Puts what `fill` writes between two tags, after `preface`. With no content, nothing is spent.
    pub(super) fn framed(
        room: &mut Room<'_>,
        tag: &str,
        preface: &str,
        fill: impl FnOnce(&mut Room<'_>) -> Self,
    ) -> Self {
        let opening = Page::of_line("").open(tag).line("").line(preface);
        let frame = room.cost(&opening.clone().close(tag));
        let mut section = room.within(room.left() - frame, fill);
        if !section.page.content().is_empty() {
            room.spend(frame);
            section.page = opening.then(&section.page).close(tag);
        }
        section
    }

    pub(super) fn add(&mut self, page: &Page) {
        self.page = std::mem::take(&mut self.page).then(page);
    }

    /// Adds `page`, or notes that `what` did not fit.
    pub(super) fn add_or_omit(&mut self, page: Option<Page>, what: &str) {
        match page {
            Some(page) => self.add(&page),
            None => self.left_out.push(what.to_owned()),
        }
    }

    /// Adds as much of `what` as did fit, and notes any loss.
    pub(super) fn add_fitted(&mut self, fitted: Option<FittedText>, what: &str) {
        self.left_out
            .extend(fitted.as_ref().filter(|fitted| !fitted.is_whole).map(|_| format!("part of {what}")));
        self.add_or_omit(fitted.map(|fitted| fitted.page), what);
    }

    /// Adds as many of `lines` as fit, chosen by the worth that each comes with and shown in their own order.
    /// Returns how many did not fit.
    pub(super) fn add_list(&mut self, room: &mut Room<'_>, title: &str, lines: &[(String, u64)]) -> usize {
        let title = Page::of_line(title);
        let mut title_cost = room.cost(&title);
        let mut by_worth: Vec<usize> = (0..lines.len()).collect();
        by_worth.sort_by_key(|at| Reverse(lines[*at].1));
        let mut chosen = Vec::new();
        for at in by_worth {
            let line = Page::of_line(&lines[at].0);
            if !room.spend(room.cost(&line) + title_cost) {
                break;
            }
            title_cost = Tokens::ZERO;
            chosen.push((at, line));
        }
        chosen.sort_by_key(|(at, _)| *at);
        if !chosen.is_empty() {
            self.add(&chosen.iter().fold(title, |page, (_, line)| page.then(line)));
        }
        lines.len() - chosen.len()
    }

    /// Adds as many of the first `words` as fit, each on the line of the group that it comes with. Returns how many
    /// did not fit.
    pub(super) fn add_groups<'a>(
        &mut self,
        room: &mut Room<'_>,
        words: impl ExactSizeIterator<Item = (&'a str, &'a str)>,
        heading_of: impl Fn(&'a str) -> String,
    ) -> usize {
        let (mut lines, mut line_of_group) = (Vec::<String>::new(), HashMap::default());
        let mut left_out = words.len();
        for (group, word) in words {
            let heading = (!line_of_group.contains_key(group)).then(|| heading_of(group) + ":");
            let heading_cost = heading.as_ref().map_or(Tokens::ZERO, |line| room.cost(&Page::of_line(line)));
            let word = format!(" {word}");
            if !room.spend(heading_cost + room.cost_of_text(&word)) {
                break;
            }
            let line = *line_of_group.entry(group).or_insert(lines.len());
            lines.extend(heading);
            lines[line] += &word;
            left_out -= 1;
        }
        lines.iter().for_each(|line| self.add(&Page::of_line(line)));
        left_out
    }

    /// Notes that `count` of `what` did not fit.
    pub(super) fn omit(&mut self, count: usize, what: &str) {
        if count > 0 {
            self.left_out.push(format!("{count} {what}{}", if count == 1 { "" } else { "s" }));
        }
    }
}
