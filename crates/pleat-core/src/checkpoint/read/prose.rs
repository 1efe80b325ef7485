//! The shape of a text: its sentences and paragraphs, whether it is prose, and what a short answer to it answers.

use std::borrow::Cow;
use std::ops::Range;

/// A paragraph shorter than this is a heading or a lead-in, and goes with the next.
const SHORTEST_PARAGRAPH: usize = 60;
/// A longer paragraph is parted at a line's end, or failing that at a space.
const LONGEST_PARAGRAPH: usize = 700;
/// The most that is kept of what an answer refers to.
const QUESTION_BYTES: usize = 1_600;
/// A message of up to this many characters cannot be understood without the question before it.
const SHORT_ANSWER_CHARS: usize = 60;
/// The same, for one that opens like an answer.
const OPENING_ANSWER_CHARS: usize = 240;

const ASSENTS: &str = "yes yeah yep yup y no nope n ok okay sure agreed approved correct exactly proceed lgtm si sí oui ja nein non да нет";
const CHOICES: &str =
    "both neither either option options approach first second third fourth last former latter all a b c d";

/// The sentences of one line.
pub(crate) fn sentences(line: &str) -> impl Iterator<Item = &str> {
    let mut rest = line.trim();
    std::iter::from_fn(move || {
        let ends = rest.char_indices().map(|(at, c)| (at + c.len_utf8(), c));
        let is_end = |(end, c): &(usize, char)| {
            matches!(c, '。' | '！' | '？') || (matches!(c, '.' | '!' | '?') && rest[*end..].starts_with(' '))
        };
        let (sentence, after) = rest.split_at({ ends }.find(is_end).map_or(rest.len(), |(end, _)| end));
        rest = after.trim_start();
        (!sentence.is_empty()).then_some(sentence)
    })
}

/// Whether `text` is mostly words, unlike code, data and logs.
pub(crate) fn is_prose(text: &str) -> bool {
    let is_symbol = |byte: &u8| {
        matches!(byte, b'0'..=b'9' | b'{' | b'}' | b'[' | b']' | b'<' | b'>' | b'=' | b'_' | b'/' | b'\\')
            || matches!(byte, b'"' | b':' | b';' | b'|' | b'$' | b'#' | b'@')
    };
    text.bytes().filter(is_symbol).count() * 7 <= text.len() && !text.trim_start().starts_with("//")
}

/// Where the paragraphs of `text` are. A block of fenced code is one paragraph, however long.
pub(crate) fn paragraphs(text: &str) -> Vec<Range<usize>> {
    let (mut all, mut start, mut end, mut is_fenced) = (Vec::new(), 0, 0, false);
    let mut close = |start: &mut usize, end: usize| {
        let piece = &text[*start..end];
        let from = end - piece.trim_start_matches(['\r', '\n']).len();
        let to = *start + piece.trim_end().len();
        all.extend((from < to).then_some(from..to));
        *start = end;
    };
    for line in text.split_inclusive('\n') {
        let is_fence = line.trim_start().starts_with("```");
        let is_long_enough = end - start >= SHORTEST_PARAGRAPH;
        let is_full = end - start + line.len() > LONGEST_PARAGRAPH;
        if !is_fenced && is_long_enough && (is_fence || is_full || line.trim().is_empty()) {
            close(&mut start, end);
        }
        is_fenced ^= is_fence;
        end += line.len();
        while !is_fenced && !is_fence && end - start > 2 * LONGEST_PARAGRAPH {
            let piece = &text[start..text.floor_char_boundary(start + LONGEST_PARAGRAPH)];
            let stop = piece.rfind(". ").map(|at| at + 1).filter(|at| *at > SHORTEST_PARAGRAPH);
            let length =
                stop.or(piece.rfind(' ').filter(|at| *at > SHORTEST_PARAGRAPH)).unwrap_or(piece.len());
            let at = start + length;
            close(&mut start, at);
        }
        if is_fence && !is_fenced {
            close(&mut start, end);
        }
    }
    close(&mut start, end);
    all
}

/// Whether `message` says too little to be understood without `reply`, which came before it.
pub(crate) fn is_answer_to(message: &str, reply: &str) -> bool {
    let length = message.chars().take(OPENING_ANSWER_CHARS + 1).count();
    let end = &reply[reply.floor_char_boundary(reply.len().saturating_sub(LONGEST_PARAGRAPH))..];
    let assents = || {
        words(message).next().is_some_and(|word| is_among(word, ASSENTS))
            || message.starts_with(['好', '是', '对', '對'])
    };
    (length <= SHORT_ANSWER_CHARS && asks(end))
        || (length <= OPENING_ANSWER_CHARS
            && (assents() || (chooses(message) && reply.lines().any(is_option))))
}

/// The indices of those `paragraphs` of `reply` that `answer` refers to: the last question, or failing that the last
/// paragraph, and the options if it picks among them.
pub(crate) fn answered(answer: &str, reply: &str, paragraphs: &[Range<usize>]) -> Vec<usize> {
    let text = |index: usize| &reply[paragraphs[index].clone()];
    let newest_first = || (0..paragraphs.len()).rev();
    let Some(question) = newest_first().take(3).find(|index| asks(text(*index))).or(newest_first().next())
    else {
        return Vec::new();
    };
    // "Shall I go ahead?" says nothing without what comes before it.
    let is_bare = text(question).len() < SHORTEST_PARAGRAPH;
    let wants_options =
        chooses(answer) || is_bare || !words(answer).next().is_some_and(|word| is_among(word, ASSENTS));
    let options = newest_first().filter(|index| wants_options && text(*index).lines().any(is_option));
    let limit = if chooses(answer) { QUESTION_BYTES } else { QUESTION_BYTES / 2 };
    let (mut chosen, mut bytes) = (vec![question], 0);
    for index in question.checked_sub(1).filter(|_| is_bare).into_iter().chain(options) {
        if !chosen.contains(&index) && bytes < limit {
            bytes += text(index).len();
            chosen.push(index);
        }
    }
    chosen
}

fn asks(text: &str) -> bool {
    text.contains('？')
        || text
            .match_indices('?')
            .any(|(at, _)| !text[at + 1..].starts_with(|c: char| c.is_alphanumeric() || c == '.'))
}

/// Whether `message` opens by picking from a list: "2", "the second one", "do B and C".
fn chooses(message: &str) -> bool {
    let is_label = |word: &str| word.len() <= 2 && word.bytes().all(|byte| byte.is_ascii_digit());
    let is_choice = |word: &str| word != "a" && is_among(word, CHOICES);
    words(message).take(6).any(|word| is_label(word) || is_choice(word))
        || message.trim() == "a"
        || message.contains('第')
}

/// Whether `line` opens like an entry of a list of options: `1.`, `b)`, `- `, `**Option A`.
fn is_option(line: &str) -> bool {
    let label = line.trim_start_matches([' ', '#', '*', '(', '|']);
    let after = label.trim_start_matches(|c: char| c.is_ascii_alphanumeric());
    ((1..=2).contains(&(label.len() - after.len())) && after.starts_with(['.', ')', ':', '、']))
        || ["Option ", "Approach ", "方案", "- "].iter().any(|start| label.starts_with(start))
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '\'').filter(|word| !word.is_empty())
}

fn is_among(word: &str, list: &str) -> bool {
    let word = word.to_lowercase();
    list.split(' ').any(|listed| listed == word)
}

/// What the agent says in `text`: not its thinking aloud, nor the JSON that some harnesses make it answer in.
pub(crate) fn statement(text: &str) -> Cow<'_, str> {
    let thought = ["thinking", "think"].iter().find_map(|tag| {
        text.trim_start().strip_prefix(&format!("<{tag}>"))?.split_once(&format!("</{tag}>"))
    });
    let text = thought.map_or(text, |(_, said)| said).trim();
    let only_field = || {
        let fields: serde_json::Map<String, serde_json::Value> = serde_json::from_str(text).ok()?;
        let is_speech =
            |name: &str| fields.len() == 1 && ["message", "response", "reply", "text"].contains(&name);
        fields.iter().find(|(name, _)| is_speech(name))?.1.as_str().map(str::to_owned)
    };
    only_field().map_or(text.into(), Cow::Owned)
}
