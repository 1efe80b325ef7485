//! Decides how much of each entry of the dialogue is shown.
//!
//! The first request and the rules come first. Then people's messages and the paragraphs of statements compete by
//! their worth. A message is shown only with what it needs: the question that it answers, and the later messages that
//! bear on its rules.

use std::collections::{HashMap, HashSet};

use super::excerpt::{Extent, SHORT_MESSAGE_BYTES, usual_text, with_hidden_rules};
use super::paragraphs::Statement;
use super::{SectionInputs, live_request_pointer, statement, typed};
use crate::checkpoint::Layout;
use crate::checkpoint::ledger::Step;
use crate::checkpoint::ledger::dialogue::worth::Repetition;
use crate::checkpoint::ledger::dialogue::{Author, Dialogue, PASTE_ENDS_CHARS};
use crate::checkpoint::read::prose::{answered, is_answer_to};
use crate::checkpoint::read::rules::Certainty;
use crate::checkpoint::write::page::Room;
use crate::units::Tokens;

/// A piece of less worth gets only room that no other section wants.
const LEAST_WORTH: f64 = 0.4;
/// How much of the room people's long messages may take before the statements have had theirs.
const SHARE_OF_LONG_MESSAGES: f64 = 0.55;
const BYTES_PER_TOKEN: u64 = 4;
/// After this many pieces that did not fit, the room is taken to be full.
const MAX_MISFITS: usize = 12;

/// What is shown of one entry.
pub(super) struct ShownEntry {
    pub(super) text: String,
    pub(super) is_whole: bool,
    /// Whether it is shown after the sections, and only pointed to here.
    pub(super) is_live_request: bool,
}

/// Something that can be shown, by the index of its entry.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Piece {
    Message(usize, Extent),
    Paragraph(usize, usize),
}

impl Piece {
    fn includes(self, other: Self) -> bool {
        match (self, other) {
            (Self::Message(index, extent), Self::Message(other, lesser)) => {
                index == other && extent >= lesser
            }
            _ => self == other,
        }
    }
}

struct ChosenMessage {
    extent: Extent,
    text: String,
    cost: Tokens,
}

pub(super) struct Selection<'a> {
    dialogue: &'a Dialogue,
    layout: &'a Layout<'a>,
    messages: HashMap<usize, ChosenMessage>,
    /// One for each entry; empty for a person's.
    statements: Vec<Statement>,
    /// The numbers of the messages after which the agent's own tags are paid for.
    tagged_turns: HashSet<usize>,
    gap: Tokens,
}

impl<'a> Selection<'a> {
    /// What is shown of each entry, paid for from `room`.
    pub(super) fn choose(inputs: &SectionInputs<'a>, room: &mut Room<'_>) -> Vec<Option<ShownEntry>> {
        let (dialogue, now) = (&inputs.ledger.dialogue, inputs.ledger.now);
        let statements = dialogue.entries.iter().map(|entry| Statement::of(entry, inputs.layout)).collect();
        let (messages, tagged_turns, gap) =
            (HashMap::new(), HashSet::new(), room.cost_of_text(super::GAP_LINE));
        let mut selection = Self { dialogue, layout: inputs.layout, messages, statements, tagged_turns, gap };
        let (worths, whole_room) = (dialogue.worths(now), room.left());

        let live = dialogue.live_request.as_ref().filter(|_| inputs.live_request.is_some());
        let live = live.and_then(|live| dialogue.position_of_message(live.number));
        if let Some(index) = live {
            room.spend(room.cost(&live_request_pointer(&dialogue.entries[index])));
            let message =
                ChosenMessage { extent: Extent::Elsewhere, text: String::new(), cost: Tokens::ZERO };
            selection.messages.insert(index, message);
        }
        selection.choose_first_request(room);
        // Where there is room for more than the rules, they leave some to what was said lately.
        let by_worth = dialogue.rules_by_worth(&worths);
        let for_firm_rules = (whole_room / 2).max(super::MAX_RULES_SIZE);
        for (certainty, limit) in [(Certainty::Firm, for_firm_rules), (Certainty::Likely, whole_room / 6)] {
            let has_it = |index: &&usize| {
                dialogue.entries[**index].rules.as_ref().is_some_and(|it| it.certainty == certainty)
            };
            let rules = by_worth.iter().filter(has_it).map(|index| Piece::Message(*index, Extent::Least));
            room.within(limit, |room| selection.add_all(rules, room));
        }
        let question_of_live = live.map(|index| selection.question_before(index)).unwrap_or_default();
        let question_of_tail = inputs.tail.opening_message.as_ref().and_then(|answer| {
            let last = dialogue
                .entries
                .len()
                .checked_sub(1)
                .filter(|last| is_answer_to(answer, &selection.statements[*last].text))?;
            Some(selection.answered_in(last, answer))
        });
        selection.add_all(question_of_live.into_iter().chain(question_of_tail.unwrap_or_default()), room);

        let least_worth = if inputs.has_room_to_spare { 0.0 } else { LEAST_WORTH };
        let mut pieces = selection.pieces(&worths, least_worth, now);
        pieces.retain(|(worth, _)| *worth >= least_worth);
        pieces.sort_by(|a, b| b.0.total_cmp(&a.0));
        let mut for_long_messages = room.left().scaled(SHARE_OF_LONG_MESSAGES).0 * BYTES_PER_TOKEN;
        // Long messages must not leave the other side without a word, so those beyond their share come last.
        pieces.sort_by_cached_key(|(_, piece)| match *piece {
            Piece::Message(index, Extent::Usual) if !selection.is_chosen(*piece) => {
                let entry = &dialogue.entries[index];
                let bytes = if entry.is_paste() { PASTE_ENDS_CHARS } else { entry.text.bytes() };
                for_long_messages = for_long_messages.saturating_sub(bytes as u64);
                for_long_messages == 0 && bytes > SHORT_MESSAGE_BYTES
            }
            _ => false,
        });
        selection.add_all(pieces.into_iter().map(|(_, piece)| piece), room);
        (0..dialogue.entries.len()).map(|index| selection.shown(index)).collect()
    }

    /// Only the first request is cut to fit, and at first to half of the room, so that it cannot crowd out the rules.
    fn choose_first_request(&mut self, room: &mut Room<'_>) {
        let Some(index) = self.dialogue.position_of_message(1) else { return };
        let half = room.left() / 2;
        if !room.within(half, |room| self.add(Piece::Message(index, Extent::Usual), room)) {
            let _ = room.within(half, |room| self.enlarge(index, room)) || self.enlarge(index, room);
        }
    }

    /// Every piece with its worth, the newest first.
    fn pieces(&self, worths: &[f64], least_worth: f64, now: Step) -> Vec<(f64, Piece)> {
        let (mut pieces, mut repetition) = (Vec::new(), Repetition::default());
        for (index, entry) in self.dialogue.entries.iter().enumerate().rev() {
            if entry.is_typed() {
                pieces.push((worths[index], Piece::Message(index, Extent::Usual)));
            }
            if entry.is_paste() {
                pieces.push((self.dialogue.worth_of_middle(index, now), Piece::Message(index, Extent::Most)));
            }
            let statement = &self.statements[index];
            for position in 0..statement.paragraphs.len() {
                let paragraph = statement.paragraph(position);
                let novelty = if worths[index] >= least_worth { repetition.novelty(paragraph) } else { 0.0 };
                let worth = worths[index] * statement.weight_of(position) * novelty;
                pieces.push((worth, Piece::Paragraph(index, position)));
            }
        }
        pieces
    }

    fn add_all(&mut self, pieces: impl Iterator<Item = Piece>, room: &mut Room<'_>) {
        let mut misfits = 0;
        for piece in pieces {
            let fits = match piece {
                // A paste leaves half of what remains to the rest.
                Piece::Message(index, Extent::Most) => {
                    self.add(Piece::Message(index, Extent::Usual), room)
                        && room.within(room.left() / 2, |room| self.enlarge(index, room))
                }
                _ => self.add(piece, room),
            };
            misfits += usize::from(!fits);
            if misfits == MAX_MISFITS {
                break;
            }
        }
    }

    /// Chooses `piece` with all that it needs, if there is room for them together.
    fn add(&mut self, piece: Piece, room: &mut Room<'_>) -> bool {
        let pieces = self.with_its_needs(piece);
        let (mut cost, mut refund, mut messages) = (Tokens::ZERO, Tokens::ZERO, Vec::new());
        let mut opened = Vec::new();
        for &piece in &pieces {
            match piece {
                Piece::Message(index, extent) => {
                    let entry = &self.dialogue.entries[index];
                    let hint = self.layout.hint(entry.handle.as_ref());
                    let text = extent.text_of(entry, &hint);
                    let message =
                        ChosenMessage { extent, cost: room.cost(&typed(entry, &text)) + self.gap, text };
                    cost += message.cost;
                    refund += self.messages.get(&index).map_or(Tokens::ZERO, |earlier| earlier.cost);
                    messages.push((index, message));
                }
                Piece::Paragraph(index, position) => {
                    if !opened.contains(&index) {
                        opened.push(index);
                        cost += self.cost_of_opening(index, room);
                    }
                    cost += self.statements[index].cost_of(position, self.gap, room);
                }
            }
        }
        if !room.spend(cost - refund) {
            return false;
        }
        self.messages.extend(messages);
        for piece in pieces {
            if let Piece::Paragraph(index, position) = piece {
                let entry = &self.dialogue.entries[index];
                self.statements[index].is_chosen[position] = true;
                self.tagged_turns.extend((entry.author == Author::Own).then_some(entry.number));
            }
        }
        true
    }

    /// What a statement costs before any of its paragraphs.
    fn cost_of_opening(&self, index: usize, room: &Room<'_>) -> Tokens {
        let entry = &self.dialogue.entries[index];
        let shares_tags =
            entry.author == Author::Own && entry.name.is_none() && self.tagged_turns.contains(&entry.number);
        match (self.statements[index].is_chosen.contains(&true), entry.author == Author::Own) {
            (true, _) => Tokens::ZERO,
            _ if shares_tags => self.gap,
            (_, true) => self.gap + room.cost(&statement(entry, "")),
            // It also parts the agent's own statements.
            (_, false) => self.gap + room.cost(&statement(entry, "")) * 2,
        }
    }

    /// `piece` and all that it cannot be shown without, as far as they are not chosen yet.
    fn with_its_needs(&self, piece: Piece) -> Vec<Piece> {
        let (mut pieces, mut waiting) = (Vec::new(), vec![piece]);
        while let Some(piece) = waiting.pop() {
            if self.is_chosen(piece) || pieces.iter().any(|listed: &Piece| listed.includes(piece)) {
                continue;
            }
            pieces.retain(|listed| !piece.includes(*listed));
            pieces.push(piece);
            if let Piece::Message(index, _) = piece {
                let amendments = self.dialogue.amendments_of(index);
                waiting.extend(
                    amendments.map(|(later, bearing)| Piece::Message(later, Extent::needed_for(bearing))),
                );
                waiting.extend(self.question_before(index));
            }
        }
        pieces
    }

    fn is_chosen(&self, piece: Piece) -> bool {
        match piece {
            Piece::Message(index, extent) => self.messages.get(&index).is_some_and(|it| it.extent >= extent),
            Piece::Paragraph(index, position) => self.statements[index].is_chosen[position],
        }
    }

    /// What the message at `index` answers, if it is a short answer.
    fn question_before(&self, index: usize) -> Vec<Piece> {
        let entry = &self.dialogue.entries[index];
        let before = index.checked_sub(1).filter(|_| entry.is_answer);
        before.map(|before| self.answered_in(before, entry.text.start())).unwrap_or_default()
    }

    fn answered_in(&self, index: usize, answer: &str) -> Vec<Piece> {
        let Statement { text, paragraphs, .. } = &self.statements[index];
        answered(answer, text, paragraphs)
            .into_iter()
            .map(|position| Piece::Paragraph(index, position))
            .collect()
    }

    /// Shows as much of the message at `index` as `room` holds, if that is more than is shown.
    fn enlarge(&mut self, index: usize, room: &mut Room<'_>) -> bool {
        let (entry, earlier) = (&self.dialogue.entries[index], self.messages.get(&index));
        if earlier.is_some_and(|earlier| earlier.extent == Extent::Elsewhere) {
            return true;
        }
        let (hint, paid) =
            (self.layout.hint(entry.handle.as_ref()), earlier.map_or(Tokens::ZERO, |it| it.cost));
        let mut trial = *room;
        trial.refund(paid);
        let before = trial.left();
        let Some(fitted) =
            trial.fit(&entry.text, &hint, |text| typed(entry, &with_hidden_rules(entry, text.to_owned())))
        else {
            return false;
        };
        let (text, cost) = (with_hidden_rules(entry, fitted.text), before - trial.left());
        if cost > paid && room.spend(cost - paid) {
            // A request that had to be cut short may still get its usual extent.
            let extent =
                if text.len() >= usual_text(entry, &hint).len() { Extent::Most } else { Extent::Least };
            self.messages.insert(index, ChosenMessage { extent, text, cost });
        }
        true
    }

    fn shown(&mut self, index: usize) -> Option<ShownEntry> {
        let entry = &self.dialogue.entries[index];
        let Some(ChosenMessage { extent, text, .. }) = self.messages.remove(&index) else {
            return self.statements[index].shown();
        };
        let is_live_request = extent == Extent::Elsewhere;
        Some(ShownEntry { is_whole: is_live_request || text == entry.text.start(), text, is_live_request })
    }
}
