//! Parts the texts of a message among their speakers.

use super::convention::{Mark, Place};
use super::results::{result_heading, wrapped_words};
use super::{INJECTION_TAGS, Row, Speaker, Speakers, Utterance};
use crate::history::message::{Message, Part, Role};
use crate::history::written_call;

/// One text, parted into the marked blocks at its two ends and what they leave.
pub(super) struct SplitText<'a> {
    pub(super) blocks: Vec<Utterance<'a>>,
    pub(super) rest: &'a str,
}

impl Speakers {
    /// The utterances in the texts of `message`, apart from its results. All that the person typed as a request is
    /// one utterance, which comes last. A call's output comes first.
    pub(crate) fn in_texts<'a>(
        &'a self,
        previous: Option<&'a Message>,
        message: &'a Message,
    ) -> Vec<Utterance<'a>> {
        let named =
            |row: &Row<'_>| matches!(row.mark, Mark::Name(name) if message.name.as_deref() == Some(name));
        let mut unmarked = match (message.role, self.rows().find(named)) {
            (Role::Assistant, _) => return Vec::new(),
            (_, Some(row)) => row.speaker,
            (Role::System, None) => Speaker::Client,
            (_, None) => Speaker::Person,
        };
        let (mut all, mut parts) = (Vec::new(), message.parts.iter());
        let mut before =
            previous.filter(|it| it.role != Role::Assistant).and_then(last_text).unwrap_or_default();
        while let Some(part) = parts.next() {
            let text = match part {
                Part::Text(text) => text.as_str(),
                Part::Result(result) => {
                    before = &result.text;
                    continue;
                }
                Part::Media(media) => {
                    all.push(Utterance::new(unmarked, media.kind.placeholder()));
                    continue;
                }
                _ => continue,
            };
            if let Some((tool, output)) = result_heading(text) {
                let output = if output.trim().is_empty() { next_text(&mut parts) } else { output };
                all.extend(self.in_written_result(tool, output));
                // These clients wrap all that the person types, so what follows unwrapped is more output.
                unmarked = Speaker::Tool;
            } else if self.answers_a_command(previous, text) {
                all.push(Utterance::new(Speaker::Tool, text));
            } else {
                let SplitText { blocks, rest } = self.split(text);
                let whole = self.by_position(rest, before, previous.is_none());
                let rest = whole.unwrap_or_else(|| Utterance::new(unmarked, rest));
                self.skip_rest_of_block(blocks.last(), &mut parts);
                all.extend(blocks.into_iter().chain([rest]).map(|utterance| self.unwrapped(utterance)));
            }
            // A reminder may come between a command and its prompt.
            if !text.starts_with("<system-reminder>") {
                before = text;
            }
        }
        with_one_request(all, message.name.as_deref())
    }

    /// Peels the marked blocks off both ends of `text`.
    pub(super) fn split<'a>(&'a self, text: &'a str) -> SplitText<'a> {
        let (mut rest, mut blocks) = (text, Vec::new());
        while let Some((block, after)) = self.leading_block(rest.trim_start()) {
            blocks.push(block);
            rest = after.trim_start_matches(['\r', '\n']);
        }
        let mut trailing = self.split_end(rest);
        blocks.append(&mut trailing.blocks);
        SplitText { blocks, rest: trailing.rest }
    }

    /// Peels the marked blocks off the end of `text`.
    pub(super) fn split_end<'a>(&'a self, mut text: &'a str) -> SplitText<'a> {
        let mut blocks = Vec::new();
        while let Some((before, block)) = self.trailing_block(text.trim_end()) {
            blocks.push(block);
            text = before.trim_end_matches(['\r', '\n']);
        }
        blocks.reverse();
        SplitText { blocks, rest: text }
    }

    pub(super) fn leading_block<'a>(&'a self, text: &'a str) -> Option<(Utterance<'a>, &'a str)> {
        let tag = text.strip_prefix('<').and_then(|rest| rest.split(['>', ' ']).next());
        let through = |end: &str, from: usize| text[from..].find(end).map(|at| from + at + end.len());
        let element = || through(&format!("</{}>", tag?), 0);
        let of_row = |row: Row<'a>| {
            let length = match row.mark {
                Mark::Tag(name) if tag == Some(name) => element()?,
                Mark::Only(phrase) if text.trim_end() == phrase => text.len(),
                Mark::Between(start, end) if text.starts_with(&**start) => {
                    end.as_ref().and_then(|end| through(end, start.len())).unwrap_or(text.len())
                }
                _ => return None,
            };
            Some(Utterance::by(row, &text[..length]))
        };
        let injected = || tag.filter(|tag| INJECTION_TAGS.contains(tag)).and_then(|_| element());
        let block = (self.rows().find_map(of_row))
            .or_else(|| Some(Utterance::new(Speaker::Client, &text[..injected()?])))
            .or_else(|| reports_a_shell_command(text).then(|| Utterance::new(Speaker::Attachment, text)))?;
        let after = &text[block.text.len()..];
        Some((block, after))
    }

    fn trailing_block<'a>(&'a self, text: &'a str) -> Option<(&'a str, Utterance<'a>)> {
        let element = || {
            let (_, tag) = text.strip_suffix('>')?.rsplit_once("</")?;
            let opening = format!("\n<{tag}");
            let is_whole_name = |(at, _): &(usize, &str)| text[at + opening.len()..].starts_with(['>', ' ']);
            text.rmatch_indices(&opening).find(is_whole_name).map(|(at, _)| at + 1)
        };
        let between = |row: Row<'_>| match row.mark {
            Mark::Between(start, Some(end)) if end.len() > 1 && text.ends_with(&**end) => {
                text.rfind(&format!("\n{start}")).map(|at| at + 1)
            }
            _ => None,
        };
        let (before, block) = text.split_at(element().or_else(|| self.rows().find_map(between))?);
        let (block, after) = self.leading_block(block)?;
        after.is_empty().then_some((before, block))
    }

    /// An unmarked `text` that is known by its place: after the text `before`, or first in its history.
    fn by_position<'a>(&'a self, text: &'a str, before: &'a str, is_first: bool) -> Option<Utterance<'a>> {
        self.rows().find_map(|row| match row.mark {
            Mark::After(start) => {
                let named = before.strip_prefix(&**start)?.split(['<', ' ', '\n']).next();
                Some(Utterance { given_name: named, ..Utterance::new(row.speaker, text) })
            }
            Mark::First(phrase) if is_first && text == phrase => Some(Utterance::by(row, text)),
            _ => None,
        })
    }

    fn answers_a_command(&self, previous: Option<&Message>, text: &str) -> bool {
        let text = text.trim();
        let is_marked =
            |row: Row<'_>| matches!(row.mark, Mark::AfterCommand(start) if text.starts_with(&**start));
        (text.ends_with("\nbash-$") || self.rows().any(is_marked))
            && previous.and_then(written_call::in_message).is_some()
    }

    /// Passes over the later texts that belong to `block`, if one of them closes it.
    fn skip_rest_of_block(&self, block: Option<&Utterance<'_>>, parts: &mut std::slice::Iter<'_, Part>) {
        let Some(block) = block.filter(|block| block.speaker == Speaker::Attachment) else { return };
        let awaited = self.rows().find_map(|row| match row.mark {
            Mark::Between(start, Some(end)) if block.text.trim() == start => Some(end),
            _ => None,
        });
        let closes =
            |part: &Part| matches!((part, awaited), (Part::Text(text), Some(end)) if text.contains(&**end));
        if let Some(last) = awaited.and_then(|_| parts.clone().position(closes)) {
            parts.nth(last);
        }
    }

    /// The person's words alone, if `utterance` is a client's wrapping of them.
    pub(super) fn unwrapped<'a>(&'a self, utterance: Utterance<'a>) -> Utterance<'a> {
        let std::borrow::Cow::Borrowed(text) = utterance.text else { return utterance };
        let inner = match utterance.speaker {
            Speaker::Client | Speaker::Person | Speaker::Tool => {
                let note = text.trim().strip_prefix("<system-reminder>");
                note.and_then(|note| note.strip_suffix("</system-reminder>")).unwrap_or(text).trim()
            }
            _ => return utterance,
        };
        let words = self.rows().filter_map(|row| match row.mark {
            // Where the wrapping is an element, a person may have typed it, and more after it.
            Mark::Wrapped(Place::Message, _, end) if end.ends_with('>') && !inner.ends_with(&**end) => None,
            Mark::Wrapped(Place::Message, start, end) if inner.starts_with(&**start) => {
                wrapped_words(inner, start, end)
            }
            _ => None,
        });
        words
            .min_by_key(|words| words.len())
            .map_or(utterance, |words| Utterance::new(Speaker::Person, words))
    }
}

/// `utterances` without blank ones, and with the pieces of the person's request joined at the end.
fn with_one_request<'a>(utterances: Vec<Utterance<'a>>, name: Option<&'a str>) -> Vec<Utterance<'a>> {
    // An empty output still says that its call was answered.
    let is_output =
        |index: usize, utterance: &Utterance<'_>| index == 0 && utterance.speaker == Speaker::Tool;
    let kept = utterances
        .into_iter()
        .enumerate()
        .filter(|(index, it)| is_output(*index, it) || !it.text.trim().is_empty());
    let utterances: Vec<_> = kept.map(|(_, utterance)| utterance).collect();
    let command = slash_command(&utterances).map(|command| Utterance::new(Speaker::Person, command));
    let (typed, mut others): (Vec<_>, Vec<_>) =
        command.into_iter().chain(utterances).partition(Utterance::is_request);
    others.extend(typed.into_iter().reduce(|mut all, next| {
        all.text.to_mut().extend(["\n", &next.text]);
        all
    }));
    for utterance in others.iter_mut().filter(|it| matches!(it.speaker, Speaker::Person | Speaker::Agent)) {
        utterance.given_name = name.or(utterance.given_name);
    }
    others
}

/// A slash command as it was typed, if it is a request: it has arguments, or stands for a prompt. Any other only
/// operates the client, which then writes the command's name before its message.
fn slash_command(utterances: &[Utterance<'_>]) -> Option<String> {
    let element = |tag: &str| {
        utterances.iter().filter(|it| it.speaker == Speaker::Client).enumerate().find_map(|(index, block)| {
            let content = block.text.strip_prefix('<')?.strip_prefix(tag)?.strip_prefix('>')?;
            Some((index, content.rsplit_once("</")?.0))
        })
    };
    let (position, name) = element("command-name")?;
    match element("command-args").filter(|(_, arguments)| !arguments.trim().is_empty()) {
        Some((_, arguments)) => Some(format!("{name} {arguments}")),
        None => element("command-message").filter(|(at, _)| *at < position).map(|_| name.to_owned()),
    }
}

fn last_text(message: &Message) -> Option<&str> {
    message.parts.last().and_then(|part| match part {
        Part::Text(text) => Some(text.as_str()),
        Part::Result(result) => Some(&result.text),
        _ => None,
    })
}

/// Takes the next of `parts` if it is a text.
fn next_text<'a>(parts: &mut std::slice::Iter<'a, Part>) -> &'a str {
    let Some(Part::Text(text)) = parts.as_slice().first() else { return "" };
    parts.next();
    text
}

/// pi's report of a command that the person ran: "Ran `ls`", then the output.
fn reports_a_shell_command(text: &str) -> bool {
    let output = text.strip_prefix("Ran `").and_then(|rest| rest.split_once("`\n"));
    let is_status = |line: &str| {
        ["```", "(no output)", "(command cancelled)"].contains(&line)
            || line.starts_with("Command exited")
            || line.starts_with("[Output truncated")
    };
    output.is_some_and(|(_, output)| {
        (output.starts_with("```\n") || output.starts_with("(no output)"))
            && output.trim_end().lines().next_back().is_some_and(is_status)
    })
}
