//! What the user typed: each message, numbered and in order, with a line on how the assistant answered.

use std::collections::BTreeMap;

use super::{SectionInputs, SectionText};
use crate::checkpoint::Layout;
use crate::checkpoint::abridged::one_line;
use crate::checkpoint::ledger::user_messages::{
    OLD_PASTE_CHARS, REPLY_CHARS, UserMessage, UserMessages, WHOLE_MESSAGE_CHARS,
};
use crate::checkpoint::read::rules;
use crate::checkpoint::write::page::{Page, Room};
use crate::text::count::TokenCounter;
use crate::units::Tokens;

const PREFACE: &str =
    "What the user typed, verbatim, oldest first; → is how you answered. Rules here still hold.";
/// Up to this size, rules take their room ahead of every other section.
const MAX_RULES_SIZE: Tokens = Tokens(1_500);
/// The section's tags and preface, with some to spare.
const FRAME_SIZE: Tokens = Tokens(60);

pub(super) fn write(inputs: &SectionInputs<'_>, room: &mut Room<'_>) -> SectionText {
    let messages = &inputs.ledger.user_messages;
    let fitter = MessageFitter { messages: &messages.kept, layout: inputs.layout };
    // The live request is shown after the sections, and so not here.
    let live = messages.kept.last().filter(|_| inputs.live_request.is_some());
    let mut by_worth = messages.indices_by_worth();
    by_worth.retain(|index| live.is_none() || index + 1 < messages.kept.len());
    SectionText::framed(room, "user-messages", PREFACE, |room| {
        let mut shown = fitter.choose(&by_worth, room);
        let mut is_clipped = shown.values().any(|message| message.has_only_rules);
        for &index in by_worth.iter().filter(|index| fitter.may_be_the_task(**index)) {
            if let Some(message) = shown.get_mut(&index) {
                is_clipped |= !fitter.enlarge(index, message, room);
            }
        }
        let mut section = SectionText::default();
        shown.values().for_each(|message| section.add(&message.page));
        if let Some(progress) = live.and_then(progress_on).filter(|page| room.take(page)) {
            section.add(&progress);
        }
        section
            .omit(messages.total().saturating_sub(usize::from(live.is_some()) + shown.len()), "user message");
        section.left_out.extend(is_clipped.then(|| "the middle of long messages".to_owned()));
        section
    })
}

/// What the section needs for the first request and the rules alone.
pub(crate) fn rules_size(messages: &UserMessages, counter: &dyn TokenCounter) -> Tokens {
    let room = Room::new(counter, Tokens::ZERO);
    let mut rules = Tokens::ZERO;
    for message in messages.kept.iter().filter(|message| message.number > 1 && message.is_standing_rule()) {
        rules += room.cost(&rules_of(message));
        if rules >= MAX_RULES_SIZE {
            break;
        }
    }
    let first = messages.kept.first().map_or(Tokens::ZERO, |first| {
        room.cost(&with_reply(&messages.kept, 0, &first.text.shortened(OLD_PASTE_CHARS).show("")))
    });
    // The first request is whole only if it takes at most half of the section.
    (FRAME_SIZE + first + rules.max(first)).min(MAX_RULES_SIZE)
}

/// Decides how much of each message is shown.
struct MessageFitter<'a> {
    messages: &'a [UserMessage],
    layout: &'a Layout<'a>,
}

/// A message as it will be shown.
struct ShownMessage {
    page: Page,
    cost: Tokens,
    has_only_rules: bool,
}

impl MessageFitter<'_> {
    /// The messages that there is room for, by index. The sentences that state rules get their room before any
    /// message but the first is shown whole.
    fn choose(&self, by_worth: &[usize], room: &mut Room<'_>) -> BTreeMap<usize, ShownMessage> {
        let (first, later) = by_worth.split_at(usize::from(by_worth.first() == Some(&0)));
        let mut shown = BTreeMap::new();
        shown.extend(first.iter().filter_map(|&index| Some((index, self.short_form(index, room)?))));
        for &index in later.iter().filter(|index| self.messages[**index].is_standing_rule()) {
            let page = rules_of(&self.messages[index]);
            let cost = room.cost(&page);
            shown.extend(
                room.spend(cost).then_some((index, ShownMessage { page, cost, has_only_rules: true })),
            );
        }
        for &index in later {
            let rules_cost = shown.get(&index).map_or(Tokens::ZERO, |rules| rules.cost);
            room.refund(rules_cost);
            match self.short_form(index, room) {
                Some(whole) => _ = shown.insert(index, whole),
                None => _ = room.spend(rules_cost),
            }
        }
        shown
    }

    /// The message whole, or a paste by its ends, if there is room. Only the first request is cut to fit, and
    /// at first to half of the room, so that it cannot crowd out the rules.
    fn short_form(&self, index: usize, room: &mut Room<'_>) -> Option<ShownMessage> {
        let (message, before) = (&self.messages[index], room.left());
        let text =
            message.text.shortened(if message.is_paste { OLD_PASTE_CHARS } else { WHOLE_MESSAGE_CHARS });
        let hint = self.layout.hint(message.handle.as_ref());
        let page_of = |text: &str| with_reply(self.messages, index, text);
        let page = if message.number == 1 {
            let fit = |room: &mut Room<'_>| room.fit(&text, &hint, page_of);
            room.within(before / 2, fit).or_else(|| fit(room))?.page
        } else {
            Some(page_of(&text.show(&hint))).filter(|page| room.take(page))?
        };
        Some(ShownMessage { page, cost: before - room.left(), has_only_rules: false })
    }

    fn may_be_the_task(&self, index: usize) -> bool {
        let message = &self.messages[index];
        let is_recent = index + 2 >= self.messages.len();
        let is_short_with_rules = message.has_rule_words && message.text.chars() <= 2 * WHOLE_MESSAGE_CHARS;
        message.number == 1 || (message.is_paste && (is_recent || is_short_with_rules))
    }

    /// Gives `shown` as much more of its message as there is room for, and says whether that is all of it.
    fn enlarge(&self, index: usize, shown: &mut ShownMessage, room: &mut Room<'_>) -> bool {
        let message = &self.messages[index];
        let hint = self.layout.hint(message.handle.as_ref());
        room.refund(shown.cost);
        let Some(fitted) = room.fit(&message.text, &hint, |text| with_reply(self.messages, index, text))
        else {
            room.spend(shown.cost);
            return false;
        };
        shown.page = fitted.page;
        fitted.is_whole
    }
}

/// `text`, as the message at `index`, with the assistant's reply to it.
fn with_reply(messages: &[UserMessage], index: usize, text: &str) -> Page {
    let (message, age) = (&messages[index], messages.len() - 1 - index);
    // The first request is shown in the smallest budgets, where a long reply would displace it.
    let limit = REPLY_CHARS[age.min(2)].min(if message.number == 1 { REPLY_CHARS[1] } else { usize::MAX });
    let reply = match (one_line(&message.reply, limit), message.ended_in_call) {
        (reply, false) if reply.is_empty() && age == 0 => "(taken up after this checkpoint)".to_owned(),
        (reply, false) if reply.is_empty() => "(taken up with the next message)".to_owned(),
        (reply, true) if reply.is_empty() => "(tool calls)".to_owned(),
        (reply, true) => format!("{reply} (then tool calls)"),
        (reply, false) => reply,
    };
    numbered(message, text, &reply)
}

/// Only the sentences of `message` that state rules.
fn rules_of(message: &UserMessage) -> Page {
    numbered(message, &rules::excerpt(&message.text.show("")), "(noted)")
}

fn numbered(message: &UserMessage, text: &str, reply: &str) -> Page {
    let number = Page::default().text(&format!("{} ", message.number));
    number.open("user").text(text).close("user").text("→ ").line(reply)
}

/// What the assistant has said so far about the live request.
fn progress_on(live: &UserMessage) -> Option<Page> {
    let heading = format!("{} is the latest request, given below.", live.number);
    (!live.reply.is_empty()).then(|| Page::of_line(&heading).text("→ (so far) ").line(&live.reply))
}
